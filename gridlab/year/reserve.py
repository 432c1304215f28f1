"""Reserve for the largest loss: the other dispatchable units must be able to make up any one.

In each table, a row is an hour and the units of other islands are zero.
"""

import numpy as np

from gridlab.grid.model import Flags, Floats

LOSS_ALLOWANCE = 1.05  # the network's losses may grow once the unit is gone


def headroom_mw(capacity_mw: Floats, online: Flags, p_mw: Floats) -> Floats:
    """By unit."""
    return np.where(online & (capacity_mw > 0), np.maximum(capacity_mw - p_mw, 0.0), 0.0)


def uncovered_mw(capacity_mw: Floats, online: Flags, p_mw: Floats) -> Floats:
    """By unit: its output, less the others' headroom."""
    own_mw = headroom_mw(capacity_mw, online, p_mw)
    return np.where(online, p_mw + own_mw - own_mw.sum(axis=-1, keepdims=True), -np.inf)


def reserve_for_loss_mw(
    capacity_mw: Floats, online: Flags, p_mw: Floats, lower_mw: Floats, upper_mw: Floats
) -> Floats:
    """The headroom to commit, of all the units that have `capacity_mw`.

    A dispatchable unit takes its own headroom with it, and so counts at its capacity. Any
    curtailment is put on the largest plants. A loss that all the plant cannot cover is left out.
    """
    free = online & (capacity_mw == 0)
    curtailed_mw = ((upper_mw - p_mw) * free).sum(axis=1, keepdims=True)
    largest_mw = -np.sort(-upper_mw * (free & (lower_mw < upper_mw)), axis=1)[:, :8]
    count = 1 + np.arange(largest_mw.shape[1])
    level_mw = ((np.cumsum(largest_mw, axis=1) - curtailed_mw) / count).max(axis=1, keepdims=True)
    loss_mw = np.where(free, np.clip(level_mw, lower_mw, upper_mw), capacity_mw * online)
    most_mw = (capacity_mw - p_mw * (capacity_mw > 0)).sum(axis=1, keepdims=True)
    allowance_mw = (LOSS_ALLOWANCE - 1) * np.where(free, loss_mw, p_mw)
    return np.where(loss_mw <= most_mw, loss_mw + allowance_mw, 0.0).max(axis=1)
