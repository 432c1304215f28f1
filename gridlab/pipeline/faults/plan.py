"""Plan a fault sweep. Bad input is refused here, before any server starts."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from gridlab.dynamics.settings import DynamicsSettings, Integration
from gridlab.dynamics.sweep import sweep_cases
from gridlab.errors import InputError
from gridlab.pipeline.faults.points import PointSet
from gridlab.report import REPORT_FILE
from gridlab.steady.problem import Slack
from gridlab.store.entries import Entry, Store
from gridlab.store.results import check_destination
from gridlab.store.sweep import FAULTS_FILE, cases_to_table, system_to_tables
from gridlab.study import LoadedCase

MOST_CASES = 5_000_000
MOST_MEASURED = 100_000_000  # cases times machines, which is 20 GB

_USUAL_CHUNKS = 12
# A chunk's cases times units. The least repays the tenths of a second that any task costs, and the
# most bounds a worker's memory.
_LEAST_WORK, _MOST_WORK = 50_000, 250_000


@dataclass(frozen=True, kw_only=True)
class SweepPart:
    """A scenario, or a scan's hours."""

    name: str
    system: Entry  # the grid, its dynamic data and the operating points
    about: Entry  # what to call each point
    chunks: tuple[Entry, ...]  # of cases
    slack: Slack
    q_limits: bool
    machines: tuple[str, ...]
    lines: tuple[str, ...]  # that are faulted
    measurement_files: tuple[str, ...]  # in the results; one for each chunk, or none


@dataclass(frozen=True, kw_only=True)
class SweepPlan:
    """What the sweep flow is given. Its inputs are in the store: no task reads a user's file."""

    name: str
    parts: tuple[SweepPart, ...]
    integration: Integration
    out: Path
    provenance: dict[str, Any]  # for the summary, as it is


def count_cases(point_set: PointSet, settings: DynamicsSettings) -> int:
    """How many faults a sweep of these points has; InputError if there are none."""
    if not len(point_set.lines):
        raise InputError(
            f"{point_set.name} has no line in service to fault. Name branches in dynamics.lines."
        )
    choices = point_set.lines, settings.positions, settings.kinds, settings.durations_s
    faults = math.prod(len(choice) for choice in choices)
    return len(point_set.points) * min(faults, settings.sample or faults)


def check_size(sets: Sequence[PointSet], settings: DynamicsSettings) -> None:
    cases = [count_cases(point_set, settings) for point_set in sets]
    advice = "Take fewer points or faults, or a --sample of the faults at each point"
    if sum(cases) > MOST_CASES:
        raise InputError(
            f"The sweep has {sum(cases):,} faults, and the limit is {MOST_CASES:,}. {advice}."
        )
    measured = sum(n * len(s.dynamics.machines(s.grid)) for n, s in zip(cases, sets, strict=True))
    if settings.measurements and measured > MOST_MEASURED:
        raise InputError(
            f"The sweep would record {measured:,} machines' measurements, and the limit is "
            f"{MOST_MEASURED:,}. {advice}, or use --no-measurements."
        )


def plan_sweep(
    study: LoadedCase, sets: Sequence[PointSet], *, store: Path, out: Path, seed: int = 0
) -> SweepPlan:
    """Check the sweep and the results folder, and put the inputs in the store."""
    settings = study.settings.dynamics
    check_size(sets, settings)
    check_destination(out, [FAULTS_FILE, REPORT_FILE])
    if (out / "hours.parquet").exists():
        raise InputError(
            f"{out} holds a scan, which the sweep would replace. Choose another --out."
        )
    opened = Store.open(store)
    parts = tuple(plan_part(opened, *numbered, settings, seed) for numbered in enumerate(sets))
    check_destination(out, [name for part in parts for name in part.measurement_files])
    notes = (note for point_set in sets for note in point_set.dynamics.notes)
    return SweepPlan(
        name=study.name,
        parts=parts,
        integration=settings.integration(),
        out=out.resolve(),
        provenance={
            "synthetic": any(point_set.synthetic for point_set in sets),
            "settings": {"dynamics": asdict(settings)},
            "assumptions": list(
                dict.fromkeys([*study.assumptions, *notes, *settings.assumptions()])
            ),
            "input_hashes": study.input_hashes,
            "seed": seed,
        },
    )


def plan_part(
    store: Store, number: int, point_set: PointSet, settings: DynamicsSettings, seed: int
) -> SweepPart:
    grid, dynamics = point_set.grid, point_set.dynamics
    point, faults = sweep_cases(point_set.lines, len(point_set.points), settings, seed)
    work = min(max(len(faults) * len(grid.units) / _USUAL_CHUNKS, _LEAST_WORK), _MOST_WORK)
    size = math.ceil(work / len(grid.units))  # the same on every machine, so they can share a store
    spans = [slice(first, first + size) for first in range(0, len(faults), size)]
    files = (f"measurements/{number:02}-{k:04}.parquet" for k in range(len(spans)))
    return SweepPart(
        name=point_set.name,
        system=store.keep("system", system_to_tables(grid, dynamics, point_set.points)),
        about=store.keep("about_points", {"about": point_set.about}),
        chunks=tuple(
            store.keep("cases", {"cases": cases_to_table(point[span], faults[span])})
            for span in spans
        ),
        slack=point_set.slack,
        q_limits=point_set.q_limits,
        machines=tuple(grid.units.name[dynamics.machines(grid)].tolist()),
        lines=tuple(grid.branches.name[point_set.lines].tolist()),
        measurement_files=tuple(files) if settings.measurements else (),
    )
