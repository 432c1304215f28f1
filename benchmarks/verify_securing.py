"""Judge hours of a scan of RTS-GMLC again, in lightsim2grid. Exits 1 if a verdict differs.

    gridlab scan rts-gmlc --out RESULTS
    python benchmarks/verify_securing.py RESULTS

Each hour is exported as a MATPOWER case and read back. lightsim2grid cannot switch a shunt, so
after an outage it is given gridlab's steps. Its own voltages must then give no shunt cause to move.
Its contingency analysis gives up on some outages, where many units switch limits. Each of those is
solved again from a file of its own, with the units at gridlab's outputs.
"""

import argparse
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from harness.lightsim import Algorithm
from harness.lightsim_outages import Analysis, Peer, rating_mva
from harness.years import with_fixed_shunts
from verify import lightsim_voltages

import gridlab
from gridlab.grid.model import Complexes, Floats, Grid
from gridlab.grid.points import OperatingPoints
from gridlab.grid.read import read_grid
from gridlab.grid.steps import Steps
from gridlab.grid.write import write_case
from gridlab.steady.hour import solved_case
from gridlab.steady.n1.listing import applies, study_outages
from gridlab.steady.power_flow import solve, solve_outages
from gridlab.steady.solution import Solution
from gridlab.store.sweep import scanned_points

SECURE_HOURS, OTHER_HOURS = 14, 6
PATIENT = Analysis(Algorithm("NROuterDist_KLU"), 30)
EDGE = 1e-5


def flow_mva(case: Grid, voltage_pu: Complexes) -> Floats:
    branches = case.branches
    ends = voltage_pu[np.stack([branches.from_bus, branches.to_bus], axis=1)]
    return 100 * np.abs(ends * (branches.admittances() * ends[:, None]).sum(axis=2)).max(axis=1)


def solved_alone(after: Solution, row: int) -> tuple[Floats, Floats]:
    """One case's voltages and flows, with limits switched around lightsim2grid."""
    case, vm_pu = solved_case(after, row), np.nan_to_num(after.vm_pu[row])
    with tempfile.TemporaryDirectory() as folder:
        write_case(case, path := Path(folder, "outage.m"))
        voltage_pu = np.nan_to_num(lightsim_voltages(path))
    vm_pu[vm_pu > 0] = np.abs(voltage_pu)
    flows = pd.Series(flow_mva(case, voltage_pu), case.branches.name)
    return vm_pu, flows.reindex(after.grid.branches.name, fill_value=0.0).to_numpy()


def intact_failures(case: Grid, voltage_pu: Complexes) -> set[str]:
    units = case.units
    headroom_mw = np.maximum(units.p_max_mw - units.p_mw, 0.0) * (units.online & units.dispatchable)
    found = {
        "overload": flow_mva(case, voltage_pu) > case.branches.rating_mva * (1 + EDGE),
        "low voltage": np.abs(voltage_pu) < 0.9 - EDGE,
        "high voltage": np.abs(voltage_pu) > 1.1 + EDGE,
        "reserve": units.p_mw * units.online > headroom_mw.sum() - headroom_mw + 0.01,
    }
    return {name for name, where in found.items() if where.any()}


def outages_in_lightsim(hour: Solution, case: Grid) -> tuple[Solution, Floats, Floats]:
    """gridlab's solution of each outage, and lightsim2grid's voltages and flows."""
    outages = study_outages(hour.grid)
    which = np.flatnonzero(applies(hour, outages)[0])
    ours = solve_outages(hour, outages, 0 * which, which)
    exported, own = solve(case, OperatingPoints.of_case(case)), study_outages(case)
    vm_pu, flows = np.zeros_like(ours.vm_pu), np.zeros((len(which), len(case.branches)))
    shunt_mvar = with_fixed_shunts(hour.grid, ours.points)[1].shunt_mvar
    for mvar in np.unique(shunt_mvar, axis=0):
        at = np.flatnonzero((shunt_mvar == mvar).all(axis=1))
        problem = replace(exported.problem, points=replace(exported.points, shunt_mvar=mvar[None]))
        peer = Peer(
            replace(exported, problem=problem), 0 * at, [own[k] for k in which[at]], PATIENT
        )
        peer.run()
        answers = peer.answers()
        vm_pu[at] = np.abs(answers.voltage_pu)
        flows[at] = answers.flow_mva
    for k in np.flatnonzero(~vm_pu.any(axis=1) & ours.solved):
        vm_pu[k], flows[k] = solved_alone(ours, k)
    return ours, vm_pu, flows


def outage_failures(hour: Solution, case: Grid, before_pu: Floats) -> tuple[set[str], int, float]:
    """With the number of outages, and the largest difference from gridlab's voltages."""
    ours, vm_pu, flows = outages_in_lightsim(hour, case)
    shunts, loading = hour.grid.switched_shunts, flows / rating_mva(case)
    live, step = vm_pu > 0, ours.problem.step
    fall = np.where(live & (case.buses.load_mw > 0), 1 - vm_pu / before_pu, 0.0)
    held, at_shunt = ours.control[:, shunts.bus] != 0, vm_pu[:, shunts.bus]
    too_low = (at_shunt < shunts.low - EDGE) & (step < np.diff(Steps.of(hour.grid).first) - 1)
    too_high = (at_shunt > shunts.high + EDGE) & (step > 0)
    found = {
        "no solution": ~live.any(axis=1),
        "overload": loading > 1 + EDGE,
        "low voltage": live & (vm_pu < 0.9 - EDGE),
        "high voltage": vm_pu > 1.1 + EDGE,
        "voltage drop": fall > 0.08 + EDGE,
        "voltage rise": -fall > 0.08 + EDGE,
        "shunt out of band": (too_low | too_high) & ~held & (at_shunt > 0),
    }
    gap_pu = np.abs(vm_pu - np.nan_to_num(ours.vm_pu))[live.any(axis=1)].max()
    return {f"n-1 {name}" for name, where in found.items() if where.any()}, len(ours), gap_pu


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    scan = gridlab.open_scan(parser.parse_args().results)
    hours, rng = scan.hours, np.random.default_rng(0)
    secure, solved = hours["secure"].to_numpy(), (hours["status"] == "solved").to_numpy()
    rows = [
        *rng.permutation(np.flatnonzero(secure))[:SECURE_HOURS],
        *rng.permutation(np.flatnonzero(solved & ~secure))[:OTHER_HOURS],
    ]
    agreeing = 0
    for row in sorted(rows):
        with tempfile.TemporaryDirectory() as folder:
            gridlab.export(scan, path := Path(folder, "hour.m"), time=str(hours.index[row]))
            case, voltage_pu = read_grid(path), lightsim_voltages(path)
        hour = solve(*scanned_points(scan.results, np.array([row])))
        failures, count, gap_pu = outage_failures(hour, case, np.abs(voltage_pu))
        failures |= intact_failures(case, voltage_pu)
        agrees = failures == set(hours["failed_criteria"].iloc[row]) and gap_pu < EDGE
        agreeing += agrees
        verdict = ", ".join(sorted(failures)) or "secure"
        print(f"{hours.index[row]}: {count} outages within {gap_pu:.1e} p.u.; {verdict}", end="")
        print("" if agrees else f"; DIFFERS from {hours['failed_criteria'].iloc[row]}")
    print(f"lightsim2grid gives the same verdict in {agreeing} of {len(rows)} hours.")
    return int(agreeing < len(rows))


if __name__ == "__main__":
    sys.exit(main())
