"""A served study's present state, as one card."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID
from zoneinfo import ZoneInfo

from gridlab.errors import listing
from gridlab.report.blocks import Heading, Notice, Table
from gridlab.report.cards import Card, Link, lines_of, paragraph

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
    verdict: str
    way_to_report: str  # a line of a card


@dataclass(frozen=True, kw_only=True)
class Model:
    live: int | None
    cover: str  # sentences on whether it covers the grid
    versions: Table


@dataclass(frozen=True, kw_only=True)
class Status:
    study: str
    time_zone: str
    problems: Sequence[Matter]
    under_way: Sequence[Matter]
    has_year: bool
    last_scan: LastScan | None
    changed_since_scan: Sequence[str]  # files and settings
    next_rescan: datetime | None
    model: Model | None  # None without dynamic data


def in_zone(at: datetime, time_zone: str) -> str:
    return f"{at.astimezone(ZoneInfo(time_zone)):%Y-%m-%d %H:%M} {time_zone}"


def status_card(status: Status) -> Card:
    """What needs doing comes first. The title is all that the list of cards shows."""
    lines = [*lines_of([Heading(status.study)])]
    for matter in (*status.problems, *status.under_way):
        lines += _matter(matter)
    if not status.problems:
        lines.append(paragraph("The service has no problem with this study."))
    if status.has_year:
        lines += _scans(status)
    if model := status.model:
        live = f"Version {model.live} is live." if model.live else "No model is live."
        versions = [model.versions] * bool(model.versions.rows)
        lines += lines_of([Heading("Classifier"), f"{live} {model.cover}", *versions])
    first = [*status.problems, *status.under_way]
    return Card("status", first[0].headline if first else "Running, with no problem.", lines)


def _matter(matter: Matter) -> Iterator[str]:
    yield from lines_of([Notice(matter.headline), *matter.details[:_MOST_LINES]])
    if (more := len(matter.details) - _MOST_LINES) > 0:
        yield paragraph(f"And {more:,} more.")
    if matter.run:
        yield paragraph(Link("Open the run.", f"../../runs/flow-run/{matter.run}"))


def _scans(status: Status) -> Iterator[str]:
    yield from lines_of([Heading("Scans")])
    scan, due, zone = status.last_scan, status.next_rescan, status.time_zone
    yield paragraph(
        f"The last scan ended at {in_zone(scan.finished, zone)}." if scan else "No scan has ended.",
        f"The next re-scan is at {in_zone(due, zone)}." if due else "No re-scan is scheduled.",
    )
    if scan:
        if changed := status.changed_since_scan:
            stale = f"The verdict is from before a change of {listing(changed)}."
            yield from lines_of([Notice(stale)])
        yield paragraph(scan.verdict)
        yield scan.way_to_report
