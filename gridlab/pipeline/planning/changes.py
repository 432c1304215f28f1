"""How one scan differs from another. No figure improves because a solution was lost."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd
from pyarrow import dataset

from gridlab.pipeline.planning.outcomes import outcome_changes
from gridlab.report.criterion import fails_criterion
from gridlab.report.outcome import outcomes
from gridlab.report.target import target_years
from gridlab.report.words import Quantity
from gridlab.steady.n1.analysis import LEAST_SHORTFALL_MW, UNSOLVED
from gridlab.store.results import Results

Violation = tuple[str, str]  # what, and where
Counterparts = dict[str, str | None]  # for each hour of the later scan, that of the earlier one

_SCAN_SECTIONS = ("grid", "year", "operation", "scan", "reduction", "dynamics", "report")
_SECURITY = (
    "hours_secure",
    "hours_operation",
    "hours_investment",
    "hours_with_no_cure_sought",
    "securing_cost",
)
_CRITERIA = (
    "operation.vm_min_pu",
    "operation.vm_max_pu",
    "operation.emergency_vm_min_pu",
    "operation.emergency_vm_max_pu",
    "operation.max_deviation_percent",
    "operation.spinning_reserve",
    "scan.outages",
    "scan.monitor",
    "report.margin_criterion_percent",
)
_TAIL = 0.01
_STUDIED = dataset.field("status") != "no_base_case"
_UNSOLVED = _STUDIED & dataset.field("status").isin(UNSOLVED)
_OUTAGE_FAILURES = {
    "N-1 with no solution": _UNSOLVED,
    "N-1 with output not picked up": dataset.field("shortfall_mw") >= LEAST_SHORTFALL_MW,
}


def compare_scans(before: Results, now: Results) -> dict[str, Any]:
    was, is_ = before.summary, now.summary
    earlier, later = hours_of(before), hours_of(now)
    counterparts = counterparts_of(earlier.index, later.index)
    terms = {name: found.get("direction") for name, found in was["targets"].items()}
    comparable = [
        name
        for name, found in is_["targets"].items()
        if name in terms and terms[name] == found.get("direction")
    ]
    lost = _newly_lost(earlier, later, counterparts)
    counts = _violations(earlier, later, lost, is_["settings"]["operation"])
    under = {}
    for name in filter(terms.get, comparable):  # the margins
        criterion = is_["settings"]["report"]["margin_criterion_percent"]
        for found, hours in zip(counts, (earlier, later), strict=True):
            failing = fails_criterion(hours, name, criterion)
            found[f"{name} under {criterion:g}%, or none", ""] = int(failing.sum())
        under[name] = [found[f"{name} under {criterion:g}%, or none", ""] for found in counts]
    if with_outages := "n_1" in was and "n_1" in is_ and _are_secured(was, is_):
        counts[0].update(_outage_violations(before))
        counts[1].update(_outage_violations(now))
        counts[1].update(_hidden_outage_violations(before, now, counterparts, lost))
    return {
        "since": {"folder": str(before.folder), "finished": was["finished"]},
        **{key: [was["hours"][key], is_["hours"][key]] for key in ("first", "last", "total")},
        "shared_hours": int(later.index.isin(earlier.index).sum()),
        "infeasible": [int(_infeasible(hours).sum()) for hours in (earlier, later)],
        "not_like_for_like": list(_unlike(was, is_)),
        "security": {
            key: [was["security"][key], is_["security"][key]]
            for key in _SECURITY
            if _are_secured(was, is_)
        },
        **(outcome_changes(earlier, later, counterparts) if _are_secured(was, is_) else {}),
        "changed_inputs": _differing(was["input_hashes"], is_["input_hashes"]),
        "changed_settings": changed_settings(was["settings"], is_["settings"]),
        "targets": {
            name: _target_changes(name, (was, is_), (earlier, later), counterparts)
            | {"hours_under_criterion": under.get(name)}
            for name in comparable
        },
        "left_out": [
            *(name for name in was["targets"] | is_["targets"] if name not in comparable),
            *["N-1"] * ("n_1" in was | is_ and not with_outages),
            *["N-1-1"] * ("n_1_1" in was | is_),
        ],
        "violations": _violation_changes(*counts),
    }


def _are_secured(*summaries: dict[str, Any]) -> bool:
    """Format 1 has no verdicts."""
    return all("security" in summary for summary in summaries)


def _unlike(before: dict[str, Any], after: dict[str, Any]) -> Iterator[str]:
    """Why a change may come from how the hours were made or judged, and not from the grid."""
    was, is_ = before.get("security"), after.get("security")
    if was is None or is_ is None:
        which = "later" if was else "earlier"
        yield f"the {which} scan is from a version of gridlab that did not secure its hours"
        return
    for key, setting in (("policy", "policy"), ("secured_against", "security")):
        if was[key] != is_[key]:
            yield f"the {setting} was {was[key]}, and is now {is_[key]}"
    then, now = ((found["outages_judged"], found["outages"]) for found in (was, is_))
    if then != now and (then[0] < then[1] or now[0] < now[1]):
        yield f"{then[0]:,} of {then[1]:,} outages were judged, and now {now[0]:,} of {now[1]:,}"
    if changed := _differing(_criteria(before), _criteria(after)):
        yield f"hours are judged by other criteria ({', '.join(changed)})"


def _criteria(summary: dict[str, Any]) -> dict[str, Any]:
    """The settings and files that decide whether an hour fails."""
    settings, hashes = _by_name(summary["settings"]), summary["input_hashes"]
    targets = summary["targets"].items()
    lists = {name.split(":")[0]: own for name, own in hashes.items()}
    return {
        **{name: settings.get(name) for name in _CRITERIA},
        **{f"the .{kind} file": lists.get(kind) for kind in ("con", "sub", "mon")},
        **{name: found.get("direction") for name, found in targets},
        "unstable_faults": "unstable_faults" in summary["targets"],
    }


def _infeasible(hours: pd.DataFrame) -> pd.Series:
    """Format 1 has a third status, for hours that did solve and have their values."""
    return hours["status"] == "infeasible"


def hours_of(results: Results) -> pd.DataFrame:
    """By ISO time, as the summary writes it, and each with its `outcome` if it has one."""
    hours = results.table("hours.parquet").to_pandas()
    if _are_secured(results.summary):
        hours["outcome"] = outcomes(target_years(results.summary, hours)).to_numpy()
    return hours.set_axis([time.isoformat() for time in hours["time"]])


def counterparts_of(earlier: pd.Index, later: pd.Index) -> Counterparts:
    """The hour with the same time stamp, or else with the same date and clock time."""
    within_year = slice(len("2020-"), len("2020-01-01T00:00"))
    by_calendar = {time[within_year]: time for time in earlier}
    return {time: time if time in earlier else by_calendar.get(time[within_year]) for time in later}


def _newly_lost(
    earlier: pd.DataFrame, later: pd.DataFrame, counterparts: Counterparts
) -> dict[str, str]:
    """The counterparts of hours that have become infeasible."""
    was, is_ = (_infeasible(hours).to_dict() for hours in (earlier, later))
    return {time: then for time, then in counterparts.items() if then and is_[time] > was[then]}


def changed_settings(before: dict[str, Any], now: dict[str, Any]) -> list[str]:
    """The names of those that a scan reads. Both are by section."""
    return _differing(_by_name(before), _by_name(now))


def _by_name(settings: dict[str, Any]) -> dict[str, Any]:
    return {
        f"{section}.{name}": value
        for section in _SCAN_SECTIONS
        for name, value in (settings.get(section) or {}).items()
    }


def _differing(before: dict[str, Any], now: dict[str, Any]) -> list[str]:
    return [name for name in now | before if before.get(name) != now.get(name)]


def _target_changes(
    name: str,
    summaries: tuple[dict[str, Any], dict[str, Any]],
    years: tuple[pd.DataFrame, pd.DataFrame],
    counterparts: Counterparts,
) -> dict[str, Any]:
    """The worst value is always an exact one. The tail and the median count estimates too."""
    was, is_ = (summary["targets"][name] for summary in summaries)
    sign, earlier = 1 if is_["worst"] == "lowest" else -1, years[0]
    ranked = [(sign * year[name]).fillna(-np.inf) for year in years]
    exact = [v[y[f"{name}_exact"] | np.isneginf(v)] for v, y in zip(ranked, years, strict=True)]
    listed = {hour["time"] for hour in was["worst_hours"]}
    return {
        "quantity": (was | is_).get("quantity", asdict(Quantity(name))),  # format 1 has none
        "worst_end": is_["worst"],
        "worst": [_number(sign * values.min()) for values in exact],
        "worst_percent": [_number(sign * v.quantile(_TAIL, "lower")) for v in ranked],
        "median": [_number(sign * values.quantile(0.5, "lower")) for values in ranked],
        "hours_with_no_value": [int(year[name].isna().sum()) for year in years],
        "estimated_hours": [was["estimated_hours"], is_["estimated_hours"]],
        "new_worst_hours": [
            {
                "time": hour["time"],
                "value": hour["value"],
                "time_before": then,
                "value_before": _number(earlier.at[then, name]) if then else None,
                "exact_before": bool(earlier.at[then, f"{name}_exact"]) if then else None,
            }
            for hour in is_["worst_hours"]
            if (then := counterparts[hour["time"]]) not in listed
        ],
    }


def _violations(
    earlier: pd.DataFrame, later: pd.DataFrame, lost: dict[str, str], band: dict[str, float]
) -> list[Counter[Violation]]:
    """Hours of each violation, both by the later band. A lost hour keeps those that it had."""
    by_branch = all("branches_over_rating" in h for h in (earlier, later))  # old results lack it
    remembered = earlier.loc[list(lost.values())].set_axis(list(lost))
    was, is_, kept = (set(_limits_passed(h, band, by_branch)) for h in (earlier, later, remembered))
    counts = [Counter(violation for _, violation in passed) for passed in (was, is_ | kept)]
    for count, hours in zip(counts, (earlier, later), strict=True):
        count["no power flow solution", ""] = int(_infeasible(hours).sum())
    return counts


def _limits_passed(
    hours: pd.DataFrame, band: dict[str, float], by_branch: bool
) -> Iterator[tuple[str, Violation]]:
    """Each with its hour."""
    low, high = band["vm_min_pu"], band["vm_max_pu"]
    for time, bus in hours.loc[hours["vm_min_pu"] < low, "vm_min_bus"].items():
        yield time, (f"lowest voltage, under {low:g} p.u.", f"bus {bus}")
    for time, bus in hours.loc[hours["vm_max_pu"] > high, "vm_max_bus"].items():
        yield time, (f"highest voltage, over {high:g} p.u.", f"bus {bus}")
    over = hours[hours["max_loading_percent"] > 100]
    branches = over["branches_over_rating"].explode() if by_branch else pd.Series("", over.index)
    for time, branch in branches.items():
        yield time, ("overload", branch)


def _outage_violations(results: Results) -> Counter[Violation]:
    """An hour whose intact grid has no solution is one violation, and not one for each outage."""
    counts: Counter[Violation] = Counter()
    for row in results.table("element_ranking.parquet").to_pylist():
        counts[_after_outage(row["kind"]), row["element"]] = row["hours_in_violation"]
    for row in results.table("outage_ranking.parquet").to_pylist():
        counts["N-1 with lost load", row["outage"]] = row["hours_lost_load"]  # solved or not
    for what, where in _OUTAGE_FAILURES.items():
        counts.update((what, name) for name in _rows(results, "outages.parquet", where)["outage"])
    return counts


def _hidden_outage_violations(
    before: Results, now: Results, counterparts: Counterparts, lost: dict[str, str]
) -> Iterator[Violation]:
    """Once for each hour: what an outage did before, where it or its hour lost its solution."""
    cases = _rows(now, "outages.parquet", _UNSOLVED)[["time", "outage"]]
    cases["then"] = cases["time"].map(counterparts).astype(object)
    hours = pd.DataFrame(lost.items(), columns=["time", "then"], dtype=object)
    was = _outage_effects(before, {*hours["then"], *cases["then"]}).rename(columns={"time": "then"})
    had = pd.concat([hours.merge(was, on="then"), cases.merge(was, on=["then", "outage"])])
    has = _outage_effects(now, {*hours["time"], *cases["time"]})
    earlier, seen = (set(zip(t["time"], t["what"], t["where"], strict=True)) for t in (had, has))
    yield from ((what, where) for _, what, where in earlier - seen)


def _outage_effects(results: Results, times: set[str]) -> pd.DataFrame:
    """A row for each violation that an outage brings in these hours."""
    hours = results.table("hours.parquet")["time"]
    wanted = dataset.field("time").isin(hours.filter(hours_of(results).index.isin(times)))
    rows = _rows(results, "violations.parquet", wanted & (dataset.field("cause") != "existing"))
    parts = [rows.assign(what=rows["kind"].map(_after_outage), where=rows["element"])]
    for what, where in _OUTAGE_FAILURES.items():
        rows = _rows(results, "outages.parquet", wanted & where)
        parts.append(rows.assign(what=what, where=rows["outage"]))
    return pd.concat([part[["time", "outage", "what", "where"]].astype(object) for part in parts])


def _rows(results: Results, name: str, where: dataset.Expression) -> pd.DataFrame:
    """Part of a table that may be too long to read whole, with times as ISO text."""
    rows = pd.read_parquet(results.file(name), filters=where)
    times = {time: time.isoformat() for time in rows["time"].unique()}
    return rows.assign(time=rows["time"].map(times)).astype({"time": object, "outage": object})


def _after_outage(kind: str) -> str:
    return f"N-1 {kind.replace('_', ' ')}"


def _violation_changes(before: Counter[Violation], now: Counter[Violation]) -> list[dict[str, Any]]:
    """New ones first, and then by how many hours each has gained."""
    changed = [key for key in sorted({*before, *now}) if before[key] != now[key]]
    changed.sort(key=lambda key: (before[key] > 0, before[key] - now[key]))
    return [
        {"what": key[0], "where": key[1], "hours": [before[key], now[key]], "new": not before[key]}
        for key in changed
    ]


def _number(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None
