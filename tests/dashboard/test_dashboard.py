"""What a planner and an on-call engineer see, as two studies go through a year in the service.

Each step is a fixture that follows the one before, and takes both studies along.
"""

import re
from contextlib import ExitStack
from datetime import timedelta
from urllib.parse import urlencode

import pandas as pd
import pytest

from gridlab.store.files import checksum
from gridlab.store.results import Results
from tests.browser import visit
from tests.command import gridlab
from tests.dashboard.conftest import MONTH
from tests.dashboard.studies import HOURS
from tests.service.test_serve import ask
from tests.waiting import wait_until

step = pytest.fixture(scope="module")
RAW = re.compile(r"\b[a-z]+_[a-z_]+\b(?!\.)|\b(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{6,}\b|Traceback")


def results(service, study, kind):
    return Results.open(max((service.folder / "results" / study.name / kind).iterdir()))


def told(service, run):
    return wait_until(lambda: [m["text"] for m in service.told if run["name"] in m["text"]])[-1]


@step
def held(service):
    """The first updates cannot get past their faults while this is open."""
    with ExitStack() as locks:
        for study in service:
            locks.enter_context(service.models(study).learning(waiting=lambda: None))
        yield locks


def test_an_update_shows_its_progress_on_the_run_that_was_started(service, held, study, dashboard):
    card = dashboard.status(study.stem, "The update is under way", "No model is live")
    (run,) = wait_until(lambda: service.runs("update", study))
    logs = {"flow_run_id": {"any_": [run["id"]]}}
    wait_until(lambda: "Another run is training" in str(ask(service.api, "logs/filter", logs=logs)))
    card.get_by_role("link", name="Open the run").click()

    dashboard.tab("Artifacts", "done: Simulate faults")
    dashboard.tab("Logs", "Schedule the units: done.")
    assert service.runs("update", study)[0]["state_name"] == "Running"


@step
def trained(service, held):
    held.close()
    return service.ended("update", 1)


@step
def rescanned(service, trained):
    assert {run["state_name"] for run in trained.values()} == {"Completed"}
    for study in service:
        deployment = service.deployment("rescan", study)["id"]
        service.api.post(f"deployments/{deployment}/create_flow_run", json={}).raise_for_status()
    return service.ended("rescan", 1)


def test_a_rescan_has_its_progress_its_verdict_and_its_report(service, rescanned, study, dashboard):
    scan = results(service, study, "rescans")
    secure = pd.read_parquet(scan.folder / "hours.parquet")["secure"].sum()
    verdict = f"{secure} of {HOURS} hours"
    dashboard.run(rescanned[study.name])

    dashboard.tab("Details", verdict)
    dashboard.tab("Task Runs", "Evaluate hours: load margin")
    dashboard.tab("Artifacts", "1 of 1 done")
    card = dashboard.card("The verdict, and the report")
    assert verdict in card.inner_text()
    assert card.inner_text().startswith(f"{study.name}: ")
    assert card.locator("a, code").all_inner_texts() == ["Open the report."]
    report = dashboard.open_report(card)
    assert report.evaluate("origin") == "null"  # so it cannot read the login
    report.reload()  # with a ticket that has been used
    assert study.name in report.locator("h1").inner_text()


def test_cards_and_tasks_are_in_words(service, rescanned, trained, study, dashboard):
    runs = {"id": {"any_": [rescanned[study.name]["id"], trained[study.name]["id"]]}}
    tasks = ask(service.api, "task_runs/filter", flow_runs=runs)
    assert {"Publish results", "Rank features: load margin"} <= {task["name"] for task in tasks}
    assert RAW.findall(" ".join(task["name"] for task in tasks)) == []

    dashboard.run(trained[study.name])
    assert RAW.findall(dashboard.tab("Artifacts", f"{study.stem}-gate")) == []
    for title, words in {
        "The worst hours": "Load margin (%)",
        "The faults' outcomes": "of the faults are unstable",
        "Version 1's scores": "False alarms",
    }.items():
        text = dashboard.card(title).inner_text().partition("The results are in")[0]
        assert words in text
        assert RAW.findall(text) == []
        dashboard.page.go_back()
    plot = dashboard.card("The year's plot").locator("img")
    assert plot.evaluate("image => image.decode().then(() => image.naturalWidth)") > 0


def test_the_studys_card_has_its_present_state(service, rescanned, study, dashboard):
    folder = results(service, study, "rescans").folder
    dashboard.status(
        study.stem,
        study.name,
        rescanned[study.name]["state"]["message"].partition(".")[0],
        f"next re-scan is at {MONTH:%Y-%m}-15 02:30 Asia/Kathmandu",
        "Version 1 is live, and covers the grid",
        folder.name,
    )
    card = dashboard.first_page(study.stem, "Served, with no problem.")
    assert card.locator("strong").all_inner_texts() == []  # no problem, and nothing out of date
    assert card.locator("a, code").all_inner_texts() == ["Open the report."]


def test_only_reports_are_served_and_only_with_the_login(service, rescanned, browser, tmp_path):
    scan = results(service, service.studies["sample"], "rescans")
    sha, other = (scan.summary["files"][name] for name in ("report.html", "hours.parquet"))
    link = f"/reports/{sha}?{urlencode({'folder': scan.folder})}"

    def is_shown(ticket):
        return "<h1" in service.api.get(f"{service.address}{link}&ticket={ticket}", auth=None).text

    for login in (None, ("admin", "wrong")):
        assert service.api.post(link, auth=login).status_code == 401
    ticket = service.api.post(link).json()
    assert [is_shown(shown) for shown in ("", "wrong", ticket, ticket)] == [
        False,
        False,
        True,
        False,
    ]

    (tmp_path / "report.html").write_text("not gridlab's")
    for wanted, folder in [(other, scan.folder), (checksum(tmp_path / "report.html"), tmp_path)]:
        assert (
            service.api.post(f"/reports/{wanted}", params={"folder": str(folder)}).status_code
            == 404
        )
    (tmp_path / "summary.json").write_bytes((scan.folder / "summary.json").read_bytes())
    assert service.api.post(f"/reports/{sha}", params={"folder": str(tmp_path)}).status_code == 404

    with visit(browser, f"{service.address}{link}") as stranger:
        stranger.page.get_by_role("link", name="Log in to the dashboard").wait_for()


@step
def rescheduled(service, rescanned):
    month = MONTH - timedelta(days=60)
    service.save(cron=f"0 4 1 {month.month} *")
    return month


def test_the_next_rescan_follows_the_schedule_and_a_pause(service, rescheduled, study, dashboard):
    dashboard.status(study.stem, f"next re-scan is at {rescheduled:%Y-%m}-01 04:00 Asia/Kathmandu")
    deployment = service.deployment("rescan", study)["id"]
    (run,) = wait_until(lambda: service.coming(study))
    assert (
        run["expected_start_time"][:7] == f"{rescheduled.replace(day=1) - timedelta(days=1):%Y-%m}"
    )
    if study is service.studies["sample"]:
        ask(service.api, f"flow_runs/{run['id']}/set_state", state={"type": "CANCELLED"})
        dashboard.status(
            study.stem, f"next re-scan is at {rescheduled.year + 1}-{rescheduled:%m}-01"
        )
    else:
        service.api.post(f"deployments/{deployment}/pause_deployment").raise_for_status()
        dashboard.status(study.stem, "No re-scan is scheduled")


@step
def cleared(service, rescheduled):
    service.save(cron="")
    for study in service:
        wait_until(lambda study=study: not service.deployment("rescan", study)["schedules"])


def test_with_no_schedule_there_is_no_next_rescan(service, cleared, study, dashboard):
    dashboard.status(study.stem, "No re-scan is scheduled")
    wait_until(lambda: not service.coming(study))
    deployment = service.deployment("rescan", study)["id"]
    dashboard.page.goto(f"{service.address}/v2/deployments/deployment/{deployment}")
    dashboard.tab("Upcoming", "No runs found")
    dashboard.tab("Description")
    dashboard.page.get_by_role("link", name="The study's present state").click()
    dashboard.page.get_by_text("Served, with no problem.").wait_for()


@step
def mistyped(service, cleared):
    service.save(target="load_margn")
    return service.ended("check", 1)


def test_a_mistake_fails_with_its_file_line_and_remedy(service, mistyped, study, dashboard):
    line = study.file.read_text().splitlines().index('targets = ["load_margn"]') + 1
    place, remedy = f"{study.file}, line {line}: ", "must be among critical_clearing_time"
    run = mistyped[study.name]

    dashboard.status(study.stem, "The study has a mistake", place, remedy)
    dashboard.run(run)
    assert "Traceback" not in dashboard.tab("Logs", place, "Finished in state Failed")
    assert told(service, run).startswith(f"check {study.name}: Failed. {place}")


@step
def broken(service, mistyped):
    """A line goes out while the load has a word in it."""
    for study in service:
        load = study.file.with_name("load.csv")
        study.load = load.read_text()
        load.write_text(
            re.sub(r"(?<= 05:00,)[\d.]+|(?<= 05:00:00,)[\d.]+", "high", study.load, count=1)
        )
        study.save(target="load_margin", out=[study.line])
    return service.ended("update", 2)


def test_an_update_fails_on_a_broken_series(service, broken, study, dashboard):
    assert broken[study.name]["state_name"] == "Failed"
    words = "The last update failed", "load.csv", "high", "does not cover the grid"
    dashboard.status(study.stem, *words, f"branch {study.line}", "before a change of load.csv")


@step
def mended(service, broken):
    for study in service:
        study.file.with_name("load.csv").write_text(study.load)
    return service.ended("update", 3)


def test_once_it_is_mended_the_update_names_the_line_its_scores_and_the_live_version(
    service, mended, study, dashboard
):
    run, scores = mended[study.name], results(service, study, "updates").summary["test"]
    assert run["state_name"] == "Completed"
    dashboard.run(run)
    card = dashboard.card("What changed, and the new model")

    for said in (card.inner_text(), run["state"]["message"]):
        assert f"Since version 1, branch {study.line} has been taken out." in said
        assert "Version 2 went live, in place of version 1." in said
    version, status, knows, cases, accuracy, *_ = card.locator("td").all_inner_texts()
    assert (version, status, knows, int(cases)) == ("2", "live", "yes", scores["cases"])
    assert float(accuracy.rstrip("%")) == pytest.approx(100 * scores["accuracy"], abs=0.05)


@step
def rolled_back(service, mended):
    for study in service:
        outcome = gridlab("tsa", "rollback", study.file, "--store", service.folder / ".gridlab")
        assert outcome.code == 0, outcome.err


def test_after_a_rollback_the_live_version_is_shown(service, rolled_back, study, dashboard):
    card = dashboard.status(study.stem, "Version 1 is live", "was rolled back", "does not cover")
    rows = [row.split("\t")[:3] for row in card.locator("tbody tr").all_inner_texts()]
    assert rows == [["2", "rolled back", "yes"], ["1", "live", "no"]]
    others = ask(service.api, "artifacts/filter", artifacts={"key": {"like_": study.stem}})
    assert [card["key"] for card in others if "is live" in card["data"]] == [f"{study.stem}-status"]


@step
def refused(service, rolled_back):
    """No model can be shown to miss so few faults, with so few to show it on."""
    service.save(miss_rate=0.0001)
    return service.ended("update", 4)


def test_a_refused_model_gives_its_failed_checks_and_what_to_do(service, refused, study, dashboard):
    run = refused[study.name]
    checks = results(service, study, "updates").summary["gate"]["checks"]
    failed = [check["check"] for check in checks if not check["passed"]]
    words = *failed, "Version 1 stays live", "tsa.extra_cases"
    assert failed
    dashboard.run(run)

    assert "Traceback" not in dashboard.tab("Logs")
    logs = ask(service.api, "logs/filter", logs={"flow_run_id": {"any_": [run["id"]]}})
    assert "Traceback" not in str(logs)
    why = dashboard.card("Why the update failed").inner_text()
    assert [word for word in words if word not in why] == []
    dashboard.page.go_back()
    gate = dashboard.card("Version 3 failed the gate").inner_text()
    assert "FAILED" in gate
    assert RAW.findall(gate.partition("The results are in")[0]) == []
    dashboard.status(study.stem, "The last update failed", *words)
    wait_until(lambda: all(word in told(service, run) for word in words))
    assert len(service.runs("update", study)) == 4
