"""Reading a pandapower net. `to_ppc` resolves switches, tap changers and equivalents."""

import copy
import json
from contextlib import suppress
from math import inf, sqrt
from typing import Any

import numpy as np
from pandapower import pandapowerNet
from pandapower.pypower import idx_brch, idx_bus

from gridlab.errors import InputError, listing
from gridlab.grid.case import Branch, Bus, Case
from gridlab.grid.checks import check_size
from gridlab.grid.formats.pandapower.controls import Element, add_controls
from gridlab.grid.formats.pandapower.devices import add_devices, take_devices
from gridlab.grid.formats.pandapower.loads import add_load_parts
from gridlab.grid.formats.pandapower.passive import WINDINGS, branch_columns, passive_network
from gridlab.grid.formats.pandapower.tables import (
    BusOf,
    Row,
    check_tables,
    mend_tables,
    record_unmodelled,
    rows_of,
)
from gridlab.grid.formats.pandapower.units import add_units, static_injections_mva
from gridlab.grid.model import BASE_MVA


def read_net(net: pandapowerNet, name: str = "pandapower net") -> Case:
    """The case that `runpp` would solve. Bus numbers are the index of the bus table."""
    if not isinstance(net, pandapowerNet):
        raise InputError(f"A grid must be a file or a pandapower net, not {type(net).__name__}.")
    check_size(len(net.bus))
    check_tables(net)
    case = Case(name=str(net.name or name), frequency_hz=float(net.f_hz))
    case.area_names = dict(net.get("gridlab_area_names", {}))
    case.zone_names = dict(net.get("gridlab_zone_names", {}))
    stars = net.get("gridlab_three_winding", [])
    case.three_winding = [(name, star) for name, star in stars if star in net.bus.index]
    net = copy.deepcopy(net)
    mend_tables(net)
    record_unmodelled(net, case)
    devices, switches = take_devices(net), _take_exported_switches(net)
    passive = passive_network(net)
    buses = _buses(net, passive, case)
    branches = _add_branches(net, passive, buses, case)
    position = passive._pd2ppc_lookups["bus"]
    bus_of = {index: buses[position[index]] for index in net.bus.index}
    internal = passive._pd2ppc_lookups["aux"]
    for row, node in zip(rows_of(net, "xward"), internal.get("xward", []), strict=True):
        bus_of["xward", row.index] = buses[position[node]]
    for row, node in zip(rows_of(net, "trafo3w"), internal.get("trafo3w", []), strict=True):
        star = buses[position[node]]
        star.name = f"{_three_winding_name(row)} star"
        case.three_winding.append((_three_winding_name(row), star.number))
    case.buses = list(buses.values())
    _add_switches(switches, bus_of, case)
    add_devices(devices, case, bus_of)
    units = add_units(net, bus_of, case)
    add_load_parts(net, case, bus_of, static_injections_mva(units))
    add_controls(net, case, bus_of, branches, units)
    return case


def _take_exported_switches(net: pandapowerNet) -> list[Row]:
    """Those that stand for a branch with no impedance. Their buses are kept apart."""
    rows = [
        row
        for row in rows_of(net, "switch")
        if row.text("circuit") and row["et"] == "b" and not row["z_ohm"]
    ]
    net["switch"] = net.switch.drop([row.index for row in rows])
    return rows


def _add_switches(rows: list[Row], bus_of: BusOf, case: Case) -> None:
    for row in rows:
        start, end = bus_of[row["bus"]], bus_of.get(row["element"])
        if end is None:
            raise InputError(f"element is not in the bus table at switch {row.index}.")
        if start is not end:
            described = _description("switch", row, {row["bus"]: start.base_kv})
            branch = Branch(from_bus=start.number, to_bus=end.number, impedance_pu=0j, **described)
            branch.in_service = bool(row["closed"])
            case.branches.append(branch)


def _buses(net: pandapowerNet, passive: pandapowerNet, case: Case) -> dict[int, Bus]:
    """The user's buses, by row of the converted bus table."""
    table, position = passive._ppc["bus"], passive._pd2ppc_lookups["bus"]
    results = {row.index: row for row in rows_of(net, "res_bus")} if net.converged else {}
    buses: dict[int, Bus] = {}
    for row in rows_of(net, "bus"):
        at = int(position[row.index])
        if at in buses:
            case.joined_buses.append((row.index, buses[at].number))
            continue
        result = results.get(row.index, Row())
        buses[at] = Bus(
            number=row.index,
            name=row.text("name"),
            area=row.text("area") or row.text("zone") or "1",
            zone=row.text("zone") or "1",
            base_kv=row.number("vn_kv"),
            in_service=bool(row["in_service"]),
            load_mw=table[at, idx_bus.PD],
            load_mvar=table[at, idx_bus.QD],
            shunt_mw=table[at, idx_bus.GS],
            shunt_mvar=table[at, idx_bus.BS],
            vm_pu=result.number("vm_pu", 1.0),
            va_deg=result.number("va_degree", 0.0),
        )
        with suppress(TypeError, ValueError, KeyError):  # it has no GeoJSON point
            point = json.loads(row["geo"]) if isinstance(row["geo"], str) else row["geo"]
            buses[at].place(*point["coordinates"][:2])
    if case.joined_buses:
        pairs = listing(f"{number} to {kept}" for number, kept in case.joined_buses)
        case.notes.append(f"Closed switches join buses, which count as one: {pairs}.")
    numbers = set(map(str, net.bus.index))
    for bus in buses.values():
        if bus.name in numbers and bus.name != str(bus.number):
            case.notes.append(
                "Buses are numbered by their index in the net, not by their names: "
                f"bus {bus.number} is named {bus.name!r}."
            )
            break
    return buses


def _add_branches(
    net: pandapowerNet, passive: pandapowerNet, buses: dict[int, Bus], case: Case
) -> dict[Element, list[Branch]]:
    """Returns each element's branches, which are three for a trafo3w."""
    table, nodes = passive._ppc["branch"].real, passive._ppc["bus"]
    columns = {name: values.tolist() for name, values in branch_columns(passive).items()}
    next_number = int(net.bus.index.max()) + 1
    added: dict[Element, list[Branch]] = {}
    for element, (start, stop) in passive._pd2ppc_lookups["branch"].items():
        described = _descriptions(net, passive, element)
        for at, (index, description) in zip(range(start, stop), described, strict=True):
            ends = int(table[at, idx_brch.F_BUS]), int(table[at, idx_brch.T_BUS])
            for end, other in (ends, ends[::-1]):
                if end not in buses:  # a star point, or a branch's end behind an open switch
                    neighbour = buses.get(other, Bus(number=0))
                    buses[end] = Bus(
                        number=next_number,
                        name=f"{element} internal node {next_number}",
                        area=neighbour.area,
                        zone=neighbour.zone,
                        base_kv=nodes[end, idx_bus.BASE_KV],
                        shunt_mw=nodes[end, idx_bus.GS],
                        shunt_mvar=nodes[end, idx_bus.BS],
                        vm_pu=neighbour.vm_pu,
                        va_deg=neighbour.va_deg,
                    )
                    next_number += 1
            branch = Branch(
                from_bus=buses[ends[0]].number,
                to_bus=buses[ends[1]].number,
                in_service=bool(table[at, idx_brch.BR_STATUS]),
                **{name: values[at] for name, values in columns.items()},
                **description,
            )
            added.setdefault((element, index), []).append(branch)
            if ends[0] != ends[1]:
                case.branches.append(branch)
            elif branch.in_service:
                _absorb_loop(branch, buses[ends[0]])
    return added


def _absorb_loop(branch: Branch, bus: Bus) -> None:
    """A branch whose ends are switched together is a shunt."""
    tap = branch.tap_ratio * np.exp(1j * np.radians(branch.shift_deg))
    admittance = branch.from_shunt_pu / branch.tap_ratio**2 + branch.to_shunt_pu
    if tap != 1:
        admittance += abs(1 - 1 / tap) ** 2 / branch.impedance_pu
    bus.shunt_mw += admittance.real * BASE_MVA
    bus.shunt_mvar += admittance.imag * BASE_MVA


def _descriptions(
    net: pandapowerNet, passive: pandapowerNet, element: str
) -> list[tuple[int, dict[str, Any]]]:
    """Index, names and ratings of one table's branches, in the order that `to_ppc` gives them."""
    rows = rows_of(net, element)
    if element == "trafo3w":
        return [(row.index, _winding(row, side)) for side in WINDINGS for row in rows]
    if element == "switch":
        rows = [row for row, has in zip(rows, passive._impedance_bb_switches, strict=True) if has]
    base_kv = net.bus.vn_kv.to_dict()
    return [(row.index, _description(element, row, base_kv)) for row in rows]


def _winding(row: Row, side: str) -> dict[str, Any]:
    rating_mva = row.number(f"sn_{side}_mva")
    return {
        "name": f"{_three_winding_name(row)} {side}",
        "rating_mva": rating_mva,
        "emergency_rating_mva": row.number("emergency_rating_mva") * rating_mva / row["sn_hv_mva"],
    }


def _description(element: str, row: Row, base_kv: dict[int, float]) -> dict[str, Any]:
    return {
        "name": row.text("name"),
        "circuit": row.text("circuit"),
        "rating_mva": (rating_mva := _rating_mva(element, row, base_kv)),
        "emergency_rating_mva": row.number(
            "emergency_rating_mva", rating_mva * row.number("emergency_loading_percent") / 100
        ),
    }


def _three_winding_name(row: Row) -> str:
    return row.text("name") or f"trafo3w {row.index}"


def _rating_mva(element: str, row: Row, base_kv: dict[int, float]) -> float:
    """The flow at 1 p.u. voltage that pandapower reports as 100% loading."""
    circuits = row.number("df", 1.0) * row.number("parallel", 1.0)
    if element == "line":
        return sqrt(3) * base_kv[row["from_bus"]] * row.number("max_i_ka", inf) * circuits or inf
    if element == "switch":
        return sqrt(3) * base_kv[row["bus"]] * row.number("in_ka", inf) or inf
    # An exported transformer with no rating has BASE_MVA, until the user gives it another.
    if element == "trafo" and (row.number("rated", 1.0) or row["sn_mva"] != BASE_MVA):
        return row.number("sn_mva") * circuits
    return row.number("rating_mva", inf)
