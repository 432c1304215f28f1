"""A study's variants, each as a study of its own."""

from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from gridlab.dynamics.typical import with_typical
from gridlab.errors import InputError, found_in, gather, listed
from gridlab.planning.edits import edited_grid
from gridlab.planning.settings import OwnCandidate
from gridlab.planning.variant import Change, NewUnit, Variant
from gridlab.planning.varied import ReadUnit, varied
from gridlab.store.files import checksum
from gridlab.study.load import LoadedStudy
from gridlab.year.read.series import read_availability
from gridlab.year.read.settings import SeriesSettings

Changed = TypeVar("Changed", bound=Change)


def named_variant(study: LoadedStudy, name: str | None) -> LoadedStudy:
    """The study itself if there is no name."""
    if name is None:
        return study
    return with_variant(study, find_variant(study, name))


def find_variant(study: LoadedStudy, name: str) -> Variant:
    by_name = {variant.name: variant for variant in study.settings.variants}
    if name not in by_name:
        others = f"It has {listed(by_name)}." if by_name else "Add one under [[variants]]."
        raise InputError(f"{study.name} has no variant {name!r}. {others}")
    return by_name[name]


def with_variant(study: LoadedStudy, variant: Variant) -> LoadedStudy:
    with found_in(f"variant {variant.name!r}"):
        grid, series = varied(study.grid, study.series, with_files_read(study, variant))
    files = [unit.series.file for unit in variant.add_unit if unit.series]
    new_units = range(len(grid.units) - len(variant.add_unit), len(grid.units))
    notes = [
        "Its dispatch, set-points, taps and shunts are held as the study itself has them, and its "
        "hours are judged but not secured again. The online units make up any difference."
    ]
    return replace(
        study,
        grid=grid,
        series=series,
        dynamics=study.dynamics and with_typical(study.dynamics, grid, new_units),
        input_hashes=study.input_hashes | {f"series: {f.name}": checksum(f) for f in files},
        assumptions=(*study.assumptions, *notes * variant.hold_dispatch),
        variant=variant,
        unvaried=study,
    )


def checked_candidate(study: LoadedStudy, candidate: OwnCandidate) -> OwnCandidate:
    """With its files read. It is built together with any variant that the study is."""
    base, start = study.unvaried or study, study.variant or Change()
    with found_in(f"candidate {candidate.name!r}"):
        read = with_files_read(base, candidate)
        grid, _ = varied(base.grid, base.series, with_files_read(base, start).plus(read))
        study.settings.scan.contingency_study().notes(grid)
    return read


def with_files_read(study: LoadedStudy, change: Changed) -> Changed:
    def read(unit: NewUnit) -> NewUnit:
        if unit.series is None:
            return unit
        grid = edited_grid(study.grid, Change(add_unit=(unit,)))
        settings = study.settings.year or SeriesSettings()
        mw = read_availability(grid, len(grid.units) - 1, unit.series, settings, study.series.time)
        stated: dict[str, Any] = vars(unit) | {"series": None}
        return ReadUnit(**stated, available_mw=tuple(mw.tolist()))

    return replace(change, add_unit=tuple(gather(*(partial(read, u) for u in change.add_unit))))
