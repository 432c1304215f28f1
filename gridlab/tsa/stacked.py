"""All the members of a default ensemble at once, in NumPy.

For a few cases the calls cost more than the arithmetic, and NumPy's cost a fraction of torch's.
`MachineSet` is the definition, and a test holds this to it.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from torch import nn

from gridlab.tsa.network import MARGIN_UNIT_S, Network

Singles = NDArray[np.float32]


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
