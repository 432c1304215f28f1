"""A served study's present state, as one card."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Self
from uuid import UUID
from zoneinfo import ZoneInfo

from gridlab.errors import listing
from gridlab.report.blocks import Notice, Table
from gridlab.report.cards import Card, Link, heading, lines_of, paragraph, stacked
from gridlab.report.dashboard import scan_verdict, way_to_report
from gridlab.report.findings.chapters import reader
from gridlab.report.outcome import failing
from gridlab.report.target import target_years
from gridlab.report.words import counted
from gridlab.store.results import Results

_MOST_LINES = 12  # of one problem


@dataclass(frozen=True)
class Matter:
    """A problem, or a run under way. Its headline is gridlab's own words."""

    headline: str
    details: Sequence[str] = ()
    run: UUID | None = None


@dataclass(frozen=True, kw_only=True)
class LastScan:
    finished: datetime
    hours: int
    hours_failing: int | None  # format 1 does not say
    verdict: str
    way_to_report: str  # a line of a card

    @classmethod
    def of(cls, scan: Results, *, linked: bool) -> Self:
        summary, hours = scan.summary, reader(scan)("hours.parquet")
        fails = failing(target_years(summary, hours)) if "security" in summary else None
        return cls(
            finished=datetime.fromisoformat(summary["finished"]),
            hours=len(hours),
            hours_failing=None if fails is None else int(fails.sum()),
            verdict=scan_verdict(scan),
            way_to_report=way_to_report(scan, linked),
        )


@dataclass(frozen=True, kw_only=True)
class Model:
    live: int | None
    covers: bool | None  # None while the study cannot be read
    versions: Table


@dataclass(frozen=True, kw_only=True)
class Status:
    study: str
    at: datetime
    time_zone: str
    problems: Sequence[Matter]
    under_way: Sequence[Matter]
    has_year: bool
    last_scan: LastScan | None
    changed_since_scan: Sequence[str] | None  # files and settings; None while they cannot be read
    next_rescan: datetime | None
    model: Model | None  # None without dynamic data


def in_zone(at: datetime, time_zone: str) -> str:
    return f"{at.astimezone(ZoneInfo(time_zone)):%Y-%m-%d %H:%M} {time_zone}"


def status_card(status: Status, artifact: UUID) -> Card:
    """What needs doing comes first. `artifact` is the card's own id."""
    lines = [heading(status.study), paragraph(f"As of {in_zone(status.at, status.time_zone)}.")]
    for matter in (*status.problems, *status.under_way):
        lines += _matter(matter)
    if status.has_year:
        lines += _scans(status)
    if status.model:
        lines += _classifier(status.model)
    itself = Link("Open the card.", f"../artifact/{artifact}")
    return Card("status", stacked(*_at_a_glance(status), itself), lines)


def _at_a_glance(status: Status) -> Iterator[str]:
    """All that the list of cards shows, in lines of 35 characters or so."""
    matters, zone = [*status.problems, *status.under_way], ZoneInfo(status.time_zone)
    yield matters[0].headline if matters else "Served, with no problem."
    if (scan := status.last_scan) and scan.hours_failing is not None:
        found = f"{scan.hours_failing:,} of {counted(scan.hours, 'hour')} fail"
        yield f"Last scan: {found if status.changed_since_scan == [] else 'before an edit'}."
    if status.has_year:
        due = status.next_rescan
        yield f"Next re-scan: {due.astimezone(zone).date() if due else 'none'}."
    if model := status.model:
        yield f"Live model: {f'version {model.live}' if model.live else 'none'}."


def _matter(matter: Matter) -> Iterator[str]:
    yield from lines_of([Notice(matter.headline), *matter.details[:_MOST_LINES]])
    if (more := len(matter.details) - _MOST_LINES) > 0:
        yield paragraph(f"And {more:,} more.")
    if matter.run:
        yield paragraph(Link("Open the run.", f"../../runs/flow-run/{matter.run}"))


def _scans(status: Status) -> Iterator[str]:
    yield heading("Scans")
    scan, due, zone = status.last_scan, status.next_rescan, status.time_zone
    yield paragraph(
        f"The last scan ended at {in_zone(scan.finished, zone)}." if scan else "No scan to show.",
        f"The next re-scan is at {in_zone(due, zone)}." if due else "No re-scan is scheduled.",
    )
    if scan:
        if changed := status.changed_since_scan:
            stale = f"The verdict is from before a change of {listing(changed)}."
            yield from lines_of([Notice(stale)])
        elif changed is None:
            yield from lines_of([Notice("The verdict is from before the mistake.")])
        yield paragraph(scan.verdict)
        yield scan.way_to_report


def _classifier(model: Model) -> Iterator[str]:
    yield heading("Classifier")
    if not model.live:
        yield paragraph("No model is live.")
    elif model.covers is None:
        unknown = "Whether it covers the grid is not known until the mistake is put right."
        yield paragraph(f"Version {model.live} is live.", unknown)
    else:
        cover = "and covers" if model.covers else "but does not cover"
        yield paragraph(f"Version {model.live} is live, {cover} the grid as it now is.")
    if model.versions.rows and model.covers is not None:
        yield from lines_of([model.versions])
