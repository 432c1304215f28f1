"""Every fault in every hour, and the cures of those that are unstable."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import gridlab
from gridlab.api.results import Scan
from gridlab.dynamics.faults import line_faults, lines_of
from gridlab.dynamics.instability import instabilities
from gridlab.dynamics.simulate import simulate
from gridlab.dynamics.system import initialise
from gridlab.pipeline.scan.plan import plan_scan
from gridlab.pipeline.scan.workflow import scan
from gridlab.pipeline.work import Workers
from gridlab.steady.power_flow import solve
from gridlab.store.sweep import scanned_points
from gridlab.study import load_case
from gridlab.study.load import study_from
from gridlab.study.source import find_study
from gridlab.year.transfers import TransferLimits
from tests.dynamics.small import fault, matpower, start


def scan_of(folder, name, hours=144, dynamics=None, **more):
    """The first hours of ieee39's year."""
    sections = {
        "scan": {"targets": ["unstable_faults"], **more},
        "reduction": {"pretraining_epochs": 1, "supervised_epochs": 2},
        "dynamics": dynamics or {},
    }
    study = study_from(find_study("ieee39", sections=sections))
    study = replace(study, series=study.series[:hours])
    return Scan(scan(plan_scan(study, store=folder / "store", out=folder / name), Workers()))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("annual")


@pytest.fixture(scope="module")
def scanned(folder):
    return scan_of(folder, "whole")


def test_a_row_is_what_simulate_gives(scanned):
    cases = scanned.table("faults")
    assert {0, 1} == set(cases["label"].dropna())
    for row in cases.groupby("label").sample(4, random_state=0).itertuples():
        event = {"line": row.line, "trip": row.line, "position": row.position}
        own = gridlab.simulate("ieee39", hours=scanned, time=row.time, duration_s=0.1, **event)
        assert (own.outcome, own.peak_angle_deg) == (row.outcome, pytest.approx(row.peak_angle_deg))
    counts = (cases["label"] == 0).groupby(cases["time"]).sum()
    assert counts.tolist() == scanned.hours["unstable_faults"].tolist()


def test_the_actions_of_a_cure_make_every_fault_stable(scanned):
    hours, limits = scanned.hours, scanned.table("stability_limits")
    unstable = hours[hours["unstable_faults"] > 0]
    cured = unstable.index[unstable["cure"] == "operation"]
    assert unstable["cure"].notna().all()
    assert len(cured) > 10
    assert set(limits["time"]) <= set(hours.index[hours["cure"] == "operation"])
    assert (limits["limit_mw"] < limits["mw"]).all()

    grid, points = scanned_points(scanned.results, hours.index.get_indexer(cured))
    actions = scanned.table("cures").query("time in @cured")
    for action in actions.itertuples():
        row = cured.get_loc(action.time)
        points.unit_p_mw[row, grid.units.name == action.element] += action.mw
        points.unit_online[row, grid.units.name == action.element] = action.action != "stop"
        at_bus = np.char.add("bus ", grid.buses.number.astype(str)) == action.element
        points.vm_setpoint_pu[row] += action.pu * at_bus
    solution, dynamics = solve(grid, points), load_case("ieee39").dynamics.for_a_year(grid)
    faults = line_faults(lines_of(grid), positions=[0.02, 0.98], durations_s=[0.1])
    for row in range(len(cured)):
        assert (simulate(initialise(solution, dynamics, row), faults).label != 0).all()


def test_under_a_budget_only_the_simulated_hours_get_a_cure_for_faults(folder, scanned):
    hours = scan_of(folder, "budget", budget=0.75).hours
    exact, secure = hours["unstable_faults_exact"], hours["secure"]

    assert exact.sum() == 108
    pd.testing.assert_series_equal(hours["cure"][exact], scanned.hours["cure"][exact])
    assert hours["cure"][secure & ~exact].isna().all()


def test_a_fault_that_no_dispatch_rides_needs_investment(folder):
    hours = scan_of(folder, "long", 24, {"durations_s": [3.0], "lines": ["16-17"]}).hours

    assert set(hours["cure"]) == {"investment"}
    assert hours["secure"].any()
    assert hours["obstacle"][hours["secure"]].str.match("a fault on .* out of step").all()


def test_the_cure_of_an_infeasible_hour_must_ride_the_faults_too(tmp_path):
    """Two long lines cannot carry the last hour's 600 MW, and no output rides a fault of 3 s."""
    units = [(bus, 50, 0, 1) for bus in (1, 1, 1, 2)]
    case = matpower(tmp_path / "a.m", [(1, 3, 150, 0), (2, 2, 0, 0)], units, [(1, 2, 1)] * 2)
    machines = "1 'GENCLS' 1", "1 'GENCLS' 2", "1 'GENCLS' 3", "2 'GENCLS' 1"
    (tmp_path / "a.dyr").write_text("".join(f"{each} 4 2 0.3 /\n" for each in machines))
    time = pd.date_range("2030-01-01", periods=3, freq="h", name="time")
    dispatch = pd.DataFrame({"G1:1": 30, "G1:2": 30, "G1:3": 30, "G2": [50, 60, 600]}, time)
    load = pd.DataFrame({"1": [140, 150, 150]}, time)

    last = gridlab.scan(
        grid={"file": case, "dynamics": tmp_path / "a.dyr"},
        year={"load": load, "dispatch": dispatch, "check_scale": False},
        scan={"targets": ["unstable_faults"]},
        dynamics={"durations_s": [3.0]},
        reduction={"pretraining_epochs": 1, "supervised_epochs": 1},
    ).hours.iloc[-1]

    assert (last["status"], last["cure"]) == ("infeasible", "investment")
    assert last["obstacle"].startswith("a fault on 1-2")


@pytest.mark.parametrize("far_load_mw", [0, 100])
def test_the_limit_is_on_the_plant_or_the_ties_that_send_power(far_load_mw, tmp_path):
    """Two machines at the far end of two long lines send 300 MW to an infinite bus."""
    buses = [(1, 3, 300, 0), (2, 1, far_load_mw, 0), (3, 2, 0, 0), (4, 2, 0, 0)]
    units = [(1, 0, 0, 1.0), *((bus, 150 + far_load_mw / 2, 0, 1.0) for bus in (3, 4))]
    lines = [(1, 2, 0.3), (1, 2, 0.3), (2, 3, 0.02), (2, 4, 0.02)]
    dyr = "1 'GENCLS' 1 0 0 0.01 /\n3 'GENCLS' 1 8 1 0.05 /\n4 'GENCLS' 1 8 1 0.05 /"
    hour, _, system = start(matpower(tmp_path / "case.m", buses, units, lines), dyr, tmp_path)
    faults = fault(hour.grid, 0.3, line="1-2:1", trip="1-2:1", position=0.98)
    found = simulate(system, faults)

    ((cause, transfer),) = instabilities(system, hour, faults, found, np.array([0]))
    kind, element, mw, _ = transfer.described(hour, hour)

    assert cause.endswith("pulls G3, G4 out of step")
    assert transfer.buses.tolist() == [False, True, True, True]
    assert (kind, element) == (("tie", "1-2:1, 1-2:2") if far_load_mw else ("plant", "G3, G4"))
    assert mw == pytest.approx(300)

    limits = TransferLimits()
    assert limits.tighten(hour, [transfer], 0.1)
    assert [limit.most_mw for limit in limits.values()] == [pytest.approx(270 + far_load_mw)]
    assert not limits.tighten(hour, [transfer], 0.1)  # the dispatch has not come down
