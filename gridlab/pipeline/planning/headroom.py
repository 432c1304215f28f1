"""The headroom of every hour of a year, in each of several directions."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gridlab.errors import InputError, gather
from gridlab.grid.model import Grid
from gridlab.pipeline.planning.publishing import about, check_out, with_report
from gridlab.pipeline.planning.stages import measure_headroom
from gridlab.pipeline.scan.plan import MOST_BUS_HOURS, ScanPlan, plan_scan
from gridlab.pipeline.scan.workflow import Steps
from gridlab.pipeline.work import Workers
from gridlab.planning.addition import Addition
from gridlab.planning.stressed import NO_WORSE_POINTS
from gridlab.reduction.budget import allowed_evaluations
from gridlab.report.findings.headroom import HEADROOM_FILE, RANKING_FILE
from gridlab.steady.n1.violations import POINTS
from gridlab.store.entries import Entry
from gridlab.store.results import Results
from gridlab.study import LoadedStudy

ALL_BUSES = "all"
_MOST_HOURS = 2200  # of a task, which has a second of work however few they are
LEAST_HOURS = 12  # under a budget
SHARES = {"firm_mw": 1.0, "mw_99": 0.99, "mw_95": 0.95, "median_mw": 0.5}  # of the hours
# Under a budget, the hours at these ends are always evaluated. They take a quarter of it.
_EXTREMES = {
    "load_mw": (1, -1),
    "renewable_mw": (1,),
    "max_loading_percent": (1,),
    "vm_min_pu": (-1,),
    "reserve_mw": (-1,),
}


@dataclass(frozen=True, kw_only=True)
class HeadroomPlan:
    scan: ScanPlan  # of which only the operated hours are needed
    additions: tuple[Addition, ...]
    hours: int  # to evaluate
    size_mw: float | None  # of a flexible connection
    out: Path

    @property
    def name(self) -> str:
        return self.scan.name


def additions_of(
    grid: Grid,
    buses: Sequence[str],
    kinds: Sequence[str],
    from_areas: Sequence[str],
    to_areas: Sequence[str],
    power_factor: float,
) -> tuple[Addition, ...]:
    """Each kind at each bus, and any transfer."""
    if ALL_BUSES in buses:
        buses = list(map(str, grid.buses.number[~grid.star_points()]))
    if wrong := [bus for bus in buses if not bus.strip().isdecimal()]:
        raise InputError(f"A bus is given by its number, or as {ALL_BUSES}; got {wrong[0]!r}.")
    if wrong := [kind for kind in kinds if kind not in ("load", "generation")]:
        raise InputError(f"What a bus takes is load or generation; got {wrong[0]!r}.")
    stated: list[Any] = [*kinds] or ["load"]
    additions = [
        Addition(kind=kind, bus=int(bus), power_factor=power_factor if kind == "load" else 1.0)
        for kind in stated
        for bus in buses
    ]
    if from_areas or to_areas:
        ends = tuple(from_areas), tuple(to_areas)
        additions.append(Addition(kind="transfer", from_areas=ends[0], to_areas=ends[1]))
    if not additions:
        raise InputError("Name a bus, or the areas that a transfer goes from and to.")
    return tuple(dict.fromkeys(additions))


def plan_headroom(
    study: LoadedStudy,
    additions: Sequence[Addition],
    size_mw: float | None,
    *,
    store: Path,
    out: Path,
    seed: int = 0,
) -> HeadroomPlan:
    gather(*(partial(addition.check, study.grid) for addition in additions))
    if size_mw is not None and not 0 < size_mw < math.inf:
        raise InputError(f"A connection's MW must be above zero; got {size_mw:g}.")
    out = check_out(out, "headroom", [HEADROOM_FILE, RANKING_FILE])
    scan, total = study.settings.scan, len(study.series)
    # A scan's budget must leave enough hours to learn from, and this one learns nothing.
    whole = study.settings.model_copy(update={"scan": replace(scan, budget=1.0)})
    operated = plan_scan(replace(study, settings=whole), store=store, out=out / "scan", seed=seed)
    operated.provenance["settings"]["scan"]["budget"] = scan.budget
    hours = min(total, max(LEAST_HOURS, allowed_evaluations(total, scan.budget)))
    return HeadroomPlan(
        scan=operated, additions=tuple(additions), hours=hours, size_mw=size_mw, out=out
    )


def headroom(plan: HeadroomPlan, work: Workers) -> Results:
    scan = plan.scan
    chunks, size = Steps(scan, work).operate(), scan.hours_per_chunk
    hours = pd.concat([chunk.frame("hours") for chunk in chunks])
    weight = _weights(hours, plan.hours, scan.seed)
    rows = np.flatnonzero(weight)
    most = min(_MOST_HOURS, max(1, MOST_BUS_HOURS // scan.grid.rows("buses")))
    batches = [
        (chunks[own[0] // size : own[-1] // size + 1], (own - own[0] // size * size).tolist())
        for own in np.array_split(rows, math.ceil(len(rows) / most))
    ]
    pending = [
        work.submit(measure_headroom, scan.grid, *batch, scan.lists, scan.margin, addition)
        for addition in plan.additions
        for batch in batches
    ]
    found = work.gather(f"Find the headroom in {len(rows):,} hours", pending)
    results = work.call(publish_headroom, plan, hours.assign(weight=weight), found, work.record())
    work.show_results(results)
    return results


def _weights(hours: pd.DataFrame, count: int, seed: int) -> np.ndarray:
    """The hours that each stands for. Beside the extremes, one is drawn from each band of load."""
    weight = np.zeros(len(hours))
    ends = [
        hours[name].to_numpy(float) * sign for name, signs in _EXTREMES.items() for sign in signs
    ]
    ranked = np.argsort(-np.nan_to_num(ends, nan=np.inf), axis=1, kind="stable")
    weight[pd.unique(ranked.T.ravel())[: count // 4]] = 1.0
    rest = ranked[0][weight[ranked[0]] == 0]
    rng = np.random.default_rng(seed)
    for band in np.array_split(rest, count - count // 4):
        weight[rng.choice(band)] = len(band)
    return weight


def publish_headroom(
    plan: HeadroomPlan, hours: pd.DataFrame, found: Sequence[Entry], record: dict[str, Any]
) -> Results:
    each = len(found) // len(plan.additions)

    def table(at: int) -> pd.DataFrame:
        rows = pd.concat([entry.frame("headroom") for entry in found[at * each : (at + 1) * each]])
        rows = rows.assign(weight=hours["weight"]).rename_axis("time").reset_index()
        rows.insert(1, "direction", pd.Series(str(plan.additions[at]), rows.index, "string"))
        return rows

    ranking = pd.DataFrame([_figures(table(at), plan.size_mw) for at in range(len(plan.additions))])
    ranking = ranking.sort_values(["mw_99", "mw_95", "median_mw"], ascending=False, kind="stable")
    unsolved = hours["failed_criteria"].map(lambda failed: "n-1 no solution" in failed)
    counts = {
        "hours": len(hours),
        "hours_evaluated": int((hours["weight"] > 0).sum()),
        "hours_not_secure": int((~hours["secure"]).sum()),
        "hours_infeasible": int((hours["status"] == "infeasible").sum()),
        "hours_with_an_unsolved_outage": int(unsolved.sum()),
        "size_mw": plan.size_mw,
    }
    files = [(RANKING_FILE, ranking), (HEADROOM_FILE, map(table, range(len(plan.additions))))]
    summary = {"headroom": counts, **about(plan.scan, _assumptions(plan), record)}
    return plan.scan.grid.store.publish(plan.out, with_report(files), summary)


def _figures(rows: pd.DataFrame, size_mw: float | None) -> dict[str, Any]:
    """One direction's row of the ranking. Its limit is the commonest in the worst 5% of hours."""
    rows = rows.sort_values("headroom_mw", kind="stable")
    mw, weight = rows["headroom_mw"].to_numpy(), rows["weight"].to_numpy()
    below = (np.cumsum(weight) - weight) / weight.sum()  # the share of hours before each
    figures = {name: float(mw[below <= 1 - share + 1e-12][-1]) for name, share in SHARES.items()}
    sizes = {"99": figures["mw_99"], "95": figures["mw_95"], "median": figures["median_mw"]}
    sizes |= {"size": size_mw} if size_mw else {}
    worst = rows[mw <= figures["mw_95"]]
    by_limit = worst.groupby(["limit", "element", "outage"], dropna=False)["weight"].sum()
    binding = dict(zip(by_limit.index.names, by_limit.idxmax(), strict=True))
    return {
        "direction": rows["direction"].iloc[0],
        **figures,
        **{f"lost_mwh_{name}": float((size - mw).clip(0) @ weight) for name, size in sizes.items()},
        **{name: None if pd.isna(value) else value for name, value in binding.items()},
    }


def _assumptions(plan: HeadroomPlan) -> list[str]:
    factors = [one.power_factor for one in plan.additions if one.kind == "load"]
    kinds, margin = {addition.kind for addition in plan.additions}, plan.scan.margin
    notes = {
        "Headroom is that of each hour as it was operated. No unit is started or redispatched for "
        "it, and taps and shunts move only after an outage.": True,
        f"New load has a lagging power factor of {max(factors, default=1):g}.": factors,
        "New generation makes no Mvar.": "generation" in kinds,
        "The online dispatchable units rise in proportion to their room.": kinds - {"generation"},
        "Units give way in proportion to their output above its minimum, wind and sun among "
        "them.": kinds - {"load"},
        "A violation that an hour has already may grow by "
        f"{NO_WORSE_POINTS:g}% of a rating, or {NO_WORSE_POINTS / POINTS[-1]:g} p.u.": True,
        "The load margin is no criterion, since the study's targets do not have it.": not margin,
    }
    return [note for note, applies in notes.items() if applies]
