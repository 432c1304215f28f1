"""Duration curves: the hours from the worst to the best, those with no value first."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from gridlab.report.blocks import (
    Block,
    Explanation,
    Figure,
    Plot,
    SideBySide,
)
from gridlab.report.criterion import Standing
from gridlab.report.plots.charts import BLUE, INK, PURPLE, RED, Trace, chart
from gridlab.report.target import TargetYear
from gridlab.report.words import counted

_POINTS = 600  # of a curve, which is more than a plot has pixels across
_WORST_SHARE = 0.1


def duration_curves(years: Sequence[TargetYear]) -> Iterator[Block]:
    yield Explanation(
        "Hours are sorted from the worst to the best. Those with no value count as the worst."
    )
    if any(year.detail("low").notna().any() for year in years):
        yield Explanation(
            "The band runs from the curve with every estimate at the low end of its 90% interval "
            "to the curve with every estimate at the high end."
        )
    for year in years:
        if not (valued := int(year.value.count())):
            yield f"{year.title}: no hour has a value."
            continue
        worst = math.ceil(_WORST_SHARE * valued)
        part = f"The worst {counted(worst, 'hour')}" + " with a value" * year.value.hasnans
        whole = Plot(_curve(year, valued, whole=True), title=f"{year.title}: all hours")
        yield SideBySide([whole, Plot(_curve(year, worst, whole=False), title=part)])


def _curve(year: TargetYear, count: int, *, whole: bool) -> Figure:
    """The first `count` of the hours that have a value."""
    missing = int(year.value.isna().sum())
    value = _worst_first(year, year.value)[:count]
    rank = np.arange(missing, missing + count) + 1
    exact = (year.standing[value.index] == Standing.EXACT).to_numpy()
    kept = _thinned(np.arange(count))
    hover = f"%{{x:,}} hours: %{{y:{year.quantity.style}}}<extra></extra>"

    def points(rows: np.ndarray, name: str, **look: object) -> Trace:
        y = value.to_numpy()[rows]
        return {"x": rank[rows], "y": y, "name": name, "hovertemplate": hover, **look}

    dots = {"mode": "markers", "marker": {"color": INK, "size": 3.5}}
    if exact.all():
        traces = [points(kept, "Exact", **(dots if count < 30 else {"line": {"color": BLUE}}))]
    else:
        traces = [
            *_band(year, rank[kept], kept),
            points(kept, "With estimates", mode="lines", line={"color": BLUE, "dash": "dot"}),
        ]
        if not whole:  # over the whole year they would run together into a line
            traces.append(points(_thinned(np.flatnonzero(exact)), "Exact", **dots))
    if year.is_margin:
        criterion, line = year.criterion_percent, {"color": RED, "dash": "dash", "width": 1.2}
        level = {"x": [0, rank[-1] + 1], "y": [criterion] * 2, "mode": "lines", "line": line}
        traces.append(level | {"name": f"{criterion:g}% criterion", "hoverinfo": "skip"})
    span = {"type": "rect", "x0": 0, "x1": missing, "y0": 0, "y1": 1, "yref": "paper"}
    look = {"fillcolor": PURPLE, "opacity": 0.8, "line": {"color": PURPLE}, "layer": "below"}
    no_value = span | look | {"name": "No value", "showlegend": True}
    return chart(
        traces,
        x="Hours at this value or worse",
        y=year.axis,
        height=290,
        xaxis={"range": [0 if whole else missing, rank[-1] + max(0.5, count / 100)]},
        yaxis={"rangemode": "tozero" if year.is_margin else "normal"},
        shapes=[no_value] if missing and whole else [],
        showlegend=True,
        legend={"traceorder": "normal"},
        margin={"t": 30},
    )


def _band(year: TargetYear, rank: np.ndarray, kept: np.ndarray) -> list[Trace]:
    """None where the estimates have no intervals, or unbounded ones."""
    ends = [year.shown(year.detail(end)) for end in ("low", "high")]
    if ends[0].isna().all() or any(np.isinf(end).any() for end in ends):
        return []
    low, high = (_worst_first(year, end.fillna(year.value)).to_numpy()[kept] for end in ends)
    outline = {"x": np.r_[rank, rank[::-1]], "y": np.r_[low, high[::-1]]}
    look = {"mode": "none", "fill": "toself", "fillcolor": "rgba(33, 102, 172, 0.18)"}
    return [{"showlegend": False, "hoverinfo": "skip", **outline, **look}]


def _worst_first(year: TargetYear, values: pd.Series) -> pd.Series:
    """Of the hours that have a value."""
    return values[year.value.notna()].sort_values(ascending=year.sign > 0, kind="stable")


def _thinned(rows: np.ndarray) -> np.ndarray:
    """Evenly spaced, with the first and the last."""
    return rows[np.linspace(0, len(rows) - 1, min(len(rows), _POINTS)).round().astype(int)]
