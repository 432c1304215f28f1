"""The stages that turn a year's series into secured hours."""

from collections.abc import Sequence
from functools import cache, partial
from itertools import accumulate, pairwise

import pandas as pd
import pyarrow as pa

from gridlab.errors import RunError
from gridlab.pipeline.scan.controls import stepping_table
from gridlab.pipeline.scan.elements import daily_extremes
from gridlab.pipeline.work import stage
from gridlab.source import source_digest
from gridlab.steady.features import candidate_features
from gridlab.steady.n1.listing import Contingencies
from gridlab.store.entries import Entry, key_of
from gridlab.store.files import Table, Tables
from gridlab.store.schedule import schedule_from_tables, schedule_to_tables
from gridlab.store.year import (
    features_to_tables,
    grid_from_tables,
    points_to_table,
    series_from_table,
)
from gridlab.year.operate import Operation, operate_days, watch_list
from gridlab.year.policy.outlook import Schedule
from gridlab.year.policy.schedule import schedule_year
from gridlab.year.securing.orders import Watch
from gridlab.year.series import Series

_SCHEDULE = "schedule_hours"


def schedule_hours(grid: Entry, series: Sequence[Entry], lists: Contingencies) -> list[Entry]:
    """The whole year's schedule and watch list, as an entry for each chunk.

    A change to a few hours then leaves the other chunks' entries, and all that follows, as it was.
    """

    @cache
    def planned() -> tuple[Schedule, Watch]:
        network, settings = grid_from_tables(grid.tables())
        year = series_from_table(pa.concat_tables(part.table("series") for part in series))
        schedule = schedule_year(network, year, settings)
        return schedule, watch_list(network, year, settings, lists, schedule)

    def tables(first: int, last: int) -> Tables:
        schedule, watch = planned()
        return schedule_to_tables(schedule[first:last], watch)

    key = key_of(source_digest(__name__), grid, series, lists)
    edges = pairwise(accumulate((part.rows("series") for part in series), initial=0))
    return [grid.store.fetch(_SCHEDULE, key_of(key, a), partial(tables, a, b)) for a, b in edges]


@stage
def operate_hours(grid: Entry, series: Entry, schedule: Entry, lists: Contingencies) -> Tables:
    """Solve, secure and judge. Features are kept for the solved hours."""
    network, settings = grid_from_tables(grid.tables())
    hours = series_from_table(series.table("series"))
    planned, watch = schedule_from_tables(schedule.tables())
    return operation_tables(hours, operate_days(network, hours, settings, lists, planned, watch))


def operation_tables(hours: Series, operation: Operation) -> dict[str, Table]:
    solution = operation.solution
    return {
        "points": points_to_table(hours, operation.points),
        "hours": operated_hours(operation),
        "actions": operation.actions,
        "stepping": stepping_table(operation),
        "extremes": daily_extremes(solution, hours.time),
        **features_to_tables(candidate_features(solution).set_axis(hours.time)[solution.solved]),
    }


def operated_hours(operation: Operation) -> pd.DataFrame:
    """How each hour was run, and its voltages; nulls where it has no solution."""
    solution, time = operation.solution, operation.hourly.index
    solved, real = solution.solved, ~solution.grid.star_points()
    vm_pu, number = solution.vm_pu[:, real], solution.grid.buses.number[real]
    if (unlike := solved != (operation.status != "infeasible")).any():
        raise RunError(f"Dispatch and power flow disagree on whether {time[unlike][0]} solves.")
    hours = pd.DataFrame(
        {
            "status": operation.status,
            "reason": operation.reason,
            "losses_mw": solution.losses_mw,
            "vm_min_pu": vm_pu.min(axis=1),
            "vm_min_bus": pd.arrays.IntegerArray(number[vm_pu.argmin(axis=1)], ~solved),
            "vm_max_pu": vm_pu.max(axis=1),
            "vm_max_bus": pd.arrays.IntegerArray(number[vm_pu.argmax(axis=1)], ~solved),
        },
        index=time,
    )
    return hours.join(operation.hourly)
