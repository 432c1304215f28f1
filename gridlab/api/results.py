"""A finished scan: its tables, and its hours as cases for other tools."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from gridlab.api.arguments import PathText, Time, Times, checked, items
from gridlab.errors import InputError
from gridlab.grid.write import check_is_new, lost_in
from gridlab.pipeline.scan import export as cases
from gridlab.pipeline.scan.states import Elements, element_states
from gridlab.store.results import Results


@dataclass(frozen=True)
class Findings:
    """The results of a run, as in its folder."""

    results: Results
    within: object = field(default=None, compare=False)  # whose temporary folders they need

    @property
    def summary(self) -> dict[str, Any]:
        """Findings, metrics, settings and assumptions."""
        return self.results.summary

    @checked
    def table(self, name: str) -> pd.DataFrame:
        """Any table by its file's name, such as "worst_hours", or "outages" after N-1."""
        files = [Path(file) for file in self.summary["files"]]
        names = [file.stem for file in files if file.suffix == ".parquet" and len(file.parts) == 1]
        if name not in names:
            raise InputError(f"The tables are {', '.join(names)}; got {name!r}.")
        return self.results.table(f"{name}.parquet").to_pandas()

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self.summary['study']}>"


@dataclass(frozen=True)
class Scan(Findings):
    @cached_property
    def hours(self) -> pd.DataFrame:
        """A row for every hour, by time."""
        return self.table("hours").set_index("time")

    @cached_property
    def representatives(self) -> pd.DataFrame:
        """Each target's representative hours, and how many hours each stands for."""
        return self.table("representatives")

    @checked
    def states(self, elements: Elements, times: Times = None) -> pd.DataFrame:
        """A row for each time and element, with the columns of `solve`'s tables.

        `times` is one time, several, or a slice with both of its ends. By default it is every hour.
        """
        chosen = slice(None) if times is None else times
        return element_states(
            self.results, elements, chosen if isinstance(chosen, slice) else items(chosen)
        )

    def __repr__(self) -> str:
        return f"<Scan of {self.summary['study']}: {self.summary['hours']['total']:,} hours>"


@checked
def open_scan(folder: PathText) -> Scan:
    """The results that `scan` or `gridlab scan` left in a folder."""
    results = Results.open(Path(folder).expanduser())
    if "hours.parquet" not in results.summary["files"]:
        raise InputError(f"{folder} holds results of another kind than a scan's.")
    return Scan(results)


@checked
def export(
    scanned: Scan | PathText,
    to: PathText,
    *,
    time: Time,
    overwrite: bool = False,
) -> tuple[str, ...]:
    """Write one hour as a solved case, in the format that the suffix names.

    It returns a note of each thing that the format cannot hold.
    """
    file = Path(to).expanduser()
    if not overwrite:
        check_is_new(file, option="overwrite=True")
    results = as_results(scanned)
    cases.export_hour(results, str(time), file)
    return lost_in(file.suffix, cases.solved_hour(results, str(time)))


@checked
def export_representatives(
    scanned: Scan | PathText,
    to: PathText,
    *,
    format: str = "raw",
    target: str | None = None,
) -> pd.DataFrame:
    """Write a target's representative hours into a new folder, and return their weights."""
    folder = Path(to).expanduser()
    return cases.export_representatives(
        as_results(scanned), folder, case_format=format, target=target
    )


def as_results(scanned: Scan | PathText) -> Results:
    return (scanned if isinstance(scanned, Scan) else open_scan(scanned)).results
