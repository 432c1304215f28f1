"""A unit's kind, from the words that grid files use for fuels and technologies."""

import re
from functools import lru_cache

from gridlab.grid.model import UnitKind

_DISPATCHABLE = (UnitKind.THERMAL, UnitKind.HYDRO, UnitKind.EXTERNAL)

# The more specific kinds come first: a rooftop plant's fuel is solar too.
_WORDS = {
    UnitKind.ROOFTOP: "rooftop rtpv",
    UnitKind.CSP: "csp",
    UnitKind.CONDENSER: "condenser synccond syncgen",
    UnitKind.STORAGE: "storage battery bess ess hydrops",
    UnitKind.NUCLEAR: "nuclear uranium",
    UnitKind.WIND: "wind",
    UnitKind.SOLAR: "solar pv photovoltaic",
    UnitKind.HYDRO: "hydro ror runofriver",
    UnitKind.EXTERNAL: "external equivalent",
    UnitKind.THERMAL: "thermal coal lignite gas ng oil biomass geothermal waste steam",
}
# Prime-mover codes of MATPOWER's gentype, and pandapower's WP.
_CODES = {
    UnitKind.WIND: "wt ws w1 w2 w3 w4 wp",
    UnitKind.HYDRO: "hy ha hb hk",
    UnitKind.STORAGE: "ba ce es fw ps",
    UnitKind.CSP: "cp",
    UnitKind.CONDENSER: "sc",
}


def kind_from(*descriptions: str, name: str = "") -> UnitKind | None:
    """The kind that a unit's type and fuel state or, failing those, a whole word of its name."""
    for kind, codes in _CODES.items():
        if any(text.strip().lower() in codes.split() for text in descriptions):
            return kind
    return _kind_in(" ".join(descriptions)) or _kind_in(name)


def is_dispatchable(kind: str, p_min_mw: float, p_max_mw: float) -> bool:
    """Whether such a unit shares the slack, unless its file says otherwise."""
    return kind in _DISPATCHABLE and p_max_mw > p_min_mw


@lru_cache  # a case has thousands of units, and a few fuels
def _kind_in(text: str) -> UnitKind | None:
    text = re.sub(r"sync[ _]cond|run[ _-]of[ _-]river", _letters_only, text.lower())
    found = set(re.findall(r"[^\W\d_]+", text))
    return next((kind for kind, words in _WORDS.items() if found & set(words.split())), None)


def _letters_only(phrase: re.Match[str]) -> str:
    return re.sub(r"[ _-]", "", phrase[0])
