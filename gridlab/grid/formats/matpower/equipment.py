"""Capability curves, ramps and DC lines of a MATPOWER case, and PowerModels' own tables."""

from math import inf, isfinite

import numpy as np

from gridlab.errors import listing
from gridlab.grid.case import Branch, Case, Compensator, Link, Unit
from gridlab.grid.model import CompensatorKind, UnitKind

Table = list[list[float]]

_NO_LIMIT_MVAR = 9999


def add_curves(case: Case, gens: Table) -> None:
    """A unit keeps within QMIN and QMAX, and between the lines from PC1 to PC2."""
    curved = []
    for row, (unit, gen) in enumerate(zip(case.units, gens, strict=True), start=1):
        if unit.regulates and len(gen) >= 16 and gen[10] != gen[11]:
            _add_curve(unit, *gen[10:16])
            curved += [row] * bool(unit.curve_p_mw)
    if curved:
        case.notes.append(
            f"A capability curve narrows QMIN and QMAX in row {listing(curved)} of mpc.gen. It "
            "holds here, though MATPOWER uses it only in an optimal power flow."
        )


def _add_curve(
    unit: Unit, p1: float, p2: float, low1: float, high1: float, low2: float, high2: float
) -> None:
    outputs = [p for p in (unit.p_min_mw, unit.p_mw, unit.p_max_mw) if isfinite(p)]
    outputs += [p1, p2] * (len(outputs) < 3)
    corners = [
        p1 + (limit - q1) * (p2 - p1) / (q2 - q1)
        for limit, q1, q2 in ((unit.q_min_mvar, low1, low2), (unit.q_max_mvar, high1, high2))
        if q1 != q2
    ]
    p_mw = np.unique(np.clip([-inf, *corners, inf], min(outputs), max(outputs)))
    along = (p_mw - p1) / (p2 - p1)
    low = np.clip(low1 + along * (low2 - low1), unit.q_min_mvar, unit.q_max_mvar)
    high = np.clip(high1 + along * (high2 - high1), low, unit.q_max_mvar)
    if (low > unit.q_min_mvar + 1e-9).any() or (high < unit.q_max_mvar - 1e-9).any():
        unit.curve_p_mw = tuple(p_mw.tolist())
        unit.curve_q_min_mvar, unit.curve_q_max_mvar = tuple(low.tolist()), tuple(high.tolist())


def add_ramps(case: Case, gens: Table) -> None:
    """RAMP_AGC is in MW a minute, RAMP_10 and RAMP_30 in MW in that many minutes. Zero is none.

    The longest period says most about an hour. But some files, such as RTS-GMLC's, repeat the MW a
    minute in all three columns.
    """
    for unit, gen in zip(case.units, gens, strict=True):
        in_1, in_10, in_30 = np.nan_to_num([*gen[16:19], 0, 0, 0][:3], posinf=inf).tolist()
        if in_1 == in_10 == in_30:
            in_10 = in_30 = 0.0
        unit.ramp_mw_per_h = 2 * in_30 or 6 * in_10 or 60 * in_1 or inf


def add_dc_lines(case: Case, rows: Table) -> None:
    """As after `toggle_dcline`, except that a converter with no stated limit holds no voltage.

    Files give such limits to lines that `runpf` is not meant to see, and an endless source of Mvar
    would prop up every margin.
    """
    dead = {bus.number for bus in case.buses if not bus.in_service}
    by_end: tuple[list[Compensator], list[Compensator]] = [], []
    unlimited = []
    for row in (row for row in rows if row[2] > 0):
        buses, sent_mw, lost_mw = (int(row[0]), int(row[1])), row[3], row[15] + row[16] * row[3]
        injections = [complex(-sent_mw), complex(sent_mw - lost_mw)]
        for end, bus in enumerate(buses):
            q_mvar, vm_pu, (low, high) = row[5 + end], row[7 + end], row[11 + 2 * end :][:2]
            if low == high or max(-low, high) >= _NO_LIMIT_MVAR:
                injections[end] += 1j * min(max(q_mvar, low), high)
                unlimited += [bus] * (low != high)
            elif dead.isdisjoint(buses):
                converter = Compensator(
                    name=f"DC {buses[0]}-{buses[1]} {('from', 'to')[end]}",
                    kind=CompensatorKind.CONVERTER,
                    bus=bus,
                    vm_setpoint_pu=vm_pu,
                    q_mvar=q_mvar,
                    q_min_mvar=low,
                    q_max_mvar=high,
                )
                by_end[end].append(converter)
        case.links.append(Link(*buses, injections[0], injections[1]))
    converters = [*by_end[0], *by_end[1]]  # MATPOWER's order, in which the last set-point holds
    setpoint_pu = {converter.bus: converter.vm_setpoint_pu for converter in converters}
    for converter in converters:
        converter.vm_setpoint_pu = setpoint_pu[converter.bus]
    for unit in case.units:
        if unit.bus in setpoint_pu:
            unit.regulates, unit.vm_setpoint_pu = True, setpoint_pu[unit.bus]
    case.compensators += converters
    if case.links:
        case.notes.append(
            "Each row of mpc.dcline is a fixed transfer of PF, less its losses."
            + " Converters hold VF and VT within their reactive limits." * bool(converters)
            + f" With no such limits, those at bus {listing(unlimited)} inject QF or QT and hold "
            "no voltage." * bool(unlimited)
        )


def add_switches(case: Case, rows: Table) -> None:
    """A switch is a branch with no impedance."""
    for start, end, _, _, state, rating_mva, status, *_ in rows:
        case.branches.append(
            Branch(
                from_bus=int(start),
                to_bus=int(end),
                impedance_pu=0j,
                in_service=state > 0 and status > 0,
                rating_mva=rating_mva or inf,
            )
        )


def add_storage(case: Case, rows: Table) -> None:
    """PowerModels counts a store's power as positive while it charges."""
    for row in rows:
        bus, p_mw, q_mvar, _, energy_mwh, charge_mw, discharge_mw, kept_in, kept_out = row[:9]
        case.units.append(
            Unit(
                bus=int(bus),
                kind=UnitKind.STORAGE,
                online=row[16] > 0,
                regulates=False,
                p_mw=-p_mw,
                q_mvar=-q_mvar,
                p_min_mw=-charge_mw,
                p_max_mw=discharge_mw,
                q_min_mvar=-q_mvar,
                q_max_mvar=-q_mvar,
                storage_mwh=energy_mwh * kept_out,
                efficiency=kept_in * kept_out,
            )
        )
