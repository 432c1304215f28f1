"""The parts that an element can play in an hour, and the hours in which each element plays them."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from gridlab.report.explorer.source import Source
from gridlab.report.findings.weak import weak_buses
from gridlab.report.outcome import named_in, troubles


class Role(NamedTuple):
    """Each of its `events` has `element`, `row`, `badness`, and a `figure` with its `style`."""

    key: str  # by which the picture of the grid knows it
    words: str
    events: Iterable[pd.DataFrame]


def roles(source: Source) -> Iterator[Role]:
    hours, years, n_1 = source.hours, source.years, source.has("outages")
    badness = -np.argsort(source.worst_first)

    def by_hour(*names: pd.Series) -> Iterator[pd.DataFrame]:
        """From the names in each hour. They are as bad as the hour is."""
        for own in (some.explode().dropna() for some in names):
            row = hours.index.get_indexer(own.index)
            yield pd.DataFrame({"element": own.to_numpy(), "row": row, "badness": badness[row]})

    worst, band = troubles(years), source.summary["settings"]["operation"]
    outside = [
        hours["vm_min_bus"][hours["vm_min_pu"] < band["vm_min_pu"]],
        hours["vm_max_bus"][hours["vm_max_pu"] > band["vm_max_pu"]],
    ]
    outside = [_buses(buses[hours["in_band"].eq(False).reindex(buses.index)]) for buses in outside]
    weakest = [_buses(weak_buses(year)[0].map(lambda buses: buses[0])) for year in years]
    obstacles = named_in(hours["obstacle"])["element"]
    yield Role("limit", "Its limit stands in the way of a cure", by_hour(obstacles))
    yield Role("limit", "It is the hour's worst trouble", by_hour(worst["element"]))
    yield Role("limit", "Over its normal rating", by_hour(hours["branches_over_rating"]))
    yield Role("limit", "Outside the band, and furthest out", by_hour(*outside))
    yield Role("limit", "In violation because of an outage", _violations(source))
    yield Role("weak", "Weakest, in an hour of least margin", by_hour(*weakest))
    if n_1:
        yield Role("loss", "Its loss has no solution", _outages(source, unsolved=True))
        yield Role("loss", "Its loss fails the criteria", _outages(source, unsolved=False))
    else:
        yield Role("loss", "Its loss causes the worst trouble", by_hour(worst["outage"]))
    yield Role("fault", "A fault on it is unstable", _faults(source))
    yield Role("action", "The operator acts on it", source.actions())


def _buses(numbers: pd.Series) -> pd.Series:
    return numbers.astype(object).map("bus {}".format)


def _violations(source: Source) -> Iterator[pd.DataFrame]:
    for part in source.violations():
        style = np.where(part["kind"] == "overload", 0, 1)
        styles = pd.Categorical.from_codes(style, ["{:.0f}%", "{:.3f} p.u."])
        yield part.assign(figure=part["value"], style=styles)[part["cause"] != "existing"]


def _outages(source: Source, *, unsolved: bool) -> Iterator[pd.DataFrame]:
    for part in source.failing_outages():
        rows = part[part["severity"].isna()] if unsolved else part
        yield rows.assign(element=rows["outage"], figure=rows["severity"], style="severity {:,.0f}")


def _faults(source: Source) -> Iterator[pd.DataFrame]:
    for part in source.failing_faults():
        rows = part[part["unstable"]]
        yield rows.assign(element=rows["line"], figure=1e3 * rows["duration_s"], style="{:.0f} ms")
