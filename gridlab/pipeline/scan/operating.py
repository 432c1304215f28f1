"""The stages that turn a year's series into secured hours, and seek a cure for those that fail."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import accumulate, pairwise

import numpy as np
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
from gridlab.store.files import Tables
from gridlab.store.schedule import schedule_from_tables, schedule_to_tables
from gridlab.store.year import (
    features_to_tables,
    grid_from_tables,
    points_from_table,
    points_to_table,
    series_from_table,
)
from gridlab.year.cure import MarginCriterion, find_cures
from gridlab.year.operate import Operation, operate_days, watch_list
from gridlab.year.policy.outlook import Schedule
from gridlab.year.policy.schedule import schedule_year
from gridlab.year.securing.orders import Watch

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
    operation = operate_days(network, hours, settings, lists, planned, watch)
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


def failing_hours(
    chunk: Entry, outages: Entry | None, margins: Sequence[pd.DataFrame], least: float
) -> dict[int, list[str]]:
    """The rows of a chunk that fail a criterion, each with the outages that are known to matter.

    `margins` are the labels of the margin targets.
    """
    hours = chunk.frame("hours")
    suspects: dict[pd.Timestamp, list[str]] = {time: [] for time in hours.index[~hours["secure"]]}
    for labels in margins:
        labels = labels[labels.index.isin(hours.index)]
        failing = labels[(labels["value"] < least) | labels.get("insecure", False)]
        for time, outage in failing.get("outage", pd.Series(None, failing.index, "string")).items():
            suspects.setdefault(time, []).extend([] if pd.isna(outage) else [outage])
    if outages:
        by_hour = outages.frame("by_hour").set_index("time")
        for time, hour in by_hour[by_hour["in_violation"] > by_hour["no_source"]].iterrows():
            known = [*hour["unsolved_outages"], hour["worst_outage"]]
            suspects.setdefault(time, []).extend(name for name in known if not pd.isna(name))
    rows = hours.index.get_indexer(list(suspects)).tolist()
    return {
        row: sorted(set(names)) for row, names in sorted(zip(rows, suspects.values(), strict=True))
    }


def thinned(failing: list[dict[int, list[str]]], most: int | None) -> list[dict[int, list[str]]]:
    """At most so many of all the chunks' failing hours, evenly spread."""
    hours = [(chunk, row) for chunk, rows in enumerate(failing) for row in rows]
    if most is None or len(hours) <= most:
        return failing
    kept = {hours[k] for k in np.linspace(0, len(hours) - 1, most).astype(int)}
    return [
        {r: names for r, names in rows.items() if (k, r) in kept} for k, rows in enumerate(failing)
    ]


@stage
def cure_hours(
    grid: Entry,
    chunk: Entry,
    schedule: Entry,
    lists: Contingencies,
    failing: dict[int, list[str]],
    margin: MarginCriterion | None,
) -> Tables:
    """An infeasible hour starts again from its schedule."""
    network, settings = grid_from_tables(grid.tables())
    planned, watch = schedule_from_tables(schedule.tables())
    rows, table = np.array(list(failing), dtype=np.int64), chunk.table("points")
    series, points = (
        series_from_table(table)[rows],
        points_from_table(table, network, settings)[rows],
    )
    lost = ~points.unit_online.any(axis=1, keepdims=True)
    points = replace(
        points,
        unit_online=np.where(lost, planned.online[rows], points.unit_online),
        unit_p_mw=np.where(lost, planned.p_mw[rows], points.unit_p_mw),
    )
    names = pd.Index([outage.name for outage in lists.outages(network)])
    suspects = np.zeros((len(rows), len(names)), dtype=bool)
    for flags, known in zip(suspects, failing.values(), strict=True):
        flags[names.get_indexer(known)] = True
    cures, actions = find_cures(network, series, settings, lists, watch, points, suspects, margin)
    return {"cures": cures, "actions": actions}
