"""A run's findings as cards for the dashboard. They stay true: none speaks of the present."""

import os
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import urlencode

from gridlab.report import REPORT_FILE, REPORTS_PATH
from gridlab.report.blocks import Block, Heading, Headlines, Notice, Table
from gridlab.report.cards import Card, Link, image, lines_of, paragraph
from gridlab.report.findings.changes import rescan_blocks
from gridlab.report.findings.chapters import PLANNING, chapter, reader
from gridlab.report.findings.classifier import gate_blocks, score_blocks
from gridlab.report.findings.outages import outage_sections
from gridlab.report.findings.provenance import synthetic_warning
from gridlab.report.findings.verdict import verdict
from gridlab.report.plots.year_plot import year_plot
from gridlab.report.target import target_years
from gridlab.store.results import Results


def result_cards(results: Results, *, linked: bool = True) -> Iterator[Card]:
    """The papers' studies have none.

    `linked` is whether the dashboard's server can show the report.
    """
    summary, read = results.summary, reader(results)
    if not summary.keys() & {"targets", "scenarios", "classifier", *PLANNING}:
        return
    found = chapter(summary, read)
    headlines = Headlines(found.headlines)

    def card(kind: str, title: str, lines: Iterable[str]) -> Card:
        opening = filter(None, [f"{summary['study']}: {found.scope}", synthetic_warning(summary)])
        return Card(kind, title, [*map(paragraph, opening), *lines, way_to_report(results, linked)])

    if "classifier" in summary:
        version = f"Version {summary['classifier']['version']}"
        decision = "passed" if summary["gate"]["passed"] else "failed"
        scores = [headlines, *score_blocks(summary)]
        yield card("model-scores", f"{version}'s scores", lines_of(scores))
        yield card("gate", f"{version} {decision} the gate", lines_of(gate_blocks(summary)))
    elif kind := next((kind for kind in PLANNING if kind in summary), None):
        yield card(kind, f"The {kind}", [paragraph(*found.verdict), *lines_of(found.findings)])
    elif "targets" in summary:
        years, said = target_years(summary, read("hours.parquet")), verdict(summary, read)
        yield card("worst-hours", "The worst hours", lines_of([headlines, *found.findings]))
        yield card("verdict", "The verdict, and the report", [paragraph(*said)])
        plots = (image(year_plot(year), f"{year.title} over the year") for year in years)
        yield card("year", "The year's plot", plots)
        if sections := outage_sections(summary, read):
            blocks = [block for part in sections for block in (Heading(part.title), *part.blocks)]
            yield card("outages", "The worst outages", lines_of(blocks))
    else:
        blocks = [headlines, *found.sections[0].blocks]
        yield card("faults", "The faults' outcomes", lines_of(blocks))


def scan_verdict(scan: Results) -> str:
    return " ".join(verdict(scan.summary, reader(scan)))


def report_address(results: Results) -> str:
    """With its checksum, since later results in the same folder must not pass for these."""
    folder = urlencode({"folder": os.fsencode(results.folder.resolve())})
    return f"{REPORTS_PATH}/{results.summary['files'].get(REPORT_FILE)}?{folder}"


def way_to_report(results: Results, linked: bool) -> str:
    where = f"The results are in {results.folder}"
    if linked:
        return paragraph(Link("Open the report.", report_address(results)), where)
    return paragraph(f"{where}. For the report, open {REPORT_FILE} there.")


def changes_card(changes: dict[str, Any]) -> Card:
    """From what `record_changes` returns."""
    lines = list(lines_of(rescan_blocks(changes)))
    return Card("changes", "What changed since the last re-scan", lines)


def update_card(
    study: str, change: str, outcome: str, error: Exception | None, versions: Table
) -> Card:
    """`change` says why there was an update, and `outcome` which model it left live."""
    blocks: list[Block] = [f"{study}: {change}", Notice(outcome), *str(error or "").splitlines()]
    blocks += [versions] * bool(versions.rows)
    title = "Why the update failed" if error else "What changed, and the new model"
    return Card("update", title, list(lines_of(blocks)))
