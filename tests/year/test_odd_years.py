"""Years and grids that are unusual, but real."""

from dataclasses import replace

import numpy as np
import pandapower.networks
import pytest
from pytest import approx

from gridlab.grid.model import UnitKind
from gridlab.grid.read import read_grid
from gridlab.steady.n1.listing import Contingencies
from gridlab.year.operate import operate
from gridlab.year.prepare import prepare
from gridlab.year.settings import OperationSettings
from tests.year.small import (
    bus,
    grid_of,
    line,
    made,
    outputs,
    pair,
    random_year,
    run,
    series_of,
    sources,
    unit,
)

EACH_POLICY = pytest.mark.parametrize("policy", ["case", "economic"])


@EACH_POLICY
def test_a_grid_may_be_one_bus_and_a_year_one_hour(policy):
    grid = grid_of([bus(1, 80)], [], [unit(n, 1, 100, p_mw=40) for n in "ab"])
    _, operation = run(grid, policy=policy, security="n-1")
    assert operation.points.unit_p_mw.sum() == approx(80) and operation.hourly.secure.item()


@EACH_POLICY
def test_a_lone_unit_serves_its_load_with_no_reserve(policy):
    grid, operation = run(
        pair(80, unit("only", 1, 100, p_mw=80)), [0.5, 1], policy=policy, security="n-1"
    )
    assert made(grid, operation, "only") == approx([40, 80])
    assert operation.hourly.reserve_short_mw.tolist() == approx([40, 80])
    assert operation.actions.empty


@EACH_POLICY
def test_an_hour_may_have_no_load(policy):
    grid = pair(80, *(unit(n, 1, 100, p_mw=40) for n in "ab"))
    _, operation = run(grid, [1, 0], policy=policy, security="n-1")
    assert set(operation.status) == {"solved"}
    assert operation.points.unit_p_mw.sum(axis=1) == approx([80, 0], abs=1e-6)


class NoOutages(Contingencies):
    def outages(self, grid):
        return ()


def test_with_no_outages_the_intact_grid_is_still_secured():
    grid = pair(150, *sources(), unit("near", 2, 100, 90), rating_mva=100)
    series, options = series_of(grid, [1.0]), OperationSettings()
    operation = operate(prepare(grid, series, options), series, options, NoOutages())
    assert operation.hourly.secure.item() and operation.points.unit_p_mw[0, 2] >= 50


@pytest.mark.filterwarnings("ignore:::pandapower")
@pytest.mark.parametrize("name", ["case33bw", "create_cigre_network_mv"])
def test_a_radial_grid_that_is_within_its_limits_is_secure_on_its_external_grid(name):
    """An outage only cuts load off, and the system behind the external grid has the reserve."""
    _, operation = run(read_grid(getattr(pandapower.networks, name)()), [0.3, 0.5], security="n-1")
    assert set(operation.status) == {"solved"} and operation.actions.empty
    assert operation.hourly.failed_criteria.tolist() == [[], []]


def test_a_small_generator_does_not_stop_a_feeder_from_exporting():
    tie = unit("tie", 1, np.inf, np.nan, UnitKind.EXTERNAL, p_min_mw=-np.inf, p_mw=5)
    sun = unit("sun", 2, 30, np.nan, UnitKind.SOLAR, p_mw=5)
    grid, operation = run(pair(10, tie, sun), [1, 0.5], {"sun": [0, 30]}, security="n-1")
    assert outputs(grid, operation, 1) == approx({"tie": -25, "sun": 30})


@EACH_POLICY
def test_a_unit_with_a_negative_output_keeps_drawing_it(policy):
    motor = unit("motor", 2, -30, np.nan, p_min_mw=-30, p_mw=-30)
    grid = pair(100, *(unit(n, 1, 9999, p_mw=65) for n in "ab"), motor)
    grid, operation = run(grid, [1, 0.5], policy=policy, security="n-1")
    assert made(grid, operation, "motor") == approx([-30, -30])
    assert operation.points.unit_p_mw.sum(axis=1) == approx([100, 50])


def test_a_priced_unit_with_limits_of_9999_mw_does_not_buy_from_a_cheaper_one():
    units = [unit(n, 1, 9999, cost, p_min_mw=-9999, p_mw=50) for n, cost in (("a", 10), ("b", 30))]
    assert outputs(*run(pair(100, *units), security="intact")) == approx(
        {"a": 100, "b": 0}, abs=1e-6
    )


def test_with_one_hour_in_seven_minimum_times_do_not_count():
    grid, series = random_year(0, hours=42, slow=True)
    quick = replace(grid.units, min_up_h=np.zeros(12), min_down_h=np.zeros(12))
    series, options = series[::7], OperationSettings()
    slow, fast = (
        operate(prepare(one, series, options), series, options)
        for one in (grid, replace(grid, units=quick))
    )
    assert slow.hourly.secure.tolist() == fast.hourly.secure.tolist()
    assert slow.points.unit_p_mw == approx(fast.points.unit_p_mw, abs=0.01)


def test_a_transformer_s_star_point_is_not_held_to_the_band():
    buses = [bus(1), bus(2), bus(3, 10)]
    grid = grid_of(buses, [line(1, 2, tap_ratio=0.8), line(2, 3, tap_ratio=1.25)], sources())
    assert not run(grid)[1].hourly.in_band.item()
    _, operation = run(replace(grid, three_winding=(("T", 2),)), security="intact")
    assert operation.hourly.in_band.item() and operation.actions.empty
