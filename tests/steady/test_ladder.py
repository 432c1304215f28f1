"""Outages that are shown to get past a λ, against their curves traced to the end."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gridlab.grid.outages import INTACT, outage_of
from gridlab.steady.direction import Direction
from gridlab.steady.margin import load_margin
from gridlab.steady.n1 import margin
from gridlab.steady.n1.ladder import Ladder
from gridlab.steady.n1.listing import study_outages
from gridlab.steady.n1.margin import n1_load_margin
from gridlab.steady.power_flow import OutageSolver, solve
from tests.steady.controlled import controlled_grid
from tests.steady.grids import random_grid, random_points

DIRECTIONS = [Direction(), Direction("dispatchable"), Direction("transfer", ("a",), ("b",))]
FOLDED = [0, 3, 4, 11, 16, 37]  # seeds with curves that turn back and then forward again


def assert_only_those_that_get_past_climb(grid, seed, direction):
    """Each case has an hour of its own, so that its goal can lie just beyond its margin."""
    outages = [*study_outages(grid), outage_of(grid, "", bus_loads=[len(grid.buses) - 2]), INTACT]
    hours, which = np.divmod(np.arange(3 * len(outages)), len(outages))
    base = solve(grid, random_points(grid, 3, seed), adjust=True)[hours]
    solver, rows = OutageSolver(base, outages), np.arange(len(hours))
    intact, after = solver.solve(rows, 0 * rows + len(outages) - 1), solver.solve(rows, which)
    value = load_margin(after, direction).value
    for past in (1e-4, 0.004, 0.02):
        assert not Ladder(intact, direction, value + past).climbs(after).any()
    climbs = Ladder(intact, direction, 0.3 * value).climbs(after)
    assert climbs.sum() > 0.4 * np.isfinite(value).sum()


@pytest.mark.parametrize("direction", DIRECTIONS, ids=str)
@pytest.mark.parametrize("seed", FOLDED)
def test_no_case_climbs_past_the_first_turn_of_its_curve(seed, direction):
    assert_only_those_that_get_past_climb(random_grid(seed), seed, direction)


@pytest.mark.parametrize("direction", DIRECTIONS[:2], ids=str)
@pytest.mark.parametrize("seed", range(4))
def test_nor_does_one_with_controls(seed, direction):
    assert_only_those_that_get_past_climb(controlled_grid(seed, stepped=seed % 2), seed, direction)


@pytest.mark.parametrize("direction", [*DIRECTIONS[:2], Direction(adjust=True)], ids=str)
@pytest.mark.parametrize("seed", range(4))
def test_the_least_margin_is_found_even_if_it_is_not_suspected(seed, direction, monkeypatch):
    grid = controlled_grid(seed, stepped=True) if seed % 2 else random_grid(seed)
    base, outages = solve(grid, random_points(grid, 6, seed), adjust=True), study_outages(grid)
    unsolved = n1_load_margin(base, outages).unsolved.any(axis=0)
    outages = [outage for outage, lost in zip(outages, unsolved, strict=True) if not lost]
    expected = n1_load_margin(base, outages, direction, screen=False)
    monkeypatch.setattr(margin, "SHARE_FACTORS_FROM", 0)
    survey = margin._survey(base, outages).assign(suspects=[[0]] * len(base))
    found = n1_load_margin(base, outages, direction, survey=survey)
    assert np.isfinite(expected.value).any()
    assert_allclose(found.value, expected.value, atol=5e-5)
    alone = n1_load_margin(base[3:], outages, direction, survey=survey[3:])
    assert_array_equal(alone.value, found.value[3:])
