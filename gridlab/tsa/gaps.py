"""Missing measurements: how they are filled in, and how they are imitated for training."""

from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from gridlab.tsa.cases import CLEARED, INSTANTS, QUANTITIES, Cases

MOST_LOST = 0.4  # of a case's values; the classifier gives no answer beyond it

# The largest standard deviation of noise: in angle, voltage and frequency, and relative in P and Q.
_NOISE = np.array([0.5, 0.003, 0.005, 0.0, 0.0], dtype=np.float32)
_NOISE_SHARE = np.array([0.0, 0.0, 0.0, 0.01, 0.01], dtype=np.float32)

_INSTANT = torch.arange(float(INSTANTS))
_STEP = _INSTANT[None, :] - _INSTANT[:, None]  # from one instant to another
_PERIOD = (_INSTANT > 0).int() + (_INSTANT >= CLEARED)  # before, during and after the fault
_SAME_PERIOD = _PERIOD[None, :] == _PERIOD[:, None]
_ANY = torch.ones_like(_SAME_PERIOD)

# Angle and speed are continuous. Voltage, P and Q jump as the fault begins and as it clears.
_WEIGHT = torch.stack([_ANY, _SAME_PERIOD, _ANY, _SAME_PERIOD, _SAME_PERIOD]) * 0.3 ** _STEP.abs()
_MOMENTS = torch.stack([_WEIGHT * _STEP**power for power in range(3)])


def filled(values: Tensor) -> Tensor:
    """By a straight line through a channel's nearest values. NaN stays if there is none."""
    lost = values.isnan()
    if not lost.any():
        return values
    count = lost.sum((1, 3))
    gappy = (count > 0) & (count < values.shape[1] * values.shape[3])  # by case and machine
    by_machine = values.transpose(1, 2).clone()
    by_machine[gappy] = _interpolated(by_machine[gappy])
    return by_machine.transpose(1, 2)


def _interpolated(values: Tensor) -> Tensor:
    """Weighted least squares at each instant of each row, from the moments of the known steps."""
    known, moments, zeroed = ~values.isnan(), _MOMENTS.to(values.device), values.nan_to_num(0.0)
    weight, step, square = torch.einsum("kqts,nsq->kntq", moments, known.to(values.dtype))
    level, slope = torch.einsum("kqts,nsq->kntq", moments[:2], zeroed)
    found = weight > 0
    step, square, level, slope = (
        sum_ / weight.clamp(min=1e-12) for sum_ in (step, square, level, slope)
    )
    gradient = (slope - step * level) / (square - step.square() + 0.02)  # none, from one value
    return torch.where(known, zeroed, torch.where(found, level - gradient * step, torch.nan))


def _dropouts(count: int, machines: int, rng: np.random.Generator) -> NDArray[np.bool_]:
    """In some cases, a run of instants at which some machines lack the same quantities."""
    first, length = (rng.integers(1, end, (count, 1, 1, 1)) for end in (INSTANTS, 6))
    instant = np.arange(INSTANTS)[:, None, None]
    struck = rng.random((count, 1, machines, 1)) < rng.uniform(-2, 2, (count, 1, 1, 1))
    quantities = rng.random((count, 1, 1, len(QUANTITIES))) < 0.5
    return (first <= instant) & (instant < first + length) & struck & quantities


def poorly_recorded(cases: Cases, rng: np.random.Generator) -> Cases:
    """With noise, lost values, lost channels and dropouts; each case to its own degree."""
    count, _, machines, quantities = shape = cases.values.shape
    share, noise = rng.random((2, count, 1, 1, 1), dtype=np.float32)
    lost = rng.random(shape, dtype=np.float32) < share * MOST_LOST
    lost |= rng.random((count, 1, machines, quantities)) < share * MOST_LOST / 10
    lost |= _dropouts(count, machines, rng)
    deviation = noise * (_NOISE + _NOISE_SHARE * np.abs(cases.values))
    values = cases.values + deviation * rng.standard_normal(shape, dtype=np.float32)
    values[lost] = np.nan
    return replace(cases, values=values)
