"""The units and DC links of a pandapower net."""

from collections.abc import Mapping
from itertools import accumulate, pairwise
from math import inf, isfinite, nan

import numpy as np
from pandapower import pandapowerNet

from gridlab.grid import costs
from gridlab.grid.case import Bus, Case, Compensator, Link, Unit
from gridlab.grid.formats.pandapower import exported
from gridlab.grid.formats.pandapower.curves import add_curve, curve_limits, with_curves
from gridlab.grid.formats.pandapower.tables import BusOf, Row, rows_of
from gridlab.grid.islands import groups
from gridlab.grid.kinds import kind_from
from gridlab.grid.model import BASE_MVA, CompensatorKind, UnitKind


def add_units(net: pandapowerNet, bus_of: BusOf, case: Case) -> dict[tuple[str, int], Unit]:
    """Add generators of every table, and mark the reference buses. Returns them by their rows."""
    cost_rows = {
        (row["et"], row["element"]): row
        for row in rows_of(net, "poly_cost") + rows_of(net, "pwl_cost")
        if row.get("power_type", "p") == "p"
    }
    exported_links: dict[str, list[Unit]] = {}  # a pair of sgens: a dcline cannot hold a fixed Q
    units, unscheduled = {}, []
    for table, read in _READERS.items():
        for row in _rows(net, table):
            bus = bus_of[row["bus"]]
            unit = units[table, row.index] = _unit(row, bus)
            read(unit, row, bus)
            if unit.regulates:
                add_curve(unit, row)
                exported.restore_remote_control(unit, row, bus_of)
            if label := row.text("gridlab"):
                exported.apply_label(unit, row, label)
            if cost := cost_rows.get((table, row.index)):
                unit.cost_per_mwh = _average_cost(cost, unit.p_max_mw)
                if table != "storage":  # whose cost is of the power that it draws
                    unit.cost_p_mw, unit.cost_per_h = _cost_curve(cost, unit)
            if link := row.text("dc_link"):
                exported_links.setdefault(link, []).append(unit)
                continue
            if row.text("gridlab_compensator") in set(CompensatorKind) and not unit.p_mw:
                case.compensators += [exported.compensator_of(unit, row)] * unit.online
                continue
            case.units.append(unit)
            if table == "ext_grid" and unit.online and not row.text("p_mw"):
                unscheduled.append(unit)

    live = {bus.number for bus in case.buses if bus.in_service}
    for name, ends in exported_links.items():
        if len(ends) == 2 and all(end.online and end.bus in live for end in ends):
            first, second = (complex(end.p_mw, end.q_mvar) for end in ends)
            case.links.append(Link(ends[0].bus, ends[1].bus, first, second, name))
        else:
            case.units += ends
    for row in rows_of(net, "dcline"):
        if row["in_service"]:
            _add_dc_line(case, row, bus_of)
    for row in rows_of(net, "xward"):
        if row["in_service"]:
            name = row.text("name") or f"xward {row.index}"
            case.units.append(_voltage_source(name, bus_of["xward", row.index], row["vm_pu"]))
    _schedule_balance(case, unscheduled, live)
    return units


def static_injections_mva(units: Mapping[tuple[str, int], Unit]) -> dict[int, complex]:
    """By bus, what runpp counts as negative load."""
    injected: dict[int, complex] = {}
    for (table, _), unit in units.items():
        if unit.online and table not in ("gen", "ext_grid"):
            injected[unit.bus] = injected.get(unit.bus, 0j) + complex(unit.p_mw, unit.q_mvar)
    return injected


def _rows(net: pandapowerNet, table: str) -> list[Row]:
    """A table's rows, with the powers and angles that runpp takes from them."""
    rows = with_curves(net, table, rows_of(net, table))
    options = net.get("user_pf_options", {})
    for row in rows:
        if table == "asymmetric_sgen":
            row["p_mw"] = sum(row[f"p_{phase}_mw"] for phase in "abc")
            row["q_mvar"] = sum(row[f"q_{phase}_mvar"] for phase in "abc")
        elif table == "sgen" and options.get("enforce_q_lims"):
            low, high = row.number("min_q_mvar", -inf), row.number("max_q_mvar", inf)
            low, high = curve_limits(row, row["p_mw"]) if "curve" in row else (low, high)
            row["q_mvar"] = min(max(row["q_mvar"], low), high)
        elif table == "ext_grid" and not options.get("calculate_voltage_angles", True):
            row["va_degree"] = 0.0
    return rows


def _unit(row: Row, bus: Bus) -> Unit:
    scaling = row.number("scaling", 1.0)
    return Unit(
        bus=bus.number,
        name=row.text("name"),
        machine_id=row.text("machine_id"),
        kind=kind_from(row.text("type"), row.text("fuel"), name=row.text("name")),
        online=bool(row["in_service"]),
        p_mw=row.number("p_mw", 0.0) * scaling,
        q_mvar=row.number("q_mvar", 0.0) * scaling,
        q_min_mvar=row.number("min_q_mvar", -inf),
        q_max_mvar=row.number("max_q_mvar", inf),
        base_mva=row.number("sn_mva", 0.0) or BASE_MVA,
    )


def _external_grid(unit: Unit, row: Row, bus: Bus) -> None:
    unit.kind, unit.vm_setpoint_pu = UnitKind.EXTERNAL, row.number("vm_pu")
    unit.p_min_mw, unit.p_max_mw = row.number("min_p_mw", -inf), row.number("max_p_mw", inf)
    if unit.online:
        bus.is_reference, bus.va_deg = True, row.number("va_degree")


def _generator(unit: Unit, row: Row, bus: Bus) -> None:
    unit.vm_setpoint_pu = row.number("vm_pu")
    unit.p_min_mw = row.number("min_p_mw", min(unit.p_mw, 0.0))
    unit.p_max_mw = row.number("max_p_mw", row.number("sn_mva", 0.0) or inf)
    if unit.online and row["slack"] and not bus.is_reference:
        bus.is_reference, bus.va_deg = True, 0.0


def _static_generator(unit: Unit, row: Row, bus: Bus) -> None:
    """A fixed injection. Only a controllable one shares the slack."""
    unit.regulates = False
    unit.p_min_mw = row.number("min_p_mw", min(unit.p_mw, 0.0))
    rated_mw = max(row.number("sn_mva", 0.0) or inf, row.number("p_mw"), unit.p_mw)
    unit.p_max_mw = row.number("max_p_mw", rated_mw)
    unit.q_min_mvar = row.number("min_q_mvar", unit.q_mvar)
    unit.q_max_mvar = row.number("max_q_mvar", unit.q_mvar)
    if not row.number("controllable", 0.0):
        unit.dispatchable = False
    elif unit.p_max_mw == inf:
        unit.p_max_mw = max(row.number("p_mw"), unit.p_mw, 0.0)


def _storage(unit: Unit, row: Row, bus: Bus) -> None:
    """pandapower counts a store's power as positive while it charges."""
    unit.kind, unit.regulates = UnitKind.STORAGE, False
    unit.p_mw, unit.q_mvar = -unit.p_mw, -unit.q_mvar
    rated_mw = max(row.number("sn_mva", 0.0), abs(unit.p_mw))
    unit.p_min_mw = -row.number("max_p_mw", rated_mw)
    unit.p_max_mw = -row.number("min_p_mw", -rated_mw)
    unit.q_min_mvar = unit.q_max_mvar = unit.q_mvar
    if isfinite(energy_mwh := row.number("max_e_mwh") - row.number("min_e_mwh", 0.0)):
        unit.storage_mwh = energy_mwh


_READERS = {
    "ext_grid": _external_grid,
    "gen": _generator,
    "sgen": _static_generator,
    "asymmetric_sgen": _static_generator,
    "storage": _storage,
}


def _cost_terms(cost: Row) -> list[float]:
    return [cost.number(term, 0.0) for term in ("cp0_eur", "cp1_eur_per_mw", "cp2_eur_per_mw2")]


def _cost_curve(cost: Row, unit: Unit) -> costs.Curve:
    """As in runopp, the first block's price also holds from zero to its start."""
    if "points" not in cost:
        return costs.polynomial_curve(_cost_terms(cost), unit.p_min_mw, unit.p_max_mw)
    blocks = cost["points"]
    if len(blocks) < 2 or any(one[1] != other[0] for one, other in pairwise(blocks)):
        return costs.NO_CURVE
    start_mw, _, first_price = blocks[0]
    steps = [start_mw * first_price, *((high - low) * price for low, high, price in blocks)]
    outputs = [start_mw, *(high for _, high, _ in blocks)]
    return costs.curve_through(zip(outputs, accumulate(steps), strict=True))


def _average_cost(cost: Row, p_max_mw: float) -> float:
    p_mw = costs.full_output_mw(p_max_mw)
    if "points" not in cost:
        return costs.polynomial_at(_cost_terms(cost), p_mw) / p_mw
    blocks = [(min(high, p_mw) - max(low, 0), price) for low, high, price in cost["points"]]
    covered_mw = sum(width for width, _ in blocks if width > 0)
    spent = sum(width * price for width, price in blocks if width > 0)
    return spent / covered_mw if covered_mw else nan


def _voltage_source(name: str, bus: Bus, vm_pu: float) -> Unit:
    return Unit(name=name, bus=bus.number, kind=UnitKind.CONDENSER, vm_setpoint_pu=vm_pu)


def _add_dc_line(case: Case, row: Row, bus_of: BusOf) -> None:
    """A fixed transfer, whose converters hold the voltage at each end."""
    name = row.text("name") or f"dcline {row.index}"
    sent_mw = abs(row["p_mw"])
    received_mw = sent_mw * (1 - row["loss_percent"] / 100) - row["loss_mw"]
    from_mw, to_mw = (-sent_mw, received_mw) if row["p_mw"] > 0 else (received_mw, -sent_mw)
    ends = bus_of[row["from_bus"]].number, bus_of[row["to_bus"]].number
    case.links.append(Link(*ends, complex(from_mw), complex(to_mw), name))
    for end in ("from", "to"):
        converter = Compensator(
            name=f"{name} {end}",
            kind=CompensatorKind.CONVERTER,
            bus=bus_of[row[f"{end}_bus"]].number,
            vm_setpoint_pu=row.number(f"vm_{end}_pu"),
            q_min_mvar=row.number(f"min_q_{end}_mvar", -inf),
            q_max_mvar=row.number(f"max_q_{end}_mvar", inf),
        )
        case.compensators.append(converter)


def _schedule_balance(case: Case, external_grids: list[Unit], live: set[int]) -> None:
    """An ext_grid has no schedule, so it is given its part of what its island's units leave."""
    at = {bus.number: position for position, bus in enumerate(case.buses)}
    closed = [b for b in case.branches if b.in_service and b.from_bus in live and b.to_bus in live]
    ends = np.array([(at[b.from_bus], at[b.to_bus]) for b in closed], dtype=int).reshape(-1, 2)
    island = groups(len(at), *ends.T)
    short_mw = np.bincount(island, [bus.load_mw + bus.shunt_mw for bus in case.buses])
    for unit in case.units:
        short_mw[island[at[unit.bus]]] -= unit.p_mw * unit.online
    for link in case.links:
        short_mw[island[at[link.from_bus]]] -= link.from_injection_mva.real
        short_mw[island[at[link.to_bus]]] -= link.to_injection_mva.real
    fed = [island[at[unit.bus]] for unit in external_grids]
    for unit, own in zip(external_grids, fed, strict=True):
        unit.p_mw = float(short_mw[own]) / fed.count(own)
