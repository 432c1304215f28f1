"""The sentences that open a report, on a grid whose failing hours are known."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from gridlab.report.findings.chapters import reader
from gridlab.report.findings.verdict import verdict
from gridlab.report.outcome import named_in
from gridlab.report.terminal import results_text
from gridlab.year.securing.breaches import INTACT_CASE, Breaches, Kind
from gridlab.year.securing.judge import Judge
from tests import two_bus
from tests.report.pages import Page, trace
from tests.report.test_security import HEAVY_MW, LIGHT_MW, scanned

SPARE = "7 9 0 0.2 0 0 0 0 0 0 0 -360 360;"  # out of service


@pytest.fixture(scope="module")
def heavy(tmp_path_factory):
    """It fails at 07:00 and 08:00 on the first day, and at 06:00 on the second."""
    return scanned(tmp_path_factory.mktemp("heavy"), HEAVY_MW)


def said(results, hours, summary=None):
    """With another table of hours."""
    read = reader(results)
    summary = results.summary | (summary or {})
    return verdict(summary, lambda name: hours if name == "hours.parquet" else read(name))


def test_the_page_and_the_terminal_open_with_the_verdict(heavy):
    expected = [
        "45 of 48 hours are secure, intact and after 4 outages.",
        "Of the 3 failing hours, an operator can cure none, and 3 need investment.",
        "An hour's worst trouble is most often the voltage at bus 9 (3 hours).",
        "The worst outage is 7-9:1: it causes the worst trouble in 3 hours.",
        "Of the failing hours, 67% fall between 06:00 and 08:00.",
        "Not studied: the N-1 load margin and transient stability.",
    ]
    text = Page.of(heavy).text

    assert verdict(heavy.summary, reader(heavy)) == expected
    assert results_text(heavy).splitlines()[2:8] == expected
    assert ": security and voltage stability" in text
    assert text.index("".join(expected)) < text.index("of 48 hours secure")


def test_a_year_with_no_failure_is_no_clean_bill_without_n_1(tmp_path):
    spare = two_bus.WITH_A_SECOND_UNIT.replace("mpc.branch = [", f"mpc.branch = [{SPARE}")
    results = scanned(tmp_path, LIGHT_MW, spare)
    page = Page.of(results)

    assert verdict(results.summary, reader(results))[1:] == [
        "By the criteria that were studied, no hour needs a cure or investment.",
        "Out of service in every hour: 7-9:1.",
        "Not studied: the N-1 load margin and transient stability.",
    ]
    assert page.headline("load margin after outages")["tone"] == "warning"
    assert page.row("The N-1 load margin") == ["Scan with --n-1."]
    assert page.row("7-9:1") == ["branch"]
    assert "no overload can be found: 7-9:2, 7-9:3." in page.text


def test_a_watch_list_is_not_passed_off_as_every_outage(heavy):
    security = heavy.summary["security"] | {"outages": 3000, "outages_judged": 40}

    first, *_, last = said(heavy, reader(heavy)("hours.parquet"), {"security": security})

    assert first.endswith("intact and after only 40 of the 3,000 outages.")
    assert last.startswith("Not studied: the other 2,960 outages, ")


def test_every_failing_hour_is_counted_once(heavy):
    hours = reader(heavy)("hours.parquet").assign(unstable_faults=0.0)
    hours.loc[0, ["load_margin", "cure"]] = 0.01, "operation"
    hours.loc[1, "load_margin"] = 0.02
    hours.loc[2, ["status", "secure", "cure", "load_margin"]] = (
        "infeasible",
        False,
        "investment",
        np.nan,
    )

    assert said(heavy, hours)[:5] == [
        "44 of 48 hours are secure, intact and after 4 outages.",
        "But 2 of those fail, with a load margin under 5%, so 42 pass.",
        "Of the 6 failing hours, an operator can cure 1, and 4 need investment.",
        "No cure was sought for the other 1.",
        "In 1 hour even the intact grid has no solution.",
    ]


def test_an_hour_whose_margin_was_not_found_is_owned_up_to(heavy):
    hours = reader(heavy)("hours.parquet")
    hours.loc[0, ["load_margin", "load_margin_exact"]] = np.nan, False

    assert said(heavy, hours)[-1].endswith("the load margin in 1 hour where none was found.")


def test_an_hour_fails_if_the_trip_of_a_line_is_unstable_with_no_fault(heavy):
    hours = reader(heavy)("hours.parquet")
    insecure = pd.array([True, None, *[False] * 46], "boolean")

    sentences = said(heavy, hours.assign(critical_clearing_time_insecure=insecure))

    assert sentences[1] == "But 1 of those fails, with an unstable fault, so 44 pass."


def test_a_secure_hour_that_is_short_of_margin_is_not_among_those_that_pass(heavy):
    hours = reader(heavy)("hours.parquet")
    hours.loc[0, "load_margin"] = 0.01

    page = Page.of(heavy, hours=hours)

    assert page.headline("hours secure")["strong"] == "45"
    assert "with a load margin under 5%, so 44 pass." in page.text
    assert trace(page.plots["What came of each hour"], "Passes: 44")


@pytest.mark.parametrize(
    ("fails", "words"),
    [
        (lambda t: t.month.isin([12, 1]), "100% fall from December to January."),
        (
            lambda t: (t.month == 7) & t.hour.isin([23, 0]),
            "in July, and 100% fall between 23:00 and 01:00",
        ),
        (lambda t: t.day == 1, "keep to no season or time of day"),
    ],
)
def test_when_the_trouble_lies(heavy, fails, words):
    time = pd.date_range("2021-01-01", periods=8760, freq="h")
    hours = reader(heavy)("hours.parquet").iloc[[0] * len(time)].reset_index(drop=True)

    assert words in " ".join(said(heavy, hours.assign(time=time, secure=~fails(time))))


def test_when_investment_is_needed_is_said_if_the_failing_hours_have_no_pattern(heavy):
    hours = reader(heavy)("hours.parquet").assign(secure=False, cure="operation")
    assert not any("fall" in s or "season" in s for s in said(heavy, hours))

    hours.loc[hours["time"].dt.hour.isin([18, 19]), "cure"] = "investment"
    sentence = "Of the hours that need investment, 100% fall between 18:00 and 20:00."
    assert sentence in said(heavy, hours)


@pytest.mark.parametrize("case", [INTACT_CASE, 0])
def test_every_sentence_of_the_judge_gives_up_its_names(case):
    outage, branch = "bus 5 and 6, p.u. (1)", "bus 1 is at 2.0"
    names = SimpleNamespace(name=[branch], number=[9])
    judge = SimpleNamespace(
        grid=SimpleNamespace(buses=names, branches=names, units=SimpleNamespace(name=["G 1"])),
        outages=[SimpleNamespace(name=outage)],
    )
    kinds = list(Kind)
    element = [
        -1 if kind in (Kind.RESERVE, Kind.CONTROLS_STOPPED) and case == 0 else 0 for kind in kinds
    ]
    breaches = Breaches.of(0, case, kinds, element, 0.5)

    named = named_in(pd.Series(Judge.causes(judge, breaches))).fillna("")

    after = case != INTACT_CASE
    assert named["element"].tolist() == [
        branch,
        *["bus 9"] * 4,
        "",
        "",
        "",
        "bus 9",
        "" if after else "bus 9",
        "",
    ]
    assert named["kind"].tolist() == [
        *("overload", *["voltage"] * 4, "reserve", "balance", "balance", "margin"),
        *("controls", "unsolved" * after),
    ]
    lost = [outage] * len(kinds) if after else ["G 1" * (kind == Kind.RESERVE) for kind in kinds]
    assert named["outage"].tolist() == lost
