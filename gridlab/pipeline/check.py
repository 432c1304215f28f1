"""Find all that would stop a study, without running it."""

from gridlab.dynamics.faults import lines_of
from gridlab.errors import found_in
from gridlab.grid.model import Grid
from gridlab.grid.read import read_grid
from gridlab.pipeline.case import power_flow
from gridlab.pipeline.faults.plan import check_size, count_cases
from gridlab.pipeline.faults.points import load_levels
from gridlab.pipeline.scan.plan import assumptions, check_study
from gridlab.pipeline.scan.target import FunctionTarget
from gridlab.pipeline.scan.targets import built_in_target
from gridlab.planning.variant import Variant
from gridlab.reduction.budget import check_budget
from gridlab.report.case import case_lines
from gridlab.report.text import aligned, assumption_lines, study_summary
from gridlab.steady.search import Setup
from gridlab.study.load import LoadedCase, LoadedStudy, add_year, read_case
from gridlab.study.source import Source
from gridlab.study.variants import checked_candidate, with_variant
from gridlab.year.prepare import prepare


def readiness(source: Source, *, solve_case: bool = False) -> str:
    """What the study holds and assumes, or one InputError with a line for each of its problems."""
    settings, scan = source.settings, source.settings.scan
    case = read_case(source)
    study = None if source.is_for_faults_only else add_year(source, case)
    grid = case.grid if case else None
    if study:
        grid = source.attempt(prepare, study.grid, study.series, settings.operation) or grid
    for name in scan.targets:
        source.attempt(built_in_target, name)
    for target in scan.user_targets:
        source.attempt(FunctionTarget.read, target)
    if study:
        source.attempt(check_budget, len(study.series), settings.reduction, scan.budget)
    if grid:
        source.attempt(scan.stress().check, grid)
        if lists := source.problems.attempt(scan.contingency_study):
            source.attempt(lists.notes, grid)
        for line in settings.dynamics.lines:
            source.attempt(lines_of, grid, [line])
    if study:
        is_sound = not source.problems.lines  # or else its problems would be listed for each
        for variant in settings.variants:
            source.attempt(_check_variant, study, variant, is_sound)
        for candidate in settings.reinforce.candidates if is_sound else ():
            source.attempt(checked_candidate, study, candidate)
    source.problems.refuse()
    assert case
    with found_in(source.label):
        ready = _ready(study or case)
        return "\n".join([ready, *_own_case(source, case.grid)]) if solve_case else ready


def _check_variant(study: LoadedStudy, variant: Variant, whole: bool) -> None:
    varied = with_variant(study, variant)
    if whole:
        found_in(f"variant {variant.name!r}")(check_study)(varied)


def _own_case(source: Source, grid: Grid) -> list[str]:
    """The power flow of the user's own file, as `gridlab solve` finds it."""
    if not (stated := source.settings.grid):
        return []
    if stated.out_of_service:  # the file's state is that of the whole grid
        grid = read_grid(stated.file, accept=stated.accept)
    return case_lines(power_flow(Setup(grid))[1], [])


def _ready(study: LoadedCase) -> str:
    if not isinstance(study, LoadedStudy):
        return _ready_to_sweep(study)
    grid, targets = check_study(study)
    return study_summary(
        study, [target.name for target in targets], assumptions(study, grid, targets)
    )


def _ready_to_sweep(study: LoadedCase) -> str:
    """What `gridlab check` says of a study that has faults and no year."""
    settings, sets = study.settings.dynamics, load_levels(study)
    check_size(sets, settings)
    rows = [["", "load levels", "solved", "lines", "faults"]]
    for found in sets:
        solved = int(found.solve().solved.sum())
        counts = len(found.points), solved, len(found.lines), count_cases(found, settings)
        rows.append([found.name, *(f"{count:,}" for count in counts)])
    notes = [*study.assumptions, *study.required_dynamics().notes, *settings.assumptions()]
    return "\n".join([f"{study.name} is ready to sweep.", *aligned(rows), *assumption_lines(notes)])
