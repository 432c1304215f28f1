"""The least critical clearing time over faults on the lines."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

from gridlab.dynamics.least import least_clearing_time
from gridlab.dynamics.system import System
from gridlab.grid.model import Grid
from gridlab.pipeline.scan.dynamic_target import SimulatedTarget
from gridlab.report.words import Quantity
from gridlab.steady.solution import Solution

if TYPE_CHECKING:
    from gridlab.study import LoadedCase


@dataclass(frozen=True, kw_only=True)
class CriticalClearingTime(SimulatedTarget):
    """In seconds: the least over three-phase faults at the outermost positions of each line."""

    name: str = "critical_clearing_time"
    quantity = Quantity(
        "critical clearing time",
        "ms",
        1000,
        ".1f",
        "The critical clearing time is the least over three-phase faults on the lines. An hour is "
        "insecure if the trip of a line, with no fault, is unstable or undamped.",
    )
    details = ("line", "position", "end", "insecure")
    columns: ClassVar[dict[str, Any]] = {
        "line": "string",
        "position": float,
        "end": "string",
        "insecure": bool,
    }

    @classmethod
    def of(cls, study: "LoadedCase", grid: Grid) -> Self:
        target = super().of(study, grid)
        ends = tuple(sorted({min(target.settings.positions), max(target.settings.positions)}))
        settings = replace(
            target.settings, positions=ends, kinds=("three_phase",), durations_s=(0.0,)
        )
        return replace(target, settings=settings)

    def check(self, grid: Grid) -> None:
        super().check(grid)
        self.faults(grid)

    def of_hour(self, system: System, point: Solution) -> dict[str, Any]:
        faults, longest_s = self.faults(point.grid), self.settings.longest_clearing_s
        least = least_clearing_time(system, faults, self.integration, longest_s=longest_s)
        (fault,), (end,), (reason,) = least.fault, least.status, least.reason
        if end == "islanded":
            return {"reason": "the trip of every faulted line cuts off units"}
        found = {"value": least.value_s[0], "reason": str(reason), "end": str(end)}
        found["insecure"] = end == "unstable_without_fault"
        if end == "beyond_search":
            return found
        line = point.grid.branches.name[faults.branch[fault]]
        return found | {"line": str(line), "position": faults.position[fault]}


TARGET = CriticalClearingTime
