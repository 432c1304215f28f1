"""What the three workflows' results have in common."""

from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import Any

from gridlab.errors import InputError
from gridlab.pipeline.scan.plan import ScanPlan
from gridlab.report import REPORT_FILE
from gridlab.report.findings.chapters import reader
from gridlab.report.page import report_html
from gridlab.store.results import SUMMARY, ResultFiles, Results, check_destination


def check_out(out: Path, kind: str, files: Iterable[str]) -> Path:
    """Results of another kind are not replaced. `kind` is a key of the summary."""
    check_destination(out, [*files, REPORT_FILE])
    if (out / SUMMARY).is_file() and kind not in Results.open(out).summary:
        raise InputError(f"{out} holds results of another kind. Choose another --out.")
    return out.resolve()


def with_report(files: ResultFiles) -> ResultFiles:
    return chain(files, [(REPORT_FILE, lambda found: report_html(found.summary, reader(found)))])


def about(scan: ScanPlan, assumptions: Iterable[str], record: dict[str, Any]) -> dict[str, Any]:
    """For the summary of what was found from a scan's hours."""
    stated = [*assumptions, *scan.provenance["assumptions"]]
    return {
        "study": scan.name,
        **scan.provenance,
        "assumptions": stated,
        "seed": scan.seed,
        **record,
    }
