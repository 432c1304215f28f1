"""`gridlab simulate`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from gridlab.cli import options
from gridlab.errors import InputError

if TYPE_CHECKING:
    from gridlab.dynamics.faults import Faults
    from gridlab.dynamics.system import System
    from gridlab.grid.model import Grid
    from gridlab.study import LoadedCase


def simulate(
    case: Annotated[
        str, Argument(help="A .raw, .m or .json case with --dyr, or a study with dynamic data.")
    ],
    duration: Annotated[float, Option(metavar="S", help="How long the fault lasts.")],
    dyr: Annotated[Path | None, Option(metavar="FILE", help="The case's PSS/E dyr file.")] = None,
    fault_bus: Annotated[int | None, Option(metavar="N", help="The faulted bus.")] = None,
    fault_line: Annotated[
        str | None, Option(metavar="BRANCH", help="The faulted line, in place of a bus.")
    ] = None,
    position: Annotated[
        float | None,
        Option(metavar="FRACTION", help="From the bus named first.  [default: 0.5]"),
    ] = None,
    single_phase: Annotated[
        bool, Option("--single-phase", help="One phase to ground, and not all three.")
    ] = False,
    fault_x: Annotated[float, Option(metavar="PU", help="Its reactance, on 100 MVA.")] = 0.0,
    trip: Annotated[
        str | None, Option(metavar="BRANCH", help="A branch that opens as the fault clears.")
    ] = None,
    horizon: Annotated[
        float | None, Option(metavar="S", help="Counted from the fault.  [default: 5]")
    ] = None,
    step: Annotated[float | None, Option(metavar="S", help="At most.  [default: 0.01]")] = None,
    critical: Annotated[
        bool, Option("--critical", help="Find the critical clearing time too.")
    ] = False,
    mapped: Annotated[
        list[str] | None, Option("--map", metavar="MODEL=MODEL", help="Read one model as another.")
    ] = None,
    ignore: Annotated[
        list[str] | None, Option(metavar="MODEL", help="Leave out this model's records.")
    ] = None,
    q_limits: Annotated[
        bool | None,
        Option(
            "--q-limits/--no-q-limits", help="Reactive limits in the power flow.  [default: on]"
        ),
    ] = None,
    accept: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="An approximation that reading would otherwise refuse."),
    ] = None,
    hours: Annotated[
        Path | None,
        Option(metavar="RESULTS", help="A scan of the study, to start from its --time."),
    ] = None,
    time: Annotated[str | None, Option(metavar="T", help='Such as "2030-07-15 16:00".')] = None,
    data: options.Data = None,
    plot: Annotated[Path | None, Option(metavar="FILE", help="Plot it, in an .html file.")] = None,
    save: Annotated[
        Path | None, Option(metavar="FILE", help="Save the trajectories, as .csv or .parquet.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print only JSON.")] = False,
) -> None:
    """Simulate one fault, and say whether the machines stay in step."""
    _check_output("--plot", plot, (".html",))
    _check_output("--save", save, (".csv", ".parquet"))
    if (fault_bus is None) == (fault_line is None) or (position is not None and not fault_line):
        raise InputError("Give either --fault-bus, or --fault-line and perhaps --position.")
    if (hours is None) != (time is None):
        raise InputError("To start from an hour of a scan, give both --hours and --time.")
    if hours and q_limits is False:
        raise InputError(
            "An hour of a scan is solved with its reactive limits. Drop --no-q-limits."
        )

    from gridlab.report.fault import fault_report, fault_summary

    study = _load(case, dyr, data, _pairs(mapped or []), _names(ignore or []), tuple(accept or ()))
    study = options.override(
        study,
        dynamics=options.given(horizon_s=horizon, step_s=step, q_limits=q_limits)
        | {"kinds": ("single_phase" if single_phase else "three_phase",)},
    )
    settings = study.settings.dynamics
    fault = _fault(
        study.grid, fault_bus, fault_line, position, trip, duration, fault_x, *settings.kinds
    )
    system, notes = _start(study, hours, time)
    report = fault_report(study.grid, system, fault, settings.integration(), critical=critical)
    report["notes"] = [*study.assumptions, *notes, *settings.assumptions()]
    report["files"] = []
    if plot or save:
        _write(report, system, fault, study, plot, save)
    print(json.dumps(report, indent=2, allow_nan=False) if as_json else fault_summary(report))


def _load(
    case: str,
    dyr: Path | None,
    data: Path | None,
    mapped: dict[str, str],
    ignored: tuple[str, ...],
    accept: tuple[str, ...],
) -> "LoadedCase":
    from gridlab.dynamics.read import read_dynamics
    from gridlab.grid.read import read_grid
    from gridlab.studies.file import Study
    from gridlab.study import LoadedCase, load_case

    if Path(case).suffix.lower() not in (".raw", ".m", ".json"):
        if dyr or mapped or ignored or accept:
            raise InputError(
                "--dyr, --map, --ignore and --accept go with a .raw, .m or .json case; "
                f"got {case}. A study gives them in its file."
            )
        return load_case(case, data=data)
    if dyr is None or data is not None:
        raise InputError(f"{case} needs its dynamic data as --dyr FILE, and takes no --data.")
    grid = read_grid(Path(case), accept=accept)
    dynamics = read_dynamics(grid, dyr, case=case, mapped=mapped, ignored=ignored)
    dynamics.require(grid, grid.units.online & grid.units.available)
    return LoadedCase(
        name=grid.name,
        settings=Study(),
        grid=grid,
        dynamics=dynamics,
        input_hashes={},
        assumptions=grid.notes,
    )


def _fault(
    grid: "Grid",
    bus: int | None,
    line: str | None,
    position: float | None,
    trip: str | None,
    duration_s: float,
    reactance_pu: float,
    kind: str = "three_phase",
) -> "Faults":
    from gridlab.dynamics.faults import NONE, Faults, find_branch, find_bus, position_along

    return Faults.of(
        bus=NONE if bus is None else find_bus(grid, bus),
        branch=NONE if line is None else find_branch(grid, line),
        position=0.5 if line is None or position is None else position_along(grid, line, position),
        kind=kind,
        duration_s=duration_s,
        reactance_pu=reactance_pu,
        trip=NONE if trip is None else find_branch(grid, trip),
    )


def _start(
    study: "LoadedCase", hours: Path | None, time: str | None
) -> tuple["System | None", tuple[str, ...]]:
    """The steady state, unless the power flow has no solution, and the dynamic data's notes."""
    from gridlab.dynamics.system import initialise
    from gridlab.grid.points import OperatingPoints
    from gridlab.steady.power_flow import solve
    from gridlab.store.results import Results
    from gridlab.studies.points import scanned_hour

    if hours and time is not None:
        hour = scanned_hour(study, Results.open(hours), time)
        solution, dynamics = hour.solve(), hour.dynamics
    else:
        point, q_limits = OperatingPoints.of_case(study.grid), study.settings.dynamics.q_limits
        solution = solve(study.grid, point, slack="reference", q_limits=q_limits)
        dynamics = study.required_dynamics()
    return initialise(solution, dynamics) if solution.solved[0] else None, dynamics.notes


def _write(
    report: dict[str, Any],
    system: "System | None",
    fault: "Faults",
    study: "LoadedCase",
    plot: Path | None,
    save: Path | None,
) -> None:
    from gridlab.dynamics.simulate import trace
    from gridlab.report.fault import fault_title, fault_verdict, save_trajectory

    if system is None or report["reason"]:
        report["notes"].insert(0, "There is no trajectory, so no file is written.")
        return
    trajectory = trace(system, fault, study.settings.dynamics.integration())
    if save:
        save_trajectory(trajectory, save)
    if plot:
        from gridlab.report.fault_plot import plot_trajectory

        words = {"title": fault_title(report), "subtitle": fault_verdict(report)}
        plot_trajectory(trajectory, plot, duration_s=fault.duration_s[0], **words)
    report["files"] = [str(path) for path in (save, plot) if path]


def _check_output(option: str, path: Path | None, suffixes: tuple[str, ...]) -> None:
    if path and (path.suffix.lower() not in suffixes or path.is_dir()):
        raise InputError(f"{option} takes a {' or '.join(suffixes)} file; got {path}.")
    if path and not path.parent.is_dir():
        raise InputError(f"{option}: there is no folder {path.parent}.")


def _names(given: list[str]) -> tuple[str, ...]:
    """An option may be repeated, or take several values with commas between them."""
    return tuple(name.strip() for text in given for name in text.split(",") if name.strip())


def _pairs(given: list[str]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for text in _names(given):
        old, _, new = (part.strip().upper() for part in text.partition("="))
        if not old or not new or pairs.setdefault(old, new) != new:
            raise InputError(f"--map takes each model once, as in GENROE=GENROU; got {text!r}.")
    return pairs
