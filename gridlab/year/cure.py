"""Whether the existing plant could meet the criteria in an hour that fails them.

This is securing again, with the hour on its own: minimum times and ramps do not bind, the user's
dispatch may change, and the load margin is a criterion too. The hour itself is left as it is.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from gridlab.grid.model import Flags, Grid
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
from gridlab.year.securing.orders import Watch
from gridlab.year.series import Series
from gridlab.year.settings import OperationSettings


@dataclass(frozen=True, kw_only=True)
class MarginCriterion:
    least: float
    direction: Direction
    after_outages: bool  # too


def find_cures(
    grid: Grid,
    series: Series,
    settings: OperationSettings,
    lists: Contingencies,
    watch: Watch,
    points: OperatingPoints,
    suspects: Flags,
    margin: MarginCriterion | None,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each hour's `cure` and what stands in its way, and the actions of the cures that are found.

    `suspects` are, by hour, outages that are known to matter, on the watch list or not.
    """
    among = np.union1d(watch.watched, np.flatnonzero(suspects.any(axis=0))).astype(np.int64)
    system = system_of(grid, series, settings, lists, among.tolist())
    free = replace(series, dispatched_units=among[:0], dispatch_mw=series.dispatch_mw[:, :0])
    hours = Hours.solved_at(grid, hourly_offers(grid, free, settings, points.load_mw), points)
    obstacle = lack_of_supply(grid, hours, given=False)
    rows = np.flatnonzero(obstacle == "")
    policy = policy_of(grid.units, series, settings)
    hours = before = hours[rows]
    again = np.flatnonzero(~hours.solved | (policy == "given"))  # their units may now balance them
    hours = hours.copy()
    hours[again] = settle_given(grid, hours[again])

    def margins(solution: Solution, cases: Flags) -> Breaches:
        assert margin
        cases = cases & margin.after_outages
        return system.judge.margins(solution, cases, margin.direction, margin.least)

    orders, suspects = watch.orders(among.tolist(), len(hours)), suspects[rows][:, among]
    orders = replace(
        orders,
        usual=orders.usual | suspects,
        watched=orders.watched | suspects,
        further=margins if margin else None,
        at_any_price=True,
        # An hour that has been secured has had all that may make a violation go by the way.
        all_or_nothing=security_of(series, settings) == "n-1",
    )
    hours = made_solvable(system, hours)
    chase = Chase(system, hours, orders).run()
    obstacle[rows] = verdicts(system.judge, chase.breaches, len(rows))["cause"].fillna("")

    cured = obstacle[rows] == ""
    old, new = (solve(grid, some.points[cured]) for some in (before, chase.hours))
    moved = (chase.operator.relief.moved | (hours.points.unit_p_mw != before.points.unit_p_mw))[
        cured
    ]
    chase.hours.held[:] = True  # every step is listed, since the cured hour itself is not kept
    actions = action_table(series.time[rows][cured], old, new, chase.hours[cured], moved)
    found = {"cure": np.where(obstacle == "", "operation", "investment"), "obstacle": obstacle}
    return pd.DataFrame(found, series.time, dtype="string").replace("", pd.NA), actions
