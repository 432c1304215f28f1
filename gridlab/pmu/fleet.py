"""What a recording is checked against: the machines that run, and how they usually start."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gridlab.grid.model import Floats, Grid


@dataclass(frozen=True, kw_only=True)
class Fleet:
    grid: Grid
    machines: tuple[str, ...]
    inertia_mws: Floats
    short_circuit_mva: Floats  # at the terminals: the rating over the subtransient reactance
    least: Floats  # before a fault in training, by machine and quantity; NaN if it never ran
    most: Floats

    @property
    def nominal_hz(self) -> float:
        return self.grid.frequency_hz

    @property
    def usual(self) -> Floats:
        return np.nan_to_num((self.least + self.most) / 2)

    def without(self, offline: frozenset[str]) -> Self:
        kept = np.array([name not in offline for name in self.machines])
        return replace(
            self,
            machines=tuple(name for name in self.machines if name not in offline),
            inertia_mws=self.inertia_mws[kept],
            short_circuit_mva=self.short_circuit_mva[kept],
            least=self.least[kept],
            most=self.most[kept],
        )
