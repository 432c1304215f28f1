"""The stage that seeks a cure for the hours that fail, and which hours those are."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from gridlab.pipeline.scan.target import Target
from gridlab.pipeline.work import stage
from gridlab.steady.n1.listing import Contingencies
from gridlab.steady.solution import Solution
from gridlab.store.entries import Entry
from gridlab.store.files import Tables
from gridlab.store.schedule import schedule_from_tables
from gridlab.store.year import grid_from_tables, points_from_table, series_from_table
from gridlab.year.cure import MarginCriterion, find_cures
from gridlab.year.transfers import Instability


def unstable_faults(labels: Mapping[Target, Entry]) -> tuple[Target | None, pd.Series]:
    """The target that judges faults, if any, and those that are unstable in each exact hour."""
    for target, own in labels.items():
        if (unstable := target.unstable(own.frame("labels"))) is not None:
            return target, unstable
    return None, pd.Series([], pd.DatetimeIndex([]), dtype=object)


def by_row(chunk: Entry, unstable: pd.Series, rows: Iterable[int]) -> dict[int, list[int]]:
    time = chunk.frame("hours").index
    return {row: unstable[time[row]] for row in rows if time[row] in unstable.index}


def failing_hours(
    chunk: Entry,
    outages: Entry | None,
    margins: Sequence[pd.DataFrame],
    least: float,
    unstable: pd.Series,
) -> dict[int, list[str]]:
    """The rows of a chunk that fail a criterion, each with the outages that are known to matter.

    `margins` are the labels of the margin targets, and `unstable` is by hour, a list of faults.
    """
    hours = chunk.frame("hours")
    suspects: dict[pd.Timestamp, list[str]] = {time: [] for time in hours.index[~hours["secure"]]}
    for labels in margins:
        labels = labels[labels.index.isin(hours.index)]
        failing = labels[(labels["value"] < least) | labels.get("insecure", False)]
        for time, outage in failing.get("outage", pd.Series(None, failing.index, "string")).items():
            suspects.setdefault(time, []).extend([] if pd.isna(outage) else [outage])
    for time in hours.index.intersection(unstable.index[unstable.map(len) > 0]):
        suspects.setdefault(time, [])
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
    faults: Target | None,
    unstable: dict[int, list[int]],
) -> Tables:
    """An infeasible hour starts again from its schedule, and its cure must ride every fault.

    `unstable` has the rows that were simulated, each with the faults that it failed.
    """
    network, settings = grid_from_tables(grid.tables())
    planned, watch = schedule_from_tables(schedule.tables())
    rows, table = np.array(list(failing), dtype=np.int64), chunk.table("points")
    series = series_from_table(table)[rows]
    points, lost = planned[rows].restored(points_from_table(table, network, settings)[rows])
    names = pd.Index([outage.name for outage in lists.outages(network)])
    suspects = np.zeros((len(rows), len(names)), dtype=bool)
    for flags, outages in zip(suspects, failing.values(), strict=True):
        flags[names.get_indexer(outages)] = True
    known = [
        list(unstable.get(row, ())) if row in unstable or is_lost else None
        for row, is_lost in zip(failing, lost, strict=True)
    ]

    def stability(hour: Solution, at: int) -> list[Instability]:
        first = known[at]
        return [] if faults is None or first is None else faults.instabilities(hour, first)

    found = find_cures(network, series, settings, lists, watch, points, suspects, margin, stability)
    return found._asdict()
