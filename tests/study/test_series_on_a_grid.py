import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gridlab.errors import InputError
from gridlab.grid.model import Loads
from gridlab.store.year import series_from_table, series_to_table
from gridlab.study import load_study
from gridlab.year.operate import operate
from gridlab.year.prepare import prepare
from gridlab.year.read.profile import Profile
from gridlab.year.read.series import match_series
from gridlab.year.read.settings import SeriesSettings
from gridlab.year.series import bus_loads
from gridlab.year.settings import OperationSettings
from tests.study.conftest import HOURS, table

WEEK = pd.date_range("2030-01-13", periods=168, freq="h")
BY_BUS = 'load_by = "bus"'


def load_mw(loaded):
    return bus_loads(loaded.grid, loaded.series, loaded.settings.operation)[0]


def notes(loaded):
    return "\n".join(loaded.assumptions)


@pytest.mark.parametrize(
    ("year", "columns", "expected"),
    [
        ("", {"2": 150, "1": 200}, [0, 50, 150, 150]),
        ("", {"AREA 1 (MW)": 200, " 2.0": 150}, [0, 50, 150, 150]),
        ('load_by = "system"', {"demand": 300}, [0, 50, 150, 100]),
        (BY_BUS, {"4": 90, "Bus 2": 70, "3": -80, "1": 30}, [30, 70, -80, 90]),
        ('unlisted_load = "constant"', {"1": 200}, [0, 50, 150, 200]),
        ('ignore_columns = ["total"]', {"1": 200, "2": 150, "Total": "x"}, [0, 50, 150, 150]),
        ("check_scale = false", {"1": 4, "2": 2}, [0, 1, 3, 2]),
    ],
)
def test_load_reaches_the_right_buses(study, year, columns, expected):
    assert_allclose(load_mw(study(year=year, load=table(columns))), [expected] * 4)


@pytest.mark.parametrize(
    "headers", [("1", "2"), ("North", "far west (MW)"), ("Area 1", "FAR WEST"), ("NORTH", "2")]
)
def test_an_area_goes_by_its_number_or_its_name(study, headers):
    grid = replace(study().grid, area_names=(("2", "Far West"), ("1", "North")))
    load = Profile("load", pd.DataFrame({headers[1]: 150, headers[0]: 200}, HOURS))
    assert match_series(grid, load=load)[0].load_mw[0].tolist() == [200, 150]
    with pytest.raises(InputError, match="are for the same area, '1'"):
        match_series(grid, load=replace(load, mw=load.mw.assign(north=200)))
    with pytest.raises(InputError, match="Did you mean 'Far West'"):  # raw files cut long names
        match_series(grid, load=replace(load, mw=load.mw.set_axis(["Far Western", "1"], axis=1)))


def test_buses_joined_by_a_switch_draw_the_sum_of_their_columns(study):
    grid = replace(study().grid, joined_buses=((7, 3),))
    load = Profile("load", pd.DataFrame({"7": 40, "2": 70, "3": 200, "4": 90}, HOURS))
    series, _ = match_series(grid, load=load, settings=SeriesSettings(load_by="bus"))
    assert series.load_mw[0, series.load_column[1:]].tolist() == [70, 240, 90]


def test_what_is_left_out_is_stated(study):
    loaded = study(
        year='unlisted_load = "constant"\nignore_columns = ["Total"]',
        load=table({"1": 200, "Total": 350}),
    )
    assert "no column for area '2'" in notes(loaded)
    assert "column 'Total' is ignored" in notes(loaded)


def test_units_are_found_by_name_or_address_even_when_offline(study):
    loaded = study(available=table({"g4:2 (MW)": 20, "3": 120}), dispatch=table({"G4:1": -30}))
    assert not loaded.grid.units.online[1]
    assert_array_equal(loaded.series.available_units, [1, 3])
    assert_array_equal(loaded.series.available_mw, [[120, 20]] * 4)
    assert_array_equal(loaded.series.dispatched_units, [2])
    assert_array_equal(loaded.series.dispatch_mw, [[-30]] * 4)


@pytest.mark.parametrize("role", ["available", "dispatch"])
def test_a_unit_that_the_case_has_offline_runs_on_its_series(study, role):
    loaded = study(load=table({"1": 800, "2": 400}), **{role: table({"G3": 120})})
    settings = loaded.settings.operation

    points = operate(prepare(loaded.grid, loaded.series, settings), loaded.series, settings).points

    # The other units have 1,130 MW for 1,200 MW of load.
    assert not loaded.grid.units.online[1]
    assert points.unit_online[:, 1].all()
    assert ((points.unit_p_mw[:, 1] >= 70) & (points.unit_p_mw[:, 1] <= 120)).all()


@pytest.mark.parametrize(("at_zero", "online"), [("offline", False), ("online", True)])
def test_a_unit_dispatched_at_zero_holds_voltage_only_if_the_study_says_so(study, at_zero, online):
    loaded = study(dispatch=table({"G3": 0, "G4:1": 0}), year=f'zero_dispatch = "{at_zero}"')
    settings, series = loaded.settings.operation, series_from_table(series_to_table(loaded.series))

    points = operate(prepare(loaded.grid, series, settings), series, settings).points

    assert points.unit_online[:, 1:3].tolist() == [[False, online]] * 4  # the case has G3 offline
    assert not points.unit_p_mw[:, 1:3].any()


def test_files_are_joined_on_time(study):
    backwards = pd.date_range("2030-01-12 22:00", periods=7, freq="h")[::-1]
    loaded = study(available=table({"G3 (MW)": 10 + backwards.hour}, backwards))
    assert loaded.series.available_mw[:, 0].tolist() == [10, 11, 12, 13]
    assert "not used (3)" in notes(loaded)


def test_files_in_different_time_zones_are_joined_on_the_instant(study):
    utc = pd.date_range("2030-01-13", periods=12, freq="h", tz="UTC")
    available = table({"G3 (MW)": 10 + utc.hour}, utc)
    loaded = study(year='timezone = "America/Chicago"', available=available)
    assert loaded.series.available_mw[:, 0].tolist() == [16, 17, 18, 19]
    with pytest.raises(InputError, match=r"only one gives its offset.*year\.timezone"):
        study(available=available)


def test_files_headed_with_different_zones_are_not_joined(study):
    def headed(zone, columns):
        return table(columns).replace("time", f"Time ({zone})", 1)

    load = headed("CET", {"1": 200, "2": 150})
    assert (
        study(load=load, available=headed("MEZ", {"G3 (MW)": 10})).series.available_mw.max() == 10
    )
    with pytest.raises(InputError, match="headed with different time zones"):
        study(load=load, available=headed("EET", {"G3 (MW)": 10}))


def test_a_missing_leap_day_is_named(study):
    time = pd.date_range("2028-02-28", "2028-03-01 23:00", freq="h")
    short = time[time.day != 29]
    leap_day = "no rows for 2028-02-29 00:00 to 2028-02-29 23:00"
    with pytest.raises(InputError, match=f"available.csv: it has {leap_day}"):
        study(load=table({"1": 400, "2": 200}, time), available=table({"G3": 50}, short))
    with pytest.raises(InputError, match=f"load.csv: it has {leap_day}.*allow_gaps"):
        study(load=table({"1": 400, "2": 200}, short))
    loaded = study(year="allow_gaps = true", load=table({"1": 400, "2": 200}, short))
    assert loaded.series.time.equals(short)
    assert leap_day in notes(loaded)


@pytest.mark.parametrize(("hours", "every"), [(1, "h"), (3, "h"), (5, "7h")])
def test_any_number_of_evenly_spaced_hours_is_a_year(study, hours, every):
    time = pd.date_range("2030-01-13", periods=hours, freq=every)
    assert study(load=table({"1": 400, "2": 200}, time)).series.time.equals(time)


def test_availability_just_outside_a_units_range_is_held_to_it(study):
    loaded = study(available=table({"G3": [-0.5, 0, 200, 203]}))
    assert loaded.series.available_mw[:, 0].tolist() == [0, 0, 200, 200]
    assert "up to 3 MW" in notes(loaded)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"load": table({"1": 400})}, "no column for area '2', where the case has load"),
        ({"load": table({"1": 400, "2": 200, "9": 5})}, "no area for column '9'"),
        ({"load": table({"1": 400, "2": 200, "Area 2": 200})}, "the same area, '2'"),
        ({"load": table({"1": 400, "2": 200, "x": 9}).replace("x", "2")}, "the same area, '2'"),
        ({"load": table({"2": 100, "3": 300}), "year": BY_BUS}, "no column for bus '4'"),
        ({"year": 'load_by = "system"'}, "one column, not '1', '2'"),
        ({"load": table({"1": 400e3, "2": 200e3})}, "not kW"),
        ({"load": table({"1": 0.9, "2": 0.8})}, "not p.u."),
        ({"load": table({"1": 4, "2": 2})}, "not p.u."),
        ({"load": table({"1": 400, "2": 0.8})}, "column '2' peaks at 0.8"),
        ({"load": table({"2": 1, "3": 300, "4": 200}), "year": BY_BUS}, "column '2' peaks at 1"),
        ({"load": table({"1": [400, 0, 400, 400], "2": [9, 0, 9, 90]})}, "has 0 at 2030-01-13 01"),
        (
            {"load": table({"2": 0, "3": [300, 0, 9, 9], "4": [200, 0, 9, 9]}), "year": BY_BUS},
            "zero at 2030-01-13 01",
        ),
        ({"available": table({"G33": 50})}, "no unit for column 'G33'. Did you mean 'G3'?"),
        ({"available": table({"G4": 50})}, "column 'G4' could be unit"),
        ({"available": table({"G3": 150e3})}, "against 200 MW of capacity in the case"),
        ({"available": table({"G3 (MW)": 0.7})}, "not p.u."),
        ({"available": table({"G3": -999})}, "column 'G3'"),
        ({"available": table({"G3 (MW)": [50, -20, 50, 50]})}, "cannot be negative"),
        ({"available": table({"G3": [50, np.nan, 50, 50]})}, "is empty at 2030-01-13 01:00"),
        ({"dispatch": table({"G4:1": 90}), "grid": 'out_of_service = ["G4:1"]'}, "takes out"),
        ({"dispatch": table({"G1": 450e3})}, "not kW"),
        ({"dispatch": table({"G1": 4.5, "G3": 1.2})}, "not p.u."),
        (
            {
                "load": table({"1": 400, "2": 200}, WEEK),
                "available": table({"G3 (MW)": 0.7, "G4:1": 110}, WEEK),
            },
            "column 'G3 (MW)' peaks at 0.7",
        ),
    ],
)
def test_a_series_that_does_not_fit_the_grid_is_refused(study, change, message):
    with pytest.raises(InputError, match=re.escape(message)):
        study(**change)


def test_activsg2000_from_a_plain_study_file(shared, tmp_path):
    folder = shared("data/activsg2000")
    (tmp_path / "study.toml").write_text(
        f"[grid]\nfile = '{folder / 'case_ACTIVSg2000.m'}'\n"
        f"[year]\nload = '{folder / 'area_load_mw.csv'}'\nload_by = 'area'\n"
    )
    loaded = load_study(tmp_path)
    published = pd.read_csv(folder / "area_load_mw.csv", index_col=0, parse_dates=True)
    assert loaded.series.time.equals(published.index)
    by_bus, _ = bus_loads(loaded.grid, loaded.series[::500], loaded.settings.operation)
    by_area = pd.DataFrame(by_bus.T).groupby(loaded.grid.buses.area).sum().T
    assert_allclose(by_area, published[::500])


def test_columns_that_all_fit_bus_names_are_not_read_partly_as_numbers(study):
    grid = study().grid  # as pandapower ships its cases: named from 1, and numbered from 0
    grid = replace(grid, buses=replace(grid.buses, number=grid.buses.number - 1))
    load = Profile("load", pd.DataFrame({"2": 70, "4": 190}, HOURS))
    settings = SeriesSettings(load_by="bus", unlisted_load="constant")
    series, _ = match_series(grid, load=load, settings=settings)
    assert series.load_column.tolist() == [-1, 0, -1, 1]


def test_file_with_no_header_does_not_lose_its_first_hour(study):
    rows = table({"demand": 600}).partition("\n")[2]
    with pytest.raises(InputError, match="no header"):
        study(year='load_by = "system"', load=rows)


def test_single_column_of_load_is_pointed_to_load_by_system(study):
    with pytest.raises(InputError, match=r'year\.load_by.*"system"'):
        study(load=table({"demand": 600}))


def test_load_by_zone(study):
    grid = study().grid
    buses = replace(grid.buses, zone=np.array(["7", "7", "9", "9"]))
    grid = replace(grid, buses=buses, zone_names=(("9", "Coast"),))
    load = Profile("load", pd.DataFrame({"COAST": 250, "Zone 7": 80}, HOURS))
    series, _ = match_series(grid, load=load, settings=SeriesSettings(load_by="zone"))
    assert_allclose(bus_loads(grid, series, OperationSettings())[0], [[0, 80, 150, 100]] * 4)


def with_terminals(grid):
    """Of bus 3's 300 + j60, 200 + j10 is a DC terminal. Another is all of bus 1's -50 + j5."""
    terminals = Loads.of_columns(
        load_id=["DC", "DC"],
        bus=[2, 0],
        in_service=[True, True],
        scales=[False, False],
        power_mva=[200 + 10j, -50 + 5j],
        current_mva=[0, 0],
        impedance_mva=[0, 0],
    )
    mw, mvar = np.array([[-50.0, 100, 300, 200], [5, 20, 60, 40]])
    return replace(grid, loads=terminals, buses=replace(grid.buses, load_mw=mw, load_mvar=mvar))


@pytest.mark.parametrize(
    ("by", "columns", "words"),
    [
        ("area", {"1": 100, "2": 100}, "on top"),
        ("system", {"all": 200}, "on top"),
        ("bus", {"2": 50, "3": 250, "4": 100}, "includes it"),
    ],
)
@pytest.mark.parametrize(("factor", "mvar"), [(None, [5, 10, 35, 20]), (0.8, [5, 37.5, 47.5, 75])])
def test_load_that_does_not_scale_stays(study, by, columns, words, factor, mvar):
    grid = with_terminals(study().grid)
    load = Profile("load", pd.DataFrame(columns, HOURS))
    series, said = match_series(grid, load=load, settings=SeriesSettings(load_by=by))
    stored = series_from_table(series_to_table(series))

    found = bus_loads(grid, stored, OperationSettings(load_power_factor=factor))

    assert_allclose(found, [[[-50, 50, 250, 100]] * 4, [mvar] * 4])
    assert re.search(f"bus 1, 3: it draws 200.0 MW and supplies 50.0 MW.*{words}", " ".join(said))
