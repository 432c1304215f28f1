"""A fault that an earlier scenario on the same grid also has keeps the role that it had there.

Otherwise, after a user adds a load level or an hour, a case that was trained on could be tested on.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from gridlab.grid.model import Flags, Integers, Texts
from gridlab.learning.topology import Topology
from gridlab.tsa.cases import Cases

_SAME = 0.01  # in every measurement's own unit: well above the solvers' tolerances


def with_earlier_roles(role: Texts, cases: Cases, earlier: Sequence[Topology]) -> Texts:
    role = role.copy()
    for topology in earlier:
        for held_out in ("test", "validation"):
            role[_repeats(cases, topology.cases(held_out))] = held_out
        # With labels rationed, the extra cases are those of its own that were chosen for one.
        trained_on = topology.to_train_on() if topology.rationed else topology.cases("training")
        role[_repeats(cases, trained_on)] = "training"
    return role


def _repeats(cases: Cases, others: Cases) -> Flags:
    """Whether each case is on the line of one of the others, lasts as long and measures alike."""
    found, candidates = np.zeros(len(cases), dtype=bool), _rows_by_fault(others)
    for fault, rows in _rows_by_fault(cases).items():
        if fault in candidates:
            alike = others[candidates[fault]].on(cases.machines)
            found[rows] = cdist(_flat(cases[rows]), _flat(alike), "chebyshev").min(axis=1) < _SAME
    return found


def _rows_by_fault(cases: Cases) -> dict[tuple[str, float], Integers]:
    return pd.Series(cases.label).groupby([cases.line, cases.duration_s]).indices


def _flat(cases: Cases) -> NDArray[np.float32]:
    return np.nan_to_num(cases.values).reshape(len(cases), -1)
