"""One simulated fault: its report, as JSON or as text, and its trajectories as a file."""

from math import isnan
from pathlib import Path
from typing import Any

from gridlab.dynamics.critical import critical_clearing_times
from gridlab.dynamics.faults import Faults
from gridlab.dynamics.results import Trajectory
from gridlab.dynamics.settings import Integration
from gridlab.dynamics.simulate import simulate
from gridlab.dynamics.system import System
from gridlab.grid.model import Grid
from gridlab.report.spreadsheet import spreadsheet_text

_CLEARING = {
    "found": "{:.4f} s",
    "beyond_search": "more than {:g} s",
    "unstable_without_fault": "none: the trip is unstable even with no fault",
    "failed": "not found, since a simulation failed",
}


def fault_report(
    grid: Grid, system: System | None, fault: Faults, integration: Integration, *, critical: bool
) -> dict[str, Any]:
    """JSON-safe. `system` is None where the power flow has no solution."""
    described = fault.to_frame(grid).astype(object)
    report = {
        "case": grid.name,
        "outcome": "failed",
        "reason": "the power flow has no solution",
        **dict.fromkeys(["peak_angle_deg", "stability_index", "unstable_at_s", "step_s"]),
        "horizon_s": integration.horizon_s,
        "fault": described.where(described.notna(), None).to_dict("records")[0],
    }
    if system is None:
        return report
    results = simulate(system, fault, integration, measure=False)
    report |= {
        "outcome": str(results.outcome[0]),
        "reason": str(results.reason[0]) or None,
        "peak_angle_deg": _number(results.peak_angle_deg[0]),
        "stability_index": _number(results.stability_index[0]),
        "unstable_at_s": _number(results.unstable_at_s[0]),
        "step_s": results.step_s,
    }
    if critical and report["reason"] is None:
        found = critical_clearing_times(system, fault, integration)
        report["critical_clearing_time_s"] = _number(found.value_s[0])
        report["critical_clearing_status"] = str(found.status[0])
    return report


def fault_title(report: dict[str, Any]) -> str:
    fault = report["fault"]
    place = (
        f"at bus {fault['bus']}"
        if fault["line"] is None
        else f"{100 * fault['position']:g}% along {fault['line']}"
    )
    trip = "" if fault["trip"] is None else f", then {fault['trip']} trips"
    kind = fault["kind"].replace("_", "-")
    return f"{report['case']}: {kind} fault {place} for {fault['duration_s']:g} s{trip}"


def fault_verdict(report: dict[str, Any]) -> str:
    match report["outcome"]:
        case "stable":
            return (
                f"stable over {report['horizon_s']:g} s: the rotors are at most "
                f"{report['peak_angle_deg']:.1f} degrees apart "
                f"(index {report['stability_index']:.3f})"
            )
        case "unstable":
            return (
                f"unstable: two rotors are 360 degrees apart after {report['unstable_at_s']:.2f} s"
            )
    return f"{report['outcome']}: {report['reason']}"


def fault_summary(report: dict[str, Any]) -> str:
    lines = [fault_title(report), f"  {fault_verdict(report)}"]
    if status := report.get("critical_clearing_status"):
        found = _CLEARING[status].format(report["critical_clearing_time_s"])
        lines.append(f"  critical clearing time: {found}")
    lines += [f"Wrote {name}" for name in report["files"]]
    return "\n".join([*lines, *(f"Note: {note}" for note in report["notes"])])


def save_trajectory(trajectory: Trajectory, path: Path) -> None:
    """As CSV or Parquet, by the file's suffix."""
    table = trajectory.to_frame()
    if path.suffix.lower() == ".csv":
        table["unit"] = spreadsheet_text(table["unit"])
        table.to_csv(path, index=False, float_format="%.9g")
    else:
        table.to_parquet(path, index=False)


def _number(value: float) -> float | None:
    return None if isnan(value) else float(value)
