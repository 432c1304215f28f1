"""What the cases that a classifier was trained on looked like, to tell when one is unlike them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from gridlab.tsa.cases import QUANTITIES, Cases
from gridlab.tsa.description import describe
from gridlab.tsa.gaps import poorly_recorded
from gridlab.tsa.network import Network

_SAMPLE = 4_000  # cases of each topology, for the shape of a swing
_SLACK = 0.1  # of a range, on either side
_LEAST_SLACK = np.array([5.0, 0.01, 0.2, 5.0, 10.0], dtype=np.float32)  # in QUANTITIES' units
_SHRINKAGE = 0.01


@dataclass(frozen=True, kw_only=True)
class Familiar:
    """Ranges before the fault and of its duration, and an ellipsoid around the machines' swings."""

    least: Tensor  # by machine and quantity; NaN for a machine that never ran
    most: Tensor
    by_topology: Tensor  # the same two ranges, for each topology alone
    durations_s: Tensor  # the shortest and the longest
    always_running: Tensor  # by machine
    centre: Tensor
    whitening: Tensor  # a swing is inside the ellipsoid if this leaves it shorter than one

    @classmethod
    def of(cls, network: Network, topologies: Sequence[Cases], rng: np.random.Generator) -> Self:
        starts = [_before(cases, network.machines) for cases in topologies]
        least, most = _range(before := np.concatenate(starts))
        duration_s = np.concatenate([cases.duration_s for cases in topologies])

        sample = Cases.concatenate([c[rng.permutation(len(c))[:_SAMPLE]] for c in topologies])
        sample = Cases.concatenate([sample, poorly_recorded(sample, rng)])
        swings = torch.cat([describe(*part, network.inertia) for part in network.in_parts(sample)])
        rows = swings[swings[:, :, -1] > 0].double()
        spread = rows.T.cov() + _SHRINKAGE * torch.eye(rows.shape[1])
        whitening = torch.linalg.cholesky(spread.inverse()).float()
        centre = rows.mean(0).float()
        distance = _distance(swings.numpy(), centre.numpy(), whitening.numpy())
        radius = 1.25 * float(np.quantile(distance, 0.999))
        return cls(
            least=torch.from_numpy(least),
            most=torch.from_numpy(most),
            by_topology=torch.from_numpy(np.stack([_range(each) for each in starts], axis=1)),
            durations_s=torch.tensor([0.5 * duration_s.min(), 1.1 * duration_s.max()]),
            always_running=torch.from_numpy(np.isfinite(before).all(axis=(0, 2))),
            centre=centre,
            whitening=(whitening / radius).contiguous(),
        )

    def strange_swings(self, described: NDArray[np.float32]) -> NDArray[np.bool_]:
        return _distance(described, self.centre.numpy(), self.whitening.numpy()) > 1

    def topologies_like(self, cases: Cases) -> NDArray[np.bool_]:
        """By case, the topologies in whose range it starts. It could be any, if it is in none."""
        before, (least, most) = cases.values[:, :1], self.by_topology.numpy()
        alike = (np.isnan(before) | ((before >= least) & (before <= most))).all(axis=(2, 3))
        return alike | ~alike.any(axis=1, keepdims=True)

    def out_of_range(self, cases: Cases) -> dict[int, str]:
        """For each case that starts or lasts as none in training did, the first reason."""
        before, least, most = cases.values[:, 0], self.least.numpy(), self.most.numpy()
        outside = np.isfinite(before) & ~((before >= least) & (before <= most))
        reasons = {}
        for row in np.flatnonzero(outside.any(axis=(1, 2))).tolist():
            at = machine, quantity = tuple(np.argwhere(outside[row])[0])
            reasons[row] = f"{cases.machines[machine]} " + (
                "never ran in training"
                if np.isnan(least[at])
                else f"has {QUANTITIES[quantity]} = {before[row][at]:.4g} before the fault, and "
                f"training covers {least[at]:.4g} to {most[at]:.4g}"
            )
        shortest_s, longest_s = self.durations_s.tolist()
        covered = (cases.duration_s >= shortest_s) & (cases.duration_s <= longest_s)
        for row in np.flatnonzero(~covered).tolist():
            reasons[row] = (
                f"the fault lasts {cases.duration_s[row]:.3g} s, and training covers "
                f"{shortest_s:.3g} to {longest_s:.3g} s"
            )
        return reasons


def _before(cases: Cases, machines: Sequence[str]) -> NDArray[np.float32]:
    return Cases.of(cases.machines, cases.values[:, :1], 0.0).on(machines).values[:, 0]


def _range(before: NDArray[np.float32]) -> NDArray[np.float32]:
    least, most = np.fmin.reduce(before), np.fmax.reduce(before)
    slack = np.maximum(_SLACK * (most - least), _LEAST_SLACK)
    return np.stack([least - slack, most + slack])


def _distance(
    described: NDArray[np.float32], centre: NDArray[np.float32], whitening: NDArray[np.float32]
) -> NDArray[np.float32]:
    """The Mahalanobis distance of each case's strangest machine."""
    whitened = (described - centre) @ whitening
    return np.sqrt((np.vecdot(whitened, whitened) * described[:, :, -1]).max(1))
