"""Securing flows and reserve, on lossless grids that can be worked by hand.

An action aims a little inside a rating, so outputs are checked to a few per cent of it.
"""

import numpy as np
import pytest
from pytest import approx

from gridlab.grid.case import Link
from gridlab.grid.model import UnitKind
from tests.year.small import (
    bus,
    grid_of,
    line,
    made,
    pair,
    plant,
    run,
    runs,
    shifter,
    sources,
    taken,
    too_short,
    unit,
)


def double_circuit(load_mw, *units, **ratings):
    branches = [line(1, 2, circuit=c, **ratings) for c in "12"]
    return grid_of([bus(1), bus(2, load_mw)], branches, [*sources(), *units])


def test_nothing_is_done_in_an_hour_that_is_secure():
    grid = double_circuit(100, unit("near", 2, 300, 90, p_min_mw=10), rating_mva=100)
    levels = [0.3, 0.95, 1.8, 0.97]
    (_, secured), (_, plain) = (run(grid, levels, security=s) for s in ("n-1", "none"))
    assert plain.hourly.secure.tolist() == [True, True, False, True]
    assert secured.hourly.secure.all()
    assert set(secured.actions.time) == {secured.hourly.index[2]}
    for name, values in vars(plain.points).items():
        assert (getattr(secured.points, name) == values)[[0, 1, 3]].all(), name


def test_congestion_in_a_loop_starts_a_unit():
    # Line 1-3 carries 2/3 of what bus 1 sends and 1/3 of what bus 2 sends: 2a + b = 3 * 160.
    grid = grid_of(
        [bus(1), bus(2), bus(3, 300)],
        [line(1, 2), line(2, 3), line(1, 3, rating_mva=160)],
        [*sources(), unit("b", 2, 500, 30, p_min_mw=20)],
    )
    grid, operation = run(grid, [0.5, 1.0], security="intact")
    assert made(grid, operation, "b")[0] == 0 and 120 <= made(grid, operation, "b")[1] <= 130
    assert 97 < operation.hourly.max_loading_percent.iloc[1] <= 100


@pytest.mark.parametrize(("security", "sent_mw"), [("none", 250), ("intact", 200), ("n-1", 130)])
def test_each_level_of_security_holds_its_own_rating(security, sent_mw):
    grid = double_circuit(250, unit("near", 2, 300, 90), rating_mva=100, emergency_rating_mva=130)
    grid, operation = run(grid, security=security)
    assert 0.97 * sent_mw <= 250 - made(grid, operation, "near").item() <= sent_mw + 1e-6
    assert operation.hourly.secure.item() == (security == "n-1")
    assert ("n-1 overload" in operation.hourly.failed_criteria.item()) == (security != "n-1")


def test_a_rating_is_of_mva_and_not_of_mw():
    near = unit("near", 2, 300, 90, regulates=False, q_min_mvar=0, q_max_mvar=0)
    buses = [bus(1), bus(2, 95, load_mvar=50)]
    grid = grid_of(buses, [line(1, 2, 0.001, rating_mva=100)], [*sources(), near])
    grid, operation = run(grid, security="intact")
    assert 95 - made(grid, operation, "near").item() == approx(np.sqrt(100**2 - 50**2), abs=3)
    assert operation.hourly.max_loading_percent.item() <= 100


def test_the_cheaper_of_two_units_that_relieve_a_line_alike_does_it():
    units = unit("dear", 2, 100, 90, p_min_mw=5), unit("cheap", 2, 100, 30, p_min_mw=5)
    grid, operation = run(pair(150, *sources(), *units, rating_mva=100), security="intact")
    assert runs(grid, operation, "dear") == "0"
    assert made(grid, operation, "cheap") == approx([51.5], abs=1.5)


def test_with_no_costs_a_running_unit_moves_before_another_is_started():
    units = [unit(n, 1, 900, np.nan, p_mw=65) for n in "ab"]
    units += [unit("warm", 2, 100, np.nan, p_mw=20), unit("cold", 2, 100, np.nan, online=False)]
    grid, operation = run(pair(150, *units, rating_mva=100), security="intact")
    assert runs(grid, operation, "cold") == "0"
    assert made(grid, operation, "warm") == approx([51.5], abs=1.5)


def test_redispatch_comes_before_curtailment():
    units = [unit("coal", 1, 100), plant("wind", 1, 200), *sources(2, 40)]
    grid, operation = run(
        pair(300, *units, rating_mva=100), [1, 1], {"wind": [80, 160]}, security="intact"
    )
    assert made(grid, operation, "wind") == approx([80, 98.5], abs=1.5)
    assert made(grid, operation, "coal") == approx([18.5, 0], abs=1.5)
    assert operation.hourly.curtailed_mw.tolist() == approx([0, 61.5], abs=1.5)
    assert [pair for pair in taken(operation) if pair[1] == "wind"] == [("curtail", "wind")]


@pytest.mark.parametrize("kind", ["hydro", "rooftop"])
def test_must_take_comes_before_a_rating_unless_it_is_curtailable(kind):
    grid = pair(200, *sources(2), plant("free", 1, 150, UnitKind(kind)), rating_mva=100)
    prepared, kept = run(grid, available={"free": [150]}, security="n-1")
    assert made(prepared, kept, "free") == approx([150])
    assert "overload" in kept.hourly.failed_criteria.item()
    cut = run(grid, available={"free": [150]}, security="n-1", **{kind: "curtailable"})
    assert made(*cut, "free") == approx([98.5], abs=1.5)


def test_unit_whose_minimum_output_overloads_its_line_is_stopped():
    units = unit("trapped", 1, 300, p_min_mw=150), *sources(2, 90)
    _, operation = run(pair(200, *units, rating_mva=100), security="intact")
    assert ("stop", "trapped") in taken(operation)
    assert operation.hourly.branches_over_rating.item() == []


@pytest.mark.parametrize(("cost", "near_mw"), [(15, 30), (90, 0)])
def test_an_overload_that_cannot_be_cured_is_eased_only_where_that_is_cheap(cost, near_mw):
    grid = pair(200, *sources(), unit("near", 2, 30, cost), rating_mva=100)
    grid, operation = run(grid, security="intact", lose=["east"])
    assert made(grid, operation, "near") == approx([near_mw])
    assert operation.hourly.cause.item().startswith("1-2 is at")
    assert operation.points.load_mw.sum() == approx(operation.points.unit_p_mw.sum()) == 200
    assert bool(taken(operation)) == bool(near_mw)


def test_an_overload_that_cannot_be_cured_does_not_undo_the_cure_of_another():
    buses = [bus(1), bus(2, 150), bus(3, 80)]
    branches = [line(1, 2, rating_mva=100), line(1, 3, rating_mva=50)]
    grid = grid_of(buses, branches, [*sources(), unit("near", 2, 100, 90, p_min_mw=10)])
    assert run(grid, security="intact")[1].hourly.branches_over_rating.item() == ["1-3"]


@pytest.mark.parametrize(
    ("control", "far_mw"),
    [
        (shifter(1, 30, 40), 135),  # the line's rating and the band
        (shifter(2, -160, -150), 255),
        (shifter(1, 30, 40, most_deg=2), 200 - np.radians(2) / 0.1 * 100),  # at its end
    ],
)
def test_a_line_beside_a_phase_shifter_is_held_to_its_rating(control, far_mw):
    branches = [line(1, 2, 0.1, rating_mva=100), line(1, 2, 0.1, tap=control)]
    grid = grid_of([bus(1), bus(2, 300)], branches, [*sources(), unit("near", 2, 400, 90)])
    grid, operation = run(grid, security="intact")
    assert operation.hourly.max_loading_percent.item() <= 100
    assert 300 - made(grid, operation, "near").item() == approx(far_mw, abs=10)


def test_dc_link_relieves_the_line_and_its_losses_are_supplied():
    link = Link(from_bus=1, to_bus=2, from_injection_mva=-63 + 0j, to_injection_mva=60 + 0j)
    grid = pair(200, *sources(), unit("near", 2, 300, 90), links=[link], rating_mva=100)
    grid, operation = run(grid, security="intact")
    assert made(grid, operation, "near") == approx([41.5], abs=1.5)
    assert operation.points.unit_p_mw.sum() == approx(203)


def test_the_loss_of_a_unit_must_not_overload_the_line_that_makes_it_up():
    # With one unit in the town, the line takes all 150 MW once it is lost.
    town = [unit("first", 2, 120, 5), unit("second", 2, 120, 90, p_min_mw=10)]
    _, operation = run(pair(150, *sources(), *town, rating_mva=100), lose=["first"], security="n-1")
    assert ("start", "second") in taken(operation) and operation.hourly.secure.item()


def fleet(*sizes_mw, **more):
    return [unit(f"g{k}", 1, mw, 10 + k, p_min_mw=10, **more) for k, mw in enumerate(sizes_mw)]


@pytest.mark.parametrize("security", ["intact", "n-1"])
@pytest.mark.parametrize("policy", ["economic", "case"])
def test_just_enough_units_are_started_for_the_largest_loss(security, policy):
    """Those that are left must carry the whole load."""
    units = fleet(300, 100, 100, 100, 100, online=False)
    units[0].online, units[0].p_mw = True, 100
    grid = grid_of([bus(1, 100), bus(2)], [line(1, 2)], units)
    _, operation = run(grid, [0.8, 1.5, 2.5], security=security, policy=policy)
    assert operation.hourly.committed_units.tolist() == [2, 3, 4]
    assert operation.hourly.secure.all() and not operation.hourly.reserve_short_mw.any()


def test_without_security_the_missing_reserve_is_only_reported():
    _, operation = run(pair(150, *fleet(300, 100, 100)))
    assert operation.hourly.reserve_short_mw.item() == approx(150)
    assert "reserve" in operation.hourly.failed_criteria.item() and operation.actions.empty


def test_reserve_covers_the_loss_of_a_wind_farm():
    grid = pair(300, *fleet(100, 100, 100, 100, 100), plant("wind", 1, 250))
    grid, operation = run(grid, available={"wind": [230]}, security="intact")
    assert operation.hourly.reserve_mw.item() >= made(grid, operation, "wind").item() == approx(230)


def test_no_unit_is_started_for_a_loss_that_all_the_plant_cannot_cover():
    _, operation = run(pair(250, *fleet(300, 50, 50)), security="intact")
    assert "reserve" in operation.hourly.failed_criteria.item()
    assert taken(operation) == []


def test_a_unit_that_is_started_for_one_hour_runs_its_minimum_time():
    near = unit("near", 2, 100, 90, p_min_mw=10, min_up_h=4, min_down_h=3)
    levels = np.where(np.isin(np.arange(48), [8, 13, 23, 36]), 1.5, 0.6)
    grid, operation = run(pair(100, *sources(), near, rating_mva=100), levels, security="intact")
    assert operation.hourly.max_loading_percent.max() <= 100
    assert not too_short(operation.points.unit_online[:, 2], 4, 3)
    assert runs(grid, operation, "near").count("1") <= 18


def test_a_store_is_not_drawn_on_beyond_its_energy():
    store = plant("store", 2, 50, UnitKind.STORAGE, p_min_mw=-50, storage_mwh=20)
    grid, operation = run(pair(130, *sources(), store, rating_mva=100), [1] * 6, security="n-1")
    assert np.abs(np.cumsum(made(grid, operation, "store"))).max() <= 10 + 1e-6
