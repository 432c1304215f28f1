"""What a scan did not study, so that silence is never read as a clean bill."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pandas as pd

from gridlab.report.blocks import Block, Headline, Read, Summary, table
from gridlab.report.criterion import Standing
from gridlab.report.outcome import CLEARING, FAULTS, judged
from gridlab.report.target import TargetYear
from gridlab.report.words import counted, listed

_HOURS_A_YEAR = 8760
_SHOWN = 10


class Gap(NamedTuple):
    subject: str  # as inside a sentence
    remedy: str


def left_out(summary: Summary, years: Sequence[TargetYear]) -> Iterator[Gap]:
    """The gaps that could change the verdict on the hours that were scanned."""
    security, targets, scan = summary["security"], summary["targets"], summary["settings"]["scan"]
    if unjudged := security["outages"] - security["outages_judged"]:
        yield Gap(f"the other {counted(unjudged, 'outage')}", "Scan with --n-1.")
    if scan["outages"] or scan["contingencies"]:
        yield Gap("outages that the study does not list", "Add them to scan.outages.")
    if scan["monitor"] or scan["monitored"]:
        yield Gap("elements that are not monitored after outages", "Add them to scan.monitor.")
    if not targets.keys() & {"load_margin", "n1_load_margin"}:
        yield Gap("the load margin", "Scan with --target load_margin.")
    if "n1_load_margin" not in targets:
        yield Gap("the N-1 load margin", "Scan with --n-1.")
    if FAULTS not in targets:
        timed = "whether faults are cleared within the critical clearing time"
        yield Gap(timed if CLEARING in targets else "transient stability", "Scan with --faults.")
    for year in judged(years):
        if year.estimated:
            hours = counted(year.estimated, "hour")
            yield Gap(f"the exact {year.quantity.words} in {hours}", "Scan with --budget 1.")
        if failed := year.count(Standing.FAILED):
            subject = f"the {year.quantity.words} in {counted(failed, 'hour')} where none was found"
            yield Gap(subject, "See the reasons under Findings.")


def out_of_service(read: Read) -> pd.DataFrame:
    """The `name` and `kind` of each, whether the case or the study takes it out."""
    branches, units = (read(f"case/grid/{name}.parquet") for name in ("branches", "units"))
    lines = [(name, "branch") for name in branches["name"][~branches["in_service"]]]
    machines = [(name, "unit") for name in units["name"][~units["available"]]]
    return pd.DataFrame(lines + machines, columns=["name", "kind"])


def without_n_1(summary: Summary) -> Iterator[Headline]:
    if "n1_load_margin" not in summary["targets"]:
        detail = "An outage may leave far less margin. Scan with --n-1."
        yield Headline("Not studied", "the load margin after outages", detail, "warning")


def not_studied(summary: Summary, read: Read, years: Sequence[TargetYear]) -> Iterator[Block]:
    gaps = [*left_out(summary, years), *_beyond(summary)]
    subjects = [gap.subject[0].upper() + gap.subject[1:] for gap in gaps]
    if gaps:
        yield table({"Not studied": subjects, "To study it": [gap.remedy for gap in gaps]})
    if (out := out_of_service(read)).empty:
        yield "No branch or unit is out of service."
    else:
        cells = {"Element": out["name"], "Kind": out["kind"]}
        yield table(cells, "Out of service in every hour", total=len(out), shown=_SHOWN)
    branches = read("case/grid/branches.parquet").query("in_service")
    if len(unrated := branches["name"][branches["rating_mva"] == float("inf")].tolist()):
        yield f"Branches with no rating, on which no overload can be found: {listed(unrated)}."


def _beyond(summary: Summary) -> Iterator[Gap]:
    """The gaps that lie outside the verdict."""
    if "n_1" not in summary:
        yield Gap("each outage's violations, beyond an hour's worst", "Scan with --n-1.")
    if "n_1_1" not in summary:
        yield Gap("a second outage after a first", "List scan.first_outages, and scan with --n-1.")
    if (hours := summary["hours"]["total"]) < _HOURS_A_YEAR:
        yield Gap(f"the rest of a year, beyond {counted(hours, 'hour')}", "Give a year's series.")
