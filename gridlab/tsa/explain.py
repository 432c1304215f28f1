"""Which measurements led to a classifier's log odds, by integrated gradients.

The baseline is the grid undisturbed: every channel stays at its value before the fault, and the
fault lasts no time. The attributions add up to the log odds less those of the baseline.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from captum.attr import IntegratedGradients
from numpy.typing import NDArray
from torch import Tensor

from gridlab.reduction.runtime import torch_threads
from gridlab.tsa.cases import Cases
from gridlab.tsa.classifier import Classifier
from gridlab.tsa.cnn_lstm import CnnLstm

STEPS = 256
_MACHINE_STEPS_AT_ONCE = 10_000


@dataclass(frozen=True, kw_only=True)
class Attribution:
    """In log odds of stable, so what points to instability is negative."""

    values: NDArray[np.float32]  # instant, machine, quantity; zero where missing
    duration: float
    log_odds: float
    undisturbed_log_odds: float

    @property
    def unexplained(self) -> float:
        """The error of the integration."""
        return self.log_odds - self.undisturbed_log_odds - float(self.values.sum()) - self.duration


def attribute(classifier: Classifier, case: Cases) -> Attribution:
    """Of one case, on the classifier's machines."""
    ensemble, first = classifier.ensemble, classifier.ensemble.members[0]
    values, duration_s = next(first.in_parts(case))
    if isinstance(first, CnnLstm):
        # It scales each channel over time, so a swing of any size looks the same, and the path from
        # the baseline would be one leap. The scaled channels are the ones to follow.
        scaled = first.prepare(values, duration_s)
        return _integrated(
            lambda inputs: ensemble.votes(inputs)[0].mean(0), (scaled,), (torch.zeros_like(scaled),)
        )
    missing, (least, most) = values.isnan(), classifier.familiar.overall_range()
    before = torch.where(missing[:, :1], torch.from_numpy(least + most) / 2, values[:, :1])
    return _integrated(
        lambda inputs, duration_s: ensemble(inputs.masked_fill(missing, torch.nan), duration_s)[0],
        (values.nan_to_num(0.0), duration_s),
        (before.nan_to_num(0.0) * ~missing, torch.zeros_like(duration_s)),
    )


def _integrated(
    log_odds: Callable[..., Tensor], case: tuple[Tensor, ...], baseline: tuple[Tensor, ...]
) -> Attribution:
    """Both tuples have the values, and then the duration if the network reads it."""
    at_once = max(_MACHINE_STEPS_AT_ONCE // case[0].shape[2], 1)
    with torch_threads(1):
        values, *duration = IntegratedGradients(log_odds).attribute(
            case, baseline, n_steps=STEPS, internal_batch_size=at_once
        )
        return Attribution(
            values=values[0].detach().float().numpy(),
            duration=sum((part.item() for part in duration), 0.0),
            log_odds=log_odds(*case).item(),
            undisturbed_log_odds=log_odds(*baseline).item(),
        )
