"""What all the hours of a grid share while they are secured."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from gridlab.grid.model import BASE_MVA, Flags, Floats, Grid
from gridlab.grid.outages import INTACT, Outage
from gridlab.steady.n1.listing import Monitoring
from gridlab.steady.n1.violations import post_outage_rating_mva
from gridlab.year.costs import MeritOrder
from gridlab.year.fleet import supports_voltage
from gridlab.year.linear import LinearNetwork
from gridlab.year.securing.breaches import INTACT_CASE
from gridlab.year.securing.gates import Gates
from gridlab.year.securing.judge import Judge
from gridlab.year.securing.sensitivity import VoltageSensitivity
from gridlab.year.settings import OperationSettings

DROOP_PU = 0.1  # of its voltage, for which a unit counts as giving its whole reactive range


class System:
    """Only the economic policy moves units by cost. The others move the fewest MW."""

    def __init__(
        self,
        grid: Grid,
        settings: OperationSettings,
        outages: Sequence[Outage],
        monitored: Monitoring,
        policy: str,
    ) -> None:
        self.grid, self.settings, self.outages = grid, settings, outages
        self.by_cost = policy == "economic"
        self.network, self.merit = LinearNetwork(grid), MeritOrder.of(grid, costs=self.by_cost)
        self.judge = Judge(grid, settings, outages, monitored, given=policy == "given")
        self.gates = Gates(grid, self.network, outages)
        self.voltages = VoltageSensitivity(grid, self.network)
        after_mva = np.where(monitored.branches, post_outage_rating_mva(grid), np.inf)
        self._ratings_mva, units = np.array([after_mva, grid.branches.rating_mva]), grid.units
        limits_mvar = np.clip(units.q_limits_mvar(units.p_min_mw[None]), -1e4, 1e4)[:, 0]
        self.reach_mvar = limits_mvar * supports_voltage(units)  # down and up, by unit
        self._regulates = sparse.eye_array(len(grid.buses), format="csr")[units.regulated_bus]

    def outage(self, case: int) -> Outage:
        return INTACT if case == INTACT_CASE else self.outages[case]

    def rating_mva(self, case: Any, branch: Any = slice(None)) -> Any:
        """Of one or more branches, in one case or in a case each."""
        return self._ratings_mva[1 * (case == INTACT_CASE), branch]

    def at_regulated(self, unit_values: Floats) -> Floats:
        """Summed by the bus that each unit regulates."""
        return unit_values @ self._regulates

    def stiffness_pu(self, online: Flags, outages: Sequence[Outage]) -> Floats:
        """For each outage, by bus: the Mvar that its regulators add as its voltage falls."""
        range_mvar = (self.reach_mvar[1] - self.reach_mvar[0]) * online
        for row, outage in enumerate(outages):
            if outage.units:
                range_mvar[row, list(outage.units)] = 0.0
        at_buses = self.at_regulated(range_mvar)
        at_buses[:, self.grid.compensators.regulated_bus] += BASE_MVA
        return at_buses / BASE_MVA / DROOP_PU
