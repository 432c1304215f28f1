"""How often a classifier is right, and in which way it is wrong."""

from enum import StrEnum
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

STABLE, UNSTABLE, UNCERTAIN = "stable", "unstable", "uncertain"


class Cause(StrEnum):
    """Of an uncertain answer."""

    BOUNDARY = "boundary"  # the score is between the thresholds
    RANGE = "range"  # the start or the duration is outside those of training
    SWINGS = "swings"  # unlike any in training
    MISSING = "missing"  # values, or a whole machine
    TOPOLOGY = "topology"  # that the model does not cover


def score(label: ArrayLike, called_stable: ArrayLike) -> dict[str, Any]:
    """A miss is an unstable case called stable. A rate with no cases behind it is None."""
    stable, called = np.asarray(label) == 1, np.asarray(called_stable, dtype=bool)
    return {
        "cases": len(stable),
        "accuracy": _share(called == stable),
        "miss_rate": _share(called[~stable]),
        "false_alarm_rate": _share(~called[stable]),
    }


def score_answers(label: ArrayLike, answer: ArrayLike) -> dict[str, float | None]:
    """An uncertain case is neither a miss nor a false alarm, since it will be simulated."""
    stable, said = np.asarray(label) == 1, np.asarray(answer)
    return {
        "miss_rate": _share(said[~stable] == STABLE),
        "false_alarm_rate": _share(said[stable] == UNSTABLE),
        "uncertain_share": _share(said == UNCERTAIN),
    }


def _share(flags: NDArray[np.bool_]) -> float | None:
    return float(flags.mean()) if len(flags) else None
