"""What a table's column holds, which decides how the page sets, sorts, links and saves it."""

import re
from collections.abc import Iterable
from typing import Literal

Kind = Literal["figures", "names", "buses", "words"]

_FIGURE = re.compile(r"(?:[-+−≥≤≈ ]*\d[\d,.]*(?:e[+-]?\d+)?%?(?: ± [\d.]+%?)?|-)")
_NO_VALUE = {"no solution", "insecure", "estimated insecure", "failed"}  # in a figure's place
# A name can look like a figure, so these columns go by their titles.
_NAMES = {
    *("Element", "Branch", "Line", "Unit", "Control", "Worst line"),
    *("Outage", "First outage", "Under the outage", "Most often after losing", "Set by losing"),
    *("Separating", "Most often separating"),
}
_WORDS = {"Name", "At the operating point", "Reaching it on the way to collapse"}
_BUSES = {"Bus", "Lowest bus", "Highest bus", "Weak buses", "Buses cut off"}


def kind_of(title: str, cells: Iterable[str]) -> Kind:
    if title in _NAMES or title in _BUSES:
        return "names" if title in _NAMES else "buses"
    figures = title not in _WORDS and all(map(_FIGURE.fullmatch, set(cells) - _NO_VALUE))
    return "figures" if figures else "words"
