"""Running costs and the merit order, against arithmetic and a linear programme."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.optimize import linprog

from gridlab.year.costs import MeritOrder, running_cost
from tests.year.small import pair, plant, unit


def test_a_curve_is_followed_between_its_points_and_beyond_its_ends():
    curved = unit("g", 1, 100, cost_p_mw=(20, 60, 100), cost_per_h=(500, 900, 1700))
    p_mw = np.array([[10.0], [20], [40], [60], [90], [110], [40]])
    online = np.arange(7)[:, None] < 6
    cost = running_cost(pair(1, curved).units, online, p_mw)
    assert cost[:, 0] == approx([400, 500, 700, 900, 1500, 1900, 0])


def test_an_unknown_cost_is_not_zero_unless_the_unit_burns_nothing():
    wind = plant("wind", 1, 50)
    wind.cost_per_mwh = np.nan
    units = pair(1, unit("known", 1, 50, 12), unit("unknown", 1, 50, np.nan), wind).units
    cost = running_cost(units, np.ones((1, 3), bool), np.full((1, 3), 10.0))
    assert cost[0] == approx([120, np.nan, 0], nan_ok=True)


@given(st.integers(0, 10_000))
def test_the_merit_order_gives_the_cheapest_dispatch_of_convex_curves(seed):
    rng, units = np.random.default_rng(seed), []
    widths_mw, slopes = rng.uniform(10, 50, (5, 3)), np.sort(rng.integers(10, 20, (5, 3)))
    for k in range(5):
        mw, per_h = (np.cumsum([20, *step]) for step in (widths_mw[k], widths_mw[k] * slopes[k]))
        curve = {"cost_p_mw": tuple(mw), "cost_per_h": tuple(per_h)}
        units.append(unit(f"g{k}", 1, mw[-1], per_h[-1] / mw[-1], p_min_mw=20, **curve))
    grid, above_mw = pair(1, *units), rng.uniform() * widths_mw.sum()
    limits = grid.units.p_min_mw[None], grid.units.p_max_mw[None]
    p_mw = MeritOrder.of(grid).fill(*limits, np.array([100 + above_mw]))

    bounds = [(0, mw) for mw in widths_mw.flat]
    best = linprog(slopes.ravel(), A_eq=np.ones((1, 15)), b_eq=[above_mw], bounds=bounds)
    assert p_mw.sum() == approx(100 + above_mw)
    assert running_cost(grid.units, p_mw > 0, p_mw).sum() == approx(100 + best.fun)
