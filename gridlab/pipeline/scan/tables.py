"""The tables of a scan's results."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gridlab.pipeline.scan.target import Target
from gridlab.reduction.summary import representative_weights
from gridlab.report.criterion import ESTIMATED_INSECURE

RESULT_FILES = ("hours.parquet", "representatives.parquet", "features.parquet")
# The columns of the table of hours that no target may take.
HOUR_COLUMNS = (
    *("time", "status", "reason", "losses_mw", "load_mw", "renewable_mw", "curtailed_mw"),
    *("vm_min_pu", "vm_min_bus", "vm_max_pu", "vm_max_bus", "in_band"),
    *("committed_units", "reserve_mw", "reserve_short_mw", "slack_mw", "beyond_limits_mw"),
    *("max_loading_percent", "branches_over_rating", "cost", "securing_cost", "beyond_ramps_mw"),
    *("secure", "failed_criteria", "cause", "cure", "obstacle"),
)


@dataclass(frozen=True)
class TargetTables:
    """What a scan found for one target. Values are times `target.sign`, so lower is worse."""

    target: Target
    labels: pd.DataFrame
    ranking: pd.DataFrame
    estimates: pd.DataFrame
    members: pd.DataFrame


def target_columns(target: Target) -> list[str]:
    """The columns that a target adds to the table of hours."""
    suffixes = ["exact", "low", "high", "reason", *target.terms(), *target.details]
    return [target.name, *(f"{target.name}_{s}" for s in [*suffixes, "representative"])]


def hours_table(operated: pd.DataFrame, outcomes: Sequence[TargetTables]) -> pd.DataFrame:
    """A row for every hour of the year, solved or not."""
    hours = operated.assign(reason=_null_if_empty(operated["reason"]))
    for outcome in outcomes:
        hours = hours.join(_target_hours(outcome, operated.index))
    return hours.rename_axis("time").reset_index()


def _target_hours(outcome: TargetTables, time: pd.Index) -> pd.DataFrame:
    target, estimates = outcome.target, outcome.estimates.reindex(time)
    labels = outcome.labels.reindex(time)
    ends = ("value", *("low", "high")[:: target.sign])
    value, low, high = (estimates[end] * target.sign for end in ends)
    if target.is_count:  # a little in each of many hours with none would add up
        value, low, high = (own.round().clip(lower=0).abs() for own in (value, low, high))
    reason = labels["reason"].mask(~time.isin(outcome.estimates.index), "the hour is infeasible")
    insecure = estimates["insecure"].eq(True)
    reason = reason.mask(insecure & reason.isna(), ESTIMATED_INSECURE)
    reason = reason.mask(value.isna() & reason.isna(), "estimated from hours that have no value")
    evaluated = time.isin(outcome.labels.index)
    columns = [
        value,
        evaluated & (value.notna() | insecure),
        low,
        high,
        _null_if_empty(reason),
        *target.terms().values(),
        *(labels[detail] for detail in target.details),
        outcome.members["representative"].reindex(time),
    ]
    return pd.DataFrame(dict(zip(target_columns(target), columns, strict=True)), index=time)


def _null_if_empty(text: pd.Series) -> pd.Series:
    return text.astype("string").replace("", pd.NA)


def representatives_table(hours: pd.DataFrame, outcomes: Sequence[TargetTables]) -> pd.DataFrame:
    by_time, parts = hours.set_index("time"), []
    for outcome in outcomes:
        name = outcome.target.name
        chosen = representative_weights(outcome.members).rename_axis("time")
        chosen = chosen.assign(value=by_time[name], exact=by_time[f"{name}_exact"]).reset_index()
        chosen.insert(0, "target", name)
        parts.append(chosen)
    return pd.concat(parts, ignore_index=True)


def features_table(outcomes: Sequence[TargetTables]) -> pd.DataFrame:
    parts = [
        o.ranking.assign(target=o.target.name, rank=np.arange(len(o.ranking)) + 1) for o in outcomes
    ]
    return pd.concat(parts, ignore_index=True)[["target", "rank", "feature", "weight", "selected"]]
