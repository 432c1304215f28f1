"""A study's sections. Those that an engine reads are defined beside that engine."""

import re
from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict

from gridlab.dynamics.settings import DynamicsSettings
from gridlab.errors import InputError, Problems, gather, listed
from gridlab.grid.lists.monitored import Monitor
from gridlab.grid.lists.statements import ListFile
from gridlab.planning.settings import ReinforceSettings
from gridlab.planning.variant import Variant
from gridlab.reduction.settings import ReductionSettings
from gridlab.steady.direction import Direction, DirectionKind
from gridlab.steady.n1.listing import Contingencies, ListedOutage
from gridlab.tsa.settings import TsaSettings
from gridlab.year.read.settings import YearSettings, time_zones
from gridlab.year.settings import OperationSettings


@dataclass(frozen=True, kw_only=True)
class UserTarget:
    """A `[[scan.user_targets]]` table: a function that turns one solved hour into one number."""

    name: str
    file: Path
    function: str
    version: str = "1"  # to raise when something outside `file` changes the answer
    worst: Literal["lowest", "highest"] = "lowest"

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[a-z][a-z0-9_]*", self.name):
            raise InputError(
                f"A target's name becomes a column, so it takes lower-case letters, digits and "
                f"underscores, starting with a letter; got {self.name!r}."
            )


def _names_as_tables(outages: Any) -> Any:
    if not isinstance(outages, list | tuple):
        return outages
    return [{"elements": [item]} if isinstance(item, str) else item for item in outages]


_Outages = Annotated[tuple[ListedOutage, ...], BeforeValidator(_names_as_tables)]
_Monitors = Annotated[
    tuple[Monitor, ...],
    BeforeValidator(lambda given: [given] if isinstance(given, dict) else given),
]


@dataclass(frozen=True, kw_only=True)
class ScanSettings:
    """The study's `[scan]` section."""

    targets: tuple[str, ...] = ("load_margin", "sigma_min")
    user_targets: tuple[UserTarget, ...] = ()
    direction: DirectionKind = "proportional"
    from_areas: tuple[str, ...] = ()
    to_areas: tuple[str, ...] = ()
    adjust_along_curve: bool = False
    budget: float = 1.0  # the share of hours in which each target is evaluated exactly
    worst_hours: int = 10
    n_1: bool = False  # solve every outage in every hour, and measure n1_load_margin
    faults: bool = False  # simulate the study's faults in every hour, as unstable_faults
    outages: _Outages = ()  # in place of every branch and unit
    first_outages: _Outages = ()  # of N-1-1
    monitor: _Monitors = ()  # in place of every branch and bus
    contingencies: Path | None = None  # PSS/E .con, .sub and .mon files
    subsystems: Path | None = None
    monitored: Path | None = None
    skip_bad_lines: bool = False  # of those files

    def __post_init__(self) -> None:
        problems = Problems()
        if not self.targets and not self.user_targets:
            problems.add("targets is empty. Name one, such as load_margin.")
        problems.attempt(self.stress)
        if not 0 < self.budget <= 1:
            problems.add(
                f"budget is a fraction of the hours, above 0 and at most 1; got {self.budget}."
            )
        if self.worst_hours < 1:
            problems.add(f"worst_hours must be at least 1; got {self.worst_hours}.")
        problems.refuse()

    def target_names(self) -> tuple[str, ...]:
        """The built-in targets that are listed, and those that N-1 and faults bring."""
        implied = ["n1_load_margin"] * self.n_1 + ["unstable_faults"] * self.faults
        return (*self.targets, *(name for name in implied if name not in self.targets))

    def list_files(self) -> dict[str, Path]:
        """The .con, .sub and .mon files that are given."""
        files = {"con": self.contingencies, "sub": self.subsystems, "mon": self.monitored}
        return {kind: path for kind, path in files.items() if path}

    def contingency_study(self) -> Contingencies:
        """The outages to study and the elements to monitor. This reads the files."""
        files = self.list_files()
        texts = gather(*(partial(ListFile.read, path) for path in files.values()))
        return Contingencies(
            listed=self.outages,
            first=self.first_outages,
            monitor=self.monitor,
            skip_bad_lines=self.skip_bad_lines,
            **dict(zip(files, texts, strict=True)),
        )

    def stress(self) -> Direction:
        return Direction(
            kind=self.direction,
            from_areas=self.from_areas,
            to_areas=self.to_areas,
            adjust=self.adjust_along_curve,
        )


@dataclass(frozen=True, kw_only=True)
class ReportSettings:
    margin_criterion_percent: float = 5.0  # the least load margin that an hour should have

    def __post_init__(self) -> None:
        # 0.05 is far more likely a fraction than a criterion as fine as the margin's own accuracy.
        if not 1 <= self.margin_criterion_percent <= 1000:
            raise InputError(
                "margin_criterion_percent is in percent, from 1 to 1000, so 5 for a load margin "
                f"of 0.05; got {self.margin_criterion_percent:g}."
            )


# The cron lines that every program reads alike: five fields, with a day or a weekday or neither.
_FIELD = r"([\d*,/-]|[a-z]{3})+"
_CRON = re.compile(
    rf"{_FIELD} {_FIELD} ({_FIELD} {_FIELD} \*|\* {_FIELD} ({_FIELD}|\d#\d))", re.IGNORECASE
)


@dataclass(frozen=True, kw_only=True)
class ServiceSettings:
    rescan: str = "0 2 15 1 *"  # cron; empty for no schedule
    time_zone: str = "UTC"
    retrain: bool = True  # when the topology changes
    settle_s: float = 5.0  # for which the files must be still before they are read

    def __post_init__(self) -> None:
        if self.time_zone != "UTC" and self.time_zone not in time_zones():
            raise InputError(
                f'time_zone must be an IANA name, such as "Europe/Oslo"; got {self.time_zone!r}.'
            )
        if not 1 <= self.settle_s <= 3600:
            raise InputError(f"settle_s must be from 1 to 3600; got {self.settle_s:g}.")
        if self.rescan and not _is_cron(self.rescan):
            raise InputError(
                "rescan must be a cron line of minute, hour, day, month and weekday, such as "
                '"0 2 15 1 *" for 02:00 on 15 January, with * as the day or as the weekday; or "" '
                f"for none. Got {self.rescan!r}."
            )

    def next_rescan(self, after: datetime) -> datetime:
        return next(CronSim(self.rescan, after.astimezone(ZoneInfo(self.time_zone))))


def _is_cron(line: str) -> bool:
    try:
        is_plain = _CRON.fullmatch(" ".join(line.split()))
        return bool(is_plain and next(CronSim(line, datetime.now(UTC)), None))
    except CronSimError:
        return False


@dataclass(frozen=True, kw_only=True)
class GridSettings:
    """The `[grid]` section."""

    file: Path
    dynamics: Path | None = None  # a PSS/E dyr file
    units: Path | None = None  # a table of kinds, costs and limits, in place of the file's
    out_of_service: tuple[str, ...] = ()
    accept: tuple[str, ...] = ()  # approximations that the grid's reader would otherwise refuse


def _named_apart(variants: tuple[Variant, ...]) -> tuple[Variant, ...]:
    times = Counter(variant.folder.casefold() for variant in variants)
    if alike := [variant.name for variant in variants if times[variant.folder.casefold()] > 1]:
        raise InputError(f"the names {listed(alike)} would share a folder. Give each its own.")
    return variants


class Study(BaseModel):
    """A study's settings. A built-in study brings its own grid and year, and has None for both."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False
    )

    base: Literal["ieee39", "ieee39-paper", "rts-gmlc"] | None = None  # which built-in study it is
    grid: GridSettings | None = None
    year: YearSettings | None = None
    operation: OperationSettings = OperationSettings()
    scan: ScanSettings = ScanSettings()
    reduction: ReductionSettings = ReductionSettings()
    dynamics: DynamicsSettings = DynamicsSettings()
    tsa: TsaSettings = TsaSettings()
    report: ReportSettings = ReportSettings()
    service: ServiceSettings = ServiceSettings()
    variants: Annotated[tuple[Variant, ...], AfterValidator(_named_apart)] = ()
    reinforce: ReinforceSettings = ReinforceSettings()
