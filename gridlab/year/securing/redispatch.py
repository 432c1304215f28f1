"""One hour's cheapest starts, redispatch and curtailment within its limits."""

from dataclasses import dataclass

import numpy as np

from gridlab.grid.model import Flags, Floats, Integers
from gridlab.year.costs import MEDIAN_PRICE
from gridlab.year.fleet import Offers
from gridlab.year.islands import islands_of
from gridlab.year.programme import Solver
from gridlab.year.securing.plant import Plant
from gridlab.year.securing.system import System

# Of each MW away from the schedule, beside its cost; and where costs do not count.
MOVE_PRICE, ANCHORED_MOVE_PRICE = 0.05 * MEDIAN_PRICE, 0.4 * MEDIAN_PRICE
STOP_PRICE = 10 * MEDIAN_PRICE
BALANCE_PRICE = 1e4 * MEDIAN_PRICE
NO_LOAD_SHARE = 0.3  # of the cost of a unit's least output, which that output does not save
USEFUL_HOURS = 4  # that a start is paid for by
NEAR_MW = 10.0  # a limit that is nearer than this is in the programme from the first
LEAST_MW = 1e-2


@dataclass(frozen=True, kw_only=True)
class Limits:
    """Each holds `by_output @ p_mw − by_capacity @ online capacity` to `most_mw`, at a price."""

    by_output: Floats
    by_capacity: Floats
    most_mw: Floats
    price: Floats  # of each MW beyond


class Redispatcher:
    def __init__(self, system: System, offers: Offers, plant: Plant) -> None:
        grid, merit = system.grid, system.merit
        self._merit, self._offers, self._plant, self._solver = merit, offers, plant, Solver()
        self._islands = np.array([island.units for island in islands_of(grid)], dtype=float)
        self._by_name = np.argsort(grid.units.name)
        # Uneven, so that twin units never tie, and by name: positions in the file must not count.
        uneven = np.random.default_rng(0).uniform(1.0, 1.01, len(grid.units))
        self._move_price = (MOVE_PRICE if system.by_cost else ANCHORED_MOVE_PRICE) * uneven[
            np.argsort(self._by_name)
        ]
        self._run_price = NO_LOAD_SHARE * merit.floor_price + merit.start_price / USEFUL_HOURS

    def dispatch(
        self, hour: int, online: Flags, scheduled_mw: Floats, total_mw: Floats, limits: Limits
    ) -> tuple[Floats, Floats]:
        """The outputs, and how far each limit is still passed. `online` follows the plant.

        The outputs of each island add up to its `total_mw`.
        """
        offers, plant, by_name = self._offers, self._plant, self._by_name
        lower_mw, upper_mw = offers.lower_mw[hour], offers.upper_mw[hour]
        capacity_mw, watched = offers.capacity_mw[hour], np.zeros(len(limits.price), dtype=bool)
        floor_mw = np.where(scheduled_mw != 0, np.minimum(lower_mw, scheduled_mw), lower_mw)
        anchor_mw = np.maximum(scheduled_mw, floor_mw)
        while True:
            start_mw = anchor_mw * online
            most_mw = limits.most_mw + limits.by_capacity @ (capacity_mw * online)
            excess_mw = limits.by_output @ start_mw - most_mw
            watched |= (excess_mw > -NEAR_MW) & (limits.price > 0)
            columns = self._columns(hour, online, floor_mw, start_mw, upper_mw, excess_mw[watched])
            unit, output, capacity, width_mw, price = columns
            matrix = limits.by_output[watched][:, unit] * output
            matrix -= limits.by_capacity[watched][:, unit] * capacity
            taken_mw = self._solve(
                np.vstack([self._islands[:, unit] * output, matrix]),
                np.concatenate([total_mw - self._islands @ start_mw, -excess_mw[watched]]),
                width_mw,
                price,
                limits.price[watched],
            )
            p_mw = start_mw + np.bincount(unit, taken_mw * output, len(online))
            called_mw = np.bincount(unit, taken_mw * capacity, len(online))
            excess_mw = limits.by_output @ p_mw - most_mw - limits.by_capacity @ called_mw
            if (passed := (excess_mw > LEAST_MW) & (limits.price > 0) & ~watched).any():
                watched |= passed
            elif called_mw.max() > LEAST_MW:  # each start may make the last one needless
                least_mw = np.clip(capacity_mw / 2 - LEAST_MW, LEAST_MW, called_mw.max() - 1e-6)
                for one in by_name[(called_mw >= least_mw)[by_name]].tolist():
                    plant.start(hour, one, Redispatcher)
            elif (under_mw := (floor_mw - p_mw) * online).max() > LEAST_MW:
                plant.stop(
                    hour, int(by_name[np.round(under_mw, 6)[by_name].argmax()]), Redispatcher
                )
            else:
                return np.clip(p_mw, floor_mw, np.maximum(upper_mw, start_mw)) * online, excess_mw

    def _columns(
        self,
        hour: int,
        online: Flags,
        floor_mw: Floats,
        start_mw: Floats,
        upper_mw: Floats,
        excess_mw: Floats,
    ) -> tuple[Integers, Floats, Floats, Floats, Floats]:
        """Each move's unit, the output and capacity that a MW of it adds, its size and its price.

        No move pays for itself, so the schedule stands unless a limit says otherwise.
        """
        merit, plant = self._merit, self._plant
        below_mw = merit.widths_mw(floor_mw * online, start_mw)
        above_mw = merit.widths_mw(start_mw, upper_mw * online)
        margin = np.searchsorted(np.cumsum(below_mw + above_mw), below_mw.sum() - LEAST_MW)
        marginal = merit.price[min(margin, len(below_mw) - 1)]
        down, up = np.flatnonzero(below_mw > 1e-6), np.flatnonzero(above_mw > 1e-6)
        ones = np.ones(len(merit.unit))
        falls = -np.minimum(merit.price[down], marginal)
        rises = np.maximum(merit.price[up], marginal)
        parts = [
            (merit.unit[down], -ones[down], 0 * falls, below_mw[down], falls),
            (merit.unit[up], ones[up], 0 * rises, above_mw[up], rises),
        ]
        if online.sum() > 1:
            stop = np.flatnonzero(plant.stoppable[hour] & (floor_mw > 0))
            parts.append((stop, -ones[stop], 0.0 * stop, floor_mw[stop], STOP_PRICE * ones[stop]))
        short_mw = np.maximum(start_mw - upper_mw, 0).sum()
        idle = np.flatnonzero(plant.idle[hour])
        size_mw = self._offers.capacity_mw[hour, idle]
        useful_mw = np.minimum(size_mw, max(3 * excess_mw.max(initial=short_mw), NEAR_MW))
        run = self._run_price[idle] / useful_mw + NO_LOAD_SHARE * MEDIAN_PRICE / 3
        energy = np.maximum(merit.average_price[idle], marginal)
        for output in (np.maximum(floor_mw[idle], 0.0) / size_mw, upper_mw[idle] / size_mw):
            parts.append((idle, output, ones[idle], size_mw, run + energy * output))
        unit, output, capacity, width_mw, price = map(np.concatenate, zip(*parts, strict=True))
        return unit, output, capacity, width_mw, price + self._move_price[unit]

    def _solve(
        self, matrix: Floats, most_mw: Floats, width_mw: Floats, price: Floats, beyond: Floats
    ) -> Floats:
        """The first rows are the islands' balances."""
        islands, each_row = len(self._islands), np.eye(len(matrix))
        matrix = np.hstack([matrix, each_row[:, :islands], -each_row])
        price = np.concatenate([price, [BALANCE_PRICE] * 2 * islands, beyond])
        upper = np.concatenate([width_mw, [np.inf] * (islands + len(matrix))])
        least_mw = np.concatenate([most_mw[:islands], [-np.inf] * len(beyond)])
        columns = np.zeros(len(price)), upper
        return self._solver.minimise(price, columns, (least_mw, most_mw), matrix)[: len(width_mw)]
