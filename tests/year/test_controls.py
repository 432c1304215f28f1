"""Taps, switched shunts, remote control and switches in a year, on grids solved by hand."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from gridlab.dynamics.settings import Scenario
from gridlab.grid.case import Compensator, Load, SwitchedShunt
from gridlab.grid.model import CompensatorKind
from gridlab.grid.points import OperatingPoints
from gridlab.grid.steps import Steps
from gridlab.pipeline.faults.points import scenario_points
from gridlab.steady.features import candidate_features
from gridlab.steady.power_flow import solve
from gridlab.steady.solution import Stepping
from gridlab.year.operate import operate
from gridlab.year.prepare import prepare
from gridlab.year.settings import OperationSettings
from tests.year.small import bus, grid_of, line, outputs, random_year, run, tap, unit

X_PU = 0.1


def vm_pu(load_mva, ratio=1.0, shunt_mvar=0.0):
    """At the end of one lossless branch from a bus at 1 p.u., by its Thévenin equivalent."""
    gain = 1 / (1 - X_PU * shunt_mvar / 100)
    source, drop = gain / ratio, gain * X_PU * load_mva / 100
    half = source**2 / 2 - drop.imag
    return np.sqrt(half + np.sqrt(half**2 - abs(drop) ** 2))


def feeder(control=None, fixed_mvar=0.0, **more):
    buses = [bus(1), bus(2, 100, load_mvar=50, shunt_mvar=fixed_mvar)]
    branch = line(1, 2, X_PU, tap=control, rating_mva=200)
    return grid_of(buses, [branch], [unit("g", 1, 1000)], **more)


def bank(*blocks_mvar, low=0.98, high=1.02):
    return [SwitchedShunt(bus=2, mvar=0, blocks_mvar=blocks_mvar, low=low, high=high)]


def settings_of(grid, operation):
    steps = Steps.of(grid)
    return steps.setting[steps.rows(operation.points.step)]


def test_each_hour_s_tap_is_the_first_from_the_case_s_that_is_in_its_band():
    levels = [1.0, 0.1, 0.6, 2.5, 1.0]
    grid, operation = run(feeder(tap(2, 0.99, 1.01)), levels, voltage_schedules="case")

    ratios = 1 - 0.0125 * np.arange(9)
    loads = np.array(levels) * (100 + 50j)
    expected = np.array([next((r for r in ratios if vm_pu(s, r) >= 0.99), 0.9) for s in loads])
    assert settings_of(grid, operation)[:, 0] == approx(expected)
    assert (operation.stepping[:, 0] == Stepping.AT_END).tolist() == [x == 2.5 for x in levels]
    at_load = vm_pu(loads, expected)
    assert solve(grid, operation.points).vm_pu[:, 1] == approx(at_load, abs=1e-7)
    sent_mva = abs(loads + 1j * X_PU * abs(loads / at_load) ** 2 / 100)
    assert operation.hourly.max_loading_percent.to_numpy() == approx(sent_mva / 2, abs=1e-4)


def test_a_band_narrower_than_a_step_hunts():
    between = (vm_pu(100 + 50j, 0.95) + vm_pu(100 + 50j, 0.9375)) / 2
    control = tap(2, between - 0.001, between + 0.001)
    _, operation = run(feeder(control), voltage_schedules="case")
    assert operation.stepping.item() == Stepping.HUNTING
    assert operation.status.item() == "solved"


def test_a_fixed_capacitor_follows_the_reactive_load_unless_it_has_no_steps():
    buses = [bus(1), bus(2, 10, load_mvar=120, shunt_mvar=120)]
    grid = grid_of(buses, [line(1, 2, X_PU)], [unit("g", 1, 100)])
    prepared, operation = run(grid, [0.25, 0.5, 1.0])
    assert settings_of(prepared, operation)[:, 0].tolist() == [30, 60, 120]
    assert operation.actions.empty
    assert run(grid, [0.25], shunt_steps=0)[1].points.shunt_mvar[0, 1] == 120


def test_fixed_shunts_are_fixed_where_the_case_has_switched_ones():
    grid = feeder(fixed_mvar=20, switched_shunts=bank(20, 20, 20))
    grid, operation = run(grid, [0.1, 1.0], voltage_schedules="case")

    assert operation.points.shunt_mvar[:, 1].tolist() == [20, 20]
    assert vm_pu(100 + 50j, shunt_mvar=20) < 0.98 < vm_pu(100 + 50j, shunt_mvar=40)
    assert settings_of(grid, operation)[:, 0].tolist() == [0, 20]
    features = candidate_features(solve(grid, operation.points))
    assert features["shunt_mvar: bus 2"].tolist() == [20, 40]


@pytest.mark.parametrize(("kind", "stays"), [("svc", True), ("converter", False)])
def test_only_a_converter_leaves_the_fixed_shunts_to_be_switched(kind, stays):
    limits = {"q_min_mvar": -5, "q_max_mvar": 5}
    device = Compensator(bus=2, kind=CompensatorKind(kind), vm_setpoint_pu=1, **limits)
    grid, operation = run(feeder(fixed_mvar=40, compensators=[device]), [0.05])
    assert (operation.points.shunt_mvar[0, 1] + settings_of(grid, operation).sum() == 40) == stays


def test_an_hour_that_solves_only_with_its_capacitors_in_needs_no_action():
    with np.errstate(invalid="ignore"):
        assert np.isnan(vm_pu(np.complex128(330 + 165j)))
    grid = feeder(switched_shunts=bank(*[20] * 14))
    grid, operation = run(grid, [3.3], voltage_schedules="case")

    assert operation.status.item() == "solved"
    assert 0.98 <= vm_pu(330 + 165j, shunt_mvar=settings_of(grid, operation).item()) <= 1.02


def test_the_set_point_that_moves_is_the_regulated_bus_s():
    buses = [bus(1, vm_pu=1.04), bus(2, vm_pu=0.99), bus(3, 100, load_mvar=50, vm_pu=0.97)]
    remote = unit("g", 1, 1000, regulated_bus=2, vm_setpoint_pu=1.0)
    grid, operation = run(
        grid_of(buses, [line(1, 2), line(2, 3, X_PU)], [remote]), [0.2, 1.7], security="intact"
    )

    setpoint_pu, solution = operation.points.vm_setpoint_pu[:, 1], solve(grid, operation.points)
    assert setpoint_pu[0] == 1 < setpoint_pu[1]
    assert solution.vm_pu[:, 1] == approx(setpoint_pu)
    holds = candidate_features(solution).filter(like="holds_voltage")
    assert holds.to_dict("list") == {"holds_voltage: bus 2": [1, 1]}


def test_set_points_joined_by_switches_move_together():
    buses = [bus(1), bus(2), bus(3), bus(4, 100, load_mvar=50, vm_pu=0.97)]
    branches = [line(1, 2, 0.0), line(2, 3, 0.0), line(3, 4, X_PU)]
    grid = grid_of(buses, branches, [unit("a", 1, 100), unit("b", 3, 100)])
    _, operation = run(grid, [1.7], security="intact")

    first, second, third, _ = operation.points.vm_setpoint_pu[0]
    assert first == second == third > 1


def test_the_schedule_serves_what_a_load_draws_at_its_voltage():
    load = Load(bus=2, impedance_mva=100 + 0j)
    grid = grid_of([bus(1), bus(2)], [line(1, 2, X_PU)], [unit("g", 1, 1000)], loads=[load])
    grid, operation = run(grid, [2.0], voltage_schedules="case")
    assert outputs(grid, operation)["g"] == approx(200 / (1 + (2 * X_PU) ** 2), abs=0.05)


def test_reactive_reserve_follows_the_capability_curve():
    curve = {"curve_q_min_mvar": (-50, -50), "curve_q_max_mvar": (100, 40)}
    units = [unit("g", 1, 200, curve_p_mw=(0, 200), **curve)]
    grid = grid_of([bus(1, 100, load_mvar=20), bus(2)], [line(1, 2)], units)
    grid, operation = run(grid, [0.5, 1.5])

    reserve_mvar = candidate_features(solve(grid, operation.points))["total: reserve_mvar"]
    assert reserve_mvar.tolist() == approx([85 - 10, 55 - 30], abs=1e-3)


@settings(max_examples=4)
@given(st.integers(0, 10_000), st.booleans())
def test_a_plain_solve_finds_each_control_in_the_state_that_the_year_gives(seed, islands):
    grid, series = random_year(seed, controls=True, islands=islands, hours=4)
    grid = prepare(grid, series, OperationSettings())
    operation = operate(grid, series, OperationSettings())
    solution, taps, shunts = solve(grid, operation.points), grid.taps, grid.switched_shunts
    solved = solution.solved
    assert (solved == (operation.status != "infeasible")).all()

    value = solution.vm_pu[:, np.r_[taps.regulated_bus, shunts.regulated_bus]]
    for k in np.flatnonzero(taps.regulates == "mw"):
        value[:, k] = solution.branch_flows_mva()[0][:, taps.branch[k]].real
    low, high = np.r_[taps.low, shunts.low], np.r_[taps.high, shunts.high]
    inside = (value > low - 1e-4) & (value < high + 1e-4)
    assert inside[solved][operation.stepping[solved] == Stepping.IN_BAND].all()
    at_an_end = (operation.points.step == 0) | (
        operation.points.step == np.diff(Steps.of(grid).first) - 1
    )
    assert at_an_end[solved][operation.stepping[solved] == Stepping.AT_END].all()


def sagging(*more_units):
    """A tap that draws more from a weak line, as it raises the voltage of its load."""
    buses, load = [bus(1), bus(2), bus(3)], Load(bus=3, power_mva=144 + 0j, impedance_mva=35 + 10j)
    branches = [line(1, 2, 0.25), line(2, 3, 0.02, tap=tap(3, 0.99, 1.01))]
    return grid_of(buses, branches, [unit("far", 1, 900), *more_units], loads=[load])


def test_an_hour_whose_taps_run_into_a_collapse_gets_a_unit_started():
    near = unit("near", 2, 50, 90, online=False, q_max_mvar=400.0)
    given = run(sagging(near), [0.3, 1.0], dispatch={"near": [0, 0]})[1]
    assert given.reason[1] == "voltage collapse as scheduled"
    grid, operation = run(sagging(near), [0.3, 1.0], voltage_schedules="case", security="intact")

    assert operation.status.tolist() == ["solved", "solved"]
    assert solve(grid, operation.points).vm_pu.min() > 0.8


def test_an_hour_whose_collapse_has_no_cure_is_infeasible():
    grid = sagging()
    case = OperatingPoints.of_case(grid)
    assert solve(grid, case).vm_pu.min() > 0.8 > solve(grid, case, adjust=True).vm_pu.min()
    grid, operation = run(grid, [0.3, 1.0], voltage_schedules="case", security="intact")

    assert operation.status.tolist() == ["solved", "infeasible"]
    assert operation.reason[1] == "voltage collapse, whatever the operator tried"
    assert solve(grid, operation.points).solved.tolist() == [True, False]


def test_a_collapse_that_solves_because_the_load_falls_with_it_is_no_cure():
    # With the far unit alone there is no solution. The small unit's 20 Mvar give one near 0.7 p.u.
    limits = {"q_min_mvar": 0.0, "online": False}
    units = [
        unit("far", 1, 900),
        unit("small", 2, 10, 50, q_max_mvar=20.0, **limits),
        unit("large", 2, 10, 60, q_max_mvar=200.0, **limits),
    ]
    loads = [Load(bus=2, power_mva=200 + 0j, current_mva=40 + 60j)]
    grid = grid_of([bus(1), bus(2)], [line(1, 2, 0.2)], units, loads=loads)
    grid, operation = run(grid, voltage_schedules="case", security="intact")

    assert "large" in outputs(grid, operation)
    assert solve(grid, operation.points).vm_pu[0, 1] == approx(1.0)


def test_load_that_falls_with_its_voltage_does_not_hide_a_collapse():
    load = Load(bus=2, impedance_mva=1000 + 0j)  # at 0.71 p.u.
    grid = grid_of([bus(1), bus(2)], [line(1, 2, X_PU)], [unit("g", 1, 2000)], loads=[load])
    _, operation = run(grid, [0.2, 1.0], voltage_schedules="case")
    assert operation.status.tolist() == ["solved", "infeasible"]


def test_a_year_and_a_sweep_leave_two_stored_collapses_beside_a_series_capacitor():
    low, high = np.sqrt(0.5 + np.array([-1, 1]) * np.sqrt(0.25 - 0.3**2))
    stored = {"vm_pu": low, "va_deg": -np.degrees(np.arcsin(0.3 / low))}
    buses = [bus(1), bus(2, 100, **stored), bus(3, 100, **stored), bus(4), bus(5)]
    branches = [line(1, 2, 0.3), line(1, 3, 0.3), line(1, 4, 0.3), line(4, 5, -0.1)]
    case, expected = grid_of(buses, branches, [unit("g", 1, 900)]), approx([1, high, high, 1, 1])

    grid, operation = run(case, voltage_schedules="case")
    assert solve(grid, operation.points).vm_pu[0] == expected
    assert (
        solve(*scenario_points(case, Scenario(name="a", load_levels=(1.0,)))).vm_pu[0] == expected
    )
