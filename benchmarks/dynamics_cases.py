"""The cases on which gridlab is compared with ANDES, and the comparison. None of it runs ANDES."""

import json
from dataclasses import dataclass, replace
from importlib.metadata import distribution
from importlib.resources import files
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gridlab.dynamics.devices import Device, Dynamics, Plant
from gridlab.dynamics.faults import NONE, Faults, lines_of
from gridlab.dynamics.read import read_dynamics
from gridlab.dynamics.settings import Integration
from gridlab.dynamics.simulate import simulate
from gridlab.dynamics.system import initialise
from gridlab.grid.model import Grid
from gridlab.grid.names import find_bus
from gridlab.grid.outages import outage_of
from gridlab.grid.points import OperatingPoints
from gridlab.grid.read import read_grid
from gridlab.grid.write import write_case
from gridlab.steady.power_flow import solve
from gridlab.steady.solution import Solution
from gridlab.study.built_in import ieee39_paper

FOLDER = Path(__file__).resolve().parents[1] / "tests" / "dynamics" / "cases"
REACTANCE_PU = 0.01  # ANDES often fails on a bolted fault
NAMES = sorted(path.parent.name for path in FOLDER.glob("*/expected.json"))
RESPONSES = FOLDER.with_name("responses")
TO_THE_HORIZON = Integration(simulate_on=False)  # as ANDES runs
TOLERANCE = 0.02  # of a peak

_SHIPPED_WITH_ANDES = {
    "kundur": ("kundur/kundur.raw", "kundur/kundur_full.dyr"),
    "npcc": ("npcc/npcc.raw", "npcc/npcc_full.dyr"),
    "wecc": ("wecc/wecc.raw", "wecc/wecc_gencls.dyr"),
    "wecc_full": ("wecc/wecc.raw", "wecc/wecc_full.dyr"),
}


@dataclass(frozen=True)
class CaseFiles:
    """Both tools read these."""

    raw: Path
    dyr: Path


def fault_list(grid: Grid, durations: int) -> list[dict[str, Any]]:
    """At both ends of every line that can trip."""
    number, branches = grid.buses.number, grid.branches
    lines = [k for k in lines_of(grid) if not outage_of(grid, "", branches=[k]).dead_buses]
    pairs = [(int(number[branches.from_bus[k]]), int(number[branches.to_bus[k]])) for k in lines]
    durations_s = np.linspace(0.1, 0.3, durations).round(4).tolist()
    return [
        {"bus": pair[end], "duration_s": duration_s, "reactance_pu": REACTANCE_PU, "trip": pair}
        for pair, end, duration_s in product(pairs, (0, 1), durations_s)
    ]


def case_files(name: str, scratch: Path) -> CaseFiles:
    """Without comment lines, which ANDES cannot read, or Kundur's Toggle, which trips a line."""
    if name == "ieee39":
        raw = scratch / "ieee39.raw"
        write_case(ieee39_paper.build_grid(), raw)
        text = (files("gridlab.study.built_in") / "data" / "ieee39.dyr").read_text(encoding="utf-8")
    else:
        raw, dyr = FOLDER / name / "case.raw", FOLDER / name / "case.dyr"
        if name in _SHIPPED_WITH_ANDES:
            cases = Path(str(distribution("andes").locate_file("andes/cases")))
            raw, dyr = (cases / file for file in _SHIPPED_WITH_ANDES[name])
        text = dyr.read_text(encoding="utf-8")
    kept = [x for x in text.splitlines() if x.strip() and x[0] != "/" and "'Toggle'" not in x]
    (scratch / f"{name}.dyr").write_text("\n".join(kept) + "\n", encoding="utf-8")
    return CaseFiles(raw, scratch / f"{name}.dyr")


def raw_of(response: Path) -> Path:
    """A recorded response's own grid, or else the one that they share."""
    return response / "case.raw" if (response / "case.raw").exists() else RESPONSES / "case.raw"


def read_answers(name: str) -> list[dict[str, Any]]:
    return json.loads((FOLDER / name / "expected.json").read_text(encoding="utf-8"))["faults"]


def write_answers(name: str, source: str, answers: list[dict[str, Any]]) -> None:
    rows = ",\n".join(f"    {json.dumps(answer)}" for answer in answers)
    text = f'{{\n  "source": {json.dumps(source)},\n  "faults": [\n{rows}\n  ]\n}}\n'
    (FOLDER / name / "expected.json").write_text(text, encoding="utf-8")


def faults_of(grid: Grid, answers: list[dict[str, Any]]) -> Faults:
    """A trip is the first branch between two buses."""
    number, branches = grid.buses.number, grid.branches
    ends = [
        {*pair} for pair in zip(number[branches.from_bus], number[branches.to_bus], strict=True)
    ]
    return Faults.of(
        bus=[find_bus(grid, answer["bus"]) for answer in answers],
        duration_s=[answer["duration_s"] for answer in answers],
        reactance_pu=[answer["reactance_pu"] for answer in answers],
        trip=[ends.index({*answer["trip"]}) if answer["trip"] else NONE for answer in answers],
    )


def like_andes(dynamics: Dynamics, solution: Solution) -> Dynamics:
    """The values with which gridlab, which follows PSS/E, has the equations that ANDES has."""
    output_mw = dict(zip(solution.grid.units.name, solution.unit_p_mw()[0], strict=True))

    def changed(plant: Plant, device: Device) -> Device:
        p, size = device.values, plant.base_mva / 100
        match device.model:
            case "GENROU":  # it does not divide power by speed, which damps as D = Pm does
                p = p._replace(d=p.d - output_mw[plant.unit] / plant.base_mva)
            case "EXDC2":  # its limits do not scale with the voltage
                device = replace(device, model="EXDC2F")
            case "ESDC2A":  # it has no transducer, and takes VRMAX = 0 as none and KE = 0 as zero
                p = p._replace(tr=0.0, vrmax=p.vrmax or 999.0, ke=p.ke or 1e-9)
            case "ESST3A":  # it takes the current on the system's base
                p = p._replace(ki=p.ki * size, xl=p.xl * size)
            case "IEEEG1":  # and likewise these rates
                p = p._replace(uo=p.uo / size, uc=p.uc / size)
        return replace(device, parameters=tuple(p))

    plants = (replace(p, devices=tuple(changed(p, d) for d in p.devices)) for p in dynamics.plants)
    return replace(dynamics, plants=tuple(plants))


def solved(grid: Grid) -> Solution:
    """ANDES ignores reactive limits."""
    return solve(grid, OperatingPoints.of_case(grid), slack="reference", q_limits=False)


def compare(name: str, case: CaseFiles, *, as_written: bool = False) -> pd.DataFrame:
    """ANDES's stored answers, and beside them gridlab's."""
    grid, answers = read_grid(case.raw), read_answers(name)
    solution, dynamics = solved(grid), read_dynamics(grid, case.dyr, case=case.raw)
    system = initialise(solution, dynamics if as_written else like_andes(dynamics, solution))
    ours = simulate(system, faults_of(grid, answers), TO_THE_HORIZON, measure=False)
    table = pd.DataFrame(answers)
    stable = table["peak_angle_deg"] <= 360
    best_deg = [answer.get("finer_peak_angle_deg", answer["peak_angle_deg"]) for answer in answers]
    return table.assign(
        outcome=ours.outcome,
        same_label=ours.outcome == stable.map({True: "stable", False: "unstable"}),
        error=(ours.peak_angle_deg / table["peak_angle_deg"] - 1).where(stable),
        finer_error=pd.Series(ours.peak_angle_deg / best_deg - 1).where(stable),
    )


def disagreeing(table: pd.DataFrame) -> pd.Series:
    return (table["flaw"] == "") & (~table["same_label"] | (table["error"].abs() > TOLERANCE))


def scores(table: pd.DataFrame) -> dict[str, float]:
    """Over the faults that ANDES solves soundly."""
    sound = table[table["flaw"] == ""]
    error = sound["error"].dropna().abs()
    return {
        "faults": len(table),
        "sound": len(sound),
        "same_label": int(sound["same_label"].sum()),
        "stable": len(error),
        "within_2_percent": int((error <= TOLERANCE).sum()),
        "within_2_percent_of_finer": int((sound["finer_error"].abs() <= TOLERANCE).sum()),
        "median_error_percent": 100 * float(error.median()),
        "largest_error_percent": 100 * float(error.max()),
    }
