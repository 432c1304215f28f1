"""The hours of a year that a classifier is trained, calibrated, validated and tested in."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from gridlab.grid.model import Flags, Integers, Texts
from gridlab.pipeline.learn.roles import BY_FAULT, lot
from gridlab.pipeline.learn.starts import Starts
from gridlab.store.results import Results

CALIBRATION = "calibration"
LEAST_HOURS = 20  # for whole hours to be held out
FAULTS_AN_HOUR = 20  # at the least, since starting an hour costs as much as dozens of faults

# Each role's share of the year, and the most hours that it takes as a share of those to sweep.
_ROLES = {
    "test": (0.15, 0.3),
    "validation": (0.1, 0.2),
    CALIBRATION: (0.2, 0.5),  # which has faults of its own, apart from the sweep
    "training": (0.55, 0.5),
}
_OF_A_KIND = 0.125  # of the hours: the most extremes, commitments, or preferred ones
_FAULT_TARGETS = ("unstable_faults", "critical_clearing_time")


def leading_target(scan: Results) -> str:
    """Whose representatives to start faults from: a target that simulates them, or the first."""
    targets = scan.table("representatives.parquet")["target"].to_pylist()
    return next((name for name in _FAULT_TARGETS if name in targets), targets[0])


def representatives(scan: Results) -> Integers:
    """As rows of the scan's hours. Those that stand for the fewest are the rarest, and lead."""
    chosen = scan.table("representatives.parquet").to_pandas()
    chosen = chosen[chosen["target"] == leading_target(scan)].sort_values("weight", kind="stable")
    return pd.Index(scan.table("hours.parquet")["time"].to_pandas()).get_indexer(chosen["time"])


def hour_roles(starts: Starts, preferred: Sequence[int] | Integers, cases: int) -> Texts:
    """Each hour's role, or "" if it is not used. `preferred` are rows of the scan's hours.

    Training takes the year's extremes and an hour of each commitment. Every other hour draws a
    lot by its time alone, so the held-out hours are a random sample of those, and stay held out on
    another topology. Of the hours left to training, the preferred ones come first.
    """
    if len(starts.time) < LEAST_HOURS:
        return np.full(len(starts.time), BY_FAULT)
    hours = max(cases // FAULTS_AN_HOUR, LEAST_HOURS)
    each = round(_OF_A_KIND * min(hours, len(starts.time)))
    covering = np.r_[_extremes(starts)[:each], _commitments(starts.running)[:each]]
    wanted = pd.Index(starts.row).get_indexer(preferred)

    lots = np.array([lot(time) for time in starts.time.tolist()])
    shares, most = np.transpose(list(_ROLES.values()))
    roles = np.array(list(_ROLES))[np.searchsorted(shares.cumsum()[:-1], lots)]
    roles[covering] = "training"
    wanted = wanted[(wanted >= 0) & (roles[wanted] == "training")]
    order = pd.unique(np.r_[covering, wanted[:each], lots.argsort()])
    for role, share in zip(_ROLES, most, strict=True):
        roles[order[roles[order] == role][round(share * hours) :]] = ""
    return roles


def _extremes(starts: Starts) -> Integers:
    """Hours in which a machine, or their total, is at its least or most: first those with several.

    Running counts as a value too, so a machine is met both on and off if it ever is.
    """
    running = starts.running[..., None]
    values = np.concatenate([np.where(running, starts.values, np.nan), running], axis=2)
    table = pd.DataFrame(np.c_[values.reshape(len(values), -1), np.nansum(values[..., 1:], axis=1)])
    table = table.loc[:, table.max() > table.min()]
    return pd.concat([table.idxmin(), table.idxmax()]).value_counts().index.to_numpy(np.int64)


def _commitments(running: Flags) -> Integers:
    """The first hour of each set of running machines, from the commonest set."""
    _, first, count = np.unique(running, axis=0, return_index=True, return_counts=True)
    return first[np.lexsort([first, -count])]
