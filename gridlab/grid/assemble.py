"""From a reader's records to a checked grid. Every format passes through here."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import fields, replace
from itertools import count
from math import isfinite
from types import SimpleNamespace
from typing import Any, TypeVar

import numpy as np

from gridlab.errors import InputError, listed, listing
from gridlab.grid import model
from gridlab.grid.approximations import accepted_notes
from gridlab.grid.case import Branch, Case, Compensator, Link, SwitchedShunt, Unit
from gridlab.grid.checks import check_grid, check_size
from gridlab.grid.islands import keep_energised
from gridlab.grid.kinds import is_dispatchable
from gridlab.grid.model import BUS_FIELDS, Grid, UnitKind
from gridlab.grid.regulation import across_switches

Elements = TypeVar("Elements", bound=model.Table)
WIDEST_RANGE_MVAR = 20_000.0  # as a weight, that of a device with no limits


def assemble(case: Case, *, accept: Collection[str] = ()) -> Grid:
    """Name what has no name, settle set-points and kinds, drop dead buses, and check the rest."""
    check_size(len(case.buses))
    notes = case.notes + accepted_notes(case.unmodelled, accept)
    position = _bus_positions(case)
    _set_names(case.buses, [str(bus.number) for bus in case.buses])
    _name_branches(case.branches)
    _name_units(case.units)
    _set_names(case.links, [f"DC {link.from_bus}-{link.to_bus}" for link in case.links])
    _set_names(case.compensators, [f"{c.kind} {c.bus}" for c in case.compensators])
    _name_shunts(case.switched_shunts)
    _add_loads(case, position)
    for unit in case.units:
        _classify(unit)
    _fill_in_controls(case)
    notes += _set_voltages(case, position) + _unreadable_names(case)

    taps = [SimpleNamespace(branch=k, **vars(b.tap)) for k, b in enumerate(case.branches) if b.tap]
    grid = Grid(
        name=case.name,
        buses=table_of(model.Buses, case.buses, position),
        branches=table_of(model.Branches, case.branches, position),
        units=table_of(model.Units, case.units, position),
        links=table_of(model.Links, case.links, position),
        loads=table_of(model.Loads, case.loads, position),
        compensators=table_of(model.Compensators, case.compensators, position),
        taps=table_of(model.Taps, taps, position),
        switched_shunts=table_of(model.SwitchedShunts, case.switched_shunts, position),
        frequency_hz=case.frequency_hz,
        notes=tuple(notes),
        joined_buses=tuple(case.joined_buses),
        three_winding=_named_three_winding(case),
        area_names=tuple(case.area_names.items()),
        zone_names=tuple(case.zone_names.items()),
    )
    in_service = np.array([bus.in_service for bus in case.buses], dtype=bool)
    grid = keep_energised(
        grid, in_service, choose_references=case.choose_references, sheds_load=case.sheds_load
    )
    check_grid(grid := across_switches(grid))
    # An unsolved file may hold zero voltages, from which no power flow can start.
    vm_pu = np.where(grid.buses.vm_pu > 0, grid.buses.vm_pu, 1.0)
    return replace(grid, buses=replace(grid.buses, vm_pu=vm_pu))


def _bus_positions(case: Case) -> dict[int, int]:
    numbers = Counter(bus.number for bus in case.buses)
    if repeated := [number for number, times in numbers.items() if times > 1]:
        raise InputError(f"Bus numbers must be unique, but these repeat: {listing(repeated)}.")
    ties: list[Branch | Link] = [*case.branches, *case.links]
    on_one_bus: dict[str, Sequence[Any]] = {
        "a unit": case.units,
        "a load": case.loads,
        "a compensator": case.compensators,
        "a switched shunt": case.switched_shunts,
    }
    strays = [
        f"{what} at bus {record.bus}"
        for what, records in on_one_bus.items()
        for record in records
        if record.bus not in numbers
    ] + [
        f"branch {tie.from_bus}-{tie.to_bus}"
        for tie in ties
        if tie.from_bus not in numbers or tie.to_bus not in numbers
    ]
    if strays:
        raise InputError(f"These are connected to a bus that is not listed: {listing(strays)}.")
    controls: list[Any] = [*case.units, *case.compensators, *case.switched_shunts]
    controls += [branch.tap for branch in case.branches if branch.tap]
    if unlisted := sorted({c.regulated_bus for c in controls} - {None, *numbers}):
        raise InputError(f"A control regulates a bus that is not listed: {listing(unlisted)}.")
    return {number: position for position, number in enumerate(numbers)}


def table_of(
    table: type[Elements], records: Sequence[Any], position: Mapping[int, int] | range
) -> Elements:
    """Records as one array per field, with positions in place of bus numbers."""
    columns = {f.name: [getattr(r, f.name) for r in records] for f in fields(table)}  # type: ignore[arg-type]
    for name in columns.keys() & BUS_FIELDS:
        columns[name] = [position[number] for number in columns[name]]
    return table.of_columns(**columns)


def _add_loads(case: Case, position: Mapping[int, int]) -> None:
    ids = distinct_ids([load.bus for load in case.loads], [load.load_id for load in case.loads])
    for load, load_id in zip(case.loads, ids, strict=True):
        load.load_id = load_id
        if load.in_service:
            mva = load.power_mva + load.current_mva + load.impedance_mva
            case.buses[position[load.bus]].add_load(mva)


def _fill_in_controls(case: Case) -> None:
    regulators: list[Unit | Compensator] = [*case.units, *case.compensators]
    for device in regulators:
        if device.q_weight is None:
            span = device.q_max_mvar - device.q_min_mvar
            device.q_weight = max(span, 0.0) if isfinite(span) else WIDEST_RANGE_MVAR
    controls: list[Unit | Compensator | SwitchedShunt] = [*regulators, *case.switched_shunts]
    for control in controls:
        if control.regulated_bus is None:
            control.regulated_bus = control.bus


def _name_shunts(shunts: list[SwitchedShunt]) -> None:
    buses = [shunt.bus for shunt in shunts]
    sharing, ids = Counter(buses), distinct_ids(buses, [shunt.shunt_id for shunt in shunts])
    for shunt, shunt_id in zip(shunts, ids, strict=True):
        shunt.shunt_id = shunt_id
    _set_names(shunts, [f"shunt {s.bus}" + f":{s.shunt_id}" * (sharing[s.bus] > 1) for s in shunts])


def _name_branches(branches: list[Branch]) -> None:
    corridors = [frozenset((branch.from_bus, branch.to_bus)) for branch in branches]
    circuits = distinct_ids(corridors, [branch.circuit for branch in branches])
    parallel = Counter(corridors)
    addresses = []
    for branch, corridor, circuit in zip(branches, corridors, circuits, strict=True):
        branch.circuit = circuit
        suffix = f":{circuit}" if parallel[corridor] > 1 else ""
        addresses.append(f"{branch.from_bus}-{branch.to_bus}{suffix}")
    _set_names(branches, addresses)


def _name_units(units: list[Unit]) -> None:
    buses = [unit.bus for unit in units]
    sharing = Counter(buses)
    ids = distinct_ids(buses, [unit.machine_id for unit in units])
    for unit, machine_id in zip(units, ids, strict=True):
        unit.machine_id = machine_id
    _set_names(
        units, [f"G{u.bus}:{u.machine_id}" if sharing[u.bus] > 1 else f"G{u.bus}" for u in units]
    )


def distinct_ids(places: Sequence[Hashable], given: Sequence[str]) -> list[str]:
    """Ids that differ within each place: the given one, or else the lowest free number."""
    reserved = set(zip(places, given, strict=True))
    used: defaultdict[Hashable, set[str]] = defaultdict(set)
    ids = []
    for place, label in zip(places, given, strict=True):
        if not label or label in used[place]:
            numbers = map(str, count(1))
            label = next(n for n in numbers if n not in used[place] and (place, n) not in reserved)
        used[place].add(label)
        ids.append(label)
    return ids


def _set_names(records: Sequence[Any], addresses: list[str]) -> None:
    """The user's name or else the address; a name that repeats gets the address added."""
    wanted = [r.name.strip() or address for r, address in zip(records, addresses, strict=True)]
    times = Counter(wanted)
    used: set[str] = set()
    for record, name, address in zip(records, wanted, addresses, strict=True):
        if times[name] > 1 and name != address:
            name = f"{name} ({address})"
        record.name, copy = name, 1
        while record.name in used:
            copy += 1
            record.name = f"{name} #{copy}"
        used.add(record.name)


def _unreadable_names(case: Case) -> list[str]:
    named: list[Any] = [*case.buses, *case.branches, *case.units, *case.links, *case.compensators]
    names = [*(x.name for x in named), *case.area_names.values(), *case.zone_names.values()]
    if marked := [name for name in names if "\ufffd" in name]:
        return [
            f"Letters that are not UTF-8 are shown as \ufffd, in {listed(marked)}. Save the file "
            "as UTF-8 to keep them."
        ]
    return []


def _named_three_winding(case: Case) -> tuple[tuple[str, int], ...]:
    times = Counter(name for name, _ in case.three_winding)
    return tuple(
        (name if times[name] == 1 else f"{name} ({star})", star)
        for name, star in case.three_winding
    )


def _classify(unit: Unit) -> None:
    if unit.kind is None:
        idle = unit.p_mw == unit.p_min_mw == unit.p_max_mw == 0
        unit.kind = UnitKind.CONDENSER if idle else UnitKind.THERMAL
    if unit.dispatchable is None:
        unit.dispatchable = is_dispatchable(unit.kind, unit.p_min_mw, unit.p_max_mw)


def _set_voltages(case: Case, position: Mapping[int, int]) -> list[str]:
    """A bus takes the set-point of the last online unit that regulates it, as in MATPOWER.

    Failing that it takes a compensator's, or an idle unit's, since a year may start the unit.
    """
    units = sorted(case.units, key=lambda unit: (unit.regulates, unit.online))
    idle = [u for u in units if not (u.online and u.regulates) and (u.vm_setpoint_pu or 0) > 0]
    holding: list[Any] = [*case.compensators, *(u for u in units if u.online and u.regulates)]
    held: defaultdict[int, set[float]] = defaultdict(set)
    devices: list[Any] = [*idle, *holding]
    for order, device in enumerate(devices):
        if device.vm_setpoint_pu is not None:
            case.buses[position[device.regulated_bus]].vm_setpoint_pu = device.vm_setpoint_pu
            if order >= len(idle):
                held[device.regulated_bus].add(device.vm_setpoint_pu)
    if disputed := [bus for bus, setpoints in held.items() if len(setpoints) > 1]:
        return [
            f"Controls of one bus have different voltage set-points, at bus {listing(disputed)}. "
            "The last online unit's holds."
        ]
    return []
