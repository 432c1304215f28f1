"""The settings of a year's operation."""

import numpy as np
import pytest
from pytest import approx

from gridlab.errors import InputError
from gridlab.year.series import bus_loads
from gridlab.year.settings import OperationSettings
from tests.year.small import (
    bus,
    grid_of,
    line,
    series_of,
    unit,
)


def test_loads_keep_their_power_factor_unless_one_is_set():
    buses = [bus(1, 0, load_mvar=7), bus(2, 100, load_mvar=20), bus(3, 50, load_mvar=-5)]
    grid = grid_of(buses, [line(1, 2), line(2, 3)], [unit("gas", 1, 500)])
    series = series_of(grid, [0.5])
    series.load_column[2] = -1
    load_mw, load_mvar = bus_loads(grid, series, OperationSettings())
    assert load_mw[0] == approx([0, 50, 50]) and load_mvar[0] == approx([7, 10, -5])
    _, load_mvar = bus_loads(grid, series, OperationSettings(load_power_factor=0.8))
    assert load_mvar[0] == approx([0, 37.5, 37.5])


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("policy", "cheap"),
        ("security", "n-2"),
        ("spinning_reserve", np.nan),
        ("storage", "on"),
        ("vm_min_pu", 90),
    ],
)
def test_bad_setting_is_refused_by_name(name, value):
    with pytest.raises(InputError, match=f"operation.{name} must be"):
        OperationSettings(**{name: value})
