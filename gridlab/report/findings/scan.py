"""A scan's findings: its headline figures, and the order of all that follows them.

An infeasible hour counts against every headline, or losing a solution would improve it. No headline
is shown as good while any hour is in doubt.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from gridlab.report.blocks import Chapter, Headline, Read, Section, Summary, Tone, Widget
from gridlab.report.criterion import Standing, criterion_counts, hours_in_violation
from gridlab.report.findings import security, weak, worst
from gridlab.report.findings.annual_faults import fault_headline, fault_sections
from gridlab.report.findings.controls import unsettled_controls
from gridlab.report.findings.coverage import not_studied, without_n_1
from gridlab.report.findings.outages import outage_headline, outage_sections
from gridlab.report.findings.places import ranked_outages, where
from gridlab.report.findings.reduction import driving_features, representative_hours
from gridlab.report.findings.verdict import verdict
from gridlab.report.plots.duration import duration_curves
from gridlab.report.plots.heat_map import heat_maps, outcome_maps
from gridlab.report.plots.pv_curves import pv_curves
from gridlab.report.target import TargetYear, target_years
from gridlab.report.words import clock, counted, percent, plural

_SUBJECTS = {  # of the title, by the targets that study them
    "voltage stability": {"load_margin", "n1_load_margin", "sigma_min", "qv_sigma_min"},
    "transient stability": {"unstable_faults", "critical_clearing_time"},
    "frequency": {"inertia", "lowest_frequency"},
    "system strength": {"short_circuit_ratio"},
}


def scan_chapter(summary: Summary, read: Read) -> Chapter:
    years = target_years(summary, read("hours.parquet"))
    hours, leading = years[0].hours, [year for year in years if year.is_margin] or years[:1]
    buses, traced = weak.bus_names(read), read("worst_hours.parquet")
    ranked = ranked_outages(summary, read, years)
    chosen = representative_hours(years, read("representatives.parquet"), n_1="n_1" in summary)
    sections = [
        Section("Margins and other targets", heat_maps(years)),
        Section("Duration curves", duration_curves(years)),
        Section("PV curves", pv_curves(leading, traced, read("pv_curves.parquet"))),
        Section(
            "Driving features", driving_features(years, read("features.parquet")), printed=True
        ),
        Section("Representative hours", chosen, printed=True),
        *outage_sections(summary, read),
        *fault_sections(summary, read),
    ]
    studied = [words for words, names in _SUBJECTS.items() if names & summary["targets"].keys()]
    statuses = (f"{(hours['status'] == s).sum():,} {s}" for s in ("solved", "infeasible"))
    return Chapter(
        subject=", ".join(["security", *studied]),
        scope=(
            f"{counted(len(hours), 'synthetic hour' if summary['synthetic'] else 'hour')}, "
            f"{clock(hours.index[0])} to {clock(hours.index[-1])}: {', '.join(statuses)}."
        ),
        verdict=verdict(summary, read),
        headlines=[
            *security.headlines(summary["security"], years),
            _infeasible(hours),
            *_criteria(years),
            *without_n_1(summary),
            _worst_value(years[0]),
            *weak.weakest_bus(years[0], buses),
            _outside_band(hours, summary["settings"]["operation"]),
            _overloads(hours),
            *outage_headline(summary, ranked),
            *fault_headline(years),
        ],
        overview=[
            Section("What was not studied", not_studied(summary, read, years)),
            Section("When", [*outcome_maps(years, ranked.index), Widget("hours")]),
            Section("Where", where(summary, read, years)),
        ],
        findings=[
            *worst.estimates_note(years),
            *worst.infeasible_hours(hours),
            *security.securing(summary["security"], read("actions.parquet")),
            *security.remaining(summary["security"]),
            *worst.worst_hours(years, leading, traced, ranked.index),
            *weak.overloaded_branches(hours),
            *unsettled_controls(summary),
        ],
        sections=sections,
    )


def _infeasible(hours: pd.DataFrame) -> Headline:
    total = int((hours["status"] == "infeasible").sum())
    meaning = f"{plural(total, 'hour')} did not solve"
    return Headline(f"{total:,}", meaning, tone="bad" if total else "good")


def _criteria(years: Sequence[TargetYear]) -> Iterator[Headline]:
    yield from (_criterion(year) for year in years if year.is_margin)
    if not any(year.is_margin for year in years):
        advice = "Add load_margin to the scan's targets."
        yield Headline("Not scanned", "hours under the margin criterion", advice, "warning")


def _criterion(year: TargetYear) -> Headline:
    counts = criterion_counts(year.hours, year.name, year.criterion_percent)
    total, under = counts["hours_failing"], counts["hours_under"]
    found, criterion = under - counts["hours_under_estimated"], f"{year.criterion_percent:g}%"
    parts = {
        f"found under {criterion}": found,
        "estimated under": under - found,
        "insecure": year.count(Standing.INSECURE),
        "estimated insecure": year.count(Standing.ESTIMATED_INSECURE),
        "infeasible": year.count(Standing.INFEASIBLE),
        "with no value": year.count(Standing.FAILED),
    }
    detail = [f"{percent(total / len(year.hours))} of the hours."]
    if total > found or (total and year.estimated):
        detail.append("; ".join(f"{n:,} {what}" for what, n in parts.items() if n) + ".")
    if perhaps := counts["hours_perhaps_under"]:
        detail.append(f"{perhaps:,} more could be under, by their intervals.")
    elif year.estimated:
        detail.append(f"{counted(year.estimated, 'hour')} estimated.")
    meaning = f"{plural(total, 'hour')} with {year.quantity.words} under {criterion}"
    return Headline(
        f"{'≈ ' * bool(year.estimated)}{total:,}",
        meaning + ", or with none" * (total > under),
        " ".join(detail),
        "bad" if total else "warning" if year.estimated else "good",
    )


def _worst_value(year: TargetYear) -> Headline:
    meaning = f"{year.found['worst']} {year.quantity.words}"
    if year.exact_worst_first.empty:
        return Headline("None", meaning, "No hour has an exact value.", "bad")
    time, lacking = year.exact_worst_first[0], year.value.hasnans
    if year.estimated:
        meaning += " of the hours evaluated"
    elif lacking:
        meaning += " of the hours that have one"
    detail = clock(time)
    if year.is_transfer:
        detail += f". Of the receiving load, in a {year.found['direction']}"
    tone: Tone = "bad" if year.under[time] or (year.is_margin and lacking) else "plain"
    return Headline(year.quantity.with_unit(year.cells[time]), meaning, detail, tone)


def _outside_band(hours: pd.DataFrame, band: dict[str, Any]) -> Headline:
    limits = f"{band['vm_min_pu']:.2f} to {band['vm_max_pu']:.2f} p.u."
    low, high = hours.loc[hours["vm_min_pu"].idxmin()], hours.loc[hours["vm_max_pu"].idxmax()]
    detail = (
        f"From {low['vm_min_pu']:.3f} p.u. at bus {low['vm_min_bus']} "
        f"to {high['vm_max_pu']:.3f} at bus {high['vm_max_bus']}"
    )
    return _violation(hours, hours["in_band"].eq(False), f"outside {limits}", detail)


def _overloads(hours: pd.DataFrame) -> Headline:
    loading, meaning = hours["max_loading_percent"], "with an overload in the intact grid"
    if loading.isna().all():
        return Headline("Not checked", f"hours {meaning}", "No branch has a rating.", "warning")
    detail = f"The highest loading is {loading.max():.0f}%, at {clock(loading.idxmax())}"
    return _violation(hours, loading > 100, meaning, detail)


def _violation(hours: pd.DataFrame, found: pd.Series, meaning: str, detail: str) -> Headline:
    total = hours_in_violation(hours, found)
    if added := total - int(found.sum()):
        meaning += ", or with no solution"
        detail += f". {counted(added, 'hour')} counted only for having no solution"
    infeasible = (hours["status"] == "infeasible").any()
    tone: Tone = "bad" if infeasible else "warning" if total else "good"
    return Headline(f"{total:,}", f"{plural(total, 'hour')} {meaning}", detail, tone)
