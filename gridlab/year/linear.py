"""The DC model of the network. It only steers an operator's actions: the AC solver judges."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from gridlab.grid.islands import island_of_bus
from gridlab.grid.model import BASE_MVA, Floats, Grid, Integers


def sum_by(groups: Integers, values: Floats, count: int) -> Floats:
    return np.asarray(np.bincount(groups, values, count), dtype=float)


class LinearNetwork:
    """Tables have a row per hour."""

    def __init__(self, grid: Grid) -> None:
        branches, self._grid, self._island = grid.branches, grid, island_of_bus(grid)
        impedance = branches.series_impedance_pu()
        self.reactance_pu = np.where(impedance.imag == 0, np.abs(impedance), impedance.imag)
        self._susceptance = branches.in_service / (self.reactance_pu * branches.tap_ratio)
        self._shift_mw = -self._susceptance * np.radians(branches.shift_deg) * BASE_MVA
        each_bus = sparse.eye_array(len(grid.buses), format="csr")
        self._incidence = each_bus[branches.from_bus] - each_bus[branches.to_bus]
        self._halves, self._unit_bus = abs(self._incidence) / 2, each_bus[grid.units.bus]
        # Injections always balance, so nothing flows in these ties to earth. They fix the angles.
        by_number, earth = np.argsort(grid.buses.number), np.zeros(len(grid.buses))
        lowest = by_number[np.unique(self._island[by_number], return_index=True)[1]]
        earth[lowest] = np.abs(self._susceptance).max(initial=1.0)
        matrix = self._incidence.T @ sparse.diags_array(self._susceptance) @ self._incidence
        self._angles = splu(
            (matrix + sparse.diags_array(earth)).tocsc(),
            permc_spec="MMD_AT_PLUS_A",
            options={"SymmetricMode": True},
        )
        self.elimination_place = self._angles.perm_c.astype(
            np.int64
        )  # by bus: one with little fill

    def at_buses(self, unit_values: Floats) -> Floats:
        return unit_values @ self._unit_bus

    def at_ends(self, branch_values: Floats) -> Floats:
        """Summed by bus, half at each end."""
        return branch_values @ self._halves

    def flows_mw(self, injection_mw: Floats) -> Floats:
        """Each branch's flow out of its from end."""
        return self.added_mw(injection_mw - self._shift_mw @ self._incidence) + self._shift_mw

    def balanced_flows_mw(self, unit_p_mw: Floats, load_mw: Floats) -> Floats:
        """The loads take up each island's imbalance, as if it were lost on the way to them."""
        injection_mw = self.at_buses(unit_p_mw) - load_mw - other_demand_mw(self._grid)
        for inside in self._island == np.unique(self._island)[:, None]:
            weight = (np.abs(load_mw) + 1e-9) * inside
            imbalance_mw = (injection_mw * inside).sum(axis=1, keepdims=True)
            injection_mw -= imbalance_mw * weight / weight.sum(axis=1, keepdims=True)
        return self.flows_mw(injection_mw)

    def added_mw(self, injection_mw: Floats) -> Floats:
        """What these further injections add to the flows."""
        return (self._incidence @ self._angles.solve(injection_mw.T)).T * self._susceptance

    def losses_mw(self, flows_mw: Floats) -> Floats:
        """By bus, the series losses at 1 p.u. and unity power factor."""
        resistance = np.maximum(self._grid.branches.impedance_pu.real, 0.0)
        return self.at_ends(resistance * flows_mw**2 / BASE_MVA)

    def unit_factors(self, weights: Floats) -> Floats:
        """For each MW from each unit, the change in a weighted sum of the flows."""
        angles = self._angles.solve((weights * self._susceptance) @ self._incidence)
        return angles[self._grid.units.bus]

    def outage_factors(self, opened: Integers) -> Floats:
        """For each opened branch, the share of its flow that every branch takes over.

        A branch that only leads to buses that are cut off passes on nothing.
        """
        across = self.added_mw(self._incidence[opened].toarray())
        left, sizes, right = np.linalg.svd(np.eye(len(opened)) - across[:, opened])
        kept = sizes > 1e-9
        factors = (right[kept].T / sizes[kept]) @ left[:, kept].T @ across
        factors[:, opened] = -np.eye(len(opened))
        return factors


def other_demand_mw(grid: Grid) -> Floats:
    """What each bus draws besides its load: its shunt at 1 p.u., and its DC links."""
    return grid.buses.shunt_mw - grid.link_injection_mva().real
