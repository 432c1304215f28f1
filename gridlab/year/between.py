"""N-1-1: what an operator does between a first outage and the second."""

from collections.abc import Sequence

import numpy as np

from gridlab.grid.model import Grid
from gridlab.grid.outages import Outage
from gridlab.grid.points import OperatingPoints
from gridlab.steady.n1.listing import Monitoring
from gridlab.steady.n1.pairs import together
from gridlab.year.fleet import hourly_offers, policy_of, security_of
from gridlab.year.hours import Hours
from gridlab.year.securing.breaches import Kind
from gridlab.year.securing.chase import Chase
from gridlab.year.securing.orders import Orders
from gridlab.year.securing.system import System
from gridlab.year.series import Series
from gridlab.year.settings import OperationSettings


def readjusted(
    grid: Grid,
    series: Series,
    settings: OperationSettings,
    points: OperatingPoints,
    first: Outage,
    seconds: Sequence[Outage],
    monitored: Monitoring,
) -> OperatingPoints:
    """The points with the set-points and outputs that secure them again once `first` is lost.

    There is no time to start a unit. Hours that were not secured stay as they are.
    """
    if security_of(series, settings) != "n-1":
        return points
    pairs, adds = together(grid, first, seconds)
    outages = [first, *(pair for pair, new in zip(pairs, adds, strict=True) if new)]
    system = System(grid, settings, outages, monitored, policy_of(grid.units, series, settings))
    hours = Hours.solved_at(grid, hourly_offers(grid, series, settings, points.load_mw), points)
    rows, usual = np.flatnonzero(hours.solved), np.arange(len(outages)) == 0

    def chased(kind: int, intact: bool) -> bool:
        """A deviation here would be from before both outages."""
        return not intact and kind not in (Kind.VOLTAGE_DROP, Kind.VOLTAGE_RISE)

    tiled = np.tile(usual, (len(rows), 1))
    orders = Orders(chased=chased, usual=tiled, watched=usual | True, barred=True)
    adjusted = Chase(system, hours[rows], orders).run().hours
    hours[rows[adjusted.solved]] = adjusted[adjusted.solved]
    return hours.points
