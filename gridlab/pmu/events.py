"""Whether the recording jumps where the fault is said to begin and to clear.

A fault pulls the terminal voltages down at once, and clearing lets them up. A PMU's filter spreads
each jump over a cycle to either side, so the samples nearest to it may belong to neither side.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gridlab.errors import InputError
from gridlab.grid.model import Flags, Floats
from gridlab.pmu.fleet import Fleet
from gridlab.pmu.recording import REACTIVE, SAME_TIME_S, VOLTAGE, Recording, held, span
from gridlab.pmu.window import from_fault

TOLERANCE_S = 0.004  # of a stated time: about a quarter of a cycle
_BLUR_S = 0.02  # a cycle
_LEAST_DIP_PU = 1e-3


@dataclass(frozen=True)
class Jumps:
    """Changes of voltage between samples, averaged with most weight on the machines most moved."""

    time_s: Floats
    earlier: Floats  # by sample and machine, the last value known by then
    later: Floats  # and the first known from then on
    weight: Floats

    @classmethod
    def of(cls, recording: Recording, fleet: Fleet) -> Self | None:
        """Without voltages, reactive power stands in: it rises as they fall. Else None."""
        voltage = recording.values[..., VOLTAGE]
        if not np.isfinite(voltage).any():
            voltage = -recording.values[..., REACTIVE] / fleet.short_circuit_mva
        if not np.isfinite(voltage).any():
            return None
        weight = np.nan_to_num(span(voltage[recording.time_s <= recording.duration_s + _BLUR_S]))
        return cls(recording.time_s, held(voltage), held(voltage[::-1])[::-1], weight**2 + 1e-12)

    def between(self, first: np.ndarray, last: np.ndarray) -> tuple[Floats, Floats]:
        """The mean rise from each first sample to its last, and the mean size of the change."""
        change = self.later[last] - self.earlier[first]
        weight = np.isfinite(change) * self.weight / self.weight.sum()
        change = np.nan_to_num(change) * weight / weight.sum(axis=-1, keepdims=True).clip(1e-30)
        return change.sum(axis=-1), np.abs(change).sum(axis=-1)

    def steps(self) -> Floats:
        """The rise from each sample to the next."""
        samples = np.arange(len(self.time_s))
        return self.between(samples[:-1], samples[1:])[0]

    def around(self, event_s: float) -> tuple[int, int]:
        """The last sample that is surely before it, and the first that is surely after."""
        doubled = (np.abs(self.time_s - event_s) < SAME_TIME_S).sum() > 1
        doubt_s = SAME_TIME_S if doubled else TOLERANCE_S
        first, last = np.searchsorted(self.time_s, [event_s - doubt_s, event_s + doubt_s])
        return max(int(first) - 1, 0), min(int(last), len(self.time_s) - 1)

    def across(self, event_s: float) -> tuple[float, float]:
        rise, size = self.between(*map(np.array, self.around(event_s)))
        return float(rise), float(size)

    def interval(self, step: int) -> str:
        first_s, last_s = self.time_s[step : step + 2]
        if last_s - first_s < SAME_TIME_S:
            return from_fault(first_s)
        return f"between {from_fault(first_s)} and {from_fault(last_s)}"


def check_fault_time(recording: Recording, fleet: Fleet) -> None:
    if not (jumps := Jumps.of(recording, fleet)):
        return
    steps, time_s = jumps.steps(), recording.time_s
    least_pu = max(5 * _typical(steps[time_s[1:] < -_BLUR_S]), _LEAST_DIP_PU)
    dip = -jumps.across(0.0)[0]
    rivals = -steps[(time_s[1:] > -0.2) & (time_s[1:] < recording.duration_s - _BLUR_S)]
    if dip > least_pu and dip > 0.4 * rivals.max(initial=0):
        return
    deepest = -steps.min()
    if deepest > max(5 * _typical(steps), _LEAST_DIP_PU):
        found = f"They fall {jumps.interval(int(np.argmax(-steps > 0.5 * deepest)))}."
    else:
        found = "Nor do they within a second of it."
    raise InputError(f"the voltages do not fall at the fault time. {found} Check the fault time.")


def check_clearing_time(recording: Recording, fleet: Fleet) -> None:
    """Opening a line may lower voltages that a slight fault hardly moved, so any jump will do."""
    clearing_s, time_s = recording.duration_s, recording.time_s
    if (jumps := Jumps.of(recording, fleet)) and time_s[-1] > clearing_s:
        steps, dip = jumps.steps(), -jumps.across(0.0)[0]
        rise, size = jumps.across(clearing_s)
        rivals = np.where(time_s[1:] > 0, steps, 0.0)
        rival = rivals[time_s[:-1] < recording.end_s].max()
        if size < 0.15 * dip or (rival > 0.3 * dip and max(rise, size) < 0.4 * rival):
            recovery = rivals > max(0.5 * rivals.max(), 0.15 * dip)
            found = f"They do {jumps.interval(int(recovery.argmax()))}. " * bool(recovery.any())
            raise InputError(
                f"the voltages do not recover at the clearing time, {clearing_s:.3f} s after the "
                f"fault time. {found}Check the clearing time."
            )


def check_doubled_times(window: Recording) -> None:
    from_event_s = np.abs(window.doubled_s[:, None] - [0.0, window.duration_s]).min(axis=1)
    if (stray := from_event_s > TOLERANCE_S).any():
        raise InputError(
            f"it has two different rows for one time, {from_fault(window.doubled_s[stray][0])}. "
            "Only the fault time and the clearing time may have, so check both."
        )


def astride_jumps(window: Recording, fleet: Fleet) -> Flags:
    """The samples whose voltage, P and Q may be of either side of a jump, or a blend of both."""
    astride = np.zeros(len(window.time_s), dtype=bool)
    jumps = Jumps.of(window, fleet)
    for event_s in (0.0, window.duration_s):
        away_s = np.abs(window.time_s - event_s)
        if not jumps or window.time_s[-1] <= event_s:
            astride |= away_s < TOLERANCE_S
            continue
        (first, last), rise = jumps.around(event_s), jumps.across(event_s)[0]
        astride[first + 1 : last] = True
        if (np.abs(window.doubled_s - event_s) < SAME_TIME_S).any():
            continue
        # A sample is part of the jump if the voltage goes on moving the same way beyond it.
        goes_on = jumps.steps() * np.sign(rise) > 0.12 * abs(rise)
        beyond = np.where(window.time_s < event_s, np.r_[False, goes_on], np.r_[goes_on, False])
        astride |= beyond & (away_s < _BLUR_S)
    return astride


def _typical(steps: Floats) -> float:
    return float(np.median(np.abs(steps))) if len(steps) > 2 else 0.0
