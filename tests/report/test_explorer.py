"""The data behind a scan's page is true to the results, and stays within its size."""

import base64
import gzip
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gridlab
from gridlab.report import reader as parts
from gridlab.report.columns import kind_of
from gridlab.report.explorer import data, years
from gridlab.report.explorer.packing import Leading
from gridlab.report.findings.chapters import reader
from tests import two_bus

RATED = two_bus.WITH_A_SECOND_UNIT.replace("0.2 0 0 0 0", "0.2 0 150 150 150")
LOAD_MW = two_bus.LOAD_MW[48:144].mask(two_bus.TIME[48:144].day == 4, 420.0)  # one day is lost


@pytest.fixture(scope="module")
def scan(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rated")
    study = two_bus.write_study(folder, '[scan]\ntargets = ["load_margin"]\nn_1 = true', LOAD_MW)
    study.with_name("case.m").write_text(RATED)
    return gridlab.scan(study, out=folder / "out")


def unpacked(scan):
    text = data.explorer_data(scan.summary, reader(scan.results))
    return json.loads(gzip.decompress(base64.b64decode(text))), len(text)


def test_each_day_has_its_extremes_unless_it_has_no_solution(scan):
    solvable_mw = LOAD_MW[LOAD_MW < two_bus.NOSE_MW]
    days, extremes = solvable_mw.groupby(solvable_mw.index.day), scan.table("extremes")
    peak_mw = days.max().to_numpy()
    sent_percent = np.hypot(peak_mw, two_bus.source_mvar(peak_mw)) / 2 / 150 * 100

    for element, quantity, time, value in [
        ("bus 9", "vm_min_pu", days.idxmax(), two_bus.vm_pu(peak_mw)),
        ("bus 9", "vm_max_pu", days.idxmin(), two_bus.vm_pu(days.min())),
        ("7-9:2", "max_loading_percent", days.idxmax(), sent_percent),
    ]:
        rows = extremes[(extremes["element"] == element) & (extremes["quantity"] == quantity)]
        assert rows["time"].tolist() == time.tolist()
        np.testing.assert_allclose(rows["value"], value, rtol=1e-5)


def test_a_large_grids_years_go_by_longer_periods_and_lose_no_hour_or_extreme(scan, monkeypatch):
    def of_bus_9(found):
        bus = str(found["elements"]["names"].index("bus 9"))
        (role,) = (r for r in found["years"]["roles"] if "because of an outage" in r["words"])
        return role["hours"][bus], found["years"]["extremes"][0]["values"][bus]

    hours, lowest = of_bus_9(unpacked(scan)[0])
    monkeypatch.setattr(years, "MOST_VALUES", 1)
    merged = unpacked(scan)[0]

    violations = scan.table("violations").query("element == 'bus 9' and cause != 'existing'")
    assert sum(hours) == violations["time"].nunique() > 0
    assert (hours[1], lowest[1]) == (0, None)
    assert merged["years"]["days"] == 4
    assert of_bus_9(merged) == ([sum(hours)], [min(filter(None, lowest))])


def test_the_lists_are_cut_until_the_data_fits_and_still_give_their_lengths(scan, monkeypatch):
    whole, size = unpacked(scan)
    monkeypatch.setattr(data, "MOST_CHARACTERS", size - 500)
    monkeypatch.setattr(data, "_LEAST_ROWS", 1)

    cut, smaller = unpacked(scan)

    assert smaller <= size - 500
    assert [own["totals"] for own in cut["lists"]] == [own["totals"] for own in whole["lists"]]
    (violations,) = (own for own in cut["lists"] if own["title"] == "Violations")
    assert violations["starts"][-1] < np.clip(violations["totals"], 0, None).sum()


def test_the_parts_in_which_a_table_is_read_do_not_matter(scan, monkeypatch):
    whole = unpacked(scan)[0]
    monkeypatch.setattr(parts, "_ROWS_AT_ONCE", 1)

    assert len(list(reader(scan.results).parts("violations.parquet"))) > 1
    assert unpacked(scan)[0] == whole


@pytest.mark.parametrize("title", ["Name", "Separating", "At the operating point"])
def test_a_name_of_digits_is_no_figure(title):
    assert kind_of("Hours", ["007"]) == "figures" != kind_of(title, ["007"])


@given(st.lists(st.integers(0, 5), max_size=60), st.integers(1, 40), st.integers(1, 20))
def test_every_key_keeps_its_worst_rows_within_the_budget(keys, most_rows, size):
    rows = pd.DataFrame({"key": keys, "badness": np.random.default_rng(0).permutation(len(keys))})
    leading = Leading(most_rows, most_each=100)
    for start in range(0, len(rows) + 1, size):
        leading.add(rows[start : start + size].astype(int))

    ranked = rows.sort_values(["key", "badness"], ascending=[True, False]).groupby("key")
    each = max([1, *(k for k in range(1, 61) if len(ranked.head(k)) <= most_rows)])
    assert leading.rows.to_numpy().tolist() == ranked.head(each).to_numpy().tolist()
