"""A target over the year as a small SVG, since the dashboard runs no script of ours."""

from html import escape

import numpy as np
import pandas as pd

from gridlab.report.target import TargetYear

_WIDTH, _HEIGHT = 720, 260
_LEFT, _RIGHT, _TOP, _BOTTOM = 56, 700, 30, 232
_MOST_BARS, _TICKS = 366, 5
_EXACT, _ESTIMATED, _NO_VALUE = "#1f6fb2", "#9dbfdd", "#c8372d"


def year_plot(year: TargetYear) -> str:
    """Each bar runs from the least to the greatest value of a few hours: a day, in a full year."""
    value, exact = year.value, year.detail("exact")
    low, high = _value_range(value)
    size = -(-len(value) // _MOST_BARS)
    bar = np.arange(len(value)) // size
    step = (_RIGHT - _LEFT) / (bar[-1] + 1)

    def y(at: float) -> float:
        return _BOTTOM - (at - low) / (high - low) * (_BOTTOM - _TOP)

    def bars(values: pd.Series, colour: str) -> str:
        spans = values.groupby(bar).agg(["min", "max"]).dropna()
        path = "".join(
            f"M{_LEFT + (k + 0.5) * step:.1f} {y(least) + 1:.1f}V{y(most) - 1:.1f}"
            for k, least, most in spans.itertuples()
        )
        return f'<path d="{path}" stroke="{colour}" stroke-width="{step:.2f}"/>'

    parts = [f'<rect width="{_WIDTH}" height="{_HEIGHT}" fill="white"/>']
    for at in np.linspace(low, high, _TICKS):
        parts.append(f'<path d="M{_LEFT} {y(at):.1f}H{_RIGHT}" stroke="#ddd"/>')
        parts.append(_label(_LEFT - 6, y(at) + 4, f"{at:.3g}", anchor="end"))
    for row in np.linspace(0, len(value), _TICKS, endpoint=False).astype(int):
        date = f"{value.index[row]:%Y-%m-%d %H:%M}"
        parts.append(_label(_LEFT + row / size * step, _BOTTOM + 20, date))
    parts += [bars(value.mask(exact), _ESTIMATED), bars(value.where(exact), _EXACT)]
    gaps = "".join(
        f"M{_LEFT + (k + 0.5) * step:.1f} {_BOTTOM + 2}v6" for k in np.unique(bar[value.isna()])
    )
    parts.append(f'<path d="{gaps}" stroke="{_NO_VALUE}" stroke-width="{max(step, 2):.2f}"/>')
    parts.append(
        _label(_LEFT, 16, ", ".join(filter(None, [year.axis, year.found.get("direction")])))
    )
    legend = {"exact": _EXACT, "estimated": _ESTIMATED, "no value": _NO_VALUE}
    for place, (name, colour) in enumerate(legend.items()):
        parts.append(_label(450 + 85 * place, 16, f"\N{BLACK SQUARE} {name}", colour=colour))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{_HEIGHT}" '
        f'font-family="sans-serif" font-size="12">{"".join(parts)}</svg>'
    )


def _value_range(value: pd.Series) -> tuple[float, float]:
    """From zero, so that the distance to collapse is seen in proportion."""
    known = [0.0, *value.dropna()]
    low, high = min(known), max(known)
    return low, high if high > low else 1.0


def _label(x: float, y: float, text: str, *, anchor: str = "start", colour: str = "#333") -> str:
    place = f'x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}"'
    return f'<text {place} fill="{colour}">{escape(text)}</text>'
