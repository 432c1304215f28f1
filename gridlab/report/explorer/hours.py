"""What is known of every hour: a row of figures and words, and the units that were online."""

from base64 import b64encode

import numpy as np
import pandas as pd

from gridlab.errors import either
from gridlab.report.explorer.packing import Column, Packed, packed
from gridlab.report.explorer.source import Source
from gridlab.report.outcome import Outcome, outcomes, short_of_margin, troubles, with_unstable_fault
from gridlab.report.plots.heat_map import OUTCOME_COLOURS
from gridlab.report.target import TargetYear
from gridlab.report.words import ENDS, clock, counted, listed

_SOURCES = {"Wind": ["wind"], "Sun": ["solar", "rooftop", "csp"], "Hydro": ["hydro"]}
_DETAILS = {
    "outage": "Set by losing",
    "weak_buses": "Weak buses",
    "end": "Ends at",
    "line": "Line",
    "bus": "Bus",
    "unit": "Unit",
    "separating": "Separating",
}


def hour_data(source: Source) -> Packed:
    hours, years = source.hours, source.years
    units = source.grid("units")
    largest_first = np.argsort(-units["p_max_mw"].to_numpy(), kind="stable")
    online, by_source = _operation(source, units)
    outcome, worst = outcomes(years), troubles(years)
    cause = _cause(hours).fillna(_beyond_security(worst))
    figures: dict[str, Column] = {
        "Load (MW)": (hours["load_mw"], 0),
        **{f"{name} (MW)": (mw, 0) for name, mw in by_source.items()},
        "Curtailed (MW)": (hours["curtailed_mw"], 0),
        "Losses (MW)": (hours["losses_mw"], 0),
        "Dispatchable units": (hours["committed_units"], 0),
        "Reserve (MW)": (hours["reserve_mw"], 0),
        "Lowest V (p.u.)": (hours["vm_min_pu"], 3),
        "Lowest bus": hours["vm_min_bus"],
        "Highest V (p.u.)": (hours["vm_max_pu"], 3),
        "Highest bus": hours["vm_max_bus"],
        "Highest loading (%)": (hours["max_loading_percent"], 0),
        "Cost of securing": (hours["securing_cost"], 0),
    }
    findings: dict[str, Column] = {
        "Why it has no solution": hours["reason"],
        "Criteria that it fails": _criteria(years),
        "Worst trouble": cause.where(outcome != Outcome.UNSOLVED),
        "Why no cure was found": hours["obstacle"],
        "Over their normal rating": hours["branches_over_rating"].map(listed),
    }
    overview: dict[str, Column] = {
        "Hour": pd.Series(map(clock, hours.index)),
        "Outcome": outcome,
        **{
            title: figures[title]
            for title in ("Load (MW)", "Wind (MW)", "Sun (MW)")
            if title in figures
        },
        **{year.axis: year.cells for year in years[:2]},
        "Worst trouble": hours["reason"].fillna(cause),
    }
    return {
        "overview": packed(overview),
        "worstFirst": source.worst_first.tolist(),
        "colours": OUTCOME_COLOURS,
        "trouble": packed(dict(worst.rename(columns=str.capitalize).items())),
        "solved": (outcome != Outcome.UNSOLVED).astype(int).tolist(),
        "figures": packed(figures),
        "findings": packed(findings),
        "targets": [packed(_target(year)) for year in years],
        "units": packed(_units(units.iloc[largest_first], source.grid("buses"))),
        "online": b64encode(np.packbits(online.T[largest_first], axis=1).tobytes()).decode(),
    }


def _operation(source: Source, units: pd.DataFrame) -> tuple[np.ndarray, pd.DataFrame]:
    """Whether each unit is online, by hour, and the MW of each source that the grid has."""
    members = pd.DataFrame({name: units["kind"].isin(kinds) for name, kinds in _SOURCES.items()})
    members = members.loc[:, members.any()]
    online, output_mw = [], []
    for points in source.points():
        online.append(np.stack(points["unit_online"]))
        output_mw.append((np.stack(points["unit_p_mw"]) * online[-1]) @ members.to_numpy())
    by_source = pd.DataFrame(np.concatenate(output_mw), source.hours.index, members.columns)
    return np.concatenate(online), by_source.where(source.hours["status"] != "infeasible", axis=0)


def _cause(hours: pd.DataFrame) -> pd.Series:
    """Where outages have no solution, it names them all, in the order of their ranking."""
    unsolved = hours.get("n1_load_margin_unsolved_outages", pd.Series(None, hours.index)).dropna()
    names = unsolved[unsolved.map(len) > 0].map(_any_of).astype("string")
    return (
        ("there is no solution after the loss of " + names)
        .reindex(hours.index)
        .fillna(hours["cause"])
    )


def _beyond_security(worst: pd.DataFrame) -> pd.Series:
    """The trouble of an hour that fails with no violation."""
    lost = (" after the loss of " + worst["outage"]).fillna("")
    margin = ("too little load margin at " + worst["element"] + lost).where(
        worst["kind"] == "margin"
    )
    return margin.mask(worst["kind"].isin(["fault"]), "an unstable fault")


def _any_of(outages: np.ndarray) -> str:
    others = [counted(len(outages) - 3, "other")] * (len(outages) > 3)
    return either([*outages[:3], *others])


def _criteria(years: list[TargetYear]) -> pd.Series:
    hours = years[0].hours
    rows = zip(
        hours["failed_criteria"], short_of_margin(years), with_unstable_fault(hours), strict=True
    )
    failed = (
        [*own, *["load margin"] * short, *["transient stability"] * unstable]
        for own, short, unstable in rows
    )
    return pd.Series([", ".join(names).replace("n-1", "N-1") for names in failed])


def _target(year: TargetYear) -> dict[str, Column]:
    """Its value, and then what sets it."""
    columns: dict[str, Column] = {year.axis: year.cells}
    for detail in filter(year.has, _DETAILS):
        values = year.detail(detail).astype(object)
        if detail == "weak_buses":
            values = values.map(listed, na_action="ignore")
        elif detail == "end":
            values = values.replace(ENDS).where(year.value.notna())
        columns[_DETAILS[detail]] = values.where(year.hours[f"{year.name}_exact"])
    return columns


def _units(units: pd.DataFrame, buses: pd.DataFrame) -> dict[str, Column]:
    return {
        "Unit": units["name"],
        "Kind": units["kind"],
        "Bus": buses["number"].iloc[units["bus"]],
        "Capacity (MW)": (units["p_max_mw"].replace(np.inf, np.nan), 0),
    }
