"""New faults like a study's own: to train and calibrate on, and to assess as recordings."""

import math
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from gridlab.dynamics.devices import Dynamics
from gridlab.dynamics.faults import NONE, Faults
from gridlab.dynamics.results import Outcomes
from gridlab.dynamics.settings import LONGEST_FAULT_S, DynamicsSettings
from gridlab.dynamics.simulate import simulate, trace
from gridlab.dynamics.system import System, initialise
from gridlab.errors import InputError
from gridlab.grid.model import Integers
from gridlab.pipeline.learn.extra import boundary_cases
from gridlab.pipeline.learn.roles import corridors
from gridlab.steady.solution import Solution
from gridlab.tsa.cases import Cases
from gridlab.tsa.measurements import AFTER_S, INSTANTS, QUANTITIES
from gridlab.tsa.scores import UNCERTAIN, score_answers

if TYPE_CHECKING:
    from gridlab.pipeline.learn.coverage import Coverage

REFUSED = "refused"  # as a cause: the recording's checks took it for bad data
_SCATTER = 0.1  # of a duration, so that no fault is one that was trained or tested on
_FIRST, _MOST = 0.2, 3  # faults to calibrate on, as shares of the study's own
_AT_ONCE = 2_000
_TRACED_S = 2 * AFTER_S[-1]  # after clearing


@dataclass(frozen=True)
class Draw:
    """Random faults on these lines, which may repeat, spread evenly over the solution's points."""

    solution: Solution
    dynamics: Dynamics
    lines: Integers
    settings: DynamicsSettings
    rng: np.random.Generator

    def cases(self, count: int, *, only_unstable: bool = False) -> Cases:
        grid, kept = self.solution.grid, [0] if only_unstable else [0, 1]
        machines = grid.units.name[self.dynamics.machines(grid)].tolist()
        found = [Cases.of(machines, np.empty((0, INSTANTS, len(machines), len(QUANTITIES))), 0.0)]
        lines = corridors(grid)
        for _, faults, ended in self._simulated(count):
            about = {"label": ended.label, "line": lines[faults.branch]}
            new = Cases.of(machines, ended.measurements, faults.duration_s, **about)
            found.append(new[np.isin(new.label, kept)])
        return Cases.concatenate(found)

    def to_calibrate_on(self, cases: int, needed: int) -> Cases:
        """Faults are drawn until enough are unstable. `cases` sets the effort.

        Each threshold rests on one class alone, so later rounds keep only the unstable ones. If
        they stay too few, faults near their boundary join them, which makes the bound cautious.
        """
        wanted, tried = max(cases // 10, 2 * needed), math.ceil(_FIRST * cases)
        found = self.cases(tried)
        while (unstable := int(np.sum(found.label == 0))) < wanted and tried < _MOST * cases:
            lacking = math.ceil(1.1 * (wanted - unstable) * tried / max(unstable, 1))
            count = min(max(lacking, tried // 10), _MOST * cases - tried)
            found = Cases.concatenate([found, self.cases(count, only_unstable=True)])
            tried += count
        if unstable >= needed:
            return found
        each = math.ceil(cases / 2 / len(self.solution))
        hard = boundary_cases(
            self.solution, self.dynamics, self.lines, self.settings, each, self.rng
        )
        return Cases.concatenate([found, hard[hard.label == 0]])

    def assessed(self, count: int, coverage: "Coverage") -> dict[str, Any]:
        """The scores of their trajectories, read and judged as by `assess`, with no hints."""
        labels, answers, causes = [], [], Counter[str]()
        for system, faults, ended in self._simulated(count):
            for row in np.flatnonzero(np.isfinite(ended.label)):
                duration_s = float(faults.duration_s[row])
                briefly = replace(self.settings.integration(), horizon_s=duration_s + _TRACED_S)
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

    def _simulated(self, count: int) -> Iterator[tuple[System, Faults, Outcomes]]:
        """A point at a time, less any that cannot be started from."""
        settings, rng, points = self.settings, self.rng, len(self.solution)
        turns = max(min(points, count), math.ceil(count / _AT_ONCE))
        sizes = np.bincount(np.arange(count) % turns).tolist()
        for row, size in zip(np.resize(rng.permutation(points), turns), sizes, strict=True):
            line, scatter = rng.choice(self.lines, size), rng.uniform(-_SCATTER, _SCATTER, size)
            duration_s = rng.choice(settings.durations_s, size) * (1 + scatter)
            faults = Faults.of(
                branch=line,
                position=rng.choice(settings.positions, size),
                kind=rng.choice(settings.kinds, size),
                duration_s=duration_s.clip(max=LONGEST_FAULT_S),
                reactance_pu=settings.fault_reactance_pu,
                trip=line if settings.trip else NONE,
            )
            with suppress(InputError):
                system = initialise(self.solution, self.dynamics, int(row))
                yield system, faults, simulate(system, faults, settings.integration())
