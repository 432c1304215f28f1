"""N-1-1: what an operator does between the first outage and the second."""

import pytest
from pytest import approx

from gridlab.steady.n1.analysis import OutageAnalysis
from gridlab.steady.power_flow import solve
from gridlab.year.between import readjusted
from gridlab.year.operate import operate
from gridlab.year.prepare import prepare
from gridlab.year.settings import OperationSettings
from tests.year.small import bus, grid_of, line, losing, series_of, sources, unit


def between(near, dispatch=None, **settings):
    """Three circuits of 100 MVA take 180 MW with one lost, but not with two."""
    branches = [line(1, 2, circuit=c, rating_mva=100) for c in "123"]
    grid = grid_of([bus(1), bus(2, 180)], branches, [*sources(), near])
    series, options = series_of(grid, [0.5, 1.0], None, dispatch), OperationSettings(**settings)
    grid, lists = prepare(grid, series, options), losing("1-2:1", "1-2:2", "1-2:3")
    before, outages = operate(grid, series, options, lists).points, lists.outages(grid)
    kept_mw = before.unit_p_mw.copy()
    after = readjusted(grid, series, options, before, outages[0], outages, lists.monitored(grid))
    assert (before.unit_p_mw == kept_mw).all()
    results = OutageAnalysis(solve(grid, after), series.time, outages, first=outages[0])
    return before, after, results.of_hours(slice(None)).violations


def test_running_units_are_redispatched_for_the_second_outage():
    before, after, violations = between(unit("near", 2, 200, 90), must_run=("near",))
    assert before.unit_p_mw[:, 2] == approx([0, 0])
    assert after.unit_p_mw[:, 2] == approx([0, 81.5], abs=1.5)
    assert after.unit_p_mw.sum(axis=1) == approx([90, 180])
    assert violations.empty


def test_there_is_no_time_to_start_a_unit():
    before, after, violations = between(unit("near", 2, 200, 90, p_min_mw=10))
    assert (after.unit_online == before.unit_online).all()
    assert violations.value.tolist() == approx([180, 180], abs=0.5)


@pytest.mark.parametrize(
    "study", [{"security": "none"}, {"security": "intact"}, {"dispatch": {"near": [5, 5]}}], ids=str
)
def test_hours_that_are_not_secured_against_outages_are_not_readjusted(study):
    before, after, violations = between(unit("near", 2, 200, 90), must_run=("near",), **study)
    assert (after.unit_p_mw == before.unit_p_mw).all() and len(violations) == 2
