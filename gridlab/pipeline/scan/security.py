"""What a scan's results say of securing: verdicts, cures, actions and their cost."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from gridlab.grid.model import Flags, Floats, Grid
from gridlab.report.blocks import Summary
from gridlab.report.outcome import by_count
from gridlab.store.entries import Entry
from gridlab.store.files import from_rows
from gridlab.store.schedule import schedule_from_tables
from gridlab.year.actions import ACTIONS
from gridlab.year.policy.runs import stretches

SECURITY_FILES = ("actions.parquet", "cures.parquet")
_LISTED = 10  # in the summary


def security_results(
    grid: Grid,
    hours: pd.DataFrame,
    schedules: Sequence[Entry],
    chunks: Sequence[Entry],
    cured: Sequence[Entry],
    by_hour: pd.DataFrame | None,
) -> tuple[pd.DataFrame, dict[str, pd.DataFrame], Summary]:
    """The table of hours with its further columns, the files, and the summary's part.

    `hours` is indexed by time. `by_hour` sums up every outage, if they have all been solved.
    """
    time, start_cost = pd.DatetimeIndex(hours.index), grid.units.start_cost
    online = np.concatenate([from_rows(chunk.table("points")["unit_online"]) for chunk in chunks])
    actions = pd.concat([chunk.frame("actions") for chunk in chunks], ignore_index=True)
    solved = (hours["status"] != "infeasible").to_numpy()  # the others are gaps, and not rests
    actions, more_starts = _with_start_costs(grid, time[solved], online[solved], actions)
    starts_cost = pd.Series(_starts(time[solved], online[solved]) @ start_cost, time[solved])
    costs = actions["cost"].groupby(actions["time"])
    securing_cost = costs.sum().mask(costs.count() < costs.size()).reindex(time, fill_value=0.0)
    hours = hours.assign(
        cost=hours["cost"] + starts_cost.reindex(time),
        beyond_ramps_mw=_beyond_ramps_mw(grid, time, chunks, online),
        securing_cost=securing_cost.where(hours["status"] != "infeasible"),
    )
    if by_hour is not None:
        hours = _with_every_outage(hours, by_hour.set_index("time"))

    found = [entry.frame("cures") for entry in cured]
    cures = (
        pd.concat(found) if found else pd.DataFrame(columns=["cure", "obstacle"], dtype="string")
    )
    hours = hours.join(cures.reindex(time))
    would = pd.concat(
        [actions[:0], *(entry.frame("actions") for entry in cured)], ignore_index=True
    )
    unit = pd.Index(grid.units.name).get_indexer(would["element"])
    would["cost"] += np.where(would["action"].eq("start").astype(bool), start_cost[unit], 0.0)

    watch = schedule_from_tables(schedules[0].tables())[1]
    summary = {
        "outages": watch.outages,
        "outages_judged": watch.outages if by_hour is not None else len(watch.watched),
        "outages_watched": len(watch.watched),
        **_counts(hours),
        "cost": _total(hours["cost"][hours["status"] != "infeasible"]),
        "securing_cost": _total(actions["cost"]),
        "starts": more_starts,
        "actions": {name: _action_totals(actions[actions["action"] == name]) for name in ACTIONS},
    }
    summary["hours_with_actions"] = actions["time"].nunique()
    return hours, dict(zip(SECURITY_FILES, (actions, would), strict=True)), summary


def _starts(time: pd.DatetimeIndex, online: Flags) -> Flags:
    """A unit that runs in the first hour, or the first after a gap, was running before."""
    starts = online & ~np.roll(online, 1, axis=0)
    starts[[part.start for part in stretches(time) if part.stop]] = False
    return starts


def _beyond_ramps_mw(
    grid: Grid, time: pd.DatetimeIndex, chunks: Sequence[Entry], online: Flags
) -> Floats:
    """How far the units' changes from the hour before pass their ramps. Load comes before those."""
    units = grid.units
    slow = units.ramp_mw_per_h < units.p_max_mw - units.p_min_mw
    parts = [
        from_rows(chunk.table("points")["unit_p_mw"])[:, slow] for chunk in chunks if slow.any()
    ]
    above_mw = (
        np.concatenate(parts or [online[:, slow]]) - units.p_min_mw[slow].clip(0) * online[:, slow]
    )
    beyond_mw = np.abs(above_mw - np.roll(above_mw, 1, axis=0)) - units.ramp_mw_per_h[slow]
    served = online.sum(axis=1) > 0
    beyond_mw[[part.start for part in stretches(time)]] = beyond_mw[~np.roll(served, 1)] = 0.0
    return np.where(served, beyond_mw.clip(0).sum(axis=1).round(6), np.nan)


def _with_start_costs(
    grid: Grid, time: pd.DatetimeIndex, online: Flags, actions: pd.DataFrame
) -> tuple[pd.DataFrame, int]:
    """Add what each start or stop changes in the year's starts. Also returns their net number."""
    rows = np.flatnonzero(actions["action"].isin(["start", "stop"]))
    hour = time.get_indexer(actions["time"].iloc[rows])
    unit = pd.Index(grid.units.name).get_indexer(actions["element"].iloc[rows])
    changed = np.zeros_like(online)
    changed[hour, unit] = True
    more = _starts(time, online).astype(np.int8) - _starts(time, online ^ changed)
    # A start that is saved in an hour with no action goes to the action in the hour before.
    more = more * changed + np.roll(more * ~changed, -1, axis=0)
    cost = actions["cost"].to_numpy(copy=True)
    cost[rows] += more[hour, unit] * grid.units.start_cost[unit]
    return actions.assign(cost=cost), int(more.sum())


def _with_every_outage(hours: pd.DataFrame, by_hour: pd.DataFrame) -> pd.DataFrame:
    """An outage that is not on the watch list may fail an hour too."""
    worst = by_hour["worst_outage"][by_hour["in_violation"] > by_hour["no_source"]].reindex(
        hours.index
    )
    missed = hours["secure"] & worst.notna()
    return hours.assign(
        secure=hours["secure"] & ~missed,
        cause=hours["cause"].mask(missed, "the loss of " + worst + " fails a criterion"),
        failed_criteria=[
            ["n-1 off the watch list"] if m else c
            for m, c in zip(missed, hours["failed_criteria"], strict=True)
        ],
    )


def _counts(hours: pd.DataFrame) -> Summary:
    cures, obstacles = hours["cure"].value_counts(), hours["obstacle"].dropna()
    places = obstacles.str.replace(r"\d[\d,]*\.\d+", "…", regex=True)
    common = by_count(places)
    return {
        "hours_secure": int(hours["secure"].sum()),
        "hours_beyond_ramps": int((hours["beyond_ramps_mw"] > 0).sum()),
        "hours_operation": int(cures.get("operation", 0)),
        "hours_investment": int(cures.get("investment", 0)),
        "hours_with_no_cure_sought": int((~hours["secure"] & hours["cure"].isna()).sum()),
        "failed_criteria": hours["failed_criteria"].explode().value_counts().to_dict(),
        "obstacles": [
            {"hours": int(count), "time": at.isoformat(), "obstacle": obstacles[at]}
            for place, count in common.head(_LISTED).items()
            for at in places.index[places == place][:1]
        ],
    }


def _action_totals(rows: pd.DataFrame) -> Summary:
    return {
        "hours": rows["time"].nunique(),
        "raised_mwh": float(rows["mw"].clip(lower=0).sum()),
        "lowered_mwh": float(rows["mw"].clip(upper=0).abs().sum()),
        "cost": _total(rows["cost"]),
    }


def _total(costs: pd.Series) -> float | None:
    """None if any is unknown."""
    return None if costs.hasnans else float(costs.sum())
