"""The islands of a grid, each of which has to balance itself."""

from dataclasses import dataclass

import numpy as np

from gridlab.grid.islands import island_of_bus
from gridlab.grid.model import Flags, Floats, Grid


@dataclass(frozen=True, kw_only=True)
class Island:
    where: str  # to follow a message; empty if the grid has no other island
    buses: Flags
    units: Flags

    def of_buses(self, values: Floats) -> Floats:
        """The sum over its buses, in each row."""
        return np.where(self.buses, values, 0.0).sum(axis=-1)

    def of_units(self, values: Floats) -> Floats:
        return np.where(self.units, values, 0.0).sum(axis=-1)


def islands_of(grid: Grid) -> list[Island]:
    """In the order of a solution's slacks."""
    label, buses, found = island_of_bus(grid), grid.buses, []
    for inside in label == np.unique(label)[:, None]:
        reference = buses.number[inside & buses.is_reference].min()
        where = "" if inside.all() else f" in the island of bus {reference}"
        found.append(Island(where=where, buses=inside, units=inside[grid.units.bus]))
    return found
