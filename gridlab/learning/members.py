"""Train one member of a classifier, from nothing or from the live model's."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from gridlab.errors import InputError
from gridlab.learning.topology import Topology
from gridlab.tsa.cases import Cases
from gridlab.tsa.ensemble import NETWORKS
from gridlab.tsa.network import Network
from gridlab.tsa.training import train

REPLAYED = 40_000  # of the earlier topologies' cases, in each epoch of an update
MOST_REPLAYED_MACHINES = 5_000_000  # cases times machines, which is 1 GB
MOST_REPEATS = 8  # of a topology that has few


def new_member(
    network: str,
    inertia_mws: Mapping[str, float],
    topology: Topology,
    left_out: Sequence[str],
    *,
    seed: int,
    **options: Any,
) -> tuple[Network, pd.DataFrame]:
    """The member and its history. `options` are those of `train`."""
    member = NETWORKS[network].seeded(inertia_mws, seed)
    cases = _without(topology.to_train_on(), left_out).labelled()
    if not len(cases):
        raise InputError(
            "Too few lines have a fault that ends stable or unstable: tripping the others islands "
            "a unit, or their operating points cannot be simulated. See faults.parquet."
        )
    return member, train(member, cases, seed=seed, **options)


def updated_member(
    live: Network,
    inertia_mws: Mapping[str, float],
    topologies: Sequence[Topology],
    left_out: Sequence[str],
    *,
    seed: int,
    **options: Any,
) -> tuple[Network, pd.DataFrame]:
    """Adapted to the last topology, while cases of the others keep it from forgetting them."""
    member, (*earlier, new) = live.with_machines(inertia_mws), topologies
    rng, replayed = np.random.default_rng(seed), []
    left = min(REPLAYED, MOST_REPLAYED_MACHINES // len(member.machines))
    for done, topology in enumerate(sorted(earlier, key=Topology.labels)):
        cases = _without(topology.to_train_on(), left_out).labelled()
        repeats = MOST_REPEATS if len(earlier) > 1 else 1
        count = min(repeats * len(cases), left // (len(earlier) - done))
        replayed.append(cases[np.resize(rng.permutation(len(cases)), count)])
        left -= count
    cases = _without(new.to_train_on(), left_out)
    source = Cases.concatenate(replayed)
    # A few labels are soon learnt by heart, so they get smaller steps and less of each batch.
    rate, share = (0.4, 0.25) if new.rationed else (0.6, 0.5)
    history = train(member, source, new=cases, new_share=share, rate=rate, seed=seed, **options)
    return member, history


def _without(cases: Cases, lines: Sequence[str]) -> Cases:
    return cases[~np.isin(cases.line, lines)]
