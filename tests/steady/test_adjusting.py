"""Taps, phase shifters and switched shunts."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx

from gridlab.grid.case import Branch, Load, SwitchedShunt, Tap, Unit
from gridlab.grid.outages import outage_of
from gridlab.grid.points import OperatingPoints
from gridlab.grid.steps import Steps, at_steps, shunt_steps_mvar
from gridlab.steady.direction import Direction
from gridlab.steady.hour import Hour
from gridlab.steady.margin import load_margin, pv_curve
from gridlab.steady.power_flow import OutageSolver, controls_stopped, solve, solve_outages
from gridlab.steady.solution import Stepping
from tests.steady.controlled import Slow, controlled_grid
from tests.steady.test_controls import feeder, solved
from tests.year.small import bus, grid_of, line, unit

RATIOS = tuple(np.linspace(0.9, 1.1, 21))


def settings(solution):
    steps = Steps.of(solution.grid)
    return steps.setting[steps.rows(solution.points.step[0])]


def tapped(low, high, ratio=1.0, **more):
    """Unloaded, bus 2 is at 1 / ratio."""
    case = feeder(0.1, **more)
    case.branches[0].tap_ratio = ratio
    case.branches[0].tap = Tap(regulated_bus=2, low=low, high=high, tap_ratio=RATIOS)
    return case


@pytest.mark.parametrize(
    ("low", "high", "ratio", "stepping"),
    [
        (1.05, 1.09, 0.95, Stepping.IN_BAND),
        (0.92, 0.96, 1.05, Stepping.IN_BAND),
        (1.2, 1.3, 0.9, Stepping.AT_END),
        (1.032, 1.034, 0.97, Stepping.HUNTING),
        (1.038, 1.040, 0.96, Stepping.HUNTING),
    ],
)
def test_a_tap_stops_at_the_first_step_in_its_band_or_else_the_nearest(low, high, ratio, stepping):
    solution = solved(tapped(low, high), adjust=True)
    assert settings(solution) == approx([ratio]) and solution.stepping[0, 0] == stepping
    assert solution.vm_pu[0, 1] == approx(1 / ratio)


def test_a_tap_stays_between_two_steps_unless_it_has_cause_and_leave_to_move():
    assert settings(solved(tapped(0.99, 1.01, ratio=1.004), adjust=True)) == approx([1.004])
    waiting = solved(tapped(1.05, 1.09, ratio=1.004))
    assert settings(waiting) == approx([1.004]) and waiting.stepping[0, 0] == Stepping.OUT_OF_BAND
    moved = Hour(None, solved(tapped(1.05, 1.09, ratio=1.004), adjust=True)).controls.loc["1-2"]
    assert (moved.setting_in_case, moved.position, moved.state) == (1.004, 6, "in_band")


def test_a_tap_rests_while_a_unit_holds_its_bus():
    case = tapped(1.05, 1.09, units=[Unit(bus=2, vm_setpoint_pu=1.0)])
    assert solved(case, adjust=True).stepping[0, 0] == Stepping.LOCKED


@pytest.mark.parametrize("bus", [1, 2])
def test_a_phase_shifter_of_thousands_of_steps_finds_its_flow(bus):
    case, shifts = feeder(0.1, loads=[Load(bus=2, power_mva=100)]), np.linspace(-30, 30, 9999)
    mw = 80 if bus == 1 else -80
    tap = Tap(
        regulated_bus=bus, regulates="mw", low=mw - 0.1, high=mw + 0.1, shift_deg=tuple(shifts)
    )
    case.branches.append(Branch(from_bus=1, to_bus=2, impedance_pu=0.1j, tap=tap))
    assert solved(case, adjust=True).branch_flows_mva()[0][0, 1].real == approx(80, abs=0.1)


def test_a_shunts_blocks_switch_in_their_order_or_in_any():
    assert shunt_steps_mvar((-10, -5, 20, 7), False) == [-15, -10, 0, 20, 27]
    assert shunt_steps_mvar((-10, 20, 7), True) == [-10, -3, 0, 7, 10, 17, 20, 27]


def with_capacitors(load_mva):
    shunt = SwitchedShunt(bus=2, mvar=0, blocks_mvar=(10.0,) * 10, low=0.97, high=1.03)
    return feeder(0.2, loads=[Load(bus=2, power_mva=load_mva)], switched_shunts=[shunt])


def test_capacitors_carry_a_load_that_has_no_solution_without_them():
    assert not solved(with_capacitors(270)).solved[0]
    assert 0.97 <= solved(with_capacitors(270), adjust=True).vm_pu[0, 1] <= 1.03


def test_shunts_act_after_an_outage():
    case = with_capacitors(100 + 20j)
    case.branches.append(Branch(from_bus=1, to_bus=2, impedance_pu=0.2j))
    base, first = solved(case, adjust=True), np.zeros(1, dtype=int)
    after = solve_outages(base, [outage_of(base.grid, "", branches=[1])], first, first)
    # At 0.97 p.u. one line brings 0.97 × (cos δ − 0.97) / 0.2 = 4.1 Mvar, with sin δ = 0.2 / 0.97.
    assert settings(base) == approx([0]) and settings(after) == approx([20])


@pytest.mark.parametrize("share_factors", [False, True])
def test_the_quick_way_leaves_a_collapse_to_the_full_solver(share_factors):
    """One line carries 250 MW with no capacitor, and the band asks for steps that go below that."""
    case = with_capacitors(270)
    case.switched_shunts[0].low, case.switched_shunts[0].high = 0.1, 0.2
    case.branches.append(Branch(from_bus=1, to_bus=2, impedance_pu=0.2j))
    base, first = solved(case, adjust=True), np.zeros(1, dtype=int)
    outages = [outage_of(base.grid, "", branches=[1])]
    solver = OutageSolver(base, outages, share_factors=share_factors)
    assert not solver.solve(first, first, quick=True).solved[0]
    after = solver.solve(first, first)
    # 1 / (2 X (1 − X B)) is 2.66 p.u. with three blocks, and 2.72 with four.
    assert 40 <= settings(after)[0] < 100 and after.stepping[0, 0] == Stepping.STOPPED


@pytest.mark.parametrize("share_factors", [False, True])
def test_a_control_that_stops_in_the_intact_hour_acts_after_the_outages_that_affect_it(
    share_factors,
):
    """Bus 2's line brings 250 Mvar at most, so its capacitor cannot leave while bus 3 has its load.

    Bus 4 is on lines of its own, and a little low.
    """
    only = SwitchedShunt(bus=2, mvar=320, blocks_mvar=(320.0,), low=0.95, high=1.0)
    bank = SwitchedShunt(bus=4, mvar=0, blocks_mvar=(10.0,) * 12, low=0.97, high=1.03)
    grid = grid_of(
        [bus(1), bus(2), bus(3, 10, load_mvar=300), bus(4, 200, load_mvar=20)],
        [line(1, 2, 0.1), line(2, 3, 0.001), line(1, 4, 0.2), line(1, 4, 0.2), line(1, 2, 1.0)],
        [unit("source", 1, 3000)],
        switched_shunts=[only, bank],
    )
    points = OperatingPoints.of_case(grid)[np.zeros(2, dtype=int)]
    points.load_mvar[0, 2] = 200.0
    base, outages = solve(grid, points), [outage_of(grid, "", branches=[k]) for k in (1, 2, 4)]

    solver = OutageSolver(base, outages, share_factors=share_factors)
    after = solver.solve(np.ones(3, dtype=int), np.arange(3))

    assert controls_stopped(base)[1].tolist() == [1]
    assert after.stepping[:, 0].tolist() == [Stepping.IN_BAND, Stepping.LOCKED, Stepping.STOPPED]
    assert after.vm_pu[0, 1] == approx(1.0)  # with neither load nor capacitor
    # At 0.97 p.u. one line brings 0.97 × (cos δ − 0.97) / 0.2 = −29 Mvar, with sin δ = 0.4 / 0.97.
    assert settings(after[1:]) == approx([320, 60])


def test_shunts_act_along_the_curve_only_if_asked():
    """With a capacitor B at its end, a reactance X carries 1 / (2 X (1 − X B))."""
    base = solved(with_capacitors(100), adjust=True)
    assert load_margin(base).value[0] == approx(1.5, abs=1e-4)
    assert load_margin(base, Direction(adjust=True)).value[0] == approx(2.125, abs=1e-4)
    loading = pv_curve(base, 0, Direction(adjust=True)).loading
    assert loading[-1] == approx(2.125, abs=1e-4) and (np.diff(loading) > -1e-4).all()


@pytest.mark.parametrize("seed", range(10))
def test_every_control_ends_with_a_reason_at_the_slow_solvers_voltages(seed):
    grid = controlled_grid(seed, stepped=True)
    solution = solved(grid, adjust=True)
    slow = Slow(at_steps(grid, solution.points.step[0]), shared=True)
    assert_allclose(solution.voltage_pu[0], slow.voltage(slow.solve()), atol=5e-7)
    taps, shunts = grid.taps, grid.switched_shunts
    vm_pu = solution.vm_pu[0, np.r_[taps.regulated_bus, shunts.regulated_bus]]
    inside = (vm_pu >= np.r_[taps.low, shunts.low]) & (vm_pu <= np.r_[taps.high, shunts.high])
    assert (inside == (solution.stepping[0] == Stepping.IN_BAND)).all()
    assert np.isin(solution.stepping, [Stepping.IN_BAND, Stepping.AT_END]).all()


def test_a_tap_rests_while_a_unit_holds_its_bus_across_a_switch():
    case = feeder(0.1, 0.0, units=[Unit(bus=3, vm_setpoint_pu=1.0)])
    case.branches[0].tap = Tap(regulated_bus=2, low=1.05, high=1.09, tap_ratio=RATIOS)
    assert solved(case, adjust=True).stepping[0, 0] == Stepping.LOCKED
