"""Faults in the hours of a year: the benchmarks of `dynamics.py` that need a year."""

import tempfile
import time
from dataclasses import replace
from itertools import product
from math import ceil, log2
from pathlib import Path

import numpy as np
import pandas as pd
from dynamics_andes import run_fault
from dynamics_cases import case_files, fault_list
from harness.processes import run_gridlab, usable_cores
from harness.race import DisagreementError, Result
from harness.years import operated, rts_folder

import gridlab
from gridlab.api.results import Scan
from gridlab.dynamics.critical import RESOLUTION_S, RUNG_S
from gridlab.dynamics.faults import Faults, line_faults, lines_of
from gridlab.dynamics.least import least_clearing_time
from gridlab.dynamics.settings import Integration
from gridlab.dynamics.simulate import simulate
from gridlab.dynamics.system import System, initialise
from gridlab.grid.read import read_grid
from gridlab.steady.n1.listing import Contingencies
from gridlab.steady.power_flow import solve
from gridlab.study import load_study

PEER_FAULTS, CHECKED_ROWS = 12, 50
SAME_S, LEAST_SAME = 1e-3, 0.99


def annual_faults(*options: str) -> Result:
    """ANDES is charged a horizon for each stable case, and nothing for the others."""
    with tempfile.TemporaryDirectory() as scratch:
        peer_s = _andes_s(Path(scratch))
        usage = run_gridlab(Path(scratch), "scan", "ieee39", "--faults", *options)
        scanned = gridlab.open_scan(Path(scratch, "results"))
        cases = scanned.table("faults")
        check_rows("ieee39", scanned, cases.sample(CHECKED_ROWS, random_state=0))
    peer_s *= Integration().horizon_s * (cases["outcome"] == "stable").sum()
    return {
        "ratio": peer_s / usable_cores() / usage.wall_s,
        "ratio_of_cpu_times": peer_s / usage.cpu_s,
        "faults": len(cases),
        "ours": vars(usage),
        "peer_cpu_s": peer_s,
    }


def check_rows(study: str, scanned: Scan, rows: pd.DataFrame, **where: Path) -> None:
    """Each must be what `simulate` gives for that hour and fault."""
    for row in rows.itertuples():
        event = {"line": row.line, "position": row.position, "duration_s": row.duration_s}
        own = gridlab.simulate(study, hours=scanned, time=row.time, trip=row.line, **event, **where)
        peaks = own.peak_angle_deg, row.peak_angle_deg
        if own.outcome != row.outcome or not np.isclose(*peaks, rtol=1e-6, equal_nan=True):
            raise DisagreementError(f"simulate gives {own} for {row}.")


def _andes_s(scratch: Path) -> float:
    """Its CPU time for each simulated second."""
    case = case_files("ieee39", scratch)
    listed = fault_list(read_grid(case.raw), durations=1)
    run_fault(case.raw, case.dyr, **listed[0], horizon_s=0.2)  # it compiles
    rows = np.random.default_rng(0).permutation(len(listed))[:PEER_FAULTS]
    answers = [run_fault(case.raw, case.dyr, **listed[row]) for row in rows]
    cpu_s, simulated_s = np.sum([(a.cpu_s, a.time_s[-1]) for a in answers if not a.flaw], axis=0)
    return float(cpu_s / simulated_s)


def clearing_time(shared: Path, name: str, hours: int) -> Result:
    """In secured hours, from one day of each month. The two sides take turns."""
    study = load_study(name, data=rts_folder(shared) if name == "rts-gmlc" else None)
    days = np.arange(len(study.series)) // 24 % 30 == 14
    sample = operated(study, name, np.flatnonzero(days), Contingencies()).sample(hours)
    solution = solve(sample.grid, sample.points)
    dynamics = study.required_dynamics().for_a_year(sample.grid)
    faults = line_faults(lines_of(sample.grid), positions=[0.02, 0.98], durations_s=[0.1])
    simulate(initialise(solution, dynamics), faults)  # it compiles
    sides = (
        lambda system: every_rung(system, faults),
        lambda system: least_clearing_time(system, faults).value_s[0],
        lambda system: simulate(system, faults, measure=False).label[0],
    )
    times_s, values_s = np.zeros(len(sides)), np.zeros((len(sides), len(sample)))
    for row, (k, side) in product(range(len(sample)), enumerate(sides)):
        system, began = initialise(solution, dynamics, row), time.process_time()
        values_s[k, row] = side(system)
        times_s[k] += time.process_time() - began
    slow_s, fast_s, _ = values_s
    same = float(np.isclose(slow_s, fast_s, rtol=0, atol=SAME_S, equal_nan=True).mean())
    if same < LEAST_SAME:
        raise DisagreementError(f"Only {same:.1%} of the hours have the same value.")
    ladder_ms, ours_ms, sweep_ms = (1e3 * times_s / len(sample)).tolist()
    return {
        "ratio": ladder_ms / ours_ms,
        "hours": len(sample),
        "same_percent": 100 * same,
        "every_rung_ms": ladder_ms,
        "ours_ms": ours_ms,
        "sweep_ms": sweep_ms,
    }


def every_rung(system: System, faults: Faults, longest_s: float = 1.0) -> float:
    """Every fault climbs the rungs until one is unstable. Those that are, are then bisected."""

    def is_unstable(some: Faults, duration_s: float | np.ndarray) -> np.ndarray:
        tried = replace(some, duration_s=np.broadcast_to(duration_s, len(some)))
        return simulate(system, tried, measure=False).label == 0

    for top_s in np.arange(0, longest_s + RUNG_S / 2, RUNG_S):
        if len(lost := faults[is_unstable(faults, top_s)]):
            break
    if not (len(lost) and top_s):
        return float(top_s)
    stable_s = np.full(len(lost), top_s - RUNG_S)
    for step_s in RUNG_S / 2 ** np.arange(1, 1 + ceil(log2(RUNG_S / RESOLUTION_S))):
        stable_s += step_s * ~is_unstable(lost, stable_s + step_s)
    return float(stable_s.min())
