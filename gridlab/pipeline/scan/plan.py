"""Check a study and store its inputs, so that bad input is refused before a scan starts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gridlab.errors import InputError
from gridlab.grid.model import Grid
from gridlab.pipeline.scan.controls import CONTROLS_FILE, has_controls
from gridlab.pipeline.scan.elements import ELEMENT_FILES
from gridlab.pipeline.scan.outage_results import outage_files
from gridlab.pipeline.scan.security import SECURITY_FILES
from gridlab.pipeline.scan.solving import WORST_FILES
from gridlab.pipeline.scan.tables import HOUR_COLUMNS, RESULT_FILES, target_columns
from gridlab.pipeline.scan.target import FunctionTarget, Target
from gridlab.pipeline.scan.targets import built_in_target
from gridlab.pipeline.scan.targets.load_margin import LoadMargin
from gridlab.pipeline.scan.targets.n1_load_margin import N1LoadMargin
from gridlab.reduction.budget import allowed_evaluations, check_budget
from gridlab.reduction.settings import ReductionSettings
from gridlab.report import REPORT_FILE
from gridlab.steady.direction import Direction
from gridlab.steady.n1.listing import Contingencies
from gridlab.steady.n1.violations import criteria_assumptions
from gridlab.store.case import case_files
from gridlab.store.entries import Entry, Store
from gridlab.store.files import checksum
from gridlab.store.results import check_destination
from gridlab.store.year import grid_to_tables, series_to_table
from gridlab.study.settings import ReportSettings
from gridlab.study.written import as_written
from gridlab.year.assumptions import assumptions_of
from gridlab.year.cure import MarginCriterion
from gridlab.year.fleet import security_of
from gridlab.year.policy.runs import HOURS_A_DAY
from gridlab.year.prepare import prepare

if TYPE_CHECKING:  # workers import this module, and have no use for the readers
    from gridlab.study import LoadedStudy

_USUAL_CHUNKS = 12  # a task costs tenths of a second whatever it does, so few and large
_LEAST_HOURS_PER_CHUNK = 48
# Of hours that are not secured, nearly all may fail, and a cure costs as much as securing.
_MOST_CURES, _MOST_CURED_BUS_HOURS = 1000, 100_000
MOST_BUS_HOURS = 400_000  # this sets a worker's memory
_NOT_OF_A_SCAN = {"tsa", "service", "variants", "reinforce"}


@dataclass(frozen=True, kw_only=True)
class ScanPlan:
    """What the scan flow is given. Its inputs are in the store: no task reads a user's file."""

    name: str
    grid: Entry
    series: tuple[Entry, ...]  # a chunk of hours each
    hours_per_chunk: int
    targets: tuple[Target, ...]
    reduction: ReductionSettings
    budget: float | None  # None where every hour is evaluated
    worst_hours: int
    direction: Direction  # of the worst hours' PV curves
    lists: Contingencies  # that hours are secured against
    outages: Contingencies | None  # the same with any first outages, to solve in every hour
    most_cures: int | None  # hours in which one is sought
    report: ReportSettings
    seed: int
    out: Path
    provenance: dict[str, Any]  # for the summary, as it is
    held: "ScanPlan | None" = None  # the scan whose operation a variant keeps

    @property
    def margin(self) -> MarginCriterion | None:
        """A criterion of every hour, if the scan measures a margin."""
        criterion = MarginCriterion(
            least=self.report.margin_criterion_percent / 100,
            direction=self.direction,
            after_outages=any(isinstance(target, N1LoadMargin) for target in self.targets),
        )
        return criterion if any(isinstance(t, LoadMargin) for t in self.targets) else None


def check_study(study: "LoadedStudy") -> tuple[Grid, tuple[Target, ...]]:
    """The grid as it will be operated, and the targets; InputError if the study cannot run."""
    settings = study.settings
    check_budget(len(study.series), settings.reduction, settings.scan.budget)
    grid = prepare(study.grid, study.series, settings.operation)
    targets = (
        *(built_in_target(name).of(study, grid) for name in settings.scan.target_names()),
        *map(FunctionTarget.read, settings.scan.user_targets),
    )
    for target in targets:
        target.check(grid)
    settings.scan.stress().check(grid)
    settings.scan.contingency_study().notes(grid)
    _check_columns_are_free(targets)
    return grid, targets


def assumptions(study: "LoadedStudy", prepared: Grid, targets: Sequence[Target]) -> list[str]:
    """All that reading, preparing and operating the study assume."""
    operation = study.settings.operation
    stated = (
        *study.assumptions,
        *prepared.notes,
        *assumptions_of(prepared, study.series, operation),
    )
    stated += tuple(note for target in targets for note in target.assumptions())
    if study.dynamics and study.settings.grid:  # the user's own, with what was mapped or ignored
        stated += study.dynamics.notes
    listed = study.settings.scan.contingency_study()
    stated += tuple(listed.notes(prepared))
    criteria, monitored = operation.outage_criteria(), listed.monitored(prepared)
    stated += tuple(criteria_assumptions(prepared, criteria, monitored))
    return list(dict.fromkeys(stated))


def plan_scan(study: "LoadedStudy", *, store: Path, out: Path, seed: int = 0) -> ScanPlan:
    """Check the study and the results folder, and put the inputs in the store."""
    grid, targets = check_study(study)
    settings, hours = study.settings, len(study.series)
    listed = settings.scan.contingency_study()
    outages = listed if settings.scan.n_1 else None
    is_secured = security_of(study.series, settings.operation) != "none"
    optional = outage_files(outages) + [CONTROLS_FILE] * has_controls(grid)
    optional += [*ELEMENT_FILES, *(name for target in targets for name in target.files)]
    check_destination(out, [*RESULT_FILES, *SECURITY_FILES, *WORST_FILES, *optional, REPORT_FILE])
    opened = Store.open(store)
    held = plan_scan(study.held, store=store, out=out, seed=seed) if study.held else None
    size = held.hours_per_chunk if held else hours_per_chunk(hours, len(grid.buses))
    chunks = [study.series[start : start + size] for start in range(0, hours, size)]
    stored_grid = opened.keep("grid", grid_to_tables(grid, settings.operation))
    check_destination(out, case_files(stored_grid, len(chunks)))
    code = {f"{t.name} target: {t.file.name}": checksum(t.file) for t in settings.scan.user_targets}
    budget = settings.scan.budget
    variant = {"variant": as_written(study.variant)} if study.variant else {}
    most_cures = min(_MOST_CURES, max(1, _MOST_CURED_BUS_HOURS // len(grid.buses)))
    return ScanPlan(
        name=study.title,
        grid=stored_grid,
        series=tuple(opened.keep("series", {"series": series_to_table(c)}) for c in chunks),
        hours_per_chunk=size,
        targets=targets,
        reduction=settings.reduction,
        budget=budget if allowed_evaluations(hours, budget) < hours else None,
        worst_hours=settings.scan.worst_hours,
        direction=settings.scan.stress(),
        lists=replace(listed, first=()),
        outages=outages,
        most_cures=None if is_secured else most_cures,
        report=settings.report,
        seed=seed,
        out=out.resolve(),
        provenance={
            "synthetic": study.series.synthetic,
            "settings": settings.model_dump(mode="json", exclude=_NOT_OF_A_SCAN),
            **variant,
            "assumptions": assumptions(study, grid, targets),
            "input_hashes": study.input_hashes | code,
        },
        held=held,
    )


def hours_per_chunk(hours: int, buses: int) -> int:
    """Whole days, and the same on every machine, so that machines can share a store."""
    usual = max(_LEAST_HOURS_PER_CHUNK, math.ceil(hours / _USUAL_CHUNKS))
    days = min(math.ceil(usual / HOURS_A_DAY), MOST_BUS_HOURS // buses // HOURS_A_DAY)
    return HOURS_A_DAY * max(1, days)


def _check_columns_are_free(targets: tuple[Target, ...]) -> None:
    taken = set(HOUR_COLUMNS)
    for target in targets:
        if clash := taken.intersection(target_columns(target)):
            raise InputError(
                f"The target {target.name!r} would make a second column {min(clash)!r} in the "
                "results. List each target once, and give a user target a name of its own."
            )
        taken.update(target_columns(target))
