"""How many of the study's faults are unstable in an hour. It keeps what came of each."""

from dataclasses import dataclass
from functools import reduce
from typing import Any, ClassVar, Literal, get_args

import numpy as np
import pandas as pd

from gridlab.dynamics.instability import instabilities
from gridlab.dynamics.results import OUTCOMES
from gridlab.dynamics.settings import Criterion
from gridlab.dynamics.simulate import simulate
from gridlab.dynamics.system import System, initialise
from gridlab.errors import InputError, first_line
from gridlab.grid.model import Grid
from gridlab.pipeline.scan.dynamic_target import SimulatedTarget
from gridlab.pipeline.scan.target import LIMITS_FILE
from gridlab.report.words import Quantity
from gridlab.steady.solution import Solution
from gridlab.year.transfers import Instability

CRITERIA: tuple[Criterion, ...] = get_args(Criterion)
_UNSTABLE = 1 << len(CRITERIA)  # the bits below it are the criteria's
_FILES = ("faults.parquet", "fault_ranking.parquet")


@dataclass(frozen=True, kw_only=True)
class UnstableFaults(SimulatedTarget):
    name: str = "unstable_faults"
    worst: Literal["lowest", "highest"] = "highest"
    quantity = Quantity(
        "count of unstable faults",
        "",
        style=",.0f",
        meaning="A fault counts if it is unstable or undamped, or fails a binding criterion. One "
        "whose trip cuts off a unit is not simulated.",
    )
    details = ("failed", "criteria", "separating")
    is_count = True
    files = (*_FILES, LIMITS_FILE)
    columns: ClassVar[dict[str, Any]] = {
        "failed": "Int64",
        "criteria": "string",
        "separating": "string",
    } | dict.fromkeys(["outcome", "flags", "peak_angle_deg", "machines"], object)

    def check(self, grid: Grid) -> None:
        super().check(grid)
        self.faults(grid)

    def assumptions(self) -> tuple[str, ...]:
        return *self.dynamics.notes, *self.settings.assumptions()

    def of_hour(self, system: System, point: Solution) -> dict[str, Any]:
        found = simulate(system, self.faults(point.grid), self.integration, measure=False)
        fails, is_unstable = found.performance.fails(), found.label == 0
        if np.isnan(found.label).all():
            return {"reason": f"no fault could be simulated: {found.reason[0]}"}
        bits = (fails[name] << bit for bit, name in enumerate(CRITERIA))
        machines = found.separating[is_unstable]
        return {
            "value": is_unstable.sum(),
            "failed": (found.outcome == "failed").sum(),
            "criteria": ", ".join(name for name in CRITERIA if fails[name].any()) or None,
            "separating": _commonest(machines),
            "outcome": (found.outcome[:, None] == OUTCOMES).argmax(axis=1).astype(np.int8),
            "flags": reduce(np.bitwise_or, bits, _UNSTABLE * is_unstable).astype(np.int8),
            "peak_angle_deg": found.peak_angle_deg.astype(np.float32),
            "machines": machines.tolist(),
        }

    def unstable(self, labels: pd.DataFrame) -> pd.Series:
        flags = labels["flags"][labels["value"].notna()]
        return flags.map(lambda own: np.flatnonzero(own & _UNSTABLE).tolist())

    def instabilities(self, hour: Solution, suspects: list[int]) -> list[Instability]:
        """A fault that cannot be simulated is not shown to be stable, so it counts too."""
        try:
            system = initialise(hour, self.dynamics)
        except InputError as error:
            return [Instability(first_line(error))]
        every = self.faults(hour.grid)
        for rows in np.array(suspects, np.int64), np.setdiff1d(np.arange(len(every)), suspects):
            if not len(rows):
                continue
            found = simulate(system, every[rows], self.integration, measure=False)
            is_left = (found.label == 0) | (found.outcome == "failed")
            if is_left.any():
                suspects[:] = sorted({*suspects, *rows[is_left].tolist()})
                return instabilities(system, hour, every[rows], found, np.flatnonzero(is_left))
        return []

    def tables(self, grid: Grid, labels: pd.DataFrame) -> dict[str, pd.DataFrame]:
        """A row for each hour that was simulated and each fault, and the faults by their hours."""
        hours = labels[labels["value"].notna()].sort_index()
        faults = self.faults(grid).to_frame(grid)[["line", "position", "kind", "duration_s"]]
        outcome, flags = np.stack(hours["outcome"].tolist()), np.stack(hours["flags"].tolist())
        is_unstable = flags & _UNSTABLE > 0
        separating = np.full(flags.shape, "", dtype=object)
        separating[is_unstable] = [names for own in hours["machines"] for names in own]
        failed = [
            ", ".join(c for k, c in enumerate(CRITERIA) if n >> k & 1) for n in range(_UNSTABLE)
        ]

        cases = faults.astype({"line": "category", "kind": "category"})
        cases = cases.iloc[np.tile(np.arange(len(faults)), len(hours))].reset_index(drop=True)
        cases.insert(0, "time", hours.index.repeat(len(faults)))
        has_label = np.isin(
            outcome, [OUTCOMES.index(o) for o in ("stable", "undamped", "unstable")]
        )
        cases = cases.assign(
            outcome=pd.Categorical.from_codes(outcome.ravel(), OUTCOMES),
            label=pd.arrays.IntegerArray(
                (~is_unstable).ravel().astype(np.int8), ~has_label.ravel()
            ),
            peak_angle_deg=np.concatenate(hours["peak_angle_deg"].tolist()),
            failed_criteria=pd.Categorical.from_codes(flags.ravel() % _UNSTABLE - 1, failed[1:]),
            separating=pd.Series(separating.ravel())
            .where(lambda names: names != "")
            .astype("category"),
        )
        ranking = faults.assign(
            hours_unstable=is_unstable.sum(axis=0),
            **{
                f"hours_{o}": (outcome == OUTCOMES.index(o)).sum(axis=0)
                for o in ("undamped", "islanded", "failed")
            },
            **{f"hours_failing_{c}": (flags >> k & 1).sum(axis=0) for k, c in enumerate(CRITERIA)},
            separating=pd.array([_commonest(own) for own in separating.T], dtype="string"),
        )
        ranking = ranking.sort_values(
            "hours_unstable", ascending=False, kind="stable", ignore_index=True
        )
        return dict(zip(_FILES, (cases, ranking), strict=True))


def _commonest(names: np.ndarray) -> str | None:
    kinds, counts = np.unique(names[names != ""].astype(str), return_counts=True)
    return str(kinds[counts.argmax()]) if len(kinds) else None


TARGET = UnstableFaults
