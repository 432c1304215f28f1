"""Check a study's year against other solvers. Exits 1 if a disagreement is left unexplained.

    python benchmarks/verify.py rts-gmlc --data DIR

It runs from a checkout, since the slow reference solver is part of the tests.
"""

import argparse
import re
import sys
import tempfile
import warnings
from collections import Counter
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
import pandapower as pp
import pandas as pd
from harness.years import with_fixed_shunts
from lightsim2grid.network import init_from_matpower
from pandapower.pypower.idx_bus import BUS_I, BUS_TYPE, PD, PQ, PV, QD, REF, VA
from pandapower.pypower.idx_gen import GEN_BUS, GEN_STATUS, PG, QG, QMAX, QMIN, VG

from gridlab.grid.model import Complexes, Floats, Grid, Integers
from gridlab.grid.outages import outage_of
from gridlab.grid.points import OperatingPoints
from gridlab.grid.read import read_grid
from gridlab.grid.write import write_case
from gridlab.steady.direction import Direction
from gridlab.steady.hour import solved_case
from gridlab.steady.margin import Margins, load_margin
from gridlab.steady.power_flow import solve, solve_outages
from gridlab.steady.solution import Solution
from gridlab.study import load_study
from gridlab.year.operate import operate
from gridlab.year.prepare import prepare

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from tests.steady import reference

VOLTAGE_TOLERANCE_PU = 1e-5
MARGIN_TOLERANCE = 5e-4
UNEXPLAINED = "UNEXPLAINED"


def lightsim_voltages(path: Path) -> Complexes:
    """Solve a .m file's matrices in lightsim2grid, from a flat start with every bus holding.

    Limits are switched and released around it: a bus at a limit is passed as a fixed injection.
    """
    text = path.read_text(encoding="utf-8")
    bus, gen, branch = (_matrix(text, name) for name in ("bus", "gen", "branch"))
    gen = gen[gen[:, GEN_STATUS] > 0]
    at = pd.Index(bus[:, BUS_I]).get_indexer(gen[:, GEN_BUS])
    p, q, q_min, q_max = (np.bincount(at, gen[:, k], len(bus)) for k in (PG, QG, QMIN, QMAX))
    setpoint = np.ones(len(bus))
    setpoint[at] = gen[:, VG]
    is_pq, is_pv = bus[:, BUS_TYPE] == PQ, bus[:, BUS_TYPE] == PV
    upper, lower = np.zeros((2, len(bus)), dtype=bool)
    voltage = np.full(len(bus), np.exp(1j * np.radians(bus[bus[:, BUS_TYPE] == REF, VA][0])))

    for _ in range(100):
        fixed, net = is_pq | upper | lower, bus.copy()
        net[fixed, BUS_TYPE] = PQ
        net[fixed, PD] -= p[fixed]
        net[fixed, QD] -= np.select([upper, lower], [q_max, q_min], q)[fixed]
        holding = ~fixed[at]
        model = init_from_matpower(
            {"baseMVA": 100.0, "bus": net, "gen": gen[holding], "branch": branch}
        )
        voltage = model.ac_pf(voltage, 30, 1e-10)
        if not len(voltage):
            break
        needed = np.bincount(at[holding], model.get_gen_res()[1], len(bus))
        over, under = is_pv & ~fixed & (needed > q_max), is_pv & ~fixed & (needed < q_min)
        back = (upper & (abs(voltage) > setpoint)) | (lower & (abs(voltage) < setpoint))
        if not (over | under | back).any():
            return voltage
        upper, lower = (upper & ~back) | over, (lower & ~back) | under
    return np.full(len(bus), np.nan, dtype=complex)


def _matrix(text: str, name: str) -> Floats:
    rows = re.findall(rf"mpc\.{name} = \[(.*?)\]", text, re.DOTALL)[0]
    return np.loadtxt(rows.replace(";", "").splitlines(), ndmin=2)


def pandapower_vm_pu(path: Path, numbers: Integers) -> tuple[Floats, int]:
    """With pandapower's own handling of limits, and how many buses it should have released.

    Those are at a limit, with their voltage on the wrong side of the set-point.
    """
    with warnings.catch_warnings(action="ignore"):
        net = pp.from_json(str(path))
        try:
            pp.runpp(net, enforce_q_lims=True, numba=False, max_iteration=30)
        except pp.LoadflowNotConverged:
            return np.full(len(numbers), np.nan), 0
    gen, result = net.gen[net.gen.in_service], net.res_gen[net.gen.in_service]
    excess = result.vm_pu - gen.vm_pu
    stuck = (excess > 1e-6) & (result.q_mvar > gen.min_q_mvar + 1e-4)
    stuck |= (excess < -1e-6) & (result.q_mvar < gen.max_q_mvar - 1e-4)
    return net.res_bus.vm_pu[numbers].to_numpy(), gen.bus[stuck].nunique()


def exported_hour(year: Solution, row: int, directions: list[Direction]) -> dict[str, float]:
    """How far the other solvers are from one hour, once it has been written to files."""
    with tempfile.TemporaryDirectory() as folder:
        matpower, net = Path(folder, "hour.m"), Path(folder, "hour.json")
        for path in (matpower, net):
            write_case(solved_case(year, row), path)
        grid = read_grid(matpower)
        peer = lightsim_voltages(matpower)
        vm_pu, unreleased = pandapower_vm_pu(net, grid.buses.number)
    errors = {
        "lightsim2grid": np.abs(peer - year.voltage_pu[row]).max(),
        "pandapower": np.abs(vm_pu - year.vm_pu[row]).max(),
        "unreleased": unreleased,
    }
    points = OperatingPoints.of_case(grid)
    case = reference.case_of(grid, points)
    solution, state = solve(grid, points), reference.solve(case, year.voltage_pu[row])
    for direction in directions:
        rates = reference.growth(case, direction.kind, direction.from_areas, direction.to_areas)
        margin = load_margin(solution, direction).value[0]
        errors[direction.kind] = abs(margin - reference.load_margin(case, state, rates))
        in_year = load_margin(year[np.array([row])], direction).value[0]
        errors[f"{direction.kind}, file - year"] = abs(margin - in_year)
    return errors


def check_exports(year: Solution, margins: list[Margins], time: pd.Index) -> bool:
    by_margin = np.argsort(margins[0].value)
    rows = np.append(by_margin[:5], np.random.default_rng(0).permutation(by_margin[5:])[:15])
    directions = [found.direction for found in margins]
    table = pd.DataFrame([exported_hour(year, row, directions) for row in rows], time[rows])
    print("\nExported hours, the five worst first: differences in voltage (p.u.) and in margin")
    print(table.to_string(float_format="{:.1e}".format))
    print("Largest:", table.max().to_string(float_format="{:.1e}".format), sep="\n")
    agrees = table.pandapower < VOLTAGE_TOLERANCE_PU
    explained = ~agrees & (table.unreleased > 0)
    print(
        f"pandapower agrees in {agrees.sum()} of {len(table)} hours, "
        f"and in {explained.sum()} more it leaves a bus at a limit that should be released"
    )
    stepped = table[[direction.kind for direction in directions]]
    return bool(
        (table.lightsim2grid < VOLTAGE_TOLERANCE_PU).all()
        and (agrees | explained).all()
        and (stepped < MARGIN_TOLERANCE).all(axis=None)
    )


def compare_directions(margins: list[Margins], time: pd.Index) -> None:
    values = pd.DataFrame({found.direction.kind: found.value for found in margins}, time)
    ranks = values.rank().astype("Int64").add_suffix(" rank")
    for found in margins:
        kind = found.direction.kind
        print(f"\nWorst hours, {found.direction} (median {values[kind].median():.4f})")
        worst = values.nsmallest(5, kind).join(ranks)
        print(worst.to_string(float_format="{:.4f}".format))
    for one, other in combinations(values, 2):
        both = values[one].nsmallest(100).index.intersection(values[other].nsmallest(100).index)
        spearman = values[one].corr(values[other], method="spearman")
        print(f"{one} and {other}: Spearman {spearman:.2f}, {len(both)} of the worst 100 shared")


def check_leaps(year: Solution, margins: list[Margins]) -> bool:
    print("\nEvery hour, with leaps and with one limit at a time")
    sound = True
    for quick in margins:
        careful = load_margin(year, quick.direction, leaps=False)
        difference = np.abs(quick.value - careful.value)
        apart = (difference > MARGIN_TOLERANCE) | (np.isnan(quick.value) != np.isnan(careful.value))
        stalled = [int((found.end == "stalled").sum()) for found in (quick, careful)]
        print(
            f"{quick.direction}: largest difference {np.nanmax(difference):.1e}, "
            f"{apart.sum()} past {MARGIN_TOLERANCE}; stalled {stalled[0]} and {stalled[1]}; "
            f"ends {dict(Counter(quick.end.tolist()))}"
        )
        sound &= not apart.any()
    return sound


def solve_by_loading(case: reference.Case) -> tuple[str, reference.State | None]:
    """Solve at a lighter load, and step from there to the full one. Says how that went."""
    for level in (0.9, 0.7, 0.5):
        light = replace(case, load=level * case.load, scheduled=level * case.scheduled)
        if (state := reference.solve(light)) and reference.is_on_upper_branch(light, state):
            full = 1 / level - 1
            reached, state = reference.step_load(light, state, reference.growth(light), until=full)
            if reached == full:
                return "both solve, the reference only by stepping up the load", state
            return "neither solves: the reference collapses on the way up to this load", None
    return "neither solves, nor does the reference at half the load", None


def judge_outage(case: reference.Case, found: Solution, before: Complexes) -> tuple[str, float]:
    """How one case compares with the reference, and the voltage difference where they agree."""
    status, voltage = found.status[0], found.voltage_pu[0]
    if not reference.has_source(case):
        return ("both have no source" if status == "no_source" else UNEXPLAINED), 0.0
    how, state = "both solve", reference.solve(case, before[case.kept]) or reference.solve(case)
    if state is None or (status != "solved" and not reference.is_on_upper_branch(case, state)):
        aside = "" if state is None else " (it has a low-voltage solution)"
        how, state = solve_by_loading(case)
        how += aside
    if state is None:
        return (how if status == "diverged" else UNEXPLAINED), 0.0
    if not np.array_equal(np.flatnonzero(np.isfinite(voltage)), case.kept):
        return UNEXPLAINED, 0.0
    live = voltage[case.kept]
    turn = np.exp(1j * np.angle(state.voltage[0] / live[0]))  # the reference bus may be cut off
    difference = np.abs(live * turn - state.voltage).max()
    return (how, difference) if difference < VOLTAGE_TOLERANCE_PU else (UNEXPLAINED, 0.0)


def check_outages(year: Solution, time: pd.Index, count: int) -> bool:
    grid, rng = year.grid, np.random.default_rng(0)
    elements = [("branches", k) for k in range(len(grid.branches))]
    elements += [("units", k) for k in range(len(grid.units))]
    outages = [
        outage_of(grid, str(getattr(grid, kind).name[k]), **{kind: [k]}) for kind, k in elements
    ]
    in_use = np.hstack([np.tile(grid.branches.in_service, (len(year), 1)), year.points.unit_online])
    pairs = rng.choice(np.flatnonzero(in_use), min(count, in_use.sum()), replace=False)
    rows, which = np.divmod(pairs, len(elements))
    after = solve_outages(year, outages, rows, which)

    verdicts, largest = Counter[str](), 0.0
    units, islanding = (
        sum(which >= len(grid.branches)),
        sum(bool(outages[k].dead_buses) for k in which),
    )
    print(f"\n{len(pairs):,} hour-outage pairs: {units} lose a unit, {islanding} cut buses off")
    for pair, (row, outage) in enumerate(zip(rows, which, strict=True)):
        kind, k = elements[outage]
        case, *_ = reference.solve_with_pickup(grid, year.points[row : row + 1], **{kind: [k]})
        verdict, difference = judge_outage(case, after[pair : pair + 1], year.voltage_pu[row])
        verdicts[verdict] += 1
        largest = max(largest, difference)
        if verdict != "both solve":
            print(f"  {time[row]} without {outages[outage].name}: {after.status[pair]}; {verdict}")
    print(f"{dict(verdicts)}; largest voltage difference {largest:.1e} p.u.")
    return UNEXPLAINED not in verdicts


def directions_of(grid: Grid, chosen: Direction) -> list[Direction]:
    """The study's own transfer, or else one from the first area to the others."""
    first, *others = np.unique(grid.buses.area).tolist()
    directions = [Direction(), Direction("dispatchable")]
    if chosen.kind == "transfer":
        directions.append(chosen)
    elif others:
        directions.append(Direction("transfer", (first,), tuple(others)))
    return directions


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", help="a study file or a built-in name")
    parser.add_argument("--data", type=Path, help="a local copy of RTS-GMLC")
    parser.add_argument("--pairs", type=int, default=2000, help="hour-outage pairs to draw")
    arguments = parser.parse_args()

    study = load_study(arguments.study, data=arguments.data)
    grid = prepare(study.grid, study.series, study.settings.operation)
    operation = operate(grid, study.series, study.settings.operation)
    feasible = operation.status != "infeasible"
    grid, points = with_fixed_shunts(grid, operation.points[feasible])
    year, time = solve(grid, points), study.series.time[feasible]
    print(f"{study.name}: {year.solved.sum():,} of {len(feasible):,} hours solved")
    margins = [load_margin(year, d) for d in directions_of(grid, study.settings.scan.stress())]

    compare_directions(margins, time)
    passed = [
        check_exports(year, margins, time),
        check_leaps(year, margins),
        check_outages(year, time, arguments.pairs),
    ]
    print("\nAll checks pass." if all(passed) else "\nA check failed.")
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
