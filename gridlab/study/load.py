"""Reading a study's grid, dynamic data and year. One error lists all that is wrong with them."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from gridlab.dynamics.devices import Dynamics
from gridlab.dynamics.read import check_records, read_dynamics
from gridlab.dynamics.typical import completed
from gridlab.errors import InputError, found_in
from gridlab.grid.approximations import APPROXIMATIONS, NotAcceptedError, check_accepted
from gridlab.grid.model import Grid
from gridlab.grid.names import take_out_of_service
from gridlab.grid.read import grid_files, read_grid
from gridlab.grid.rts_gmlc import read_rts_gmlc, source_folder
from gridlab.planning.variant import Variant
from gridlab.store.owners import Owner
from gridlab.study.built_in import ieee39, ieee39_paper, rts_gmlc
from gridlab.study.built_in.dynamics import ieee39_dynamics, rts_gmlc_dynamics
from gridlab.study.settings import GridSettings, Study
from gridlab.study.source import Source, find_study
from gridlab.study.unit_data import with_unit_table
from gridlab.year.read.series import read_year
from gridlab.year.series import Series


@dataclass(frozen=True, kw_only=True)
class LoadedCase:
    """A study apart from its year. `grid` already has the study's outages."""

    name: str
    file: Path | None = None  # the study file, resolved
    is_in_memory: bool = False  # some of its input is a net or a DataFrame
    settings: Study
    grid: Grid
    dynamics: Dynamics | None = None
    input_hashes: dict[str, str]  # SHA-256 of each file read
    assumptions: tuple[str, ...]  # what reading it assumed; `dynamics` has notes of its own

    @property
    def owner(self) -> Owner:
        """Identifies the study to its folders of results and models."""
        return Owner(self.name, self.file)

    def required_dynamics(self) -> Dynamics:
        if self.dynamics is None:
            raise InputError(
                f'{self.name} needs dynamics = "FILE.dyr" under [grid] to simulate faults, '
                "or else typical = true under [dynamics]."
            )
        return self.dynamics


@dataclass(frozen=True, kw_only=True)
class LoadedStudy(LoadedCase):
    """Everything that a scan needs."""

    series: Series
    variant: Variant | None = None  # whose changes the grid and the series have
    unvaried: "LoadedStudy | None" = None  # the study without them

    @property
    def held(self) -> "LoadedStudy | None":
        """The study whose operation this variant keeps."""
        if not (self.variant and self.variant.hold_dispatch and self.unvaried):
            return None
        return replace(self.unvaried, settings=self.settings)

    @property
    def suffix(self) -> str:
        """Of the name of its results folder."""
        return f"-{self.variant.folder}" if self.variant else ""

    @property
    def title(self) -> str:
        return f"{self.name}, {self.variant.name}" if self.variant else self.name


def load_study(study: str | PathLike[str], *, data: Path | None = None) -> LoadedStudy:
    """Read a study file or a built-in study. `data` is a local copy of RTS-GMLC."""
    return study_from(find_study(study, data=data))


def load_case(
    study: str | PathLike[str], *, data: Path | None = None, **sections: Any
) -> LoadedCase:
    """Read a study's grid and dynamic data, with any settings changed. It need not have a year."""
    return case_from(find_study(study, data=data, sections=sections))


def study_from(source: Source) -> LoadedStudy:
    """The study, or one InputError for all that is wrong with it."""
    study = add_year(source, read_case(source))
    source.problems.refuse()
    assert study
    return study


def case_from(source: Source) -> LoadedCase:
    """Likewise, without the year."""
    case = read_case(source)
    source.problems.refuse()
    assert case
    return case


def read_case(source: Source) -> LoadedCase | None:
    """As much of the case as can be read. Unless `source.problems` is empty, it must not run."""
    if source.built_in:
        return _built_in_case(source)
    if (stated := source.settings.grid) is None:
        _needs(source, "grid", "file")
        return None
    grid, dynamics = _own_case(source, stated)
    if grid is None:
        return None
    hashes = _hashes({"study": source.path, "dynamics": stated.dynamics if dynamics else None})
    if stated.units and "units" not in source.frames and stated.units.is_file():
        hashes |= _hashes({"units": stated.units})
    for file in grid_files(stated.file) if source.net is None else ():
        hashes |= _hashes({"grid": file})
    return LoadedCase(
        name=source.name,
        file=source.owner.file,
        is_in_memory=source.net is not None or bool(source.frames),
        settings=source.settings,
        grid=grid,
        dynamics=dynamics,
        input_hashes=hashes,
        assumptions=grid.notes,
    )


def add_year(source: Source, case: LoadedCase | None) -> LoadedStudy | None:
    """The case with its year, if both can be read. Series are checked even without the case."""
    lists = source.problems.attempt(source.settings.scan.contingency_study)
    if source.built_in and case:
        series, notes, hashes = _built_in_year(source, case.grid)
    elif (year := source.settings.year) is None:
        _needs(source, "year", "load")
        return None
    else:
        files = {role: file for role, file in year.files().items() if role not in source.frames}
        grid = case.grid if case else None
        read = read_year(grid, year, source.frames, source.problems)
        if case is None or read is None:
            return None
        (series, notes), hashes = read, _hashes(files)
    source.attempt(source.settings.reduction.representative_count, len(series))
    hashes |= _hashes(source.settings.scan.list_files() if lists else {})
    added: dict[str, Any] = {
        "input_hashes": case.input_hashes | hashes,
        "assumptions": (*case.assumptions, *notes),
    }
    return LoadedStudy(**vars(case) | added, series=series)


def _needs(source: Source, section: str, setting: str) -> None:
    if section not in source.sections:  # or else its problems are listed already
        source.problems.add(f'{source.label} needs a section [{section}] with {setting} = "...".')


def _own_case(source: Source, stated: GridSettings) -> tuple[Grid | None, Dynamics | None]:
    """The grid as the study changes it, and its dynamics. Problems go to `source.problems`."""
    problems, models = source.problems, source.settings.dynamics
    source.attempt(check_accepted, stated.accept)
    whole = problems.attempt(_read_grid, source, stated)
    if whole is None:
        if stated.dynamics:
            problems.attempt(check_records, stated.dynamics, models.map, models.ignore)
        return None, None

    if stated.units:
        table = source.frames.get("units", stated.units)
        whole = problems.attempt(with_unit_table, whole, table) or whole
    take_out = found_in("grid.out_of_service")(take_out_of_service)
    grid = source.attempt(take_out, whole, stated.out_of_service) or whole
    own = None
    if stated.dynamics:
        how: dict[str, Any] = {"case": stated.file, "mapped": models.map, "ignored": models.ignore}
        # A unit that the study takes out needs no record.
        available = np.isin(whole.units.name, grid.units.name[grid.units.available])
        left = replace(whole, units=replace(whole.units, available=available))
        own = problems.attempt(read_dynamics, left, stated.dynamics, typical=models.typical, **how)
        if own is None:
            return grid, None
    return grid, completed(own, grid, models)


def _read_grid(source: Source, stated: GridSettings) -> Grid:
    case = stated.file if source.net is None else source.net
    try:
        return read_grid(case, accept=APPROXIMATIONS.keys() & stated.accept)
    except NotAcceptedError as error:
        source.problems.add(error)
        return read_grid(case, accept=APPROXIMATIONS)


def _built_in_year(source: Source, grid: Grid) -> tuple[Series, tuple[str, ...], dict[str, str]]:
    if source.built_in == "ieee39":
        return ieee39.build_year(grid), ieee39.ASSUMPTIONS, {}
    if source.built_in != "rts-gmlc":
        name = source.name
        raise InputError(f"{name} has load levels and no year. Run gridlab sweep {name}.")
    series, notes, files = rts_gmlc.read_year(_rts_gmlc_folder(source.data), grid)
    return series, notes, {file.name: _sha256(file) for file in files}


def _built_in_case(source: Source) -> LoadedCase:
    hashes, notes = {}, ieee39_paper.ASSUMPTIONS if source.is_for_faults_only else ()
    if source.built_in == "rts-gmlc":
        folder = _rts_gmlc_folder(source.data)
        grid = read_rts_gmlc(folder)
        dynamics = rts_gmlc_dynamics(grid, folder)
        files = sorted(folder.glob("SourceData/*.csv"))
        hashes = {file.name: _sha256(file) for file in files if file.name != "reserves.csv"}
    else:
        grid = ieee39.build_grid() if source.built_in == "ieee39" else ieee39_paper.build_grid()
        dynamics = ieee39_dynamics(grid)
    return LoadedCase(
        name=source.name,
        file=source.owner.file,
        settings=source.settings,
        grid=grid,
        dynamics=completed(dynamics, grid, source.settings.dynamics),
        input_hashes=hashes | _hashes({"study": source.path}),
        assumptions=(*grid.notes, *notes),
    )


def _rts_gmlc_folder(data: Path | None) -> Path:
    return rts_gmlc.download() if data is None else source_folder(data.resolve()).parent


def _hashes(files: Mapping[str, Path | None]) -> dict[str, str]:
    return {f"{role}: {file.name}": _sha256(file) for role, file in files.items() if file}


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
