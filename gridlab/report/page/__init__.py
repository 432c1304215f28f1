"""report.html: the findings of a run first, then the evidence, and last how it was come by."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from gridlab.report.page.blocks import Section, cards, render_page
from gridlab.report.page.chapter import Chapter, Run
from gridlab.report.page.classifier import classifier_chapter
from gridlab.report.page.faults import faults_chapter
from gridlab.report.page.provenance import provenance_section, synthetic_warning
from gridlab.report.page.scan import scan_chapter
from gridlab.store.results import Results


def report_html(
    summary: dict[str, Any],
    table: Callable[[str], pd.DataFrame],
    *,
    scan: Results | None = None,
    faults: Results | None = None,
) -> str:
    """The page of a scan, a fault sweep or a classifier. `table` reads a file of it by name.

    `scan` and `faults` are the results that it was made from, to be shown on the same page.
    """
    runs = [*(Run.of(results) for results in (scan, faults) if results), Run(summary, table)]
    summaries = [run.summary for run in runs]
    chapters = [_chapter(run) for run in runs]
    findings = [
        cards([card for chapter in chapters for card in chapter.cards]),
        *(block for chapter in chapters for block in chapter.findings),
    ]
    return render_page(
        f"{summary['study']}: {' and '.join(dict.fromkeys(c.subject for c in chapters))}",
        [
            Section("Findings", findings),
            *(section for chapter in chapters for section in chapter.sections),
            provenance_section(*summaries),
        ],
        subtitle=" ".join(chapter.scope for chapter in chapters),
        warning=synthetic_warning(*summaries),
    )


def _chapter(run: Run) -> Chapter:
    if "classifier" in run.summary:
        return classifier_chapter(run)
    return scan_chapter(run) if "targets" in run.summary else faults_chapter(run)
