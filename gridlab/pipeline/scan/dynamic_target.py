"""What the targets that need dynamic data share."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd

from gridlab.dynamics.devices import Dynamics
from gridlab.dynamics.faults import Faults, faults_of, lines_of
from gridlab.dynamics.settings import NETWORK_ASSUMPTION, DynamicsSettings, Integration
from gridlab.dynamics.system import System, check_one_island, initialise
from gridlab.errors import InputError, first_line
from gridlab.grid.model import Grid
from gridlab.pipeline.scan.target import Target
from gridlab.steady.solution import Solution

if TYPE_CHECKING:
    from gridlab.study import LoadedCase


@dataclass(frozen=True, kw_only=True)
class DynamicTarget(Target):
    dynamics: Dynamics

    @classmethod
    def of(cls, study: "LoadedCase", grid: Grid) -> Self:
        return cls(dynamics=study.required_dynamics().for_a_year(grid))  # type: ignore[call-arg]

    def check(self, grid: Grid) -> None:
        self.dynamics.require(grid, np.where(grid.units.available, grid.units.p_max_mw, 0.0))

    def assumptions(self) -> tuple[str, ...]:
        return self.dynamics.notes


@dataclass(frozen=True, kw_only=True)
class SimulatedTarget(DynamicTarget):
    """Each hour is started in steady state, and measured alone."""

    settings: DynamicsSettings  # only those that an hour's simulations depend on
    columns: ClassVar[dict[str, Any]] = {}  # the types of all but `value` and `reason`

    @classmethod
    def of(cls, study: "LoadedCase", grid: Grid) -> Self:
        dynamics = study.required_dynamics().for_a_year(grid)
        return cls(dynamics=dynamics, settings=study.settings.dynamics.for_every_hour())  # type: ignore[call-arg]

    @abstractmethod
    def of_hour(self, system: System, point: Solution) -> dict[str, Any]:
        """`value`, or else `reason`, and the other columns."""

    def measure(self, solution: Solution, time: pd.DatetimeIndex) -> pd.DataFrame:
        rows = []
        for row in range(len(solution)):
            try:
                system = initialise(solution, self.dynamics, row)
            except InputError as error:
                found = {"reason": first_line(error)}
            else:
                found = self.of_hour(system, solution[row : row + 1])
            rows.append({"reason": "", "insecure": False} | found)
        table = pd.DataFrame(rows, columns=["value", "reason", *self.columns])
        return table.astype({"value": float, **self.columns})

    @cached_property
    def integration(self) -> Integration:
        return self.settings.integration()

    def faults(self, grid: Grid) -> Faults:
        faults = faults_of(tuple(lines_of(grid, self.settings.lines).tolist()), self.settings)
        if not len(faults):
            raise InputError(f"{grid.name} has no lines to fault. Name branches in dynamics.lines.")
        return faults

    def check(self, grid: Grid) -> None:
        check_one_island(grid)
        super().check(grid)

    def assumptions(self) -> tuple[str, ...]:
        return *super().assumptions(), NETWORK_ASSUMPTION
