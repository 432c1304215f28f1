"""A run's findings in the terminal. It is plain text, so no name can be taken for markup."""

import textwrap
from collections.abc import Iterator
from itertools import zip_longest

from gridlab.report.blocks import Brief, Bullets, Heading, Headlines, Table, in_brief
from gridlab.report.findings.chapters import chapter, reader
from gridlab.report.text import aligned, assumption_lines, results_line
from gridlab.store.results import Results

_MOST_ROWS = 5  # of a ranking
_WIDTH = 100  # past which a table's titles are folded


def results_text(results: Results) -> str:
    """Of any results that have a chapter."""
    found = chapter(results.summary, reader(results))
    verdict = [line for sentence in found.verdict for line in _wrapped(sentence)]
    blocks = [Headlines(found.headlines), *found.findings]
    for section in found.sections:
        if section.printed:
            blocks += [Heading(section.title), *section.blocks]
    lines = [line for block in in_brief(blocks) for line in _lines(block)]
    if "scenarios" in results.summary:  # a sweep's include the models that it left out
        lines += ["", *assumption_lines(results.summary["assumptions"])]
    title = f"{results.summary.get('study', 'Scan')}: {found.scope}"
    return "\n".join(
        [title, "", *verdict, *[""] * bool(verdict), *lines, "", results_line(results.folder)]
    )


def _wrapped(sentence: str) -> list[str]:
    return textwrap.wrap(sentence, _WIDTH, subsequent_indent="  ", break_on_hyphens=False)


def _lines(block: Brief) -> Iterator[str]:
    match block:
        case Headlines(items):
            rows = [row for h in items for row in ([h.figure, h.meaning], ["", h.detail]) if row[1]]
            yield from aligned(rows)
        case Heading():
            yield from ("", block)
        case Bullets(items):
            yield from (f"  - {item}" for item in items)
        case Table():
            shown = block.shortened(_MOST_ROWS)
            if shown.caption:
                yield f"  {shown.caption}"
            yield from _table(shown)
        case str():
            yield f"  {block}"


def _table(table: Table) -> list[str]:
    lines = aligned([table.titles, *table.rows], indent=4)
    if len(lines[0]) <= _WIDTH:
        return lines
    folded = [
        textwrap.wrap(title, max(map(len, [*title.split(), *cells])))
        for title, *cells in zip(table.titles, *table.rows, strict=True)
    ]
    return aligned([*zip_longest(*folded, fillvalue=""), *table.rows], indent=4)
