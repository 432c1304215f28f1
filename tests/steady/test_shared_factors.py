"""Outages on the intact hour's factors, and outages of loads, shunts and compensators."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx

from gridlab.grid.outages import outage_of
from gridlab.steady.margin import load_margin
from gridlab.steady.power_flow import OutageSolver, solve, solve_outages
from tests.steady.controlled import Slow, controlled_grid
from tests.steady.grids import random_grid, random_points
from tests.steady.test_controls import solved

FIRST = np.zeros(1, dtype=int)


def every_case(grid, seed):
    base = solve(grid, random_points(grid, 3, seed), adjust=True)
    outages = [outage_of(grid, "", branches=[k]) for k in np.flatnonzero(grid.branches.in_service)]
    outages += [outage_of(grid, "", units=[k]) for k in range(len(grid.units))]
    outages.append(outage_of(grid, "", branches=[0, 3], units=[1]))
    return base, outages, *np.divmod(np.arange(3 * len(outages)), len(outages))


@pytest.mark.parametrize("seed", range(12))
def test_shared_factors_give_the_full_solvers_answers_in_any_order(seed):
    controlled = controlled_grid(seed, islands=1 + seed % 3 // 2, stepped=seed % 4 == 1)
    base, outages, hours, which = every_case(controlled if seed % 2 else random_grid(seed), seed)
    solver = OutageSolver(base, outages, share_factors=True)
    shared = solver.solve(hours, which)
    full = OutageSolver(base, outages, share_factors=False).solve(hours, which)
    assert_array_equal(shared.status, full.status)
    assert_allclose(shared.voltage_pu, full.voltage_pu, rtol=0, atol=1e-7)
    quick = solver.solve(hours, which, quick=True)
    assert quick.solved.sum() > 0.6 * full.solved.sum()
    assert_array_equal(quick.voltage_pu[quick.solved], shared.voltage_pu[quick.solved])
    for rows in np.array_split(np.random.default_rng(seed).permutation(len(hours)), [1, 12]):
        assert_array_equal(
            solver.solve(hours[rows], which[rows]).voltage_pu, shared.voltage_pu[rows]
        )


@pytest.mark.parametrize("seed", range(6))
def test_the_full_solver_leaves_no_trace_in_the_next_batch_of_the_hour(seed):
    """The second hour has no solution, so the first one's factors are still there after it."""
    grid = random_grid(seed, most_buses=60)
    points = random_points(grid, 2, seed)
    points.load_mw[1] *= 80
    outages = [outage_of(grid, "", units=[k]) for k in range(len(grid.units))]
    solver = OutageSolver(solve(grid, points), outages, share_factors=True)
    which = np.arange(len(outages))
    first = solver.solve(0 * which, which)
    solver.solve(0 * which + 1, which)
    assert_array_equal(solver.solve(0 * which, which).voltage_pu, first.voltage_pu)


@pytest.mark.parametrize("elements", ["loads", "compensators", "switched_shunts"])
@pytest.mark.parametrize("seed", [0, 3])
def test_an_element_that_is_lost_is_as_if_it_had_never_been(seed, elements):
    grid = controlled_grid(seed, stepped=True)
    loads, fixed = grid.loads, ~grid.loads.scales  # as constant powers, as DC terminals are
    loads = replace(
        loads,
        power_mva=loads.power_mva + (loads.current_mva + loads.impedance_mva) * fixed,
        current_mva=loads.current_mva * ~fixed,
        impedance_mva=loads.impedance_mva * ~fixed,
    )
    shunts = replace(grid.switched_shunts, mvar=grid.switched_shunts.mvar + 8)
    grid = replace(
        grid,
        loads=loads,
        taps=grid.taps[:0],
        switched_shunts=replace(shunts, acts=~shunts.acts),
        units=replace(grid.units, p_min_mw=grid.units.p_min_mw - 1000),
    )
    table = getattr(grid, elements)
    assert len(table)
    for k in range(min(len(table), 4)):
        outage = outage_of(grid, "", **{elements: [k]})
        after = solve_outages(solved(grid), [outage], FIRST, FIRST)
        slow = Slow(replace(grid, **{elements: table[np.arange(len(table)) != k]}), shared=True)
        state = slow.solve()
        assert_allclose(after.voltage_pu[0], slow.voltage(state), atol=5e-7)
        if k == 0:
            grid_after = replace(slow.grid, units=replace(grid.units, p_mw=after.unit_p_mw()[0]))
            slow = Slow(replace(grid_after, units=_without_curves(grid, grid_after.units)), True)
            assert load_margin(after).value[0] == approx(slow.load_margin(slow.solve()), abs=1e-4)


def _without_curves(grid, units):
    lower, upper = grid.units.q_limits_mvar(grid.units.p_mw[None])
    none = np.fromiter([()] * len(units), object)
    return replace(units, q_min_mvar=lower[0], q_max_mvar=upper[0], curve_p_mw=none)


def test_output_beyond_every_limit_is_a_shortfall():
    grid = controlled_grid(1)
    base = solved(grid)
    output_mw = base.unit_p_mw()[0]
    tight = replace(grid, units=replace(grid.units, p_max_mw=output_mw + 1))
    start = replace(base.points, unit_p_mw=output_mw[None])
    after = solve_outages(solve(tight, start), [outage_of(grid, "", units=[1])], FIRST, FIRST)
    assert after.shortfall_mw[0] == approx(after.slack_mw[0] - (len(output_mw) - 1), abs=1e-4)
    assert after.shortfall_mw[0] > 10
