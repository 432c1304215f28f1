"""The TOML study file: its sections, and how they are read."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, is_dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from gridlab.dynamics.settings import DynamicsSettings
from gridlab.errors import InputError
from gridlab.reduction.settings import ReductionSettings
from gridlab.report.settings import ReportSettings
from gridlab.service.settings import ServiceSettings
from gridlab.steady.targets import ScanSettings
from gridlab.studies.mistakes import explain
from gridlab.tsa.settings import TsaSettings
from gridlab.year.read_settings import YearSettings
from gridlab.year.settings import OperationSettings

MAX_BYTES = 2**20


@dataclass(frozen=True, kw_only=True)
class GridSettings:
    """The `[grid]` section."""

    file: Path
    dynamics: Path | None = None  # a PSS/E dyr file
    out_of_service: tuple[str, ...] = ()
    accept: tuple[str, ...] = ()  # approximations that the grid's reader would otherwise refuse


class Study(BaseModel):
    """A study's settings. A built-in study brings its own grid and year, and has None for both."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False
    )

    grid: GridSettings | None = None
    year: YearSettings | None = None
    operation: OperationSettings = OperationSettings()
    scan: ScanSettings = ScanSettings()
    reduction: ReductionSettings = ReductionSettings()
    dynamics: DynamicsSettings = DynamicsSettings()
    tsa: TsaSettings = TsaSettings()
    report: ReportSettings = ReportSettings()
    service: ServiceSettings = ServiceSettings()


def read_study_file(path: Path) -> Study:
    """The file's settings, with its paths taken from the folder that it is in."""
    study, faults = sound_settings(read_sections(path), path.resolve().parent)
    if faults:
        raise InputError("\n".join(f"{path}: {fault}" for fault in faults))
    return study


def read_sections(path: Path) -> dict[str, Any]:
    """The sections as they are written."""
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over 1 MB, so it is not a study file.")
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{path} is not valid TOML: {error}. Text goes in quotes, and a path with "
            "backslashes in single quotes."
        ) from None


def sound_settings(written: Mapping[str, Any], folder: Path) -> tuple[Study, list[str]]:
    """The settings that are sound, with paths from `folder`, and a line for each of the others.

    A faulty setting takes its default, so that the study's files can still be checked.
    """
    kept = {name: dict(s) if isinstance(s, Mapping) else s for name, s in written.items()}
    faults, dropped = [], set()
    while True:
        try:
            study = Study.model_validate(kept)
            break
        except ValidationError as failure:
            errors = failure.errors()
        for error in errors:
            if error["loc"] not in dropped:  # or else it is missing only now
                faults += explain(error, Study).splitlines()
            section, *setting = place = error["loc"][:2]
            if setting and setting[0] in kept.get(str(section), {}):
                del kept[str(section)][setting[0]]
            elif error["type"] == "missing" or not setting:
                kept.pop(str(section), None)
            dropped.add(place)
    faults += [
        f"{section}.{name} is true, but it must be a number."  # pydantic would take it for 1
        for section, settings in kept.items()
        for name, value in (settings or {}).items()
        if value is True and getattr(getattr(study, section), name) is not True
    ]
    anchored = {name: _anchor(section, folder) for name, section in study}
    return study.model_copy(update=anchored), faults


def _anchor(value: Any, folder: Path) -> Any:
    """A copy of a setting or a section in which every path starts from `folder`."""
    if isinstance(value, Path):
        return folder / value.expanduser()
    if isinstance(value, tuple):
        return tuple(_anchor(item, folder) for item in value)
    if is_dataclass(value) and not isinstance(value, type):
        return replace(value, **{name: _anchor(v, folder) for name, v in vars(value).items()})
    return value
