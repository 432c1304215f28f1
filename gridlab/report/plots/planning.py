"""Several years' duration curves in one plot, and any figure of each hour as a heat map."""

from collections.abc import Mapping
from itertools import cycle

import numpy as np
import pandas as pd

from gridlab.report.blocks import Figure
from gridlab.report.plots.canvas import Canvas, placed
from gridlab.report.plots.charts import BLUE, DASHES, RED, chart, label

_POINTS = 600  # of a curve
_DIVERGING = [[0, RED], [0.5, "#f7f7f7"], [1, BLUE]]
_RISING = [[0, RED], [0.15, "#f0a03c"], [0.4, "#fbdf9c"], [1, "#6ea9d3"]]


def duration_lines(
    values: Mapping[str, pd.Series],
    axis: str,
    *,
    worst: str = "lowest",
    weights: pd.Series | None = None,
) -> Figure:
    """Hours with no value come first, as a gap. `weights` are the hours that each stands for."""
    traces = []
    for (name, own), dash in zip(values.items(), cycle(DASHES), strict=False):
        own = own.sort_values(ascending=worst == "lowest", na_position="first", kind="stable")
        hours = (
            np.arange(len(own)) + 1 if weights is None else weights[own.index].cumsum().to_numpy()
        )
        kept = np.unique(np.linspace(0, len(own) - 1, _POINTS).round().astype(int))
        line = {
            "x": hours[kept],
            "y": own.to_numpy()[kept],
            "mode": "lines",
            "line": {"dash": dash},
        }
        traces.append(line | {"name": label(name)})
    return chart(
        traces, x="Hours at this value or worse", y=axis, showlegend=True, margin={"t": 50}
    )


def value_map(values: pd.Series, axis: str, *, better: int | None = None) -> Figure:
    """By time. For a change, `better` is the sign of one for the better, which is blue."""
    cells = placed(pd.DatetimeIndex(values.index)).assign(value=values.to_numpy())
    canvas = Canvas(cells.sort_values("value", ascending=better != -1, kind="stable"))
    known = canvas.cells["value"].notna()
    canvas.paint(canvas.cells[known], f"{label(axis)}: %{{z:.4g}}", None, key="")
    if not known.all():
        canvas.paint(canvas.cells[~known], "No value", "#000000", key="No value")
    most = float(
        np.nan_to_num(values.abs().quantile(0.99)) or np.nan_to_num(values.abs().max()) or 1
    )
    scale = {"colorscale": _RISING, "cmin": 0, "cmax": most}
    if better:
        scale = {"colorscale": _DIVERGING, "reversescale": better < 0, "cmin": -most, "cmax": most}
    bar = {"title": {"text": label(axis), "side": "right"}, "thickness": 12, "outlinewidth": 0}
    return canvas.figure(coloraxis=scale | {"colorbar": bar})


def label_map(labels: pd.Series, colours: Mapping[str, str]) -> Figure:
    """By time. Where hours share a cell, the label that comes first in `colours` shows."""
    order = pd.Categorical(labels, list(colours)).codes
    cells = placed(pd.DatetimeIndex(labels.index)).assign(label=labels.to_numpy())
    canvas, counts = Canvas(cells.iloc[np.argsort(order, kind="stable")]), labels.value_counts()
    for name, colour in colours.items():
        if name in counts:
            rows = canvas.cells[canvas.cells["label"] == name]
            canvas.paint(rows, name, colour, key=f"{name}: {counts[name]:,}")
    return canvas.figure()
