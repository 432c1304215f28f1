"""New faults like a study's own: to calibrate on, and to assess as a user's recordings are."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from gridlab.dynamics.devices import Dynamics
from gridlab.dynamics.faults import NONE, Faults
from gridlab.dynamics.results import Outcomes
from gridlab.dynamics.settings import LONGEST_FAULT_S, DynamicsSettings, Integration
from gridlab.dynamics.simulate import simulate, trace
from gridlab.dynamics.system import System, initialise
from gridlab.errors import InputError
from gridlab.grid.model import Integers
from gridlab.pipeline.learn.roles import corridors
from gridlab.steady.solution import Solution
from gridlab.tsa.cases import Cases
from gridlab.tsa.measurements import AFTER_S, INSTANTS, QUANTITIES
from gridlab.tsa.scores import UNCERTAIN, score_answers

if TYPE_CHECKING:
    from gridlab.pipeline.learn.coverage import Coverage

REFUSED = "refused"  # as a cause: the recording's checks took it for bad data
_SCATTER = 0.1  # of a duration, so that no fault is one that was trained or tested on
_FIRST, _MOST = 0.2, 3.0  # faults to calibrate on, as shares of the study's own
_AT_ONCE = 2_000

Simulated = Iterator[tuple[System, Faults, Outcomes]]
Draw = Callable[[int], Simulated]  # so many faults, a point at a time


def drawing(
    solution: Solution,
    dynamics: Dynamics,
    lines: Integers,
    settings: DynamicsSettings,
    rng: np.random.Generator,
) -> Draw:
    """The faults are spread evenly over the points, less any that cannot be started from."""

    def draw(count: int) -> Simulated:
        rows = np.resize(rng.permutation(len(solution)), max(len(solution), -(-count // _AT_ONCE)))
        for row, share in zip(rows, np.array_split(range(count), len(rows)), strict=True):
            if not (size := len(share)):
                return
            line = rng.choice(lines, size)
            longer = rng.uniform(1 - _SCATTER, 1 + _SCATTER, size)
            faults = Faults.of(
                branch=line,
                position=rng.choice(settings.positions, size),
                kind=rng.choice(settings.kinds, size),
                duration_s=(rng.choice(settings.durations_s, size) * longer).clip(
                    max=LONGEST_FAULT_S
                ),
                reactance_pu=settings.fault_reactance_pu,
                trip=line if settings.trip else NONE,
            )
            with suppress(InputError):
                system = initialise(solution, dynamics, row)
                yield system, faults, simulate(system, faults, settings.integration())

    return draw


def calibration_cases(draw: Draw, machines: list[str], cases: int, needed: int) -> Cases:
    """Faults are drawn until enough are unstable. `cases` sets the effort.

    Each threshold rests on one class alone, so after the first round only unstable ones are kept.
    """
    found = [Cases.of(machines, np.empty((0, INSTANTS, len(machines), len(QUANTITIES))), 0.0)]
    wanted, count = max(cases // 10, 2 * needed), math.ceil(_FIRST * cases)
    tried = unstable = 0
    while unstable < wanted and count > 0:
        for system, faults, ended in draw(count):
            line = corridors(system.grid)[faults.branch]
            new = Cases.of(
                machines, ended.measurements, faults.duration_s, label=ended.label, line=line
            )
            found.append(new[new.label == 0] if tried else new.labelled())
            unstable += int(np.sum(new.label == 0))
        tried += count
        lacking = 1.1 * (wanted - unstable) * tried / max(unstable, 1)
        count = min(max(math.ceil(lacking), count // 10, 1), int(_MOST * cases) - tried)
    return Cases.concatenate(found)


def assessed(
    simulated: Simulated, coverage: "Coverage", integration: Integration
) -> dict[str, Any]:
    """The scores of each fault's trajectory, read and judged as `assess` would, with no hints."""
    labels, answers, causes = [], [], Counter[str]()
    for system, faults, ended in simulated:
        for row in np.flatnonzero(np.isfinite(ended.label)):
            duration_s = float(faults.duration_s[row])
            briefly = replace(integration, horizon_s=duration_s + 2 * AFTER_S[-1])
            try:
                table = trace(system, faults[[row]], briefly).to_frame()
                found = coverage.judge(table, 0.0, duration_s, frozenset())
                answer, cause = found.answer, found.cause
            except InputError:
                answer, cause = UNCERTAIN, REFUSED
            labels.append(ended.label[row])
            answers.append(answer)
            causes.update([cause] if cause else [])
    counts = {"cases": len(labels), "unstable_cases": labels.count(0)}
    return counts | score_answers(labels, answers) | {"causes": dict(causes.most_common())}
