"""A scan's stored results, as the explorer's parts share them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from gridlab.report.blocks import Read, Summary
from gridlab.report.findings.places import ranked_outages
from gridlab.report.outcome import worst_first
from gridlab.report.reader import parts_of
from gridlab.report.target import TargetYear, target_years

_POINTS_PER_PU = 500  # as in the ranking of outages, where a per cent of a rating is one


@dataclass(frozen=True)
class Source:
    summary: Summary
    read: Read

    @cached_property
    def years(self) -> list[TargetYear]:
        return target_years(self.summary, self.read("hours.parquet"))

    @property
    def hours(self) -> pd.DataFrame:
        return self.years[0].hours

    @cached_property
    def ranked(self) -> pd.Index:
        """The outages that fail, the worst first."""
        return ranked_outages(self.summary, self.read, self.years).index

    @cached_property
    def worst_first(self) -> np.ndarray:
        return worst_first(self.years, self.ranked)

    @cached_property
    def _faulted_lines(self) -> pd.Index:
        return pd.Index(self.read("fault_ranking.parquet")["line"].unique())

    def has(self, name: str) -> bool:
        return f"{name}.parquet" in self.summary["files"]

    def grid(self, table: str) -> pd.DataFrame:
        return self.read(f"case/grid/{table}.parquet")

    def parts(self, name: str) -> Iterator[pd.DataFrame]:
        """Of a table with a `time`, if the scan has it. Each row gets its hour's `row`."""
        for part in parts_of(self.read, f"{name}.parquet") if self.has(name) else ():
            yield part.assign(row=self.hours.index.get_indexer(part["time"]))

    def points(self) -> Iterator[pd.DataFrame]:
        """The operating points, in the order of the hours."""
        names = [name for name in self.summary["files"] if name.startswith("case/points-")]
        return (self.read(name) for name in sorted(names, key=lambda name: (len(name), name)))

    def violations(self) -> Iterator[pd.DataFrame]:
        """With how far each is past its limit as its `badness`."""
        for part in self.parts("violations"):
            points = np.where(part["kind"] == "overload", 1, _POINTS_PER_PU)
            yield part.assign(badness=points * (part["value"] - part["limit"]).abs())

    def failing_outages(self, prefix: str = "") -> Iterator[pd.DataFrame]:
        """With the year's `rank`. Those with no solution are the worst, in that order."""
        for part in self.parts(f"{prefix}outages"):
            part = part[(part["severity"] != 0) & (part["status"] != "no_base_case")]
            part = part.assign(rank=self.ranked.get_indexer(part["outage"]) + 1)
            yield part.assign(badness=part["severity"].fillna(1e12 - part["rank"]))

    def failing_faults(self) -> Iterator[pd.DataFrame]:
        """The `unstable` are the worst: the shortest first, and then as in the year's ranking."""
        for part in self.parts("faults"):
            place = self._faulted_lines.get_indexer(part["line"]) / len(self._faulted_lines)
            unstable = part["label"].eq(0).fillna(False).astype(bool)
            fails = unstable | part["failed_criteria"].notna() | (part["outcome"] == "failed")
            badness = 1e9 * unstable - 1e6 * part["duration_s"].astype(float) - place
            yield part.assign(unstable=unstable, badness=badness)[fails]

    def limits(self) -> Iterator[pd.DataFrame]:
        """Of the cures of unstable faults, with the deepest cut first."""
        for part in self.parts("stability_limits"):
            yield part.assign(badness=part["mw"] - part["limit_mw"])

    def actions(self, name: str = "actions") -> Iterator[pd.DataFrame]:
        """Starts and stops come first, and then the largest in MW, Mvar or per cent."""
        for part in self.parts(name):
            size = np.fmax(np.fmax(part["mw"].abs(), part["mvar"].abs()), 100 * part["pu"].abs())
            yield part.assign(badness=size + 1e6 * part["action"].isin(["start", "stop"]))
