"""A scan's findings on the faults that it simulated in each hour."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import get_args

import pandas as pd

from gridlab.dynamics.settings import Criteria, Criterion
from gridlab.report.blocks import (
    MOST_ROWS,
    Block,
    Headline,
    Notice,
    Read,
    Section,
    Summary,
    Table,
    table,
)
from gridlab.report.outcome import FAULTS
from gridlab.report.target import TargetYear
from gridlab.report.words import counted, numbers, plural

_LISTED = 10


def fault_headline(years: Sequence[TargetYear]) -> Iterator[Headline]:
    for year in (year for year in years if year.name == FAULTS):
        hours, unknown = int((year.value > 0).sum()), int(year.value.isna().sum())
        about, failed = "≈ " * bool(year.estimated), int(year.detail("failed").sum())
        yield Headline(
            f"{about}{hours:,}",
            f"{plural(hours, 'hour')} with an unstable fault",
            f"{about}{year.value.sum():,.0f} pairs of hour and fault."
            + f" {counted(unknown, 'hour')} could not be simulated." * bool(unknown)
            + f" {counted(failed, 'other pair')} had no outcome." * bool(failed),
            "bad" if hours else "warning" if year.estimated or unknown or failed else "good",
        )


def fault_sections(summary: Summary, read: Read) -> Iterator[Section]:
    if FAULTS in summary["targets"]:
        ranking, limits = read("fault_ranking.parquet"), read("stability_limits.parquet")
        yield Section("Faults", chain(_faults(summary, ranking), _limits(limits)), printed=True)


def _faults(summary: Summary, ranking: pd.DataFrame) -> Iterator[Block]:
    metrics = summary["metrics"][FAULTS]
    hours = counted(metrics["exact_evaluations"] - metrics["failed_hours"], "hour")
    kinds = " and ".join(sorted(set(ranking["kind"]))).replace("_", "-")
    durations = ", ".join(f"{1000 * each:g}" for each in sorted(set(ranking["duration_s"])))
    faults = counted(len(ranking), "fault")
    yield f"{faults} simulated in each of {hours}: {kinds}, of {durations} ms."
    if summary["targets"][FAULTS]["estimated_hours"]:
        yield Notice("These tables count only those hours, which are no fair sample of the year.")
    if len(unstable := ranking[ranking["hours_unstable"] > 0]):
        worst = unstable.head(MOST_ROWS)
        cells = {
            "Line": worst["line"],
            "At (%)": numbers(100 * worst["position"]),
            "Kind": worst["kind"].str.replace("_", "-"),
            "Duration (ms)": numbers(1000 * worst["duration_s"]),
            "Hours unstable": numbers(worst["hours_unstable"]),
            "Of those, undamped": numbers(worst["hours_undamped"]),
            "Most often separating": worst["separating"],
        }
        yield table(cells, "Faults by their unstable hours", total=len(unstable), shown=_LISTED)
    criteria = Criteria(**summary["settings"]["dynamics"]["criteria"])
    failing = {name: ranking[f"hours_failing_{name}"] for name in get_args(Criterion)}
    rows = [
        [
            f"With {criteria.in_words(name)}",
            f"{own.sum():,}",
            ranking["line"][own.idxmax()] if own.any() else "-",
        ]
        for name, own in failing.items()
    ]
    yield Table(["Among faults that stay in step", "Pairs of hour and fault", "Worst line"], rows)
    for outcome, why in (("islanded", "cut off a unit"), ("failed", "could not be simulated")):
        if count := int(ranking[f"hours_{outcome}"].sum()):
            yield Notice(f"{counted(count, 'pair')} of hour and fault {why}, and count nowhere.")


def _limits(limits: pd.DataFrame) -> Iterator[Block]:
    if limits.empty:
        return
    by_place = limits.assign(cut_mw=limits["mw"] - limits["limit_mw"]).groupby(["kind", "element"])
    places = by_place.agg(
        hours=("time", "size"),
        lowest_mw=("limit_mw", "min"),
        usual_mw=("limit_mw", "median"),
        cut_mw=("cut_mw", "median"),
    ).sort_values("hours", ascending=False, kind="stable")
    most = places.head(MOST_ROWS).reset_index()
    cells = {
        "Limit on": most["kind"].map({"plant": "Output of ", "tie": "Flow on "}) + most["element"],
        "Hours": numbers(most["hours"]),
        "Median limit (MW)": numbers(most["usual_mw"]),
        "Lowest limit (MW)": numbers(most["lowest_mw"]),
        "Median cut (MW)": numbers(most["cut_mw"]),
    }
    subject = "Limits that make every fault of an hour stable"
    yield table(cells, subject, total=len(places), shown=_LISTED)
