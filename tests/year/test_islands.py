"""A year on a grid of several islands."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from gridlab.errors import InputError
from gridlab.grid.case import Link
from gridlab.grid.model import UnitKind
from gridlab.steady.power_flow import solve
from tests.year.small import bus, grid_of, line, outputs, run, unit


def mainland():
    return [bus(1), bus(2, 100)], [line(1, 2, r=0.01, rating_mva=150)], [unit("cheap", 1, 200)]


def isle(load_mw=50, **more):
    buses = [bus(7, is_reference=True), bus(8, load_mw, load_mvar=10)]
    return buses, [line(7, 8, 0.1, r=0.03, rating_mva=60)], [unit("dear", 7, 100, 90, **more)]


def both(links=(), **more):
    return grid_of(*(a + b for a, b in zip(mainland(), isle(**more), strict=True)), links)


def test_each_island_runs_as_it_would_alone():
    levels = [1.0, 1.3, 1.6]
    grid, whole = run(both(), levels, security="intact")
    alone = [run(grid_of(*part), levels, security="intact") for part in (mainland(), isle())]

    vm_pu = np.hstack([solve(part, operation.points).vm_pu for part, operation in alone])
    assert solve(grid, whole.points).vm_pu == approx(vm_pu, abs=1e-7)
    one, other = (operation.hourly for _, operation in alone)
    pd.testing.assert_series_equal(whole.hourly.dtypes, one.dtypes)
    for name in ("load_mw", "reserve_mw", "committed_units", "reserve_short_mw", "cost"):
        pd.testing.assert_series_equal(whole.hourly[name], one[name] + other[name], rtol=2e-4)
    assert whole.hourly.branches_over_rating.tolist() == [[], ["7-8"], ["1-2", "7-8"]]
    assert whole.hourly.max_loading_percent.equals(other.max_loading_percent)


def test_an_island_may_be_one_bus():
    buses = [bus(1), bus(2, 10), bus(3, 20, is_reference=True)]
    grid = grid_of(buses, [line(1, 2)], [unit("main", 1, 50), unit("apart", 3, 50, 90)])
    assert outputs(*run(grid)) == approx({"main": 10, "apart": 20}, abs=0.01)


def test_a_dc_link_between_islands_keeps_its_transfer():
    grid, operation = run(both([Link(1, 7, -31 + 0j, 30 + 0j)]))
    _, unlinked = run(both())
    was = outputs(grid, unlinked)
    expected = {"cheap": was["cheap"] + 31, "dear": was["dear"] - 30}
    assert outputs(grid, operation) == approx(expected, abs=0.05)
    assert abs(solve(grid, operation.points).island_slack_mw).max() < 0.05


def test_an_island_that_is_short_cannot_lean_on_the_other():
    grid, operation = run(both(load_mw=60), [1.0, 1.9])
    assert operation.status.tolist() == ["solved", "infeasible"]
    assert operation.reason[1] == "capacity is 14.0 MW short of load in the island of bus 7"
    assert solve(grid, operation.points).solved.tolist() == [True, False]
    assert operation.hourly.select_dtypes(float).iloc[1].dropna().to_dict() == approx(
        {"load_mw": 304}
    )


def test_an_island_that_can_never_balance_is_refused_by_name():
    with pytest.raises(InputError, match="no unit in service in the island of bus 7 can follow"):
        run(both(kind=UnitKind.WIND, p_mw=50))
    with pytest.raises(InputError, match="load in the island of bus 7 is above the available"):
        run(both(load_mw=110))
