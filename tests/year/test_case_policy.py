"""The case policy: the file's commitment and dispatch are the anchor."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from gridlab.grid.model import UnitKind
from gridlab.grid.points import OperatingPoints
from gridlab.steady.power_flow import solve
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
    plant,
    random_year,
    run,
    runs,
    series_of,
    too_short,
    unit,
)


def machine(name, at, p_mw, p_max_mw, **more):
    return unit(name, at, p_max_mw, np.nan, p_mw=p_mw, **more)


def two_areas(*more_units, **each):
    """The north sends the south 100 MW."""
    buses = [bus(1, 200, area="north"), bus(2, 400, area="south")]
    units = [machine(f"n{k}", 1, mw, 1.25 * mw, **each) for k, mw in enumerate([30, 60, 90, 120])]
    units += [machine(f"s{k}", 2, mw, 1.5 * mw, **each) for k, mw in enumerate([50, 100, 150])]
    return grid_of(buses, [line(1, 2)], [*units, *more_units])


def export_mw(grid, operation):
    return solve(grid, operation.points).branch_flows_mva()[0][:, 0].real


def test_a_grid_with_no_costs_follows_its_case_and_one_with_costs_only_if_asked():
    case = {"cheap": 30, "dear": 70}
    assert outputs(*run(pair(100, *(machine(n, 1, mw, 200) for n, mw in case.items())))) == approx(
        case
    )
    priced = pair(100, unit("cheap", 1, 200, p_mw=30), unit("dear", 1, 200, 50, p_mw=70))
    assert outputs(*run(priced)) == approx({"cheap": 100})
    assert outputs(*run(priced, policy="case")) == approx(case)


@settings(max_examples=10)
@given(st.integers(0, 10_000), st.booleans(), st.booleans())
def test_at_the_case_s_own_load_the_hour_is_the_case(seed, controls, islands):
    grid, _ = random_year(seed, controls=controls, islands=islands)
    case = solve(grid, OperatingPoints.of_case(grid), adjust=True)
    grid, operation = run(grid, [0.7, 1.0, 1.1], policy="case", shunt_steps=0)
    if case.solved[0] and case.vm_pu.min() > 0.8:
        hour = solve(grid, operation.points)[1:2]
        assert (hour.points.unit_online == case.points.unit_online).all()
        assert hour.unit_p_mw() == approx(case.unit_p_mw(), abs=0.01)
        assert hour.voltage_pu == approx(case.voltage_pu, abs=1e-4)


def test_the_case_s_outputs_stand_even_outside_their_limits():
    units = [
        machine("over", 1, 120, 100),
        machine("under", 1, 10, 100, p_min_mw=40),
        machine("motor", 2, -30, 0),
        machine("pump", 2, -20, 50, kind=UnitKind.STORAGE),
        machine("atom", 1, 60, 100, kind=UnitKind.NUCLEAR),
        machine("wind", 1, 40, 100, kind=UnitKind.WIND),
        machine("spinning", 2, 0, 50),
        machine("cold", 2, 70, 100, online=False),
    ]
    assert outputs(*run(pair(180, *units))) == approx({u.name: u.p_mw for u in units[:-1]})


def test_interchange_follows_the_whole_grid_s_load():
    levels = np.array([0.5, 0.8, 1.0, 1.15])
    assert export_mw(*run(two_areas(), levels)) == approx(100 * levels)


def test_an_area_meets_its_own_load_and_makes_room_for_its_own_wind():
    grid = two_areas(plant("wind", 2, 200))
    series = replace(
        series_of(grid, [1, 1], {"wind": [0, 150]}),
        load_mw=np.array([[260.0, 340.0], [200.0, 400.0]]),
        load_column=np.arange(2),
        load_share=np.ones(2),
    )
    options = OperationSettings(security="none")
    operation = operate(grid := prepare(grid, series, options), series, options)
    assert export_mw(grid, operation) == approx([100, 100])
    assert made(grid, operation, "wind") == approx([0, 150])


def test_an_area_that_is_short_of_plant_leans_on_its_neighbour():
    # At 1.35 the north has 375 MW for its 270 of load.
    assert export_mw(*run(two_areas(), [1.35])) == approx([105])


def test_units_leave_one_by_one_as_load_falls_and_the_largest_stay():
    grid, operation = run(two_areas(p_min_mw=10), np.linspace(1, 0.3, 15))
    online, p_mw = operation.points.unit_online, operation.points.unit_p_mw
    assert (np.diff(online.astype(int), axis=0) <= 0).all()
    assert online[0].all() and online[-1].sum() <= 5
    assert "0" not in runs(grid, operation, "n3") + runs(grid, operation, "s2")
    assert ((p_mw >= 10) & (p_mw <= grid.units.p_max_mw))[online].all()


def test_a_small_change_of_load_is_a_small_change_of_every_output():
    _, operation = run(two_areas(), [0.99, 1.0, 1.01])
    assert np.abs(np.diff(operation.points.unit_p_mw, axis=0)).sum(axis=1) == approx([6, 6])


def test_an_offline_unit_joins_once_its_area_runs_short():
    grid = two_areas(machine("cold", 1, 0, 100, p_min_mw=20, online=False))
    grid, operation = run(grid, [1.0, 1.05, 1.4])
    assert runs(grid, operation, "cold") == "001"
    assert export_mw(grid, operation) == approx([100, 105, 140])


def test_minimum_times_hold_where_the_case_gives_them():
    levels = np.random.default_rng(0).choice([0.4, 1.0], 60, p=[0.8, 0.2])
    _, operation = run(two_areas(min_up_h=3, min_down_h=4), levels)
    online = operation.points.unit_online
    assert not online.all()
    assert sum(too_short(column, 3, 4) for column in online.T) == 0


@pytest.mark.parametrize("security", ["none", "n-1"])
def test_limits_of_9999_mw_are_no_reason_to_move_the_case(security):
    units = [
        machine(n, at, mw, 9999, p_min_mw=-9999) for n, at, mw in (("a", 1, 250), ("b", 2, 50))
    ]
    grid, operation = run(pair(300, *units), [1.0, 0.6, 1.2], security=security)
    assert outputs(grid, operation) == approx({"a": 250, "b": 50})
    assert (operation.points.unit_p_mw >= 0).all()
    assert operation.points.unit_p_mw.sum(axis=1) == approx([300, 180, 360])
    assert made(grid, operation, "a")[2] >= 250 and made(grid, operation, "b")[2] >= 50
