"""Train one network: on its own cases, jointly with new ones, or by the adversarial update."""

import json
import math
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, smooth_l1_loss
from torch.optim import Optimizer

from gridlab.reduction.runtime import batches, single, torch_threads
from gridlab.tsa.adversarial import LAMBDA, Adversary, reversal_strength
from gridlab.tsa.cases import Cases
from gridlab.tsa.gaps import poorly_recorded
from gridlab.tsa.machine_set import MOST_MACHINES
from gridlab.tsa.network import MARGIN_UNIT_S, Network, pack, torch_seed, unpack

GAPPY_SHARE = 0.3  # of the cases, which get noise and gaps
_VALUES_A_PASS = 5_000_000  # the most to make new gaps in
_VALUES_AT_ONCE = 4_000_000
_MACHINE_CASES_AN_EPOCH = 400_000  # beyond which an epoch takes a sample
_BY_ERROR = 0.7  # of such a sample; the rest is drawn evenly

WEIGHT_DECAY = 0.05
WARM_UP = 0.05  # of the steps
NEW_SHARE = 0.25  # of the labelled cases in a batch, and so of the loss

History = list[dict[str, Any]]  # a row for each epoch done


class Pool:
    """Cases on the network's device: `whole` as simulated, and `inputs` with some data lost."""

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
        truth = np.stack([cases.label, weight, low_s, high_s, np.ones(len(cases))], axis=1)
        self.truth = single(truth, self.whole.device)

    def __len__(self) -> int:
        return len(self._cases)

    def draw(self, count: int, rng: np.random.Generator) -> Tensor:
        return torch.from_numpy(rng.integers(len(self), size=count)).to(self.whole.device)

    def make_gaps(self, seed: int, passes: int) -> None:
        """Add noise and gaps to a share of the cases. A large pool keeps them for some passes."""
        turn = passes // (1 + self._cases.values.size // _VALUES_A_PASS)
        if turn == self._turn:
            return
        self._turn, rng = turn, np.random.default_rng([seed, turn, len(self)])
        rows = np.flatnonzero(rng.random(len(self)) < GAPPY_SHARE)
        self.inputs = self.whole.clone()
        for some in np.array_split(rows, 1 + self._cases.values.size // _VALUES_AT_ONCE):
            gappy = poorly_recorded(self._cases[some], rng)
            self.inputs[torch.from_numpy(some)] = self._network.inputs_of(gappy)

    @staticmethod
    def loss(log_odds: Tensor, margin_s: Tensor, truth: Tensor) -> Tensor:
        """Class-weighted cross-entropy, and how far each margin is outside its known interval."""
        label, weight, low_s, high_s, stands_for = truth.unbind(1)
        outside = (margin_s - margin_s.detach().clamp(low_s, high_s)) / MARGIN_UNIT_S
        each = binary_cross_entropy_with_logits(log_odds, label, weight, reduction="none")
        each = each + smooth_l1_loss(outside, torch.zeros_like(outside), reduction="none", beta=0.1)
        return (stands_for * each).mean()

    def epoch(self, errors: Tensor, count: int, rng: np.random.Generator) -> tuple[Tensor, ...]:
        """Batches of `count` rows in all. If that is not all of them, large errors are favoured.

        Most cases are soon learnt, and teach no more. Each is weighted against its chance of being
        drawn, so the loss is still that of them all.
        """
        device = self.whole.device
        steps = batches(count, self._network.batch, rng, device)
        if count == len(self):
            return steps
        error = errors.cpu().numpy().astype(float)
        chance = (1 - _BY_ERROR) / len(self) + _BY_ERROR * error / error.sum()
        self.truth[:, -1] = single(1 / (len(self) * chance), device)
        rows = np.searchsorted(chance.cumsum()[:-1], (np.arange(count) + rng.random()) / count)
        return torch.from_numpy(rows).to(device)[torch.cat(steps)].tensor_split(len(steps))


def cases_an_epoch(machines: int) -> int:
    """A larger set of cases is sampled, though never below a third."""
    return _MACHINE_CASES_AN_EPOCH // min(machines, MOST_MACHINES)


def class_weights(label: NDArray[np.floating]) -> NDArray[np.floating]:
    """Inverse to the share of each case's class, so that both classes weigh the same."""
    weight = np.zeros(len(label))
    for value in (0, 1):
        weight[label == value] = len(label) / 2 / max((label == value).sum(), 1)
    return weight


def train(
    network: Network,
    source: Cases,
    *,
    epochs: int,
    seed: int = 0,
    new: Cases | None = None,
    new_share: float = NEW_SHARE,
    adversarial: bool = False,
    omega: float = 0.5,
    rate: float = 1.0,
    with_gaps: bool = True,
    source_weights: NDArray[np.floating] | None = None,
    device: str = "cpu",
    checkpoint: Path | None = None,
    progress: Callable[[int, int], None] = lambda done, epochs: None,
) -> pd.DataFrame:
    """Train in place, and return a row for each epoch: a pass over `source`, or a sample of it.

    The `new` cases that are labelled make up `new_share` of each batch, and the adversary sees
    all of them. `rate` multiplies the network's learning rate. `with_gaps` also trains on cases
    with measurements taken out.
    """
    with torch_threads(1):
        with torch_seed(seed):
            adversary = Adversary(network.width, omega)
        model = nn.ModuleList([network, adversary][: 1 + adversarial])
        model.register_buffer("errors", torch.ones(len(source)))  # so that a checkpoint has them
        errors = model.to(device).train().get_buffer("errors")
        optimiser = torch.optim.AdamW(model.parameters(), weight_decay=WEIGHT_DECAY, fused=True)
        history: History = resume(checkpoint, model, optimiser) if checkpoint else []

        old = Pool(network, source, source_weights)
        labelled_new = Pool(network, new.labelled()) if new else None
        all_new = labelled_new if adversarial else None
        if new and all_new is not None and len(all_new) < len(new):
            all_new = Pool(network, new)
        sample = min(max(cases_an_epoch(len(network.machines)), len(old) // 3), len(old))
        for epoch in range(len(history), epochs):
            rng = np.random.default_rng([seed, epoch])
            for pool in filter(None, (old, labelled_new)) if with_gaps else ():
                pool.make_gaps(seed, epoch * sample // len(old))
            steps = old.epoch(errors, sample, rng)
            totals, omega_used = torch.zeros(2, device=device), adversary.omega.item()
            for step, rows in enumerate(steps):
                done = (epoch + (step + 0.5) / len(steps)) / epochs
                optimiser.param_groups[0]["lr"] = rate * network.learning_rate * _schedule(done)
                drawn = [(old, rows)]
                if labelled_new:
                    count = math.ceil(len(rows) * new_share / (1 - new_share))
                    drawn.append((labelled_new, labelled_new.draw(count, rng)))
                losses, errors[rows] = _losses(network, adversary, drawn, all_new, done, rng)
                optimiser.zero_grad()
                (losses[0] + LAMBDA * losses[1]).backward()
                optimiser.step()
                totals += losses.detach()
            loss, domain_loss = (totals / len(steps)).tolist()
            history.append({"epoch": epoch + 1, "loss": loss})
            if all_new:
                history[-1] |= {"domain_loss": domain_loss, "omega": omega_used}
                adversary.end_epoch(len(steps))
            if checkpoint:
                save_checkpoint(checkpoint, model, optimiser, history)
            progress(epoch + 1, epochs)
    network.cpu().eval()
    return pd.DataFrame(history, columns=["epoch", "loss", "domain_loss", "omega"])


def _schedule(done: float) -> float:
    """A short rise, then cosine decay."""
    return min(done / WARM_UP, 1.0) * (1 + math.cos(math.pi * done)) / 2


def _losses(
    network: Network,
    adversary: Adversary,
    drawn: list[tuple[Pool, Tensor]],
    all_new: Pool | None,
    done: float,
    rng: np.random.Generator,
) -> tuple[Tensor, Tensor]:
    """A batch's label loss and domain loss, and the errors of its old cases, which are drawn first.

    Old and new cases pass through together: batch norm on each apart would hide their difference.
    """
    old, rows = drawn[0]
    inputs = [pool.inputs[taken] for pool, taken in drawn]
    if all_new:  # both without gaps, which would give the old ones away
        inputs += [pool.whole[pool.draw(len(rows) // 2 + 1, rng)] for pool in (old, all_new)]
    features = network.features(torch.cat(inputs))
    log_odds, margin_s = network.read(features)

    truth = torch.cat([pool.truth[taken] for pool, taken in drawn])
    labelled = len(truth)
    label_loss = Pool.loss(log_odds[:labelled], margin_s[:labelled], truth)
    label, weight = truth[: len(rows), :2].T
    errors = (weight * (log_odds[: len(rows)].detach().sigmoid() - label).abs()).sqrt() + 0.02
    if not all_new:
        return torch.stack([label_loss, torch.zeros_like(label_loss)]), errors
    is_new = torch.tensor([0.0, 1.0], device=truth.device).repeat_interleave(len(inputs[-1]))
    p_stable = log_odds[labelled:].sigmoid()
    domain_loss = adversary(features[labelled:], p_stable, is_new, reversal_strength(done))
    return torch.stack([label_loss, domain_loss]), errors


def save_checkpoint(path: Path, model: nn.Module, optimiser: Optimizer, history: History) -> None:
    state = {str(number): tensors for number, tensors in optimiser.state_dict()["state"].items()}
    content = pack({"model": model.state_dict(), **state}, {"history": json.dumps(history)})
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        draft = Path(scratch) / path.name
        draft.write_bytes(content)
        draft.replace(path)


def resume(path: Path, model: nn.Module, optimiser: Optimizer) -> History:
    """Restore the model and the optimiser. Without a whole checkpoint, no epoch is done."""
    try:
        with safe_open(path, "pt") as file:
            history = json.loads(file.metadata()["history"])
        groups = unpack(path.read_bytes())
    except (FileNotFoundError, SafetensorError):
        return []
    model.load_state_dict(groups.pop("model"))
    state = {int(number): tensors for number, tensors in groups.items()}
    optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
    return history
