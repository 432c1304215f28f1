"""Cases to draw batches from, prepared once and kept on the device."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, smooth_l1_loss

from gridlab.reduction.runtime import single
from gridlab.tsa.cases import Cases
from gridlab.tsa.gaps import poorly_recorded
from gridlab.tsa.network import MARGIN_UNIT_S, Network

GAPPY_SHARE = 0.3  # of the cases
_VALUES_AN_EPOCH = 20_000_000


class Pool:
    def __init__(
        self, network: Network, cases: Cases, weights: NDArray[np.floating] | None = None
    ) -> None:
        self._network, self._cases, self._turn = network, cases, -1
        self.whole = self.inputs = network.inputs_of(cases)
        weight = class_weights(cases.label) * (1.0 if weights is None else weights)
        # A label alone says on which side of zero the margin is.
        low_s = np.where(cases.label == 1, cases.margin_low_s.clip(min=0), cases.margin_low_s)
        high_s = np.where(cases.label == 0, cases.margin_high_s.clip(max=0), cases.margin_high_s)
        low_s = np.maximum(low_s, -cases.duration_s)
        truth = np.stack([cases.label, weight, low_s, high_s], axis=1)
        self.truth = single(truth, self.whole.device)

    def __len__(self) -> int:
        return len(self._cases)

    def draw(self, count: int, rng: np.random.Generator) -> Tensor:
        return torch.from_numpy(rng.integers(len(self), size=count)).to(self.whole.device)

    def make_gaps(self, seed: int, epoch: int) -> None:
        """Make some cases as a poor recording has them. A large pool keeps them for some epochs."""
        turn = epoch // (1 + self._cases.values.size // _VALUES_AN_EPOCH)
        if turn == self._turn:
            return
        self._turn, rng = turn, np.random.default_rng([seed, turn, len(self)])
        rows = np.flatnonzero(rng.random(len(self)) < GAPPY_SHARE)
        gappy = poorly_recorded(self._cases[rows], rng)
        self.inputs = self.whole.clone()
        self.inputs[torch.from_numpy(rows)] = self._network.inputs_of(gappy)

    @staticmethod
    def loss(log_odds: Tensor, margin_s: Tensor, truth: Tensor) -> Tensor:
        """Class-weighted cross-entropy, and how far each margin is outside its known interval."""
        label, weight, low_s, high_s = truth.unbind(1)
        outside = (margin_s - margin_s.detach().clamp(low_s, high_s)) / MARGIN_UNIT_S
        return binary_cross_entropy_with_logits(log_odds, label, weight) + smooth_l1_loss(
            outside, torch.zeros_like(outside), beta=0.1
        )


def class_weights(label: NDArray[np.floating]) -> NDArray[np.floating]:
    """Inverse to the share of each case's class, so that both classes weigh the same."""
    weight = np.zeros(len(label))
    for value in (0, 1):
        weight[label == value] = len(label) / 2 / max((label == value).sum(), 1)
    return weight
