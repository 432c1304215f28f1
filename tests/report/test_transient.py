"""The pages of a fault sweep and of a classifier."""

import pytest

from gridlab.report.dashboard import result_cards
from gridlab.report.page import report_html
from gridlab.report.plots.charts import label
from gridlab.report.terminal import results_text
from gridlab.store.results import replace_results
from tests.report import made_up
from tests.report.pages import HOSTILE, Page, trace


def page_of(summary, tables):
    return Page(report_html(summary, tables.__getitem__))


@pytest.fixture(scope="module")
def swept():
    return page_of(*made_up.sweep())


@pytest.fixture(scope="module")
def trained():
    return page_of(*made_up.classifier())


def test_shares_are_weighted_and_leave_out_faults_with_no_answer(swept):
    (by_line,) = swept.plots["By faulted line: the worst 1 of 2"]["data"]
    by_duration = trace(swept.plots["By duration"], "three-phase")

    assert swept.headline("are unstable")["strong"] == f"{5 / 12:.1%}"
    assert (by_line["y"], list(by_line["x"])) == ([label(HOSTILE)], [100 * 5 / 8])
    assert list(by_duration["x"]) == [100, 200]
    assert list(by_duration["y"]) == [100 / 8, 100]
    assert swept.row("2030-01-01 00:00") == ["66.7", "3", "1"]


def test_faults_with_no_answer_are_a_finding(swept):
    headline = swept.headline("neither stable nor unstable")

    assert (headline["strong"], headline["tone"]) == ("2", "bad")
    assert f"1 fault failed in hours: {HOSTILE}" in swept.text


def test_the_gate_and_the_miss_rate_lead(trained):
    assert trained.headlines[0]["strong"] == "Passed"
    missed = trained.headline("in the test")
    assert (missed["strong"], missed["tone"]) == ("33.3%", "warning")
    assert missed["small"] == "1 of 3. Of all 4, 25.0% are uncertain."
    assert trained.row(HOSTILE)[:4] == ["Test", "1,000", "99.00%", "4.00%"]
    assert trained.row("Test") == ["unstable", "1", "0", "2"]
    assert "off by 12.5 ms" in trained.text


def test_a_rate_with_no_cases_is_not_shown_as_zero(trained):
    headline = trained.headline("on unseen lines")
    assert (headline["strong"], headline["tone"]) == ("Unknown", "warning")


def test_a_model_that_failed_the_gate_is_marked():
    page = page_of(*made_up.classifier(passed=False))

    assert (page.headlines[0]["strong"], page.headlines[0]["tone"]) == ("Failed", "bad")
    assert "did not go live" in page.headlines[0]["span"]
    assert [HOSTILE, "accuracy", "99.00%", "99.50%", "FAILED"] in page.rows


@pytest.mark.parametrize(
    ("made", "said"),
    [
        (made_up.sweep, ["41.7% of the faults are unstable", "1 fault failed in hours"]),
        (made_up.classifier, ["33.3% of unstable faults called stable", "passed the gate"]),
    ],
)
def test_the_terminal_and_the_dashboard_say_what_the_page_does(made, said, tmp_path):
    summary, tables = made()
    results = replace_results(tmp_path, tables.items(), summary)

    printed = " ".join(results_text(results).split())
    cards = " ".join(card.markdown for card in result_cards(results))

    for text in (printed, cards, " ".join(page_of(summary, tables).text.split())):
        assert [words for words in said if words not in text] == []
    assert HOSTILE in printed
    assert "<img" not in cards


def test_omega_and_the_feature_space_are_drawn(trained):
    (omega,) = trained.plots["ω in the adversarial update"]["data"]

    assert list(omega["y"]) == [0.5, 0.6, 0.7]
    for stage in ("Before", "After"):
        groups = trained.plots[f"{stage} training"]["data"]
        assert [len(group["x"]) for group in groups] == [20] * 4


def test_a_page_to_pass_on_has_no_folder_and_no_service_setting(swept):
    assert swept.row("[grid]") == ["file = case.raw"]
    assert "planner" not in swept.text
    assert "rescan" not in swept.text


def test_a_synthetic_year_is_labelled(swept):
    summary, tables = made_up.sweep()

    assert "Synthetic year" in page_of(summary | {"synthetic": True}, tables).text
    assert "Synthetic" not in swept.text
