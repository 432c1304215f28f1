"""The ways of losing measurements that a classifier is calibrated for, and which a case shows.

A threshold found with scattered gaps does not hold when a channel stops early or is gone, so each
way has thresholds of its own. A loss that is none of them can hide an instability.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from gridlab.tsa.cases import CLEARED, INSTANTS, QUANTITIES, Cases
from gridlab.tsa.gaps import MOST_LOST

_WITHOUT = tuple(f"without {quantity}" for quantity in QUANTITIES)
WAYS = ("complete", "with gaps", "blind in the fault", "cut short", *_WITHOUT)

_MOTION, _ELECTRICAL, _POWER = [0, 2], [1, 3, 4], [3]
_DISPATCH = [0, 3]  # before the fault, angle and power are what tell operating points apart
# The instants and quantities that all machines lose together. Power at the last two instants
# matters most: it shows whether a machine has passed the peak of its power-angle curve.
_DROPOUTS = (
    ("with gaps", np.s_[1:CLEARED], _MOTION),
    ("with gaps", np.s_[CLEARED:-1], _MOTION),
    ("with gaps", np.s_[CLEARED:-1], _ELECTRICAL),
    ("blind in the fault", np.s_[1:CLEARED], _POWER),
    ("blind in the fault", np.s_[1:CLEARED], _ELECTRICAL),
    ("blind in the fault", np.s_[:CLEARED], _POWER),
    ("blind in the fault", np.s_[:CLEARED], _ELECTRICAL),
    ("blind in the fault", np.s_[:CLEARED], _MOTION),
    ("blind in the fault", np.s_[:-2], _POWER),
    ("cut short", np.s_[-2:], _POWER),
    ("cut short", np.s_[-2:], _ELECTRICAL),
    ("cut short", np.s_[-3:], _ELECTRICAL),
    ("cut short", np.s_[-3:], _MOTION),
)
_MOST_OF_A_PART = 0.75  # that gaps at random take of one machine's values, or of one instant's


def imitated(cases: Cases, rng: np.random.Generator) -> Iterator[tuple[str, Cases]]:
    """The cases at the worst of each way. A quantity is lost on all machines, and then on some."""
    yield "complete", cases
    yield "with gaps", cases.with_missing(MOST_LOST, rng)
    for way, instants, quantities in _DROPOUTS:
        values = cases.values.copy()
        values[:, instants, :, quantities] = np.nan
        yield way, replace(cases, values=values)
    gappy = cases.with_missing(MOST_LOST / 2, rng)
    for quantity, way in enumerate(_WITHOUT):
        for share in (1.0, 0.3):
            lost = rng.random((len(cases), 1, len(cases.machines), 1)) < share
            lost = lost & (np.arange(len(QUANTITIES)) == quantity)
            yield way, replace(gappy, values=np.where(lost, np.float32(np.nan), gappy.values))


@dataclass(frozen=True, kw_only=True)
class Losses:
    share: NDArray[np.float64]  # of each case's values
    ways: NDArray[np.bool_]  # by case and way; a case can show several
    uncalibrated: dict[int, str]  # what is lost, for each case that shows a loss of another kind

    @classmethod
    def of(cls, cases: Cases, running: NDArray[np.bool_]) -> Self:
        """A machine with no values is taken as offline, unless it is known to be `running`."""
        lost = np.isnan(cases.values)
        counted = running | ~lost.all(axis=(1, 3))
        lost &= counted[:, None, :, None]
        ways = np.zeros((len(cases), len(WAYS)), dtype=bool)
        ways[:, 0] = True
        if not lost.any():
            return cls(share=np.zeros(len(cases)), ways=ways, uncalibrated={})

        values = len(QUANTITIES) * counted.sum(axis=1).clip(min=1)
        share = lost.sum(axis=(1, 2, 3)) / (INSTANTS * values)
        absent = lost.sum(axis=1) >= INSTANTS - 1  # by case, machine and quantity
        blind, stopped = (
            (lost[:, instants].all(axis=1) & ~absent).any(axis=(1, 2))
            for instants in (np.s_[1:CLEARED], np.s_[-2:])
        )
        ways[:, 1:] = np.c_[share > 0, blind, stopped, absent.any(axis=1)]

        blank = lost[:, CLEARED:].sum(axis=(2, 3)) > _MOST_OF_A_PART * values[:, None]
        why = "an instant after clearing has too few values"
        uncalibrated = dict.fromkeys(np.flatnonzero(blank.any(axis=1)).tolist(), why)
        start = lost[:, 0][..., _DISPATCH].mean(axis=2).sum(axis=1)
        unplaced = start > _MOST_OF_A_PART * counted.sum(axis=1)
        why = "too little is known from before the fault to tell whether training covers it"
        uncalibrated |= dict.fromkeys(np.flatnonzero(unplaced).tolist(), why)
        motion = lost[:, CLEARED:, :, _MOTION]
        lacking: dict[str, Any] = {  # by case and machine
            "lacks most of its values": lost.mean(axis=(1, 3)) > _MOST_OF_A_PART,
            "has no values before the fault": lost[:, 0].all(axis=2),
            "has no values at two instants or more": lost.all(axis=3).sum(axis=1) > 1,
            "lacks more than one quantity": absent.sum(axis=2) > 1,
            "has no angle or frequency after clearing": motion.all(axis=(1, 3)),
        }
        for lack, machines in lacking.items():
            for row in np.flatnonzero(machines.any(axis=1)).tolist():
                uncalibrated[row] = f"{cases.machines[machines[row].argmax()]} {lack}"
        return cls(share=share, ways=ways, uncalibrated=uncalibrated)
