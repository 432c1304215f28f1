"""The adversary of an update: it tells old cases from new, and the extractor learns to foil it.

With features f, class probabilities p and a gradient reversal before the discriminators,

    L = L_y + λ [(1 − ω) L_global + ω L_local]

where L_global is the cross-entropy of D(f), and L_local the mean over both classes of D_c(p_c f).
"""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

LAMBDA = 0.1
# A discriminator with no weight would never learn, find no distance, and so keep ω at 0 or 1.
_LEAST_WEIGHT = 0.01


def reverse_gradient(features: Tensor, strength: float) -> Tensor:
    """The same values, whose gradient is multiplied by −strength."""
    return features.detach() - strength * (features - features.detach())


def reversal_strength(progress: float) -> float:
    """From 0 as training starts, when the discriminators know nothing, to nearly 1."""
    return 2 / (1 + math.exp(-10 * progress)) - 1


def next_omega(omega: float, global_error: float, local_errors: list[float]) -> float:
    """ω = d_local / (d_global + d_local), with the A-distance d = 2 (1 − 2 error)."""

    def distance(error: float) -> float:
        return max(2 * (1 - 2 * error), 0.0)

    local = sum(map(distance, local_errors)) / len(local_errors)
    both = distance(global_error) + local
    return local / both if both else omega


class Adversary(nn.Module):
    """The global discriminator, then those of the unstable and of the stable class."""

    omega: Tensor
    _errors: Tensor  # each discriminator's share of mistakes, summed over this epoch's batches

    def __init__(self, width: int, omega: float = 0.5) -> None:
        super().__init__()
        self.discriminators = nn.ModuleList(
            nn.Sequential(nn.Linear(width, 64), nn.ReLU(), nn.Linear(64, 1)) for _ in range(3)
        )
        self.register_buffer("omega", torch.tensor(float(omega)))
        self.register_buffer("_errors", torch.zeros(3), persistent=False)

    def forward(self, features: Tensor, p_stable: Tensor, new: Tensor, strength: float) -> Tensor:
        """The domain loss of a batch with as many old cases as new. `new` is 1 for the latter."""
        features, p = reverse_gradient(features, strength), p_stable.detach()[:, None]
        seen = features, (1 - p) * features, p * features
        said = torch.cat([d(x) for d, x in zip(self.discriminators, seen, strict=True)], dim=1)
        truth = new[:, None].expand_as(said)
        self._errors += ((said > 0) != (truth > 0)).float().mean(0)
        losses = binary_cross_entropy_with_logits(said, truth, reduction="none").mean(0)
        omega = self.omega.clamp(_LEAST_WEIGHT, 1 - _LEAST_WEIGHT)
        return (1 - omega) * losses[0] + omega * losses[1:].mean()

    def end_epoch(self, batches: int) -> None:
        global_error, *local_errors = (self._errors / batches).tolist()
        self.omega.fill_(next_omega(self.omega.item(), global_error, local_errors))
        self._errors.zero_()
