"""What is said of securing, where a dear unit must be started as the reserve for a cheap one."""

from html import unescape

import pandas as pd
import pytest

import gridlab
from gridlab.report.dashboard import result_cards
from gridlab.report.terminal import results_text
from tests import two_bus
from tests.report.pages import Page

LIGHT_MW = two_bus.LOAD_MW[:48] / 4
# In three hours the far bus is under 0.9 p.u. on one circuit, and no unit can help it.
HEAVY_MW = LIGHT_MW.mask(LIGHT_MW.index.isin(two_bus.TIME[[7, 8, 30]]), 150.0)


def scanned(folder, load_mw, case=two_bus.WITH_A_SECOND_UNIT, **sections):
    study = two_bus.write_study(folder, '[scan]\ntargets = ["load_margin"]', load_mw)
    study.with_name("case.m").write_text(case)
    return gridlab.scan(study, out=folder / "out", **sections).results


@pytest.fixture(scope="module")
def secure(tmp_path_factory):
    return scanned(tmp_path_factory.mktemp("secure"), LIGHT_MW)


def verdict(page):
    return [(h["strong"], h["tone"]) for h in map(page.headline, ("secure", "investment"))]


def everywhere(results):
    """The words of the page, the terminal and the dashboard."""
    card = unescape(next(result_cards(results)).markdown)
    return [" ".join(t.split()) for t in (Page.of(results).text, results_text(results), card)]


def test_the_cost_of_securing_is_given_by_action(secure):
    page, cost = Page.of(secure), 48 * two_bus.SECOND_UNIT_COST

    assert verdict(page) == [("48", "good"), ("0", "good")]
    assert page.row("Units started") == ["48", "480", "0", "43,200", "<b>dear</b> (48)"]
    assert page.row("Redispatch") == ["48", "0", "480", "-4,800", "cheap (48)"]
    assert "b" not in page.tags
    for text in everywhere(secure):
        assert f"Securing cost {cost:,}, of {cost + 10 * LIGHT_MW.sum():,.0f} in all" in text
        assert "acted in 48 hours, and made 0 more starts" in text
        assert "<b>dear</b> (48)" in text
        assert "What still fails" not in text


def test_hours_that_need_investment_come_with_their_obstacle(tmp_path):
    results = scanned(tmp_path, HEAVY_MW)
    page, obstacle = (
        Page.of(results),
        f"bus 9 is at {two_bus.vm_pu(2 * 150):.3f} p.u. after the loss of 7-9:1",
    )

    assert verdict(page) == [("45", "warning"), ("3", "bad")]
    assert page.row(obstacle) == ["3", "2021-03-01 07:00"]
    assert all(obstacle in text for text in everywhere(results))


@pytest.mark.parametrize("given", [False, True])
def test_hours_that_were_not_secured_are_said_to_be_so(tmp_path, given):
    dispatch = {"year": {"dispatch": pd.DataFrame({"<b>dear</b>": 0 * HEAVY_MW})}}
    results = scanned(
        tmp_path, HEAVY_MW, **dispatch if given else {"operation": {"security": "none"}}
    )

    assert verdict(Page.of(results)) == [("0", "warning"), ("3", "bad")]
    for text in everywhere(results):
        assert "judged, but not secured" in text
        assert "Operation could cure 45 others" in text
        assert "No action was taken" in text


@pytest.mark.parametrize(
    ("changed", "words"),
    [
        ({"outages": 3000, "outages_judged": 40}, "Only 40 of 3,000 outages were judged"),
        ({"secured_against": "intact"}, "not secured against outages"),
        ({"secured_against": "none"}, "not secured"),
    ],
)
def test_no_headline_is_good_if_something_was_left_undone(secure, changed, words):
    page = Page.of(secure, {"security": secure.summary["security"] | changed})

    assert [tone for _, tone in verdict(page)] == ["warning", "warning"]
    assert words in page.headline("secure")["small"]


def test_failing_hours_that_were_not_searched_are_counted(secure):
    hours = secure.table("hours.parquet").to_pandas()
    hours.loc[0, "secure"], hours.loc[1, "load_margin"] = False, 0.01

    headline = Page.of(secure, hours=hours).headline("investment")

    assert (headline["strong"], headline["tone"]) == ("0", "warning")
    assert "Not searched: 2 failing hours" in headline["small"]


def test_a_cost_that_is_not_known_is_not_shown_as_zero(tmp_path):
    case = two_bus.WITH_A_SECOND_UNIT.replace("mpc.gencost", "% mpc.gencost")
    page = Page.of(scanned(tmp_path, LIGHT_MW, case.replace("1 100 1 1000 10", "1 100 0 1000 10")))

    assert "The cost of securing is not known" in page.text
    assert "Cost" not in page.row("Action")
