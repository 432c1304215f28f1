"""Many faults at once: independence, statuses, the step, and the built-in data."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gridlab.dynamics.devices import Dynamics, generic_inverter
from gridlab.dynamics.faults import Faults, find_branch, line_faults, lines_of
from gridlab.dynamics.settings import Integration
from gridlab.dynamics.simulate import simulate, trace
from gridlab.dynamics.sweep import count_outcomes, sweep
from gridlab.dynamics.system import initialise
from gridlab.grid.names import take_out_of_service
from gridlab.grid.outages import outage_of
from gridlab.grid.points import OperatingPoints
from gridlab.steady.power_flow import solve, solve_outages
from gridlab.study import load_case
from gridlab.study.built_in import ieee39_paper
from gridlab.study.built_in.dynamics import ieee39_dynamics
from tests.dynamics.small import OTHER_MODELS, RING_DYR, RING_RAW, fault, start


@pytest.fixture(scope="module")
def new_england():
    grid = ieee39_paper.build_grid()
    solution = solve(grid, OperatingPoints.of_case(grid), slack="reference")
    system = initialise(solution, ieee39_dynamics(grid, published=True))
    settings = ieee39_paper.SETTINGS
    faults = line_faults(
        lines_of(grid),
        positions=settings.positions,
        durations_s=settings.durations_s,
        kinds=settings.kinds,
    )
    return system, faults, simulate(system, faults)


@given(st.lists(st.integers(0, 1749), min_size=1, max_size=20))
def test_a_fault_does_not_depend_on_its_company(new_england, rows):
    system, faults, whole = new_england

    part, unmeasured = simulate(system, faults[rows]), simulate(system, faults[rows], measure=False)

    np.testing.assert_array_equal(part.outcome, whole.outcome[rows])
    np.testing.assert_array_equal(part.peak_angle_deg, whole.peak_angle_deg[rows])
    np.testing.assert_array_equal(part.measurements, whole.measurements[rows])
    np.testing.assert_array_equal(unmeasured.peak_angle_deg, part.peak_angle_deg)


def test_halving_the_step_changes_under_one_label_in_a_thousand(new_england):
    system, faults, whole = new_england

    halved = simulate(system, faults, Integration(step_s=0.005), measure=False)

    assert (halved.outcome != whole.outcome).mean() < 0.001
    assert {"stable", "unstable"} < set(whole.outcome)


def test_trips_that_cut_off_machines_are_counted_apart(new_england):
    system, faults, results = new_england
    table = faults.to_frame(system.grid).join(results.to_frame())

    islanded = table[table["outcome"] == "islanded"]

    assert dict(zip(islanded["line"], islanded["reason"], strict=True)) == {
        "16-19": "the trip cuts off G33, G34",
        "23-36": "the trip cuts off G36",
    }
    assert islanded[["label", "peak_angle_deg", "stability_index"]].isna().all(axis=None)
    assert np.isnan(results.measurements[islanded.index]).all()
    assert np.isfinite(np.delete(results.measurements, islanded.index, axis=0)).all()
    labelled = table.drop(islanded.index)
    assert ((labelled["stability_index"] > 0) == (labelled["label"] == 1)).all()
    assert count_outcomes(table)["unstable_share"] == (labelled["label"] == 0).mean()


@pytest.mark.parametrize("step_s", [np.nan, 0.3], ids=["not a number", "diverging"])
def test_a_broken_integration_is_failed_and_spares_the_next_case(new_england, step_s, monkeypatch):
    from gridlab.dynamics import integrate as module

    system, faults, whole = new_england
    stops_of = module.stops_of

    def spoiled(*arguments):
        stops = stops_of(*arguments)
        stops["step_s"][0] = step_s
        return stops

    monkeypatch.setattr(module, "stops_of", spoiled)
    results = simulate(system, faults[:20])

    assert (results.outcome[0], results.reason[0]) == ("failed", "the integration diverged")
    assert np.isnan(results.peak_angle_deg[0])
    np.testing.assert_array_equal(results.peak_angle_deg[1:], whole.peak_angle_deg[1:20])


def test_a_fast_device_shortens_the_step(tmp_path):
    """A 1 ms transducer, which would diverge at 10 ms, is all but no transducer."""
    text = RING_DYR.read_text()
    fast, instant = (
        start(RING_RAW, text.replace("0.02 60.0", f"{tr} 60.0"), tmp_path)[2] for tr in (0.001, 0)
    )

    one, other = (simulate(s, fault(s.grid, 0.15, bus=5, trip="5-7")) for s in (fast, instant))

    assert one.step_s <= 0.002 < other.step_s == 0.01
    assert one.peak_angle_deg[0] == pytest.approx(other.peak_angle_deg[0], abs=0.05)


def test_a_solution_under_an_outage_starts_like_the_grid_without_the_branch():
    solution, dynamics, _ = start(RING_RAW, RING_DYR)
    grid, first = solution.grid, np.array([0])
    outage = outage_of(grid, "4-5", branches=[find_branch(grid, "4-5")])
    without = take_out_of_service(grid, ["4-5"])
    systems = (
        initialise(solve_outages(solution, [outage], first, first), dynamics),
        initialise(solve(without, OperatingPoints.of_case(without), slack="reference"), dynamics),
    )
    faults = Faults.concatenate([fault(grid, 0.1, bus=6), fault(grid, 0.1, line="4-5")])

    one, other = (simulate(system, faults) for system in systems)

    assert one.peak_angle_deg[0] == pytest.approx(other.peak_angle_deg[0], abs=1e-4)
    assert (one.outcome[1], one.reason[1]) == ("failed", "the faulted line is out of service")


def test_points_that_cannot_start_fail_with_the_reason_and_idle_machines_are_nan():
    solution, dynamics, _ = start(RING_RAW, RING_DYR)
    grid = solution.grid
    points = OperatingPoints.of_case(grid)[np.zeros(4, dtype=int)]
    points.load_mw[1] *= 9
    points.unit_p_mw[2, 1] = 290
    points.unit_online[3, 2] = False
    faults = fault(grid, [0.1] * 4, bus=7)

    table, measured = sweep(solve(grid, points, slack="reference"), dynamics, np.arange(4), faults)

    assert table["outcome"].tolist() == ["stable", "failed", "stable", "stable"]
    assert "no solution" in table["reason"][1]
    assert table["moved_limits"].tolist() == [0, 0, 1, 0]
    assert np.isnan(measured[3]).any(axis=(0, 2)).tolist() == [False, False, True, False]


def test_the_ieee39_data_are_the_published_values(shared):
    folder = shared("data/ieee39")
    columns = {
        "machine": "T′_d0 T″_d0 T′_q0 T″_q0 H D X_d X_q X′_d X′_q X″_d X_ls none none",  # noqa: RUF001
        "avr": "Tr Ka Ta vr_max vr_min Ke Te Kf Tf none E1 Se1 E2 Se2",
        "gov": "R T1 V_max V_min T2 T3 DT",
    }
    tables = {n: pd.read_csv(folder / f"{n}.csv", index_col="bus").assign(none=0) for n in columns}

    plants = ieee39_dynamics(ieee39_paper.build_grid(), published=True).plants

    assert [len(plant.devices) for plant in plants] == [3] * 9 + [1]
    for plant in plants:
        bus = int(plant.unit[1:])
        assert plant.base_mva == tables["machine"].loc[bus, "Sn"]
        for device, name in zip(plant.devices, columns, strict=False):
            published = tables[name].loc[bus, columns[name].split()]
            np.testing.assert_allclose(device.parameters, published, rtol=5e-5)


def test_rts_gmlc_has_a_model_for_every_unit_and_rests(shared):
    study = load_case("rts-gmlc", data=shared("data/rts-gmlc"))
    plants = {plant.unit: plant for plant in study.dynamics.plants}

    system = initialise(solve(study.grid, OperatingPoints.of_case(study.grid)), study.dynamics)

    assert len(plants) == len(study.grid.units)
    assert plants["121_NUCLEAR_1"].devices[0].parameters == pytest.approx((5 * 400 / 471, 0, 0.55))
    assert plants["114_SYNC_COND_1"].base_mva == 200
    assert np.nanmax(np.ptp(trace(system, fault(study.grid, 0)).values, axis=0)) < 1e-5


def test_an_assumed_inverter_supports_the_voltage_that_it_holds_in_a_year(tmp_path):
    solution, stated, _ = start(RING_RAW, OTHER_MODELS, tmp_path)
    grid = solution.grid
    unit = grid.units.name.tolist().index("G2:2")
    fixed = replace(grid, units=replace(grid.units, regulates=np.zeros(len(grid.units), bool)))
    assumed = Dynamics(plants=(generic_inverter(fixed, unit),))

    def model(dynamics):
        return next(p.devices[0].model for p in dynamics.plants if p.unit == "G2:2")

    assert model(assumed) == model(assumed.for_a_year(fixed)) == "INVERTER"
    assert model(assumed.for_a_year(grid)) == "INVERTER_V"
    assert model(stated.for_a_year(grid)) == "INVERTER"
