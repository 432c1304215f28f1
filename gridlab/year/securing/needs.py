"""What a violation asks of the voltages, from two more solutions of its case.

One is of the hour as it stands. The other is of its best support, with every idle unit making Mvar
and every set-point at its highest. What is still too low there needs another cure than Mvar.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gridlab.grid.model import BASE_MVA, Flags, Floats
from gridlab.grid.outages import Outage
from gridlab.grid.points import OperatingPoints
from gridlab.steady.power_flow import OutageSolver, solve
from gridlab.steady.solution import Solution
from gridlab.year.securing.breaches import AIM, Breach, Kind
from gridlab.year.securing.orders import INTACT_CASE
from gridlab.year.securing.system import System

AIM_PU = 0.003  # inside a voltage limit
BLIND_PU = 0.03  # the rise that is sought where there is no solution, or too little margin


@dataclass(frozen=True, kw_only=True)
class Need:
    """A weighted sum of an hour's voltages is to rise by so much, after an outage."""

    hour: int
    outage: Outage
    weights: Floats  # by bus
    rise_pu: float
    as_change: bool  # it is the change from the intact grid that counts
    in_reach: bool  # of the best support
    control: np.ndarray | None  # by bus, after the outage; None if there is no solution
    vm_pu: Floats
    online: Flags  # in the hour that these are of
    setpoint_pu: Floats


def needs_of(
    system: System, points: OperatingPoints, idle: Flags, top_pu: Floats, breaches: Sequence[Breach]
) -> list[Need | None]:
    """None where not even the best support has a solution to go by."""
    if not breaches:
        return []
    rows, row = np.unique([breach.hour for breach in breaches], return_inverse=True)
    case, points = np.array([breach.case for breach in breaches]), points[rows]
    online = points.unit_online | idle[rows]
    best = replace(points, unit_online=online, vm_setpoint_pu=np.tile(top_pu, (len(rows), 1)))
    base = solve(system.grid, OperatingPoints.concatenate([points, best]))
    vm_pu, control, mvar = _states(system, base, np.r_[row, len(rows) + row], np.r_[case, case])

    needs: list[Need | None] = []
    for k, breach in enumerate(breaches):
        at_best, weights, kind = len(breaches) + k, np.zeros(len(top_pu)), breach.kind
        rise_pu, in_reach = BLIND_PU, True
        if kind == Kind.OVERLOAD:
            rise_pu = _for_fewer_mvar(system, breach, weights)
        elif kind == Kind.MARGIN:
            weights[breach.element] = 1.0
        elif kind != Kind.NO_SOLUTION:
            weights[breach.element], short_pu = 1.0, breach.limit - breach.value
            rise_pu = short_pu + np.sign(short_pu) * AIM_PU
            in_reach = short_pu < 0 or not vm_pu[
                at_best, breach.element
            ] < breach.limit + AIM_PU - 0.05 * (kind == Kind.VOLTAGE_DROP)
        elif np.isnan(vm_pu[at_best]).all():
            needs.append(None)
            continue
        else:  # the bus that sags most, once the idle units' Mvar are taken away again
            before = len(rows) + row[k]
            was_pu, was_mvar = base.vm_pu[before], BASE_MVA * base.q_control_pu[before]
            if breach.case == INTACT_CASE:
                was_pu, was_mvar = top_pu, 0.0 * was_mvar
            held = system.stiffness_pu(points.unit_online[row[k]], system.outage(breach.case))
            missing_mvar = np.nan_to_num(mvar[at_best] - was_mvar) * (held == 0)
            sag_pu = system.network.rises_pu(
                missing_mvar, held, system.outage(breach.case).branches
            )
            sag_pu = np.round(np.nan_to_num(sag_pu + was_pu - vm_pu[at_best], nan=-1.0), 9)
            weights[np.where(sag_pu == sag_pu.max(), system.grid.buses.number, np.inf).argmin()] = 1
        needs.append(
            Need(
                hour=breach.hour,
                outage=system.outage(breach.case),
                weights=weights,
                rise_pu=rise_pu,
                as_change=kind in (Kind.VOLTAGE_DROP, Kind.VOLTAGE_RISE),
                in_reach=in_reach,
                control=None if kind in (Kind.NO_SOLUTION, Kind.MARGIN) else control[k],
                vm_pu=vm_pu[k],
                online=points.unit_online[row[k]],
                setpoint_pu=points.vm_setpoint_pu[row[k]],
            )
        )
    return needs


def _states(system: System, base: Solution, row: np.ndarray, case: np.ndarray) -> list[np.ndarray]:
    """The voltages, controls and their Mvar in each of these rows, under its case."""
    states = [base.vm_pu[row], base.control[row], BASE_MVA * base.q_control_pu[row]]
    if len(at := np.flatnonzero((case != INTACT_CASE) & base.solved[row])):
        among, outage = np.unique(case[at], return_inverse=True)
        after = OutageSolver(base, [system.outages[k] for k in among]).solve(row[at], outage)
        found = after.vm_pu, after.control, BASE_MVA * after.q_control_pu
        for state, values in zip(states, found, strict=True):
            state[at] = values
    return states


def _for_fewer_mvar(system: System, breach: Breach, weights: Floats) -> float:
    """A branch's Mvar go by the fall in voltage along it, and by its charging."""
    branches, k = system.grid.branches, breach.element
    flow_mva, aim_mva = system.rating_mva(breach.case)[k] * np.array([breach.value / 100, AIM])
    kept_mvar = np.sqrt(max(aim_mva**2 - flow_mva**2 + breach.mvar**2, 0.0))
    reactance = system.network.reactance_pu[k]
    weights[[branches.from_bus[k], branches.to_bus[k]]] = -1.0
    weights[breach.bus] = 1.0 - 2 * branches.from_shunt_pu[k].imag * reactance
    return (np.sign(breach.mvar) * kept_mvar - breach.mvar) / BASE_MVA * reactance
