"""Hours and years that cannot be served, and why."""

import numpy as np
import pytest
from pytest import approx

from gridlab.errors import InputError
from gridlab.grid.model import UnitKind
from gridlab.steady.power_flow import solve
from tests.year.small import (
    pair,
    plant,
    run,
    unit,
)


def test_load_below_every_minimum_output_is_served_and_reported():
    grid = pair(20, unit("big", 1, 300, p_min_mw=100), unit("small", 1, 90, 40, p_min_mw=30))
    grid, operation = run(grid)
    assert operation.solution.unit_p_mw()[0] == approx([0, 20])
    assert operation.hourly.beyond_limits_mw.item() == approx(10)


def test_losses_are_scheduled_and_start_another_unit():
    # With no reactive load, the line's loss is r (P / V)^2, a little over 10 MW at 100 MW.
    grid = pair(100, unit("first", 1, 111), unit("second", 1, 50, 30), r=0.1)
    grid, operation = run(grid, voltage_schedules="case")
    v = (1 + np.sqrt(1 - 4 * 0.1)) / 2  # of a purely resistive line; x = 0.02 changes little
    assert operation.points.unit_p_mw.sum() == approx(100 + 10 / v**2, abs=0.1)
    assert (solve(grid, operation.points).unit_p_mw() <= grid.units.p_max_mw + 0.02).all()
    assert operation.points.unit_online.all()


def test_capacity_short_of_load_or_of_losses_is_infeasible():
    grid, operation = run(pair(100, unit("only", 1, 102), r=0.05), [0.5, 1.0, 1.5])
    assert operation.status.tolist() == ["solved", "infeasible", "infeasible"]
    assert "short of load and losses" in operation.reason[1]
    assert operation.reason[2] == "capacity is 48.0 MW short of load"
    assert solve(grid, operation.points).solved.tolist() == [True, False, False]
    assert operation.hourly.load_mw.tolist() == [50, 100, 150]
    assert operation.hourly[["cost", "reserve_mw", "in_band"]][1:].isna().all(axis=None)
    assert not operation.hourly.secure[1:].any()
    assert operation.hourly.cause[1:].tolist() == operation.reason[1:].tolist()


def test_hour_with_no_dispatchable_unit_or_a_surplus_that_nothing_takes_is_infeasible():
    grid = pair(100, unit("gas", 1, 200), plant("wind", 1, 200))
    _, operation = run(grid, [1, 1, -0.2], {"gas": [200, 0, 200], "wind": [0, 200, 0]})
    assert operation.reason.tolist() == [
        "",
        "no dispatchable unit can be online",
        "output that cannot be lowered is 20.0 MW above the load",
    ]


def test_years_that_cannot_be_dispatched_at_all_are_refused():
    with pytest.raises(InputError, match="above the available capacity in every hour"):
        run(pair(100, unit("only", 1, 50)), [1, 2])
    with pytest.raises(InputError, match="no unit in service can follow the load"):
        run(pair(100, unit("wind", 1, 200, kind=UnitKind.WIND)))


@pytest.mark.parametrize("security", ["none", "n-1"])
def test_hour_beyond_the_nose_is_infeasible_and_leaves_the_others_alone(security):
    grid = pair(100, unit("source", 1, 500), x=0.5)  # 100 MW at most, or 110 from 1.05 p.u.
    grid, operation = run(grid, [0.3, 1.5, 0.3], security=security)
    assert operation.reason.tolist() == ["", "no AC solution, whatever the operator tried", ""]
    assert solve(grid, operation.points).solved.tolist() == [True, False, True]
    assert operation.actions.empty


@pytest.mark.parametrize("security", ["none", "intact", "n-1"])
@pytest.mark.parametrize("policy", ["case", "economic"])
def test_every_hour_may_be_infeasible(security, policy):
    grid = pair(100, unit("source", 1, 500, p_mw=100), x=0.4)
    _, operation = run(grid, [2, 3, 6], security=security, policy=policy)
    assert set(operation.status) == {"infeasible"} and not operation.hourly.secure.any()
    assert operation.hourly.load_mw.tolist() == [200, 300, 600]


def test_an_hour_with_units_below_their_minimums_is_not_secure():
    units = [unit(name, 1, 200, p_min_mw=50.0) for name in "ab"]
    _, operation = run(pair(60, *units), must_run=("a", "b"), security="intact")
    assert not operation.hourly.secure.item()
    assert "surplus" in operation.hourly.failed_criteria.item()


def test_a_unit_whose_budget_cannot_cover_its_minimum_is_no_reserve():
    limited = unit("limited", 1, 300, 20.0, p_min_mw=50.0, daily_mwh=20.0)
    grid, operation = run(pair(100, unit("main", 1, 300), limited), [1.0] * 24, security="intact")
    assert not operation.points.unit_online[:, grid.units.name == "limited"].any()
    assert not operation.hourly.secure.any()
