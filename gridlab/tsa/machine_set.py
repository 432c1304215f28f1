"""The default network. It reads every machine alike and pools what it finds.

No weight belongs to any one machine, so machines can leave, join or go unmeasured, and what is
learnt of one swing holds for the others.
"""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn.functional import relu

from gridlab.tsa.description import NUMBERS, describe
from gridlab.tsa.network import Network

UNITS = 64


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
