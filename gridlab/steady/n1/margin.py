"""The least load margin over the outages."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gridlab.grid.model import Flags, Floats, Integers, Texts
from gridlab.grid.outages import INTACT, Outage
from gridlab.steady.direction import PROPORTIONAL, Direction
from gridlab.steady.margin import WEAK_BUSES, load_margin
from gridlab.steady.n1.analysis import OutageAnalysis, OutageResults
from gridlab.steady.n1.ladder import Ladder
from gridlab.steady.n1.listing import Monitoring, applies, batch_size, batches
from gridlab.steady.power_flow import SHARE_FACTORS_FROM, OutageSolver
from gridlab.steady.solution import Solution

# So many outages of each hour, or one in a hundred if that is more, are traced to their ends
# first, to give the rest a bound.
SUSPECTS = 4


@dataclass(frozen=True, kw_only=True)
class OutageMargins:
    """A row per hour. An hour is insecure if an outage has no solution, and then has no value."""

    value: Floats
    outage: Integers  # that sets the margin, or the first with no solution; −1 if there is none
    end: Texts  # of that outage's curve; else why there is no value
    weak_buses: Integers
    unsolved: Flags  # hours by outages

    @property
    def insecure(self) -> Flags:
        return self.end == "insecure"


def survey_of(results: OutageResults) -> pd.DataFrame:
    """For each hour, the positions of the `unsolved` outages, and of those that sag the most."""
    sag_pu = results.sag_pu
    most = np.argsort(-sag_pu, axis=1, kind="stable")[:, : max(SUSPECTS, sag_pu.shape[1] // 100)]
    unsolved = [np.flatnonzero(row) for row in np.isnan(sag_pu)]
    return pd.DataFrame({"unsolved": unsolved, "suspects": list(most)})


def n1_load_margin(
    base: Solution,
    outages: Sequence[Outage],
    direction: Direction = PROPORTIONAL,
    *,
    screen: bool = True,
    survey: pd.DataFrame | None = None,
) -> OutageMargins:
    """For each solved hour, the outage that leaves the main island the least margin.

    With `screen`, only the suspects' curves are followed to their ends, and the others until they
    pass the least of those margins. On a large grid, a `Ladder` shows that most of them do. No
    outage is dropped. A `survey` saves solving every outage.
    """
    solver, buses = OutageSolver(base, [*outages, INTACT]), len(base.grid.buses)
    cases = applies(base, outages) & base.solved[:, None]
    survey = _survey(base, outages) if survey is None else survey
    unsolved = _flags(survey["unsolved"], len(outages))
    insecure = np.count_nonzero(unsolved, axis=1) > 0
    wanted = cases & ~insecure[:, None]
    suspect = _flags(survey["suspects"], len(outages)) | (not screen)

    value = np.full(len(base), np.inf)
    outage = np.where(insecure, unsolved.argmax(axis=1), -1)
    end = np.select(
        [~base.solved, insecure, ~cases.any(axis=1)],
        ["unsolved", "insecure", "no_outage"],
        "no_direction",
    ).astype(object)
    weak = np.full((len(base), min(WEAK_BUSES, buses)), -1)
    unknown = np.zeros(len(base), dtype=bool)  # one margin is missing, and so the least is too

    for group in (wanted & suspect, wanted & ~suspect):
        bound = value.copy()  # fixed for the group, so that batching cannot change a result
        if buses >= SHARE_FACTORS_FROM and np.isfinite(bound).any():
            group &= ~_sure_to_pass(solver, group, direction, bound, buses)
        for hours, which in batches(group, buses):
            margins = load_margin(solver.solve(hours, which), direction, enough=bound[hours])
            unknown[hours[margins.end == "singular"]] = True
            for case in np.flatnonzero(margins.value < value[hours]):
                hour = hours[case]
                if margins.value[case] < value[hour]:
                    value[hour], outage[hour] = margins.value[case], which[case]
                    end[hour], weak[hour] = margins.end[case], margins.weak_buses[case]
    value[unknown], outage[unknown], end[unknown], weak[unknown] = np.nan, -1, "singular", -1
    return OutageMargins(
        value=np.where(np.isfinite(value), value, np.nan),
        outage=outage,
        end=end.astype(str),
        weak_buses=weak,
        unsolved=unsolved,
    )


def _sure_to_pass(
    solver: OutageSolver, cases: Flags, direction: Direction, bound: Floats, buses: int
) -> Flags:
    """By hour and outage. The solver's last outage is none."""
    sure, every = np.zeros_like(cases), np.arange(len(cases))
    intact = solver.solve(every, np.full(len(every), cases.shape[1]))
    ladder = Ladder(intact, direction, np.where(cases.any(axis=1), bound, np.inf))
    hours, which = np.nonzero(cases & ladder.reaches[:, None])
    for at, after in solver.in_batches(hours, which, batch_size(buses)):
        sure[hours[at], which[at]] = ladder.climbs(after)
    return sure


def _survey(base: Solution, outages: Sequence[Outage]) -> pd.DataFrame:
    time = pd.to_datetime(np.arange(len(base)))
    nothing = Monitoring.uniform(base.grid, monitored=False)
    return pd.concat(map(survey_of, OutageAnalysis(base, time, outages, monitored=nothing)))


def _flags(positions: Sequence[Integers], count: int) -> Flags:
    flags = np.zeros((len(positions), count), dtype=bool)
    for row, at in zip(flags, positions, strict=True):
        row[at] = True
    return flags
