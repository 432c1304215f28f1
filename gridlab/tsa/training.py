"""Train one network: on its own cases, jointly with new ones, or by the adversarial update."""

import math
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from gridlab.reduction.runtime import batches, torch_threads
from gridlab.tsa.adversarial import LAMBDA, Adversary, reversal_strength
from gridlab.tsa.cases import Cases
from gridlab.tsa.checkpoint import History, resume, save_checkpoint
from gridlab.tsa.network import Network
from gridlab.tsa.pool import Pool

WEIGHT_DECAY = 0.05
WARM_UP = 0.05  # of the steps
NEW_SHARE = 0.25  # of the labelled cases in a batch, and so of the loss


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
    """Train in place, and return a row for each epoch. An epoch is one pass over `source`.

    The `new` cases that are labelled make up `new_share` of each batch, and the adversary sees
    all of them. `rate` multiplies the network's learning rate. `with_gaps` also trains on cases
    with measurements taken out.
    """
    with torch_threads(1):
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            adversary = Adversary(network.width, omega)
        model = nn.ModuleList([network, adversary][: 1 + adversarial]).to(device).train()
        optimiser = torch.optim.AdamW(model.parameters(), weight_decay=WEIGHT_DECAY, fused=True)
        history: History = resume(checkpoint, model, optimiser) if checkpoint else []

        old = Pool(network, source, source_weights)
        taught = Pool(network, new.labelled()) if new else None
        seen = Pool(network, new) if new and adversarial else None
        for epoch in range(len(history), epochs):
            rng = np.random.default_rng([seed, epoch])
            for pool in filter(None, (old, taught)) if with_gaps else ():
                pool.make_gaps(seed, epoch)
            steps = batches(len(old), network.batch, rng, torch.device(device))
            totals, omega_used = torch.zeros(2, device=device), adversary.omega.item()
            for step, rows in enumerate(steps):
                done = (epoch + (step + 0.5) / len(steps)) / epochs
                optimiser.param_groups[0]["lr"] = rate * network.learning_rate * _schedule(done)
                drawn = [(old, rows)]
                if taught:
                    count = math.ceil(len(rows) * new_share / (1 - new_share))
                    drawn.append((taught, taught.draw(count, rng)))
                losses = _losses(network, adversary, drawn, seen, done, rng)
                optimiser.zero_grad()
                (losses[0] + LAMBDA * losses[1]).backward()
                optimiser.step()
                totals += losses.detach()
            loss, domain_loss = (totals / len(steps)).tolist()
            history.append({"epoch": epoch + 1, "loss": loss})
            if seen:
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
    seen: Pool | None,
    done: float,
    rng: np.random.Generator,
) -> Tensor:
    """The label loss and the domain loss of one batch, whose old cases are drawn first.

    Old and new cases pass through together: batch norm on each apart would hide their difference.
    """
    old, rows = drawn[0]
    inputs = [pool.inputs[taken] for pool, taken in drawn]
    if seen:  # both without gaps, which would give the old ones away
        inputs += [pool.whole[pool.draw(len(rows) // 2 + 1, rng)] for pool in (old, seen)]
    features = network.features(torch.cat(inputs))
    log_odds, margin_s = network.read(features)

    truth = torch.cat([pool.truth[taken] for pool, taken in drawn])
    labelled = len(truth)
    label_loss = Pool.loss(log_odds[:labelled], margin_s[:labelled], truth)
    if not seen:
        return torch.stack([label_loss, torch.zeros_like(label_loss)])
    is_new = torch.tensor([0.0, 1.0], device=truth.device).repeat_interleave(len(inputs[-1]))
    p_stable = log_odds[labelled:].sigmoid()
    domain_loss = adversary(features[labelled:], p_stable, is_new, reversal_strength(done))
    return torch.stack([label_loss, domain_loss])
