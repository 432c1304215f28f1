"""The `gridlab scan` command on RTS-GMLC, against a pandapower loop on the same cores.

The command runs with an empty store, and is charged its wall time from start to exit. Its
compiled kernels are on disk, as they are after any first run. The loop is charged its CPU time on
a sample of hours, scaled to the year and divided evenly among the cores. It is handed each hour as
a solved net, so it does no dispatch or securing, and it chooses no representative hours.

pandapower lifts the reactive limits of every unit that shares the slack, so the loop solves each
hour as `gridlab export` writes it, with a reference bus. It is checked against gridlab on that same
case, and the command's results are checked against the library's on the same hours.
"""

import json
import tempfile
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd

from gridlab.grid.formats.pandapower.write import to_net
from gridlab.grid.model import Grid
from gridlab.grid.points import OperatingPoints
from gridlab.steady.hour import solved_case
from gridlab.steady.margin import load_margin
from gridlab.steady.power_flow import solve
from gridlab.steady.singular import sigma_min
from harness.pandapower_loop import MARGIN_TOLERANCE, Hour, scan_hour
from harness.processes import Usage, run_gridlab, usable_cores
from harness.race import DisagreementError, Result, cpu_seconds
from harness.years import rts_folder, rts_year

SAMPLE_HOURS = 20
_NEWTON = {False: "its own Newton", True: "lightsim2grid's Newton"}


def whole_scan(shared: Path) -> Result:
    sample = rts_year(shared).sample(SAMPLE_HOURS)
    solution = solve(sample.grid, sample.points)
    expected = pd.DataFrame(
        {"load_margin": load_margin(solution).value, "sigma_min": sigma_min(solution)}, sample.time
    )
    cases = [solved_case(solution, row) for row in range(len(sample))]

    tried = {backend: _time_loop(cases, backend) for backend in _NEWTON}
    fastest = min(tried, key=lambda backend: tried[backend][0])
    loop_s, answers = tried[fastest]
    agreement = _check_loop(cases, answers)
    usage, _, hours = _run_command(shared)
    _check_command(hours, expected)
    loop_s = min(loop_s, _time_loop(cases, fastest)[0])

    cores, year_cpu_s = usable_cores(), loop_s * len(hours)
    return {
        "ratio": year_cpu_s / cores / usage.wall_s,
        "ratio_of_cpu_times": year_cpu_s / usage.cpu_s,
        "work": f"gridlab scan of {len(hours):,} hours, by its wall time; the loop on "
        f"{sample.title}, each with a reference bus in place of the shared slack.",
        "cores": cores,
        "ours": vars(usage),
        "peer": f"pandapower {version('pandapower')} with numba and {_NEWTON[fastest]}",
        "peer_s_per_hour": loop_s,
        "peer_wall_s": year_cpu_s / cores,
        "agreement": agreement,
        "tried": {_NEWTON[backend]: {"s_per_hour": trial[0]} for backend, trial in tried.items()},
    }


def cached_scan(shared: Path) -> Result:
    fresh, cached, _ = _run_command(shared)
    return {
        "ratio": fresh.wall_s / cached.wall_s,
        "work": "gridlab scan with an empty store, over the same command run again; wall times.",
        "fresh": vars(fresh),
        "cached": vars(cached),
    }


def secured_scan(shared: Path) -> Result:
    secured = _run_command(shared)[0]
    with tempfile.TemporaryDirectory() as folder:
        unsecured = _scan(shared, Path(folder), "--security", "none")
    return {
        "ratio": unsecured.wall_s / secured.wall_s,
        "work": 'gridlab scan with security = "none", over the default; wall times, empty stores.',
        "unsecured": vars(unsecured),
        "secured": vars(secured),
    }


def _time_loop(cases: list[Grid], lightsim2grid: bool) -> tuple[float, list[Hour | None]]:
    """CPU seconds an hour, and the answers."""
    scan = partial(scan_hour, lightsim2grid=lightsim2grid)
    scan(to_net(cases[0]))  # compiles pandapower's numba code
    nets, answers = [to_net(case) for case in cases], []
    return cpu_seconds(lambda: answers.extend(map(scan, nets))) / len(nets), answers


def _scan(shared: Path, folder: Path, *options: str) -> Usage:
    return run_gridlab(folder, "scan", "rts-gmlc", "--data", str(rts_folder(shared)), *options)


@cache
def _run_command(shared: Path) -> tuple[Usage, Usage, pd.DataFrame]:
    """A fresh scan, a fully cached one, and the hours that both found."""
    with tempfile.TemporaryDirectory() as folder:
        run = partial(_scan, shared, Path(folder))
        fresh, hours = run(), pd.read_parquet(Path(folder, "results", "hours.parquet"))
        cached, again = run(), pd.read_parquet(Path(folder, "results", "hours.parquet"))
        stages = json.loads(Path(folder, "results", "summary.json").read_bytes())["stages"]
    if any(stage["computed"] for stage in stages.values()) or not again.equals(hours):
        raise DisagreementError("The second scan computed a stage again, or found other results.")
    return fresh, cached, hours.set_index("time")


def _check_command(hours: pd.DataFrame, expected: pd.DataFrame) -> None:
    found = hours[expected.columns]
    if found[hours["status"] != "infeasible"].isna().any(axis=None):
        raise DisagreementError("The command left a feasible hour without one of its targets.")
    if not np.allclose(found.loc[expected.index], expected, rtol=1e-4, atol=0):
        raise DisagreementError("The command's targets are not the library's on the same hours.")


def _check_loop(cases: list[Grid], answers: list[Hour | None]) -> str:
    """Only the points where pandapower keeps the rule for releasing limits can be compared.

    There its voltages and σmin must be gridlab's. Its margin must not be higher, but may be lower,
    since a limit that it has failed to release can stop it short.
    """
    starts, ends, gaps = [], [], []
    for case, theirs in zip(cases, answers, strict=True):
        if theirs is None:
            continue
        ours = solve(case, OperatingPoints.of_case(case), slack="reference")
        gaps.append(theirs.load_margin - load_margin(ours).value[0])
        if theirs.start_keeps_rule:
            same_vm = np.allclose(theirs.vm_pu, ours.vm_pu[0], rtol=0, atol=1e-6)
            starts.append(same_vm and np.isclose(theirs.sigma_min, sigma_min(ours)[0], rtol=1e-4))
        if theirs.end_keeps_rule:
            ends.append(gaps[-1] <= MARGIN_TOLERANCE)
    detail = (
        f"pandapower solves {len(gaps)} of {len(cases)} hours. It keeps the rule for releasing "
        f"limits at {len(starts)} operating points, and {sum(starts)} have gridlab's voltages and "
        f"σmin; and at the end of {len(ends)} curves, and {sum(ends)} are within gridlab's margin. "
        f"Over all hours its margin differs by {min(gaps, default=0):+.4f} to "
        f"{max(gaps, default=0):+.4f}"
    )
    if not (starts and all(starts) and all(ends)):
        raise DisagreementError(detail)
    return detail
