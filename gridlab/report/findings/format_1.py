"""A scan from before hours were judged for security, and the little that can be said of it."""

from gridlab.report.blocks import Chapter, Read, Summary
from gridlab.report.findings.verdict import verdict
from gridlab.report.findings.worst import infeasible_hours, lowest_voltages
from gridlab.report.words import clock, counted


def format_1_chapter(summary: Summary, read: Read) -> Chapter:
    hours = read("hours.parquet").set_index("time")
    first, last = map(clock, hours.index[[0, -1]])
    return Chapter(
        subject="voltage stability",
        scope=f"{counted(len(hours), 'hour')}, {first} to {last}.",
        verdict=verdict(summary, read),
        headlines=[],
        findings=[*infeasible_hours(hours), lowest_voltages(hours)],
        sections=[],
    )
