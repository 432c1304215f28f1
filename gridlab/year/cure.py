"""Whether the existing plant could meet the criteria in an hour that fails them.

This is securing again, with the hour on its own: minimum times and ramps do not bind, the user's
dispatch may change, and the load margin and the faults are criteria too. An unstable fault puts a
limit on the transfer that drives it, which is lowered in steps. The hour itself is left as it is.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from typing import NamedTuple

import numpy as np
import pandas as pd

from gridlab.grid.model import Flags, Grid, Integers
from gridlab.grid.points import OperatingPoints
from gridlab.steady.direction import Direction
from gridlab.steady.n1.listing import Contingencies
from gridlab.steady.power_flow import solve
from gridlab.steady.solution import Solution
from gridlab.year.actions import action_table
from gridlab.year.figures import verdicts
from gridlab.year.fleet import hourly_offers, policy_of, security_of
from gridlab.year.hours import Hours, settle_given
from gridlab.year.operate import lack_of_supply, system_of
from gridlab.year.securing.breaches import Breaches
from gridlab.year.securing.chase import Chase, made_solvable
from gridlab.year.securing.judge import Judge
from gridlab.year.securing.orders import Watch
from gridlab.year.series import Series
from gridlab.year.settings import OperationSettings
from gridlab.year.transfers import Instability, TransferLimits, limit_table

_CUTS = (0.1, 0.1, 0.15, 0.2, 0.3, 0.5, 0.5, 0.0)  # of a transfer, one after the other


@dataclass(frozen=True, kw_only=True)
class MarginCriterion:
    least: float
    direction: Direction
    after_outages: bool  # too

    def breaches(self, judge: Judge, solution: Solution, cases: Flags) -> Breaches:
        return judge.margins(solution, cases & self.after_outages, self.direction, self.least)


class Cures(NamedTuple):
    cures: pd.DataFrame  # each hour's `cure`, and what stands in its way
    actions: pd.DataFrame  # of the cures that are found, like the next
    limits: pd.DataFrame


def find_cures(
    grid: Grid,
    series: Series,
    settings: OperationSettings,
    lists: Contingencies,
    watch: Watch,
    points: OperatingPoints,
    suspects: Flags,
    margin: MarginCriterion | None,
    stability: Callable[[Solution, int], list[Instability]] = lambda *_: [],
) -> Cures:
    """`suspects` are, by hour, outages that are known to matter, on the watch list or not.

    `stability` is given one hour as it would be cured, and its row.
    """
    among = np.union1d(watch.watched, np.flatnonzero(suspects.any(axis=0))).astype(np.int64)
    system = system_of(grid, series, settings, lists, among.tolist())
    offers = hourly_offers(grid, series.without_dispatch(), settings, points.load_mw)
    hours = Hours.solved_at(grid, offers, points)
    obstacle = lack_of_supply(grid, hours, given=False)
    rows = np.flatnonzero(obstacle == "")
    policy = policy_of(grid.units, series, settings)
    hours = before = hours[rows]
    freed = np.flatnonzero(~hours.solved | (policy == "given"))  # their units may now balance them
    hours = hours.copy()
    hours[freed] = settle_given(grid, hours[freed])

    def secured(at: Integers) -> Chase:
        orders, own = watch.orders(among.tolist(), len(at)), suspects[rows[at]][:, among]
        orders = replace(
            orders,
            usual=orders.usual | own,
            watched=orders.watched | own,
            further=partial(margin.breaches, system.judge) if margin else None,
            transfers=[list(limits[k].values()) for k in at.tolist()],
            at_any_price=True,
            # An hour that has been secured has had all that may make a violation go by the way.
            all_or_nothing=security_of(series, settings) == "n-1",
        )
        return Chase(system, hours[at], orders).run()

    hours = made_solvable(system, hours)
    after, moved = hours.copy(), np.zeros_like(hours.points.unit_online)
    limits, pending = [TransferLimits() for _ in rows], np.arange(len(rows))
    for share in _CUTS:
        chase = secured(pending)
        after[pending], moved[pending] = chase.hours, chase.operator.relief.moved
        left = verdicts(system.judge, chase.breaches, len(pending))["cause"].fillna("").to_numpy()
        # A limit that breaks another criterion leaves the hour with its instability.
        was = obstacle[rows[pending]]
        both = (left != "") & (was != "")
        obstacle[rows[pending]] = np.where(both, was + "; with less transfer, " + left, left)
        met, again = pending[left == ""], []
        solution = solve(grid, after.points[met])
        for k, at in enumerate(met.tolist()):
            if found := stability(hour := solution[k : k + 1], rows[at]):
                obstacle[rows[at]] = found[0].cause
                transfers = [each.transfer for each in found if each.transfer]
                again += [at] * limits[at].tighten(hour, transfers, share)
        if not len(pending := np.array(again, dtype=np.int64)):
            break

    cured = obstacle[rows] == ""
    old, new = (solve(grid, some.points[cured]) for some in (before, after))
    moved |= hours.points.unit_p_mw != before.points.unit_p_mw
    after.held[:] = True  # every step is listed, since the cured hour itself is not kept
    time = series.time[rows][cured]
    limited = [
        (k, limit.transfer.described(old[k : k + 1], new[k : k + 1]))
        for k, own in enumerate(compress(limits, cured))
        for limit in own.values()
    ]
    cures = {"cure": np.where(obstacle == "", "operation", "investment"), "obstacle": obstacle}
    return Cures(
        pd.DataFrame(cures, series.time, dtype="string").replace("", pd.NA),
        action_table(time, old, new, after[cured], moved[cured]),
        limit_table(time, limited),
    )
