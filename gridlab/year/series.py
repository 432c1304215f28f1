"""A year's hourly inputs, matched to one grid."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from gridlab.grid.model import Floats, Integers


@dataclass(frozen=True, kw_only=True)
class Series:
    """Load, availability and any dispatch of the user's, with a row per hour.

    Load stays as compact as it was given: bus `i` draws `load_share[i]` of column
    `load_column[i]`, and keeps the case's load where that column is -1.
    """

    time: pd.DatetimeIndex
    load_mw: Floats
    load_column: Integers
    load_share: Floats
    available_units: Integers  # the unit behind each column of `available_mw`
    available_mw: Floats
    dispatched_units: Integers  # the same for `dispatch_mw`; empty if gridlab is to dispatch
    dispatch_mw: Floats
    online_at_zero: bool = False  # a unit dispatched at 0 MW stays as the case has it
    reactive_buses: Integers = field(default_factory=lambda: np.zeros(0, dtype=np.int64))
    load_mvar: Floats | None = None  # at those buses; the others follow a power factor
    synthetic: bool = False

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, hours: slice | Integers) -> Self:
        return replace(
            self,
            time=self.time[hours],
            load_mw=self.load_mw[hours],
            available_mw=self.available_mw[hours],
            dispatch_mw=self.dispatch_mw[hours],
            load_mvar=None if self.load_mvar is None else self.load_mvar[hours],
        )
