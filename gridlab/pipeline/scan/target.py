"""What a scan measures in each hour: the base of the built-in targets, and a user's own."""

import math
import symtable
import sys
import tokenize
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, ClassVar, Literal, Self

import numpy as np
import pandas as pd

from gridlab.errors import InputError
from gridlab.grid.model import Floats, Grid, Integers
from gridlab.grid.outages import INTACT, Outage
from gridlab.report.words import Quantity
from gridlab.steady.hour import Hour
from gridlab.steady.solution import Solution

if TYPE_CHECKING:
    from gridlab.study import LoadedCase
    from gridlab.study.settings import UserTarget
    from gridlab.year.transfers import Instability

LIMITS_FILE = "stability_limits.parquet"  # of the cures, where a target judges faults


@dataclass(frozen=True, kw_only=True)
class Target(ABC):
    """A number for each solved hour. Its fields are its cache key, so they must fix the number."""

    name: str
    worst: Literal["lowest", "highest"] = "lowest"
    quantity: ClassVar[Quantity | None] = None  # how the report words it and shows it
    details: ClassVar[tuple[str, ...]] = ()  # the further columns that `measure` returns
    is_count: ClassVar[bool] = False  # so its estimates are whole, and not below zero
    files: ClassVar[tuple[str, ...]] = ()  # that it adds to the results

    @classmethod
    def of(cls, study: "LoadedCase", grid: Grid) -> Self:
        """With the study's settings, on its grid as that will be operated."""
        return cls()  # type: ignore[call-arg]  # a built-in target gives its name a default

    @abstractmethod
    def measure(self, solution: Solution, time: pd.DatetimeIndex) -> pd.DataFrame:
        """A row per point: `value`, `reason` where that is NaN and "" elsewhere, and `details`.

        A row must not depend on the other points. A detail called `insecure` ranks an hour first.
        """

    def measure_surveyed(
        self, solution: Solution, time: pd.DatetimeIndex, survey: pd.DataFrame
    ) -> pd.DataFrame:
        """The same rows, where every outage has been solved already; see `n1.margin.survey_of`."""
        return self.measure(solution, time)

    def check(self, grid: Grid) -> None:  # noqa: B027
        """Raise InputError if the target makes no sense on this grid."""

    def assumptions(self) -> tuple[str, ...]:
        return ()

    def terms(self) -> dict[str, str]:
        """What a value means, to be stated beside every one, estimates included."""
        return {}

    def tables(self, grid: Grid, labels: pd.DataFrame) -> dict[str, pd.DataFrame]:
        """Its own files, from all the columns that `measure` returned."""
        return {}

    def unstable(self, labels: pd.DataFrame) -> pd.Series | None:
        """If it judges faults: by hour, the positions of those that need a cure."""
        return None

    def instabilities(self, hour: Solution, suspects: list[int]) -> "list[Instability]":
        """What is left of those in one hour. It adds to the `suspects`, which it tries first."""
        return []

    def outages_behind(self, grid: Grid, labels: pd.DataFrame) -> list[Outage]:
        """For each of these measured hours, the outage under which to draw its PV curve."""
        return [INTACT] * len(labels)

    @property
    def sign(self) -> int:
        """Times this, lower is worse."""
        return 1 if self.worst == "lowest" else -1


@dataclass(frozen=True, kw_only=True)
class FunctionTarget(Target):
    """It carries its source, so the code that is run is the code that its cache key names."""

    file: str
    function: str
    source: str
    version: str

    @classmethod
    def read(cls, settings: "UserTarget") -> Self:
        """Read the file and see that it defines the function, without running it."""
        file = str(settings.file)
        try:
            with tokenize.open(file) as text:
                source = text.read()
            symbols = symtable.symtable(source, file, "exec").get_symbols()
        except OSError as error:
            raise InputError(f"Cannot read {file}: {error.strerror}.") from None
        except (SyntaxError, ValueError) as error:
            raise InputError(f"{file} is not valid Python: {error}.") from None
        if settings.function not in [symbol.get_name() for symbol in symbols if symbol.is_local()]:
            raise InputError(f"{file} does not define the function {settings.function!r}.")
        return cls(
            name=settings.name,
            version=settings.version,
            worst=settings.worst,
            file=file,
            function=settings.function,
            source=source,
        )

    def measure(self, solution: Solution, time: pd.DatetimeIndex) -> pd.DataFrame:
        function = self._load()
        hours = (Hour(at, solution[row : row + 1]) for row, at in enumerate(time))
        outcomes = [self._outcome(function, hour) for hour in hours]
        return pd.DataFrame(outcomes, columns=["value", "reason"])

    def _load(self) -> Callable[[Hour], object]:
        module = ModuleType(f"gridlab_target_{self.name}")
        module.__file__ = self.file
        sys.modules[module.__name__] = module  # dataclasses look their module up there
        try:
            exec(compile(self.source, self.file, "exec", dont_inherit=True), vars(module))
            return getattr(module, self.function)
        except (Exception, SystemExit) as error:
            raise InputError(f"{self.file} fails as it is loaded: {_told(error)}") from None

    def _outcome(self, function: Callable[[Hour], object], hour: Hour) -> tuple[float, str]:
        try:
            value = function(hour)
            if isinstance(value, Real | np.bool_):
                value = float(value)  # an integer can be too large for this
        except (ImportError, MemoryError) as error:  # the machine's fault: not one to remember
            raise InputError(f"{Path(self.file).name} cannot run here: {_told(error)}") from None
        except (Exception, SystemExit) as error:
            return math.nan, _told(error)
        if not isinstance(value, float):
            return math.nan, f"returned {type(value).__name__}, which is not a number"
        return (value, "") if math.isfinite(value) else (math.nan, f"returned {value}")


def _told(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"


def values_table(value: Floats, *, otherwise: str) -> pd.DataFrame:
    found = np.isfinite(value)
    return pd.DataFrame(
        {"value": np.where(found, value, np.nan), "reason": np.where(found, "", otherwise)}
    )


def bus_numbers(grid: Grid, positions: Integers) -> list[Integers]:
    """For each row of bus positions, padded with -1, the user's numbers."""
    return [grid.buses.number[row[row >= 0]] for row in positions]
