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
    lost, values = values.isnan(), filled(values)
    motion = values[..., 0:3:2].contiguous()  # angle and speed
    known = ~motion.isnan()
    present = known[:, -1:].any(-1, keepdim=True).to(values.dtype)
    inertia = inertia_mws[:, None].expand_as(present)

    weight, motion = inertia * known, motion.nan_to_num(0.0)
    centre = (motion * weight).sum(2, keepdim=True) / weight.sum(2, keepdim=True).clamp(min=1e-6)
    motion = (motion - centre) * known
    by_machine = values, lost, motion, inertia, present
    if len(inertia_mws) > MOST_MACHINES:
        moved = (motion[..., 0] - motion[:, :1, :, 0]).abs().amax(1) + 100 * motion[
            :, -1, :, 1
        ].abs()
        most = (moved + present[:, 0, :, 0]).topk(MOST_MACHINES).indices[:, None, :, None]
        values, lost, motion, inertia, present = (x.take_along_dim(most, 2) for x in by_machine)

    (angle, speed), lost, present = motion.unbind(-1), lost.to(values.dtype), present[..., 0]
    voltage = values[..., 1]
    p, q = (values[..., 3:] * (_USUAL_INERTIA_S / inertia)).unbind(-1)
    p_before = p[:, :1]
    if (unknown := p_before.isnan()).any():
        p_before = torch.where(unknown, _mechanical_power(p, values[..., 2]), p_before)
    q_before = q[:, :1].nan_to_num(0.2)
    shared = torch.cat([2 * centre[:, 5::4, :, 1], 10 * duration_s[:, None, None] - 2], dim=1)
    numbers = [
        angle[:, :1] / 30,
        ((angle[:, 1:] - angle[:, :1]) / 30).asinh(),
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
        (inertia[..., 0] / inertia_mws.median()).log(),
        shared.expand(-1, -1, present.shape[2]),
        lost[:, :1, :, 3],
        4 * lost.mean((1, 3))[:, None],
        present,
    ]
    described = torch.cat(numbers, dim=1).nan_to_num(0.0).clamp(-20, 20) * present
    return described.transpose(1, 2).contiguous()


def _mechanical_power(p: Tensor, speed_hz: Tensor) -> Tensor:
    """By the swing equation over the 0.15 s after clearing: Pm = P + 2H/f₀ df/dt.

    It stands in for a missing output before the fault. 55 Hz is near enough to either f₀.
    """
    rise_hz_per_s = (speed_hz[:, -1:] - speed_hz[:, _CLEARED, None]) / 0.15
    mean_p = torch.trapezoid(p[:, _CLEARED:], dim=1)[:, None] / 3
    return mean_p + 2 * _USUAL_INERTIA_S / 55 * rise_hz_per_s
