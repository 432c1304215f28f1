"""What a policy is given, and the schedule that it makes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gridlab.grid.model import Flags, Floats, Grid, Integers, Table
from gridlab.grid.points import OperatingPoints
from gridlab.year.fleet import Offers, hourly_offers
from gridlab.year.islands import islands_of
from gridlab.year.linear import LinearNetwork, other_demand_mw
from gridlab.year.series import Series, bus_loads
from gridlab.year.settings import OperationSettings

CELLS_AT_ONCE = 500_000  # hours times buses, which bounds the memory taken
MOST_LOSS_SHARE = 0.1  # of the load: a DC estimate above this is of flows that no grid carries


@dataclass(frozen=True, kw_only=True)
class Schedule(Table):
    """A row per hour and a column per unit."""

    day: Integers  # by hour: a label of those that are secured together
    online: Flags
    p_mw: Floats
    lower_mw: Floats  # between these, an hour may change and still keep to ramps and stored energy
    upper_mw: Floats
    in_reserve: Flags  # the further units that cover the largest loss
    barred: Flags  # by their minimum times, from being started

    def narrowed(self, offers: Offers) -> Offers:
        """The offers that are left to each hour on its own."""
        return replace(
            offers,
            lower_mw=self.lower_mw,
            upper_mw=self.upper_mw,
            online=self.online & ~offers.startable,
            spillable=offers.spillable & (self.lower_mw > 0),
        )

    def restored(self, points: OperatingPoints) -> tuple[OperatingPoints, Flags]:
        """An infeasible hour is stored with no unit on. It gets its schedule, and is flagged."""
        lost = points.unit_online.sum(axis=1, keepdims=True) == 0
        online = np.where(lost, self.online, points.unit_online)
        p_mw = np.where(lost, self.p_mw, points.unit_p_mw)
        return replace(points, unit_online=online, unit_p_mw=p_mw), lost[:, 0]


class Outlook:
    """A whole year's loads and offers. Loads by bus are worked out a few hours at a time."""

    def __init__(self, grid: Grid, series: Series, settings: OperationSettings) -> None:
        self.grid, self.series, self.settings = grid, series, settings
        self.islands = islands_of(grid)
        offers, totals = [], []
        for rows, load_mw in self.loads_mw():
            offers.append(hourly_offers(grid, series[rows], settings, load_mw))
            totals.append(self.by_island(load_mw))
        self.offers, self.load_mw = Offers.concatenate(offers), np.concatenate(totals)
        self.demand_mw = self.load_mw + self.by_island(other_demand_mw(grid)[None])

    def blocks(self) -> list[slice]:
        size = max(1, CELLS_AT_ONCE // len(self.grid.buses))
        return [slice(first, first + size) for first in range(0, len(self.series) or 1, size)]

    def loads_mw(self) -> Iterator[tuple[slice, Floats]]:
        for rows in self.blocks():
            yield rows, bus_loads(self.grid, self.series[rows], self.settings)[0]

    def by_island(self, bus_values: Floats) -> Floats:
        return np.stack([island.of_buses(bus_values) for island in self.islands], axis=1)

    def losses_mw(self, p_mw: Floats) -> Floats:
        """By hour and island, in the DC model."""
        network = self._network
        parts = [
            self.by_island(network.losses_mw(network.balanced_flows_mw(p_mw[rows], load_mw)))
            for rows, load_mw in self.loads_mw()
        ]
        return np.minimum(np.concatenate(parts), MOST_LOSS_SHARE * np.abs(self.load_mw))

    @cached_property
    def _network(self) -> LinearNetwork:
        return LinearNetwork(self.grid)
