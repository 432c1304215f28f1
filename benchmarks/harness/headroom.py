"""Headroom in lightsim2grid: bisection with its contingency analysis, and a check of answers.

The direction and the criteria are written here again, from the manual. lightsim2grid cannot switch
a shunt, so answers are compared with them fixed as each hour has them. gridlab is timed with them
acting.
"""

import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

import gridlab
from gridlab.grid.model import Floats, Grid
from gridlab.grid.names import find_bus
from gridlab.grid.points import OperatingPoints
from gridlab.planning.addition import Addition
from gridlab.planning.headroom import STEPS_MW, find_headroom
from gridlab.planning.stressed import Stressed
from gridlab.steady.n1.listing import Contingencies, applies, study_outages
from gridlab.steady.power_flow import solve
from harness.lightsim import NAME
from harness.lightsim_outages import Analysis, Peer, rating_mva
from harness.outages import CANDIDATES
from harness.race import DisagreementError, Result, cpu_seconds
from harness.years import rts_folder, rts_study, rts_year

BUS, PEER_HOURS = 118, 24
LEAST_AGREEING = 0.9  # of the hours: its quick settings give up on outages near collapse
NO_WORSE = 0.1  # points, each 1% of a rating, 0.002 p.u. or a MW

Key = tuple[str, str, str]  # the limit, the element and the outage, as in headroom.parquet


def room_mw(grid: Grid, points: OperatingPoints) -> Floats:
    online = points.unit_online & grid.units.dispatchable
    return np.maximum(grid.units.p_max_mw - points.unit_p_mw, 0.0) * online


def with_load(grid: Grid, hour: OperatingPoints, bus: int, mw: float) -> OperatingPoints:
    """At a power factor of 0.95, from the online units by their room."""
    more_mw, room = mw * (np.arange(len(grid.buses)) == find_bus(grid, bus)), room_mw(grid, hour)
    return replace(
        hour,
        load_mw=hour.load_mw + more_mw,
        load_mvar=hour.load_mvar + more_mw * np.tan(np.arccos(0.95)),
        unit_p_mw=hour.unit_p_mw + mw * room / room.sum(),
    )


@dataclass(frozen=True, kw_only=True)
class State:
    """One hour, intact and then with a row for each outage. A voltage of zero is none."""

    grid: Grid
    points: OperatingPoints  # with the outputs as solved
    outages: list[str]
    vm_pu: Floats
    flow_mva: Floats

    def violations(self) -> dict[Key, float]:
        """Each with its points past the limit."""
        grid, intact, vm_pu = self.grid, self.vm_pu[0], np.where(self.vm_pu, self.vm_pu, np.nan)
        ratings = np.where(
            np.arange(len(vm_pu))[:, None], rating_mva(grid), grid.branches.rating_mva
        )
        fall = np.where(self.points.load_mw > 0, intact - vm_pu, np.nan)
        buses, room = [f"bus {number}" for number in grid.buses.number], room_mw(grid, self.points)
        short_mw = (self.points.unit_p_mw * self.points.unit_online + room - room.sum()).max()
        checks = {
            "overload": (grid.branches.name, 100 * self.flow_mva / ratings - 100),
            "low_voltage": (buses, 500 * (0.9 - vm_pu)),
            "high_voltage": (buses, 500 * (vm_pu - 1.1)),
            "voltage_drop": (buses, 500 * (fall - 0.08 * intact)),
            "voltage_rise": (buses, 500 * (-fall - 0.08 * intact)),
            "no_solution": ([""], 1e6 * ~self.vm_pu.any(axis=1, keepdims=True)),
            "reserve": ([""], np.array([[short_mw]])),
        }
        return {
            (limit, str(names[at]), ["", *self.outages][case]): points[case, at]
            for limit, (names, points) in checks.items()
            for case, at in np.argwhere(points > 1e-3)
        }


def worsened(before: dict[Key, float], now: dict[Key, float]) -> set[Key]:
    """Of the `violations`. What had no solution cannot get worse."""
    lost = {outage for limit, _, outage in before if limit == "no_solution"}
    return {k for k, p in now.items() if p > before.get(k, -1) + NO_WORSE and k[2] not in lost}


def headroom_race(shared: Path) -> Result:
    """gridlab's time is that of its whole call, with the operated year in the store."""
    with tempfile.TemporaryDirectory() as store:
        options = {"data": rts_folder(shared), "store": store}
        fresh_s = cpu_seconds(lambda: gridlab.headroom("rts-gmlc", bus=BUS - 1, **options))
        ours_s = cpu_seconds(lambda: gridlab.headroom("rts-gmlc", bus=BUS, **options))
    year, study = rts_year(shared), rts_study(shared)
    hours = year.sample(PEER_HOURS)
    series = study.series[study.series.time.get_indexer(hours.time)]
    terms = study.settings.operation, Contingencies(), hours.points, None
    expected = find_headroom(Stressed(hours.grid, series, *terms, Addition(kind="load", bus=BUS)))
    tried = {}
    for analysis in CANDIDATES:
        found, seconds = np.transpose(
            [_bisected(hours.grid, hours.points[k : k + 1], analysis) for k in range(len(hours))]
        )
        gap = np.abs(found - expected["headroom_mw"]) / np.maximum(2, 0.02 * found)
        tried[str(analysis)] = {"agreeing": (gap <= 1).mean(), "s_per_hour": seconds.mean()}
    agreeing = [name for name, own in tried.items() if own["agreeing"] >= LEAST_AGREEING]
    if not agreeing:
        raise DisagreementError(str(tried))
    best = min(agreeing, key=lambda name: tried[name]["s_per_hour"])
    peer_s = tried[best]["s_per_hour"] * len(study.series)
    return {
        "ratio": peer_s / ours_s,
        "work": f"load at bus {BUS} of RTS-GMLC, in {len(study.series):,} hours with N-1",
        "ours_s": ours_s,
        "ours_with_operating_the_year_s": fresh_s,
        "peer_s": peer_s,
        "peer": f"{NAME} ContingencyAnalysis: {best}, judging by {PEER_HOURS} hours",
        "tried": tried,
    }


def _bisected(grid: Grid, hour: OperatingPoints, analysis: Analysis) -> tuple[float, float]:
    """On gridlab's steps of MW, and the CPU time of the contingency analyses alone.

    Its intact power flows, its set-up and the judging of its answers cost it nothing.
    """
    spent, outages = [0.0], study_outages(grid)

    def violations(mw: float) -> dict[Key, float]:
        base = solve(grid, with_load(grid, hour, BUS, mw))
        if not base.solved[0]:
            return {("no_solution", "", ""): 1e6}
        own = [outages[k] for k in np.flatnonzero(applies(base, outages)[0])]
        peer, start = Peer(base, np.zeros(len(own), dtype=int), own, analysis), time.process_time()
        peer.run()
        spent[0] += time.process_time() - start
        answers = peer.answers()
        return State(
            grid=grid,
            points=replace(base.points, unit_p_mw=base.unit_p_mw()),
            outages=[outage.name for outage in own],
            vm_pu=np.vstack([base.vm_pu, np.abs(answers.voltage_pu)]),
            flow_mva=np.vstack(
                [np.maximum(*map(np.abs, base.branch_flows_mva())), answers.flow_mva]
            ),
        ).violations()

    before, low, high = violations(0.0), 0, np.searchsorted(STEPS_MW, room_mw(grid, hour).sum())
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (
            (low, middle) if worsened(before, violations(STEPS_MW[middle])) else (middle, high)
        )
    return STEPS_MW[low], spent[0]
