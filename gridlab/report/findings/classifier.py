"""A classifier's findings: the gate's decision, and the scores behind it."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from gridlab.errors import listing
from gridlab.report.blocks import (
    Block,
    Chapter,
    Explanation,
    Heading,
    Headline,
    Notice,
    Read,
    Section,
    Summary,
    Table,
)
from gridlab.report.plots.training import feature_space, training_curves
from gridlab.report.words import counted, percent

_ROLES = {"test": "Test", "unseen_lines": "Unseen lines"}
_TWO = {"accuracy": "Accuracy", "miss_rate": "Miss rate", "false_alarm_rate": "False alarms"}
_THREE = {
    "miss_rate": "Three answers: miss rate",
    "false_alarm_rate": "Three answers: false alarms",
    "uncertain_share": "Uncertain",
}
_ANSWERS = ("stable", "uncertain", "unstable")


def classifier_chapter(summary: Summary, read: Read) -> Chapter:
    about, predictions = summary["classifier"], read("predictions.parquet")
    old = [known["name"] for known in summary["topologies"] if known.get("superseded")]
    present = predictions[~predictions["topology"].isin(old)] if old else predictions
    misses = [_misses(present, role, about["miss_rate_bound"]) for role in _ROLES]
    scores = [*score_blocks(summary), *_answers(predictions), *gate_blocks(summary)]
    learning = [
        *training_curves(read("training.parquet")),
        *feature_space(read("feature_space.parquet")),
    ]
    sections = [Section("Classifier scores", scores, printed=True)]
    if learning:
        sections.append(Section("Training", learning))
    return Chapter(
        subject="transient stability",
        scope=f"A {about['network']} classifier, version {about['version']}.",
        headlines=[_verdict(summary), *_assessed(summary), *misses],
        sections=sections,
    )


def _verdict(summary: Summary) -> Headline:
    gate, about = summary["gate"], summary["classifier"]
    failed = sum(not check["passed"] for check in gate["checks"])
    return Headline(
        "Passed" if gate["passed"] else "Failed",
        f"the gate: version {about['version']} {_fate(about)}",
        f"{failed} of {counted(len(gate['checks']), 'check')} failed; "
        f"{counted(gate['attempts'], 'attempt')}",
        "good" if gate["passed"] else "bad",
    )


def _assessed(summary: Summary) -> Iterator[Headline]:
    if (found := summary.get("assessed")) and found["cases"]:
        causes = ", ".join(f"{name} {count:,}" for name, count in found["causes"].items())
        missed = round((found["miss_rate"] or 0) * found["unstable_cases"])
        yield Headline(
            percent(found["uncertain_share"]),
            "of new faults uncertain, from their recordings through assess",
            f"{counted(found['cases'], 'fault')}{f'; by cause: {causes}' * bool(causes)}. "
            f"{missed:,} of {found['unstable_cases']:,} unstable ones were called stable.",
        )


def _misses(predictions: pd.DataFrame, role: str, bound: float) -> Headline:
    """Over the study's topologies, and with its counts, since a rate of few cases says little."""
    answers = predictions[predictions["role"] == role]
    where = "on unseen lines" if role == "unseen_lines" else "in the test"
    meaning = f"of unstable faults called stable {where}"
    missed = answers.loc[answers["label"] == 0, "answer"] == "stable"
    if missed.empty:
        return Headline("Unknown", meaning, "There was no unstable fault to score.", "warning")
    uncertain = percent((answers["answer"] == "uncertain").mean())
    return Headline(
        percent(missed.mean()),
        meaning,
        f"{missed.sum():,} of {len(missed):,}. Of all {len(answers):,}, {uncertain} are uncertain.",
        "plain" if missed.mean() <= bound else "warning",
    )


def score_blocks(summary: Summary) -> Iterator[Block]:
    bound = percent(summary["classifier"]["miss_rate_bound"])
    yield Explanation(
        "The miss rate is the share of unstable faults called stable, and the false-alarm rate is "
        "the converse. Given three answers, the classifier may say uncertain, which means simulate "
        f"it; its thresholds are calibrated for a miss rate of {bound}. "
        "Unseen lines are lines whose faults were kept out of training."
    )
    yield _by_topology(summary["topologies"])
    if (error_s := summary["margin"]["mean_absolute_error_s"]) is not None:
        yield (
            f"The predicted margin to the critical clearing time is off by {1000 * error_s:.1f} ms "
            f"on average, over {counted(summary['margin']['cases'], 'case')}."
        )
    if (share := summary.get("unstable_share")) is not None:
        weighted = ", weighted by hours" * summary["weighted_by_hours"]
        yield f"{percent(share)} of the study's faults are unstable{weighted}."


def _by_topology(topologies: list[dict[str, Any]]) -> Table:
    rows = [
        [
            topology["name"] + " (superseded)" * topology.get("superseded", False),
            name,
            f"{topology[role]['cases']:,}",
            *(percent(topology[role][key]) for key in _TWO),
            *(percent(topology[role]["three_answers"][key]) for key in _THREE),
        ]
        for topology in topologies
        for role, name in _ROLES.items()
    ]
    return Table(["Topology", "Held out", "Cases", *_TWO.values(), *_THREE.values()], rows)


def _answers(predictions: pd.DataFrame) -> Iterator[Table]:
    rows = [
        [
            _ROLES[role],
            "stable" if label else "unstable",
            *(f"{(cases['answer'] == answer).sum():,}" for answer in _ANSWERS),
        ]
        for (role, label), cases in predictions.groupby(["role", "label"], observed=True)
    ]
    if rows:
        titles = ["Held out", "Simulated", *(f"Called {answer}" for answer in _ANSWERS)]
        yield Table(titles, rows, "The answers, over all topologies")


def gate_blocks(summary: Summary) -> Iterator[Block]:
    gate, about = summary["gate"], summary["classifier"]
    decision = (
        f"Version {about['version']} {'passed' if gate['passed'] else 'failed'} the gate after "
        f"{counted(gate['attempts'], 'attempt')}, with {gate['method']} training, and "
        f"{_fate(about)}."
    )
    yield Heading("The gate's decision")
    yield decision if gate["passed"] else Notice(f"{decision} Do not rely on it.")
    if dropped := gate.get("no_longer_covered"):
        yield f"It no longer covers what the study has superseded: {listing(dropped)}."
    rows = [
        [
            check["topology"],
            check["check"].replace("_", " "),
            percent(check["value"]),
            percent(check["limit"]),
            "passed" if check["passed"] else "FAILED",
        ]
        for check in gate["checks"]
    ]
    yield Table(["Topology", "Check", "Value", "Limit", "Result"], rows)


def _fate(about: Summary) -> str:
    """In the past tense, since a rollback or a later version does not change these results."""
    return "went live" if about["live"] else "did not go live"
