"""The search for the least clearing time, against every fault on every rung."""

from dataclasses import replace

import numpy as np
import pytest

from gridlab.dynamics.critical import critical_clearing_times
from gridlab.dynamics.faults import line_faults, lines_of
from gridlab.dynamics.least import least_clearing_time
from gridlab.dynamics.settings import Criteria, Integration
from gridlab.dynamics.simulate import Simulator, simulate
from gridlab.dynamics.system import initialise
from gridlab.grid.points import OperatingPoints
from gridlab.steady.power_flow import solve
from gridlab.study.built_in import ieee39_paper
from gridlab.study.built_in.dynamics import ieee39_dynamics
from tests.dynamics.small import OTHER_MODELS, RING_DYR, RING_RAW, start


def new_england(seed):
    """With each unit's output scattered."""
    grid = ieee39_paper.build_grid()
    points = OperatingPoints.of_case(grid)
    p_mw = points.unit_p_mw * np.random.default_rng(seed).uniform(0.7, 1.15, len(grid.units))
    solution = solve(grid, replace(points, unit_p_mw=p_mw * points.unit_p_mw.sum() / p_mw.sum()))
    return initialise(solution, ieee39_dynamics(grid))


def at_both_ends(system, **more):
    return line_faults(lines_of(system.grid), positions=[0.02, 0.98], durations_s=[0], **more)


def check(system, faults, longest_s):
    each = critical_clearing_times(system, faults, longest_s=longest_s)
    least = least_clearing_time(system, faults, longest_s=longest_s)

    assert least.value_s[0] == np.nanmin(each.value_s) == each.value_s[least.fault[0]]
    assert least.status[0] == each.status[least.fault[0]]
    return least


@pytest.mark.parametrize("seed", range(4))
def test_it_is_the_least_of_them_all(seed):
    system = new_england(seed)
    faults = at_both_ends(system)
    least = check(system, faults, longest_s=0.25)

    around = replace(
        faults[least.fault[[0, 0]]], duration_s=least.value_s + np.array([0, 3.125e-4])
    )
    assert simulate(system, around).label.tolist() == [least.value_s[0] > 0, 0]


@pytest.mark.parametrize("dyr", [RING_DYR, OTHER_MODELS], ids=["ring", "other models"])
@pytest.mark.parametrize("longest_s", [0.01, 0.025, 0.305, 1.0])
@pytest.mark.parametrize("more", [{}, {"trip": False}, {"reactance_pu": 0.03}], ids=str)
def test_so_it_is_on_a_few_faults_and_at_any_longest_duration(dyr, longest_s, more, tmp_path):
    system = start(RING_RAW, dyr, tmp_path)[2]
    check(system, at_both_ends(system, **more), longest_s)


def test_faults_that_all_cut_off_a_unit_have_no_value():
    system = new_england(0)
    step_up = np.flatnonzero(system.grid.branches.name == "2-30")
    least = least_clearing_time(system, line_faults(step_up, positions=[0.5], durations_s=[0]))
    assert (least.status[0], np.isnan(least.value_s[0])) == ("islanded", True)


@pytest.mark.parametrize("search", [critical_clearing_times, least_clearing_time])
@pytest.mark.parametrize("from_s", [0.0, 0.1234])
def test_a_stable_window_above_an_unstable_one_is_not_the_clearing_time(
    search, from_s, monkeypatch
):
    """A late swing, which no glance sees, loses step for 20 ms of durations under a wide swing."""
    run = Simulator.run

    def with_a_window(self, rows, duration_s, integration, **how):
        is_late = (duration_s >= from_s) & (duration_s < from_s + 0.02) & integration.simulate_on
        return replace(
            run(self, rows, duration_s, integration, **how),
            outcome=np.where(is_late | (duration_s > 0.2), "unstable", "stable"),
            peak_angle_deg=np.where(duration_s > 0.1, 170.0, 80.0),
        )

    monkeypatch.setattr(Simulator, "run", with_a_window)
    system = new_england(0)
    assert from_s - 5e-4 <= search(system, at_both_ends(system)[:1]).value_s[0] <= from_s


@pytest.mark.parametrize("binding", [(), ("dip",)])
def test_the_mildest_fault_is_found_where_a_first_swing_does_not_decide(binding, monkeypatch):
    """It fails from 50 ms on, and the others from 100 ms, by a late swing or by a criterion."""
    system, run = new_england(5), Simulator.run
    faults = at_both_ends(system)
    usual = simulate(system, replace(faults, duration_s=np.full(len(faults), 0.1)))
    mildest = np.nanargmin(usual.peak_angle_deg)

    def failing_late(self, rows, duration_s, integration, **how):
        found = run(self, rows, duration_s, integration, **how)
        from_s = np.where(rows % len(faults) == mildest, 0.05, 0.1)
        fails = (duration_s > from_s) & integration.simulate_on
        if binding:
            return replace(found, performance=replace(found.performance, dip_s=9.0 * fails))
        return replace(found, outcome=np.where(fails, "undamped", found.outcome))

    monkeypatch.setattr(Simulator, "run", failing_late)
    least = least_clearing_time(system, faults, Integration(criteria=Criteria(binding=binding)))
    assert (least.value_s[0], least.fault[0]) == (pytest.approx(0.05, abs=5e-4), mildest)
