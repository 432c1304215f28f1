"""The economic policy, on lossless grids whose cheapest schedules can be worked by hand."""

import numpy as np
import pytest
from pytest import approx

from gridlab.grid.model import UnitKind
from tests.year.small import (
    made,
    outputs,
    pair,
    plant,
    run,
    runs,
    unit,
)


def test_cheapest_units_run_and_respect_minimum_outputs():
    grid = pair(
        120,
        unit("dear", 1, 100, 50, p_min_mw=10),
        unit("cheap", 1, 100, 10),
        unit("middle", 1, 100, 20, p_min_mw=40, online=False),
    )
    grid, operation = run(grid, [0.5, 1.0, 2.0])
    assert outputs(grid, operation, 0) == approx({"cheap": 60})
    assert outputs(grid, operation, 1) == approx({"cheap": 80, "middle": 40})
    assert outputs(grid, operation, 2) == approx({"cheap": 100, "middle": 100, "dear": 40})


def test_blocks_of_cost_curves_load_in_the_order_of_their_slopes():
    # The slopes are 10 and 40 for one, and 20 and 30 for the other.
    one = unit("one", 1, 100, 25, cost_p_mw=(0, 50, 100), cost_per_h=(0, 500, 2500))
    other = unit("other", 1, 100, 25, cost_p_mw=(0, 50, 100), cost_per_h=(0, 1000, 2500))
    grid, operation = run(pair(100, one, other), [0.4, 0.8, 1.3, 1.8])
    assert made(grid, operation, "one") == approx([40, 50, 50, 80])
    assert made(grid, operation, "other") == approx([0, 30, 80, 100])
    assert operation.hourly.cost.tolist() == approx([400, 1100, 2400, 4200])


def test_a_unit_with_a_high_no_load_cost_runs_only_where_its_cheap_energy_repays_it():
    # 1000 + 10 P is under 30 P from 50 MW.
    steam = unit("steam", 1, 200, 15, p_min_mw=10, cost_p_mw=(10, 200), cost_per_h=(1100, 3000))
    _, operation = run(pair(100, steam, unit("gas", 1, 200, 30)), [0.4, 0.6])
    assert operation.hourly.cost.tolist() == approx([1200, 1600])


def test_spinning_reserve_starts_a_unit():
    grid = pair(200, unit("base", 1, 210), unit("spare", 1, 100, 20, p_min_mw=10))
    assert outputs(*run(grid)) == approx({"base": 200})
    assert outputs(*run(grid, spinning_reserve=0.1)) == approx({"base": 190, "spare": 10})


def peaky(**more):
    """Above 100 MW of load, `mid` or the dearer `peak` has to run."""
    mid = unit("mid", 1, 100, 20, p_min_mw=20, **more)
    return pair(100, unit("base", 1, 100), mid, unit("peak", 1, 100, 50))


@pytest.mark.parametrize(("start_cost", "hours"), [(2000, "0110"), (4000, "0000")])
def test_a_unit_starts_only_if_it_saves_its_start_cost(start_cost, hours):
    """It saves 2 × 50 × 30. The hours before are too light for it to be running already."""
    grid, operation = run(peaky(start_cost=start_cost), [0.1, 1.5, 1.5, 0.1])
    assert runs(grid, operation, "mid") == hours


@pytest.mark.parametrize(("start_cost", "hours"), [(300, "1001"), (500, "1111")])
def test_a_unit_runs_through_a_trough_that_costs_less_than_a_start(start_cost, hours):
    """The trough costs 2 × 20 × 10."""
    grid, operation = run(peaky(start_cost=start_cost), [1.5, 0.8, 0.8, 1.5])
    assert runs(grid, operation, "mid") == hours


def test_a_run_lasts_its_minimum_or_is_not_made():
    levels = [0.1, 0.8, 1.5, 0.8, 0.1, 0.1, 1.5, 0.1]
    grid, operation = run(peaky(min_up_h=2.5), levels)
    assert runs(grid, operation, "mid") == "01110000"
    assert made(grid, operation, "peak") == approx([0, 0, 0, 0, 0, 0, 50, 0], abs=1e-6)


def test_a_rest_under_its_minimum_is_run_through():
    grid, operation = run(peaky(min_down_h=3), [1.5, 0.8, 0.8, 1.5, 0.8, 0.8, 0.8, 1.5])
    assert runs(grid, operation, "mid") == "11110001"


def test_nothing_is_remembered_across_a_gap_in_the_hours():
    slow = peaky(min_up_h=8, min_down_h=8, ramp_mw_per_h=5, start_cost=9000)
    grid, operation = run(slow, [1.9, 0.8, 1.3, 0.8], hours=[0, 50, 100, 150])
    assert made(grid, operation, "mid") == approx([90, 0, 30, 0])


def test_a_slow_unit_climbs_at_its_ramp_and_comes_down_in_time():
    grid = pair(100, unit("slow", 1, 200, ramp_mw_per_h=30), unit("fast", 1, 200, 50))
    grid, operation = run(grid, [0.5, 1.5, 1.5, 1.5, 1.5, 0.5])
    assert made(grid, operation, "slow") == approx([50, 80, 110, 110, 80, 50], abs=1.1)
    assert np.abs(np.diff(made(grid, operation, "slow"))).max() <= 30 + 1e-6
    assert operation.points.unit_p_mw.sum(axis=1) == approx(operation.hourly.load_mw.tolist())


def test_a_unit_starts_at_its_minimum_plus_one_ramp():
    slow = unit("slow", 1, 200, p_min_mw=60, ramp_mw_per_h=30)
    grid, operation = run(pair(100, slow, unit("fast", 1, 200, 50)), [0.2, 1.8, 1.8, 1.8, 0.2])
    assert made(grid, operation, "slow") == approx([0, 90, 120, 90, 0])


def with_store(store):
    """Energy costs 10 up to 100 MW, and 50 beyond."""
    return pair(100, unit("base", 1, 100), unit("peak", 1, 200, 50), store)


def battery(p_mw=20, **more):
    return plant("store", 2, p_mw, UnitKind.STORAGE, p_min_mw=-p_mw, **more)


NIGHT_DAY_NIGHT = [0.5] * 4 + [1.5] * 4 + [0.5] * 4


@pytest.mark.parametrize(("storage_mwh", "given_mwh"), [(40, 40), (400, 80)])
def test_a_battery_shifts_what_its_energy_or_its_power_allows(storage_mwh, given_mwh):
    store = battery(storage_mwh=storage_mwh, efficiency=0.8)
    p_mw = made(*run(with_store(store), NIGHT_DAY_NIGHT), "store")
    assert p_mw[4:8].sum() == approx(given_mwh)
    assert p_mw.clip(max=0).sum() == approx(-given_mwh / 0.8)
    assert np.abs(p_mw).max() <= 20 + 1e-6
    level_mwh = storage_mwh / 2 - np.cumsum(np.where(p_mw < 0, 0.8 * p_mw, p_mw))
    assert level_mwh.min() >= -1e-6 and level_mwh.max() <= storage_mwh + 1e-6


def test_a_battery_is_idle_if_its_losses_outweigh_the_spread_or_the_study_says_so():
    lossy, good = (with_store(battery(storage_mwh=40, efficiency=e)) for e in (0.15, 0.9))
    assert made(*run(lossy, NIGHT_DAY_NIGHT), "store") == approx([0] * 12)
    assert made(*run(good, NIGHT_DAY_NIGHT, storage="idle"), "store") == approx([0] * 12)


def test_a_battery_serves_a_peak_that_the_other_plant_cannot():
    grid = pair(100, unit("only", 1, 100), battery(storage_mwh=80))
    _, operation = run(grid, [0.5, 0.5, 1.1, 0.5])
    assert set(operation.status) == {"solved"}


@pytest.mark.parametrize("kind", [UnitKind.HYDRO, UnitKind.CSP])
def test_a_stored_inflow_is_kept_for_the_dear_hours(kind):
    grid = with_store(plant("store", 2, 40, kind, storage_mwh=400))
    p_mw = made(*run(grid, NIGHT_DAY_NIGHT, {"store": [20] * 4 + [0] * 8}), "store")
    assert (p_mw[4:8].sum(), p_mw.sum()) == approx((80, 80))


def test_an_inflow_that_a_small_store_cannot_hold_is_used_at_once():
    grid = with_store(plant("store", 2, 40, UnitKind.HYDRO, storage_mwh=30))
    p_mw = made(*run(grid, NIGHT_DAY_NIGHT, {"store": [20] * 4 + [0] * 4 + [20] * 4}), "store")
    assert p_mw.reshape(3, 4).sum(axis=1) == approx([65, 30, 65])


DAY = [0.5] * 16 + [1.5] * 8


def test_a_daily_budget_is_spent_in_each_day_s_dear_hours():
    grid = with_store(unit("store", 2, 40, 0.0, UnitKind.HYDRO, daily_mwh=200))
    p_mw = made(*run(grid, DAY + [0.5] * 24 + DAY), "store").reshape(3, 24)
    assert p_mw.sum(axis=1) == approx([200] * 3)
    assert p_mw[[0, 2], 16:].sum(axis=1) == approx([200] * 2)


def test_a_weekly_budget_is_spent_on_each_week_s_dear_day():
    grid = with_store(unit("store", 2, 40, 0.0, UnitKind.HYDRO, weekly_mwh=200))
    p_mw = made(*run(grid, ([0.5] * 144 + DAY) * 2), "store").reshape(2, 168)
    assert p_mw.sum(axis=1) == approx([200, 200]) == p_mw[:, -8:].sum(axis=1)


def test_a_budget_holds_for_a_unit_with_a_minimum_output():
    grid = with_store(unit("store", 2, 40, 5.0, p_min_mw=30, daily_mwh=200))
    p_mw = made(*run(grid, DAY), "store")
    assert 160 <= p_mw.sum() <= 200 + 1e-6 and (p_mw[p_mw > 0] >= 30 - 1e-6).all()
