"""A sweep and a classifier's results, small enough to work out by hand."""

import numpy as np
import pandas as pd

from gridlab.dynamics.sweep import count_outcomes
from tests.report.pages import HOSTILE

PROVENANCE = {
    "study": HOSTILE,
    "finished": "2030-01-15T02:00:00+00:00",
    "assumptions": [f"{HOSTILE} is out of service."],
    "versions": {"gridlab": "1"},
    "input_hashes": {f"grid: {HOSTILE}": "abc"},
    "settings": {
        "grid": {"file": "/home/planner/private/case.raw"},
        "dynamics": {"horizon_s": 5.0},
        "service": {"rescan": "0 2 15 1 *"},
    },
}


def sweep():
    """Two hours, which stand for 1 and 3. Of a weight of 12 with an answer, 5 is unstable."""
    rows = [
        (0, HOSTILE, 0.1, "unstable"),
        (0, HOSTILE, 0.2, "unstable"),
        (0, "26-27", 0.1, "stable"),
        (0, "26-27", 0.2, "islanded"),
        (1, HOSTILE, 0.1, "stable"),
        (1, HOSTILE, 0.2, "unstable"),
        (1, "26-27", 0.1, "stable"),
        (1, "26-27", 0.2, "failed"),
    ]
    faults = pd.DataFrame(rows, columns=["point", "line", "duration_s", "outcome"])
    faults = faults.assign(
        scenario="hours",
        kind="three_phase",
        time=pd.Timestamp("2030-01-01") + pd.to_timedelta(faults["point"], "h"),
        weight=1 + 2 * faults["point"],
        label=faults["outcome"].map({"stable": 1, "unstable": 0}).astype("Int8"),
    )
    counts = count_outcomes(faults)
    summary = {
        "faults": counts,
        "scenarios": {"hours": {"points": 2, **counts, "commonest_failures": {HOSTILE: 1}}},
        "weighted_by_hours": True,
    }
    return PROVENANCE | summary, {"faults.parquet": faults}


def classifier(*, passed=True):
    """An update to a second topology, in which no fault on an unseen line was unstable."""
    test = _scores(accuracy=0.99, miss_rate=0.04, three_answers_miss_rate=0.002)
    unseen = _scores(accuracy=1.0, miss_rate=None, three_answers_miss_rate=None)
    check = {"topology": HOSTILE, "check": "accuracy", "value": 0.99, "passed": passed}
    summary = {
        "classifier": {
            "network": "machine-set",
            "version": 2,
            "live": passed,
            "miss_rate_bound": 0.005,
        },
        "test": test,
        "unseen_lines": unseen,
        "margin": {"cases": 100, "mean_absolute_error_s": 0.0125},
        "topologies": [{"name": HOSTILE, "test": test, "unseen_lines": unseen}],
        "gate": {
            "passed": passed,
            "attempts": 1,
            "method": "adversarial",
            "checks": [check | {"limit": 0.95 if passed else 0.995}],
        },
    }
    epochs = pd.DataFrame({"topology": HOSTILE, "attempt": 1, "epoch": [1, 2, 3]})
    training = [
        epochs.assign(method="joint", loss=[0.5, 0.3, 0.2], omega=np.nan),
        epochs.assign(method="adversarial", loss=[0.6, 0.3, 0.1], omega=[0.5, 0.6, 0.7]),
    ]
    space = pd.MultiIndex.from_product(
        [["before", "after"], ["base", HOSTILE], [0, 1], range(20)],
        names=["stage", "topology", "label", "case"],
    ).to_frame(index=False)
    x, y = np.random.default_rng(0).normal(size=(2, len(space)))
    answers = [(0, "unstable"), (0, "unstable"), (0, "stable"), (1, "uncertain")]
    tables = {
        "training.parquet": pd.concat(training),
        "feature_space.parquet": space.assign(x=x + 4 * space["label"], y=y),
        "predictions.parquet": pd.DataFrame(answers, columns=["label", "answer"]).assign(
            role="test"
        ),
    }
    return PROVENANCE | summary, tables


def _scores(*, accuracy, miss_rate, three_answers_miss_rate):
    three_answers = {
        "miss_rate": three_answers_miss_rate,
        "false_alarm_rate": 0.0,
        "uncertain_share": 0.03,
    }
    rates = {"accuracy": accuracy, "miss_rate": miss_rate, "false_alarm_rate": 0.0}
    return {"cases": 1000, **rates, "three_answers": three_answers}
