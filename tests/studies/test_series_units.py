"""Series in other units than MW: shares of capacity, and reactive load."""

import numpy as np
import pandas as pd
import pytest

from gridlab.errors import InputError
from gridlab.store.year import series_from_table, series_to_table
from gridlab.year.loads import bus_loads
from tests.studies.conftest import table

WEEK = pd.date_range("2030-01-13", periods=168, freq="h")
SHARE = np.linspace(0.0, 0.95, len(WEEK))


def week(study, available, year=""):
    """G3 has 200 MW."""
    load = table({"1": 400, "2": 200}, WEEK)
    return study(load=load, available=table(available, WEEK), year=year).series.available_mw[:, 0]


def test_per_cent_on_a_large_unit_is_not_taken_for_mw(study):
    with pytest.raises(InputError, match=r"'G3' is for a unit of 200 MW.* year.available_in"):
        week(study, {"G3": 100 * SHARE})
    assert week(study, {"G3": 100 * SHARE}, 'available_in = "mw"') == pytest.approx(100 * SHARE)
    assert week(study, {"G3": 200 * SHARE}) == pytest.approx(200 * SHARE)


@pytest.mark.parametrize(
    ("unit", "column", "whole"), [("percent", "G3 (%)", 100), ("per_unit", "G3 p.u.", 1)]
)
def test_shares_are_of_each_units_capacity(study, unit, column, whole):
    year = f'available_in = "{unit}"'
    assert week(study, {column: whole * SHARE}, year) == pytest.approx(200 * SHARE)
    with pytest.raises(InputError, match="is above"):
        week(study, {column: 2 * whole * SHARE}, year)


def test_reactive_load_replaces_the_power_factor_at_its_buses_alone(study):
    mvar = [30.0, -10.0, 0.0, 55.0]
    loaded = study(load=table({"1": 200, "2": 100}), reactive_load=table({"Bus 3 (Mvar)": mvar}))
    stored = series_from_table(series_to_table(loaded.series[1:]))
    load_mw, load_mvar = bus_loads(loaded.grid, stored, loaded.settings.operation)
    assert load_mw.tolist() == [[0, 50, 150, 100]] * 3
    assert load_mvar == pytest.approx(np.array([[0, 10, q, 20] for q in mvar[1:]]))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (table({"3": 60_000}), "not kvar"),
        (table({"3": 0.6}), "not p.u."),
        (table({"3 (MW)": 60}), "no bus for column"),
        (table({"3": 60}, WEEK[1:]), "no rows for 2030-01-13 00:00"),
    ],
)
def test_faulty_reactive_load_is_refused(study, text, message):
    with pytest.raises(InputError, match=message):
        study(reactive_load=text)
