"""A scan's page in a real browser, as a planner uses it, against the tables beside it."""

import csv
import shlex
from contextlib import contextmanager
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import gridlab
from gridlab.api.results import Scan
from gridlab.grid.read import read_grid
from gridlab.pipeline.scan import workflow
from gridlab.pipeline.scan.plan import plan_scan
from gridlab.pipeline.work import Workers
from gridlab.report.words import clock
from gridlab.study.load import study_from
from gridlab.study.sample import write_sample_study
from gridlab.study.source import find_study
from tests import command, two_bus
from tests.browser import chromium, visit
from tests.report.pages import HOSTILE

QUICK = {"pretraining_epochs": 1, "supervised_epochs": 2, "representatives": 8}
expect.set_options(timeout=60_000)  # so that a fault ends the test; it measures nothing


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@contextmanager
def opened(browser, scan):
    address = (scan.results.folder / "report.html").as_uri()
    with visit(browser, address) as seen:
        seen.page.wait_for_selector("body.drawn")
        yield SimpleNamespace(
            page=seen.page, panel=seen.page.locator("dialog"), scan=scan, seen=seen
        )
    assert seen.errors == []
    assert seen.requests == [address]


def days_of(folder, name, hours, data=None, **sections):
    study = study_from(find_study(name, data=data, sections={"reduction": QUICK, **sections}))
    study = replace(study, series=study.series[hours])
    plan = plan_scan(study, store=folder / "store", out=folder / "out")
    return Scan(workflow.scan(plan, Workers("cpu")))


@pytest.fixture(scope="module", params=["sample", "rts-gmlc"])
def loaded(request, browser, shared, tmp_path_factory):
    """Two days with failing hours: the sample without a line and a unit, and a hot July."""
    folder, scan = tmp_path_factory.mktemp("days"), {"targets": ["load_margin"], "n_1": True}
    if request.param == "sample":
        write_sample_study(folder)
        sections = {"scan": scan | {"faults": True}, "grid": {"out_of_service": ["26-27", "G32"]}}
        scanned = days_of(folder, folder, slice(48), **sections)
    else:
        july = slice(24 * 211, 24 * 213)
        scanned = days_of(folder, "rts-gmlc", july, shared("data/rts-gmlc"), scan=scan)
    with opened(browser, scanned) as report:
        yield report


@pytest.fixture
def report(loaded):
    yield loaded
    if loaded.panel.is_visible():
        loaded.panel.get_by_role("button", name="Close").click()
    assert loaded.seen.errors == []


def search(report, words):
    report.page.get_by_role("combobox", name="Find").fill(words)
    report.page.keyboard.press("Enter")
    return report.panel.locator("h2").inner_text()


def table(within, caption):
    return within.locator(".table", has=within.page.locator("caption", has_text=caption)).first


def column(holder, title):
    at = holder.locator("th").all_text_contents().index(title) + 1
    return holder.locator(f"td:nth-child({at})").all_text_contents()


def saved(holder):
    """The table's CSV file."""
    with holder.page.expect_download() as download:
        holder.get_by_role("button", name="Save as CSV").click()
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        return pd.DataFrame(csv.DictReader(file))


def names(cells):
    return [cell.removeprefix("'") for cell in cells]


def facts(panel):
    """The first of each title."""
    pairs = zip(*(panel.locator(tag).all_text_contents() for tag in ("dt", "dd")), strict=True)
    return dict(reversed(list(pairs)))


def most_troubled(scan):
    return scan.table("violations")["time"].value_counts().sort_index().idxmax()


@pytest.mark.parametrize("title", ["What came of each hour", "N-1 load margin"])
def test_a_click_on_a_heat_map_opens_that_hour(report, title):
    heading = report.page.get_by_role("heading", name=title, exact=True)
    figure = report.page.locator("figure", has=heading)
    cells = figure.locator(".nsewdrag")
    cells.scroll_into_view_if_needed()
    box = cells.bounding_box()

    at = box["x"] + 0.75 * box["width"], box["y"] + 15.5 / 24 * box["height"]
    report.page.mouse.move(*at)
    expect(figure.locator(".hovertext")).to_contain_text("15:00")
    report.page.mouse.click(*at)

    expect(report.panel.locator("h2")).to_have_text(clock(report.scan.hours.index[24 + 15]))


def test_an_hour_shows_what_the_results_hold(report):
    scan, panel, time = report.scan, report.panel, most_troubled(report.scan)
    hour, units = scan.hours.loc[time], scan.states("units", time)
    outages, violations, actions = (
        rows[rows["time"] == time] for rows in map(scan.table, ("outages", "violations", "actions"))
    )
    failing = outages[outages["severity"] != 0]

    assert search(report, clock(time)) == clock(time)

    shown = facts(panel)
    assert shown["Load (MW)"] == f"{hour['load_mw']:,.0f}"
    for title, kinds in ("Wind (MW)", ["wind"]), ("Sun (MW)", ["solar", "rooftop", "csp"]):
        made_mw = units["p_mw"][units["kind"].isin(kinds)].sum()
        assert float(shown[title].replace(",", "")) == pytest.approx(made_mw, abs=0.6)
    assert shown["Weak buses"] == ", ".join(map(str, hour["load_margin_weak_buses"]))
    assert set(names(saved(table(panel, "Units online"))["Unit"])) == set(
        units["unit"][units["online"]]
    )
    listed = saved(table(panel, "Failing outages"))
    assert sorted(names(listed["Outage"])) == sorted(failing["outage"])
    assert (
        names(listed["Outage"])[0]
        == scan.table("outage_hours").set_index("time").at[time, "worst_outage"]
    )
    assert len(saved(table(panel, "Violations"))) == len(violations)
    done = saved(table(panel, "What the operator did"))
    assert sorted(names(done["Element"])) == sorted(actions["element"])


def test_an_hour_lists_its_cure_and_its_failing_faults(report):
    scan, cures = report.scan, report.scan.table("cures")
    time = cures["time"].iloc[0]
    search(report, clock(time))
    expect(report.panel.locator(".outcome")).to_have_text("An operator can cure it")
    assert len(saved(table(report.panel, "What would cure it"))) == (cures["time"] == time).sum()
    report.page.keyboard.press("Escape")

    if "unstable_faults" in scan.hours:
        time, faults = scan.hours["unstable_faults"].idxmax(), scan.table("faults")
        unstable = faults[(faults["time"] == time) & (faults["label"] == 0)]
        search(report, clock(time))
        lines = names(saved(table(report.panel, "Failing faults"))["Line"])
        assert sorted(lines[: len(unstable)]) == sorted(unstable["line"]) != []


def test_an_hour_that_fails_by_a_fault_alone_shows_its_line_and_its_limits(browser, tmp_path):
    settings = {"targets": ["unstable_faults"]}
    scan = days_of(tmp_path, "ieee39", slice(8), scan=settings)
    limits, faults = scan.table("stability_limits"), scan.table("faults")
    time = limits["time"][scan.hours["secure"][limits["time"]].to_numpy()].iloc[0]
    unstable = set(faults["line"][(faults["time"] == time) & (faults["label"] == 0)])
    worst = next(line for line in scan.table("fault_ranking")["line"] if line in unstable)

    with opened(browser, scan) as report:
        assert report.page.title() == "ieee39: security and transient stability"
        search(report, clock(time))
        shown = saved(table(report.panel, "Limits that keep it stable"))
        marked = report.panel.locator(".line:has(.fault) title").all_text_contents()
        assert facts(report.panel)["Worst trouble"] == "an unstable fault"
        assert report.panel.locator("h4").inner_text() == f"Around {worst}"

    own = limits[limits["time"] == time]
    assert shown["Element"].tolist() == own["element"].tolist()
    np.testing.assert_allclose(shown["Limit (MW)"].astype(float), own["limit_mw"], atol=0.5)
    assert {title.split(": ")[0] for title in marked} == unstable


def test_an_hours_command_exports_it(report, monkeypatch):
    time = most_troubled(report.scan)
    search(report, clock(time))
    program, *words = shlex.split(report.panel.locator("code").inner_text())
    monkeypatch.chdir(report.scan.results.folder)

    assert (program, command.gridlab(*words).code) == ("gridlab", 0)
    lowest = read_grid(report.scan.results.folder / words[-1]).buses.vm_pu.min()
    assert lowest == pytest.approx(report.scan.hours.at[time, "vm_min_pu"], abs=1e-4)


def test_the_hours_are_filtered_sorted_and_saved(report):
    hours, listed = report.scan.hours, table(report.page.locator("body"), "Hours")
    unsolved = hours["n1_load_margin_insecure"].eq(True)
    assert set(column(listed, "Hour")[: unsolved.sum()]) <= set(map(clock, hours.index[unsolved]))

    report.page.get_by_label("Outcome").select_option("Needs investment")
    for _ in ("ascending", "descending"):
        listed.get_by_role("button", name="Load (MW)").click()

    expected = hours.loc[hours["cure"].isin(["investment"]), "load_mw"].sort_values(ascending=False)
    np.testing.assert_allclose(saved(listed)["Load (MW)"].astype(float), expected, atol=0.5)
    listed.get_by_role("button", name="Show more").click()
    assert len(column(listed, "Hour")) == len(expected)
    listed.locator("td button").first.click()
    expect(report.panel.locator("h2")).to_have_text(clock(expected.index[0]))


def test_a_bus_a_branch_and_an_outage_are_found_with_their_years(report):
    scan, panel = report.scan, report.panel
    caused = scan.table("violations").query("cause != 'existing'")
    overloads = caused["kind"] == "overload"
    bus, branch = (caused["element"][rows].mode()[0] for rows in (~overloads, overloads))
    buses, branches = scan.states("buses"), scan.states("branches")
    vm_pu = buses[buses["bus"] == int(bus[4:])].set_index("time")["vm_pu"]
    loading = branches[branches["branch"] == branch].set_index("time")["loading_percent"]

    for words, name, title, extreme in [
        (bus[4:], bus, "Lowest voltage, intact", f"{vm_pu.min():.3f} p.u. at "),
        (branch.lower(), branch, "Highest loading, intact", f"{loading.max():.0f}% at "),
    ]:
        assert search(report, words) == name
        hours = caused["time"][caused["element"] == name].nunique()
        assert facts(panel)["In violation because of an outage"].startswith(f"{hours} hour")
        assert facts(panel)[title].startswith(extreme)
        expect(panel.locator(".plot .plot-container")).to_have_count(2)
        report.page.keyboard.press("Escape")

    worst = scan.table("outage_ranking").iloc[0]
    assert search(report, worst["outage"]) == worst["outage"]
    assert "Its loss ranks 1 of" in panel.inner_text()
    assert facts(panel)["Its loss fails the criteria"].startswith(
        f"{worst['hours_in_violation']} hour"
    )
    panel.locator("td button").first.click()
    expect(table(panel, "Failing outages")).to_be_visible()
    panel.get_by_role("button", name="Back").click()
    expect(panel.locator("h2")).to_have_text(worst["outage"])


def test_a_search_that_finds_nothing_says_so(report):
    report.page.get_by_role("combobox", name="Find").fill("no such (thing")
    report.page.keyboard.press("Enter")

    expect(report.page.locator("search [role=status]")).to_contain_text("Nothing has that name")
    expect(report.panel).to_be_hidden()


def test_the_picture_marks_the_trouble_and_opens_it(report):
    scan, picture = report.scan, report.page.locator("[data-widget=grid]")
    buses, ranking = (
        scan.results.table("case/grid/buses.parquet").to_pandas(),
        scan.table("element_ranking"),
    )
    overloaded = ranking["element"][ranking["kind"] == "overload"]
    marked = [
        title.split(": ")[0] for title in picture.locator(".line.limit title").all_text_contents()
    ]
    x, y = np.transpose(
        picture.locator(".dot").evaluate_all(
            "all => all.map(d => [d.cx, d.cy].map(v => v.baseVal.value))"
        )
    )

    assert set(marked) == {*overloaded, *scan.hours["branches_over_rating"].explode().dropna()}
    assert len(x) == len(buses)
    assert np.sort(np.hypot(x - x[:, None], y - y[:, None]), axis=1)[:, 1].min() > 20
    if buses["x"].notna().all():  # east is to the right, and north is up
        assert np.corrcoef(x, buses["x"])[0, 1] > 0.98
        assert np.corrcoef(y, buses["y"])[0, 1] < -0.98
    else:
        assert "laid out automatically" in picture.inner_text()
        assert picture.locator(".line.out title").text_content().startswith("26-27: ")
    picture.locator(".outage", has=report.page.locator("text", has_text="1")).first.focus()
    report.page.keyboard.press("Enter")
    expect(report.panel.locator("h2")).to_have_text(scan.table("outage_ranking")["outage"][0])


def test_the_keyboard_alone_opens_an_hour_and_comes_back(report):
    page, times = report.page, [clock(time) for time in report.scan.hours.index]
    heat_map = page.get_by_role("application").first
    page.get_by_role("link", name="When").press("Enter")
    page.keyboard.press("Tab")
    expect(heat_map).to_be_focused()

    for key in ["ArrowLeft", *["ArrowUp"] * 24, "ArrowRight", "ArrowDown", "Enter"]:
        page.keyboard.press(key)
    expect(report.panel.locator("h2")).to_have_text(times[25])
    for key in ["Tab", "Tab", "Enter", "Enter"]:  # to Later, which keeps the focus
        page.keyboard.press(key)
    expect(report.panel.locator("h2")).to_have_text(times[27])
    page.keyboard.press("Escape")
    expect(heat_map).to_be_focused()


def test_the_page_and_an_open_hour_print_without_their_tools(report):
    page = report.page
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    page.emulate_media(media="print")
    try:
        assert page.locator("nav:visible, .tools button:visible").count() == 0
        expect(page.locator("section .picture")).to_be_visible()
        page.locator("td button").last.dispatch_event("click")
        expect(report.panel.locator("dl").first).to_be_visible()
        assert page.locator("section:visible").count() == 0
    finally:
        page.emulate_media(media="screen")


def test_a_large_grid_is_drawn_only_around_its_trouble(browser, tmp_path):
    """A chain of 200 buses, whose far end is the weakest."""
    buses = [f"{k} {3 if k == 1 else 1} 0.5 0.1 0 0 2 1 0 230 1 1.1 0.9" for k in range(1, 201)]
    lines = [f"{k} {k + 1} 0 0.001 0 0 0 0 0 0 1 -360 360" for k in range(1, 200)]
    scan = '[scan]\ntargets = ["load_margin"]\noutages = ["20-21"]'
    study = two_bus.write_study(tmp_path, scan, two_bus.LOAD_MW[:6] / 3)
    study.with_name("case.m").write_text(
        "function mpc = chain\nmpc.version = '2';\nmpc.baseMVA = 100;\n"
        f"mpc.bus = [{';'.join(buses)}];\n"
        f"mpc.gen = [1 100 0 900 -900 1 100 1 900 0];\nmpc.branch = [{';'.join(lines)}];\n"
    )

    with opened(browser, gridlab.scan(study, out=tmp_path / "out")) as report:
        last = report.page.locator("[data-widget=grid] figure").last
        assert last.locator("h4").inner_text() == "Around bus 200"
        assert set(last.locator(".bus text").all_text_contents()) == set(map(str, range(173, 201)))
        assert search(report, "100-101") == "100-101"
        assert "Its loss is not among the study's outages." in report.panel.inner_text()


def test_names_stay_text_in_the_panel_the_picture_and_csv(browser, tmp_path):
    formulas, dates = ["=1+1", '@a,"b"'], ["2-3", "007"]
    case = two_bus.WITH_A_SECOND_UNIT.replace(
        "'cheap'; '<b>dear</b>'", "'{}'; '{}'".format(*formulas)
    )
    case += (
        "mpc.branch_name = {{'{}'; '{}'}};\n".format(*dates)
        + f"mpc.bus_name = {{'a'; '{HOSTILE}'}};"
    )
    outages = f"[[scan.outages]]\nname = '{HOSTILE}'\nelements = ['2-3']\n"
    outages += "".join(f"[[scan.outages]]\nelements = ['{name}']\n" for name in dates)
    settings = f'[scan]\ntargets = ["load_margin"]\nn_1 = true\n{outages}'
    study = two_bus.write_study(tmp_path, settings, two_bus.LOAD_MW[96:104])
    study.with_name("case.m").write_text(case)

    with opened(browser, gridlab.scan(study, out=tmp_path / "out")) as report:
        page, panel = report.page, report.panel
        assert search(report, "onerror") == HOSTILE
        panel.locator("td button").first.click()
        assert set(saved(table(panel, "Failing outages"))["Outage"]) == {HOSTILE, "'2-3", "'007"}
        assert set(saved(table(panel, "Units online"))["Unit"]) == {f"'{f}" for f in formulas}
        assert page.locator("img, a:not(nav a)").count() == 0
        page.keyboard.press("Escape")

        hours = table(page.locator("body"), "Hours")
        for _ in ("ascending", "descending"):
            hours.get_by_role("button", name="Load margin (%)", exact=True).click()
            assert column(hours, "Hour")[0] == clock(two_bus.BEYOND_THE_NOSE)
        hours.locator("td button").first.click()
        assert "An hour with no solution has no case to export." in panel.inner_text()
        assert "Failing outages" not in panel.inner_text()
