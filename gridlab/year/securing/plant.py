"""Starting and stopping units in hours that have been scheduled."""

from collections import defaultdict
from collections.abc import Hashable

import numpy as np

from gridlab.grid.model import Flags, Grid, Integers
from gridlab.year.fleet import TOLERANCE_MW
from gridlab.year.hours import Hours
from gridlab.year.islands import islands_of
from gridlab.year.policy.runs import least_hours, run_around


class Plant:
    """It changes which units are online in `hours`, and notes the hours to dispatch again.

    With no `day`, each hour stands alone and minimum times do not count.
    """

    def __init__(
        self, grid: Grid, hours: Hours, day: Integers | None, barred: Flags | bool
    ) -> None:
        self._hours, self._online = hours, hours.points.unit_online
        self._islands = [island.units for island in islands_of(grid)]
        self._up, self._down = least_hours(grid.units)
        if day is None:
            day, self._up = np.arange(len(hours)), np.ones_like(self._up)
            self._down = self._up
        self.day = day
        self._first, self._last = (np.searchsorted(day, day, side) for side in ("left", "right"))
        self._free, self._kept = (
            hours.offers.startable & np.logical_not(barred),
            self._online.copy(),
        )
        self.idle = self._free & ~self._online  # and may start
        quick = (np.maximum(self._up, self._down) == 1) | (self._last - self._first == 1)[:, None]
        unramped = hours.offers.lower_mw <= np.maximum(grid.units.p_min_mw, 0.0) + TOLERANCE_MW
        self.stoppable = self._free & self._online & quick & unramped
        self.changed = np.zeros(len(hours), dtype=bool)
        self._stops = defaultdict[tuple[int, Hashable], list[int]](list)
        # By the first row of a day: the hour, unit and purpose of each start.
        self._starts = defaultdict[int, list[tuple[int, int, Hashable]]](list)

    def add(self, units: Flags | bool) -> None:
        """Start these for good, by hour and unit. They keep to their minimum times already."""
        units = np.broadcast_to(units, self._online.shape)
        self._online |= units
        self._kept |= units
        self.idle &= ~units
        self.changed |= units.any(axis=1)

    def start(self, hour: int, unit: int, purpose: Hashable) -> bool:
        """For as long as it must run. It fails if the load has no room for its least output."""
        rows, offers = self._run(hour, unit), self._hours.offers
        own = next(units for units in self._islands if units[unit])
        room_mw = self._hours.points.unit_p_mw[rows] - offers.lower_mw[rows] * self._online[rows]
        fits = self._free[rows, unit] & (
            room_mw @ own >= offers.lower_mw[rows, unit] - TOLERANCE_MW
        )
        self.idle[hour, unit] = False
        if started := bool((fits | self._online[rows, unit]).all()):
            self._online[rows, unit] = self.changed[rows] = True
            self.idle[rows, unit] = False
            self._starts[self._first[hour]].append((hour, unit, purpose))
        return started

    def withdraw(self, hour: int, purpose: Hashable) -> None:
        """Take back the starts and stops that were made for this."""
        if stopped := self._stops.pop((hour, purpose), None):
            self._online[hour, stopped] = self._kept[hour, stopped] = self.changed[hour] = True
        day, starts = slice(self._first[hour], self._last[hour]), self._starts[self._first[hour]]
        for unit in {unit for at, unit, why in starts if (at, why) == (hour, purpose)}:
            starts[:] = [start for start in starts if start != (hour, unit, purpose)]
            before, column = self._online[day, unit].copy(), self._online[day, unit]
            column[:] = self._kept[day, unit]
            for at in (at for at, other, _ in starts if other == unit):
                if not self._online[at, unit]:
                    self._online[self._run(at, unit), unit] = True
            if (column & ~before).any():  # what is left of a run would need other hours
                column[:] = before
            self.idle[day, unit] |= before & ~column
            self.changed[day] |= before != column

    def start_regardless(self, hour: int) -> bool:
        """Load is served before minimum times are kept. The unit with the least minimum starts."""
        offers = self._hours.offers
        idle = np.flatnonzero(offers.startable[hour] & ~self._online[hour])
        if len(idle):
            unit = idle[np.argmin(offers.lower_mw[hour, idle])]
            self._online[hour, unit] = self._kept[hour, unit] = self.changed[hour] = True
            self.idle[hour, unit] = False
        return bool(len(idle))

    def stop(self, hour: int, unit: int, purpose: Hashable) -> None:
        self._online[hour, unit] = self._kept[hour, unit] = self.stoppable[hour, unit] = False
        self.changed[hour] = True
        self._stops[hour, purpose].append(unit)

    def may_return(self, hour: int, online: Flags) -> bool:
        """Whether the hour alone may have these units online again."""
        slow = np.maximum(self._up, self._down) > 1
        return bool((self._online[hour] == online)[slow].all())

    def _run(self, hour: int, unit: int) -> slice:
        first = self._first[hour]
        column = self._online[first : self._last[hour], unit].tolist()
        run = run_around(column, hour - first, self._up[unit], self._down[unit])
        return slice(first + run.start, first + run.stop)
