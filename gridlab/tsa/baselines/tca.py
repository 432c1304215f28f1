"""Transfer component analysis (Pan et al., 2011): directions in which old and new cases agree.

With X the rows of both, S their scatter and d the difference of their two means,

    minimise tr Wᵀ (d dᵀ + μ I) W  with  Wᵀ S W = I.

Where X is a kernel matrix K, d dᵀ and S are that paper's K L K and K H K.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg import eigh
from sklearn.metrics.pairwise import rbf_kernel

from gridlab.tsa.baselines.kmm import Matrix, median_gamma

MU = 0.01
_LANDMARKS = 1_000  # columns of the kernel matrix that are kept


def transfer_map(
    old: Matrix, new: Matrix, count: int, rng: np.random.Generator
) -> Callable[[Matrix], Matrix]:
    """From rows like these to their leading components, centred, under a Gaussian kernel."""
    both = np.vstack([old, new])
    landmarks, gamma = rng.permutation(both)[:_LANDMARKS], median_gamma(both, rng)

    def kernel(rows: Matrix) -> Matrix:
        return rbf_kernel(rows.astype(float), landmarks, gamma=gamma)

    mapped = kernel(both)
    centre, count = mapped.mean(axis=0), min(count, len(landmarks) // 2)
    directions = transfer_components(mapped[: len(old)], mapped[len(old) :], count)
    return lambda rows: (kernel(rows) - centre) @ directions


def transfer_components(old: Matrix, new: Matrix, count: int, mu: float = MU) -> Matrix:
    """W, with the best direction first."""
    both, apart = np.vstack([old, new]), old.mean(axis=0) - new.mean(axis=0)
    centred, size = both - both.mean(axis=0), both.shape[1]
    cost = np.outer(apart, apart) + mu * np.eye(size)
    scatter, directions = eigh(centred.T @ centred, cost, subset_by_index=(size - count, size - 1))
    return (directions / np.sqrt(scatter))[:, ::-1]
