"""The default network. It reads every machine alike and pools what it finds.

No weight belongs to any one machine, so machines can leave, join or go unmeasured, and what is
learnt of one swing holds for the others.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import relu

from gridlab.tsa.gaps import filled
from gridlab.tsa.measurements import CLEARED
from gridlab.tsa.network import MARGIN_UNIT_S, Network

UNITS = 64

Singles = NDArray[np.float32]

MOST_MACHINES = 24  # on a larger grid, those that swing most
NUMBERS = 75

_USUAL_INERTIA_S = 5.0  # so that powers come out in about per unit of the machine's own rating

Array = Any  # torch's, or NumPy's, which is quicker for a few cases


class MachineSet(Network):
    name = "machine-set"
    width = 64
    batch = 256
    learning_rate = 5e-3

    def __init__(self, inertia_mws: Mapping[str, float]) -> None:
        super().__init__(inertia_mws)
        self.alone = nn.Sequential(
            nn.Linear(NUMBERS, UNITS), nn.SiLU(), nn.Linear(UNITS, UNITS), nn.SiLU()
        )
        self.own = nn.Linear(UNITS, UNITS)
        self.others = nn.Linear(UNITS, UNITS, bias=False)
        self.whole = nn.Sequential(
            nn.Linear(2 * UNITS, 96), nn.SiLU(), nn.Linear(96, self.width), nn.SiLU()
        )
        self.head = nn.Linear(self.width, 2)

    def prepare(self, values: Tensor, duration_s: Tensor) -> Tensor:
        return describe(values, duration_s, self.inertia)

    def features(self, inputs: Tensor) -> Tensor:
        present = inputs[:, :, -1:]
        share = present.transpose(1, 2) / present.sum(1, keepdim=True).clamp(min=1)
        alone = self.alone(inputs)
        each = relu(self.own(alone) + self.others(share @ alone)) * present
        return self.whole(torch.cat([(share @ each)[:, 0], each.amax(1)], dim=1))


class _Layers:
    """Each member's linear layer, for inputs by member, row and number."""

    def __init__(self, layers: Sequence[nn.Linear]) -> None:
        self.weight = np.array([layer.weight.detach().numpy().T for layer in layers])
        self.bias = np.array(
            [[[0.0] if layer.bias is None else layer.bias.tolist()] for layer in layers], np.float32
        )

    def __call__(self, inputs: Singles) -> Singles:
        return inputs @ self.weight + self.bias


class StackedMachineSets:
    """All the members of an ensemble at once, in NumPy.

    For a few cases the calls cost more than the arithmetic, and NumPy's cost a fraction of torch's.
    `MachineSet` is the definition, and a test holds this to it.
    """

    def __init__(self, members: Sequence[Network]) -> None:
        linear = [[m for m in member.modules() if isinstance(m, nn.Linear)] for member in members]
        self._layers = [_Layers(layers) for layers in zip(*linear, strict=True)]

    def __call__(self, described: Singles) -> tuple[Singles, Singles]:
        """The members' mean log odds and margin, by case."""
        first, second, own, others, third, fourth, head = self._layers
        cases, machines, _ = described.shape
        by_machine = len(head.weight), cases, machines, -1

        present = described[..., -1:]
        share = present.mT / np.maximum(present.sum(1, keepdims=True), 1)
        alone = _silu(second(_silu(first(described.reshape(cases * machines, -1)))))
        around = others((share @ alone.reshape(by_machine))[:, :, 0])
        each = np.maximum(own(alone).reshape(by_machine) + around[:, :, None], 0) * present
        pooled = np.concatenate([(share @ each)[:, :, 0], each.max(2)], axis=2)
        log_odds, margin = head(_silu(fourth(_silu(third(pooled))))).mean(0).T
        return log_odds, margin * MARGIN_UNIT_S


def _silu(x: Singles) -> Singles:
    """x / (1 + exp(−x)), in a form that cannot overflow."""
    half = x * np.float32(0.5)
    return np.add(half, half * np.tanh(half))


def describe(values: Array, duration_s: Array, inertia_mws: Array) -> Array:
    """Each machine's swing as a row of numbers of about one, which mean the same for any machine.

    They are by case, machine and number. The last says whether the machine is there at all.
    """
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
    most = torch.as_tensor(moved).topk(MOST_MACHINES).indices.cpu().numpy()
    return [table[np.arange(len(most))[:, None], :, most].swapaxes(1, 2) for table in by_machine]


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
