"""Which chapter a result gets."""

from gridlab.report.blocks import Chapter, Read, Summary
from gridlab.report.findings.classifier import classifier_chapter
from gridlab.report.findings.comparison import comparison_chapter
from gridlab.report.findings.faults import faults_chapter
from gridlab.report.findings.format_1 import format_1_chapter
from gridlab.report.findings.headroom import headroom_chapter
from gridlab.report.findings.plan import plan_chapter
from gridlab.report.findings.scan import scan_chapter
from gridlab.report.reader import Reader
from gridlab.store.results import Results

PLANNING = {"comparison": comparison_chapter, "headroom": headroom_chapter, "plan": plan_chapter}


def chapter(summary: Summary, read: Read) -> Chapter:
    for kind in PLANNING.keys() & summary.keys():
        return PLANNING[kind](summary, read)
    if "classifier" in summary:
        return classifier_chapter(summary, read)
    if summary.get("gridlab_format") == 1 and "hours.parquet" in summary["files"]:
        return format_1_chapter(summary, read)
    return scan_chapter(summary, read) if "targets" in summary else faults_chapter(summary, read)


def reader(results: Results) -> Read:
    return Reader(results)
