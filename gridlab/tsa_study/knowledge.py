"""What a trial may know of each topology. No test case is among it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from gridlab.learning.roles import ROLES
from gridlab.learning.topology import Topology
from gridlab.tsa.cases import Cases
from gridlab.tsa_study.design import Trial


@dataclass(frozen=True, kw_only=True)
class Knowledge:
    old: Cases  # all labelled: the first topology's, and the labelled ones of those in between
    validation: Cases  # of the first topology
    new: Cases  # of the last topology, of which only some are labelled; none if there is but one

    @classmethod
    def of(cls, trial: Trial, topologies: Mapping[str, Topology]) -> Self:
        first, *later = (topologies[name] for name in trial.learnt)
        rationed = [_rationed(topology, trial.label_share, trial.seed) for topology in later]
        old = Cases.concatenate([first.cases("training"), *map(Cases.labelled, rationed[:-1])])
        new = rationed[-1] if rationed else old[:0]
        new = new.with_missing(trial.missing, np.random.default_rng([trial.seed, 1]))
        return cls(old=old, validation=first.cases("validation"), new=new)


def label_count(topology: Topology, share: float) -> int:
    """A share is of all a topology's cases, as in the paper, and comes from the training ones."""
    return min(int(share * sum(map(topology.own.rows, ROLES))), topology.own.rows("training"))


def _rationed(topology: Topology, share: float, seed: int) -> Cases:
    """The training cases, with labels for a random few.

    Every method draws the same ones, and a larger share holds those of a smaller.
    """
    cases = topology.cases("training")
    order = np.random.default_rng(seed).permutation(len(cases))
    shown, hidden = np.split(order, [label_count(topology, share)])
    return Cases.concatenate([cases[shown], cases[hidden].unlabelled()])
