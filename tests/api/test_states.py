"""What every unit, bus and branch did, in a study whose answers are known in closed form."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import gridlab
from gridlab.store.results import replace_results
from tests import two_bus

# Three chunks. On the second day the clocks go back, and 02:00 comes twice.
TIME = pd.date_range("2021-10-30", periods=120, freq="h", tz="Europe/Berlin", name="time")
LOAD_MW = two_bus.LOAD_MW[:120].set_axis(TIME)
LOST = LOAD_MW.idxmax()  # beyond the nose
SOLVED_MW = LOAD_MW.mask(TIME == LOST)


@pytest.fixture(scope="module")
def scan(tmp_path_factory):
    study = two_bus.write_study(tmp_path_factory.mktemp("study"), load_mw=LOAD_MW)
    study.with_name("case.m").write_text(two_bus.WITH_A_SECOND_UNIT)
    return gridlab.scan(study, year={"timezone": "Europe/Berlin"})


def test_every_hour_has_its_closed_form_and_an_infeasible_one_has_nulls(scan):
    units = scan.states("units").set_index(["unit", "time"])
    buses = scan.states("buses").set_index(["bus", "time"])
    branches = scan.states("branches")
    circuit = branches[branches["branch"] == "7-9:2"]

    assert branches["time"].tolist() == TIME.repeat(2).tolist()
    np.testing.assert_allclose(2 * circuit["p_from_mw"], SOLVED_MW, atol=1e-4)
    np.testing.assert_allclose(2 * circuit["q_from_mvar"], two_bus.source_mvar(SOLVED_MW), 1e-5)
    np.testing.assert_allclose(buses.loc[9, "vm_pu"], two_bus.vm_pu(SOLVED_MW), atol=1e-6)
    np.testing.assert_allclose(units.loc["cheap", "p_mw"], SOLVED_MW - 10, atol=1e-3)
    assert units["online"].drop(LOST, level="time").all()
    assert units.xs(LOST, level="time")[["online", "p_mw", "q_mvar"]].isna().all(axis=None)
    assert units.loc[("cheap", LOST), "p_max_mw"] == 1000


@pytest.mark.parametrize("elements", ["units", "buses", "branches"])
def test_the_columns_are_those_of_a_solved_case(scan, elements, tmp_path):
    gridlab.export(scan, tmp_path / "hour.m", time=TIME[60])
    expected = getattr(gridlab.solve(tmp_path / "hour.m"), elements).reset_index()

    found = scan.states(elements, TIME[60])

    assert list(found) == ["time", *expected]
    figures = expected.select_dtypes(float).columns
    np.testing.assert_allclose(found[figures], expected[figures], atol=1e-3)


@pytest.mark.parametrize(
    ("times", "rows"),
    [
        ("2021-10-30 05:00", [5]),
        (np.datetime64("2021-10-30T05:00"), [5]),
        (TIME[27].tz_convert("UTC"), [27]),
        ([TIME[110], "2021-10-30 01:00", TIME[110]], [1, 110]),
        (TIME[[26, 27, 100]], [26, 27, 100]),
        (LOST, [100]),
        (slice(TIME[46], TIME[49]), [46, 47, 48, 49]),
        (slice(None, "2021-10-30 01:00"), [0, 1]),
        (slice(TIME[95], None, 12), [95, 107, 119]),
        ([], []),
    ],
)
def test_some_times_are_those_rows_of_the_whole(scan, times, rows):
    whole = scan.states("units")
    expected = whole[whole["time"].isin(TIME[rows])].reset_index(drop=True)
    pd.testing.assert_frame_equal(scan.states("units", times), expected)


@pytest.mark.parametrize(
    ("elements", "times", "words"),
    [
        ("lines", None, "'units' or 'buses' or 'branches'"),
        ("units", ["2021-10-30 05:00", "2022-01-01"], "no hour 2022-01-01 in these results"),
        ("units", slice("2021-01-01", None), "The hours run from 2021-10-30"),
        ("units", "2021-10-31 02:00", "comes twice"),
        ("units", 3, "year-month-day hour:minute"),
        ("units", slice(None, None, 0), "a number of hours"),
    ],
)
def test_what_is_not_in_the_results_is_refused(scan, elements, times, words):
    with pytest.raises(gridlab.InputError, match=words):
        scan.states(elements, times)


def test_a_solution_that_is_not_the_scans_is_refused(scan, tmp_path):
    files = {name: scan.results.file(name) for name in scan.summary["files"]}
    files["hours.parquet"] = scan.table("hours").assign(losses_mw=1.0)
    other = replace(scan, results=replace_results(tmp_path, files.items(), scan.summary))

    with pytest.raises(gridlab.InputError, match="does not find the solution"):
        other.states("buses")
