"""The look that all plots share. The colours stay apart for colour-blind readers, and in grey."""

from collections.abc import Sequence
from html import escape
from typing import Any

from plotly import graph_objects as go
from plotly.basedatatypes import BaseTraceType

INK, GREY, RED, AMBER, BLUE = "#1c2430", "#8a929c", "#b2182b", "#d98a00", "#2166ac"
PURPLE = "#46245e"  # an hour with no value
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555")
DASHES = ("solid", "dash", "dot", "dashdot", "longdash")

_AXIS = {
    "automargin": True,
    "gridcolor": "#e8ebef",
    "linecolor": GREY,
    "ticks": "outside",
    "tickcolor": GREY,
    "zeroline": False,
    "separatethousands": True,
    "exponentformat": "e",
    "minexponent": 6,
    "title": {"standoff": 8},
}
_LOOK = {
    "colorway": COLOURS,
    "font": {"family": "system-ui, sans-serif", "size": 12, "color": INK},
    "hoverlabel": {"align": "left", "namelength": -1},
    "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"},
    "margin": {"l": 60, "r": 20, "t": 16, "b": 45},
    "xaxis": _AXIS,
    "yaxis": _AXIS,
}


def chart(
    traces: Sequence[BaseTraceType], *, x: str, y: str, height: int = 320, **layout: Any
) -> go.Figure:
    """`x` and `y` are the axes' titles, with their units."""
    titles = {"xaxis_title_text": label(x), "yaxis_title_text": label(y)}
    figure = go.Figure(traces, {"template": {"layout": _LOOK}, "height": height})
    return figure.update_layout(**titles, **layout)


def styled(figure: go.Figure, height: int = 430) -> go.Figure:
    """The same look for a figure made elsewhere, such as one of subplots."""
    figure.layout.template = {"layout": _LOOK}
    return figure.update_layout(height=height)


def label(name: object) -> str:
    """A name as Plotly should show it. Plotly reads tags, links among them, in any text.

    An axis of names also needs `type="category"`, or "26-27" may be taken for a date.
    """
    return escape(str(name), quote=False).replace("%{", "%&#123;")


def ranked_bars(
    names: Sequence[object], bars: Sequence[go.Bar], *, x: str, **layout: Any
) -> go.Figure:
    """Stacked bars with the first name on top. Each of `bars` has an `x` for every name."""
    shown = [label(name) for name in names]
    traces = [bar.update(y=shown, orientation="h") for bar in bars]
    rows = {
        "type": "category",
        "autorange": "reversed",
        "ticks": "",
        "ticklabelstandoff": 4,
        "dtick": 1,
        "showgrid": False,
    }
    height = 90 + 20 * len(names) + 24 * (len(bars) > 1)
    stacked = {"barmode": "stack", "legend_traceorder": "normal"}
    return chart(traces, x=x, y="", height=height, yaxis=rows, **stacked, **layout)
