"""The scores beyond which an answer is given, calibrated on lines or hours kept out of training."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

CONFIDENCE = 0.99  # of the resamples. Few lines make them too alike, so the true figure is lower.
_RESAMPLES = 1_000
# However few misses calibration met, `stable` is never a toss-up: the network's own probability of
# unstable may be at most this many times the miss rate.
_MOST_DOUBT = 20


@dataclass(frozen=True, kw_only=True)
class Thresholds:
    """In log odds of stable. None where there were too few cases to allow that answer at all."""

    stable_above: float | None
    unstable_below: float | None

    def limits(self) -> tuple[float, float]:
        above, below = self.stable_above, self.unstable_below
        return math.inf if above is None else above, -math.inf if below is None else below

    def or_more_cautious(self, other: "Thresholds") -> "Thresholds":
        above, below = zip(self.limits(), other.limits(), strict=True)
        return Thresholds(
            stable_above=(self, other)[np.argmax(above)].stable_above,
            unstable_below=(self, other)[np.argmin(below)].unstable_below,
        )


def least_cases(rate: float) -> int:
    """How many cases it takes before the next is this unlikely to outscore them all."""
    return math.ceil(1 / rate) - 1


def rarely_exceeded(score: NDArray[np.floating], group: NDArray[Any], rate: float) -> float | None:
    """A score that at most `rate` of such cases exceed, or None if there are too few to tell.

    Of n cases it is the ⌊rate (n + 1)⌋-th highest, the split conformal bound. Faults of a group,
    such as a line or an hour, go wrong together. So groups are resampled, and the bound holds in
    `CONFIDENCE` of the resamples.
    """
    if len(score) < least_cases(rate):
        return None
    order = np.argsort(-score, kind="stable")
    names, of_group = np.unique(group[order], return_inverse=True)
    evenly = np.full(len(names), 1 / len(names))
    resamples = np.random.default_rng(0).multinomial(len(names), evenly, _RESAMPLES)
    drawn = np.vstack([np.ones(len(names), dtype=int), resamples])
    rank = np.maximum(np.floor(rate * (drawn @ np.bincount(of_group) + 1)), 1)
    # Only the highest scores matter. Stopping among them can raise a bound, and never lower one.
    highest = order[: 100 + math.ceil(10 * rate * len(score))]
    reached = drawn[:, of_group[: len(highest) - 1]].cumsum(axis=1)
    plain, *resampled = score[highest[(reached < rank[:, None]).sum(axis=1)]].tolist()
    return max(plain, float(np.quantile(resampled, CONFIDENCE, method="higher")))


def calibrate(
    log_odds: NDArray[np.floating],
    label: NDArray[np.floating],
    group: NDArray[Any],
    topologies: Sequence[NDArray[np.bool_]],
    *,
    miss_rate: float,
    false_alarm_rate: float,
) -> list[Thresholds]:
    """A pair for each topology, which is given by its rows.

    One with too few cases takes the most cautious of the others' and of all of them together.
    """

    def bounds(
        score: NDArray[np.floating], wrong: NDArray[np.bool_], rate: float, least: float
    ) -> list[float | None]:
        own = [rarely_exceeded(score[wrong & k], group[wrong & k], rate) for k in topologies]
        pooled = rarely_exceeded(score[wrong], group[wrong], rate) if None in own else None
        if not (found := [bound for bound in (pooled, *own) if bound is not None]):
            return own
        cautious = max(found)
        return [max(cautious if bound is None else bound, least) for bound in own]

    doubt = min(_MOST_DOUBT * miss_rate, 0.5)
    above = bounds(log_odds, label == 0, miss_rate, math.log(1 / doubt - 1))
    below = bounds(-log_odds, label == 1, false_alarm_rate, 0.0)
    return [
        Thresholds(stable_above=high, unstable_below=None if low is None else -low)
        for high, low in zip(above, below, strict=True)
    ]
