"""The hours that did not solve, and the worst of those that did."""

from collections.abc import Iterator, Sequence

import pandas as pd

from gridlab.report.blocks import (
    MOST_ROWS,
    Block,
    Explanation,
    Heading,
    Notice,
    Table,
    table,
)
from gridlab.report.criterion import Standing
from gridlab.report.target import TargetYear
from gridlab.report.words import ENDS, clock, counted, listed, numbers

_LISTED = 10
_OF_OTHER_TARGETS = 3


def estimates_note(years: Sequence[TargetYear]) -> Iterator[Block]:
    counts = [f"{y.quantity.words} in {counted(y.estimated, 'hour')}" for y in years if y.estimated]
    if counts:
        yield Notice(
            f"This scan had a budget, and estimates {' and '.join(counts)}. The worst hours below "
            "are exact, but a worse one may be among those estimated."
        )


def infeasible_hours(hours: pd.DataFrame) -> Iterator[Block]:
    """They come before any list of worst values, the highest load first."""
    if (infeasible := _unsolved(hours)).empty:
        return
    first = infeasible.head(MOST_ROWS)
    cells = {
        "Hour": [clock(time) for time in first.index],
        "Load (MW)": numbers(first["load_mw"]),
        "Reason": first["reason"],
    }
    yield Heading("Hours that did not solve")
    yield table(cells, "With no margin, and so the worst", total=len(infeasible), shown=_LISTED)


def lowest_voltages(hours: pd.DataFrame) -> Table:
    first = hours.sort_values("vm_min_pu", na_position="first", kind="stable").head(MOST_ROWS)
    cells = {
        "Hour": [clock(time) for time in first.index],
        "Vmin (p.u.)": numbers(first["vm_min_pu"], ".3f"),
        "Bus": first["vm_min_bus"],
        "Load (MW)": numbers(first["load_mw"]),
    }
    return table(cells, "Hours by their lowest voltage", total=len(hours), shown=_LISTED)


def worst_hours(
    years: Sequence[TargetYear],
    leading: Sequence[TargetYear],
    traced: pd.DataFrame,
    ranked: pd.Index,
) -> Iterator[Block]:
    """All of those listed for the leading targets, and the first few for the others.

    Hours with no solution head each list, and insecure ones follow, in the order of the `ranked`
    outages.
    """
    unsolved = _unsolved(years[0].hours).index[:_LISTED]
    for year in years:
        yield Heading(f"Worst hours by {year.quantity.words}")
        if year.quantity.meaning:
            yield Explanation(year.quantity.meaning)
        yield from _evaluation(year)
        times = pd.DatetimeIndex(traced.loc[traced["target"] == year.name, "time"])
        most = None if year in leading else _OF_OTHER_TARGETS
        insecure = year.standing[times] == Standing.INSECURE
        first = times[insecure]
        if year.has("outage"):
            first = first[ranked.get_indexer(year.detail("outage")[first]).argsort(kind="stable")]
        if len(shown := unsolved[:most].append([first[:most], times[~insecure][:most]])):
            yield _worst(year, shown, ranked)
        failures = year.detail("reason")[year.standing == Standing.FAILED].value_counts()
        for reason, count in failures.head(3).items():
            yield Notice(f"No value in {counted(count, 'hour')}: {reason}")


def _unsolved(hours: pd.DataFrame) -> pd.DataFrame:
    infeasible = hours[hours["status"] == "infeasible"]
    return infeasible.sort_values("load_mw", ascending=False, kind="stable")


def _evaluation(year: TargetYear) -> Iterator[str]:
    found, metrics = year.found, year.metrics
    direction = f" The direction of stress is {found['direction']}." if year.is_margin else ""
    exact = counted(metrics["exact_evaluations"], "hour")
    yield f"{exact} evaluated exactly, {found['estimated_hours']:,} estimated.{direction}"
    if year.is_transfer:
        yield "The margin is a share of the receiving areas' load, not of all load."
    if (half_width := found["median_interval_half_width"]) is not None:
        error = metrics["expected_mape_percent"]
        expected = "unknown" if error is None else f"{error:.2f}% of the value"
        width = f"{half_width * year.quantity.per_stored:.2g}"
        width = f"{width} points" if year.quantity.unit == "%" else year.quantity.with_unit(width)
        yield f"The year's expected error is {expected}. A typical 90% interval is +/-{width}."
    elif found["estimated_hours"]:
        yield "The estimates have no intervals, and their error is not known."


def _worst(year: TargetYear, times: pd.DatetimeIndex, ranked: pd.Index) -> Table:
    hours, valued = year.hours.loc[times], year.value[times].notna()
    cells = {"Hour": [clock(time) for time in times], year.axis: year.cells[times]}
    if year.has("outage"):
        outages = year.detail("outage")[times]
        cells["Set by losing"] = outages
        ranks = pd.Series(ranked.get_indexer(outages) + 1, times)
        if ranks.any():
            cells["Its rank"] = numbers(ranks.where(ranks > 0))
    for detail in ("line", "bus", "unit", "separating"):
        if year.has(detail):
            cells[detail.capitalize()] = year.detail(detail)[times]
    if year.has("unsolved_outages"):
        others = [
            listed(names[1:], 3) if names is not None else "-"
            for names in year.detail("unsolved_outages")[times]
        ]
        if set(others) != {"-"}:
            cells["Others with no solution"] = others
    if year.has("end"):
        ends = year.detail("end")[times].astype(object).replace(ENDS)
        cells["Ends at" if year.is_margin else "Search"] = ends.where(ends != "insecure")
    if year.has("headroom") and (headroom := year.detail("headroom")[times]).notna().any():
        cells["Units full at (%)"] = numbers(year.shown(headroom), ".2f")
    if year.has("weak_buses"):
        cells["Weak buses"] = (
            year.detail("weak_buses")[times].where(valued).map(listed, na_action="ignore")
        )
    intact = "Intact " if year.has("outage") else ""
    cells |= {
        "Load (MW)": numbers(hours["load_mw"]),
        f"{intact}Vmin (p.u.)": numbers(hours["vm_min_pu"], ".3f"),
        f"{intact}Vmax (p.u.)": numbers(hours["vm_max_pu"], ".3f"),
    }
    return table(cells, _first_come(year, times))


def _first_come(year: TargetYear, times: pd.DatetimeIndex) -> str:
    kinds = {Standing.INFEASIBLE: "with no solution", Standing.INSECURE: "found insecure"}
    parts = []
    for standing, words in kinds.items():
        if total := year.count(standing):
            shown = int((year.standing[times] == standing).sum())
            parts.append(
                f"{shown:,} of " * (shown < total) + f"the {counted(total, 'hour')} {words}"
            )
    return f"At the top: {', then '.join(parts)}" if parts else ""
