"""What came of a set of faults."""

from dataclasses import dataclass, fields
from functools import cached_property
from math import tau
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gridlab.dynamics.faults import NONE
from gridlab.dynamics.settings import Criteria, Criterion
from gridlab.errors import listing
from gridlab.grid.model import Flags, Floats, Integers, Texts
from gridlab.tsa.measurements import QUANTITIES

OUTCOMES = ("stable", "undamped", "unstable", "islanded", "failed")
TRACED = (*QUANTITIES, "efd_pu")


@dataclass(frozen=True, kw_only=True)
class Performance:
    """The figures that the criteria judge, by fault. They are NaN where the machines lose step."""

    damping_ratio: Floats  # of the swing that is left at the end; NaN if there is none to judge
    recovery_s: Floats  # when the last load bus recovered: 0 if at once, and infinite if never
    dip_s: Floats  # the longest after that, like the next
    deep_dip_s: Floats
    slowest_bus: Integers  # the number of the load bus that was low for longest, or NONE
    lowest_frequency_hz: Floats  # of the centre of inertia, like the next
    rocof_hz_per_s: Floats
    rated_hz: float
    criteria: Criteria

    def fails(self) -> dict[Criterion, Flags]:
        most = self.criteria
        return {
            "damping": self.damping_ratio < most.damping_ratio,
            "recovery": self.recovery_s > most.recovery_s,
            "dip": (self.dip_s > most.dip_s) | (self.deep_dip_s > most.deep_dip_s),
            "frequency": self.lowest_frequency_hz < self.rated_hz - most.frequency_drop_hz,
            "rocof": self.rocof_hz_per_s > most.rocof_hz_per_s,
        }

    def columns(self) -> dict[str, object]:
        failed = np.full(len(self.dip_s), "", dtype=object)
        for name, fails in self.fails().items():
            failed[fails] += np.where(failed[fails] == "", name, f", {name}")
        figures = {k: v for k, v in vars(self).items() if isinstance(v, np.ndarray)}
        bus = pd.arrays.IntegerArray(self.slowest_bus, self.slowest_bus == NONE)
        return {"failed_criteria": failed.astype(str), **figures, "slowest_bus": bus}


@dataclass(frozen=True, kw_only=True)
class Outcomes:
    """A row per fault. The numbers are NaN where it is islanded or failed, and `reason` says why.

    An unstable case ends at the step in which it passes 360°, so its peak is just over that.
    """

    outcome: Texts
    reason: Texts
    peak_angle_deg: Floats  # the largest difference between two rotors, within the horizon
    last_angle: Floats  # fault, running machine: in radians, as the outcome was decided
    running: Texts  # those machines
    inertia: Floats  # of each, in the centre of inertia
    lost_load_mw: Floats  # that the trips cut off
    simulated_s: Floats  # from the beginning of the fault until its outcome was decided
    performance: Performance
    machines: Texts
    measurements: NDArray[np.float32]  # fault, instant, machine, quantity; NaN if not running
    step_s: float

    @classmethod
    def failed(cls, count: int, reason: str) -> Self:
        none = np.full(count, np.nan)
        figures: dict[str, Any] = {field.name: none for field in fields(Performance)}
        figures |= {"slowest_bus": np.full(count, NONE), "rated_hz": np.nan, "criteria": Criteria()}
        return cls(
            outcome=np.full(count, "failed"),
            reason=np.full(count, reason),
            peak_angle_deg=none,
            last_angle=np.empty((count, 0)),
            running=np.array([], dtype=str),
            inertia=none[:0],
            lost_load_mw=none,
            simulated_s=none,
            performance=Performance(**figures),
            machines=np.array([], dtype=str),
            measurements=np.empty((count, 0, 0, 0), dtype=np.float32),
            step_s=np.nan,
        )

    def __len__(self) -> int:
        return len(self.outcome)

    @cached_property
    def separating(self) -> Texts:
        """The machines that lose step with the rest, or ""."""
        found, angle = np.full(len(self), "", dtype=object), self.last_angle
        lost = np.flatnonzero((self.outcome == "unstable") | (self.outcome == "undamped"))
        if len(lost):
            lost = lost[np.nanmax(angle[lost], axis=1) - np.nanmin(angle[lost], axis=1) > tau]
            groups = self.sides(angle[lost])[1]
            named = {group.tobytes(): group for group in groups}
            texts = {key: listing(self.running[group]) for key, group in named.items()}
            found[lost] = [texts[group.tobytes()] for group in groups]
        return found

    def sides(self, angle: Floats) -> tuple[Flags, Flags]:
        """The machines ahead of the widest gap between these angles, and on its lighter side."""
        rising = np.sort(angle, axis=1)
        widest = np.nan_to_num(np.diff(rising, append=np.nan), nan=-1.0).argmax(axis=1)
        last_behind = rising[np.arange(len(angle)), widest, None]
        ahead, behind = angle > last_behind, angle <= last_behind
        is_lighter = ahead @ self.inertia < behind @ self.inertia
        return ahead, np.where(is_lighter[:, None], ahead, behind)

    @property
    def unstable_at_s(self) -> Floats:
        return np.where(self.outcome == "unstable", self.simulated_s, np.nan)

    @property
    def stability_index(self) -> Floats:
        """Above zero if the machines stay in step within the horizon."""
        return (360 - self.peak_angle_deg) / (360 + self.peak_angle_deg)

    @property
    def label(self) -> Floats:
        """1 if stable and within the binding criteria, 0 if not, and NaN if islanded or failed."""
        fails, passes = self.performance.fails(), self.outcome == "stable"
        for name in self.performance.criteria.binding:
            passes &= ~fails[name]
        return np.where(self.reason == "", passes, np.nan)

    def to_frame(self) -> pd.DataFrame:
        """Without the measurements."""
        return pd.DataFrame(
            {
                "outcome": self.outcome,
                "reason": self.reason,
                "label": pd.array(self.label, dtype="Int8"),
                "peak_angle_deg": self.peak_angle_deg,
                "stability_index": self.stability_index,
                "unstable_at_s": self.unstable_at_s,
                "simulated_s": self.simulated_s,
                "separating": self.separating.astype(str),
                "lost_load_mw": self.lost_load_mw,
                **self.performance.columns(),
            }
        )


@dataclass(frozen=True, kw_only=True)
class Trajectory:
    """One fault at every step. A time appears twice where the network changes: before and after."""

    time_s: Floats
    units: Texts
    values: Floats  # time, unit, quantity; only a running machine has an angle and a frequency
    efd_pu: Floats  # time, unit
    buses: Integers  # numbers; none unless they were asked for
    bus_vm_pu: Floats  # time, bus

    def __getitem__(self, quantity: str) -> Floats:
        return self.efd_pu if quantity == "efd_pu" else self.values[..., QUANTITIES.index(quantity)]

    def to_frame(self) -> pd.DataFrame:
        """A row for each time and unit."""
        return self._long("unit", self.units, {name: self[name] for name in TRACED})

    def bus_frame(self) -> pd.DataFrame:
        """A row for each time and bus."""
        return self._long("bus", self.buses, {"vm_pu": self.bus_vm_pu})

    def _long(self, kind: str, names: np.ndarray, values: dict[str, Floats]) -> pd.DataFrame:
        keys = {
            "time_s": np.repeat(self.time_s, len(names)),
            kind: np.tile(names, len(self.time_s)),
        }
        return pd.DataFrame(keys | {name: column.ravel() for name, column in values.items()})
