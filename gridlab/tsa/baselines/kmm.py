"""Kernel mean matching (Huang et al., 2006): weigh old cases so that they resemble the new.

    minimise ‖mean of β φ(old) − mean of φ(new)‖²  with  0 ≤ β ≤ B

where φ is the feature map of a Gaussian kernel. In place of that paper's bound on the mean of β,
the weights are rescaled afterwards.
"""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import Bounds, minimize
from scipy.spatial.distance import pdist
from sklearn.metrics.pairwise import rbf_kernel

Matrix = NDArray[np.floating]

MOST_WEIGHT = 10.0  # B
_BLOCK = 2_000  # old cases weighed at once, since the kernel matrix grows as their square


def matching_weights(old: Matrix, new: Matrix, rng: np.random.Generator) -> Matrix:
    """A weight for each row of `old`. Their mean is one."""
    gamma, weights = median_gamma(np.vstack([old, new]), rng), np.empty(len(old))
    for rows in np.array_split(rng.permutation(len(old)), math.ceil(len(old) / _BLOCK)):
        weights[rows] = match_means(old[rows], rng.permutation(new)[: 2 * _BLOCK], gamma)
    return weights / weights.mean()


def match_means(old: Matrix, new: Matrix, gamma: float) -> Matrix:
    """Solve the problem above, for the kernel exp(−gamma ‖x − y‖²)."""
    among_old = rbf_kernel(old.astype(float), gamma=gamma)
    to_new = len(old) * rbf_kernel(old.astype(float), new, gamma=gamma).mean(axis=1)

    def cost_and_gradient(weights: Matrix) -> tuple[float, Matrix]:
        reached = among_old @ weights
        return float(weights @ (reached / 2 - to_new)), reached - to_new

    start, bounds = np.ones(len(old)), Bounds(0, MOST_WEIGHT)
    return minimize(cost_and_gradient, start, jac=True, bounds=bounds, method="L-BFGS-B").x


def median_gamma(rows: Matrix, rng: np.random.Generator) -> float:
    """The gamma at which the kernel is 1/e for the median pair of rows."""
    return 1 / float(np.median(pdist(rng.permutation(rows)[:500], "sqeuclidean")))
