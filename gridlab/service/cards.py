"""What the dashboard shows of a run's results."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from gridlab.service.markup import clock, heading, image, paragraph, percent, table
from gridlab.service.year_plot import year_plot
from gridlab.store.results import Results

_HELD_OUT = {"test": "held-out faults", "unseen_lines": "lines never trained on"}


@dataclass(frozen=True)
class Card:
    """One artifact. Its title is gridlab's own words; users' names go in the blocks."""

    kind: str
    title: str
    blocks: list[str]

    def key(self, study: str) -> str:
        """The dashboard keeps a history for each key, and allows only a-z, 0-9 and dashes."""
        plain = re.sub("[^a-z0-9]+", "-", study.lower())
        if plain != study:  # two names must not share a history
            plain += "-" + hashlib.sha256(study.encode()).hexdigest()[:6]
        return f"{plain}-{self.kind}".lstrip("-")

    @property
    def markdown(self) -> str:
        return "\n\n".join(self.blocks)


def result_cards(results: Results) -> Iterator[Card]:
    """For results of any kind."""
    summary = results.summary
    where = paragraph(f"The results are in {results.folder}")
    if "hours.parquet" in summary["files"]:
        yield Card("worst-hours", "The worst hours", [*_worst_hours(summary), where])
        yield Card("year", "The year's plot", [*_year(results), where])
    if "scenarios" in summary:
        yield Card("faults", "The faults' outcomes", [_faults(summary), where])
    if "gate" in summary:
        yield Card("model-scores", "The model's scores", [*_scores(summary), where])
        verdict = "passed" if summary["gate"]["passed"] else "failed"
        yield Card("gate", f"The gate's decision: {verdict}", [*_gate(summary), where])


def _worst_hours(summary: dict[str, Any]) -> Iterator[str]:
    hours = summary["hours"]
    yield paragraph(
        f"{summary['study']}: {hours['total']:,} {'synthetic ' * summary['synthetic']}hours. "
        f"{hours['infeasible']:,} are infeasible, and are in no list below."
    )
    for name, found in summary["targets"].items():
        yield heading(f"{name} ({found['direction']})" if "direction" in found else name)
        if estimated := found["estimated_hours"]:
            yield paragraph(f"The worst of the hours evaluated; {estimated:,} are only estimated.")
        for reason, count in found["commonest_failures"].items():
            yield paragraph(f"No value in {count:,} hours: {reason}")
        worst = found["worst_hours"]
        columns = dict.fromkeys(c for hour in worst for c in hour if hour[c] is not None)
        shown = [c for c in columns if c not in ("time", "in_band")]
        rows = ([clock(hour["time"]), *(hour[c] for c in shown)] for hour in worst)
        yield table(["time", *shown], rows)


def _year(results: Results) -> Iterator[str]:
    hours = results.table("hours.parquet").to_pandas()
    if results.summary["synthetic"]:
        yield paragraph("The year is synthetic.")
    for name, found in results.summary["targets"].items():
        yield heading(f"{name} ({found['direction']})" if "direction" in found else name)
        yield image(year_plot(hours, name), f"{name} over the year")


def _faults(summary: dict[str, Any]) -> str:
    counts = ("points", "stable", "unstable", "islanded", "failed")
    share = "unstable, weighted by hours" if summary["weighted_by_hours"] else "unstable share"
    rows = (
        [name, *(found[count] for count in counts), percent(found["unstable_share"])]
        for name, found in summary["scenarios"].items()
    )
    return table(["scenario", *counts, share], rows)


def _scores(summary: dict[str, Any]) -> Iterator[str]:
    model = summary["classifier"]
    yield paragraph(f"{summary['study']}: version {model['version']}, {model['network']}.")
    rates = ("accuracy", "miss_rate", "false_alarm_rate")
    rows = (
        [topology["name"], cases, found["cases"], *(percent(found[rate]) for rate in rates)]
        for topology in summary["topologies"]
        for role, cases in _HELD_OUT.items()
        if (found := topology.get(role))
    )
    yield table(["topology", "on", "cases", "accuracy", "missed", "false alarms"], rows)


def _gate(summary: dict[str, Any]) -> Iterator[str]:
    gate, model = summary["gate"], summary["classifier"]
    outcome = "is live" if model["live"] else "is not live"
    yield paragraph(
        f"Version {model['version']} {'passed' if gate['passed'] else 'failed'} the gate, and "
        f"{outcome}. Method: {gate['method']}. Attempts: {gate['attempts']}."
    )
    columns = ("topology", "check", "value", "limit", "passed")
    yield table(columns, ([check[column] for column in columns] for check in gate["checks"]))
