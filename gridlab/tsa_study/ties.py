"""Whether two classifiers differ on the same cases by more than the choice of lines explains.

Faults on one line tend to be right or wrong together, so a line is one observation: the number of
its cases that one classifier gets right, less the other's. If neither is better, each line's sign
is a coin's toss.
"""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

LEVEL = 0.05


def p_value(right: ArrayLike, other_right: ArrayLike, line: ArrayLike) -> float:
    """Exact and two-sided: the share of all choices of signs with a total as far from zero."""
    gain = np.asarray(right, dtype=int) - np.asarray(other_right, dtype=int)
    by_line = pd.Series(gain).groupby(np.asarray(line)).sum()
    chance = np.ones(1)  # of each total, from the lowest to the highest
    for size in by_line.abs():
        chance = (np.pad(chance, (2 * size, 0)) + np.pad(chance, (0, 2 * size))) / 2
    total = np.arange(len(chance)) - len(chance) // 2
    return min(float(chance[np.abs(total) >= abs(gain.sum())].sum()), 1.0)


def verdict(gain: float, p: float) -> str:
    return "tie" if p >= LEVEL else "better" if gain > 0 else "worse"
