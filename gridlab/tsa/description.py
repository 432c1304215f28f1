"""A machine's swing as a row of numbers of about one, which mean the same for any machine."""

import torch
from torch import Tensor

from gridlab.tsa.gaps import filled

MOST_MACHINES = 24  # on a larger grid, those that swing most
NUMBERS = 66

_CLEARED = 6  # the first instant after the fault
_USUAL_INERTIA_S = 5.0  # so that powers come out in about per unit of the machine's own rating


def describe(values: Tensor, duration_s: Tensor, inertia_mws: Tensor) -> Tensor:
    """By case, machine and number. The last number says whether the machine is there at all."""
    lost = values.isnan().to(values.dtype)
    values = filled(values)
    motion = values[..., 0:3:2]  # angle and speed
    known = motion.isfinite()
    present = known[:, -1:].any(-1).to(values.dtype)  # case, 1, machine

    weight, motion = inertia_mws[:, None] * known, motion.nan_to_num(0.0)
    centre = (motion * weight).sum(2, keepdim=True) / weight.sum(2, keepdim=True).clamp(min=1e-6)
    angle, speed = ((motion - centre) * known).unbind(-1)
    swing = angle[:, 1:] - angle[:, :1]
    voltage = values[..., 1]
    p, q = (values[..., 3:] * (_USUAL_INERTIA_S / inertia_mws[:, None])).unbind(-1)
    p_before = torch.where(p[:, :1].isnan(), _mechanical_power(p, values[..., 2]), p[:, :1])
    q_before = q[:, :1].nan_to_num(0.2)
    shared = torch.cat([2 * centre[:, 5::4, :, 1], 10 * duration_s[:, None, None] - 2], dim=1)
    numbers = [
        angle[:, :1] / 30,
        (swing / 30).asinh(),
        (speed[:, 1:] / 0.3).asinh(),
        8 * speed[:, _CLEARED - 1 :].diff(dim=1),
        20 * (voltage[:, :1] - 1),
        4 * (voltage[:, 1:_CLEARED] - 0.7),
        6 * (voltage[:, _CLEARED:] - 0.9),
        30 * voltage[:, _CLEARED:].diff(dim=1),
        3 * (p_before - 1),
        3 * (p[:, 1:] - p_before),
        10 * p[:, _CLEARED:].diff(dim=1),
        5 * q_before,
        2 * (q[:, 1:] - q_before),
        (inertia_mws / inertia_mws.median()).log().expand_as(present),
        shared.expand(-1, -1, len(inertia_mws)),
        lost[:, :1, :, 3],
        4 * lost.mean((1, 3))[:, None],
        present,
    ]
    described = (torch.cat(numbers, dim=1).nan_to_num(0.0).clamp(-20, 20) * present).transpose(1, 2)
    if len(inertia_mws) > MOST_MACHINES:
        moved = swing.abs().amax(1) + 100 * speed[:, -1].abs() + present[:, 0]
        described = described.take_along_dim(moved.topk(MOST_MACHINES).indices[:, :, None], dim=1)
    return described.contiguous()


def _mechanical_power(p: Tensor, speed_hz: Tensor) -> Tensor:
    """By the swing equation over the 0.15 s after clearing: Pm = P + 2H/f₀ df/dt.

    It stands in for a missing output before the fault. 55 Hz is near enough to either f₀.
    """
    rise_hz_per_s = (speed_hz[:, -1:] - speed_hz[:, _CLEARED, None]) / 0.15
    mean_p = torch.trapezoid(p[:, _CLEARED:], dim=1)[:, None] / 3
    return mean_p + 2 * _USUAL_INERTIA_S / 55 * rise_hz_per_s
