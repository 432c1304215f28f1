"""The stages of headroom and reinforce. Each takes some hours of a scan's chunks."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from gridlab.pipeline.work import stage
from gridlab.planning.addition import Addition
from gridlab.planning.headroom import find_headroom
from gridlab.planning.reinforcing.catalogue import Catalogue, Plan
from gridlab.planning.reinforcing.growing import for_securing
from gridlab.planning.reinforcing.search import plan_for
from gridlab.planning.reinforcing.trials import Sample, Trials, Year
from gridlab.planning.settings import ReinforceSettings
from gridlab.planning.stressed import Stressed
from gridlab.steady.n1.listing import Contingencies
from gridlab.store.entries import Entry
from gridlab.store.files import Tables
from gridlab.store.grid import from_tables
from gridlab.store.schedule import schedule_from_tables
from gridlab.store.year import grid_from_tables, points_from_table, series_from_table
from gridlab.year.cure import MarginCriterion
from gridlab.year.operate import scheduled_points
from gridlab.year.policy.outlook import Schedule
from gridlab.year.securing.breaches import Kind

_CHEAP_BUS_HOURS, _MOST_TRIALS = 300_000, 160

Purpose = Literal["investment", "securing"]
Built = Sequence[tuple[str, str, float]]  # the kind, element and size of each item of a plan


@stage
def measure_headroom(
    grid: Entry,
    chunks: Sequence[Entry],
    rows: Sequence[int],
    lists: Contingencies,
    margin: MarginCriterion | None,
    addition: Addition,
) -> Tables:
    """The `rows` rise, and count through these chunks."""
    network, settings = grid_from_tables(grid.tables())
    table = _points(chunks, rows)
    series, points = series_from_table(table), points_from_table(table, network, settings)
    found = find_headroom(Stressed(network, series, settings, lists, points, margin, addition))
    return {"headroom": found.set_axis(series.time)}


@stage
def search_plan(
    case: Entry,
    grid: Entry,
    series: Sequence[Entry],
    chunks: Sequence[Entry],
    schedules: Sequence[Entry],
    sample: Entry,
    lists: Contingencies,
    margin: MarginCriterion | None,
    settings: ReinforceSettings,
    built: Built,
    purpose: Purpose,
) -> Tables:
    """A plan that has what is `built`, and more for this purpose.

    `case` is the grid as it was read, and `series` its year. The chunks were operated on `grid`,
    which has what is built.
    """
    network, operation = grid_from_tables(grid.tables())
    chosen, read = sample.frame("sample"), from_tables(case.tables())
    rows, back = np.unique(chosen["row"], return_inverse=True)
    table, (planned, watch) = _points(chunks, rows.tolist()), _schedule(schedules, rows)
    points = planned.restored(points_from_table(table, network, operation))[0]
    if purpose == "securing":
        points = scheduled_points(network, series_from_table(table), operation, planned)
    names = [outage.name for outage in lists.outages(network)]
    year = Year(
        grid=read,
        series=series_from_table(pa.concat_tables(part.table("series") for part in series)),
        settings=operation,
        lists=lists,
        margin=margin,
        unwatched=frozenset(names) - {names[k] for k in watch} - {*chosen["outages"].explode()},
    )
    weight = chosen["weight"].to_numpy()
    hours = Sample(rows=rows[back], weight=weight, grid=network, points=points[back])
    catalogue, first = Catalogue(read, settings), int(chosen["first"].sum())
    plan = tuple(catalogue.item(*item) for item in built)
    if purpose == "securing":
        charge = settings.costs.charge(len(year.series))
        return {"items": _items(plan + for_securing(Trials(year, hours), catalogue, plan, charge))}
    most_trials = _most_trials(year, first) // (3 if built else 1)
    plan, tried = plan_for(year, hours, first, catalogue, plan, most_trials)
    useless = [(Kind(t.kind).name.lower(), t.element, count) for t, count in tried.items()]
    return {
        "items": _items(plan),
        "tried": pd.DataFrame(useless, columns=["kind", "element", "tried"]),
    }


def _most_trials(year: Year, sample: int) -> int:
    """About the work of securing the year twice, and on a very small grid always enough."""
    hours = max(2 * len(year.series), _CHEAP_BUS_HOURS // len(year.grid.buses))
    return min(hours // sample, _MOST_TRIALS)


def _items(plan: Plan) -> pd.DataFrame:
    return pd.DataFrame(
        [(*item.place, item.size) for item in plan], columns=["kind", "element", "size"]
    )


def _points(chunks: Sequence[Entry], rows: Sequence[int]) -> pa.Table:
    """One chunk is in memory at a time."""
    return pa.concat_tables(
        c.table("points").take(own) for c, own in _split(chunks, "points", rows)
    )


def _schedule(schedules: Sequence[Entry], rows: np.ndarray) -> tuple[Schedule, Sequence[int]]:
    """With the outages that are watched."""
    parts = [
        (planned[own], watch)
        for entry, own in _split(schedules, "schedule", rows.tolist())
        for planned, watch in [schedule_from_tables(entry.tables())]
    ]
    return Schedule.concatenate([planned for planned, _ in parts]), parts[0][1].watched


def _split(
    entries: Sequence[Entry], table: str, rows: Sequence[int]
) -> list[tuple[Entry, np.ndarray]]:
    """The entries that have any of these rows, each with its own."""
    starts = np.cumsum([0, *(entry.rows(table) for entry in entries)])
    parts = np.split(np.asarray(rows), np.searchsorted(rows, starts[1:-1]))
    return [(e, own - at) for e, own, at in zip(entries, parts, starts, strict=False) if len(own)]
