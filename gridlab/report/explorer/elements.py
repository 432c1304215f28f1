"""All that can be searched for, and how it is joined up.

Buses come first, and then branches and DC links. A branch or unit and its outage are one element.
"""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pandas as pd

from gridlab.report.explorer.packing import Packed
from gridlab.report.explorer.source import Source
from gridlab.report.words import counted, listed


def element_data(source: Source) -> tuple[pd.Index, Packed]:
    """The elements' names, and their part of the page's data."""
    buses, units, lines = source.grid("buses"), source.grid("units"), _lines(source)
    outages = pd.DataFrame(columns=["outage", "judged", "branches", "units"])
    if source.has("outage_list"):
        outages = source.read("outage_list.parquet")
    about: defaultdict[str, list[str]] = defaultdict(list)
    for name, sentence in (
        *_descriptions(buses, lines, units),
        *_as_outages(outages, source.ranked, [*lines["name"], *units["name"]]),
    ):
        about[name].append(sentence)
    names = pd.Index(list(about))
    joined = lines.assign(element=names.get_indexer(lines["name"]))
    sites, ranked = _sites(lines, units, outages), names.get_indexer(source.ranked)
    return names, {
        "names": names.tolist(),
        "about": [" ".join(sentences) for sentences in about.values()],
        "buses": len(buses),
        "places": _places(buses),
        "lines": joined[["element", "from_bus", "to_bus", "in_service"]].to_numpy(int).tolist(),
        "sites": [sites.get(name) for name in names],
        "ranked": ranked.tolist(),
    }


def _lines(source: Source) -> pd.DataFrame:
    """A DC link has no `rating_mva`."""
    branches, links = source.grid("branches"), source.grid("links").assign(in_service=True)
    return pd.concat([branches, links] if len(links) else [branches], ignore_index=True)


def _descriptions(
    buses: pd.DataFrame, lines: pd.DataFrame, units: pd.DataFrame
) -> Iterator[tuple[str, str]]:
    numbers, out = buses["number"].tolist(), " Out of service."
    for bus in buses.itertuples():
        name = f"{bus.name}, " * (bus.name != str(bus.number))
        level = f"{bus.base_kv:g} kV, " * bool(bus.base_kv)
        yield f"bus {bus.number}", f"{name}{level}area {bus.area}."
    for line in lines.itertuples():
        ends = f"from bus {numbers[line.from_bus]} to bus {numbers[line.to_bus]}"
        rating = "with no rating" if np.isinf(line.rating_mva) else f"{line.rating_mva:,.0f} MVA"
        what = f"DC link {ends}." if np.isnan(line.rating_mva) else f"Branch {ends}, {rating}."
        yield line.name, what + out * (not line.in_service)
    for unit in units.itertuples():
        what = f"Unit at bus {numbers[unit.bus]}, {unit.kind}."
        yield unit.name, what + out * (not unit.available)


def _as_outages(
    outages: pd.DataFrame, ranked: pd.Index, equipment: list[str]
) -> Iterator[tuple[str, str]]:
    lost_in = defaultdict(list)
    for name, judged, branches, units in outages[["outage", "judged", "branches", "units"]].values:
        for part in (parts := [*branches, *units]):
            lost_in[part].append(name)
        if parts not in ([], [name]):
            yield name, f"The outage takes out {listed(parts, 8)}."
        if name in ranked:
            among = counted(len(ranked), "failing outage")
            yield name, f"Its loss ranks {ranked.get_loc(name) + 1:,} of {among}."
        else:
            yield name, "Its loss was judged." if judged else "Its loss was not judged."
    studied = set(outages["outage"])
    for name in (name for name in equipment if studied and name not in studied):
        within = lost_in[name] and f"It is lost in the outage {listed(lost_in[name], 3)}."
        yield name, within or "Its loss is not among the study's outages."


def _sites(lines: pd.DataFrame, units: pd.DataFrame, outages: pd.DataFrame) -> dict[str, object]:
    """Each element's lines, and its units' buses."""
    line_of = {name: at for at, name in enumerate(lines["name"])}
    bus_of = dict(zip(units["name"], units["bus"].tolist(), strict=True))
    sites: dict[str, object] = {name: [[], [bus]] for name, bus in bus_of.items()}
    for name, branches, lost in outages[["outage", "branches", "units"]].values:
        sites[name] = [[line_of[part] for part in branches], [bus_of[part] for part in lost]]
    return sites | {name: [[at], []] for name, at in line_of.items()}


def _places(buses: pd.DataFrame) -> list[list[float] | None]:
    """Files write zeros for a bus that has none."""
    places = buses.reindex(columns=["x", "y"]).to_numpy().round(5)
    return [xy.tolist() if np.isfinite(xy).all() and xy.any() else None for xy in places]
