"""A machine's swing as a row of numbers of about one, which mean the same for any machine."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from gridlab.tsa.cases import CLEARED
from gridlab.tsa.gaps import filled

MOST_MACHINES = 24  # on a larger grid, those that swing most
NUMBERS = 75

_USUAL_INERTIA_S = 5.0  # so that powers come out in about per unit of the machine's own rating

Array = Any  # torch's, or NumPy's, which is quicker for a few cases


def describe(values: Array, duration_s: Array, inertia_mws: Array) -> Array:
    """By case, machine and number. The last number says whether the machine is there at all."""
    xp = _library(values)
    lost = xp.isnan(values)
    if gaps := lost.any():
        values = filled(values) if xp is torch else filled(torch.tensor(values)).numpy()
    motion = xp.stack([values[..., 0], values[..., 2]], -1)  # angle and speed
    known = ~xp.isnan(motion)
    everywhere = xp.ones_like(values[:, :1, :, :1])
    present = everywhere * known[:, -1:].any(-1)[..., None]
    inertia = everywhere * inertia_mws[:, None]

    weight, motion = inertia * known, _or(motion, 0.0)
    centre = ((motion * weight).sum(2) / weight.sum(2).clip(min=1e-6))[:, :, None]
    motion = (motion - centre) * known
    if len(inertia_mws) > MOST_MACHINES:
        swing = xp.amax(abs(motion[..., 0] - motion[:, :1, :, 0]), 1)
        moved = swing + 100 * abs(motion[:, -1, :, 1]) + present[:, 0, :, 0]
        by_machine = values, lost, motion, inertia, present
        values, lost, motion, inertia, present = _most_moved(moved, by_machine)

    angle, speed, voltage, present = motion[..., 0], motion[..., 1], values[..., 1], present[..., 0]
    lost, inertia = xp.asarray(lost, dtype=values.dtype), inertia[..., 0]
    p, q = (values[..., k] * (_USUAL_INERTIA_S / inertia) for k in (3, 4))
    p_before = _or(p[:, :1], _mechanical_power(p, values[..., 2])) if gaps else p[:, :1]
    q_before = _or(q[:, :1], 0.2)
    middle_mws = inertia_mws[inertia_mws.argsort()[(len(inertia_mws) - 1) // 2]]
    numbers = [
        angle[:, :1] / 30,
        xp.arcsinh((angle[:, 1:] - angle[:, :1]) / 30),
        xp.arcsinh(speed[:, 1:] / 0.3),
        8 * _steps(speed[:, CLEARED - 1 :]),
        20 * (voltage[:, :1] - 1),
        4 * (voltage[:, 1:CLEARED] - 0.7),
        6 * (voltage[:, CLEARED:] - 0.9),
        30 * _steps(voltage[:, CLEARED:]),
        3 * (p_before - 1),
        3 * (p[:, 1:] - p_before),
        10 * _steps(p[:, CLEARED:]),
        5 * q_before,
        2 * (q[:, 1:] - q_before),
        xp.log(inertia / middle_mws),
        2 * centre[:, 5::4, :, 1] * present,
        (10 * duration_s[:, None, None] - 2) * present,
        lost[:, :1, :, 3],
        4 * lost.mean((1, 3))[:, None],
        2 * lost[:, CLEARED:].mean(1).mT,
        2 * lost[:, CLEARED:, :, 3],
        present,
    ]
    described = (_or(xp.concatenate(numbers, 1), 0.0).clip(-20, 20) * present).mT
    return described.contiguous() if xp is torch else described


def _most_moved(moved: Array, by_machine: tuple[Array, ...]) -> list[Array]:
    most = torch.as_tensor(moved).topk(MOST_MACHINES).indices[:, None, :, None]
    if isinstance(moved, Tensor):
        return [table.take_along_dim(most, 2) for table in by_machine]
    return [np.take_along_axis(table, most.numpy(), 2) for table in by_machine]


def _mechanical_power(p: Array, speed_hz: Array) -> Array:
    """By the swing equation over the 0.15 s after clearing: Pm = P + 2H/f₀ df/dt.

    It stands in for a missing output before the fault. 55 Hz is near enough to either f₀.
    """
    rise_hz_per_s = (speed_hz[:, -1:] - speed_hz[:, CLEARED, None]) / 0.15
    mean_p = (p[:, CLEARED:-1] + p[:, CLEARED + 1 :]).mean(1)[:, None] / 2
    return mean_p + 2 * _USUAL_INERTIA_S / 55 * rise_hz_per_s


def _steps(values: Array) -> Array:
    return values[:, 1:] - values[:, :-1]


def _or(values: Array, otherwise: Array) -> Array:
    """In place of each value that is missing."""
    xp = _library(values)
    return xp.where(xp.isnan(values), otherwise, values)


def _library(values: Array) -> Any:
    return torch if isinstance(values, Tensor) else np
