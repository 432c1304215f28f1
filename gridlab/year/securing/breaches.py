"""Violations of the operating criteria."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from gridlab.grid.model import Flags, Floats, Integers, Table
from gridlab.steady.n1.violations import POINTS

INTACT_CASE = -1
AIM = 0.99  # of a rating, for an action on its overload
CASES_A_SUBJECT = 2  # of the outages that take one element past a limit, that are followed


class Kind(IntEnum):
    """The first five are in the order of the monitor's."""

    OVERLOAD = 0
    LOW_VOLTAGE = 1
    HIGH_VOLTAGE = 2
    VOLTAGE_DROP = 3
    VOLTAGE_RISE = 4
    RESERVE = 5
    CAPACITY = 6  # for the load and the losses
    SURPLUS = 7  # of the units' least outputs over the load
    MARGIN = 8
    CONTROLS_STOPPED = 9  # since their next step has no solution
    NO_SOLUTION = 10


_POINTS = np.r_[POINTS, 1.0, 1.0, 1.0, -1000.0, 9e5, 1e6]


class Subject(NamedTuple):
    """What is chased in an hour. An element's violations after all outages are one."""

    intact: bool
    kind: int
    element: int  # or below zero the outage, where there is no element


class Breach(NamedTuple):
    """A row of `Breaches`."""

    hour: int
    case: int
    kind: int
    element: int
    value: float
    limit: float
    bus: int
    mvar: float

    @property
    def subject(self) -> Subject:
        element = self.element if self.element >= 0 else -2 - self.case
        return Subject(self.case == INTACT_CASE, self.kind, element)


@dataclass(frozen=True, kw_only=True)
class Breaches(Table):
    """A row for each criterion that an element fails, in the intact grid or after an outage."""

    hour: Integers
    case: Integers  # the outage, or INTACT_CASE
    kind: Integers
    element: Integers  # a branch, a bus, a unit or an island, by kind; −1 for the outage itself
    value: Floats  # per cent, p.u., MW or λ
    limit: Floats
    bus: Integers  # of an overload: the end with the higher flow
    mvar: Floats  # into the branch there

    @classmethod
    def of(cls, *columns: Any) -> Self:
        """From the first three columns, or more. A number stands for a whole column."""
        whole: Any = np.broadcast_arrays(*columns, *(-1, 1.0, 0.0, -1, 0.0)[len(columns) - 3 :])
        return cls.of_columns(**dict(zip(cls.__dataclass_fields__, whole, strict=True)))

    def points(self) -> Floats:
        """Of severity, as outages are ranked by."""
        return _POINTS[self.kind] * (self.value - self.limit)

    def is_of_voltage(self) -> Flags:
        return (self.kind > Kind.OVERLOAD) & (self.kind < Kind.RESERVE)

    def rows(self) -> Iterator[Breach]:
        return map(
            Breach._make, zip(*(column.tolist() for column in vars(self).values()), strict=True)
        )

    def place_in_subject(self) -> Integers:
        """For each row, the number of rows before it that have its hour and subject."""
        element = np.where(self.element >= 0, self.element, -2 - self.case)
        keys = [self.hour, self.case == INTACT_CASE, self.kind, element]
        return pd.Series(self.hour).groupby(keys).cumcount().to_numpy()

    def at(self, rows: Integers) -> Self:
        """With the hours counted in the table that these rows were taken from."""
        return replace(self, hour=rows[self.hour])
