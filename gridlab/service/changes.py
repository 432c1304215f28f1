"""What changed from one scan of a study to the next, which may be of another year.

A pair is always [before, now].
"""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import pandas as pd

from gridlab.store.results import Results

Violation = tuple[str, str]  # what, and where

_MARGINS = ("load_margin", "n1_load_margin")
_SCAN_SECTIONS = ("grid", "year", "operation", "scan", "reduction", "dynamics", "report")
_TAIL = 0.01


def compare_scans(before: Results, now: Results) -> dict[str, Any]:
    was, is_ = before.summary, now.summary
    earlier, later = _hours(before), _hours(now)
    counterparts = _counterparts(earlier.index, later.index)
    terms = {name: found.get("direction") for name, found in was["targets"].items()}
    comparable = [
        name
        for name, found in is_["targets"].items()
        if name in terms and terms[name] == found.get("direction")
    ]
    with_outages = "n_1" in was and "n_1" in is_
    violations = [
        _violations(results, hours, is_["settings"], comparable, with_outages)
        for results, hours in ((before, earlier), (now, later))
    ]
    return {
        "since": {"folder": str(before.folder), "finished": was["finished"]},
        **{key: [was["hours"][key], is_["hours"][key]] for key in ("first", "last", "total")},
        "shared_hours": int(later.index.isin(earlier.index).sum()),
        "changed_inputs": _differing(was["input_hashes"], is_["input_hashes"]),
        "changed_settings": _differing(_settings(was), _settings(is_)),
        "targets": {
            name: _target_changes(name, (was, is_), (earlier, later), counterparts)
            for name in comparable
        },
        "left_out": [
            *(name for name in was["targets"] | is_["targets"] if name not in comparable),
            *["N-1"] * (("n_1" in was) != ("n_1" in is_)),
        ],
        "violations": _violation_changes(*violations),
    }


def _hours(results: Results) -> pd.DataFrame:
    """By ISO time, as the summary writes it."""
    hours = results.table("hours.parquet").to_pandas()
    return hours.set_axis([time.isoformat() for time in hours["time"]])


def _counterparts(earlier: pd.Index, later: pd.Index) -> dict[str, str | None]:
    """For each later hour, the earlier one with its time stamp, or else its date and clock time."""
    within_year = slice(len("2020-"), len("2020-01-01T00:00"))
    by_calendar = {time[within_year]: time for time in earlier}
    return {time: time if time in earlier else by_calendar.get(time[within_year]) for time in later}


def _settings(summary: dict[str, Any]) -> dict[str, Any]:
    return {
        f"{section}.{name}": value
        for section in _SCAN_SECTIONS
        for name, value in (summary["settings"].get(section) or {}).items()
    }


def _differing(before: dict[str, Any], now: dict[str, Any]) -> list[str]:
    return [name for name in now | before if before.get(name) != now.get(name)]


def _target_changes(
    name: str,
    summaries: tuple[dict[str, Any], dict[str, Any]],
    years: tuple[pd.DataFrame, pd.DataFrame],
    counterparts: dict[str, str | None],
) -> dict[str, Any]:
    """The worst value is always an exact one. The tail and the median count estimates too."""
    was, is_ = (summary["targets"][name] for summary in summaries)
    lowest, earlier = is_["worst"] == "lowest", years[0]
    exact = [year[name].where(year[f"{name}_exact"]) for year in years]
    listed = {hour["time"] for hour in was["worst_hours"]}
    return {
        "worst": [_number(values.min() if lowest else values.max()) for values in exact],
        "worst_percent": [_number(y[name].quantile(_TAIL if lowest else 1 - _TAIL)) for y in years],
        "median": [_number(year[name].quantile(0.5)) for year in years],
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
    results: Results,
    hours: pd.DataFrame,
    settings: dict[str, Any],
    targets: list[str],
    with_outages: bool,
) -> Counter[Violation]:
    """Hours of each violation. Both scans are held to the later one's band and criterion."""
    band, criterion = settings["operation"], settings["report"]["margin_criterion_percent"]
    found: Counter[Violation] = Counter()
    found["no power flow solution", ""] = int((hours["status"] == "infeasible").sum())
    for name in filter(_MARGINS.__contains__, targets):
        found[f"{name} under {criterion:g}%", ""] = int((hours[name] < criterion / 100).sum())
    low = hours.loc[hours["vm_min_pu"] < band["vm_min_pu"], "vm_min_bus"]
    high = hours.loc[hours["vm_max_pu"] > band["vm_max_pu"], "vm_max_bus"]
    found.update((f"lowest voltage, under {band['vm_min_pu']:g} p.u.", f"bus {n}") for n in low)
    found.update((f"highest voltage, over {band['vm_max_pu']:g} p.u.", f"bus {n}") for n in high)
    found.update(dict(_overloads(results, hours)))
    if with_outages:
        found.update(dict(_outage_violations(results)))
    return found


def _overloads(results: Results, hours: pd.DataFrame) -> Iterator[tuple[Violation, int]]:
    """An hour lists its branches with commas, which a name may hold too."""
    lists = ", " + hours.loc[hours["overload_mw"] > 0, "overloaded_branches"] + ", "
    if len(lists):
        for name in results.table("case/grid/branches.parquet")["name"].to_pylist():
            yield ("overload", name), int(lists.str.contains(f", {name}, ", regex=False).sum())


def _outage_violations(results: Results) -> Iterator[tuple[Violation, int]]:
    for row in results.table("element_ranking.parquet").to_pylist():
        what = f"N-1 {row['kind'].replace('_', ' ')}"
        yield (what, row["element"]), row["hours_in_violation"]
    for row in results.table("outage_ranking.parquet").to_pylist():
        yield ("N-1 with no solution", row["outage"]), row["hours_unsolved"]
        yield ("N-1 with lost load", row["outage"]), row["hours_lost_load"]


def _violation_changes(before: Counter[Violation], now: Counter[Violation]) -> list[dict[str, Any]]:
    """New ones first, and then by how many hours each has gained."""
    changed = [key for key in sorted({*before, *now}) if before[key] != now[key]]
    changed.sort(key=lambda key: (before[key] > 0, before[key] - now[key]))
    return [
        {"what": key[0], "where": key[1], "hours": [before[key], now[key]], "new": not before[key]}
        for key in changed
    ]


def _number(value: float) -> float | None:
    return None if pd.isna(value) else float(value)
