"""The watch list: what securing learns from a fixed sample of a year's hours, to save work."""

from collections import defaultdict

import numpy as np

from gridlab.grid.model import Floats, Grid, Integers
from gridlab.steady.power_flow import solve
from gridlab.year.hours import Hours
from gridlab.year.securing.breaches import INTACT_CASE, Kind
from gridlab.year.securing.chase import Chase
from gridlab.year.securing.orders import Orders, Watch
from gridlab.year.securing.system import System

MOST_WORK = 5e8  # outages times buses times hours, for every outage to be solved in every hour
SAMPLE_WORK = 2e8
SAMPLE_HOURS = 8, 96  # the least and the most
NEAR_POINTS = 8.0  # of severity: 8% of a rating, or 0.016 p.u.
USUAL_SHARE = 0.05  # of the sample


def sample_rows(grid: Grid, outages: int, unit_p_mw: Floats) -> Integers:
    """The hours of least and most output, in all and by area, and the rest at random."""
    hours, area = len(unit_p_mw), grid.buses.area[grid.units.bus]
    count = int(np.clip(SAMPLE_WORK / max(outages * len(grid.buses), 1), *SAMPLE_HOURS))
    total_mw, dispatchable = unit_p_mw.sum(axis=1), grid.units.dispatchable
    series = [total_mw, unit_p_mw[:, dispatchable].sum(axis=1), unit_p_mw[:, ~dispatchable].sum(1)]
    series += [unit_p_mw[:, area == one].sum(axis=1) / (1 + total_mw) for one in np.unique(area)]
    extremes = [int(end(np.round(mw, 6))) for mw in series for end in (np.argmax, np.argmin)]
    rows = [
        *list(dict.fromkeys(extremes))[: 2 * count // 3],
        *np.random.default_rng(0).permutation(hours),
    ]
    return np.sort(list(dict.fromkeys(rows))[:count])


def learn_watch(system: System, sample: Hours, year_hours: int) -> Watch:
    """Secure each hour of the sample against every outage, and note which ones matter."""
    count, grid = len(system.outages), system.grid
    usual, everything = np.zeros((len(sample), count), dtype=bool), np.ones(count, dtype=bool)
    chase = Chase(system, sample, Orders(usual=usual, watched=everything))

    watched = everything
    if count * len(grid.buses) * year_hours > MOST_WORK:
        solution = solve(grid, chase.hours.points[chase.hours.solved])
        cases = np.ones((len(solution), count), dtype=bool)
        near = system.judge.after_outages(solution, cases, NEAR_POINTS)
        worst = system.judge.worst_outages(near, len(solution))
        watched = np.vstack([chase.failed, worst]).sum(axis=0) > 0

    limits_mw = defaultdict(list)
    for limits, given_up in zip(chase.operator.relief.limits, chase.operator.given_up, strict=True):
        for gate, limit_mw in limits.rated_mw.items():
            case, branch = system.gates.pairs[gate]
            if (case == INTACT_CASE, Kind.OVERLOAD, branch) not in given_up:
                limits_mw[case, branch].append(limit_mw)
    gates = [
        (case, branch, limit_mw)
        for (case, branch), found in sorted(limits_mw.items())
        if (limit_mw := round(float(np.quantile(found, 0.75)), 3))
        > 0.8 * system.rating_mva(case)[branch]
    ]
    return Watch(
        outages=count,
        watched=tuple(np.flatnonzero(watched).tolist()),
        usual=tuple(np.flatnonzero(chase.failed.mean(axis=0) >= USUAL_SHARE).tolist()),
        gates=tuple(gates),
    )
