"""The year as days by hours of the day. A cell that holds several hours shows the worst."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from gridlab.report.blocks import (
    Block,
    Explanation,
    Figure,
    Plot,
)
from gridlab.report.criterion import Standing
from gridlab.report.outcome import Outcome, judged, outcomes, worst_first
from gridlab.report.plots.canvas import Canvas, placed
from gridlab.report.plots.charts import PURPLE, RED, label
from gridlab.report.target import TargetYear

_SCALE = ["#f0a03c", "#fbdf9c", "#e3eef0", "#a9d0e6", "#6ea9d3"]  # from the worst value to the best
_NO_VALUE = {  # the worst first
    Standing.INFEASIBLE: ("Infeasible", "#000000"),
    Standing.INSECURE: ("Insecure", PURPLE),
    Standing.FAILED: ("No value", "#d01c8b"),
    Standing.ESTIMATED_INSECURE: ("Estimated insecure", PURPLE),
}
OUTCOME_COLOURS = {
    Outcome.UNSOLVED: "#000000",
    Outcome.INVESTMENT: RED,
    Outcome.UNSEARCHED: "#9970ab",
    Outcome.OPERATION: "#f0a03c",
    Outcome.PASSES: "#cfe3f1",
}
_LONGEST_MAP = pd.Timedelta(days=400)
_MOST_YEARS = 4  # more are laid on top of one another
_LEAP_YEAR = 2000


def outcome_maps(years: Sequence[TargetYear], ranked: pd.Index) -> Iterator[Block]:
    time = years[0].hours.index
    yield Explanation(
        f"Each cell is an hour{f', on the clock of {time.tz}' if time.tz else ''}. Click one to "
        "open it, or Tab to the map and use the arrow keys and Enter. Drag to zoom in."
    )
    outcome = outcomes(years).to_numpy()
    cells = placed(time).assign(outcome=outcome).iloc[worst_first(years, ranked)]
    notes = []
    if (outcome == Outcome.UNSOLVED).any():
        notes.append("An hour with no solution is counted only as that, whatever would cure it.")
    if (years[0].hours["secure"] & (outcome != Outcome.PASSES)).any():
        notes.append("A secure hour passes only if it is short of neither margin nor stability.")
    if any(year.estimated for year in judged(years)):
        notes.append("Under this scan's budget, some hours pass or fail by an estimate.")
    for period, own in _periods(cells):
        canvas, counts = Canvas(own), own["outcome"].value_counts()
        for name, colour in OUTCOME_COLOURS.items():
            if name in counts:
                rows = canvas.cells[canvas.cells["outcome"] == name]
                canvas.paint(rows, name, colour, key=f"{name}: {counts[name]:,}")
        yield Plot(canvas.figure(), " ".join(notes), title=f"What came of each hour{period}")


def heat_maps(years: Sequence[TargetYear]) -> Iterator[Block]:
    yield Explanation(
        "Each cell is an hour, which a click opens. An hour with no value has a colour of its own."
    )
    for year in years:
        caption = "Solid cells are exact, and striped ones are estimates." if year.estimated else ""
        for period, cells in _periods(_cells(year)):
            yield Plot(_heat_map(year, cells), caption, title=year.title + period)


def _cells(year: TargetYear) -> pd.DataFrame:
    """A row for each hour, the worst first."""
    order = {standing: place for place, standing in enumerate(_NO_VALUE)}
    cells = placed(year.hours.index).assign(
        value=year.value,
        standing=year.standing,
        under=year.under,
        bound=year.is_lower_bound,
        kind=year.standing.map(order).fillna(len(order)),
        goodness=year.sign * year.value,
    )
    return cells.sort_values(["kind", "goodness"], kind="stable")


def _periods(cells: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    day = cells["day"].dt
    if np.ptp(cells["day"]) <= _LONGEST_MAP:
        yield "", cells
    elif day.year.nunique() <= _MOST_YEARS:
        yield from ((f", {number}", part) for number, part in cells.groupby(day.year))
    else:
        dates = pd.DataFrame({"year": _LEAP_YEAR, "month": day.month, "day": day.day})
        period = f", the worst of {day.year.min()} to {day.year.max()}"
        yield period, cells.assign(day=pd.to_datetime(dates), folded=True)


def _heat_map(year: TargetYear, cells: pd.DataFrame) -> Figure:
    canvas = Canvas(cells)
    cells, value = canvas.cells, f"{label(year.axis)}: %{{z:{year.quantity.style}}}"
    for standing in (Standing.EXACT, Standing.ESTIMATED):
        valued = cells[cells["standing"] == standing]
        for (under, bound), rows in valued.groupby(["under", "bound"]):
            hover = f"{value}, {'a lower bound' if bound else standing}"
            colour, key = (RED, f"Under {year.criterion_percent:g}%") if under else (None, "")
            canvas.paint(rows, hover, colour, key=key, striped=standing == Standing.ESTIMATED)
    for standing, (name, colour) in _NO_VALUE.items():
        if len(rows := cells[cells["standing"] == standing]):
            striped = standing == Standing.ESTIMATED_INSECURE
            canvas.paint(rows, name, colour, key="Insecure" if striped else name, striped=striped)
    return canvas.figure(coloraxis=_colour_axis(year))


def _colour_axis(year: TargetYear) -> dict[str, Any]:
    """The same in every map of a target. A few outlying good hours do not flatten the scale."""
    goodness = year.sign * year.value[~year.under]
    worst = year.criterion_percent if year.is_margin else goodness.min()
    low, high = sorted(year.sign * np.array([worst, goodness.quantile(0.99)]))
    return {
        "colorscale": [[k / (len(_SCALE) - 1), c] for k, c in enumerate(_SCALE[:: year.sign])],
        **({"cmin": low, "cmax": high} if low < high else {}),
        "colorbar": {
            "title": {"text": label(year.axis), "side": "right"},
            "thickness": 12,
            "outlinewidth": 0,
        },
    }
