"""The least critical clearing time of many faults, without every fault on every rung.

A *glance* simulates only a first swing, in long steps. Glances choose what is simulated in full,
and decide no value. They see neither the criteria nor the late swings, so where those decide, every
fault climbs every rung after all.
"""

from dataclasses import replace
from math import ceil

import numpy as np

from gridlab.dynamics.critical import ClearingTimes, Search
from gridlab.dynamics.faults import Faults
from gridlab.dynamics.settings import LONGEST_STEP_S, Integration
from gridlab.dynamics.simulate import DEFAULT, NO_MORE
from gridlab.dynamics.system import System
from gridlab.grid.model import Flags, Floats, Integers
from gridlab.lanes import LANES

_USUAL_S = 0.15  # the duration at which faults are first compared
_ONSET_S, _FIRST_SWING_S = 0.4, 1.5  # after clearing
_LOST = 1000.0  # a severity above any swing's angle
_SEVERE_SHARE = 0.07  # of the cases, that are simulated in full though no glance finds them lost
_POOR_DAMPING = 0.01


def least_clearing_time(
    system: System, faults: Faults, integration: Integration = DEFAULT, *, longest_s: float = 1.0
) -> ClearingTimes:
    """A single row: the least of `critical_clearing_times`, at a fraction of their cost.

    Faults that island units do not count. If one that might be the least fails, so does this.
    """
    search = Search(system, faults, integration, NO_MORE, longest_s)
    rows = np.flatnonzero(search.outcome != "islanded")
    if not len(rows):
        return search.bisected(np.array([0]))
    binding = integration.criteria.binding
    if search.ends_s[rows].all() and not binding:
        _Bracket(search, system, faults.trip, rows).narrow()
    if search.ends_s[rows].all() and (binding or search.has_undamped):
        search.climb(rows, only_least=True)
    ends_s = search.ends_s[rows]
    found = search.bisected(rows[ends_s == ends_s.min()], only_least=True)
    failed = found.status == "failed"
    return found[np.array([failed.argmax() if failed.any() else found.value_s.argmin()])]


class _Bracket:
    """It finds the lowest rung on which any fault is unstable, and every fault that is."""

    def __init__(self, search: Search, system: System, trip: Integers, rows: Integers) -> None:
        self._search, self._trip, self._rows = search, trip, rows
        self._rungs_s, self._from_rest = search.rungs_s, system.from_rest()
        at_rest_deg = np.degrees(np.ptp(system.rotor_angles()))
        self._calm_deg = at_rest_deg + max(2 / 3 * (180 - at_rest_deg), 45.0)

    def narrow(self) -> None:
        rows, trip = self._rows, self._trip
        trips = rows[np.unique(trip[rows], return_index=True)[1]]
        usual_s = np.repeat([0.0, min(_USUAL_S, self._rungs_s[-1])], [len(trips), len(rows)])
        severity = self._glance(np.append(trips, rows), usual_s, _ONSET_S)

        # A short fault can calm the swing that a trip makes, so the worst trips go alone first.
        trips = trips[_severest(severity[: len(trips)], len(trips))]
        alone = self._search.tries(trips, np.zeros(len(trips)))
        if (alone.label != 1).any():
            return
        is_poor = alone.performance.damping_ratio < _POOR_DAMPING
        doubtful = trips[is_poor | (alone.peak_angle_deg > 0.9 * self._calm_deg)]

        top, severe = self._bound(rows[severity[-len(rows) :].argmax()])
        wanted = np.zeros((len(trip), len(self._rungs_s)), dtype=bool)
        wanted[severe, top] = True
        wanted[rows[(trip[rows, None] == trip[doubtful]).any(axis=1)], 1 : top + 1] = True
        self._descend(wanted)

    def _bound(self, leader: int) -> tuple[int, Integers]:
        """A rung on which a few faults lose step at a glance, and the severest faults on it."""
        top, severe = self._lost_at(leader, len(self._rungs_s) - 1), self._rows
        while True:
            duration_s = np.full(len(severe), self._rungs_s[top])
            severity = self._glance(severe, duration_s, _FIRST_SWING_S)
            leader, severe = severe[severity.argmax()], severe[_severest(severity, len(self._rows))]
            if (severity > _LOST).sum() <= LANES or (lower := self._lost_at(leader, top)) == top:
                return top, severe
            top = lower

    def _lost_at(self, fault: int, last: int) -> int:
        """The lowest of every other rung on which it loses step at a glance, or else the last."""
        for first in range(2, last, 4 * LANES):
            rungs = np.arange(first, min(first + 4 * LANES, last), 2)
            own = np.full(len(rungs), fault), self._rungs_s[rungs]
            if (is_lost := self._glance(*own, _FIRST_SWING_S) > _LOST).any():
                return int(rungs[is_lost.argmax()])
        return last

    def _descend(self, wanted: Flags) -> None:
        """Try these faults and rungs. Each goes on down until it is stable, with a calm swing."""
        search, chosen = self._search, wanted.any(axis=1, keepdims=True)
        rung = np.arange(len(self._rungs_s))
        tried, is_calm = np.zeros((2, *wanted.shape), dtype=bool)
        while wanted.any():
            rows, rungs = np.nonzero(wanted)
            found = search.tries(rows, self._rungs_s[rungs])
            tried |= wanted
            is_calm[rows, rungs] = (found.label == 1) & (found.peak_angle_deg < self._calm_deg)
            ends = np.searchsorted(self._rungs_s, search.ends_s)[:, None]
            top = min(ends[chosen].min(), rung[-1])
            if not tried[:, top].any():  # all are stable so far: the glances were too gloomy
                wanted = chosen & (rung == rungs.max() + 1)
                continue
            is_settled = (is_calm & (rung < ends)).any(axis=1, keepdims=True)
            left = chosen & ~is_settled & ~tried & (rung <= top)
            depth = max(LANES // max(left.any(axis=1).sum(), 1), 2)
            wanted = left & (np.cumsum(left[:, ::-1], axis=1)[:, ::-1] <= depth)

    def _glance(self, rows: Integers, duration_s: Floats, after_s: float) -> Floats:
        """Each case's severity: how far the rotors swing or, above `_LOST`, how soon they part."""
        full = self._search.integration
        horizon_s = min(duration_s.max() + after_s, full.horizon_s)
        brief = replace(full, horizon_s=horizon_s, step_s=LONGEST_STEP_S, simulate_on=False)
        found = self._search.run(rows, duration_s, brief, self._from_rest)
        soon = _LOST + 1 + horizon_s - np.nan_to_num(found.simulated_s)
        return np.where(found.outcome == "stable", found.peak_angle_deg, soon)


def _severest(severity: Floats, among: int) -> Integers:
    """Those that lose step, a share of the others, and enough more to fill the lanes."""
    count = (severity > _LOST).sum() + max(LANES // 2, _SEVERE_SHARE * among)
    return np.sort(np.argsort(-severity, kind="stable")[: LANES * ceil(count / LANES)])
