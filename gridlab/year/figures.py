"""What a planner wants to know of each hour's operation."""

import numpy as np
import pandas as pd

from gridlab.grid.model import Flags, Floats, UnitKind
from gridlab.steady.solution import Solution, loading_percent
from gridlab.year.costs import running_cost
from gridlab.year.fleet import WEATHER_DRIVEN
from gridlab.year.hours import Hours, beyond
from gridlab.year.reserve import headroom_mw, uncovered_mw
from gridlab.year.securing.breaches import Breaches, Kind
from gridlab.year.securing.judge import Judge


def hourly_figures(judge: Judge, hours: Hours, solution: Solution) -> pd.DataFrame:
    """A row per hour. Everything but the load is null in an hour with no solution."""
    grid, points, offers, settings = judge.grid, hours.points, hours.offers, judge.settings
    units, online, output_mw = grid.units, points.unit_online, solution.unit_p_mw()
    renewable = np.isin(units.kind, (*WEATHER_DRIVEN, UnitKind.HYDRO)) & ~units.dispatchable
    running = online & units.dispatchable
    limited = running | (online & (units.kind == UnitKind.NUCLEAR))
    beyond_mw = np.abs(output_mw - np.clip(output_mw, units.p_min_mw, units.p_max_mw))
    short_mw = [
        uncovered_mw(offers.capacity_mw, online & island.units, output_mw).max(
            axis=1, initial=0.0, where=~judge.sole
        )
        for island in judge.islands
    ]
    loading = loading_percent(solution.branch_flows_mva(), grid.branches.rating_mva)
    loading[:, ~grid.branches.in_service] = np.nan
    outside_pu = (
        beyond(solution.vm_pu, settings.vm_min_pu, settings.vm_max_pu) * ~grid.star_points()
    )
    figures = pd.DataFrame(
        {
            "renewable_mw": _total(points.unit_p_mw, renewable),
            "curtailed_mw": _total(offers.upper_mw - points.unit_p_mw, online & renewable),
            "committed_units": running.sum(axis=1).astype(float),
            "reserve_mw": headroom_mw(offers.capacity_mw, online, output_mw).sum(axis=1),
            "reserve_short_mw": np.sum(short_mw, axis=0),
            "slack_mw": solution.slack_mw,
            "beyond_limits_mw": _total(beyond_mw, limited),
            "max_loading_percent": np.fmax.reduce(loading, axis=1, initial=np.nan),
            "branches_over_rating": [grid.branches.name[row].tolist() for row in loading > 100],
            "in_band": pd.array(~outside_pu.any(axis=1), "boolean"),
            "cost": running_cost(units, online, points.unit_p_mw).sum(axis=1),
        }
    )
    figures = figures.where(np.broadcast_to(hours.solved[:, None], figures.shape))
    figures.insert(0, "load_mw", points.load_mw.sum(axis=1))
    return figures


def verdicts(judge: Judge, breaches: Breaches, count: int) -> pd.DataFrame:
    """For each of `count` hours: whether it is secure, what it fails, and the worst of that."""
    worst_first = judge.worst_first(breaches)
    failing, first = np.unique(worst_first.hour, return_index=True)
    cause, failed = pd.array([None] * count, "string"), [list[str]() for _ in range(count)]
    cause[failing] = judge.causes(worst_first[first])
    for hour, after, kind in np.unique(
        [breaches.hour, breaches.case >= 0, breaches.kind], axis=1
    ).T:
        failed[hour].append("n-1 " * after + Kind(kind).name.lower().replace("_", " "))
    return pd.DataFrame({"secure": pd.isna(cause), "failed_criteria": failed, "cause": cause})


def _total(values: Floats, where: Flags) -> Floats:
    return np.where(where, values, 0.0).sum(axis=1)
