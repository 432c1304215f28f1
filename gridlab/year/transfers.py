"""Limits on what one part of a grid sends to the rest, which keep it in step through a fault."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from gridlab.grid.model import Flags
from gridlab.steady.solution import Solution

Described = tuple[str, str, float, float]

_LEAST_SIZE = 0.25  # of the largest machine
_MET_WITHIN = 0.5  # of its cut: a limit that a dispatch misses by more is out of reach


@dataclass(frozen=True, kw_only=True)
class Transfer:
    """Out of one side of a swing. Each method takes one solved hour."""

    buses: Flags
    units: Flags  # running or not
    largest_mw: float  # the output of the largest machine that swings against the rest

    def output_mw(self, hour: Solution) -> float:
        return float(hour.points.unit_p_mw[0] @ self.units)

    def export_mw(self, hour: Solution) -> float:
        return self.output_mw(hour) - float(hour.points.load_mw[0] @ self.buses)

    def is_plant(self, hour: Solution) -> bool:
        """Whether a planner would limit its units, and not the ties."""
        places = set(hour.grid.units.bus[self.units & hour.points.unit_online[0]])
        return len(places) == 1 or not hour.points.load_mw[0, self.buses].any()

    def size_mw(self, hour: Solution) -> float:
        """What it is cut by shares of. A tie's flow can be near zero, and still need a cut."""
        if self.is_plant(hour):
            return abs(self.output_mw(hour))
        return max(abs(self.export_mw(hour)), _LEAST_SIZE * self.largest_mw)

    def described(self, before: Solution, after: Solution) -> Described:
        """A `plant` or a `tie`, its elements, and their MW in the two hours."""
        units, branches = before.grid.units, before.grid.branches
        sending = self.units & (before.unit_running()[0] | after.unit_running()[0])
        if self.is_plant(before) and self.is_plant(after):
            old, new = (float(hour.unit_p_mw()[0] @ sending) for hour in (before, after))
            return "plant", ", ".join(sorted(units.name[sending])), old, new
        inside = self.buses[branches.from_bus]
        ties = np.flatnonzero(branches.in_service & (inside != self.buses[branches.to_bus]))
        old, new = (
            float(np.where(inside[ties], *hour.branch_flows_mva(ties)).real.sum())
            for hour in (before, after)
        )
        return "tie", ", ".join(sorted(branches.name[ties])), old, new


class Instability(NamedTuple):
    cause: str
    transfer: Transfer | None = None  # if it is known which machines swing against which


class TransferLimit(NamedTuple):
    transfer: Transfer
    most_mw: float  # of the output of its units
    cut_mw: float


class TransferLimits(dict[bytes, TransferLimit]):
    """One hour's."""

    def tighten(self, hour: Solution, transfers: list[Transfer], share: float) -> bool:
        """Cut each by a share of its size. Say whether there is any hope in that."""
        for limit in self.values():
            if limit.transfer.output_mw(hour) > limit.most_mw + _MET_WITHIN * limit.cut_mw:
                return False
        for transfer in transfers:
            cut_mw = share * transfer.size_mw(hour)
            most_mw = transfer.output_mw(hour) - cut_mw
            self[transfer.units.tobytes()] = TransferLimit(transfer, most_mw, cut_mw)
        return bool(transfers)


def limit_table(time: pd.DatetimeIndex, rows: Sequence[tuple[int, Described]] = ()) -> pd.DataFrame:
    """For some of these hours, the plants and ties to limit: their MW as operated, and as cured."""
    types = {"time": int, "kind": "string", "element": "string", "mw": float, "limit_mw": float}
    table = pd.DataFrame([(k, *own) for k, own in rows], columns=list(types)).astype(types)
    table = table.drop_duplicates(["time", "element"], ignore_index=True)
    return table.assign(time=time[table["time"]])
