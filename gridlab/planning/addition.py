"""A direction in which MW are added to an hour, and which units make way for them."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from gridlab.errors import InputError
from gridlab.grid.islands import island_of_bus
from gridlab.grid.model import Flags, Floats, Grid, UnitKind
from gridlab.grid.points import OperatingPoints
from gridlab.planning.edits import edited_grid, real_bus
from gridlab.planning.variant import Change
from gridlab.planning.varied import ReadUnit
from gridlab.steady.direction import Direction
from gridlab.year.fleet import Offers
from gridlab.year.series import mvar_per_mw

USUAL_POWER_FACTOR = 0.95
PLANT = "the new plant"


@dataclass(frozen=True, kw_only=True)
class Addition:
    """Load or generation at a bus, or a transfer. No unit is started or stopped for it.

    The online dispatchable units rise in proportion to their room. All units that can be lowered,
    wind and sun too, give way in proportion to their output above its minimum. That of an
    external grid may be an export.
    """

    kind: Literal["load", "generation", "transfer"]
    bus: int = 0
    power_factor: float = USUAL_POWER_FACTOR  # of load, lagging; generation makes no Mvar
    from_areas: tuple[str, ...] = ()
    to_areas: tuple[str, ...] = ()

    def __str__(self) -> str:
        if self.kind == "transfer":
            return f"transfer from {', '.join(self.from_areas)} to {', '.join(self.to_areas)}"
        return f"{self.kind} at bus {self.bus}"

    def check(self, grid: Grid) -> None:
        if not 0.5 <= self.power_factor <= 1:
            raise InputError(f"The power factor must be from 0.5 to 1; got {self.power_factor:g}.")
        if self.kind != "transfer":
            real_bus(grid, self.bus)
            return
        Direction("transfer", self.from_areas, self.to_areas).check(grid)
        rising, falling = self._movers(grid)
        if not falling.any():
            raise InputError(f"The {self} moves nothing: no unit can be lowered where it ends.")
        if len(np.unique(island_of_bus(grid)[grid.units.bus[rising | falling]])) > 1:
            raise InputError(f"The areas of the {self} are not all in one AC island.")

    def connected(self, grid: Grid, points: OperatingPoints) -> tuple[Grid, OperatingPoints]:
        """With the plant, if there is one, as the last unit and at no output."""
        if self.kind != "generation":
            return grid, points
        plant = ReadUnit(bus=self.bus, name=PLANT, kind=UnitKind.WIND, available_mw=())
        online, idle = np.ones((len(points), 1), dtype=bool), np.zeros((len(points), 1))
        return edited_grid(grid, Change(add_unit=(plant,))), replace(
            points,
            unit_online=np.hstack([points.unit_online, online]),
            unit_p_mw=np.hstack([points.unit_p_mw, idle]),
        )

    def shares(
        self, grid: Grid, points: OperatingPoints, offers: Offers
    ) -> tuple[Floats, Floats, Floats]:
        """Each unit's change for a MW, and the MW that the units can rise by and can fall by."""
        rising, falling = self._movers(grid)
        up_mw = (offers.capacity_mw - points.unit_p_mw).clip(0) * (points.unit_online & rising)
        exports = grid.units.kind == UnitKind.EXTERNAL
        least_mw = np.where(exports, offers.lower_mw, offers.lower_mw.clip(0))
        down_mw = (points.unit_p_mw - least_mw).clip(0) * (points.unit_online & falling)
        most_up_mw, most_down_mw = up_mw.sum(axis=1), down_mw.sum(axis=1)
        share = up_mw / most_up_mw.clip(1e-9)[:, None] - down_mw / most_down_mw.clip(1e-9)[:, None]
        share[:, -1] += self.kind == "generation"
        most_up_mw[:] = np.inf if self.kind == "generation" else most_up_mw
        most_down_mw[:] = np.inf if self.kind == "load" else most_down_mw
        return share, most_up_mw, most_down_mw

    def added(
        self, grid: Grid, points: OperatingPoints, share: Floats, mw: Floats
    ) -> OperatingPoints:
        drawn_mw = np.zeros_like(points.load_mw)
        if self.kind == "load":
            drawn_mw[:, real_bus(grid, self.bus)] = mw
        return replace(
            points,
            load_mw=points.load_mw + drawn_mw,
            load_mvar=points.load_mvar + drawn_mw * mvar_per_mw(self.power_factor),
            unit_p_mw=points.unit_p_mw + share * mw[:, None],
        )

    def _movers(self, grid: Grid) -> tuple[Flags, Flags]:
        """The units that may rise, and those that may fall."""
        units = grid.units
        if self.kind == "transfer":
            area = grid.buses.area[units.bus]
            rising, falling = np.isin(area, self.from_areas), np.isin(area, self.to_areas)
        else:
            island = island_of_bus(grid)
            near = island[units.bus] == island[real_bus(grid, self.bus)]
            rising, falling = near & (self.kind == "load"), near & (self.kind == "generation")
        lowered = units.available & ~np.isin(units.kind, (UnitKind.STORAGE, UnitKind.NUCLEAR))
        return rising & units.dispatchable, falling & lowered
