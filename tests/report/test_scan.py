"""The page of a scan of the two-bus study, whose margins are known in closed form."""

import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import gridlab
from gridlab.errors import InputError
from gridlab.pipeline.scan.outage_results import with_unsolved_outages
from gridlab.report.dashboard import result_cards
from gridlab.report.findings.chapters import reader
from gridlab.report.page import report_html
from gridlab.report.terminal import results_text
from gridlab.store.results import replace_results
from tests import two_bus
from tests.browser import chromium, visit
from tests.report import made_up
from tests.report.pages import HOSTILE, Page, layers, trace

# On the fourth day the clocks go back, and 02:00 comes twice.
TIME = pd.date_range("2021-10-28", periods=two_bus.HOURS, freq="h", tz="Europe/Berlin", name="time")
LOAD_MW = two_bus.LOAD_MW.set_axis(TIME)
MARGIN_PERCENT = 100 * two_bus.margin(LOAD_MW.where(LOAD_MW < two_bus.NOSE_MW))
UNDER = int((MARGIN_PERCENT < 20).sum())

OWN_TARGET = """
def stress(hour):
    if hour.time.hour == 3:
        raise KeyError("<b>no such bus</b>")
    return hour.buses.loc[9, "load_mw"]
"""
WHOLE = """
[report]
margin_criterion_percent = 20
[scan]
targets = ["load_margin"]
[[scan.user_targets]]
name = "stress"
file = "mine.py"
function = "stress"
worst = "highest"
"""
BUDGETED = f"""
[report]
margin_criterion_percent = 20
[scan]
targets = ["n1_load_margin"]
n_1 = true
budget = 0.6
[[scan.outages]]
name = '{HOSTILE}'
elements = ["7-9:2"]
"""
LINE = f"    7 9 0 {two_bus.X_PU} 0 0 0 0 0 0 1 -360 360;\n"


def scanned(folder):
    results = gridlab.scan(folder, out=folder / "out", store=folder / "store").results
    page = Page((results.folder / "report.html").read_text(encoding="utf-8"))
    printed = " ".join(results_text(results).split())
    return SimpleNamespace(results=results, page=page, printed=printed)


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    study = two_bus.write_study(folder, WHOLE, LOAD_MW)
    study.write_text(study.read_text().replace("[year]", '[year]\ntimezone = "Europe/Berlin"'))
    (folder / "mine.py").write_text(OWN_TARGET)
    return scanned(folder)


@pytest.fixture(scope="module")
def budgeted(tmp_path_factory):
    """Two parallel lines, so that the N-1 margin is that of one."""
    folder = tmp_path_factory.mktemp("budgeted")
    two_bus.write_study(folder, BUDGETED)
    (folder / "case.m").write_text(two_bus.CASE.replace(LINE, 2 * LINE))
    return scanned(folder)


def retimed(results, time):
    """The page of the same hours at other times."""
    read = reader(results)
    moved = pd.Series(time, index=read("hours.parquet")["time"])
    tables = {}
    for name in ("hours", "representatives", "worst_hours", "pv_curves"):
        table = tables[name] = read(f"{name}.parquet")
        for column in table.select_dtypes("datetimetz"):
            table[column] = moved.reindex(table[column]).array
    return Page.of(results, **tables)


def test_the_verdict_comes_first_and_provenance_last(budgeted):
    assert budgeted.page.sections == [
        *("Verdict", "What was not studied", "When", "Where", "Findings"),
        *("Margins and other targets", "Duration curves", "PV curves", "Driving features"),
        *("Representative hours", "N-1 rankings", "Assumptions and provenance"),
    ]
    assert all(note in budgeted.page.text for note in budgeted.results.summary["assumptions"])


def test_hours_under_the_criterion_are_counted_alike_everywhere(whole):
    headline = whole.page.headline("under 20%")

    assert whole.results.summary["targets"]["load_margin"]["criterion"] == {
        "margin_percent": 20,
        "hours_failing": UNDER + 1,
        "hours_under": UNDER,
        "hours_under_estimated": 0,
        "hours_perhaps_under": 0,
        "hours_with_no_margin": 1,
    }
    said = f"{UNDER + 1} hours with load margin under 20%, or with none"
    assert said in whole.printed
    assert said in next(result_cards(whole.results)).markdown
    assert f"{UNDER} found under 20%; 1 infeasible" in whole.printed
    assert (headline["strong"], headline["tone"]) == (str(UNDER + 1), "bad")
    assert "criterion" not in whole.results.summary["targets"]["stress"]


def test_overloads_of_the_intact_grid_are_among_the_findings(tmp_path):
    """By AC flow: the line carries the load's Mvar and its own too, which dispatch cannot see."""
    load_mw = two_bus.LOAD_MW.iloc[72:120]
    two_bus.write_study(tmp_path, '[scan]\ntargets = ["load_margin"]', load_mw)
    (tmp_path / "case.m").write_text(two_bus.CASE.replace("0.1 0 0 0 0", "0.1 0 380 380 380"))
    solvable_mw = load_mw.drop(two_bus.BEYOND_THE_NOSE)
    sent_mva = np.hypot(solvable_mw, two_bus.source_mvar(solvable_mw))
    over = int((sent_mva > 380).sum())

    scan = scanned(tmp_path)

    headline = scan.page.headline("overload in the intact grid, or with no solution")
    assert over > 0
    assert headline["strong"] == str(over + 1)
    assert f"{100 * sent_mva.max() / 380:.0f}%" in headline["small"]
    assert scan.page.row("7-9") == [str(over)]
    assert "leaving out 1 hour with no solution" in scan.page.text
    assert scan.results.summary["hours"]["over_rating"] == over + 1
    assert f"{over + 1} hours with an overload in the intact grid, or with no" in scan.printed
    outside = int((two_bus.vm_pu(solvable_mw) < 0.9).sum())
    assert scan.page.headline("outside 0.90")["strong"] == str(outside + 1)


def test_the_unsolved_hour_and_the_worst_hour_are_named(whole):
    worst = MARGIN_PERCENT.idxmin().isoformat(" ", "minutes")
    lowest = whole.page.headline("lowest load margin")

    assert whole.page.headline("did not solve")["strong"] == "1"
    assert whole.page.row(TIME[100].isoformat(" ", "minutes"))[0] == "420"
    assert lowest["small"] == worst
    assert float(lowest["strong"].strip("%")) == pytest.approx(MARGIN_PERCENT.min(), abs=0.05)
    assert whole.page.row(worst)[1:3] == ["nose", "9"]
    assert whole.page.headline("weakest")["strong"] == "Bus 9"


def test_the_unsolved_hour_heads_every_list_of_worst_hours(whole):
    lists = [at for at, row in enumerate(whole.page.rows) if "Vmin (p.u.)" in row]

    assert [whole.page.rows[at][1] for at in lists] == ["Load margin (%)", "stress (own units)"]
    for at in lists:
        assert whole.page.rows[at + 1][:2] == [TIME[100].isoformat(" ", "minutes"), "no solution"]


def test_a_cell_of_a_heat_map_knows_its_hour_when_the_clocks_go_back(whole):
    rows = np.reshape(whole.page.plots["Load margin"]["layout"]["meta"]["rows"], (-1, 24))

    assert rows[3, :4].tolist() == [72, 73, 74 + MARGIN_PERCENT.iloc[74:76].argmin(), 76]
    assert rows[7, 23] == -1


def test_a_transfer_margin_is_not_shown_as_a_share_of_all_load(whole):
    targets = whole.results.summary["targets"]
    transfer = targets["load_margin"] | {"direction": "transfer from 1 to 2"}
    page = Page.of(whole.results, {"targets": targets | {"load_margin": transfer}})

    assert (
        "receiving load, in a transfer from 1 to 2" in page.headline("lowest load margin")["small"]
    )
    assert "a share of the receiving areas' load" in page.text
    assert "receiving" not in whole.page.text


def test_an_infeasible_hour_counts_against_every_headline(whole):
    hours = reader(whole.results)("hours.parquet")
    hours = hours.assign(status="solved", load_margin=0.5, load_margin_exact=True, in_band=True)
    hours["load_margin_weak_buses"] = [[9]] * len(hours)
    assert Page.of(whole.results, hours=hours).headline("under 20%")["tone"] == "good"

    hours.loc[0, ["status", "reason", "load_margin"]] = "infeasible", HOSTILE, np.nan
    page = Page.of(whole.results, hours=hours)

    for meaning in ("did not solve", "under 20%", "outside 0.90"):
        assert page.headline(meaning)["strong"] == "1"
    assert page.headline("under 20%")["tone"] == page.headline("lowest load")["tone"] == "bad"
    assert page.row(TIME[0].isoformat(" ", "minutes"))[1] == HOSTILE
    assert trace(page.plots["Load margin: all hours"], "Exact")["x"][0] == 2


def test_each_hour_is_in_its_cell_of_the_local_clock(whole):
    heat_map = whole.page.plots["Load margin"]
    expected = MARGIN_PERCENT.groupby([TIME.hour, TIME.date]).min().unstack().to_numpy()
    red = next(layer for layer in heat_map["data"] if "colorscale" in layer)

    np.testing.assert_allclose(layers(heat_map, "exact"), expected, atol=0.05)
    assert np.array_equal(np.isfinite(red["z"]), expected < 20)
    assert np.argwhere(np.isfinite(layers(heat_map, "Infeasible"))).tolist() == [[3, 4]]
    assert np.argwhere(np.isfinite(layers(heat_map, "Not in the study"))).tolist() == [[23, 7]]


def test_a_stalled_margin_is_not_shown_as_exact(whole):
    hours = whole.results.table("hours.parquet").to_pandas()
    hours["load_margin_end"] = (
        hours["load_margin_end"].astype(object).mask(TIME.isin(TIME[[5]]), "stalled")
    )
    heat_map = Page.of(whole.results, hours=hours).plots["Load margin"]

    assert np.argwhere(np.isfinite(layers(heat_map, "a lower bound"))).tolist() == [[5, 0]]
    assert np.isnan(layers(heat_map, "exact")[5, 0])


def test_an_hour_with_no_margin_starts_the_duration_curve(whole):
    figure = whole.page.plots["Load margin: all hours"]
    curve = trace(figure, "Exact")

    assert list(curve["x"]) == list(range(2, two_bus.HOURS + 1))
    np.testing.assert_allclose(curve["y"], np.sort(MARGIN_PERCENT.dropna()), atol=0.05)
    assert figure["layout"]["shapes"][0]["x1"] == 1


def test_the_pv_curve_runs_from_the_operating_point_to_the_nose(whole):
    worst = MARGIN_PERCENT.idxmin()
    curve = trace(whole.page.plots[worst.isoformat(" ", "minutes")], "9")

    assert curve["y"][0] == pytest.approx(two_bus.vm_pu(LOAD_MW[worst]), abs=1e-6)
    assert curve["x"][-1] == pytest.approx(two_bus.NOSE_MW - LOAD_MW[worst], abs=0.2)


def test_a_target_whose_highest_is_worst_and_that_fails_in_some_hours(whole):
    expected = LOAD_MW[(TIME.hour != 3) & MARGIN_PERCENT.notna()]
    curve = trace(whole.page.plots["stress: all hours"], "Exact")

    np.testing.assert_allclose(curve["y"], np.sort(expected)[::-1])
    assert np.isfinite(layers(whole.page.plots["stress"], "No value"))[3].sum() == 7
    assert "No value in 7 hours: " in whole.page.text
    assert "<b>no such bus</b>" in whole.page.text


def test_estimates_are_set_apart(budgeted):
    hours = budgeted.results.table("hours.parquet").to_pandas()
    estimated = (hours["n1_load_margin"].notna() & ~hours["n1_load_margin_exact"]).to_numpy()
    heat_map = budgeted.page.plots["N-1 load margin"]
    gaps = {"estimated" in t["hovertemplate"]: t["ygap"] for t in heat_map["data"] if "z" in t}

    assert estimated.sum() > 50
    assert np.array_equal(np.isfinite(layers(heat_map, "estimated")).T.ravel(), estimated)
    assert gaps[True] > 0
    assert budgeted.page.headline("under 20%")["strong"].startswith("≈")
    assert "a worse one may be among those estimated" in budgeted.page.text


def test_an_insecure_hour_is_not_given_the_intact_grids_pv_curve(budgeted):
    insecure = two_bus.BEYOND_THE_NOSE.isoformat(" ", "minutes")

    assert budgeted.page.row(insecure)[:6] == ["insecure", HOSTILE, "1", "-", "-", "420"]
    assert insecure not in budgeted.page.plots


def test_the_ranking_of_elements_says_how_many_cases_it_cannot_see(budgeted):
    """One line cannot carry the hour that is beyond its nose."""
    assert budgeted.results.summary["n_1"]["cases_unsolved"] == 1
    for text in (budgeted.page.text, budgeted.printed):
        assert "Buses in the cases that solved (1 did not)" in text


def test_the_terminal_needs_no_plotly_no_jinja_and_no_engine(budgeted):
    script = (
        "import sys, pathlib; from gridlab.report.terminal import Results, results_text; "
        "results_text(Results.open(pathlib.Path(sys.argv[1]))); print(*sys.modules)"
    )
    command = [sys.executable, "-c", script, budgeted.results.folder]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()

    assert "gridlab.report.terminal" in loaded
    assert not {"plotly", "jinja2", "numba", "torch", "gridlab.study"} & set(loaded)


def test_an_estimate_is_withdrawn_where_an_outage_has_no_solution(budgeted):
    hours = budgeted.results.table("hours.parquet").to_pandas()
    missed = hours.index[hours["n1_load_margin_low"].notna()][0]
    names = [["A1"] * int(row == missed) for row in hours.index]

    mended = with_unsolved_outages(hours, hours[["time"]].assign(unsolved_outages=names))

    hour = mended.loc[missed].rename(lambda column: column.removeprefix("n1_load_margin"))
    assert hour[["", "_low", "_high"]].isna().all()
    assert hour[["_insecure", "_exact", "_unsolved_outages"]].tolist() == [True, True, ["A1"]]
    pd.testing.assert_frame_equal(mended.drop(missed), hours.drop(missed))


def test_several_years_get_a_map_each(whole):
    page = retimed(whole.results, pd.date_range("2030-01-01", periods=two_bus.HOURS, freq="73h"))
    maps = [page.plots[f"Load margin, {year}"] for year in (2030, 2031)]

    drawn = np.concatenate([layers(heat_map, "exact").T.ravel() for heat_map in maps])
    np.testing.assert_allclose(drawn[np.isfinite(drawn)], MARGIN_PERCENT.dropna(), atol=0.05)
    assert maps[0]["layout"]["coloraxis"] == maps[1]["layout"]["coloraxis"]


def test_many_years_are_one_map_of_the_worst(whole):
    time = [pd.Timestamp(2030 + k // 24, 3, 1, k % 24) for k in range(two_bus.HOURS)]
    heat_map = retimed(whole.results, time).plots["Load margin, the worst of 2030 to 2037"]

    expected = MARGIN_PERCENT.to_numpy().reshape(-1, 24).min(axis=0)  # NaN if one is infeasible
    np.testing.assert_allclose(layers(heat_map, "exact")[:, 0], expected, atol=0.05)


def test_a_year_with_no_margin_at_all_has_nothing_that_looks_safe(whole):
    read = reader(whole.results)
    hours = read("hours.parquet").assign(status="infeasible", load_margin=np.nan, stress=np.nan)
    nothing = {name: read(f"{name}.parquet").head(0) for name in ("worst_hours", "pv_curves")}

    page = Page.of(whole.results, hours=hours, **nothing)

    assert {
        headline["tone"]
        for headline in page.headlines
        if headline["strong"] not in ("Not checked", "Not studied")
    } == {"bad"}
    assert page.headline("under 20%")["strong"] == str(two_bus.HOURS)
    assert "Load margin: no hour has a value" in page.text


def test_three_hours_with_no_margin_scanned_and_one_with_no_load(tmp_path):
    load_mw = pd.Series([300.0, 150.0, 0.0], index=two_bus.TIME[:3])
    study = two_bus.write_study(tmp_path, '[scan]\ntargets = ["qv_sigma_min"]', load_mw)
    study.write_text(study.read_text().replace("[year]", "[year]\ncheck_scale = false"))

    page = scanned(tmp_path).page

    assert page.headline("margin criterion")["strong"] == "Not scanned"
    least = float(page.headline("lowest Q-V")["strong"].removesuffix(" p.u."))
    assert least == pytest.approx(two_bus.qv_sigma_min(300), rel=1e-3)
    assert "2021-03-01 00:00" in page.plots
    assert "2021-03-01 02:00" not in page.plots  # nothing to raise, and so no PV curve


def test_a_criterion_given_as_a_fraction_is_refused(tmp_path):
    two_bus.write_study(tmp_path, "[report]\nmargin_criterion_percent = 0.05")
    with pytest.raises(InputError, match="margin_criterion_percent is in percent"):
        scanned(tmp_path)


def test_a_users_own_report_is_not_overwritten(tmp_path):
    two_bus.write_study(tmp_path)
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "report.html").write_text("mine")

    with pytest.raises(InputError, match=r"report\.html is in the way"):
        scanned(tmp_path)
    assert (tmp_path / "out" / "report.html").read_text() == "mine"


def test_a_whole_pipelines_page_in_a_browser(budgeted, tmp_path):
    summary, tables = made_up.sweep()
    faults = replace_results(tmp_path / "faults", tables.items(), summary)
    summary, tables = made_up.classifier()
    html = report_html(summary, tables.__getitem__, scan=budgeted.results, faults=faults)
    (path := tmp_path / "report.html").write_text(html, encoding="utf-8")

    with chromium() as browser, visit(browser, path.as_uri()) as seen:
        page = seen.page
        page.wait_for_selector("body.drawn")
        plots = page.locator(".plot")
        titles = plots.evaluate_all("all => all.map(plot => plot.querySelector('.xtitle'))")
        to_cloud = plots.evaluate_all("all => all.map(plot => plot._context.showSendToCloud)")

        assert page.title().startswith(HOSTILE)
        assert page.locator("h2").all_inner_texts()[-4:-1] == [
            *("Fault sweep", "Classifier scores", "Training")
        ]
        assert len(titles) > 15
        assert all(titles)
        assert not any(to_cloud)
        assert page.locator(".ytick text").all_text_contents().count(HOSTILE) == 1
        assert f"The worst outage is {HOSTILE}:" in page.locator(".verdict").inner_text()
        assert f"adversarial, {HOSTILE}" in page.locator(".legendtext").all_text_contents()
        assert page.locator("img, a:not(nav a)").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert seen.errors == []
    assert seen.requests == [path.as_uri()]
