"""Faults, as one array per attribute. Buses and branches are positions in one grid."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import lru_cache
from itertools import product
from typing import Any, Self, get_args

import numpy as np
import pandas as pd

from gridlab.dynamics.settings import LONGEST_FAULT_S, DynamicsSettings, FaultKind
from gridlab.errors import InputError
from gridlab.grid.model import Floats, Grid, Integers, Texts
from gridlab.grid.names import Element, find_element, names_to_end_first

NONE = -1


@dataclass(frozen=True, kw_only=True)
class Faults:
    """Each is at a bus or along a branch, begins at time zero, and clears after its duration."""

    bus: Integers  # NONE for a fault along a branch
    branch: Integers  # NONE for a fault at a bus
    position: Floats  # along the branch, from 0 at its from end to 1
    kind: Texts
    duration_s: Floats  # zero for no fault, which leaves only the trip
    reactance_pu: Floats  # of the fault itself, on 100 MVA
    trip: Integers  # the branch that opens as the fault clears, or NONE

    def __post_init__(self) -> None:
        if strange := set(self.kind.tolist()) - set(get_args(FaultKind)):
            raise InputError(f"A fault is three_phase or single_phase; got {min(strange)!r}.")
        _require_range("position along its line", self.position, 1.0, "")
        _require_range("duration", self.duration_s, LONGEST_FAULT_S, " s")
        _require_range("reactance", self.reactance_pu, 1e6, " p.u.")

    def __len__(self) -> int:
        return len(self.bus)

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(**{f.name: getattr(self, f.name)[rows] for f in fields(self)})

    @classmethod
    def of(
        cls,
        *,
        duration_s: Any,
        bus: Any = NONE,
        branch: Any = NONE,
        position: Any = 0.0,
        kind: Any = "three_phase",
        reactance_pu: Any = 0.0,
        trip: Any = NONE,
    ) -> Self:
        """From arrays of one length, or single values that hold for every fault."""
        given = np.broadcast_arrays(
            *map(np.atleast_1d, (bus, branch, position, kind, duration_s, reactance_pu, trip))
        )
        types = np.int64, np.int64, float, str, float, float, np.int64
        columns = zip(fields(cls), given, types, strict=True)
        faults = cls(**{f.name: values.astype(type_) for f, values, type_ in columns})
        places = (faults.bus != NONE) * 1 + (faults.branch != NONE)
        if ((places > 1) | ((places == 0) & (faults.duration_s > 0))).any():
            raise InputError("A fault is either at a bus or along a line.")
        return faults

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        return cls(
            **{f.name: np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)}
        )

    def to_frame(self, grid: Grid) -> pd.DataFrame:
        """In the grid's own numbers and names, with nulls where something does not apply."""
        names = np.array([*grid.branches.name.tolist(), None], dtype=object)  # NONE is the last
        return pd.DataFrame(
            {
                "bus": pd.Series(grid.buses.number[self.bus], dtype="Int64").mask(self.bus == NONE),
                "line": pd.array(names[self.branch], dtype="string"),
                "position": np.where(self.branch == NONE, np.nan, self.position),
                "kind": self.kind,
                "duration_s": self.duration_s,
                "reactance_pu": self.reactance_pu,
                "trip": pd.array(names[self.trip], dtype="string"),
            }
        )


@dataclass(frozen=True, kw_only=True)
class Switching:
    """What else opens in every case, beside a fault's own `trip`.

    With a delay, the fault outlasts those trips, as it does when a breaker sticks. A faulted line
    that has tripped is then open only at the end nearer the fault.
    """

    trips: tuple[Element, ...] = ()
    delay_s: float = 0.0
    backup: tuple[Element, ...] = ()  # these open at the end of the delay

    def __post_init__(self) -> None:
        _require_range("delay", np.array([self.delay_s]), LONGEST_FAULT_S, " s")


def line_faults(
    lines: Sequence[int] | Integers,
    *,
    positions: Sequence[float],
    durations_s: Sequence[float],
    kinds: Sequence[FaultKind] = ("three_phase",),
    reactance_pu: float = 0.0,
    trip: bool = True,
) -> Faults:
    """Every combination, cleared by tripping the faulted line unless `trip` is false."""
    combinations = list(product(lines, positions, kinds, durations_s))
    line, position, kind, duration_s = ([row[k] for row in combinations] for k in range(4))
    return Faults.of(
        branch=line,
        position=position,
        kind=kind,
        duration_s=duration_s,
        reactance_pu=reactance_pu,
        trip=line if trip else NONE,
    )


@lru_cache(maxsize=1)
def faults_of(lines: tuple[int, ...], settings: DynamicsSettings) -> Faults:
    """Every fault of a study's settings on these lines."""
    return line_faults(
        lines,
        positions=settings.positions,
        durations_s=settings.durations_s,
        kinds=settings.kinds,
        reactance_pu=settings.fault_reactance_pu,
        trip=settings.trip,
    )


def lines_of(grid: Grid, names: Sequence[str] = ()) -> Integers:
    """Those in service of the named branches, or of all the lines.

    Transformers, series capacitors and switches are not lines.
    """
    branches, base_kv = grid.branches, grid.buses.base_kv
    if names:
        named = np.unique([_branch(grid, name) for name in names])
        return named[branches.in_service[named]]
    plain = (branches.tap_ratio == 1) & (branches.shift_deg == 0) & (branches.impedance_pu.imag > 0)
    plain &= ~branches.is_switch()
    plain[grid.taps.branch] = False
    one_level = base_kv[branches.from_bus] == base_kv[branches.to_bus]
    return np.flatnonzero(branches.in_service & plain & one_level)


def find_branch(grid: Grid, name: str) -> int:
    """A branch in service, by its name or as from-to[:circuit]."""
    position = _branch(grid, name)
    if not grid.branches.in_service[position]:
        raise InputError(f"Branch {name!r} is already out of service.")
    return position


def monitored_branch(grid: Grid, near: int, far: int, circuit: str) -> tuple[int, int]:
    """A branch as a dyr record names it, and 1 if `near` is its to end."""
    address = f"{near}-{far}:{circuit}"
    branch = _branch(grid, address)
    return branch, int(names_to_end_first(grid, address, branch))


def position_along(grid: Grid, name: str, fraction: float) -> float:
    """A fraction of a branch from its from end, given from the bus that `name` has first."""
    _require_range("position along its line", np.array([fraction]), 1.0, "")
    return 1 - fraction if names_to_end_first(grid, name, _branch(grid, name)) else fraction


def _branch(grid: Grid, name: str) -> int:
    table, position = find_element(grid, name)
    if table != "branch":
        raise InputError(f"{name!r} is a unit, and a fault needs a branch here.")
    return position


def _require_range(what: str, values: Floats, most: float, unit: str) -> None:
    if len(bad := values[~((values >= 0) & (values <= most))]):
        raise InputError(f"A fault's {what} must be from 0 to {most:,.0f}{unit}; got {bad[0]:g}.")
