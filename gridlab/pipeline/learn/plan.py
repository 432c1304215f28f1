"""Check a request to train and plan it, before any fault is simulated."""

import hashlib
import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from gridlab.dynamics.devices import Dynamics
from gridlab.dynamics.settings import DynamicsSettings
from gridlab.dynamics.system import check_one_island
from gridlab.errors import InputError, listing
from gridlab.pipeline.faults.plan import (
    MOST_MEASURED,
    SweepPart,
    SweepPlan,
    count_cases,
    plan_part,
    plan_sweep,
)
from gridlab.pipeline.faults.points import (
    PointSet,
    load_levels,
    representative_hours,
    scanned_hours,
)
from gridlab.pipeline.learn.hours import CALIBRATION, hour_roles, leading_target, representatives
from gridlab.pipeline.learn.roles import BY_FAULT, LineRoles, corridors
from gridlab.pipeline.learn.starts import Starts
from gridlab.pipeline.learn.topology import scenario_of
from gridlab.pipeline.scan.plan import check_study
from gridlab.report import REPORT_FILE
from gridlab.store.entries import Entry, Store
from gridlab.store.models import Models, Version
from gridlab.store.results import SUMMARY, Results, check_destination
from gridlab.store.sweep import system_to_tables
from gridlab.study.load import LoadedCase, case_from, study_from
from gridlab.study.source import find_study
from gridlab.study.topology import rule_of, terms_of, topologies_of, topology_of
from gridlab.tsa.settings import TsaSettings

LEARNING_FILES = ("training.parquet", "feature_space.parquet", "predictions.parquet", REPORT_FILE)


@dataclass(frozen=True, kw_only=True)
class TopologyPlan:
    """A topology that is to be learnt, before its faults are simulated."""

    part: SweepPart
    fingerprint: str
    faults_key: str  # stands for its hours or load levels, and the faults at each
    lines: tuple[str, ...]  # as corridors
    point_roles: tuple[str, ...]  # of whole hours, or `BY_FAULT`
    calibration: Entry  # the system, with the points to calibrate at
    starts: Entry | None = None  # of the machines, in each hour of its year
    inertia_mws: dict[str, float]  # of the machines that can run
    always_running: tuple[str, ...]

    @property
    def holds_out_hours(self) -> bool:
        """Whether it has hours to calibrate in that are not trained on."""
        return self.calibration != self.part.system

    def is_known_to(self, version: Version) -> bool:
        return any(map(self.is_recorded_in, version.about["topologies"]))

    def is_recorded_in(self, topology: dict[str, Any]) -> bool:
        """Two scenarios can share a grid, and differ in how they load it."""
        return all(topology[key] == getattr(self, key) for key in ("fingerprint", "faults_key"))


@dataclass(frozen=True, kw_only=True)
class LearningPlan:
    """What the learning flow is given. Its inputs are in the store: no task reads a user's file."""

    name: str
    sweep: SweepPlan
    topologies: tuple[TopologyPlan, ...]
    scenarios: tuple[str, ...]  # all that the study has, though this run may learn only some
    fingerprints: frozenset[str]  # likewise
    scan: Path | None  # the folder of the scan that the hours come from
    dynamics: DynamicsSettings
    settings: TsaSettings
    terms: dict[str, Any]  # what the labels and the answers mean
    rule: tuple[str, ...]  # what counts as unstable
    update: bool  # whether to start from the live model
    seed: int
    out: Path
    provenance: dict[str, Any]  # for the summary, as it is

    @property
    def store(self) -> Store:
        return self.topologies[0].part.system.store

    @property
    def models(self) -> Models:
        return Models(self.store.root, self.name)

    def is_present(self, topology: dict[str, Any]) -> bool:
        """Whether the study still has a topology that a model has learnt, or has superseded it."""
        others = set(self.scenarios) - {planned.part.name for planned in self.topologies}
        return any(planned.is_recorded_in(topology) for planned in self.topologies) or (
            scenario_of(topology) in others and topology["fingerprint"] in self.fingerprints
        )

    def why_not_adapt(self, live: Version) -> str | None:
        """What has changed that makes the live model's cases wrong, if anything has."""
        changed = [name for name, now in self.terms.items() if live.about["terms"][name] != now]
        changed += ["what counts as unstable"] * (tuple(live.rule) != self.rule)
        if not (live.about["lines"].get("by_fold", True) or self.topologies[0].holds_out_hours):
            changed.append("the year")  # its members left out no lines to calibrate on instead
        changed += [
            f"the inertia of {machine}"
            for machine, mws in self.topologies[0].inertia_mws.items()
            if not math.isclose(live.about["inertia_mws"].get(machine, mws), mws, rel_tol=1e-3)
        ]
        return f"{listing(changed)} changed since version {live.number}" if changed else None


def check_learning(study: LoadedCase, out: Path) -> None:
    """What can be refused before there are operating points."""
    check_one_island(study.grid)
    machines = len(study.required_dynamics().machines(study.grid))
    if machines < 2:
        raise InputError(f"Angle stability needs two machines, and {study.name} has {machines}.")
    if (cases := sum(study.settings.tsa.case_counts(machines))) * machines > MOST_MEASURED / 4:
        raise InputError(
            f"{cases:,} cases of {machines:,} machines are too many to train on. The limit is "
            f"{MOST_MEASURED // 4 // machines:,}: lower tsa.cases or tsa.extra_cases."
        )
    check_results_folder(out, LEARNING_FILES, "classifier")


def check_results_folder(out: Path, files: Sequence[str], kind: str) -> None:
    """`kind` is the key by which a summary is known to be of this workflow."""
    check_destination(out, files)
    if (out / SUMMARY).exists() and kind not in Results.open(out).summary:
        raise InputError(
            f"{out} holds results of another kind, which training would replace. "
            "Choose another --out."
        )


def plan_learning(
    study: LoadedCase,
    points: Sequence[PointSet] | Results,
    *,
    store: Path,
    out: Path,
    seed: int = 0,
    update: bool = False,
) -> LearningPlan:
    """Check the study and the results folder, and put the inputs in the store.

    `points` are the study's scenarios, or the scan of its year.
    """
    check_learning(study, out)
    scan = points if isinstance(points, Results) else None
    sets = (
        [representative_hours(study, points, leading_target(points))]
        if isinstance(points, Results)
        else points
    )
    settings, dynamics = study.settings.tsa, _sampled(study, sets)
    sampled = replace(study, settings=study.settings.model_copy(update={"dynamics": dynamics}))
    # The faults are the same for every seed, and so are the test sets.
    sweep = plan_sweep(sampled, sets, store=store, out=out / "faults", seed=0)
    topologies = (
        (_plan_year(study, scan, sweep.parts[0]),)
        if scan
        else tuple(_plan_scenario(sampled, *pair) for pair in zip(sets, sweep.parts, strict=True))
    )
    LineRoles.of(topologies[0].lines, settings.members)
    stated = sweep.provenance["settings"] | {"tsa": asdict(settings)}
    return LearningPlan(
        name=Models.of(store, study.owner, to_train=True).study,
        sweep=sweep,
        topologies=topologies,
        scenarios=() if scan else tuple(scenario.name for scenario in dynamics.scenarios),
        fingerprints=topologies_of(study),
        scan=scan.folder.resolve() if scan else None,
        dynamics=dynamics,
        settings=settings,
        terms=terms_of(study),
        rule=tuple(rule_of(study)),
        update=update,
        seed=seed,
        out=out.resolve(),
        provenance=sweep.provenance | {"settings": stated, "seed": seed},
    )


def _sampled(study: LoadedCase, sets: Sequence[PointSet]) -> DynamicsSettings:
    """With no more faults at each point than `tsa.cases` allows."""
    dynamics = replace(study.settings.dynamics, measurements=True)
    most, _ = study.settings.tsa.case_counts(len(sets[0].dynamics.machines(sets[0].grid)))
    too_many = [len(s.points) for s in sets if count_cases(s, dynamics) > most]
    return replace(dynamics, sample=max(most // max(too_many), 1)) if too_many else dynamics


def _plan_scenario(study: LoadedCase, points: PointSet, part: SweepPart) -> TopologyPlan:
    totals_mw = [round(float(mw), 1) for mw in points.points.load_mw.sum(axis=1)]
    stated = [
        (s.generation_level, s.balancing_unit)
        for s in study.settings.dynamics.scenarios
        if s.name == points.name and s.balancing_unit
    ]
    roles = np.full(len(totals_mw), BY_FAULT)
    return _plan_topology(replace(study, grid=points.grid), points, part, roles, totals_mw, stated)


def _plan_year(study: LoadedCase, scan: Results, swept: SweepPart) -> TopologyPlan:
    """It has hours of its own, since the sweep's representatives are no random sample."""
    store, starts = swept.system.store, Starts.of(study, scan)
    cases, _ = study.settings.tsa.case_counts(len(swept.machines))
    roles = hour_roles(starts, representatives(scan), cases)
    own = ~np.isin(roles, ["", CALIBRATION])
    points = scanned_hours(study, scan, starts.row[own])
    part = plan_part(store, 0, points, _sampled(study, [points]), 0)
    year = scan.table("hours.parquet").to_pandas()[["load_mw", "committed_units"]].round(1)
    mean_mw = starts.values[..., 1].mean(axis=0, dtype=float).round(1) + 0.0  # and never -0.0
    loading = year.to_json(orient="values"), mean_mw.tolist()
    planned = _plan_topology(study, points, part, roles[own], *loading)
    if len(rows := starts.row[roles == CALIBRATION]):
        held_out = system_to_tables(
            points.grid, points.dynamics, scanned_hours(study, scan, rows).points
        )
        planned = replace(planned, calibration=store.keep("system", held_out))
    return replace(planned, starts=store.keep("starts", {"starts": starts.to_table()}))


def _plan_topology(
    study: LoadedCase, points: PointSet, part: SweepPart, roles: np.ndarray, *loading: object
) -> TopologyPlan:
    """`loading` stands for its hours or load levels."""
    faults, units = study.settings.dynamics, points.grid.units
    machines, inertia_mws = np.isin(units.name, part.machines), _inertia_mws(points.dynamics)
    lines = sorted(set(corridors(points.grid)[points.lines].tolist()))
    always_on = points.points.unit_online[np.isin(roles, ["training", BY_FAULT])].all(axis=0)
    return TopologyPlan(
        part=part,
        fingerprint=topology_of(study),
        faults_key=_digest(*loading, lines, faults.positions, faults.durations_s, faults.sample),
        lines=tuple(lines),
        point_roles=tuple(roles.tolist()),
        calibration=part.system,
        inertia_mws={
            name: inertia_mws[name] for name in units.name[machines & units.available].tolist()
        },
        always_running=tuple(units.name[machines & always_on].tolist()),
    )


def _digest(*values: object) -> str:
    """Unlike a key of the store, it stays the same in a later release."""
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:16]


def _inertia_mws(dynamics: Dynamics) -> dict[str, float]:
    """An infinite bus, which has H = 0, outweighs all the other machines."""
    stored = {p.unit: p.inertia_s * p.base_mva for p in dynamics.plants if p.is_machine}
    return {unit: mws or 1e4 * max(*stored.values(), 1.0) for unit, mws in stored.items()}


def read_request(
    study: str, *, data: Path | None, out: Path, scenarios: Sequence[str], tsa: Mapping[str, Any]
) -> tuple[LoadedCase, list[PointSet]]:
    """The study, and the named scenarios or all of them. One with a year has none."""
    source = find_study(study, data=data, sections={"tsa": dict(tsa)} if tsa else None)
    if source.is_for_faults_only:
        case = case_from(source)
        sets = {points.name: points for points in load_levels(case)}
    else:
        case, sets = (whole := study_from(source)), {}
        check_study(whole)
    if unknown := [name for name in scenarios if name not in sets]:
        known = f"Its scenarios are {', '.join(sets)}" if sets else "It learns from its year"
        raise InputError(f"{case.name} has no scenario {unknown[0]!r}. {known}.")
    check_learning(case, out)
    return case, [sets[name] for name in dict.fromkeys(scenarios) or sets]
