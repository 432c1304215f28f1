"""What violations ask of the voltages, from two more solutions of each one's case.

One is of the hour as it stands. The other is of its best support, with every idle unit making Mvar
and every set-point at its highest. What is still too low there needs another cure than Mvar.
"""

from dataclasses import dataclass, replace

import numpy as np

from gridlab.grid.model import BASE_MVA, Flags, Floats, Integers, Table
from gridlab.grid.points import OperatingPoints
from gridlab.steady.power_flow import OutageSolver, solve
from gridlab.steady.solution import Control, Solution
from gridlab.year.securing.breaches import AIM, INTACT_CASE, Breaches, Kind
from gridlab.year.securing.system import System

AIM_PU = 0.004  # inside a voltage limit
BLIND_PU = 0.03  # the rise that is sought where there is no solution, or too little margin
LOWERING_PU = 0.04  # that a voltage may be given before an outage, so that it has less far to fall
FIRM_PU = 1e4  # the stiffness of a bus that holds its set-point


@dataclass(frozen=True, kw_only=True)
class Needs(Table):
    """A row for each violation. Effects are in p.u. of what is wanted, so that positive helps."""

    hour: Integers
    wanted_pu: Floats
    located: Flags  # false if not even the best support has a solution to go by
    in_reach: Flags  # of the best support
    blind: Flags  # `wanted_pu` is a guess
    nearness: Floats  # by bus: the effect of a Mvar, where units hold only by their ranges
    held: Flags  # by bus: something that is online regulates it
    per_setpoint: Floats  # by bus, while the buses that hold now go on holding
    per_shunt_mvar: Floats  # by bus, of a Mvar that is switched before the outage
    per_start: Floats  # by unit
    online: Flags  # this and the next are those of the hour as it was judged
    setpoint_pu: Floats


def needs_of(
    system: System, points: OperatingPoints, idle: Flags, top_pu: Floats, breaches: Breaches
) -> Needs:
    grid, case, kind, each = system.grid, breaches.case, breaches.kind, np.arange(len(breaches))
    rows, row = np.unique(breaches.hour, return_inverse=True)
    points, intact, outages = points[rows], case == INTACT_CASE, list(map(system.outage, case))
    tops_pu = np.tile(top_pu, (len(rows), 1))
    best = replace(points, unit_online=points.unit_online | idle[rows], vm_setpoint_pu=tops_pu)
    base = solve(grid, OperatingPoints.concatenate([points, best]))
    states = _states(system, base, np.r_[row, len(rows) + row], np.r_[case, case])
    (vm_pu, best_pu), (control, _), (_, best_mvar) = (np.split(state, 2) for state in states)
    online, setpoint_pu = points.unit_online[row], points.vm_setpoint_pu[row]
    stiffness_pu = system.stiffness_pu(online, outages)

    # With no solution, the bus is the one that sags most once the idle units' Mvar are gone again.
    bus, lost = breaches.element.copy(), np.flatnonzero(kind == Kind.NO_SOLUTION)
    before, whole = len(rows) + row[lost], intact[lost, None]
    missing_mvar = best_mvar[lost] - np.where(whole, 0.0, BASE_MVA * base.q_control_pu[before])
    missing_mvar = np.nan_to_num(missing_mvar) * (stiffness_pu[lost] == 0)
    sag_pu = system.voltages.rises_pu(missing_mvar, stiffness_pu[lost], [outages[k] for k in lost])
    sag_pu += np.where(whole, top_pu, base.vm_pu[before]) - best_pu[lost]
    by_number = np.argsort(grid.buses.number)
    bus[lost] = by_number[np.round(np.nan_to_num(sag_pu, nan=-1.0), 9)[:, by_number].argmax(axis=1)]

    too_high, rising_bus = np.zeros(len(bus), dtype=bool), bus.copy()
    if len(at := lost[intact[lost]]):
        too_high[at], rising_bus[at] = _short_of_absorption(system, points[row[at]])
    bus = np.where(too_high, rising_bus, bus)

    blind, weights = kind >= Kind.MARGIN, np.zeros_like(vm_pu)
    short_pu = breaches.limit - breaches.value
    rise_pu = np.where(blind, BLIND_PU * (1 - 2 * too_high), short_pu + np.sign(short_pu) * AIM_PU)
    over = kind == Kind.OVERLOAD
    weights[each[~over], bus[~over]] = 1.0
    weights[over], rise_pu[over] = _for_fewer_mvar(system, breaches[over])
    weights *= np.sign(rise_pu)[:, None]

    nearness = system.voltages.rises_pu(weights, stiffness_pu, outages)
    holding = np.where(blind[:, None], base.control[row], control) == Control.HOLDING
    firm_pu = np.where(blind[:, None], stiffness_pu, FIRM_PU * holding)
    per_mvar = system.voltages.rises_pu(weights, firm_pu, outages)
    per_setpoint = BASE_MVA * per_mvar * firm_pu * holding * (intact | ~blind)[:, None]
    per_shunt_mvar = per_mvar * intact[:, None]  # an outage moves taps and shunts anyway
    if len(at := np.flatnonzero(np.isin(kind, (Kind.VOLTAGE_DROP, Kind.VOLTAGE_RISE)))):
        none = [system.outage(INTACT_CASE)] * len(at)
        firm_pu = FIRM_PU * (base.control[row[at]] == Control.HOLDING)
        per_shunt_mvar[at] = -system.voltages.rises_pu(weights[at], firm_pu, none)
        per_setpoint[at] += BASE_MVA * per_shunt_mvar[at] * firm_pu
        soft_pu = system.stiffness_pu(online[at], none)
        nearness[at] -= system.voltages.rises_pu(weights[at], soft_pu, none)

    at_unit = per_mvar[:, grid.units.bus]
    per_start = at_unit * np.where(at_unit > 0, system.reach_mvar[1], system.reach_mvar[0])
    to_go_pu = np.sign(at_unit) * (setpoint_pu - vm_pu)[:, grid.units.regulated_bus]
    per_start = np.fmin(per_start, np.where(blind[:, None], np.nan, np.maximum(to_go_pu, 0.0)))

    located = (kind != Kind.NO_SOLUTION) | too_high | ~np.isnan(best_pu).all(axis=1)
    least_pu = breaches.limit + AIM_PU - LOWERING_PU * (kind == Kind.VOLTAGE_DROP)
    too_low = np.isin(kind, (Kind.LOW_VOLTAGE, Kind.VOLTAGE_DROP))
    too_low &= ~(intact & bool(points.step.size))  # taps and shunts may do more
    return Needs(
        hour=breaches.hour,
        wanted_pu=np.abs(rise_pu),
        located=located,
        in_reach=located & ~(too_low & (best_pu[each, np.where(over, 0, bus)] < least_pu)),
        blind=blind,
        nearness=nearness,
        held=stiffness_pu > 0,
        per_setpoint=per_setpoint,
        per_shunt_mvar=per_shunt_mvar,
        per_start=np.round(per_start, 9),
        online=online,
        setpoint_pu=setpoint_pu,
    )


def _short_of_absorption(system: System, points: OperatingPoints) -> tuple[Flags, Integers]:
    """Whether the lower reactive limits are what leaves no solution, and at which bus most."""
    grid, solution = system.grid, solve(system.grid, points, q_limits=False)
    mvar, (low, high) = solution.unit_q_mvar(), grid.units.q_limits_mvar(points.unit_p_mw)
    running = points.unit_online & grid.units.regulates
    under, over = (
        np.where(running, np.fmax(excess, 0.0), 0.0) for excess in (low - mvar, mvar - high)
    )
    by_name = np.argsort(grid.units.name)
    unit = by_name[np.round(under[:, by_name], 4).argmax(axis=1)]
    return under.sum(axis=1) > 2 * over.sum(axis=1), grid.units.bus[unit]


def _states(system: System, base: Solution, row: Integers, case: Integers) -> list[np.ndarray]:
    """The voltages, controls and their Mvar in each of these rows, under its case."""
    states: list[np.ndarray] = [
        base.vm_pu[row],
        base.control[row],
        BASE_MVA * base.q_control_pu[row],
    ]
    if len(at := np.flatnonzero((case != INTACT_CASE) & base.solved[row])):
        among, outage = np.unique(case[at], return_inverse=True)
        solver = OutageSolver(base, [system.outages[k] for k in among], share_factors=False)
        after = solver.solve(row[at], outage)
        found = after.vm_pu, after.control, BASE_MVA * after.q_control_pu
        for state, values in zip(states, found, strict=True):
            state[at] = values
    return states


def _for_fewer_mvar(system: System, overloads: Breaches) -> tuple[Floats, Floats]:
    """Weights of voltages, and their sum's rise. Mvar go by the drop and the charging."""
    each, branch, mvar = np.arange(len(overloads)), overloads.element, overloads.mvar
    branches, reactance = system.grid.branches[branch], system.network.reactance_pu[branch]
    rating_mva = system.rating_mva(overloads.case, branch)
    room = (AIM * rating_mva) ** 2 - (rating_mva * overloads.value / 100) ** 2 + mvar**2
    weights = np.zeros((len(overloads), len(system.grid.buses)))
    weights[each, branches.from_bus] = weights[each, branches.to_bus] = -1.0
    weights[each, overloads.bus] = 1.0 - 2 * branches.from_shunt_pu.imag * reactance
    return weights, (np.sign(mvar) * np.sqrt(np.maximum(room, 0.0)) - mvar) / BASE_MVA * reactance
