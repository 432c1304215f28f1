"""Where the grid is weak: the buses, branches and outages behind the hours that fall short."""

import math
from collections.abc import Iterator, Sequence

import pandas as pd

from gridlab.report.blocks import (
    Block,
    Explanation,
    Heading,
    Headline,
    Plot,
    SideBySide,
    table,
)
from gridlab.report.criterion import Standing
from gridlab.report.plots.charts import AMBER, GREY, INK, RED, bars, ranked_bars
from gridlab.report.target import TargetYear
from gridlab.report.words import counted, numbers

_SHOWN = 10
_WORST_SHARE, _LEAST_HOURS = 0.01, 10  # what is counted where no hour is under the criterion


def bus_names(buses: pd.DataFrame) -> dict[int, str]:
    """Each bus's number, with its name where that says more."""
    pairs = zip(buses["number"], buses["name"], strict=True)
    return {bus: f"{bus} {name}" if name not in ("", str(bus)) else str(bus) for bus, name in pairs}


def weakest_bus(year: TargetYear, buses: dict[int, str]) -> Iterator[Headline]:
    weak, which = _weak_buses(year)
    if len(weak):
        first = weak.str[0].value_counts()
        bus, _, name = buses[first.index[0]].partition(" ")
        meaning = f"({name}) " * bool(name) + "is most often the weakest"
        yield Headline(f"Bus {bus}", meaning, f"In {first.iloc[0]:,} of {which}")


def weak_places(
    years: Sequence[TargetYear], buses: dict[int, str], ranked: pd.Series | None
) -> Iterator[Block]:
    """`ranked` is the ranking of outages, if the scan has one."""
    plots = [figure for year in years for figure in (*_buses(year, buses), *_outages(year, ranked))]
    if plots:
        yield Heading("Where the grid is weak")
        yield Explanation(
            "For a margin, the weak buses are the five whose voltage falls fastest at the end of "
            "the PV curve. Only hours that were evaluated exactly are counted."
        )
        yield SideBySide(plots)


def overloaded_branches(hours: pd.DataFrame) -> Iterator[Block]:
    counts = hours["branches_over_rating"].explode().value_counts()
    if len(counts):
        yield Heading("Overloads in the intact grid")
        shown = counts.head(_SHOWN)
        cells = {"Branch": shown.index, "Hours over its normal rating": numbers(shown)}
        unsolved = int((hours["status"] == "infeasible").sum())
        caveat = f", leaving out {counted(unsolved, 'hour')} with no solution" * bool(unsolved)
        yield table(cells, f"By AC flow{caveat}", total=len(counts))


def _weak_buses(year: TargetYear) -> tuple[pd.Series, str]:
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
    weak, which = _weak_buses(year)
    if len(weak):
        counts = _tally(first=weak.str[0], others=weak.str[1:].explode().dropna())[:_SHOWN]
        colour = RED if year.under.any() else AMBER
        stacks = [
            bars(colour, x=counts["first"], name="The weakest"),
            bars(GREY, x=counts["others"], name="Among the weak buses"),
        ]
        figure = ranked_bars([f"Bus {buses[b]}" for b in counts.index], stacks, x="Hours")
        yield Plot(figure, title=f"{year.title}: buses, in {which}")


def _outages(year: TargetYear, ranked: pd.Series | None) -> Iterator[Plot]:
    if not year.has("unsolved_outages"):
        return
    counts = _tally(
        unsolved=year.detail("unsolved_outages")[year.standing == Standing.INSECURE].explode(),
        under=year.detail("outage")[year.under].dropna(),
    )
    counts = (counts if ranked is None else counts.loc[ranked[ranked.isin(counts.index)]])[:_SHOWN]
    if len(counts):
        under = f"Sets a margin under {year.criterion_percent:g}%"
        stacks = [
            bars(INK, x=counts["unsolved"], name="Has no solution"),
            bars(RED, x=counts["under"], name=under),
        ]
        yield Plot(ranked_bars(counts.index, stacks, x="Hours"), title=f"{year.title}: outages")


def _tally(**named: pd.Series) -> pd.DataFrame:
    """How often each name occurs in each series, ranked by the first and then the next."""
    counts = pd.DataFrame({k: names.astype(object).value_counts() for k, names in named.items()})
    return counts.fillna(0).sort_values(list(named), ascending=False, kind="stable")
