"""A grid with a variant's changes. What was there keeps its name, and what is new comes last."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from math import nan
from typing import Any

import numpy as np

from gridlab.errors import InputError, found_in, gather, listing
from gridlab.grid.assemble import distinct_ids, table_of
from gridlab.grid.case import Branch, Load, SwitchedShunt, Unit
from gridlab.grid.kinds import is_dispatchable
from gridlab.grid.lists.equipment import Equipment
from gridlab.grid.model import Floats, Grid, Texts, UnitKind
from gridlab.grid.names import find_bus, find_element, left_energised
from gridlab.grid.outages import outage_of
from gridlab.grid.regulation import across_switches, held_buses
from gridlab.planning.variant import Change, NewBranch, NewLoad, NewRating, NewShunt, NewUnit
from gridlab.year.fleet import WEATHER_DRIVEN
from gridlab.year.prepare import case_voltages_pu
from gridlab.year.series import mvar_per_mw
from gridlab.year.shunts import SHUNT_BAND_PU, names_its_shunts

_LOW_PU, _HIGH_PU = 0.95, 1.05  # a new control holds the case's voltage, as far as it is in these
LAGGING, LEADING = 0.9, 0.95  # the power factors of a new unit with no stated reactive limits


def edited_grid(grid: Grid, change: Change) -> Grid:
    """One InputError lists all that does not fit the grid."""
    edit = _Edit(grid)
    steps: list[tuple[str, Any]] = [
        ("add_shunt", edit.add_shunt),
        ("add_branch", edit.add_branch),
        ("add_unit", edit.add_unit),
        ("set_rating", edit.set_rating),
        ("out_of_service", edit.find_retired),
    ]
    gather(*(partial(found_in(at)(step), one) for at, step in steps for one in vars(change)[at]))
    edit.retire()  # first, so that a load can take another's place
    gather(*(partial(found_in("add_load")(edit.add_load), one) for one in change.add_load))
    new = across_switches(left_energised(edit.grid, change.out_of_service))
    added: list[NewShunt | NewUnit] = [*change.add_shunt, *change.add_unit]
    homes = [real_bus(grid, one.bus) for one in added]
    if len(dead := np.setdiff1d(grid.buses.number[homes], new.buses.number)):
        raise InputError(f"out_of_service cuts off what is added at bus {listing(dead)}.")
    return new


def real_bus(grid: Grid, number: int) -> int:
    """The position of a bus that something can be connected to."""
    if grid.star_points()[at := find_bus(grid, number)]:
        raise InputError(f"Bus {number} is inside a three-winding transformer.")
    return at


class _Edit:
    def __init__(self, grid: Grid) -> None:
        self.grid = self._old = grid
        self._retired: dict[str, list[int]] = defaultdict(list)

    def add_shunt(self, new: NewShunt) -> None:
        at, shunts = real_bus(self._old, new.bus), self.grid.switched_shunts
        if not new.steps:
            self._set("buses", at, shunt_mvar=self.grid.buses.shunt_mvar[at] + new.mvar)
            return
        middle_pu = np.clip(self._vm_pu[at], _LOW_PU + SHUNT_BAND_PU, _HIGH_PU - SHUNT_BAND_PU)
        label = _free_id(shunts.shunt_id[shunts.bus == at])
        shunt = SwitchedShunt(
            name=_free_name(f"new shunt {new.bus}", shunts.name),
            shunt_id=label if names_its_shunts(self._old) else "",  # so the others act as they did
            bus=at,
            regulated_bus=at,
            mvar=0.0,
            blocks_mvar=(new.mvar / new.steps,) * new.steps,
            low=new.vm_min_pu or round(middle_pu - SHUNT_BAND_PU, 6),
            high=new.vm_max_pu or round(middle_pu + SHUNT_BAND_PU, 6),
        )
        self._append("switched_shunts", shunt)

    def add_branch(self, new: NewBranch) -> None:
        branches, number = self.grid.branches, self._old.buses.number
        branch, like = Branch(from_bus=0, to_bus=0, impedance_pu=0j), -1
        if new.like is not None:
            like = self._branch(new.like)
            branch = Branch(**{k: column[like].item() for k, column in vars(branches).items()})
        ends = [
            real_bus(self._old, number[own] if stated is None else stated)
            for stated, own in ((new.from_bus, branch.from_bus), (new.to_bus, branch.to_bus))
        ]
        beside = np.isin(branches.from_bus, ends) & np.isin(branches.to_bus, ends)
        circuit = _free_id(branches.circuit[beside])
        address = f"{number[ends[0]]}-{number[ends[1]]}" + f":{circuit}" * bool(beside.any())
        r_pu, x_pu = branch.impedance_pu.real, branch.impedance_pu.imag
        half_pu = None if new.b_pu is None else 0.5j * new.b_pu
        stated = _stated(
            impedance_pu=complex(_or(new.r_pu, r_pu), _or(new.x_pu, x_pu)),
            from_shunt_pu=half_pu,
            to_shunt_pu=half_pu,
            tap_ratio=new.tap_ratio,
            rating_mva=new.rating_mva,
            emergency_rating_mva=_or(new.emergency_rating_mva, new.rating_mva and nan),
        )
        placed: dict[str, Any] = {
            "from_bus": ends[0],
            "to_bus": ends[1],
            "circuit": circuit,
            "in_service": True,
        }
        name = self._new_name(new.name, address)
        self._append("branches", replace(branch, name=name, **placed, **stated))
        taps = self.grid.taps
        if replace(new, name="") == NewBranch(like=new.like or "") and like in taps.branch:
            twin = replace(taps[taps.branch == like], branch=np.array([len(branches)]))
            self.grid = replace(self.grid, taps=taps.concatenate([taps, twin]))

    def set_rating(self, new: NewRating) -> None:
        at, old = self._branch(new.branch), self.grid.branches
        ratio = old.emergency_rating_mva[at] / old.rating_mva[at]
        emergency_mva = new.emergency_rating_mva or (new.rating_mva * ratio or nan)
        self._set("branches", at, rating_mva=new.rating_mva, emergency_rating_mva=emergency_mva)

    def add_unit(self, new: NewUnit) -> None:
        at, units, size_mw = real_bus(self._old, new.bus), self.grid.units, new.p_max_mw
        if new.cost_per_mwh and not (self._old.units.cost_per_mwh > 0).any():
            raise InputError(
                f"The unit at bus {new.bus} has a cost_per_mwh, but the grid's own units have no "
                "costs to set it against. Leave it out, or give theirs in a table of units."
            )
        label = _free_id(units.machine_id[units.bus == at])
        is_condenser = new.kind == UnitKind.CONDENSER
        # An inverter with no range of its own gets that of operation.inverter_power_factor.
        machine_mw = size_mw * (new.kind not in WEATHER_DRIVEN)
        high = _or(new.q_max_mvar, machine_mw * mvar_per_mw(LAGGING))
        usual = machine_mw * mvar_per_mw(LEADING) if new.q_max_mvar is None else abs(high)
        low = _or(new.q_min_mvar, -usual)
        p_min_mw = _or(new.p_min_mw, -size_mw * (new.kind == UnitKind.STORAGE))
        same = ("kind", "start_cost", "min_up_h", "min_down_h", "storage_mwh", "efficiency")
        unit = Unit(
            name=self._new_name(new.name, f"G{new.bus}" + f":{label}" * (label != "1")),
            machine_id=label,
            bus=at,
            regulated_bus=at,
            online=is_condenser or new.kind == UnitKind.EXTERNAL or new.p_mw is not None,
            regulates=high != low,
            dispatchable=is_dispatchable(new.kind, p_min_mw, size_mw),
            p_mw=new.p_mw or 0.0,
            p_min_mw=p_min_mw,
            p_max_mw=size_mw,
            q_mvar=high * (high == low),
            q_min_mvar=low,
            q_max_mvar=high,
            q_weight=high - low,
            cost_per_mwh=_or(new.cost_per_mwh, 0.0 if new.kind in WEATHER_DRIVEN else nan),
            **{name: getattr(new, name) for name in same},
        )
        usual_pu = round(np.clip(self._vm_pu[at], _LOW_PU, _HIGH_PU), 4)
        if unit.regulates and (
            new.vm_setpoint_pu or not held_buses(self.grid, units.available)[at]
        ):
            self._set("buses", at, vm_setpoint_pu=new.vm_setpoint_pu or usual_pu)
        self._append("units", unit)

    def add_load(self, new: NewLoad) -> None:
        at, loads = real_bus(self._old, new.bus), self.grid.loads
        label, mva = _free_id(np.r_[loads.load_id[loads.bus == at], ["1"]]), new.mw + 1j * new.mvar
        self._append("loads", Load(bus=at, load_id=label, scales=False, power_mva=mva))
        self._draw(at, mva)

    def find_retired(self, name: str) -> None:
        if not (lost := self._equipment.in_service(self._equipment.named(name))):
            raise InputError(f"{name!r} is already out of service.")
        for table, at in lost:
            if table == "dead_buses":
                raise InputError(f"{name!r} is a bus. Name what is connected to it.")
            self._retired[table].append(at)

    def retire(self) -> None:
        gone, loads = self._retired, self._old.loads
        self._set("branches", gone["branches"], in_service=False)
        self._set("units", gone["units"], available=False, online=False)
        for name in ("branches", "units"):
            self._mark(getattr(self._old, name).name[gone[name]].tolist(), "retired")
        for at in set(gone["loads"]):
            self._draw(loads.bus[at], -loads.whole_mva()[at])
        on_buses = np.flatnonzero(np.isin(loads.bus, gone["bus_loads"])).tolist()
        self._set("loads", gone["loads"] + on_buses, in_service=False)
        self._set("buses", gone["bus_loads"], load_mw=0.0, load_mvar=0.0)
        for at in set(gone["bus_shunts"]):  # any new one stays
            new_mvar = self.grid.buses.shunt_mvar[at] - self._old.buses.shunt_mvar[at]
            self._set("buses", at, shunt_mw=0.0, shunt_mvar=new_mvar)
        if gone["links"]:
            gone["compensators"] += outage_of(self._old, "", links=gone["links"]).compensators
        for name in ("links", "compensators", "switched_shunts"):
            table = getattr(self.grid, name)
            kept = ~np.isin(np.arange(len(table)), gone[name])
            self.grid = replace(self.grid, **{name: table[kept]})

    def _draw(self, at: int, mva: complex) -> None:
        buses = self.grid.buses
        mw, mvar = buses.load_mw[at] + mva.real, buses.load_mvar[at] + mva.imag
        self._set("buses", at, load_mw=round(mw, 9), load_mvar=round(mvar, 9))

    def _branch(self, name: str) -> int:
        table, at = find_element(self.grid, name)
        if table != "branch":
            raise InputError(f"{name!r} is a unit, and not a branch.")
        return at

    def _new_name(self, stated: str, address: str) -> str:
        taken = np.r_[self.grid.branches.name, self.grid.units.name]
        if stated.strip() in taken:
            raise InputError(f"The grid already has a branch or unit called {stated!r}.")
        self._mark([name := stated.strip() or _free_name(address, taken)], "added")
        return name

    def _mark(self, names: list[str], how: str) -> None:
        self.grid = replace(self.grid, varied=(*self.grid.varied, *((n, how) for n in names)))

    def _set(self, name: str, at: int | Sequence[int], **values: Any) -> None:
        table = getattr(self.grid, name)
        columns = {field: getattr(table, field).copy() for field in values}
        for field, value in values.items():
            columns[field][at] = value
        self.grid = replace(self.grid, **{name: replace(table, **columns)})

    def _append(self, name: str, record: Any) -> None:
        """Its buses are positions."""
        table = getattr(self.grid, name)
        row = table_of(type(table), [record], range(len(self.grid.buses)))
        self.grid = replace(self.grid, **{name: table.concatenate([table, row])})

    @cached_property
    def _vm_pu(self) -> Floats:
        return case_voltages_pu(self._old)

    @cached_property
    def _equipment(self) -> Equipment:
        return Equipment(self._old)


def _or(stated: float | None, otherwise: Any) -> Any:
    return otherwise if stated is None else stated


def _stated(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def _free_id(taken: Texts) -> str:
    return distinct_ids([0] * (len(taken) + 1), [*taken.tolist(), ""])[-1]


def _free_name(name: str, taken: Texts) -> str:
    while name in taken:
        name += "+"
    return name
