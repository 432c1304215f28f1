"""What a re-scan says of the one before it, on a study whose answers are known in closed form."""

import json

import pandas as pd
import pytest

from gridlab.service.cards import changes_card, result_cards
from gridlab.service.folders import CHANGES_FILE, record_changes
from gridlab.store.results import Results
from tests import two_bus
from tests.command import gridlab
from tests.flows.inline import inline

LOAD_MW = (two_bus.SOLVABLE_MW.iloc[:48] * 0.6).round(3)  # no hour violates anything
QUIET = LOAD_MW.idxmin()
SETTINGS = '[scan]\ntargets = ["load_margin"]\nworst_hours = 3\n'


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return tmp_path_factory.mktemp("store")


@pytest.fixture
def rescan(tmp_path, store):
    def scan(load_mw, settings="", case=two_bus.CASE):
        study = two_bus.write_study(tmp_path / "study", SETTINGS + settings, load_mw)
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


@pytest.mark.parametrize("years_later", [0, 1])
def test_a_heavier_hour_is_a_new_worst_hour_and_a_new_violation(rescan, years_later):
    rescan(LOAD_MW)
    load_mw, later = LOAD_MW.copy(), pd.DateOffset(years=years_later)
    load_mw[QUIET], load_mw[LOAD_MW.nsmallest(2).index[1]] = 380.0, 420.0
    changes = rescan(load_mw.set_axis(load_mw.index + later))

    assert changes["shared_hours"] == (0 if years_later else 48)
    assert [name for name in changes["changed_inputs"] if "load.csv" not in name] == []
    margin = changes["targets"]["load_margin"]
    worst = [two_bus.margin(LOAD_MW.max()), two_bus.margin(380)]
    assert margin["worst"] == pytest.approx(worst, abs=5e-4)
    assert margin["hours_with_no_value"] == [0, 1]
    assert margin["new_worst_hours"] == [
        {
            "time": (QUIET + later).isoformat(),
            "value": pytest.approx(worst[1], abs=5e-4),
            "time_before": QUIET.isoformat(),
            "value_before": pytest.approx(two_bus.margin(LOAD_MW[QUIET]), abs=5e-4),
            "exact_before": True,
        }
    ]
    low = int((two_bus.vm_pu(LOAD_MW) < 0.9).sum())
    assert violations(changes) == {
        ("no power flow solution", ""): (0, 1, True),
        ("load_margin under 5%", ""): (0, 1, True),
        ("lowest voltage, under 0.9 p.u.", "bus 9"): (low, low + 1, low == 0),
    }
    assert f"{QUIET + later:%Y-%m-%d %H:%M}" in changes_card(changes).markdown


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

    found = violations(changes)
    assert found["overload", name] == (0, int((LOAD_MW / 2 > 100).sum()), True)
    assert found["N-1 overload", name][::2] == (0, True)
    cards = [changes_card(changes), *result_cards(Results.open(tmp_path / "rescans" / "1"))]
    assert "&lt;img src=x&gt;" in cards[0].markdown
    for card in cards:  # Markdown leaves alone a line that is one block of HTML
        assert all(line.startswith(("<p>", "<h3>", "<table>")) for line in card.blocks)
        assert "\n" not in "".join(card.blocks)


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
