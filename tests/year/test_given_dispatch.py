"""A study's own dispatch, which is never altered."""

import numpy as np
import pytest
from pytest import approx

from gridlab.errors import InputError
from gridlab.grid.model import UnitKind
from gridlab.grid.names import take_out_of_service
from tests.year.small import (
    bus,
    grid_of,
    line,
    outputs,
    pair,
    plant,
    run,
    runs,
    unit,
)


def test_units_left_out_of_an_own_dispatch_balance_it():
    tie = unit("tie", 1, np.inf, kind=UnitKind.EXTERNAL, p_min_mw=-np.inf)
    units = [tie, unit("gas", 2, 200), plant("wind", 2, 90), unit("cold", 2, 90, online=False)]
    grid = grid_of([bus(1), bus(2, 100)], [line(1, 2, rating_mva=50)], units)
    grid, operation = run(grid, [1, 1], {"wind": [30, 90]}, {"gas": [40, 80]})
    assert outputs(grid, operation, 0) == approx({"tie": 30, "gas": 40, "wind": 30})
    assert outputs(grid, operation, 1) == approx({"tie": -70, "gas": 80, "wind": 90})
    assert operation.hourly.branches_over_rating.tolist() == [[], ["1-2"]]


def test_own_dispatch_solves_where_only_the_balancing_unit_can_supply_the_losses():
    """The line can deliver 448 MW. It takes the 460 MW, but not those and its own losses."""
    units = [unit("far", 1, 10_000), unit("near", 2, 700)]
    grid = grid_of([bus(1), bus(2, 1000)], [line(1, 2, x=0.2, r=0.02)], units)
    grid, operation = run(grid, dispatch={"far": [460]})

    y = 1 / complex(0.02, 0.2)  # each end sends g − |y| cos(∠y ∓ δ)
    delta = np.arccos((y.real - 4.6) / abs(y)) + np.angle(y)
    losses_mw = 200 * y.real * (1 - np.cos(delta))
    assert operation.status.tolist() == ["solved"]
    assert outputs(grid, operation) == approx({"far": 460, "near": 540 + losses_mw}, abs=0.3)


def test_own_dispatch_that_misses_the_load_is_stated_or_infeasible():
    grid = pair(100, unit("source", 1, 500))
    prepared, operation = run(grid, [1, 6], dispatch={"source": [60, 500]})
    assert "misses the load by more than 5% in 2 hours" in prepared.notes[-1]
    assert operation.hourly.slack_mw.iloc[0] == approx(40)
    assert operation.reason[1] == "capacity is 100.0 MW short of load"


def test_own_dispatch_of_a_unit_out_of_service_is_refused():
    grid = take_out_of_service(pair(100, unit("source", 1, 500), unit("near", 2, 50)), ["near"])
    with pytest.raises(InputError, match="out of service: near"):
        run(grid, dispatch={"source": [80], "near": [20]})


@pytest.mark.parametrize("security", ["none", "intact", "n-1"])
def test_own_dispatch_is_judged_and_never_secured(security):
    units = unit("source", 1, 500), unit("near", 2, 200, 90, p_min_mw=15), plant("wind", 1, 50)
    given = {"source": [40, 90, 130], "near": [0, 0, 0], "wind": [10, 0, 0]}
    grid = pair(100, *units, x=0.5, rating_mva=80)
    grid, operation = run(grid, [0.5, 0.9, 1.3], dispatch=given, security=security)

    assert operation.status.tolist() == ["solved", "solved", "infeasible"]
    assert (operation.points.unit_p_mw[:2] == np.array(list(given.values())).T[:2]).all()
    assert runs(grid, operation, "near") == "000"
    assert (operation.points.vm_setpoint_pu == grid.buses.vm_setpoint_pu).all()
    assert {"overload", "low voltage"} <= set(operation.hourly.failed_criteria.iloc[1])
    assert operation.actions.empty
