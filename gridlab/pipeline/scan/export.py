"""Write a scan's hours as solved cases for other tools."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import pandas as pd

from gridlab.errors import InputError, either
from gridlab.grid.formats import formats
from gridlab.grid.model import Grid
from gridlab.grid.write import write_case
from gridlab.pipeline.scan.states import solved_again, stored_hours
from gridlab.steady.hour import solved_case
from gridlab.store.case import row_at
from gridlab.store.results import SUMMARY, Results

WEIGHTS_FILE = "weights.csv"


def export_hour(results: Results, time: str, to: Path) -> None:
    """The file's suffix says which format."""
    if to.resolve() == (results.folder / SUMMARY).resolve():
        raise InputError(f"{to} is part of the results. Write to another name.")
    write_case(solved_hour(results, time), to)


def export_representatives(
    results: Results, folder: Path, *, case_format: str = "raw", target: str | None = None
) -> pd.DataFrame:
    """Make a folder with a case for each hour that represents a target, and their weights.

    The folder must be new or empty, since cases from an earlier export would pass for this one's.
    """
    if (suffix := "." + case_format.lower().lstrip(".")) not in formats("write"):
        choices = either(known.lstrip(".") for known in formats("write"))
        raise InputError(f"The format must be {choices}; got {case_format!r}.")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is not an empty folder. Export to a new one.")
    weights = _weights(results, target)
    weights.insert(0, "file", _names(weights["time"]) + suffix)
    cases = solved_hours(results, pd.DatetimeIndex(weights["time"]))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder, prefix=".") as draft:
            for hour, case in zip(weights.itertuples(), cases, strict=True):
                note = f"This is the hour {hour.time}. Its weight is {hour.weight} hours."
                write_case(replace(case, notes=(note, *case.notes)), Path(draft, hour.file))
            weights.to_csv(Path(draft, WEIGHTS_FILE), index=False)
            for name in [*weights["file"], WEIGHTS_FILE]:
                Path(draft, name).rename(folder / name)
    except OSError as error:
        raise InputError(f"{folder} cannot be written: {error.strerror}.") from None
    return weights


def _weights(results: Results, target: str | None) -> pd.DataFrame:
    """No cell can be taken for a formula: a target's name starts with a letter."""
    chosen = results.table("representatives.parquet").to_pandas()
    targets = list(dict.fromkeys(chosen["target"]))
    if target is not None and target not in targets:
        raise InputError(f"The scan's targets are {', '.join(targets)}; got {target!r}.")
    chosen = chosen[chosen["target"] == (target or targets[0])].sort_values("time")
    return chosen[["time", "weight", "target", "value", "exact"]].reset_index(drop=True)


def _names(time: pd.Series) -> pd.Series:
    """Such as MATLAB takes for a function. The hour that comes twice in autumn ends in b."""
    names = time.dt.strftime("hour_%Y_%m_%d_%H%M")
    return names.mask(names.duplicated(), names + "b")


def solved_hour(results: Results, time: str) -> Grid:
    """One hour of a result as a solved case."""
    hours = pd.DatetimeIndex(results.table("hours.parquet")["time"].to_pandas())
    return next(solved_hours(results, hours[[row_at(hours, time)]]))


def solved_hours(results: Results, time: pd.DatetimeIndex) -> Iterator[Grid]:
    """Hours of a result, which ascend, as solved cases."""
    hours = stored_hours(results)
    hours = hours[hours["time"].isin(time)]
    if hour := next(hours[hours["status"] == "infeasible"].itertuples(), None):
        raise InputError(f"The hour {hour.time} has no solution to export: {hour.reason}")
    solution = solved_again(results, hours)
    yield from (solved_case(solution, row) for row in range(len(hours)))
