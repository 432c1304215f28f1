"""Whole years: what must hold in every hour, on random grids and on real ones."""

from dataclasses import replace
from functools import cache
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gridlab.grid.points import OperatingPoints
from gridlab.grid.steps import Steps
from gridlab.steady.n1.analysis import analyse_outages
from gridlab.steady.power_flow import solve
from gridlab.study import load_study
from gridlab.year.cure import find_cures
from gridlab.year.operate import operate, operate_days, watch_list
from gridlab.year.policy.schedule import schedule_year
from gridlab.year.prepare import prepare
from gridlab.year.securing.orders import Watch
from gridlab.year.series import bus_loads
from gridlab.year.settings import OperationSettings
from tests.year.small import losing, random_year, too_short

DEFAULTS = OperationSettings()
KINDS = {
    "plain": ({"hours": 8}, DEFAULTS),
    "anchored": ({"hours": 8}, OperationSettings(policy="case")),
    "strict": ({"hours": 8}, OperationSettings(security="intact", vm_min_pu=0.95, vm_max_pu=1.05)),
    "controls": ({"hours": 4, "controls": True}, DEFAULTS),
    "islands": ({"hours": 4, "controls": True, "islands": True}, DEFAULTS),
    "slow": ({"hours": 60, "slow": True}, DEFAULTS),
}
SEEDS = range(3)
EACH_YEAR = pytest.mark.parametrize(("kind", "seed"), [(k, s) for k in KINDS for s in SEEDS])


@cache
def year(kind, seed, shuffle=None):
    more, options = KINDS[kind]
    grid, series = random_year(seed, shuffle=shuffle, **more)
    grid = prepare(grid, series, options)
    return grid, series, options, operate(grid, series, options)


def check_served(grid, series, options, operation):
    """No load is shed, and no unit is out of its range."""
    points, units = operation.points, grid.units
    solution = solve(grid, points)
    ok = solution.solved
    assert_array_equal(ok, operation.status == "solved")
    assert_array_equal(ok, operation.reason == "")
    assert_array_equal((points.load_mw, points.load_mvar), bus_loads(grid, series, options))

    online, output_mw = points.unit_online[ok], solution.unit_p_mw()[ok]
    assert (online & units.dispatchable).any(axis=1).all()
    assert not points.unit_p_mw[~points.unit_online].any()
    upper_mw = np.tile(units.p_max_mw, (len(series), 1))
    upper_mw[:, series.available_units] = series.available_mw
    upper_mw[:, units.storage_mwh > 0] = units.p_max_mw[units.storage_mwh > 0]
    beyond_mw = np.abs(output_mw - np.clip(output_mw, units.p_min_mw, upper_mw[ok])) * online
    load_mw = points.load_mw.sum(axis=1)[ok]
    # With all the wind curtailed, minimum outputs may leave no room for losses that turn out lower.
    crowded = (solution.slack_mw < 0) & ~points.unit_p_mw[:, series.available_units].any(axis=1)
    most_mw = np.where(crowded[ok], 5e-3, 5e-4) * load_mw
    assert (beyond_mw.sum(axis=1) <= most_mw).all()
    assert (np.abs(solution.slack_mw[ok]) <= most_mw).all()


def secure_by_another_pass(grid, series, options, points):
    """The operating criteria, straight from their definition."""
    base, units = solve(grid, points), grid.units
    mva = np.abs(base.branch_flows_mva()).max(axis=0)
    secure = base.solved & ~(mva > grid.branches.rating_mva).any(axis=1)
    vm_pu = np.round(base.vm_pu, 7)
    secure &= ((vm_pu >= options.vm_min_pu) & (vm_pu <= options.vm_max_pu)).all(axis=1)

    p_mw, area = base.unit_p_mw(), grid.buses.area[units.bus]
    room_mw = (units.p_max_mw - p_mw).clip(min=0) * points.unit_online * units.dispatchable
    joined = (area[:, None] == area) | (grid.buses.is_reference.sum() == 1)
    secure &= (p_mw <= room_mw @ (joined & ~np.eye(len(units), dtype=bool)) + 1e-3).all(axis=1)

    outages = losing().outages(grid)
    after = analyse_outages(base, series.time, outages, options.outage_criteria()).outages
    return secure & ~series.time.isin(after.time[after.severity != 0])


def check_actions(grid, series, options, operation):
    """They are the whole difference from the hours as scheduled."""
    plain = operate(grid, series, replace(options, security="none"))
    both = (plain.status == "solved") & (operation.status == "solved")
    both &= ~series.time.isin(plain.actions.time)  # which it takes to give an hour a solution
    actions, change_mw = operation.actions, operation.points.unit_p_mw - plain.points.unit_p_mw
    sums = actions.groupby("time")[["mw", "cost"]].sum().reindex(series.time, fill_value=0)[both]
    assert_allclose(sums.mw, change_mw.sum(axis=1)[both], atol=1e-6)
    assert_allclose(sums.cost, (operation.hourly.cost - plain.hourly.cost)[both], atol=1e-4)

    own = actions[actions.element.isin(grid.units.name) & actions.time.isin(series.time[both])]
    at = series.time.get_indexer(own.time), pd.Index(grid.units.name).get_indexer(own.element)
    assert_allclose(own.mw, change_mw[at], atol=1e-6)
    started = (operation.points.unit_online & ~plain.points.unit_online)[both]
    assert (own.action == "start").sum() == started.sum()
    assert (operation.hourly.secure >= plain.hourly.secure).all()


def check_chronology(grid, operation):
    units, points = grid.units, operation.points
    assert set(operation.status) == {"solved"}
    above_mw = points.unit_p_mw - units.p_min_mw * points.unit_online
    for k in np.flatnonzero(units.dispatchable):
        name, online = units.name[k], points.unit_online[:, k]
        assert not too_short(online, units.min_up_h[k], units.min_down_h[k]), name
        assert np.abs(np.diff(above_mw[:, k])).max() <= units.ramp_mw_per_h[k] + 0.01, name


def check_any_split(grid, series, options, whole, edges):
    schedule = schedule_year(grid, series, options)
    watch = watch_list(grid, series, options, losing(), schedule)
    parts = [
        operate_days(grid, series[a:b], options, losing(), schedule[a:b], watch)
        for a, b in pairwise(edges)
    ]
    for name, values in vars(OperatingPoints.concatenate([p.points for p in parts])).items():
        assert_array_equal(values, getattr(whole.points, name), name)
    assert_array_equal(np.concatenate([part.stepping for part in parts]), whole.stepping)
    hourly = pd.concat([part.hourly for part in parts])
    pd.testing.assert_frame_equal(hourly, whole.hourly, check_exact=True, check_freq=False)
    actions = pd.concat([part.actions for part in parts], ignore_index=True)
    pd.testing.assert_frame_equal(actions, whole.actions, check_exact=True)


@EACH_YEAR
def test_every_hour_is_served_within_limits(kind, seed):
    check_served(*year(kind, seed))


@EACH_YEAR
def test_an_hour_is_secure_if_and_only_if_another_pass_finds_no_violation(kind, seed):
    *study, operation = year(kind, seed)
    assert_array_equal(operation.hourly.secure, secure_by_another_pass(*study, operation.points))


@EACH_YEAR
def test_the_actions_add_up_to_the_change_in_outputs_and_in_cost(kind, seed):
    check_actions(*year(kind, seed))


@pytest.mark.parametrize("seed", SEEDS)
def test_the_actions_of_a_cure_make_its_hour_secure(seed):
    grid, series = random_year(seed, hours=8)
    options = OperationSettings(security="none")
    grid, lists = prepare(grid, series, options), losing()
    watch = watch_list(grid, series, options, lists, schedule_year(grid, series, options))
    operation = operate(grid, series, options)
    rows = np.flatnonzero((operation.status == "solved") & ~operation.hourly.secure)
    series, points = series[rows], operation.points[rows]
    suspects = np.zeros((len(rows), watch.outages), dtype=bool)
    cures, actions, _ = find_cures(grid, series, options, lists, watch, points, suspects, None)

    cured = (cures.cure == "operation").to_numpy(bool)
    assert_array_equal(cures.obstacle.isna(), cured)
    assert_array_equal(series.time.isin(actions.time), cured)
    assert_array_equal(points.unit_p_mw, operation.points.unit_p_mw[rows])
    steps = Steps.of(grid)
    for time, action, element, mw, mvar, pu, _ in actions.itertuples(index=False):
        hour, unit = series.time.get_loc(time), grid.units.name == element
        points.unit_p_mw[hour, unit] += mw
        points.unit_online[hour, unit] = action != "stop"
        points.vm_setpoint_pu[hour] += pu * (
            np.char.add("bus ", grid.buses.number.astype(str)) == element
        )
        for k in np.flatnonzero(steps.name == element):
            own = steps.setting[steps.first[k] : steps.first[k + 1]]
            points.step[hour, k] = np.abs(own - own[points.step[hour, k]] - mvar).argmin()
    assert secure_by_another_pass(grid, series, options, points)[cured].all()


@pytest.mark.parametrize("seed", SEEDS)
def test_minimum_times_and_ramps_hold_across_the_days_of_a_secured_year(seed):
    grid, _, _, operation = year("slow", seed)
    check_chronology(grid, operation)


@pytest.mark.parametrize("seed", SEEDS[:2])
def test_a_split_into_whole_days_changes_no_bit(seed):
    check_any_split(*year("slow", seed), [0, 24, 48, 60])


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", ["plain", "anchored", "controls", "islands"])
def test_order_of_buses_branches_and_units_changes_nothing(kind, seed):
    results = []
    for grid, *_, operation in (year(kind, seed), year(kind, seed, shuffle=seed)):
        buses, units = np.argsort(grid.buses.number), np.argsort(grid.units.name)
        order = {"unit_online": units, "unit_p_mw": units, "step": np.argsort(Steps.of(grid).name)}
        columns = [v[:, order.get(name, buses)] for name, v in vars(operation.points).items()]
        results.append((operation, np.hstack(columns)))
    (first, first_points), (second, second_points) = results
    assert_array_equal(first.reason, second.reason)
    assert_array_equal(first.hourly.secure, second.hourly.secure)
    assert_allclose(first_points, second_points, atol=1e-3)


@pytest.fixture(scope="module")
def rts(shared):
    """Three days of spring, with much wind and little load."""
    study = load_study("rts-gmlc", data=shared("data/rts-gmlc"))
    series = study.series[24 * 100 : 24 * 103]
    grid = prepare(study.grid, series, DEFAULTS)
    return grid, series, DEFAULTS, operate(grid, series, DEFAULTS)


def test_rts_gmlc_is_served_and_secured_within_its_units_limits(rts):
    grid, _series, _options, operation = rts
    check_served(*rts)
    check_chronology(grid, operation)
    assert_array_equal(operation.hourly.secure, secure_by_another_pass(*rts[:3], operation.points))
    assert operation.hourly.in_band.all() and not operation.hourly.reserve_short_mw.any()


def test_rts_gmlc_s_actions_add_up_and_leave_its_must_take_output(rts):
    grid, series, _, operation = rts
    check_actions(*rts)
    must = np.isin(grid.units.kind[series.available_units], ["hydro", "rooftop"])
    p_mw = operation.points.unit_p_mw[:, series.available_units]
    assert_allclose(p_mw[:, must], series.available_mw[:, must], atol=1e-6)


def test_rts_gmlc_s_stores_give_no_more_than_they_were_given(rts):
    grid, series, _, operation = rts
    p_mw, units = pd.DataFrame(operation.points.unit_p_mw, columns=grid.units.name), grid.units
    battery_mw = p_mw["313_STORAGE_1"]
    used_mwh = battery_mw.where(battery_mw > 0, 0.85 * battery_mw).cumsum()
    assert battery_mw.abs().max() <= 50 + 1e-6
    assert used_mwh.abs().max() <= units.storage_mwh[units.name == "313_STORAGE_1"] / 2 + 1e-6
    sun_mw = series.available_mw[:, units.name[series.available_units] == "212_CSP_1"]
    assert 0 < p_mw["212_CSP_1"].sum() <= sun_mw.sum() + 1e-6


def test_rts_gmlc_s_days_are_the_same_in_any_split(rts):
    check_any_split(*rts, [0, 24, 72])


def test_rts_gmlc_keeps_an_own_dispatch_to_the_bit(rts):
    grid, series, options, operation = rts
    p_mw = operation.points.unit_p_mw[:24].round(1)
    own = replace(series[:24], dispatched_units=np.arange(len(grid.units)), dispatch_mw=p_mw)
    again = operate(grid, own, options)
    assert_array_equal(again.points.unit_p_mw, p_mw)
    assert again.actions.empty


def test_activsg2000_solves_from_its_lightest_hour_to_its_peak(shared, tmp_path):
    folder = shared("data/activsg2000").as_posix()
    (tmp_path / "study.toml").write_text(
        f'[grid]\nfile = "{folder}/case_ACTIVSg2000.m"\n'
        f'[year]\nload = "{folder}/area_load_mw.csv"\nload_by = "area"\n'
    )
    study, options = load_study(tmp_path / "study.toml"), OperationSettings(security="intact")
    by_load = np.argsort(study.series.load_mw.sum(axis=1))
    series = study.series[np.sort(by_load[np.linspace(0, len(by_load) - 1, 3).astype(int)])]
    grid = prepare(study.grid, series, options)
    lists, schedule = losing(grid.units.name[0]), schedule_year(grid, series, options)
    operation = operate_days(grid, series, options, lists, schedule, Watch(outages=1, watched=()))
    assert set(operation.status) == {"solved"}
    check_served(grid, series, options, operation)
