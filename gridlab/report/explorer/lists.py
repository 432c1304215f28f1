"""Each hour's lists: failing outages, violations, faults, actions, its cure and its limits."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from gridlab.report.explorer.packing import Column, Leading, Packed, packed
from gridlab.report.explorer.source import Source
from gridlab.report.outcome import FAULTS, failing

MOST_ROWS = 250_000  # of one list, over all hours
_MOST_EACH = 400  # in an hour that fails
_THINNING = 4  # an hour that passes keeps this many times fewer


class _List(NamedTuple):
    title: str
    parts: Callable[[Source], Iterator[pd.DataFrame]]
    columns: Callable[[pd.DataFrame], dict[str, Column]]
    applies: Callable[[pd.DataFrame], pd.Series]  # the hours in which an empty list is shown


class HourList:
    """The worst rows of a table in each hour, and how many it has."""

    def __init__(self, source: Source, name: str) -> None:
        self._name, (self._title, parts, self._columns, applies) = name, _LISTS[name]
        self._leading = Leading(MOST_ROWS, _MOST_EACH)
        thinning = np.where(failing(source.years), 1, _THINNING)
        totals = np.zeros(len(thinning), int)
        for part in parts(source):
            totals += np.bincount(part["row"], minlength=len(thinning))
            self._leading.add(part.assign(key=part["row"], thinning=thinning[part["row"]]))
        self._totals = np.where(applies(source.hours) | (totals > 0), totals, -1)  # -1 for no list

    def packed(self, most_rows: int) -> Packed:
        self._leading.shrink(most_rows)
        rows = self._leading.rows
        return {
            "title": self._title,
            "file": f"{self._name}.parquet",
            "columns": packed(self._columns(rows)),
            "starts": np.searchsorted(rows["key"], np.arange(len(self._totals) + 1)).tolist(),
            "totals": self._totals.tolist(),
        }


def hour_lists(source: Source) -> list[HourList]:
    return [HourList(source, name) for name in _LISTS if source.has(name)]


def _solved(hours: pd.DataFrame) -> pd.Series:
    return hours["status"] != "infeasible"


def _simulated(hours: pd.DataFrame) -> pd.Series:
    return hours[f"{FAULTS}_exact"]


def _cured(hours: pd.DataFrame) -> pd.Series:
    return hours["cure"].isin(["operation"])


def _never(hours: pd.DataFrame) -> pd.Series:
    return pd.Series(False, hours.index)


def _limits(rows: pd.DataFrame) -> dict[str, Column]:
    return {
        "Limit on": rows["kind"].map({"plant": "the output of", "tie": "the flow on"}),
        "Element": rows["element"],
        "As operated (MW)": (rows["mw"], 0),
        "Limit (MW)": (rows["limit_mw"], 0),
    }


def _outages(rows: pd.DataFrame) -> dict[str, Column]:
    severity = rows["severity"].map("{:,.0f}".format).where(rows["severity"].notna(), "no solution")
    return {
        **({"First outage": rows["first_outage"]} if "first_outage" in rows else {}),
        "Outage": rows["outage"],
        "Severity": severity,
        **({} if "first_outage" in rows else {"Rank in the year": (rows["rank"], 0)}),
        "Lowest V (p.u.)": (rows["vm_min_pu"], 3),
        "Highest V (p.u.)": (rows["vm_max_pu"], 3),
        "Highest loading (%)": (rows["max_loading_percent"], 0),
        "Shortfall (MW)": (rows["shortfall_mw"], 0),
    }


def _violations(rows: pd.DataFrame) -> dict[str, Column]:
    def figures(name: str) -> pd.Series:
        pairs = zip(rows[name], rows["kind"], strict=True)
        return pd.Series([f"{v:.1f}%" if kind == "overload" else f"{v:.3f}" for v, kind in pairs])

    return {
        "Element": rows["element"],
        "Violation": rows["kind"].astype(str).str.replace("_", " "),
        "Under the outage": rows["outage"].astype(object).fillna("none"),
        "Value (% or p.u.)": figures("value"),
        "Before": figures("before"),
        "Limit": figures("limit"),
    }


def _faults(rows: pd.DataFrame) -> dict[str, Column]:
    return {
        "Line": rows["line"],
        "At (%)": (100 * rows["position"], 0),
        "Kind": rows["kind"].astype(str).str.replace("_", "-"),
        "Duration (ms)": (1000 * rows["duration_s"], 0),
        "Outcome": rows["outcome"],
        "Counts as unstable": rows["unstable"].map({True: "yes", False: "no"}),
        "Fails": rows["failed_criteria"],
        "Separating": rows["separating"],
    }


def _actions(rows: pd.DataFrame) -> dict[str, Column]:
    return {
        "Action": rows["action"].astype(str).str.replace("_", " "),
        "Element": rows["element"],
        "MW": (rows["mw"].mask(rows["mw"] == 0), 0),
        "Mvar": (rows["mvar"].mask(rows["mvar"] == 0), 0),
        "p.u.": (rows["pu"].mask(rows["pu"] == 0), 3),
        "Cost": (rows["cost"].mask(rows["cost"] == 0), 0),
    }


_LISTS = {  # by file, in the order of the panel
    "cures": _List("What would cure it", partial(Source.actions, name="cures"), _actions, _cured),
    "stability_limits": _List("Limits that keep it stable", Source.limits, _limits, _never),
    "outages": _List("Failing outages", Source.failing_outages, _outages, _solved),
    "violations": _List("Violations", Source.violations, _violations, _solved),
    "n_1_1_outages": _List(
        "Failing pairs", partial(Source.failing_outages, prefix="n_1_1_"), _outages, _solved
    ),
    "faults": _List("Failing faults", Source.failing_faults, _faults, _simulated),
    "actions": _List("What the operator did", Source.actions, _actions, _solved),
}
