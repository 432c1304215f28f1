"""The tables of the classifier's study, as text in DataFrames, and what the command prints."""

from pathlib import Path
from typing import Any

import pandas as pd

from gridlab.report.text import results_line
from gridlab.tsa_study.design import WANTED_ACCURACY, Experiment, percent

MARKS = {"tie": "=", "better": "▲", "worse": "▼"}
KEY = (
    "Each cell is accuracy (miss rate / false-alarm rate), in percent. Against the first row on "
    "the same cases, ▲ is better, ▼ is worse and = is a tie: the test cannot tell them apart."
)
ROLE_NAMES = {"test": "Random split", "unseen_lines": "Unseen lines"}


def score_table(scores: pd.DataFrame, experiment: Experiment, role: str = "test") -> pd.DataFrame:
    return _cells(scores[(scores["experiment"] == experiment) & (scores["role"] == role)], "column")


def role_table(scores: pd.DataFrame, experiment: Experiment) -> pd.DataFrame:
    """Of an experiment with one column, on each kind of test case."""
    return _cells(scores[scores["experiment"] == experiment], "role").rename(columns=ROLE_NAMES)


def labels_table(scores: pd.DataFrame, needed: dict[str, float | None]) -> pd.DataFrame:
    cells = score_table(scores, Experiment.LABELS)
    least = {
        name: "not reached" if share is None else percent(share) for name, share in needed.items()
    }
    return cells.assign(**{f"Reaches {percent(WANTED_ACCURACY)} at": pd.Series(least)}).fillna("-")


def default_table(means: list[dict[str, Any]]) -> pd.DataFrame:
    found = pd.DataFrame(means).set_index("title").rename_axis(index=None).astype(float)
    titles = {
        "accuracy": "Accuracy %",
        "miss_rate": "Missed %",
        "false_alarm_rate": "False alarms %",
        "uncertain_share": "Uncertain %",
        "accuracy_change": "Change, points",
    }
    return found[list(titles)].map(figure).rename(columns=titles)


def figure(fraction: float | None) -> str:
    return "-" if fraction is None or pd.isna(fraction) else f"{100 * fraction:.2f}"


def refusals(versions: list[dict[str, Any]]) -> list[str]:
    passed = {(v["seed"], v["topology"]) for v in versions if v["passed"]}
    tried = dict.fromkeys((v["seed"], v["topology"]) for v in versions)
    return [
        f"Seed {seed}: the gate refused the update to {topology}, so the model before it stands."
        for seed, topology in tried
        if (seed, topology) not in passed
    ]


def tsa_study_summary(summary: dict[str, Any], folder: Path) -> str:
    found, parts = summary["tsa_study"], []
    if compared := found.get("comparison"):
        scores = pd.DataFrame(compared["scores"])
        source, target, *_ = found["topologies"]
        classifiers = role_table(scores, Experiment.CLASSIFIERS).to_string()
        labels = labels_table(scores, compared["labels_needed"]).to_string()
        parts += [f"Classifiers on {source}\n{classifiers}", f"Updates to {target}\n{labels}", KEY]
    if default := found.get("default_model"):
        means = default_table(default["means"]).to_string()
        lines = ["The default model, mean of three seeds", means, *refusals(default["versions"])]
        parts.append("\n".join(lines))
    return "\n\n".join([*parts, results_line(folder)])


def _cells(scores: pd.DataFrame, across: str) -> pd.DataFrame:
    text = [
        f"{figure(s.accuracy)} ({figure(s.miss_rate)} / {figure(s.false_alarm_rate)}) "
        f"{MARKS.get(s.verdict, '')}".strip()
        for s in scores.itertuples()
    ]
    cells = scores.assign(text=text).pivot(index="row", columns=across, values="text")
    in_order = cells.loc[scores["row"].unique(), scores[across].unique()]
    return in_order.rename_axis(index=None, columns=None).fillna("-")
