"""The watch list: what securing learns from a fixed sample of a year's hours, to save work."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np

from gridlab.grid.model import Floats, Grid, Integers
from gridlab.steady.power_flow import solve
from gridlab.year.hours import Hours
from gridlab.year.securing.breaches import INTACT_CASE, Kind
from gridlab.year.securing.chase import Chase
from gridlab.year.securing.ladders import Operator
from gridlab.year.securing.orders import Orders, Watch
from gridlab.year.securing.system import System

MOST_WORK = 5e8  # outages times buses times hours, for every outage to be solved in every hour
SAMPLE_WORK = 2e8
LEAST_SAMPLE, MOST_SAMPLE = 8, 96  # hours; the first only where they choose the outages
NEAR_POINTS = 8.0  # of severity: 8% of a rating, or 0.016 p.u.
CAUTION = 0.99
MW_SHARE = 0.7
USUAL_SHARE = 0.05  # of the sample


def sample_rows(grid: Grid, outages: int, unit_p_mw: Floats) -> Integers:
    """The hours of least and most output, in all and by area, and the rest at random."""
    hours, area = len(unit_p_mw), grid.buses.area[grid.units.bus]
    work = max(outages * len(grid.buses), 1)
    least = LEAST_SAMPLE if work * hours > MOST_WORK else 1
    count = int(np.clip(min(SAMPLE_WORK / work, hours / 8), least, MOST_SAMPLE))
    total_mw, dispatchable = unit_p_mw.sum(axis=1), grid.units.dispatchable
    series = [total_mw, unit_p_mw[:, dispatchable].sum(axis=1), unit_p_mw[:, ~dispatchable].sum(1)]
    series += [unit_p_mw[:, area == one].sum(axis=1) / (1 + total_mw) for one in np.unique(area)]
    extremes = [int(end(np.round(mw, 6))) for mw in series for end in (np.argmax, np.argmin)]
    extremes = list(dict.fromkeys(extremes))[: 2 * count // 3]
    others = np.random.default_rng(0).permutation(hours).tolist()
    return np.sort(list(dict.fromkeys(extremes + others))[:count]).astype(np.int64)


def learn_watch(
    system: System, sample: Hours, year_hours: int, chased: Callable[[int, bool], bool]
) -> Watch:
    """Solve every outage in the sample, secured as the year is, and note which ones matter."""
    count, grid = len(system.outages), system.grid
    usual, everything = np.zeros((len(sample), count), dtype=bool), np.ones(count, dtype=bool)
    orders = Orders(usual=usual, watched=everything, chased=chased)
    chase = Chase(system, sample, orders).run()

    watched = everything
    if count * len(grid.buses) * year_hours > MOST_WORK:
        solution = solve(grid, chase.hours.points[chase.hours.solved])
        cases = np.ones((len(solution), count), dtype=bool)
        near = system.judge.after_outages(solution, cases, NEAR_POINTS)
        worst = system.judge.worst_outages(near, len(solution))
        watched = np.vstack([chase.failed, worst]).sum(axis=0) > 0

    gates = _usual_gates(system, chase.operator)
    often = chase.failed.sum(axis=0) > USUAL_SHARE * len(sample)
    if not watched.all():  # on a large grid, an outage's gates stand for it
        often[[case for case, _, _ in gates if case != INTACT_CASE]] = False
    return Watch(
        outages=count,
        watched=tuple(np.flatnonzero(watched).tolist()),
        usual=tuple(np.flatnonzero(often).tolist()),
        gates=tuple(gates),
    )


def _usual_gates(system: System, operator: Operator) -> list[tuple[int, int, float]]:
    """Those that were held and cured, where MW take most of the rating, with a cautious limit."""
    limits_mw = defaultdict(list)
    for limits, given_up in zip(operator.relief.limits, operator.given_up, strict=True):
        for gate, limit_mw in limits.rated_mw.items():
            case, branch = system.gates.pairs[gate]
            if (case == INTACT_CASE, Kind.OVERLOAD, branch) not in given_up:
                limits_mw[case, branch].append(limit_mw)
    gates = []
    for case, branch in system.judge.by_name(limits_mw):
        limit_mw = round(CAUTION * float(np.quantile(limits_mw[case, branch], 0.25)), 3)
        if limit_mw > MW_SHARE * system.rating_mva(case, branch):
            gates.append((case, branch, limit_mw))
    return gates
