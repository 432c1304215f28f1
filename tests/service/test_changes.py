"""What a re-scan says of the one before it, on a study whose answers are known in closed form."""

import json

import numpy as np
import pandas as pd
import pytest

from gridlab.pipeline.planning.changes import compare_scans
from gridlab.pipeline.watch.changes import CHANGES_FILE, record_changes
from gridlab.report.dashboard import changes_card, result_cards
from gridlab.store.results import Results, replace_results
from tests import two_bus
from tests.command import gridlab
from tests.flows.inline import inline
from tests.store.test_format_1 import FOLDER as FORMAT_1

LOAD_MW = (two_bus.SOLVABLE_MW.iloc[:48] * 0.6).round(3)  # no hour violates anything
QUIET = LOAD_MW.idxmin()
SETTINGS = '[scan]\ntargets = ["load_margin"]\nworst_hours = 3\n'


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return tmp_path_factory.mktemp("store")


@pytest.fixture
def rescan(tmp_path, store):
    def scan(load_mw, settings="", case=two_bus.CASE, security="n-1"):
        study = two_bus.write_study(tmp_path / "study", SETTINGS + settings, load_mw)
        operation = f'[operation]\nsecurity = "{security}"'
        study.write_text(study.read_text().replace("[operation]", operation))
        (study.parent / "case.m").write_text(case)
        out = tmp_path / "rescans" / str(len(list(tmp_path.glob("rescans/*"))))
        with inline():
            outcome = gridlab("scan", study, "--out", out, "--store", store)
        assert outcome.code == 0, outcome.err
        changes = record_changes(Results.open(out))
        assert json.loads((out / CHANGES_FILE).read_text(encoding="utf-8")) == changes
        return changes

    return scan


def violations(changes):
    return {(v["what"], v["where"]): (*v["hours"], v["new"]) for v in changes["violations"]}


def test_the_first_has_nothing_to_compare_with_and_the_same_again_changes_nothing(rescan):
    assert "first re-scan" in changes_card(rescan(LOAD_MW)).markdown
    changes = rescan(LOAD_MW)
    margin = changes["targets"]["load_margin"]
    assert margin["worst"] == pytest.approx([two_bus.margin(LOAD_MW.max())] * 2, abs=5e-4)
    assert margin["new_worst_hours"] == changes["violations"] == []
    assert changes["changed_inputs"] == changes["changed_settings"] == []
    assert changes["not_like_for_like"] == []


@pytest.mark.parametrize("years_later", [0, 1])
def test_a_heavier_hour_is_a_new_worst_hour_and_a_new_violation(rescan, years_later):
    rescan(LOAD_MW)
    load_mw, later = LOAD_MW.copy(), pd.DateOffset(years=years_later)
    load_mw[QUIET], load_mw[LOAD_MW.nsmallest(2).index[1]] = 380.0, 420.0
    changes = rescan(load_mw.set_axis(load_mw.index + later))

    assert changes["shared_hours"] == (0 if years_later else 48)
    assert [name for name in changes["changed_inputs"] if "load.csv" not in name] == []
    margin = changes["targets"]["load_margin"]
    assert margin["worst"] == [pytest.approx(two_bus.margin(LOAD_MW.max()), abs=5e-4), None]
    assert margin["hours_with_no_value"] == [0, 1]
    assert margin["new_worst_hours"] == [
        {
            "time": (QUIET + later).isoformat(),
            "value": pytest.approx(two_bus.margin(380), abs=5e-4),
            "time_before": QUIET.isoformat(),
            "value_before": pytest.approx(two_bus.margin(LOAD_MW[QUIET]), abs=5e-4),
            "exact_before": True,
        }
    ]
    low = int((two_bus.vm_pu(LOAD_MW) < 0.9).sum())
    assert violations(changes) == {
        ("no power flow solution", ""): (0, 1, True),
        ("load_margin under 5%, or none", ""): (0, 2, True),
        ("lowest voltage, under 0.9 p.u.", "bus 9"): (low, low + 1, low == 0),
    }
    assert f"{QUIET + later:%Y-%m-%d %H:%M}" in changes_card(changes).markdown


def test_nothing_improves_because_an_hour_lost_its_solution(rescan):
    rated = two_bus.CASE.replace("0.1 0 0 0 0", "0.1 0 350 350 350")
    heavy = LOAD_MW.nsmallest(3).index
    rescan(LOAD_MW.mask(LOAD_MW.index.isin(heavy), 380.0), case=rated)
    changes = rescan(LOAD_MW.mask(LOAD_MW.index.isin(heavy), 420.0), case=rated)

    assert violations(changes) == {("no power flow solution", ""): (0, 3, True)}
    margin = changes["targets"]["load_margin"]
    least = pytest.approx(two_bus.margin(380), abs=5e-4)
    assert margin["worst"] == margin["worst_percent"] == [least, None]
    assert margin["median"][1] == pytest.approx(margin["median"][0])
    assert "no value" in changes_card(changes).markdown


def test_hours_that_are_secured_differently_are_not_like_for_like(rescan):
    """The second unit must run in every hour, as the reserve for the first."""
    light = LOAD_MW / 3
    rescan(light, case=two_bus.WITH_A_SECOND_UNIT, security="none")
    changes = rescan(light, case=two_bus.WITH_A_SECOND_UNIT)

    assert changes["security"] == {
        "hours_secure": [0, 48],
        "hours_operation": [48, 0],
        "hours_investment": [0, 0],
        "hours_with_no_cure_sought": [0, 0],
        "securing_cost": [0, pytest.approx(48 * two_bus.SECOND_UNIT_COST, rel=1e-4)],
    }
    card = changes_card(changes).markdown
    assert "not like for like: the security was none, and is now n-1." in card
    assert "<td>Hours secure</td><td>0</td><td>48</td>" in card


def test_a_scan_of_the_first_format_is_compared_by_the_values_that_it_has(rescan, tmp_path):
    rescan(LOAD_MW)
    now = Results.open(tmp_path / "rescans" / "0")
    hours = pd.read_parquet(FORMAT_1 / "hours.parquet").assign(
        **now.table("hours.parquet").select(["load_margin", "vm_min_pu"]).to_pydict()
    )
    hours.loc[LOAD_MW.argmax(), ["status", "reason"]] = "remedied", "no AC solution as scheduled"
    summary = {key: value for key, value in now.summary.items() if key != "security"}
    before = replace_results(tmp_path / "old", [("hours.parquet", hours)], summary)

    changes = compare_scans(before, now)

    assert (changes["infeasible"], changes["violations"], changes["security"]) == ([0, 0], [], {})
    least = pytest.approx(two_bus.margin(LOAD_MW.max()), abs=5e-4)
    assert changes["targets"]["load_margin"]["worst"] == [least, least]
    assert "not like for like: the earlier scan is from a version" in changes_card(changes).markdown


def test_nothing_improves_because_an_outage_lost_its_solution(rescan):
    """Either line alone carries 195 MW at most, and both 390 MW."""
    line = "7 9 0 0.1 0 0 0 0 0 0 1 -360 360;"
    case = two_bus.CASE.replace(line, 2 * "7 9 0 0.2 0 180 180 180 0 0 1 -360 360;\n")
    light = LOAD_MW / 2
    first, second, third = light.nsmallest(3).index
    earlier = pd.Series({first: 190, second: 190, third: 250}).combine_first(light)
    rescan(earlier.rename_axis("time"), "n_1 = true", case)
    later = pd.Series({first: 250, second: 420, third: 420}).combine_first(light)
    found = violations(rescan(later.rename_axis("time"), "n_1 = true", case))

    assert found["N-1 with no solution", "7-9:1"] == (1, 2, False)
    assert all(now > before for before, now, _ in found.values())
    assert not any("N-1 overload" in what or "n1_load_margin" in what for what, _ in found)


def test_margins_in_different_directions_are_not_compared(rescan):
    rescan(LOAD_MW)
    changes = rescan(LOAD_MW, 'direction = "dispatchable"\nn_1 = true')
    assert changes["targets"] == {}
    assert changes["left_out"] == ["load_margin", "n1_load_margin", "N-1"]
    assert changes["changed_settings"] == ["scan.direction", "scan.n_1"]


def test_overloads_and_outages_are_named_and_the_names_stay_text(rescan, tmp_path):
    name = "<img src=x> ![a](http://example.org/a), |b|"
    line = "7 9 0 0.1 0 0 0 0 0 0 1 -360 360;"
    names = f"mpc.branch_name = {{'{name}'; 'spare'}};\n"
    rated = "7 9 0 0.2 0 {0} {0} {0} 0 0 1 -360 360;\n7 9 0 0.2 0 0 0 0 0 0 1 -360 360;"
    rescan(LOAD_MW, "n_1 = true", two_bus.CASE.replace(line, rated.format(900)) + names)
    changes = rescan(LOAD_MW, "n_1 = true", two_bus.CASE.replace(line, rated.format(100)) + names)

    found, sent_mva = violations(changes), np.hypot(LOAD_MW, two_bus.source_mvar(LOAD_MW))
    assert found["overload", name] == (0, int((sent_mva / 2 > 100).sum()), True)
    assert found["N-1 overload", name][::2] == (0, True)
    cards = [changes_card(changes), *result_cards(Results.open(tmp_path / "rescans" / "1"))]
    assert "&lt;img src=x&gt;" in cards[0].markdown
    for card in cards:  # Markdown leaves alone a line that is one block of HTML
        assert all(line.startswith(("<p>", "<h3>", "<table>")) for line in card.lines)
        assert "\n" not in "".join(card.lines)


def test_a_rescan_cut_short_before_its_comparison_hides_no_change_from_the_next(rescan, tmp_path):
    heavier = LOAD_MW.mask(LOAD_MW.index == QUIET, 380.0)
    rescan(LOAD_MW)
    unreported = rescan(heavier)
    (tmp_path / "rescans" / "1" / CHANGES_FILE).unlink()

    assert unreported["violations"]
    assert rescan(heavier) == unreported


def test_a_damaged_earlier_result_costs_only_the_comparison(rescan, tmp_path):
    rescan(LOAD_MW)
    (tmp_path / "rescans" / "0" / "hours.parquet").write_text("cut short")
    assert "hours.parquet" in rescan(LOAD_MW)["not_compared"]
