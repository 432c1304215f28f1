"""The results of N-1 and N-1-1, on three lines to one load and a spur to another."""

import numpy as np
import pandas as pd
import pytest

import gridlab
from gridlab.pipeline.scan import outages
from gridlab.report.dashboard import result_cards
from gridlab.report.terminal import results_text
from gridlab.steady.n1 import analysis
from tests.report.pages import Page

CASE = """function mpc = three_lines
mpc.version = '2';
mpc.baseMVA = 100;
mpc.bus = [
    1 3 0 0 0 0 1 1 0 230 1 1.1 0.9;
    2 1 100 0 0 0 1 1 0 230 1 1.1 0.9;
    3 1 10 0 0 0 1 1 0 230 1 1.1 0.9;
];
mpc.gen = [1 110 0 9999 -9999 1 100 1 2000 0];
mpc.branch = [
    1 2 0 0.4 0 0 0 0 0 0 1 -360 360;
    1 2 0 0.4 0 0 0 0 0 0 1 -360 360;
    1 2 0 0.2 0 0 0 0 0 0 1 -360 360;
    1 3 0 0.1 0 0 0 0 0 0 1 -360 360;
];
mpc.branch_name = {'weak'; 'twin'; 'strong'; 'spur'};
"""
STUDY = """
[grid]
file = "case.m"
[year]
load = "load.csv"
load_by = "bus"
[operation]
voltage_schedules = "case"
[reduction]
representatives = 4
[scan]
targets = ["load_margin"]
n_1 = true
outages = ["spur", "weak", "strong"]
first_outages = ["twin"]
"""
# A reactance X carries 50 / X MW: 375 MW without a weak line, and 250 MW without the strong one.
LOAD_MW = np.tile([100.0, 200.0, 240.0, 300.0, 400.0], 12)


def scanned(folder, study=STUDY, case=CASE):
    time = pd.date_range("2030-01-01", periods=len(LOAD_MW), freq="h", name="time")
    pd.DataFrame({"2": LOAD_MW, "3": 10.0}, time).to_csv(folder / "load.csv")
    (folder / "case.m").write_text(case)
    (folder / "study.toml").write_text(study)
    return gridlab.scan(folder, out=folder / "out", store=folder / "store", device="cpu")


@pytest.fixture(scope="module")
def scan(tmp_path_factory):
    return scanned(tmp_path_factory.mktemp("outages"))


def test_every_output_has_the_one_ranking(scan):
    order, ranking = ["strong", "weak"], scan.table("outage_ranking")
    assert ranking["outage"].tolist() == [*order, "spur"]
    assert ranking["hours_unsolved"].tolist() == [24, 12, 0]
    assert [row["outage"] for row in scan.summary["n_1"]["worst_outages"]] == order
    peak = scan.hours[LOAD_MW == 400]
    assert {tuple(names) for names in peak["n1_load_margin_unsolved_outages"]} == {tuple(order)}
    assert set(peak["n1_load_margin_outage"]) == {"strong"}
    assert scan.summary["targets"]["n1_load_margin"]["worst_hours"][0]["outage"] == "strong"
    assert set(scan.table("outage_hours")["worst_outage"][LOAD_MW > 100]) == {"strong"}
    (card,) = (card for card in result_cards(scan.results) if card.kind == "outages")
    page = (scan.results.folder / "report.html").read_text(encoding="utf-8")
    for text in (results_text(scan.results), card.markdown, page):
        table = text[text.rindex("Some outage has no solution") :]
        assert table.index("strong") < table.index("weak") < table.index("which is no violation")


def test_the_worst_outage_is_the_same_wherever_one_is_named(scan):
    page = Page.of(scan.results)
    (by_margin,) = (at for at, row in enumerate(page.rows) if "Set by losing" in row)

    assert (
        "The worst outage is strong: it fails in 48 hours, and has no solution in 24." in page.text
    )
    assert page.headline("an outage fails")["small"].endswith("The worst outage is strong.")
    assert page.row("1")[:3] == ["strong", "24", "48"]
    assert page.rows[by_margin + 1][1:4] == ["insecure", "strong", "1"]


def test_the_outages_are_listed_with_what_they_take_out(scan):
    listed = scan.table("outage_list")

    assert listed["outage"].tolist() == listed["branches"].explode().tolist()
    assert listed["outage"].tolist() == ["spur", "weak", "strong"]
    assert listed["judged"].all()


def test_a_radial_load_is_listed_apart(scan):
    (spur,) = scan.summary["n_1"]["cut_off"]
    assert (spur["outage"], spur["rank"], spur["hours_in_violation"]) == ("spur", None, 0)
    assert (spur["lost_load_mw"], spur["hours_lost_load"], spur["cut_off_buses"]) == (10, 60, [3])
    assert scan.summary["n_1"]["hours_in_violation"] == (LOAD_MW > 100).sum()


def test_second_outages_say_which_first_they_follow(scan):
    rows = scan.table("n_1_1_outages")
    assert set(rows["first_outage"]) == {"twin"}
    status = rows.loc[rows["outage"] == "strong", "status"]  # 125 MW is left
    expected = np.select([LOAD_MW > 375, LOAD_MW > 125], ["no_base_case", "diverged"], "solved")
    assert status.tolist() == expected.tolist()
    worst = scan.summary["n_1_1"]["worst_outages"][0]
    assert (worst["first_outage"], worst["outage"], worst["hours_unsolved"]) == (
        "twin",
        "strong",
        48,
    )
    assert "N-1-1 rankings" in results_text(scan.results)


def test_output_that_cannot_be_picked_up_and_a_first_outage_that_none_can_follow(tmp_path):
    """Without the large unit, one of 150 MW is left for all the load."""
    case = CASE.replace("2000 0]", "450 0; 1 0 0 9999 -9999 1 100 1 150 0]")
    study = STUDY.replace('"spur", "weak", "strong"', '"G1:1"').replace("twin", "G1:1")
    scan = scanned(
        tmp_path, study.replace("[reduction]", "spinning_reserve = 1\n[reduction]"), case
    )
    rows = scan.table("outages").set_index("time")
    high = LOAD_MW >= 240  # where the reserve needs both units online
    np.testing.assert_allclose(rows["shortfall_mw"][scan.hours.index[high]], LOAD_MW[high] - 140)
    assert "cannot pick up, in" in results_text(scan.results)
    assert scan.summary["n_1_1"]["cases"] == 0
    assert scan.table("n_1_1_outage_ranking").empty


def test_with_many_outages_only_the_harmless_rows_go(scan, tmp_path, monkeypatch):
    monkeypatch.setattr(outages, "MOST_KEPT_WHOLE", 2)
    monkeypatch.setattr(analysis, "ROWS_AT_ONCE", 40)
    lean = scanned(tmp_path)

    for name in ("hours", "violations", "outage_hours", "outage_ranking", "n_1_1_element_ranking"):
        pd.testing.assert_frame_equal(lean.table(name), scan.table(name))
    rows = scan.table("outages")
    harmful = rows[rows["severity"] != 0].reset_index(drop=True)
    assert 0 < len(harmful) < len(rows)
    pd.testing.assert_frame_equal(lean.table("outages"), harmful)
    assert "only the cases in violation" in results_text(lean.results)
    assert "only the cases in violation" not in results_text(scan.results)
