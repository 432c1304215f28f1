"""What can fail, found by bus and id as in PSS/E, or by name as in a study's settings."""

import re
from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gridlab.errors import InputError, either, listing
from gridlab.grid.model import CompensatorKind, Flags, Grid, Texts
from gridlab.grid.names import ElementNames, Names, plain
from gridlab.grid.outages import Lost, by_bus

_AT_BUS = re.compile(r"(bus|load|(?:fixed |switched )?shunt) ?(\d+)(?: ?: ?(.+))?")
_THREE_BUSES = re.compile(r"(\d+) ?- ?(\d+) ?- ?(\d+)(?: ?: ?(.+))?")
_NAME_WIDTH = 12  # of a bus in PSS/E, which its kV may follow with no space


class Connection(NamedTuple):
    """A branch, or a three-winding transformer with its windings."""

    name: str
    branches: tuple[int, ...]
    buses: tuple[int, ...]  # its ends; of a transformer, that of each winding


class Equipment:
    """Look-ups on one grid. Each gives what is lost, in service or not, or raises InputError."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid

    @cached_property
    def connections(self) -> list[Connection]:
        branches = self.grid.branches
        ends = list(zip(branches.from_bus.tolist(), branches.to_bus.tolist(), strict=True))
        at_bus = by_bus(branches.from_bus, branches.to_bus) if self.grid.three_winding else {}
        transformers, taken = [], set(branches.name.tolist())
        for name, number in self.grid.three_winding:
            star = self.bus(str(number))
            windings = tuple(sorted(at_bus[star]))
            outer = tuple(sum(ends[at]) - star for at in windings)
            transformers.append(Connection(_apart(name, "transformer", taken), windings, outer))
        wound = {at for transformer in transformers for at in transformer.branches}
        names = enumerate(branches.name.tolist())
        return [
            *(Connection(n, (at,), ends[at]) for at, n in names if at not in wound),
            *transformers,
        ]

    def unit_outages(self, buses: Flags) -> dict[str, list[Lost]]:
        """Of each available unit at these buses, under a name that no branch has."""
        units = self.grid.units
        taken = {*self.grid.branches.name.tolist(), *(c.name for c in self.connections)}
        return {
            _apart(name, "unit", taken): [("units", unit)]
            for unit, name in enumerate(units.name.tolist())
            if units.available[unit] and buses[units.bus[unit]]
        }

    def branch_outages(self, connections: list[Connection]) -> dict[str, list[Lost]]:
        """Of each of these that is in service."""
        closed = self.grid.branches.in_service.tolist()
        return {
            connection.name: lost
            for connection in connections
            if (lost := [("branches", at) for at in connection.branches if closed[at]])
        }

    def in_service(self, lost: list[Lost]) -> list[Lost]:
        grid = self.grid
        state = {
            "branches": grid.branches.in_service,
            "units": grid.units.available,
            "loads": grid.loads.in_service,
        }
        return [(field, at) for field, at in lost if field not in state or state[field][at]]

    def bus(self, word: str) -> int:
        """By number, or by name and kV."""
        if (at := self._numbered.get(word.lstrip("0") or word)) is not None:
            return at
        for name, kv in (word.rpartition(" ")[::2], (word[:_NAME_WIDTH], word[_NAME_WIDTH:])):
            if re.fullmatch(r"\s*\d+\.?\d*", kv):
                named = self._named.get(plain(name), [])
                found = [at for at in named if abs(self.grid.buses.base_kv[at] - float(kv)) < 0.05]
                if len(found) > 1:
                    raise InputError(f"More than one bus is called {word!r}. Give its number.")
                if found:
                    return found[0]
        raise InputError(f"The grid has no energised bus {word}.")

    def connection(self, *words: str | None, circuit: str | None) -> Connection:
        """Between two or three buses, in any order. With no circuit, there must be only one."""
        ends = [word for word in words if word is not None]
        live = [word for word in ends if word in self._numbered]
        # A transformer has lost its winding to a bus that is not energised.
        there = self._joining(live, wound=True) if len(live) == len(ends) - 1 == 2 else []
        there = there or self._joining(ends, wound=len(ends) == 3)
        ids = [str(self.grid.branches.circuit[c.branches[0]]) for c in there]
        found = [c for c, id_ in zip(there, ids, strict=True) if not circuit or _same(id_, circuit)]
        if len(found) == 1:
            return found[0]
        what = f"{'branch' if len(ends) == 2 else 'three-winding transformer'} {'-'.join(ends)}"
        if found:
            raise InputError(f"The grid has more than one {what}, with circuits {listing(ids)}.")
        others = f" with circuit {circuit}, only with {listing(ids)}" if there else ""
        raise InputError(f"The grid has no {what}{others}.")

    def unit(self, bus: str, wanted: str | None) -> list[Lost]:
        units = self.grid.units
        found = _with_id("machine", bus, self._at["units"][self.bus(bus)], units.machine_id, wanted)
        return [("units", at) for at in found]

    def load(self, bus: str, wanted: str | None) -> list[Lost]:
        """With no id, all of the bus's. Where a case has only that total, it is load 1."""
        at, buses = self.bus(bus), self.grid.buses
        own = self._at["loads"][at]
        if (buses.load_mw[at] or buses.load_mvar[at]) and (
            not wanted or (wanted == "1" and not own)
        ):
            return [("bus_loads", at)]
        return [("loads", k) for k in _with_id("load", bus, own, self.grid.loads.load_id, wanted)]

    def fixed_shunts(self, bus: str) -> list[Lost]:
        at, buses = self.bus(bus), self.grid.buses
        ids = self.grid.switched_shunts.shunt_id  # a fixed shunt that a year switches has none
        stepped = [("switched_shunts", k) for k in self._at["switched_shunts"][at] if not ids[k]]
        if not (buses.shunt_mw[at] or buses.shunt_mvar[at] or stepped):
            raise InputError(f"Bus {bus} has no fixed shunt in service.")
        return [("bus_shunts", at), *stepped]

    def switched_shunts(self, bus: str, wanted: str | None) -> list[Lost]:
        """Stepped or continuous. A continuous one has no id, so it fits one that no other has."""
        at, grid = self.bus(bus), self.grid
        ids, kinds = grid.switched_shunts.shunt_id, grid.compensators.kind
        own = self._at["switched_shunts"][at]
        stepped = [("switched_shunts", k) for k in own if not wanted or _same(ids[k], wanted)]
        smooth = [
            ("compensators", k)
            for k in self._at["compensators"][at]
            if kinds[k] in (CompensatorKind.SHUNT, CompensatorKind.SVC)
        ]
        if wanted and not stepped and len(smooth) > 1:
            raise InputError(f"Bus {bus} has several continuous shunts. Leave out the id, for all.")
        if found := (stepped or smooth) if wanted else stepped + smooth:
            return found
        which = f" {wanted}" if wanted else ""
        raise InputError(f"Bus {bus} has no switched shunt{which} in service.")

    def link(self, name: str) -> list[Lost]:
        return self._device("links", name, "DC line")

    def facts(self, name: str) -> list[Lost]:
        """Its shunt element, and any series element, which is a branch of the same name."""
        series = np.flatnonzero(self.grid.branches.name == name).tolist()
        lost = [("branches", at) for at in series]
        if lost and not self._devices["compensators"].fits(name):
            return lost
        return lost + self._device("compensators", name, "FACTS device")

    def named(self, name: str) -> list[Lost]:
        """As a study's settings call it. A branch or unit comes first."""
        if self._elements.knows(name):
            return self._branch_or_unit(name)
        key = plain(name)
        if parts := _THREE_BUSES.fullmatch(key):
            transformer = self.connection(*parts.groups()[:3], circuit=parts[4])
            return [("branches", at) for at in transformer.branches]
        if key.startswith("link "):
            return self.link(key.removeprefix("link "))
        devices = [(field, at) for field, names in self._devices.items() for at in names.fits(name)]
        if len(devices) == 1 and not key.startswith("shunt "):
            return devices
        if parts := _AT_BUS.fullmatch(key):
            return self._on_bus(*parts.groups())
        if len(devices) > 1:
            raise InputError(f"{name!r} is the name of more than one device.")
        return devices or self._branch_or_unit(name)

    def _joining(self, buses: list[str], *, wound: bool) -> list[Connection]:
        there = self._between.get(tuple(sorted(map(self.bus, buses))), [])
        return [connection for connection in there if (len(connection.branches) > 1) == wound]

    def _on_bus(self, kind: str, bus: str, wanted: str | None) -> list[Lost]:
        at, buses = self.bus(bus), self.grid.buses
        if kind == "load":
            return self.load(bus, wanted)
        if kind in ("bus", "fixed shunt") and wanted:
            raise InputError(f"Write '{kind} {bus}', with no id.")
        if kind == "bus":
            return [("dead_buses", at)]
        if kind == "shunt" and not wanted and (buses.shunt_mw[at] or buses.shunt_mvar[at]):
            ids = self.grid.switched_shunts.shunt_id[self._at["switched_shunts"][at]]
            if any(ids) or self._at["compensators"][at]:
                choices = either(f"'{kind} shunt {bus}'" for kind in ("fixed", "switched"))
                raise InputError(f"Bus {bus} has more than its fixed shunt. Write {choices}.")
            kind = "fixed shunt"
        return (
            self.fixed_shunts(bus) if kind == "fixed shunt" else self.switched_shunts(bus, wanted)
        )

    def _branch_or_unit(self, name: str) -> list[Lost]:
        fields = {"branch": "branches", "unit": "units"}
        return [(fields[table], at) for table, at in self._elements.whole(name)]

    def _device(self, field: str, name: str, kind: str) -> list[Lost]:
        names = self._devices[field]
        if len(found := names.fits(name)) != 1:
            others = f" It has {listing(names.labels)}." if len(names.labels) else ""
            raise InputError(f"The grid has no {kind} {name!r} in service.{others}")
        return [(field, found[0])]

    @cached_property
    def _elements(self) -> ElementNames:
        return ElementNames(self.grid)

    @cached_property
    def _devices(self) -> dict[str, Names]:
        fields = "links", "compensators", "switched_shunts"
        return {field: Names(field, getattr(self.grid, field).name) for field in fields}

    @cached_property
    def _at(self) -> dict[str, dict[int, list[int]]]:
        fields = "units", "loads", "compensators", "switched_shunts"
        return {field: by_bus(getattr(self.grid, field).bus) for field in fields}

    @cached_property
    def _numbered(self) -> dict[str, int]:
        own = {str(number): at for at, number in enumerate(self.grid.buses.number.tolist())}
        return own | {str(number): own[str(kept)] for number, kept in self.grid.joined_buses}

    @cached_property
    def _named(self) -> dict[str, list[int]]:
        named = defaultdict(list)
        for at, name in enumerate(self.grid.buses.name.tolist()):
            named[plain(name)].append(at)
        return named

    @cached_property
    def _between(self) -> dict[tuple[int, ...], list[Connection]]:
        between = defaultdict(list)
        for connection in self.connections:
            between[tuple(sorted(connection.buses))].append(connection)
        return between


def _apart(name: str, kind: str, taken: set[str]) -> str:
    """A name that is not taken, and that then is."""
    while name in taken:
        name = f"{kind} {name}"
    taken.add(name)
    return name


def _same(own: str, wanted: str) -> bool:
    return own.strip().casefold() == wanted.casefold()


def _with_id(kind: str, bus: str, there: list[int], ids: Texts, wanted: str | None) -> list[int]:
    if found := [at for at in there if not wanted or _same(ids[at], wanted)]:
        return found
    others = f" {wanted}, only {listing(ids[there])}" if there else ""
    raise InputError(f"Bus {bus} has no {kind}{others}.")
