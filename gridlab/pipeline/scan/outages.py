"""The stages that solve every outage in every hour. They write their rows as they go."""

from collections.abc import Iterator

import pandas as pd

from gridlab.pipeline.work import stage
from gridlab.steady.n1 import ranking
from gridlab.steady.n1.analysis import OutageAnalysis
from gridlab.steady.n1.listing import Contingencies
from gridlab.steady.n1.margin import survey_of
from gridlab.steady.power_flow import solve
from gridlab.store.entries import Entry
from gridlab.store.files import Tables
from gridlab.store.year import grid_from_tables, points_from_table, series_from_table
from gridlab.year.between import readjusted

MOST_KEPT_WHOLE = 1000

_Frames = Iterator[tuple[str, pd.DataFrame]]


def kept_whole(outages: int) -> bool:
    """Whether a harmless case has a row, in a study of so many outages or pairs of them."""
    return outages <= MOST_KEPT_WHOLE


@stage
def solve_outages(grid: Entry, chunk: Entry, listed: Contingencies) -> Tables:
    return _tables(grid, chunk, listed, in_pairs=False)


@stage
def solve_outage_pairs(grid: Entry, chunk: Entry, listed: Contingencies) -> Tables:
    return _tables(grid, chunk, listed, in_pairs=True)


def _tables(grid: Entry, chunk: Entry, listed: Contingencies, in_pairs: bool) -> _Frames:
    network, settings = grid_from_tables(grid.tables())
    table, time = chunk.table("points"), chunk.frame("hours").index
    points, outages = points_from_table(table, network, settings), listed.outages(network)
    monitored = listed.monitored(network)
    study = time, outages, settings.outage_criteria(), monitored
    if not in_pairs:
        yield from _parts(OutageAnalysis(solve(network, points), *study), kept_whole(len(outages)))
        return
    firsts, series = listed.first_outages(network), series_from_table(table)
    whole = kept_whole(len(firsts) * len(outages))
    for first in firsts:
        base = solve(
            network, readjusted(network, series, settings, points, first, outages, monitored)
        )
        for name, rows in _parts(OutageAnalysis(base, *study, first), whole):
            if name != "survey":
                yield name, _following(first.name, rows)


def _parts(analysis: OutageAnalysis, whole: bool) -> _Frames:
    by_outage = by_element = None
    for results in analysis:
        cases = results.outages
        yield "outages", cases if whole else cases[cases["severity"] != 0].reset_index(drop=True)
        yield "violations", results.violations
        yield "by_hour", ranking.tally_hours(results)
        yield "survey", survey_of(results)
        outages, elements = ranking.tally_outages(results), ranking.tally_elements(results)
        by_outage = outages if by_outage is None else ranking.add_outages(by_outage, outages)
        by_element = elements if by_element is None else ranking.add_elements(by_element, elements)
    yield "by_outage", by_outage
    yield "by_element", by_element


def _following(first: str, rows: pd.DataFrame) -> pd.DataFrame:
    rows = rows.copy(deep=False)
    rows.insert(int("time" in rows), "first_outage", pd.Series(first, rows.index, "string"))
    return rows
