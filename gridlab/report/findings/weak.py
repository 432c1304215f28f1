"""Where the grid is weak: the buses and branches behind the hours that fall short."""

import math
from collections.abc import Iterator, Sequence

import pandas as pd

from gridlab.report.blocks import (
    Block,
    Explanation,
    Heading,
    Headline,
    Plot,
    Read,
    SideBySide,
    table,
)
from gridlab.report.plots.charts import AMBER, GREY, RED, bars, ranked_bars
from gridlab.report.target import TargetYear
from gridlab.report.words import counted, numbers

_SHOWN = 10
_WORST_SHARE, _LEAST_HOURS = 0.01, 10  # what is counted where no hour is under the criterion


def bus_names(read: Read) -> dict[int, str]:
    """Each bus's number, with its name where that says more."""
    buses = read("case/grid/buses.parquet")
    pairs = zip(buses["number"], buses["name"], strict=True)
    return {bus: f"{bus} {name}" if name not in ("", str(bus)) else str(bus) for bus, name in pairs}


def weakest_bus(year: TargetYear, buses: dict[int, str]) -> Iterator[Headline]:
    weak, which = weak_buses(year)
    if len(weak):
        first = weak.str[0].value_counts()
        bus, _, name = buses[first.index[0]].partition(" ")
        meaning = f"({name}) " * bool(name) + "is most often the weakest"
        yield Headline(f"Bus {bus}", meaning, f"In {first.iloc[0]:,} of {which}")


def weak_bus_plots(years: Sequence[TargetYear], buses: dict[int, str]) -> Iterator[Block]:
    if plots := [figure for year in years for figure in _buses(year, buses)]:
        yield Heading("The weak buses")
        yield Explanation(
            "For a margin, the weak buses are the five whose voltage falls fastest at the end of "
            "the PV curve. Only hours that were evaluated exactly are counted."
        )
        yield SideBySide(plots)


def overloaded_branches(hours: pd.DataFrame) -> Iterator[Block]:
    counts = hours["branches_over_rating"].explode().value_counts()
    if len(counts):
        yield Heading("Overloads in the intact grid")
        cells = {"Branch": counts.index, "Hours over its normal rating": numbers(counts)}
        unsolved = int((hours["status"] == "infeasible").sum())
        caveat = f", leaving out {counted(unsolved, 'hour')} with no solution" * bool(unsolved)
        yield table(cells, f"By AC flow{caveat}", total=len(counts), shown=_SHOWN)


def weak_buses(year: TargetYear) -> tuple[pd.Series, str]:
    """Of the hours under the criterion, or else the worst hours, with words for those hours."""
    if not year.has("weak_buses"):
        return pd.Series(), ""
    worst = year.exact_worst_first
    if len(times := worst[year.under[worst]]):
        which = f"the {counted(len(times), 'hour')} under {year.criterion_percent:g}%"
    else:
        times = worst[: max(_LEAST_HOURS, math.ceil(_WORST_SHARE * len(year.hours)))]
        which = f"the {counted(len(times), 'worst hour')}"
    weak = year.detail("weak_buses")[times]
    return weak[[len(found) > 0 for found in weak]], which


def _buses(year: TargetYear, buses: dict[int, str]) -> Iterator[Plot]:
    weak, which = weak_buses(year)
    if len(weak):
        counts = _tally(first=weak.str[0], others=weak.str[1:].explode().dropna())[:_SHOWN]
        colour = RED if year.under.any() else AMBER
        stacks = [
            bars(colour, x=counts["first"], name="The weakest"),
            bars(GREY, x=counts["others"], name="Among the weak buses"),
        ]
        figure = ranked_bars([f"Bus {buses[b]}" for b in counts.index], stacks, x="Hours")
        yield Plot(figure, title=f"{year.title}: buses, in {which}")


def _tally(**named: pd.Series) -> pd.DataFrame:
    """How often each name occurs in each series, ranked by the first and then the next."""
    counts = pd.DataFrame({k: names.astype(object).value_counts() for k, names in named.items()})
    return counts.fillna(0).sort_values(list(named), ascending=False, kind="stable")
