"""A trained classifier's answers on the frozen test cases. Nothing here is fed back."""

from collections.abc import Callable, Iterable, Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gridlab.learning.roles import TEST_ROLES
from gridlab.learning.topology import Topology
from gridlab.tsa.cases import Cases
from gridlab.tsa_study.design import Exam


def examine(
    answer: Callable[[Cases, Topology], Mapping[str, NDArray]],
    topologies: Mapping[str, Topology],
    exams: Iterable[Exam],
    seed: int,
) -> pd.DataFrame:
    """A row for each case of each exam. With one seed, every classifier loses the same values."""
    frames = []
    for name, missing in exams:
        rng = np.random.default_rng([seed, 2])
        for role in TEST_ROLES:
            if cases := topologies[name].cases(role).with_missing(missing, rng):
                about = {"topology": name, "missing": missing, "role": role, "line": cases.line}
                label, answers = cases.label.astype(np.int8), answer(cases, topologies[name])
                frames.append(pd.DataFrame({**about, "label": label, **answers}))
    return pd.concat(frames, ignore_index=True)
