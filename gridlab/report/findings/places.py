"""Where the trouble lies: the one order of outages, and the buses and branches behind it."""

from collections.abc import Iterator, Sequence

import pandas as pd

from gridlab.report.blocks import Block, Explanation, Heading, Read, Summary, Widget, table
from gridlab.report.findings.weak import bus_names, weak_bus_plots
from gridlab.report.outcome import by_count, named_in, troubles
from gridlab.report.target import TargetYear
from gridlab.report.words import counted, numbers

_SHOWN = 8


def ranked_outages(summary: Summary, read: Read, years: Sequence[TargetYear]) -> pd.DataFrame:
    """Those that fail, the worst first, with their `hours` and those that are `unsolved`.

    Without N-1, an outage is known to fail only where it causes an hour's worst trouble.
    """
    if "n_1" in summary:
        ranking = read("outage_ranking.parquet").set_index("outage")
        counts = ranking[["hours_unsolved", "hours_in_violation"]]
        counts = counts.sub(ranking["hours_no_base_case"], axis=0)
        return counts.set_axis(["unsolved", "hours"], axis=1).query("hours > 0")
    worst = troubles(years)
    unsolved = worst["outage"][worst["kind"].isin(["unsolved"])]
    counts = pd.DataFrame({"unsolved": by_count(unsolved), "hours": by_count(worst["outage"])})
    counts = counts.fillna(0).astype(int).sort_index()
    return counts.sort_values(["unsolved", "hours"], ascending=False, kind="stable")


def worst_outage(summary: Summary, ranked: pd.DataFrame) -> Iterator[str]:
    """A sentence, if any outage fails."""
    for name, (unsolved, hours) in ranked.head(1).iterrows():
        harm = "fails" if "n_1" in summary else "causes the worst trouble"
        lost = f", and has no solution in {unsolved:,}" * bool(unsolved)
        yield f"The worst outage is {name}: it {harm} in {counted(hours, 'hour')}{lost}."


def where(summary: Summary, read: Read, years: Sequence[TargetYear]) -> Iterator[Block]:
    buses, ranked = bus_names(read), ranked_outages(summary, read, years)
    worst, obstacles = troubles(years), named_in(years[0].hours["obstacle"])
    yield Widget("grid")
    if len(ranked):
        yield Heading("The worst outages")
        yield Explanation(
            "Outages with no solution come first, and then the most severe over the year."
            if "n_1" in summary
            else "Without --n-1, only the outage behind each hour's worst trouble is known. Those "
            "with no solution come first."
        )
        harm = "Fails (h)" if "n_1" in summary else "Causes the worst trouble (h)"
        cells = {
            "Rank": range(1, len(ranked) + 1),
            "Outage": ranked.index,
            "No solution (h)": numbers(ranked["unsolved"]),
            harm: numbers(ranked["hours"]),
            "Stands in the way of a cure (h)": _hours(obstacles["outage"], ranked.index),
        }
        yield table(cells, "Outages", total=len(ranked), shown=_SHOWN)
    yield from _limits(worst, obstacles, buses)
    yield from weak_bus_plots(years, buses)


def _limits(worst: pd.DataFrame, obstacles: pd.DataFrame, buses: dict[int, str]) -> Iterator[Block]:
    counts = pd.DataFrame(
        {"cure": by_count(obstacles["element"]), "worst": by_count(worst["element"])}
    )
    if counts.empty:
        return
    counts = counts.fillna(0).sort_index().sort_values(list(counts), ascending=False, kind="stable")
    pairs = by_count(pd.concat([worst, obstacles])[["element", "outage"]]).index.to_frame(
        index=False
    )
    behind = pairs.drop_duplicates("element").set_index("element")["outage"]
    names = {f"bus {number}": name.partition(" ")[2] or None for number, name in buses.items()}
    cells = {
        "Element": counts.index,
        "Name": [names.get(element) for element in counts.index],
        "Stands in the way of a cure (h)": numbers(counts["cure"]),
        "The hour's worst trouble (h)": numbers(counts["worst"]),
        "Most often after losing": behind.reindex(counts.index).tolist(),
    }
    if not any(cells["Name"]):
        del cells["Name"]
    yield Heading("What stands in the way")
    yield Explanation(
        "Each hour counts once in a column, for its worst violation. Others may lie behind it."
    )
    yield table(cells, "Buses and branches", total=len(counts), shown=_SHOWN)


def _hours(names: pd.Series, order: pd.Index) -> list[str]:
    return numbers(by_count(names).reindex(order, fill_value=0))
