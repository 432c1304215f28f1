"""Solve and simulate from Python."""

import json
import math

import pytest

import gridlab
from benchmarks.dynamics_cases import read_answers
from gridlab.studies.sample import write_sample_study
from tests import command, two_bus
from tests.dynamics.small import RING_DYR, RING_RAW

RING = {"file": RING_RAW, "dynamics": RING_DYR}


@pytest.fixture
def case(tmp_path):
    (tmp_path / "case.m").write_text(two_bus.CASE)
    return tmp_path / "case.m"


def test_a_solved_case_has_the_closed_forms(case):
    solved = gridlab.solve(case)

    assert solved.load_margin == pytest.approx(two_bus.margin(300), abs=5e-4)
    assert solved.buses.loc[9, "vm_pu"] == pytest.approx(two_bus.vm_pu(300))
    assert solved.units.loc["G7", "q_mvar"] == pytest.approx(two_bus.source_mvar(300))
    assert solved.branches.loc["7-9", "p_to_mw"] == pytest.approx(-300)
    assert solved.summary == json.loads(command.gridlab("solve", case, "--json").out)
    transfer = gridlab.solve(case, direction="transfer", from_areas=[1], to_areas="2")
    assert transfer.load_margin == pytest.approx(two_bus.margin(300), abs=5e-4)


def test_a_case_with_no_solution_has_no_figures(case):
    case.write_text(two_bus.CASE.replace("9 1 300", "9 1 600"))

    solved = gridlab.solve(case)

    assert solved.status == "diverged"
    assert math.isnan(solved.load_margin)
    assert solved.buses.empty


def test_a_fault_gives_what_andes_gives():
    answers = read_answers("three_machines")
    answer = next(a for a in answers if a["trip"] and not a["flaw"] and a["peak_angle_deg"] < 360)
    fault = {name: answer[name] for name in ("bus", "duration_s", "reactance_pu")}

    simulated = gridlab.simulate(grid=RING, trip="{}-{}".format(*answer["trip"]), **fault)

    assert simulated.outcome == "stable"
    assert simulated.peak_angle_deg == pytest.approx(answer["peak_angle_deg"], abs=0.2)
    angle = simulated.trajectory.groupby("time_s")["angle_deg"]
    assert (angle.max() - angle.min()).max() == pytest.approx(answer["peak_angle_deg"], abs=0.2)


def test_settings_reach_the_simulation():
    simulated = gridlab.simulate(grid=RING, bus=5, duration_s=0.1, dynamics={"horizon_s": 0.5})

    assert simulated.trajectory["time_s"].max() == pytest.approx(0.5)


def test_bad_arguments_are_refused(case):
    with pytest.raises(gridlab.InputError, match="slack must be"):
        gridlab.solve(case, slack="distributed")
    with pytest.raises(gridlab.InputError, match="either bus, or line"):
        gridlab.simulate(grid=RING, duration_s=0.1)
    with pytest.raises(gridlab.InputError, match="needs dynamics"):
        gridlab.simulate(grid=case, bus=9, duration_s=0.1)


def test_one_area_or_approximation_needs_no_list(tmp_path):
    write_sample_study(tmp_path)
    case = tmp_path / "case.raw"

    bare = gridlab.solve(case, direction="transfer", from_areas=1, to_areas="2", accept="facts")

    assert bare.summary["load_margin_direction"] == "transfer from 1 to 2"
