"""Flow gates: the MW on a branch after an outage, as a linear function of the units' outputs."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from gridlab.grid.islands import island_of_bus
from gridlab.grid.model import Flags, Floats, Grid, Integers, Regulated
from gridlab.grid.outages import INTACT, Outage
from gridlab.year.linear import LinearNetwork, sum_by

# A branch that would take this share of a phase shifter's flow may get all of a change that the
# shifter holds off. Its factors are doubled, so that its limit is approached and not overshot.
BESIDE_SHIFTER = 0.2
MANY_UNITS, LEAST_FACTOR = 250, 0.002  # from so many, smaller factors are dropped to save time


class Gates:
    """They are numbered as they are first asked for. `flows_mw` are an hour's intact flows."""

    def __init__(self, grid: Grid, network: LinearNetwork, outages: Sequence[Outage]) -> None:
        self._grid, self._network, self._outages = grid, network, (*outages, INTACT)
        self._weight_mw, self._island = grid.slack_weight_mw(), island_of_bus(grid)
        self.number, self._outage_factors = cache(self._added), cache(self._factors_of)
        shifters = grid.taps.branch[grid.taps.acts & (grid.taps.regulates == Regulated.MW)]
        self._shifted = network.outage_factors(shifters)
        self._shifted[:, shifters] = 0.0
        self.pairs: list[tuple[int, int]] = []  # the case and the branch
        terms, units = 1 + max(len(outage.branches) for outage in self._outages), len(grid.units)
        self._tables: list[np.ndarray] = [
            np.zeros((64, width), dtype=dtype)
            for width, dtype in ((terms, int), (terms, float), *[(units, float)] * 3)
        ]

    def linearised(
        self, gates: Integers, flows_mw: Floats, online: Flags, p_mw: Floats
    ) -> tuple[Floats, Floats]:
        """Each gate's MW, and its change for each MW from each unit."""
        branches, weights, factors, lost, sharing = (table[gates] for table in self._tables)
        mw = (flows_mw[branches] * weights).sum(axis=1)
        if len(at := np.flatnonzero(lost.any(axis=1))):
            share = sharing[at] * (self._weight_mw * online)
            picked_up = (factors[at] * share).sum(axis=1) / np.maximum(share.sum(axis=1), 1e-9)
            moved = lost[at] * (picked_up[:, None] - factors[at])
            mw[at] += (moved * p_mw).sum(axis=1)
            factors[at] += moved
        return mw, factors

    def after(self, case: int, flows_mw: Floats, online: Flags, p_mw: Floats) -> Floats:
        """Every branch's MW after an outage."""
        outage, network = self._outages[case], self._network
        if lost := list(outage.units):
            share = self._weight_mw * online * self._sharing(lost)
            change_mw = p_mw[lost].sum() * share / max(share.sum(), 1e-9)
            change_mw[lost] = -p_mw[lost]
            flows_mw = flows_mw + network.added_mw(network.at_buses(change_mw))
        return flows_mw + flows_mw[list(outage.branches)] @ self._outage_factors(case)

    def _factors_of(self, case: int) -> Floats:
        return self._network.outage_factors(np.array(self._outages[case].branches, dtype=np.int64))

    def _sharing(self, lost: list[int]) -> Flags:
        island = self._island[self._grid.units.bus]
        sharing = np.isin(island, island[lost])
        sharing[lost] = False
        return sharing

    def _added(self, case: int, branch: int) -> int:
        outage, gate = self._outages[case], len(self.pairs)
        if gate == len(self._tables[0]):
            self._tables = [np.vstack([table, 0 * table]) for table in self._tables]
        branches, weights, factors, lost, sharing = (table[gate] for table in self._tables)
        terms = slice(1 + len(outage.branches))
        branches[terms] = branch, *outage.branches
        weights[terms] = 1.0, *self._outage_factors(case)[:, branch]
        factors[:] = self._network.unit_factors(sum_by(branches, weights, len(self._grid.branches)))
        if len(factors) > MANY_UNITS:  # only differences count, and most are next to nothing
            factors -= np.median(factors)
            factors[np.abs(factors) < LEAST_FACTOR] = 0.0
        if np.abs(self._shifted[:, branch]).max(initial=0.0) > BESIDE_SHIFTER:
            factors *= 2
        lost[list(outage.units)], sharing[:] = 1.0, self._sharing(list(outage.units))
        self.pairs.append((case, branch))
        return gate
