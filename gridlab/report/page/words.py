"""Numbers, times and lists as the page writes them. What is missing is a dash, never a zero."""

from collections.abc import Sequence

import pandas as pd


def number(value: float | None, style: str = ",.0f") -> str:
    return "-" if pd.isna(value) else format(value, style)


def numbers(values: pd.Series, style: str = ",.0f") -> list[str]:
    return [number(value, style) for value in values]


def percent(fraction: float | None) -> str:
    """With digits enough that a rare event is not 0%, nor a near certainty 100%."""
    if fraction is None or pd.isna(fraction):
        return "-"
    nearest_end = min(abs(fraction), abs(1 - fraction))
    digits = 4 if 0 < nearest_end < 1e-4 else 2 if nearest_end < 0.1 else 1
    return f"{fraction:.{digits}%}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {plural(count, noun)}"


def plural(count: int, noun: str) -> str:
    return noun if count == 1 else f"{noun}s"


def listed(items: Sequence[object] | None, most: int = 5) -> str:
    if items is None or not len(items):
        return "-"
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(str, items[:most])) + rest


def clock(time: pd.Timestamp | str) -> str:
    """As `gridlab export --time` takes it."""
    return pd.Timestamp(time).isoformat(sep=" ", timespec="minutes")
