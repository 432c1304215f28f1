"""Outages, and what each one cuts off."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from math import fsum

import numpy as np

from gridlab.grid.cuts import Forest, Span
from gridlab.grid.model import CompensatorKind, Grid, Integers


@dataclass(frozen=True, kw_only=True)
class Outage:
    """Elements lost together, by position, with everything that their loss cuts off."""

    name: str
    branches: tuple[int, ...] = ()
    units: tuple[int, ...] = ()  # those on dead buses too
    links: tuple[int, ...] = ()  # those with an end on a dead bus too
    compensators: tuple[int, ...] = ()
    switched_shunts: tuple[int, ...] = ()
    loads: tuple[int, ...] = ()
    bus_loads: tuple[int, ...] = ()  # buses that lose all their load
    bus_shunts: tuple[int, ...] = ()  # buses that lose their fixed shunts
    dead_buses: tuple[int, ...] = ()


INTACT = Outage(name="")


# A field of `Outage`, and a position. One of the `dead_buses` is a bus that fails.
Lost = tuple[str, int]


def outage_of(grid: Grid, name: str, **elements: Iterable[int]) -> Outage:
    """The outage of these elements, which go by the fields of `Outage`."""
    lost = [(field, int(at)) for field, positions in elements.items() for at in positions]
    return outages_of(grid, {name: lost})[0]


def outages_of(grid: Grid, losses: Mapping[str, Iterable[Lost]]) -> tuple[Outage, ...]:
    """Each of these outages, by name.

    A bus that fails opens its branches, and a DC link takes its converters with it. Where an island
    splits, the part that lives on is the one with the most buses, and then the most load. Of
    several islands, one that is left with no source dies.
    """
    effects = _Effects(grid)
    tripped = {name: effects.tripped(lost) for name, lost in losses.items()}
    forest = Forest.of(grid, max((len(t["branches"]) for t in tripped.values()), default=0))
    survival = _Survival(grid, forest)
    return tuple(effects.outage(name, t, survival.dead(t)) for name, t in tripped.items())


def by_bus(*ends: Integers) -> defaultdict[int, list[int]]:
    """The positions of the elements that have one of these ends at each bus."""
    found = defaultdict(list)
    for buses in ends:
        for at, bus in enumerate(buses.tolist()):
            found[bus].append(at)
    return found


class _Effects:
    """What goes with an element or a bus."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid

    def tripped(self, lost: Iterable[Lost]) -> defaultdict[str, set[int]]:
        tripped = defaultdict(set)
        for field, at in lost:
            tripped[field].add(at)
            if field == "dead_buses":
                closed = self.grid.branches.in_service
                tripped["branches"].update(b for b in self._branches_at[at] if closed[b])
            elif field == "links":
                tripped["compensators"].update(self._converters[at])
        return tripped

    def outage(self, name: str, lost: defaultdict[str, set[int]], dead: list[int]) -> Outage:
        """No load is in it twice, as itself and with its bus."""
        for bus in dead:
            lost["dead_buses"].add(bus)
            lost["units"].update(self._units_at.get(bus, ()))
            lost["links"].update(self._links_at.get(bus, ()))
        if "loads" in lost or "bus_loads" in lost:
            unloaded = lost["dead_buses"] | lost["bus_loads"]
            lost["loads"] = {at for at in lost["loads"] if self.grid.loads.bus[at] not in unloaded}
            lost["bus_loads"] -= lost["dead_buses"]
        return Outage(name=name, **{field: tuple(sorted(at)) for field, at in lost.items()})

    @cached_property
    def _branches_at(self) -> dict[int, list[int]]:
        return by_bus(self.grid.branches.from_bus, self.grid.branches.to_bus)

    @cached_property
    def _units_at(self) -> dict[int, list[int]]:
        return by_bus(self.grid.units.bus)

    @cached_property
    def _links_at(self) -> dict[int, list[int]]:
        return by_bus(self.grid.links.from_bus, self.grid.links.to_bus)

    @cached_property
    def _converters(self) -> dict[int, list[int]]:
        """By link. Where several end on one bus, a converter's name decides, or else the order."""
        links, others, owned = self.grid.links, self.grid.compensators, defaultdict(list)
        free = np.flatnonzero(others.kind == CompensatorKind.CONVERTER).tolist()
        ends = [
            (link, buses[link])
            for link in range(len(links))
            for buses, injection_mva in (
                (links.from_bus, links.from_injection_mva),
                (links.to_bus, links.to_injection_mva),
            )
            if injection_mva[link].imag == 0
        ]
        for by_name in (True, False):
            for link, bus in list(ends):
                start = f"{links.name[link]} " * by_name
                own = [c for c in free if others.bus[c] == bus and others.name[c].startswith(start)]
                if own:
                    owned[link].append(own[0])
                    free.remove(own[0])
                    ends.remove((link, bus))
        return owned


class _Survival:
    """Which parts of a split network live on."""

    def __init__(self, grid: Grid, forest: Forest) -> None:
        self.grid, self.forest = grid, forest
        self.place = np.argsort(forest.order)

    def dead(self, lost: Mapping[str, set[int]]) -> list[int]:
        failed = lost.get("dead_buses", set())
        islands = self.forest.parts(lost["branches"])
        if len(islands) == len(islands[0]) == 1:
            return list(failed)
        starts = {self.place[bus] for bus in failed}  # each is a part of its own
        sound = [[part for part in parts if part[0][0] not in starts] for parts in islands]
        living = [self._largest(parts) for parts in sound if parts]
        if len(living) > 1:
            main = self._largest(living)
            living = [p for p in living if p is main or self._is_fed(p, lost.get("units", set()))]
        dead = (part for parts in islands for part in parts if part not in living)
        return [bus for part in dead for bus in self._buses(part).tolist()]

    def _largest(self, parts: list[list[Span]]) -> list[Span]:
        sizes = [sum(end - first for first, end in part) for part in parts]
        most = max(sizes)
        tied = [part for part, size in zip(parts, sizes, strict=True) if size == most]
        return tied[0] if len(tied) == 1 else max(tied, key=self._load_and_first_bus)

    def _load_and_first_bus(self, part: list[Span]) -> tuple[float, int]:
        buses, at = self.grid.buses, self._buses(part)  # by number: positions must not count
        return fsum(buses.load_mw[at].tolist()), buses.number[at].min()

    def _is_fed(self, part: list[Span], tripped: set[int]) -> bool:
        places, units = self._sources_in_order
        return any(
            units[k] not in tripped
            for first, end in part
            for k in range(bisect_left(places, first), bisect_left(places, end))
        )

    @cached_property
    def _sources_in_order(self) -> tuple[list[int], list[int]]:
        units = self.grid.units
        sources = np.flatnonzero(units.available & units.regulates)
        places = self.place[units.bus[sources]]
        return np.sort(places).tolist(), sources[np.argsort(places)].tolist()

    def _buses(self, part: list[Span]) -> Integers:
        return np.concatenate([self.forest.order[first:end] for first, end in part])
