"""The stages of a scan that measure its targets, and explain the worst hours."""

from collections.abc import Sequence
from functools import partial
from itertools import zip_longest

import numpy as np
import pandas as pd
import pyarrow as pa

from gridlab.errors import InputError
from gridlab.grid.outages import Outage
from gridlab.pipeline.scan.target import Target
from gridlab.pipeline.work import stage
from gridlab.reduction.summary import worst_hours
from gridlab.source import source_digest
from gridlab.steady.diagnosis import Diagnosis, diagnose
from gridlab.steady.direction import Direction
from gridlab.steady.power_flow import solve
from gridlab.store.entries import Entry, key_of
from gridlab.store.files import Tables
from gridlab.store.year import grid_from_tables, points_from_table

_STAGE = "label_hours"


def label_hours(
    grid: Entry, chunks: Sequence[Entry], target: Target, asked: Entry, outages: Sequence[Entry]
) -> list[Entry]:
    """Entries that between them hold every asked hour of these chunks, and perhaps others.

    `outages` has each chunk's, if they have been solved. They save work, and change no label.
    """
    wanted, pairs = asked.frame("asked").index, zip_longest(chunks, outages)
    return [entry for chunk, known in pairs for entry in _cover(grid, chunk, known, target, wanted)]


def collect_labels(
    target: Target, asked: Entry, batches: Sequence[Entry], earlier: Entry | None
) -> Entry:
    """The earlier labels and the hours just asked for, and nothing else that happens to be cached.

    `value` is signed so that lower is worse, whatever the target.
    """
    found = pd.concat([batch.frame("labels") for batch in batches])
    request = asked.frame("asked")
    labels = request.join(found[~found.index.duplicated()].loc[request.index])
    labels["value"] *= target.sign
    if earlier:
        labels = pd.concat([earlier.frame("labels"), labels])
    if labels["value"].isna().all() and not ("insecure" in labels and labels["insecure"].any()):
        raise InputError(
            f"The target {target.name} has no value in any of the {len(labels)} hours tried. "
            f"At {labels.index[0]}: {labels['reason'].iloc[0]}"
        )
    return asked.store.keep("labels", {"labels": labels})


def _cover(
    grid: Entry, chunk: Entry, outages: Entry | None, target: Target, wanted: pd.Index
) -> list[Entry]:
    """A chunk's cached batches that hold wanted hours, and a new one for those that none has."""
    time = chunk.frame("hours").index
    missing = time.isin(wanted)
    group = key_of(source_digest(__name__), grid, chunk, target)
    batches = []
    for batch in chunk.store.find_all(_STAGE, group):
        held = time.isin(batch.frame("labels").index)
        if (held & missing).any():
            batches.append(batch)
            missing &= ~held
    if rows := missing.nonzero()[0].tolist():
        measure = partial(_measure, grid, chunk, outages, target, time[rows], rows)
        batches.append(chunk.store.fetch(_STAGE, f"{group}/{key_of(rows)}", measure))
    return batches


def _measure(
    grid: Entry,
    chunk: Entry,
    outages: Entry | None,
    target: Target,
    time: pd.DatetimeIndex,
    rows: list[int],
) -> Tables:
    network, settings = grid_from_tables(grid.tables())
    points = points_from_table(chunk.table("points").take(rows), network, settings)
    solution = solve(network, points)
    if outages:
        labels = target.measure_surveyed(solution, time, outages.frame("survey").iloc[rows])
    else:
        labels = target.measure(solution, time)
    return {"labels": labels.set_axis(time)}


@stage
def explain_worst_hours(
    grid: Entry,
    chunks: Sequence[Entry],
    target: Target,
    labels: Entry,
    estimates: Entry,
    direction: Direction,
    count: int,
) -> Tables:
    network, settings = grid_from_tables(grid.tables())
    known = labels.frame("labels")
    worst = worst_times(known, estimates.frame("estimates"), count)
    outages = target.outages_behind(network, known.loc[worst])
    found = {}
    for chunk in chunks:
        time = chunk.frame("hours").index
        if len(rows := time.isin(worst).nonzero()[0]):
            points = points_from_table(chunk.table("points").take(rows), network, settings)
            solution = solve(network, points)
            for row, at in enumerate(time[rows]):
                found[at] = diagnose(solution[row : row + 1], direction, outages[worst.get_loc(at)])
    return explained_hours(target.name, direction, worst, outages, [found[at] for at in worst])


WORST_FILES = ("worst_hours.parquet", "pv_curves.parquet")


def worst_times(labels: pd.DataFrame, estimates: pd.DataFrame, count: int) -> pd.Index:
    """Insecure hours first, by how many outages have no solution; then the worst values.

    There are up to `count` of each kind, so that insecure hours do not hide the least margins.
    """
    insecure = labels[labels["insecure"]] if "insecure" in labels else labels.iloc[:0]
    if "unsolved_outages" in insecure:
        unsolved = insecure["unsolved_outages"].map(len).sort_index()
        insecure = unsolved.sort_values(ascending=False, kind="stable")
    secure = worst_hours(estimates[~estimates["insecure"]], count)
    return insecure.index[:count].append(secure.index)


def explained_hours(
    target: str,
    direction: Direction,
    time: pd.Index,
    outages: Sequence[Outage],
    diagnoses: Sequence[Diagnosis],
) -> dict[str, pa.Table]:
    """A row for each hour, worst first, and a row for each point of its curves."""
    names = pa.list_(pa.string())
    hours = pa.table(
        {
            "target": pa.array([target] * len(time), pa.string()),
            "time": pa.array(time),
            "rank": np.arange(len(time)) + 1,
            "outage": pa.array([outage.name or None for outage in outages], pa.string()),
            "direction": pa.array([str(direction)] * len(time), pa.string()),
            "load_margin": pa.array(
                [d.load_margin for d in diagnoses], pa.float64(), from_pandas=True
            ),
            "end": pa.array([d.end for d in diagnoses], pa.string()),
            "weak_buses": pa.array([d.weak_buses for d in diagnoses], pa.list_(pa.int64())),
            "units_at_limit": pa.array([d.units_at_limit for d in diagnoses], names),
            "units_run_out": pa.array([d.units_run_out for d in diagnoses], names),
        }
    )
    rows = np.repeat(np.arange(len(time)), [len(d.curve) for d in diagnoses])
    curves = hours.select(["target", "time", "outage"]).take(rows)
    for name, values in pd.concat(d.curve for d in diagnoses).items():
        curves = curves.append_column(name, pa.array(values))
    return {"worst_hours": hours, "pv_curves": curves}
