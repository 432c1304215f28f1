"""The cure of an hour that fails a criterion, and the cost of securing, as a scan gives them."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import gridlab
from tests import two_bus

# Two circuits lead to a town with a dear unit of its own, of 10 to 60 MW.
CASE = """function mpc = town
mpc.version = '2';
mpc.baseMVA = 100;
mpc.bus = [
    1 3 0 0 0 0 1 1 0 230 1 1.1 0.9;
    2 2 100 0 0 0 1 1 0 230 1 1.1 0.9;
];
mpc.gen = [
    1 50 0 900 -900 1 100 1 600 0;
    1 50 0 900 -900 1 100 1 600 0;
    2 0 0 {mvar} -{mvar} 1 100 0 60 10;
];
mpc.branch = [
    1 2 0 {x} 0 {mva} {mva} {mva} 0 0 1 -360 360;
    1 2 0 {x} 0 {mva} {mva} {mva} 0 0 1 -360 360;
];
mpc.gencost = [
    2 0 0 2 10 0;
    2 0 0 2 10 0;
    2 700 0 2 {cost} 0;
];
"""
SOURCES, TOWN = ["G1:1", "G1:2"], "G2"


@pytest.fixture
def scan(tmp_path):
    def scanned(
        load_mw, *, x=0.02, mva=100, mvar=50, cost=50, year=None, operation=None, **sections
    ):
        (tmp_path / "case.m").write_text(CASE.format(x=x, mva=mva, mvar=mvar, cost=cost))
        time = pd.date_range("2030", periods=len(load_mw), freq="h", name="time")
        tables = {"load": {"2": load_mw}} | (year or {})
        return gridlab.scan(
            grid={"file": tmp_path / "case.m"},
            year={"load_by": "bus"} | {k: pd.DataFrame(v, time) for k, v in tables.items()},
            operation={"must_run": SOURCES} | (operation or {}),
            reduction={"pretraining_epochs": 1, "supervised_epochs": 2, "representatives": 2},
            **{"scan": {"targets": ["load_margin"]}} | sections,
        )

    return scanned


def cures(found):
    return found.hours["cure"].astype("string").fillna("").tolist()


@pytest.mark.parametrize("security", ["none", "intact"])
def test_an_overload_that_the_town_s_unit_could_cure_is_a_matter_of_operation(scan, security):
    found = scan([80, 140, 170], operation={"security": security})
    assert found.hours["secure"].tolist() == [True, False, False]
    assert cures(found) == ["", "operation", "investment"]


def test_a_unit_cures_however_dear_it_is(scan):
    assert cures(scan([80, 140, 90], cost=500, operation={"security": "none"}))[1] == "operation"


def test_an_hour_with_no_solution_is_labelled_too_and_costs_no_restarts(scan):
    """The lines carry 141 MW at most, and the town's unit makes 60."""
    operation = {"security": "none", "must_run": [*SOURCES, TOWN], "voltage_schedules": "case"}
    found = scan([30, 250, 30, 40], x=1, mva=0, operation=operation)
    assert found.hours["status"].tolist() == ["solved", "infeasible", "solved", "solved"]
    assert cures(found)[1] == "investment"
    assert found.hours["cost"].tolist() == approx([700, np.nan, 700, 800], nan_ok=True)


def test_a_secured_hour_needs_no_cure(scan):
    found = scan([80, 140, 170])
    assert found.hours["secure"].tolist() == [True, True, False]
    assert cures(found) == ["", "", "investment"]


def test_an_own_dispatch_is_labelled_by_what_another_could_do(scan):
    found = scan([80, 140, 170], year={"dispatch": {TOWN: [0, 0, 0]}})
    assert cures(found) == ["", "operation", "investment"]
    assert found.hours["cost"].tolist() == approx([800, 1400, 1700])


def test_the_margin_counts_though_it_is_not_secured(scan):
    """The lines carry 500 MW. With the town's unit at full output and 50 Mvar, they carry
    100 √(25 + 10 × 0.5) = 548 MW, and its output grows with the load."""
    load_mw = np.array([150.0, 180.0, 250.0])
    operation = {"voltage_schedules": "case", "security": "intact", "max_deviation_percent": 50}
    operation["emergency_vm_min_pu"] = 0.5
    found = scan(
        load_mw, x=0.2, mva=0, operation=operation, report={"margin_criterion_percent": 200}
    )
    assert found.hours["load_margin"].tolist() == approx(500 / load_mw - 1, abs=1e-3)
    assert found.hours["secure"].tolist()[:2] == [True, True]
    assert cures(found) == ["", "operation", "investment"]


def test_the_actions_cost_what_securing_adds_to_the_year_with_its_starts(scan):
    load_mw = np.full(100, 80.0)
    load_mw[[5, 6, 23, 24, 47, 48, 49, 70, 96]] = 140  # some runs cross days and chunks
    secured, plain = (scan(load_mw, operation={"security": s}) for s in ("n-1", "none"))
    actions, added = secured.table("actions"), secured.hours["cost"] - plain.hours["cost"]
    town_mw = actions.loc[actions["element"] == TOWN, "mw"]

    assert secured.hours["secure"].all() and town_mw.tolist() == approx([41.5] * 9, abs=1.5)
    assert added.sum() == approx(40 * town_mw.sum() + 5 * 700)
    assert actions["cost"].sum() == approx(added.sum())


def test_a_lone_unit_can_never_be_secure(tmp_path):
    study = two_bus.write_study(tmp_path, '[scan]\ntargets = ["sigma_min"]', two_bus.LOAD_MW[:3])
    assert cures(gridlab.scan(study)) == ["investment"] * 3
