"""Days by hours of the day, painted a layer at a time. Each cell knows its hour."""

from typing import Any

import numpy as np
import pandas as pd

from gridlab.report.blocks import Figure
from gridlab.report.plots.charts import Trace, chart

_NOT_STUDIED = "#c4c8ce"
_STRIPE_PX = 4
_DAY_MS = 86_400_000


def placed(time: pd.DatetimeIndex) -> pd.DataFrame:
    local = time.tz_localize(None)
    return pd.DataFrame(
        {"day": local.normalize(), "hour": local.hour, "row": range(len(time))}, time
    )


class Canvas:
    def __init__(self, cells: pd.DataFrame) -> None:
        """Each has a `day`, an `hour` and its `row`. Of those in one place, the first shows."""
        self._first, self._days = cells["day"].min(), np.ptp(cells["day"]).days + 1
        cells = cells.assign(column=(cells["day"] - self._first).dt.days)
        self.cells = cells.drop_duplicates(["day", "hour"])
        self._with_year = "folded" not in cells
        self._layers: list[Trace] = []
        self._keys: dict[str, str] = {}

    def paint(
        self, rows: pd.DataFrame, hover: str, colour: str | None, *, key: str, striped: bool = False
    ) -> None:
        """With no colour, the rows' `value` goes by the figure's colour axis."""
        values = rows["value"].fillna(0) if "value" in rows else 0
        self._add(self._matrix(rows, values), hover, colour, key, striped)

    def figure(self, **layout: Any) -> Figure:
        hours = self._matrix(self.cells, self.cells["row"])
        if np.isnan(hours).any():
            gaps = np.where(np.isnan(hours), np.float32(0), np.float32("nan"))
            self._add(gaps, "Not in the study", _NOT_STUDIED, "Not in the study", False)
        first = self.cells.iloc[0]
        return chart(
            [*self._layers, *(_key(name, colour) for name, colour in self._keys.items())],
            x="Day",
            y="Hour of the day",
            height=330,
            xaxis=_day_axis(self._first, self._days, with_year=self._with_year),
            yaxis={
                "range": [23.5, -0.5],
                "dtick": 6,
                "tickformat": "02d",
                "ticksuffix": ":00",
                "showgrid": False,
            },
            showlegend=True,
            legend={"itemclick": False, "itemdoubleclick": False},
            margin={"t": 30},
            meta={  # for the page's scripts: the row of each cell's hour, day by day
                "rows": np.nan_to_num(hours.T.ravel(), nan=-1).astype(int).tolist(),
                "firstDay": f"{self._first:%Y-%m-%d}",
                "worstCell": int(24 * first["column"] + first["hour"]),
            },
            **layout,
        )

    def _matrix(self, rows: pd.DataFrame, values: Any) -> np.ndarray:
        z = np.full((24, self._days), np.nan, dtype=np.float32)
        z[rows["hour"], rows["column"]] = values
        return z

    def _add(self, z: np.ndarray, hover: str, colour: str | None, key: str, striped: bool) -> None:
        when = f"%{{x|{'%Y-%m-%d' if self._with_year else '%d %b'}}} %{{y:02d}}:00"
        place = {"x0": str(self._first + pd.Timedelta(hours=12)), "dx": _DAY_MS, "y0": 0, "dy": 1}
        hovering = {"hoverongaps": False, "hovertemplate": f"{when}<br>{hover}<extra></extra>"}
        look: dict[str, Any] = {"coloraxis": "coloraxis"}
        if colour:
            look = {"colorscale": [[0, colour], [1, colour]], "showscale": False}
            self._keys[key] = colour
        gap = _STRIPE_PX * striped
        self._layers.append({"type": "heatmap", "z": z, **place, **hovering, "ygap": gap, **look})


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
