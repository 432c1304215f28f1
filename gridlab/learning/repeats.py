"""A fault or an hour that an earlier scenario on the same grid also has keeps its role.

Otherwise, after a user adds a load level or an hour, a case that was trained on could be tested on.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from gridlab.grid.model import Flags, Integers, Texts
from gridlab.learning.roles import BY_FAULT
from gridlab.learning.topology import Topology
from gridlab.tsa.cases import Cases

_SAME = 0.01  # in every measurement's own unit: well above the solvers' tolerances


def with_earlier_roles(role: Texts, cases: Cases, earlier: Sequence[Topology]) -> Texts:
    """`role` is by case."""
    role = role.copy()
    for name, others in _by_role(earlier):
        role[_repeats(cases, others)] = name
    return role


def with_earlier_point_roles(
    role: Texts, point: Integers, cases: Cases, earlier: Sequence[Topology]
) -> Texts:
    """`role` is by operating point, and `point` by case. A point is known by how machines start.

    Its faults would not do: they are sampled anew whenever a year's list of hours changes.
    """
    known = np.isfinite(cases.label)
    points, first = np.unique(point[known], return_index=True)
    starts = _flat(cases.starts(cases.machines))[known][first]
    had: dict[int, str] = {}
    for name, others in _by_role(earlier):
        before = np.unique(_flat(others.starts(cases.machines)), axis=0)
        apart = cdist(starts, before, "chebyshev")
        for row in points[(apart < _SAME).any(axis=1)].tolist():
            had[row] = name if had.get(row, name) == name else BY_FAULT
    return np.array([had.get(row, name) for row, name in enumerate(role)])


def _by_role(earlier: Sequence[Topology]) -> Iterator[tuple[str, Cases]]:
    """Training comes last, so that it prevails."""
    for held_out in ("test", "validation"):
        yield from ((held_out, topology.cases(held_out)) for topology in earlier)
    for topology in earlier:
        # With labels rationed, the extra cases are those of its own that were chosen for one.
        trained_on = topology.to_train_on() if topology.rationed else topology.cases("training")
        yield "training", trained_on


def _repeats(cases: Cases, others: Cases) -> Flags:
    """Whether each case is on the line of one of the others, lasts as long and measures alike."""
    found, candidates = np.zeros(len(cases), dtype=bool), _rows_by_fault(others)
    for fault, rows in _rows_by_fault(cases).items():
        if fault in candidates:
            alike = others[candidates[fault]].on(cases.machines)
            found[rows] = (
                cdist(_flat(cases.values[rows]), _flat(alike.values), "chebyshev").min(axis=1)
                < _SAME
            )
    return found


def _rows_by_fault(cases: Cases) -> dict[tuple[str, float], Integers]:
    return pd.Series(cases.label).groupby([cases.line, cases.duration_s]).indices


def _flat(values: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.nan_to_num(values).reshape(len(values), -1)
