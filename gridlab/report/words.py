"""Numbers, times and lists as gridlab writes them. What is missing is a dash, never a zero."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

OWN_UNITS = "own units"
ENDS = {  # of a search for a value, where the name in the results is not plain enough
    "limit_induced": "reactive limit",
    "stalled": "stalled: a lower bound",
    "beyond_search": "stable at the longest tried",
    "unstable_without_fault": "unstable with no fault",
}


@dataclass(frozen=True)
class Quantity:
    """How a target's values are worded and shown."""

    words: str  # as inside a sentence
    unit: str = OWN_UNITS  # empty for a count or a ratio
    per_stored: float = 1.0  # the value shown, for a value of 1 in the table of hours
    style: str = ".4g"
    meaning: str = ""

    def title(self, target: str) -> str:
        """A user's target has no words but its name, which is left as it is."""
        return self.words if self.words == target else self.words[0].upper() + self.words[1:]

    def axis(self, target: str) -> str:
        return f"{self.title(target)} ({self.unit})" if self.unit else self.title(target)

    def cell(self, stored: float) -> str:
        return number(stored * self.per_stored, self.style)

    def with_unit(self, cell: str) -> str:
        return cell + {"%": "%", OWN_UNITS: "", "": ""}.get(self.unit, f" {self.unit}")


def number(value: float | None, style: str = ",.0f") -> str:
    return "-" if value is None or math.isnan(value) else format(value, style)


def numbers(values: "pd.Series", style: str = ",.0f") -> list[str]:
    return [number(value, style) for value in values.astype(float)]


def percent(fraction: float | None) -> str:
    """With digits enough that a rare event is not 0%, nor a near certainty 100%."""
    if fraction is None or math.isnan(fraction):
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


def joined(parts: Sequence[str]) -> str:
    """As in "a, b and c"."""
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def clock(time: datetime | str) -> str:
    """As `gridlab export --time` takes it."""
    at = datetime.fromisoformat(time) if isinstance(time, str) else time
    return at.isoformat(sep=" ", timespec="minutes")


def spreadsheet_text(names: "pd.Series") -> "pd.Series":
    """With an apostrophe before any name that a spreadsheet would run as a formula."""
    return names.str.replace(r"^(?=\s*[=+\-@])", "'", regex=True)
