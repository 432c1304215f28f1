"""The samples around one fault."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from gridlab.dynamics.measurements import AFTER_S
from gridlab.grid.model import Flags, Floats

ANGLE, VOLTAGE, FREQUENCY, ACTIVE, REACTIVE = range(5)  # the positions in QUANTITIES
SLOWEST_PERIOD_S = 0.041  # 25 samples a second, with their times rounded to milliseconds
SAME_TIME_S = 1e-4


@dataclass(frozen=True, kw_only=True)
class Recording:
    """Time is in order, and counts from the fault. A simulator's jump is a time given twice."""

    time_s: Floats
    machines: tuple[str, ...]
    values: Floats  # sample, machine, quantity; NaN where missing
    duration_s: float

    def __getitem__(self, samples: Any) -> Self:
        return replace(self, time_s=self.time_s[samples], values=self.values[samples])

    def on(self, machines: tuple[str, ...]) -> Self:
        """With just these machines, in this order. One that was not recorded is missing."""
        values = np.full((len(self.time_s), len(machines), self.values.shape[2]), np.nan)
        column = {name: k for k, name in enumerate(self.machines)}
        recorded = [name in column for name in machines]
        values[:, recorded] = self.values[:, [column[name] for name in machines if name in column]]
        return replace(self, machines=machines, values=values)

    @property
    def end_s(self) -> float:
        """The last instant that the classifier reads."""
        return self.duration_s + AFTER_S[-1]

    @cached_property
    def period_s(self) -> float:
        """The usual time between samples. Lost samples make some steps longer, and none shorter."""
        steps = np.sort(np.diff(self.time_s[self.time_s > -SAME_TIME_S]))
        steps = steps[steps > SAME_TIME_S]
        return float(steps[len(steps) // 4]) if len(steps) else np.inf

    @cached_property
    def doubled_s(self) -> Floats:
        """The times that are given twice."""
        return self.time_s[1:][np.diff(self.time_s) == 0]


def first_known(values: Floats) -> Floats:
    """Each channel's first value, or NaN if it has none."""
    return np.take_along_axis(values, np.isfinite(values).argmax(axis=0)[None], axis=0)[0]


def span(values: Floats, axis: int | None = 0) -> Floats:
    """The largest value less the least, or NaN where there is none."""
    return np.fmax.reduce(values, axis=axis) - np.fmin.reduce(values, axis=axis)


def known_mean(values: Floats, axis: int = 0) -> Floats:
    """The mean of those that are known, or NaN where none is."""
    count = np.isfinite(values).sum(axis=axis)
    return np.nansum(values, axis=axis) / np.where(count, count, np.nan)


def held(values: Floats) -> Floats:
    """Each gap filled with the channel's last value before it."""
    last = np.maximum.accumulate(_row_numbers(np.isfinite(values)), axis=0)
    return np.take_along_axis(values, last, axis=0)


def bridged(values: Floats, time_s: Floats) -> Floats:
    """Each gap of each column filled by a straight line. An empty column stays so."""
    values, known = values.copy(), np.isfinite(values)
    for column in np.flatnonzero(known.any(axis=0) & ~known.all(axis=0)):
        rows = known[:, column]
        values[:, column] = np.interp(time_s, time_s[rows], values[rows, column])
    return values


def _row_numbers(marked: Flags) -> np.ndarray:
    return (marked.T * np.arange(len(marked))).T
