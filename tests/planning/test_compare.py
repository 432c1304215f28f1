"""Comparisons on a feeder, whose voltages and flows are known in closed form."""

import numpy as np
import pandas as pd
import pytest

import gridlab
from gridlab.store.results import replace_results
from tests.command import assert_refused
from tests.command import gridlab as command
from tests.flows.inline import inline
from tests.planning.studies import FIXED, LEVELS, WIND, feeder, ring, write_study
from tests.store.test_format_1 import FOLDER as FORMAT_1
from tests.year.small import far_end_pu, unit

X, RATING = 0.05, 90.0
LOAD_MW = 100 * LEVELS
NAME = "<b>third</b> / circuit"
VARIANTS = [
    {"name": NAME, "add_branch": [{"like": "one"}]},
    {"name": "more", "add_load": [{"bus": 2, "mw": 10}]},
]


def overloaded(load_mw):
    """On one circuit, whose sending end also carries the Mvar that it takes."""
    return load_mw / far_end_pu(load_mw + 0j, X) > RATING


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("feeder")
    write_study(folder, feeder(x=X, rating_mva=RATING), operation=FIXED, variants=VARIANTS)
    return folder


@pytest.fixture(scope="module")
def compared(folder):
    return gridlab.compare(folder, out=folder / "out", store=folder / "store")


def test_it_counts_the_hours_cured_and_made_worse(compared):
    before, after = int(overloaded(LOAD_MW).sum()), int(overloaded(LOAD_MW + 10).sum())
    third, more = compared.changes[NAME], compared.changes["more"]

    assert 0 < before < after < 48
    assert third["criteria"] == {"n-1 overload": [before, 0]}
    assert (third["hours"]["cured"], third["hours"]["made_worse"]) == (before, 0)
    assert more["security"]["hours_investment"] == [before, after]
    assert (more["hours"]["cured"], more["hours"]["made_worse"]) == (0, after - before)
    assert more["totals"]["load_mwh"] == pytest.approx([LOAD_MW.sum(), LOAD_MW.sum() + 480])
    assert more["totals"]["cost"] == pytest.approx([10 * LOAD_MW.sum(), 10 * LOAD_MW.sum() + 4800])


def test_each_hour_has_its_difference(compared):
    hours = compared.differences.query("scan == @NAME")
    nose_mw = 100 / (2 * X) * np.array([[2], [3]])  # of two circuits, and of three
    before, now = nose_mw / LOAD_MW - 1

    np.testing.assert_allclose(hours["load_margin_change"], now - before, rtol=1e-3)
    assert (hours["change"].eq("cured").fillna(False) == overloaded(LOAD_MW)).all()


def test_each_scan_has_a_folder_and_names_stay_text(compared, folder):
    folders = sorted(file.parent.name for file in (folder / "out").glob("*/hours.parquet"))
    page = (folder / "out" / "report.html").read_text(encoding="utf-8")

    assert folders == ["_b_third__b_ _ circuit", "base", "more"]
    assert gridlab.open_scan(folder / "out" / "more").summary["variant"]["add_load"][0]["mw"] == 10
    assert "&lt;b&gt;third" in page
    assert "<b>third" not in page


def test_the_command_takes_it_all_from_the_store_and_two_results_give_the_same(compared, folder):
    store, again, pair = folder / "store", folder / "again", folder / "pair"
    outcome = command("compare", folder, "--out", again, "--store", store, "--device", "cpu")
    assert f"{NAME} cures {overloaded(LOAD_MW).sum()} hours" in outcome.out
    assert ": done." not in outcome.err

    assert command("compare", again / "base", again / "more", "--out", pair).code == 0
    two = gridlab.compare(again / "base", compared.scan("more"))
    for key in ("hours", "criteria", "totals", "targets", "violations"):
        assert two.changes["more"][key] == compared.changes["more"][key]
    pd.testing.assert_frame_equal(pd.read_parquet(pair / "differences.parquet"), two.differences)


def test_a_held_variant_is_not_scheduled_or_secured_again(compared, folder):
    with inline():
        places = "--out", folder / "held", "--store", folder / "store"
        assert command("compare", folder, "--hold-dispatch", "--variant", "more", *places).code == 0
    scan = gridlab.open_scan(folder / "held" / "more")
    computed = {name for name, own in scan.summary["stages"].items() if own["computed"]}

    assert "hold_hours" in computed
    assert not computed & {"schedule_hours", "operate_hours"}
    np.testing.assert_allclose(scan.hours["vm_min_pu"], far_end_pu(LOAD_MW + 10 + 0j, X / 2))
    assert (~scan.hours["secure"] == overloaded(LOAD_MW + 10)).all()


def test_a_held_dispatch_stays_where_one_that_is_operated_anew_would_change(tmp_path):
    rating = {"set_rating": [{"branch": name, "rating_mva": 900} for name in "abcde"]}
    variants = [{"name": "anew", **rating}, {"name": "held", "hold_dispatch": True, **rating}]
    variants.append({"name": "nothing", "hold_dispatch": True})
    case = ring()
    for branch in case.branches:
        branch.emergency_rating_mva = 180.0
    found = gridlab.compare(
        write_study(tmp_path, case, available={"farm": 80 * WIND}, variants=variants)
    )
    mw = {name: found.scan(name).states("units")["p_mw"] for name in ("base", "anew", "held")}

    np.testing.assert_allclose(mw["held"], mw["base"], atol=1e-6)
    assert np.abs(mw["anew"] - mw["base"]).max() > 10
    pd.testing.assert_frame_equal(found.scan("nothing").hours, found.scan("base").hours)


def test_a_held_retirement_claims_no_saving_in_securing(tmp_path):
    case = feeder(rating_mva=60.0)
    case.units += [unit(n, 2, 50.0, 90.0, q_min_mvar=-50.0, q_max_mvar=50.0) for n in ("x", "y")]
    variants = [{"name": "v", "hold_dispatch": True, "out_of_service": ["x", "y"]}]
    found = gridlab.compare(write_study(tmp_path, case, operation=FIXED, variants=variants))
    before, now = found.changes["v"]["totals"]["securing_cost"]
    assert (before > 0, now) == (True, None)


def test_other_criteria_are_not_like_for_like(compared, folder):
    report = {"margin_criterion_percent": 900}
    strict = gridlab.scan(folder, store=folder / "store", report=report)
    ((name, changes),) = gridlab.compare(compared.scan("base"), strict).changes.items()

    assert not any(own["not_like_for_like"] for own in compared.changes.values())
    assert name == folder.name
    assert "other criteria (report.margin_criterion_percent)" in changes["not_like_for_like"][0]


def test_a_variant_with_no_solved_hour_is_named(tmp_path):
    variants = [{"name": "smelter", "add_load": [{"bus": 2, "mw": 1500}]}]
    with pytest.raises(gridlab.InputError, match=r"^smelter: "):
        gridlab.compare(write_study(tmp_path, feeder(x=0.2), variants=variants))


def test_results_of_format_1_can_be_on_either_side(compared, tmp_path):
    new = compared.scan("base")
    values = new.table("hours")[["time", "load_margin", "vm_min_pu"]].to_dict("list")
    hours = pd.read_parquet(FORMAT_1 / "hours.parquet").assign(**values)
    summary = {key: value for key, value in new.summary.items() if key != "security"}
    summary["targets"] = {"load_margin": dict(summary["targets"]["load_margin"])}
    del summary["targets"]["load_margin"]["quantity"]
    old = replace_results(tmp_path / "old", [("hours.parquet", hours)], summary).folder
    for sides in ((old, new), (new, old)):
        (changes,) = gridlab.compare(*sides).changes.values()
        assert "did not secure its hours" in changes["not_like_for_like"][0]


def test_what_cannot_be_compared_is_refused_and_no_scan_is_replaced(compared, folder, tmp_path):
    base, more = folder / "out" / "base", folder / "out" / "more"
    assert_refused(command("compare", write_study(tmp_path, feeder())), "nothing to compare")
    assert_refused(command("compare", base), "nothing to compare")
    assert_refused(command("compare", folder, "--variant", "less"), "has no variant 'less'")
    assert_refused(command("compare", base, folder / "out"), "another kind")
    assert_refused(command("compare", base, more, "--hold-dispatch"), "one study")
    assert_refused(command("compare", base, more, "--out", base), "another kind")
    assert len(gridlab.open_scan(base).hours) == 48
