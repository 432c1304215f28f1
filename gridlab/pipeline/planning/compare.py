"""Scans side by side: a study and its variants, or any results. The first is the reference."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from pathlib import Path
from reprlib import repr as short
from typing import Any

import pandas as pd

from gridlab.errors import InputError, found_in, gather
from gridlab.pipeline.planning.changes import compare_scans, counterparts_of, hours_of
from gridlab.pipeline.planning.outcomes import movement
from gridlab.pipeline.planning.publishing import check_out, with_report
from gridlab.pipeline.scan import workflow
from gridlab.pipeline.scan.plan import ScanPlan, plan_scan
from gridlab.pipeline.work import Workers
from gridlab.planning.variant import BASE, folder_name
from gridlab.report.findings.comparison import DIFFERENCES_FILE
from gridlab.store.results import SUMMARY, TEMPORARY_PREFIX, Results, replace_results
from gridlab.study import LoadedStudy
from gridlab.study.load import study_from
from gridlab.study.source import find_study
from gridlab.study.variants import find_variant, with_variant

_BY_HOUR = ("losses_mw", "curtailed_mw", "securing_cost", "max_loading_percent", "vm_min_pu")


@dataclass(frozen=True, kw_only=True)
class ComparePlan:
    name: str
    scans: Mapping[str, ScanPlan | Results]  # by what the comparison calls each
    out: Path

    @property
    def to_scan(self) -> list[ScanPlan]:
        return [scan for scan in self.scans.values() if isinstance(scan, ScanPlan)]


def read_sides(
    sides: Sequence[Results | str | PathLike[str] | None],
    data: str | PathLike[str] | None,
    sections: Mapping[str, Any],
) -> list[LoadedStudy | Results]:
    """A folder that has results is taken as those. The `sections` are laid over every study."""
    sections = {name: own for name, own in sections.items() if own != {}}

    def read(side: Results | str | PathLike[str] | None) -> LoadedStudy | Results:
        if not isinstance(side, Results | str | PathLike | None):
            raise InputError(f"A scan, a results folder or a study is needed; got {short(side)}.")
        if isinstance(side, str | PathLike) and (Path(side).expanduser() / SUMMARY).is_file():
            side = Results.open(Path(side).expanduser())
        if not isinstance(side, Results):
            own = data if len(sides) == 1 or find_study(side).built_in == "rts-gmlc" else None
            return study_from(find_study(side, data=own, sections=sections))
        if "hours.parquet" not in side.summary["files"]:
            raise InputError(f"{side.folder} holds results of another kind than a scan's.")
        if sections:
            raise InputError(f"{side.folder} has been scanned, so its settings cannot be changed.")
        return side

    return gather(*(partial(read, side) for side in sides))


def sides_of(
    given: Sequence[LoadedStudy | Results], names: Sequence[str] = (), *, hold: bool = False
) -> dict[str, LoadedStudy | Results]:
    """One study stands for itself and its variants: all of them, or those with these `names`."""
    if len(given) > 1:
        if names or hold:
            raise InputError("Variants are those of one study. Give that study alone.")
        return dict(zip(_labels(given), given, strict=True))
    if not (given and isinstance(study := given[0], LoadedStudy) and study.settings.variants):
        raise InputError(
            "There is nothing to compare with. Give two results or studies, or one study that has "
            "[[variants]]."
        )
    chosen = [find_variant(study, name) for name in names] or study.settings.variants
    chosen = [replace(one, hold_dispatch=one.hold_dispatch or hold) for one in chosen]
    varied = gather(*(partial(with_variant, study, variant) for variant in chosen))
    return {BASE: study, **{one.name: own for one, own in zip(chosen, varied, strict=True)}}


def _labels(given: Sequence[LoadedStudy | Results]) -> list[str]:
    """A folder's or a study's name, and a number where that is not enough."""

    def label(scan: Results) -> str:
        name = scan.folder.resolve().name
        return scan.summary["study"] if name.startswith(TEMPORARY_PREFIX) else name

    names = [label(one) if isinstance(one, Results) else one.name for one in given]
    folders = [folder_name(name).casefold() for name in names]
    return [
        name if folders.count(folder) == 1 else f"{name} ({number})"
        for number, (name, folder) in enumerate(zip(names, folders, strict=True), 1)
    ]


def plan_comparison(
    sides: Mapping[str, LoadedStudy | Results], *, store: Path, out: Path, seed: int = 0
) -> ComparePlan:
    """Every study is checked before any is scanned."""

    def planned(name: str, side: LoadedStudy | Results) -> ScanPlan | Results:
        if isinstance(side, Results):
            return side
        with found_in(name):
            return plan_scan(side, store=store, out=out / folder_name(name), seed=seed)

    out = check_out(out, "comparison", [DIFFERENCES_FILE])
    scans = gather(*(partial(planned, *side) for side in sides.items()))
    name = scans[0].summary["study"] if isinstance(scans[0], Results) else scans[0].name
    return ComparePlan(name=name, scans=dict(zip(sides, scans, strict=True)), out=out)


def compare(plan: ComparePlan, work: Workers) -> Results:
    found, scans = {}, dict[str, Results]()
    for name, scan in plan.scans.items():
        if isinstance(scan, ScanPlan):
            work.say(f"Scan {name}.")
            with found_in(name):
                found[name] = workflow.findings(scan, work)
    for name, scan in plan.scans.items():
        scans[name] = (
            scan if isinstance(scan, Results) else workflow.published(scan, work, found[name])
        )
    results = work.call(publish_comparison, plan, scans, work.record())
    work.show_results(results)
    return results


def publish_comparison(
    plan: ComparePlan, scans: Mapping[str, Results], record: dict[str, Any]
) -> Results:
    (_, reference), *others = scans.items()
    summaries = [scan.summary for scan in scans.values()]
    summary = {
        "study": plan.name,
        "comparison": {
            "scans": {name: _about(scan, plan.out) for name, scan in scans.items()},
            "changes": {name: compare_scans(reference, scan) for name, scan in others},
        },
        "synthetic": any(own["synthetic"] for own in summaries),
        "assumptions": list(dict.fromkeys(n for own in summaries for n in own["assumptions"])),
        **record,
    }
    table = pd.concat(_differences(scans), ignore_index=True)
    return replace_results(plan.out, with_report([(DIFFERENCES_FILE, table)]), summary)


def _about(scan: Results, out: Path) -> dict[str, Any]:
    """Its folder is given from the comparison's, if it lies in that."""
    folder, summary = scan.folder.resolve(), scan.summary
    return {
        "folder": str(folder.relative_to(out) if folder.is_relative_to(out) else folder),
        "hours": summary["hours"]["total"],
        "variant": summary.get("variant"),
    }


def _differences(scans: Mapping[str, Results]) -> Iterator[pd.DataFrame]:
    """A row for each scan and hour, on that scan's own clock, beside the reference's hour."""
    reference = hours_of(next(iter(scans.values())))
    targets = dict.fromkeys(name for scan in scans.values() for name in scan.summary["targets"])
    for name, scan in scans.items():
        hours = hours_of(scan)
        then = list(counterparts_of(reference.index, hours.index).values())
        figures = ["outcome", *targets, *_BY_HOUR]
        now = hours.reindex(columns=figures)
        before = reference.reindex(index=then, columns=figures).set_axis(hours.index)
        numbers = now.drop(columns="outcome").astype(float)
        table = {
            "scan": name,
            "time": hours["time"].dt.tz_localize(None),
            "outcome": now["outcome"].astype("string"),
            "change": movement(before["outcome"], now["outcome"]),
        }
        change = (numbers - before.drop(columns="outcome").astype(float)).add_suffix("_change")
        yield pd.concat([pd.DataFrame(table), numbers, change], axis=1)
