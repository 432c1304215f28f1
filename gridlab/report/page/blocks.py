"""A page that opens offline, and the blocks that it is made of.

Every `str` is escaped on its way in, so a user's names stay text. Only `Markup` is taken as HTML.
"""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from plotly import graph_objects as go
from plotly.io.json import to_json_plotly
from plotly.offline import get_plotlyjs

Tone = Literal["bad", "warning", "good", "plain"]

_TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_FIGURE = re.compile(r"(?:[-+−≥≤≈ ]*\d[\d,.e+-]*%?(?: ± [\d.]+%?)?|-)")
_SHORT = 22  # characters, which is a time with its offset; such a cell is kept on one line


@dataclass(frozen=True)
class Section:
    """A titled part of a page, listed in its contents. A plain `str` in it is a paragraph."""

    title: str
    blocks: Iterable[str]


@dataclass(frozen=True)
class Card:
    """One finding: a figure in large type, what it counts, and the small print."""

    figure: str
    meaning: str
    detail: str = ""
    tone: Tone = "plain"


def render_page(
    title: str, sections: Sequence[Section], *, subtitle: str = "", warning: str = ""
) -> str:
    """`warning` stands out above everything else."""
    return _TEMPLATES.get_template("page.html").render(
        title=title,
        subtitle=subtitle,
        warning=warning,
        sections=sections,
        plotly=Markup(get_plotlyjs()),
    )


def heading(text: str) -> Markup:
    return Markup("<h3>{}</h3>").format(text)


def notice(text: str) -> Markup:
    """A paragraph that the reader must not miss."""
    return Markup('<p class="notice">{}</p>').format(text)


def bullets(items: Iterable[str]) -> Markup:
    return Markup("<ul>{}</ul>").format(Markup().join(map(Markup("<li>{}</li>").format, items)))


def side_by_side(*blocks: Markup, columns: Literal[2, 3] = 2) -> Markup:
    return Markup('<div class="columns-{}">{}</div>').format(columns, Markup().join(blocks))


def cards(findings: Sequence[Card]) -> Markup:
    """In rows of even length."""
    rows = math.ceil(len(findings) / (5 if len(findings) == 5 else 4))
    return _render("cards.html", cards=findings, across=math.ceil(len(findings) / rows))


def table(cells: pd.DataFrame, caption: str = "", *, index: bool = False) -> Markup:
    """Of cells that are text already. A column of figures is set flush right."""
    names = [", ".join(name) if isinstance(name, tuple) else name for name in cells.columns]
    columns = [cells.iloc[:, k].fillna("-").astype(str).tolist() for k in range(len(names))]
    if index:
        names, columns = [cells.index.name or "", *names], [list(map(str, cells.index)), *columns]
    kinds = list(map(_kind, columns))
    rows = list(zip(*columns, strict=True))
    return _render("table.html", caption=caption, names=names, kinds=kinds, rows=rows)


def plot(figure: go.Figure, caption: str = "", *, title: str = "") -> Markup:
    """Of a figure from `charts.styled`, whose users' names went through `charts.label`."""
    drawing = to_json_plotly(figure.to_dict())  # writes "<" as \u003c, so it cannot end the script
    return _render(
        "plot.html",
        drawing=Markup(drawing),
        height=figure.layout.height,
        caption=caption,
        title=title,
    )


def _kind(column: list[str]) -> str:
    if all(map(_FIGURE.fullmatch, column)):
        return "figures"
    return "words short" if max(map(len, column)) <= _SHORT else "words"


def _render(template: str, **values: Any) -> Markup:
    return Markup(_TEMPLATES.get_template(template).render(values))
