"""One fault of a study, in the user's own names, from the case or from an hour of a scan."""

from dataclasses import dataclass, replace
from typing import Any

from gridlab.dynamics.faults import NONE, Faults, find_branch, find_bus, position_along
from gridlab.dynamics.results import Trajectory
from gridlab.dynamics.settings import FaultKind, Integration
from gridlab.dynamics.simulate import trace
from gridlab.dynamics.system import System, initialise
from gridlab.grid.model import Grid
from gridlab.grid.points import OperatingPoints
from gridlab.report.fault import fault_report
from gridlab.steady.power_flow import solve
from gridlab.store.results import Results
from gridlab.studies.points import scanned_hour
from gridlab.study import LoadedCase


@dataclass(frozen=True)
class SimulatedFault:
    """`report` is what `gridlab simulate --json` prints."""

    report: dict[str, Any]
    _system: System | None
    _fault: Faults
    _integration: Integration

    def trajectory(self) -> Trajectory | None:
        """None where the simulation failed, or the trip islands a machine."""
        if self._system is None or self.report["reason"]:
            return None
        return trace(self._system, self._fault, self._integration)


def named_fault(
    grid: Grid,
    *,
    bus: int | None,
    line: str | None,
    position: float | None,
    trip: str | None,
    duration_s: float,
    reactance_pu: float,
    kind: FaultKind,
) -> Faults:
    """At a bus or on a line. `position` counts from the bus that `line` names first."""
    return Faults.of(
        bus=NONE if bus is None else find_bus(grid, bus),
        branch=NONE if line is None else find_branch(grid, line),
        position=0.5 if line is None or position is None else position_along(grid, line, position),
        kind=kind,
        duration_s=duration_s,
        reactance_pu=reactance_pu,
        trip=NONE if trip is None else find_branch(grid, trip),
    )


def simulate_fault(
    study: LoadedCase,
    fault: Faults,
    *,
    hour: tuple[Results, str] | None = None,
    critical: bool = False,
) -> SimulatedFault:
    """`hour` is a scan of the study and a time in it. `critical` adds the clearing time."""
    settings = replace(study.settings.dynamics, kinds=tuple(fault.kind.tolist()))
    if hour:
        start = scanned_hour(study, *hour)
        solution, dynamics = start.solve(), start.dynamics
    else:
        point = OperatingPoints.of_case(study.grid)
        solution = solve(study.grid, point, slack="reference", q_limits=settings.q_limits)
        dynamics = study.required_dynamics()
    system = initialise(solution, dynamics) if solution.solved[0] else None
    report = fault_report(study.grid, system, fault, settings.integration(), critical=critical)
    report["notes"] = [*study.assumptions, *dynamics.notes, *settings.assumptions()]
    return SimulatedFault(report, system, fault, settings.integration())
