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
from gridlab.report.plots.charts import PURPLE, RED, Trace, chart, label
from gridlab.report.target import TargetYear

_SCALE = ["#f0a03c", "#fbdf9c", "#e3eef0", "#a9d0e6", "#6ea9d3"]  # from the worst value to the best
_NO_VALUE = {  # the worst first
    Standing.INFEASIBLE: ("Infeasible", "#000000"),
    Standing.INSECURE: ("Insecure", PURPLE),
    Standing.FAILED: ("No value", "#d01c8b"),
    Standing.ESTIMATED_INSECURE: ("Estimated insecure", PURPLE),
}
_NOT_STUDIED = "#c4c8ce"
_STRIPE_PX = 4
_DAY_MS = 86_400_000
_LONGEST_MAP = pd.Timedelta(days=400)
_MOST_YEARS = 4  # more are laid on top of one another
_LEAP_YEAR = 2000


def heat_maps(years: Sequence[TargetYear]) -> Iterator[Block]:
    zone = years[0].hours.index.tz
    yield Explanation(
        f"Each cell is an hour{f', on the clock of {zone}' if zone else ''}. An hour with no value "
        "has a colour of its own. Drag to zoom in, and double-click to come back."
    )
    for year in years:
        caption = "Solid cells are exact, and striped ones are estimates." if year.estimated else ""
        for period, cells in _periods(_cells(year)):
            yield Plot(_heat_map(year, cells), caption, title=year.title + period)


def _cells(year: TargetYear) -> pd.DataFrame:
    """A row for each hour, the worst first."""
    local = year.hours.index.tz_localize(None)
    order = {standing: place for place, standing in enumerate(_NO_VALUE)}
    cells = pd.DataFrame(
        {
            "day": local.normalize(),
            "hour": local.hour,
            "value": year.value,
            "standing": year.standing,
            "under": year.under,
            "bound": year.is_lower_bound,
            "kind": year.standing.map(order).fillna(len(order)),
            "goodness": year.sign * year.value,
        }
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
    first, days = cells["day"].min(), np.ptp(cells["day"]).days + 1
    cells = cells.assign(column=(cells["day"] - first).dt.days)
    cells = cells.drop_duplicates(["day", "hour"])
    date = "%d %b" if "folded" in cells else "%Y-%m-%d"
    when = f"%{{x|{date}}} %{{y:02d}}:00"
    noon = pd.Timedelta(hours=12)

    def layer(z: np.ndarray, hover: str, *, striped: bool, **colours: Any) -> Trace:
        place = {"x0": str(first + noon), "dx": _DAY_MS, "y0": 0, "dy": 1}
        hovering = {"hoverongaps": False, "hovertemplate": f"{when}<br>{hover}<extra></extra>"}
        look = {"ygap": _STRIPE_PX * striped, **colours}
        return {"type": "heatmap", "z": z, **place, **hovering, **look}

    def matrix(rows: pd.DataFrame) -> np.ndarray:
        z = np.full((24, days), np.nan, dtype=np.float32)
        z[rows["hour"], rows["column"]] = rows["value"].fillna(0)
        return z

    layers, keys = [], {}
    for standing in (Standing.EXACT, Standing.ESTIMATED):
        value = f"{label(year.axis)}: %{{z:{year.quantity.style}}}"
        for (under, bound), rows in cells[cells["standing"] == standing].groupby(
            ["under", "bound"]
        ):
            hover = f"{value}, {'a lower bound' if bound else standing}"
            colours = _flat(RED) if under else {"coloraxis": "coloraxis"}
            striped = standing == Standing.ESTIMATED
            layers.append(layer(matrix(rows), hover, striped=striped, **colours))
    if cells["under"].any():
        keys[f"Under {year.criterion_percent:g}%"] = RED
    for standing, (name, colour) in _NO_VALUE.items():
        if len(rows := cells[cells["standing"] == standing]):
            striped = standing == Standing.ESTIMATED_INSECURE
            layers.append(layer(matrix(rows), name, striped=striped, **_flat(colour)))
            keys["Insecure" if striped else name] = colour
    if len(cells) < 24 * days:
        gaps = np.where(np.isnan(matrix(cells)), np.float32(0), np.float32("nan"))
        layers.append(layer(gaps, "Not in the study", striped=False, **_flat(_NOT_STUDIED)))
        keys["Not in the study"] = _NOT_STUDIED

    marks = [_key(name, colour) for name, colour in keys.items()]
    return chart(
        [*layers, *marks],
        x="Day",
        y="Hour of the day",
        height=330,
        xaxis=_day_axis(first, days, with_year="folded" not in cells),
        yaxis={
            "range": [23.5, -0.5],
            "dtick": 6,
            "tickformat": "02d",
            "ticksuffix": ":00",
            "showgrid": False,
        },
        coloraxis=_colour_axis(year),
        showlegend=True,
        legend={"itemclick": False, "itemdoubleclick": False},
        margin={"t": 30},
    )


def _flat(colour: str) -> dict[str, Any]:
    return {"colorscale": [[0, colour], [1, colour]], "showscale": False}


def _key(name: str, colour: str) -> Trace:
    """An entry in the legend, with nothing drawn."""
    square = {"symbol": "square", "size": 12, "color": colour}
    return {"x": [None], "y": [None], "name": name, "mode": "markers", "marker": square}


def _day_axis(first: pd.Timestamp, days: int, *, with_year: bool) -> dict[str, Any]:
    by_month = days > 100
    return {
        "type": "date",
        "range": [str(first), str(first + pd.Timedelta(days=days))],
        "showgrid": False,
        "ticklabelmode": "period",
        "nticks": 14 if by_month else min(days + 1, 14),
        "tickformatstops": [
            {"dtickrange": [None, 27 * _DAY_MS], "value": "%d %b" + "\n%Y" * with_year},
            {"dtickrange": [27 * _DAY_MS, None], "value": "%b" + "\n%Y" * with_year},
        ],
    }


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
