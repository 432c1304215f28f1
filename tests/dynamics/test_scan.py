"""The targets that need dynamic data, and sweeps from Python."""

import numpy as np
import pandas as pd
import pytest

import gridlab
from gridlab.errors import InputError
from gridlab.report.findings.annual_faults import fault_headline
from gridlab.report.target import target_years
from gridlab.study.source import find_study
from tests.dynamics.small import RING_DYR, RING_RAW, matpower, write_ring_study

QUICK = {"pretraining_epochs": 1, "supervised_epochs": 2}


@pytest.fixture(scope="module")
def ring(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ring")
    study = write_ring_study(folder, "durations_s = [0.12, 0.24]", year=True)
    return study, gridlab.scan(study, scan={"targets": ["load_margin"], "faults": True})


def test_each_row_is_what_simulate_gives(ring):
    study, scan = ring
    faults = scan.table("faults")
    assert len(faults) == 240 * 6 * 2 * 2

    for _, row in (
        faults.groupby("outcome", observed=True).sample(4, replace=True, random_state=0).iterrows()
    ):
        event = {"line": row.line, "position": row.position, "duration_s": row.duration_s}
        alone = gridlab.simulate(study, hours=scan, time=row.time, trip=row.line, **event).summary
        assert (row.outcome, row.peak_angle_deg) == (
            alone["outcome"],
            pytest.approx(alone["peak_angle_deg"]),
        )
        texts = row[["failed_criteria", "separating"]].fillna("").tolist()
        assert texts == [", ".join(alone["failed_criteria"]), alone["separating"] or ""]


def test_the_hours_and_the_ranking_add_up_the_rows(ring):
    scan = ring[1]
    faults, ranking = scan.table("faults"), scan.table("fault_ranking")
    unstable = faults.assign(count=faults["label"] == 0)

    assert (unstable.groupby("time")["count"].sum() == scan.hours["unstable_faults"]).all()
    keys = ["line", "position", "duration_s"]
    by_fault = unstable.groupby(keys, observed=True)["count"].sum()
    assert by_fault.to_dict() == ranking.set_index(keys)["hours_unstable"].to_dict()
    assert ranking["hours_unstable"].is_monotonic_decreasing
    assert scan.hours["unstable_faults"].nunique() - 1 > 0
    assert "Faults by their unstable hours" in (scan.results.folder / "report.html").read_text()


@pytest.mark.parametrize("in_file", [True, False])
def test_a_scan_has_the_faults_that_are_stated_even_if_they_are_a_sweeps_defaults(
    in_file, tmp_path
):
    both = ["three_phase", "single_phase"]
    study = write_ring_study(tmp_path, f"kinds = {both}" * in_file)
    sections = {"dynamics": {"trip": False} if in_file else {"kinds": both}}

    own = find_study(study, sections=sections).settings.dynamics.for_every_hour()

    assert (list(own.kinds), own.positions, own.durations_s) == (both, (0.02, 0.98), (0.1,))


@pytest.mark.parametrize(("failed", "tone"), [(0, "good"), (1, "warning")])
def test_no_unstable_fault_is_good_news_only_if_every_fault_has_an_outcome(ring, failed, tone):
    hours = ring[1].hours.reset_index().assign(unstable_faults=0.0, unstable_faults_failed=failed)
    (headline,) = fault_headline(target_years(ring[1].summary, hours))
    assert headline.tone == tone


def test_a_budget_estimates_the_count_and_never_below_zero(ring):
    study, whole = ring

    hours = gridlab.scan(study, scan={"targets": ["unstable_faults"], "budget": 0.45}).hours

    assert hours["unstable_faults_exact"].sum() <= 108 and hours["unstable_faults"].min() >= 0
    assert (hours["unstable_faults"] % 1 == 0).all()
    expected = whole.hours["unstable_faults"].sum()
    assert hours["unstable_faults"].sum() == pytest.approx(expected, rel=0.05)


def test_a_budget_gives_no_interval_where_few_hours_have_a_value(ring, tmp_path):
    (file := tmp_path / "own.py").write_text(
        "def rare(hour):\n    return hour.losses_mw if hour.time.hour % 6 == 0 else None"
    )
    own = {"name": "rare", "file": file, "function": "rare"}

    scan = gridlab.scan(ring[0], scan={"targets": [], "user_targets": [own], "budget": 0.45})

    found = scan.summary["targets"]["rare"]
    assert found["estimated_hours"] and found["median_interval_half_width"] is None


def test_the_machine_behind_a_long_fault_is_the_one_that_separates():
    found = gridlab.simulate(grid={"file": RING_RAW, "dynamics": RING_DYR}, bus=3, duration_s=0.6)

    assert (found.outcome, found.summary["separating"]) == ("unstable", "G3")


def test_a_sweep_from_python_has_the_scans_rows_in_its_hours(ring):
    study, scan = ring
    three_phase = {"kinds": ["three_phase"], "positions": [0.02, 0.98]}

    swept = gridlab.sweep(study, hours=scan, target="unstable_faults", dynamics=three_phase)

    keys = ["time", "line", "position", "duration_s"]
    both = swept.faults.merge(scan.table("faults").astype({"line": "string"}), on=keys)
    assert len(both) == len(swept.faults) == len(swept.samples("hours").measurements)
    assert (both["outcome_x"] == both["outcome_y"]).all()
    with pytest.raises(InputError, match="give hours"):
        gridlab.sweep(study, target="load_margin")


TIME = pd.date_range("2030-01-01", periods=6, freq="h", name="time")
SECOND_MW = np.array([0, 20, 30, 0, 35, 25])


def radial(folder, targets, records):
    """Two machines at bus 1, which has the load, and an inverter at the end of a line."""
    units = [(1, 50, 0, 1), (1, 20, 0, 1), (2, 10, 0, 1)]
    case = matpower(folder / "a.m", [(1, 3, 80, 0), (2, 2, 0, 0)], units, [(1, 2, 0.2)])
    (folder / "a.dyr").write_text(f"{records}\n2 'INVERTER' 1 /")
    dispatch = pd.DataFrame({"G1:1": 15.0, "G1:2": SECOND_MW, "G2": 10.0}, TIME)
    return gridlab.scan(
        grid={"file": case, "dynamics": folder / "a.dyr"},
        year={
            "load": dispatch.sum(axis=1).to_frame("1"),
            "dispatch": dispatch,
            "check_scale": False,
        },
        scan={"targets": targets},
        dynamics={"loads": "constant_power"},
        reduction=QUICK,
    ).hours


def test_inertia_and_the_short_circuit_ratio_follow_the_machines_that_run(tmp_path):
    records = "1 'GENCLS' 1 5 0 0.3 /\n1 'GENCLS' 2 3 0 0.2 /"

    hours = radial(tmp_path, ["inertia", "short_circuit_ratio"], records)

    np.testing.assert_allclose(hours["inertia"], np.where(SECOND_MW, 800, 500))
    np.testing.assert_allclose(
        hours["short_circuit_ratio"], 1 / (0.2 + np.where(SECOND_MW, 0.12, 0.3))
    )
    assert (hours["short_circuit_ratio_bus"] == 2).all()


def test_the_lowest_frequency_with_a_governor_that_has_no_lag(tmp_path):
    """It falls, without overshoot, by the droop times the loss."""
    machines = "1 'GENCLS' 1 5 0 0.3 /\n1 'GENCLS' 2 3 0 0.2 /\n"
    with pytest.raises(InputError, match="no governors"):
        radial(tmp_path, ["lowest_frequency"], machines)

    hours = radial(tmp_path, ["lowest_frequency"], machines + "1 'TGOV1' 1 0.05 0 1 0 0 0 0 /")

    runs = SECOND_MW > 0
    expected_hz = 60 * (1 - 0.05 * SECOND_MW[runs] / 100)
    np.testing.assert_allclose(hours["lowest_frequency"][runs], expected_hz, atol=2e-3)
    assert (hours["lowest_frequency_unit"][runs] == "G1:2").all()
    assert hours["lowest_frequency_reason"][~runs].tolist() == ["the trip leaves no machine"] * 2
    assert hours["lowest_frequency_insecure"].tolist() == (~runs).tolist()
    assert hours["lowest_frequency_exact"].all()
