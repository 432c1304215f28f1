"""Findings as plain data. All text in them is only text, so a user's names can go anywhere."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self, TypeAlias

import pandas as pd

Tone = Literal["bad", "warning", "good", "plain"]
Figure = dict[str, Any]  # `data` and `layout`, as plotly.js takes them
Summary = dict[str, Any]
Read = Callable[[str], pd.DataFrame]  # a table of the results, by its file's name

MOST_ROWS = 1000  # of one table on a page


@dataclass(frozen=True)
class Headline:
    """One finding: a figure, what it counts, and the small print."""

    figure: str
    meaning: str
    detail: str = ""
    tone: Tone = "plain"


@dataclass(frozen=True)
class Headlines:
    items: Sequence[Headline]


class Heading(str):
    """A title within a section."""


class Explanation(str):
    """A paragraph on how to read what follows. Only the page has room for it."""


class Notice(str):
    """A paragraph that the reader must not miss."""


class Widget(str):
    """A place that the page's scripts fill: "hours" or "grid"."""


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]


class Verdict(Bullets):
    """The sentences that open a page."""


@dataclass(frozen=True)
class Table:
    """Its cells are text already, and each column's title has its unit."""

    titles: Sequence[str]
    rows: Sequence[Sequence[str]]
    subject: str = ""
    total: int | None = None  # the length of the list, if these are only its first rows
    more: Sequence[Sequence[str]] = ()  # the rows that follow, which the page shows on request

    @property
    def caption(self) -> str:
        if self.total is None or self.total == len(self.rows):
            return self.subject
        return f"{self.subject}: the first {len(self.rows)} of {self.total:,}"

    def shortened(self, rows: int) -> Self:
        """Only a table that says how long its list is may be cut."""
        return self if self.total is None else replace(self, rows=self.rows[:rows])


@dataclass(frozen=True)
class Plot:
    """Of a figure from `plots.charts`."""

    figure: Figure
    caption: str = ""
    title: str = ""


@dataclass(frozen=True)
class SideBySide:
    plots: Sequence[Plot]
    across: Literal[2, 3] = 2


Brief: TypeAlias = str | Headlines | Bullets | Table  # a plain `str` is a paragraph
Block: TypeAlias = Brief | Plot | SideBySide


@dataclass(frozen=True)
class Section:
    """A titled part of a page. Its blocks may be made only as they are read, and so once."""

    title: str
    blocks: Iterable[Block]
    printed: bool = False  # whether the terminal shows it too


@dataclass(frozen=True, kw_only=True)
class Chapter:
    """All that is said of one scan, fault sweep or classifier."""

    subject: str  # for the title, with commas between several
    scope: str  # a sentence on what was studied
    verdict: Sequence[str] = ()
    headlines: Sequence[Headline]
    overview: Sequence[Section] = ()  # between the headlines and the findings
    findings: Iterable[Block] = ()
    sections: Sequence[Section]


def table(
    cells: Any,
    subject: str = "",
    *,
    index: bool = False,
    total: int | None = None,
    shown: int = MOST_ROWS,
) -> Table:
    """From a DataFrame, a dict of columns or a list of dicts. A missing cell is a dash."""
    frame = pd.DataFrame(cells).head(MOST_ROWS).astype(object)
    titles = [", ".join(name) if isinstance(name, tuple) else name for name in frame.columns]
    rows = frame.where(frame.notna(), "-").astype(str).to_numpy().tolist()
    if index:
        titles = [frame.index.name or "", *titles]
        rows = [[str(name), *row] for name, row in zip(frame.index, rows, strict=True)]
    return Table(titles, rows[:shown], subject, total, rows[shown:])


def in_brief(blocks: Iterable[Block]) -> list[Brief]:
    """Without the plots and explanations, or the headings that had nothing else under them."""
    kept = [b for b in blocks if not isinstance(b, Explanation | Widget | Plot | SideBySide)]
    return [
        block
        for block, following in zip(kept, [*kept[1:], Heading("")], strict=False)
        if not (isinstance(block, Heading) and isinstance(following, Heading))
    ]
