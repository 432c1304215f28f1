"""What violations ask of the voltages, from two more solutions of each one's case.

One is of the hour as it stands. The other is of its best support, with every idle unit making Mvar
and every set-point at its highest. What is still too low there needs another cure than Mvar.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gridlab.grid.model import BASE_MVA, Flags, Floats, Integers, Table
from gridlab.grid.outages import INTACT, Outage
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


@dataclass(frozen=True, kw_only=True)
class _States(Table):
    """By violation and bus. Voltages are NaN where there is no solution, or none was sought."""

    vm_pu: Floats
    holding: Flags
    mvar: Floats  # of the bus's controls

    @classmethod
    def of(cls, solution: Solution) -> Self:
        holding, mvar = solution.control == Control.HOLDING, BASE_MVA * solution.q_control_pu
        return cls(vm_pu=solution.vm_pu, holding=holding, mvar=mvar)

    def __setitem__(self, rows: Integers, other: Self) -> None:
        for name, values in vars(self).items():
            values[rows] = getattr(other, name)


def needs_of(
    system: System, points: OperatingPoints, idle: Flags, top_pu: Floats, breaches: Breaches
) -> Needs:
    """`points` and `idle` have a row for every hour."""
    kind, intact = breaches.kind, breaches.case == INTACT_CASE
    blind, over = kind >= Kind.MARGIN, kind == Kind.OVERLOAD
    lost = blind & (breaches.element < 0)  # with no weakest bus to go by
    low = np.isin(kind, (Kind.LOW_VOLTAGE, Kind.VOLTAGE_DROP))
    low &= ~(intact & bool(points.step.size))  # taps and shunts may do more than the best support
    before, now = _states(system, points, breaches, ~(lost & intact), ~blind)
    tops_pu = np.broadcast_to(top_pu, points.vm_setpoint_pu.shape)
    supported = replace(points, unit_online=points.unit_online | idle, vm_setpoint_pu=tops_pu)
    best_before, best = _states(system, supported, breaches, low | lost, low | lost)
    online, outages = points.unit_online[breaches.hour], list(map(system.outage, breaches.case))
    stiffness_pu = system.stiffness_pu(online, outages)

    bus, too_high = breaches.element.copy(), np.zeros(len(breaches), dtype=bool)
    best_before.vm_pu[intact], best_before.mvar[intact] = top_pu, 0.0
    if len(at := np.flatnonzero(lost)):
        own = [outages[k] for k in at]
        bus[at] = _weakest(system, best_before[at], best[at], stiffness_pu[at], own)
    if len(at := np.flatnonzero(lost & intact)):
        too_high[at], rising = _short_of_absorption(system, points[breaches.hour[at]])
        bus[at] = np.where(too_high[at], rising, bus[at])

    weights, short_pu = np.zeros_like(now.vm_pu), breaches.limit - breaches.value
    rise_pu = np.where(blind, BLIND_PU * (1 - 2 * too_high), short_pu + np.sign(short_pu) * AIM_PU)
    weights[~over, bus[~over]] = 1.0
    weights[over], rise_pu[over] = _for_fewer_mvar(system, breaches[over])
    weights *= np.sign(rise_pu)[:, None]

    nearness = system.voltages.rises_pu(weights, stiffness_pu, outages)
    holding = np.where(blind[:, None], before.holding, now.holding)
    firm_pu = np.where(blind[:, None], stiffness_pu, np.where(holding, FIRM_PU, 0.0))
    per_mvar = system.voltages.rises_pu(weights, firm_pu, outages)
    per_setpoint = BASE_MVA * per_mvar * firm_pu * holding * (intact | ~blind)[:, None]
    per_shunt_mvar = per_mvar * intact[:, None]  # an outage moves taps and shunts anyway
    if len(at := np.flatnonzero(np.isin(kind, (Kind.VOLTAGE_DROP, Kind.VOLTAGE_RISE)))):
        none, firm_pu = [INTACT] * len(at), np.where(before.holding[at], FIRM_PU, 0.0)
        per_shunt_mvar[at] = -system.voltages.rises_pu(weights[at], firm_pu, none)
        per_setpoint[at] += BASE_MVA * per_shunt_mvar[at] * firm_pu
        soft_pu = system.stiffness_pu(online[at], none)
        nearness[at] -= system.voltages.rises_pu(weights[at], soft_pu, none)

    units, setpoint_pu = system.grid.units, points.vm_setpoint_pu[breaches.hour]
    at_unit = per_mvar[:, units.bus]
    per_start = at_unit * np.where(at_unit > 0, system.reach_mvar[1], system.reach_mvar[0])
    to_go_pu = np.sign(at_unit) * (setpoint_pu - now.vm_pu)[:, units.regulated_bus]
    per_start = np.fmin(per_start, np.where(blind[:, None], np.nan, np.maximum(to_go_pu, 0.0)))

    located = ~lost | too_high | ~np.isnan(best.vm_pu).all(axis=1)
    least_pu = breaches.limit + AIM_PU - LOWERING_PU * (kind == Kind.VOLTAGE_DROP)
    best_pu = best.vm_pu[np.arange(len(breaches)), np.where(low, bus, 0)]
    return Needs(
        hour=breaches.hour,
        wanted_pu=np.abs(rise_pu),
        located=located,
        in_reach=located & ~(low & (best_pu < least_pu)),
        blind=blind,
        nearness=nearness,
        held=stiffness_pu > 0,
        per_setpoint=per_setpoint,
        per_shunt_mvar=per_shunt_mvar,
        per_start=np.round(per_start, 9),
        online=online,
        setpoint_pu=setpoint_pu,
    )


def _states(
    system: System, points: OperatingPoints, breaches: Breaches, before: Flags, after: Flags
) -> tuple[_States, _States]:
    """Each violation's hour before its outage and after it, where these are wanted."""
    unknown = np.full((len(breaches), len(system.grid.buses)), np.nan)
    intact = _States(vm_pu=unknown, holding=unknown > 0, mvar=unknown.copy())
    if not len(at := np.flatnonzero(before)):
        return intact, intact[np.arange(len(breaches))]
    hours, row = np.unique(breaches.hour[at], return_inverse=True)
    base, case = solve(system.grid, points[hours]), breaches.case[at]
    intact[at] = _States.of(base)[row]
    outaged = intact[np.arange(len(breaches))]
    if (cases := after[at] & (case != INTACT_CASE) & base.solved[row]).any():
        among, outage = np.unique(case[cases], return_inverse=True)
        solver = OutageSolver(base, [system.outages[k] for k in among], share_factors=False)
        outaged[at[cases]] = _States.of(solver.solve(row[cases], outage))
    return intact, outaged


def _weakest(
    system: System, before: _States, after: _States, stiffness_pu: Floats, outages: list[Outage]
) -> Integers:
    """Under the best support, the bus that would sag most once the idle units' Mvar were gone."""
    missing_mvar = np.nan_to_num(after.mvar - before.mvar) * (stiffness_pu == 0)
    sag_pu = system.voltages.rises_pu(missing_mvar, stiffness_pu, outages)
    sag_pu = np.nan_to_num(sag_pu + before.vm_pu - after.vm_pu, nan=-1.0).round(9)
    by_number = np.argsort(system.grid.buses.number)
    return by_number[sag_pu[:, by_number].argmax(axis=1)]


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
