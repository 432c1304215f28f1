"""Faults as a classifier sees them: measurements, and as much as is known of what followed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

_BY_CASE = ("values", "duration_s", "label", "line", "margin_low_s", "margin_high_s")


@dataclass(frozen=True, kw_only=True)
class Cases:
    """The margin is the critical clearing time less the duration. It is known to an interval."""

    machines: tuple[str, ...]
    values: NDArray[np.float32]  # case, instant, machine, quantity; NaN where missing
    duration_s: NDArray[np.float32]
    label: NDArray[np.float32]  # 1 if stable, 0 if unstable, NaN if unknown
    line: NDArray[np.str_]  # that was faulted
    margin_low_s: NDArray[np.float32]
    margin_high_s: NDArray[np.float32]

    @classmethod
    def of(
        cls,
        machines: Sequence[str],
        values: ArrayLike,
        duration_s: ArrayLike,
        *,
        label: ArrayLike = np.nan,
        line: ArrayLike = "",
        margin_low_s: ArrayLike = -np.inf,
        margin_high_s: ArrayLike = np.inf,
    ) -> Self:
        """From a value for each case, or one for all."""
        measured = np.asarray(values, dtype=np.float32)

        def each(given: ArrayLike, dtype: type = np.float32) -> NDArray[Any]:
            return np.broadcast_to(np.asarray(given, dtype=dtype), len(measured)).copy()

        return cls(
            machines=tuple(machines),
            values=measured,
            duration_s=each(duration_s),
            label=each(label),
            line=each(line, str),
            margin_low_s=each(margin_low_s),
            margin_high_s=each(margin_high_s),
        )

    def __len__(self) -> int:
        return len(self.label)

    def __getitem__(self, rows: Any) -> Self:
        return replace(self, **{name: getattr(self, name)[rows] for name in _BY_CASE})

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        """On all the machines that any part has."""
        machines = tuple(dict.fromkeys(name for part in parts for name in part.machines))
        alike = [part.on(machines) for part in parts]
        joined = {name: np.concatenate([getattr(p, name) for p in alike]) for name in _BY_CASE}
        return cls(machines=machines, **joined)

    def on(self, machines: Sequence[str]) -> Self:
        """With just these machines, in this order. One that the cases lack is missing."""
        if tuple(machines) == self.machines:
            return self
        column = {name: k for k, name in enumerate(self.machines)}
        values = self.values[:, :, [column.get(name, 0) for name in machines]]
        values[:, :, [name not in column for name in machines]] = np.nan
        return replace(self, machines=tuple(machines), values=values)

    def starts(self, machines: Sequence[str]) -> NDArray[np.float32]:
        """The values before the fault, by case, each of these machines, and quantity."""
        return self.of(self.machines, self.values[:, :1], 0.0).on(machines).values[:, 0]

    def points(self) -> NDArray[np.intp]:
        """A number for each case, which those from one operating point share."""
        before = np.nan_to_num(self.values[:, 0]).sum(axis=(1, 2), dtype=float)
        return np.unique(before, return_inverse=True)[1]

    def labelled(self) -> Self:
        known = np.isfinite(self.label)
        return self if known.all() else self[known]

    def of_each_class(self, most: int, rng: np.random.Generator) -> Self:
        """Up to this many stable cases, and as many unstable ones, drawn at random."""
        drawn = [rng.permutation(np.flatnonzero(self.label == label))[:most] for label in (0, 1)]
        return self[np.sort(np.concatenate(drawn))]

    def unlabelled(self) -> Self:
        """As a simulation that stops at the last measurement would leave them."""
        return self.of(self.machines, self.values, self.duration_s, line=self.line)

    def with_missing(self, share: float, rng: np.random.Generator) -> Self:
        """Each value is lost with this probability."""
        lost = rng.random(self.values.shape, dtype=np.float32) < share
        return replace(self, values=np.where(lost, np.float32(np.nan), self.values))
