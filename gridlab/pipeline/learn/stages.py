"""The stages that make cases, train and judge. Those that need torch import it as they run."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from gridlab.dynamics.critical import critical_clearing_times
from gridlab.dynamics.faults import NONE, Faults
from gridlab.dynamics.settings import DynamicsSettings
from gridlab.dynamics.system import initialise
from gridlab.grid.model import Integers
from gridlab.pipeline.faults.plan import SweepPart
from gridlab.pipeline.learn.drawn import Draw
from gridlab.pipeline.learn.extra import extra_cases, longest_try_s, riskier_more_often
from gridlab.pipeline.learn.roles import ROLES, LineRoles, corridors, divided
from gridlab.pipeline.learn.starts import Starts
from gridlab.pipeline.learn.topology import Topology
from gridlab.pipeline.work import stage
from gridlab.source import source_digest
from gridlab.steady.power_flow import solve
from gridlab.store.entries import Entry, key_of
from gridlab.store.files import Tables, from_rows
from gridlab.store.learning import (
    cases_from_table,
    cases_to_table,
    classifier_of,
    files_to_table,
    json_to_table,
    network_of,
)
from gridlab.store.sweep import system_from_tables
from gridlab.tsa.settings import TsaSettings
from gridlab.tsa.thresholds import least_cases


@stage
def freeze_test_sets(
    simulated: Sequence[Entry],
    target: SweepPart,
    unseen: Sequence[str],
    point_roles: Sequence[str],
    earlier: Sequence[Topology],
) -> Tables:
    grid, _, _ = system_from_tables(target.system.tables())
    faults = pd.concat([chunk.frame("faults") for chunk in simulated], ignore_index=True)
    values = np.concatenate([from_rows(c.table("measurements")["values"]) for c in simulated])
    by_role, tested, open_points = divided(
        target.name, grid, faults, values, target.machines, unseen, point_roles, earlier
    )
    tables = {role: cases_to_table(cases) for role, cases in by_role.items()}
    return tables | {"tested": tested, "open_points": pd.DataFrame({"point": open_points})}


@stage
def ration_labels(whole: Entry, live: Entry, share: float, seed: int) -> Tables:
    """Hide all but this share of a topology's labels."""
    from gridlab.pipeline.learn.training import rationed

    cases = {role: cases_from_table(whole.table(role)) for role in ROLES}
    kept, chosen = rationed(cases, classifier_of(live).ensemble, share, np.random.default_rng(seed))
    kept |= {"extra": chosen, "crossed": chosen[:0]}
    tables = {name: cases_to_table(part) for name, part in kept.items()}
    return tables | {"tested": whole.table("tested")}


@stage
def simulate_near_boundary(
    cases: Entry,
    part: SweepPart,
    roles: LineRoles,
    settings: DynamicsSettings,
    count: int,
    seed: Sequence[int],
) -> Tables:
    grid, dynamics, points = system_from_tables(part.system.tables())
    lines = np.flatnonzero(np.isin(grid.branches.name, part.lines))
    if not roles.by_fold:
        lines = riskier_more_often(grid, lines, cases_from_table(cases.table("training")))
    plain, crossed = extra_cases(
        grid,
        dynamics,
        points[cases.frame("open_points")["point"].to_numpy()],
        lines,
        roles,
        settings,
        slack=part.slack,
        q_limits=part.q_limits,
        count=count,
        rng=np.random.default_rng(seed),
    )
    return {"extra": cases_to_table(plain), "crossed": cases_to_table(crossed)}


@stage
def simulate_riskier_lines(
    cases: Entry,
    part: SweepPart,
    lines: Sequence[str],
    settings: DynamicsSettings,
    count: int,
    seed: Sequence[int],
) -> Tables:
    """More faults like the study's own, in its training hours. `lines` are corridors."""
    points, own = cases.frame("open_points")["point"].to_numpy(), cases.table("training")
    draw = _draw(part.system, points, part, lines, settings, seed)
    riskier = riskier_more_often(draw.solution.grid, draw.lines, cases_from_table(own))
    found = replace(draw, lines=riskier).cases(count)
    return {"extra": cases_to_table(found), "crossed": cases_to_table(found[:0])}


@stage
def simulate_to_calibrate(
    system: Entry,
    part: SweepPart,
    lines: Sequence[str],
    settings: DynamicsSettings,
    cases: int,
    miss_rate: float,
) -> Tables:
    draw = _draw(system, slice(None), part, lines, settings, [0, 0, 1])
    return {"cases": cases_to_table(draw.to_calibrate_on(cases, least_cases(miss_rate)))}


@stage
def find_clearing_times(
    cases: Entry, part: SweepPart, settings: DynamicsSettings, count: int
) -> Tables:
    """The critical clearing times of `count` test cases, by row, to score margins against."""
    grid, dynamics, points = system_from_tables(part.system.tables())
    tested = cases.frame("tested")
    sample = tested.sample(min(count, len(tested)), random_state=0)
    branch = pd.Index(grid.branches.name).get_indexer(sample["line"])
    faults = Faults.of(
        branch=branch,
        position=sample["position"],
        kind=sample["kind"],
        duration_s=0.0,
        reactance_pu=sample["reactance_pu"],
        trip=branch if settings.trip else NONE,
    )
    used, row = np.unique(sample["point"], return_inverse=True)
    solution = solve(grid, points[used], slack=part.slack, q_limits=part.q_limits)
    clearing_s, longest_s = np.full(len(sample), np.nan), longest_try_s(settings)
    for k in range(len(used)):
        system = initialise(solution, dynamics, k)
        clearing_s[row == k] = critical_clearing_times(
            system, faults[row == k], settings.integration(), longest_s=longest_s
        ).value_s
    return {"times": pd.DataFrame({"row": sample.index, "clearing_s": clearing_s})}


@stage
def train_member(
    cases: Entry,
    target: str,
    topologies: Sequence[Topology],
    superseded: Sequence[str],
    start: str | tuple[Entry, int],
    inertia_mws: Sequence[tuple[str, float]],
    left_out: Sequence[str],
    epochs: int,
    seed: int,
    device: str,
) -> Tables:
    """`target` is the method. `start` is a kind of network, or a classifier and which member."""
    from gridlab.pipeline.learn.training import adapt, train_anew
    from gridlab.tsa.ensemble import NETWORKS

    inputs = target, topologies, superseded, start, inertia_mws, left_out, epochs, seed, device
    key = key_of(source_digest(__name__), inputs)
    checkpoint = cases.store.root / "checkpoints" / f"{key}.safetensors"
    options = {"epochs": epochs, "device": device, "checkpoint": checkpoint, "progress": _log_epoch}
    if isinstance(start, str):
        member = NETWORKS[start].seeded(dict(inertia_mws), seed)
        history = train_anew(member, topologies[0], left_out, seed=seed, **options)
    else:
        member = classifier_of(start[0]).ensemble.members[start[1]].with_machines(dict(inertia_mws))
        options["adversarial"] = target == "adversarial"
        history = adapt(member, topologies, superseded, left_out, seed=seed, **options)
    checkpoint.unlink(missing_ok=True)
    return {"network": files_to_table(member.to_files()), "history": history}


@stage
def choose_method(
    cases: Entry, members: Sequence[tuple[str, Entry]], topologies: Sequence[Topology]
) -> Tables:
    """From one member that each method has trained."""
    from gridlab.pipeline.learn.training import validation_loss

    losses = {method: validation_loss(network_of(one), topologies) for method, one in members}
    chosen = {"method": min(losses, key=losses.__getitem__), "validation_loss": losses}
    return {"chosen": json_to_table(chosen)}


@stage
def calibrate_and_gate(
    members: Sequence[Entry],
    left_out: Sequence[Sequence[str]],
    topologies: Sequence[Topology],
    in_live: Sequence[int],
    superseded: Sequence[str],
    live: Entry | None,
    settings: TsaSettings,
    longest_s: float,
    seed: int,
) -> Tables:
    """`in_live` has the live model's number for each topology but the last."""
    from gridlab.pipeline.learn.training import judge
    from gridlab.tsa.classifier import KnownTopology
    from gridlab.tsa.ensemble import Ensemble

    ensemble, current = Ensemble([*map(network_of, members)], left_out), None
    known = [KnownTopology(topologies[-1].fingerprint, longest_s)]
    if live:
        model = classifier_of(live)
        current, known = model.ensemble, [*model.covering(in_live).topologies, *known]
    classifier, gate = judge(ensemble, topologies, known, superseded, current, settings, seed)
    return {"classifier": files_to_table(classifier.to_files()), "gate": json_to_table(gate)}


@stage
def assess_recordings(
    judged: Entry,
    topology: Topology,
    part: SweepPart,
    points: Sequence[int],
    lines: Sequence[str],
    settings: DynamicsSettings,
    count: int,
) -> Tables:
    """New faults at these points, from their trajectories to the answers that a user gets."""
    from gridlab.pipeline.learn.coverage import Coverage

    grid, dynamics, _ = system_from_tables(part.system.tables())
    starts = Starts.from_table(topology.starts.table("starts")) if topology.starts else None
    model = topology.fingerprint, classifier_of(judged), [vars(topology)], starts
    coverage = Coverage.of(grid, dynamics, *model, has_year=starts is not None)
    draw = _draw(part.system, np.array(points), part, lines, settings, [0, 0, 2])
    return {"scores": json_to_table(draw.assessed(count, coverage))}


@stage
def score_on_test_sets(
    judged: Entry, topologies: Sequence[Topology], clearing: Entry, live: Entry | None, seed: int
) -> Tables:
    """`live` is the model that this one was adapted from."""
    from gridlab.pipeline.learn.scores import final_scores

    parent = classifier_of(live) if live else None
    return final_scores(classifier_of(judged), parent, topologies, clearing.frame("times"), seed)


def _draw(
    system: Entry,
    rows: Integers | slice,
    part: SweepPart,
    lines: Sequence[str],
    settings: DynamicsSettings,
    seed: Sequence[int],
) -> Draw:
    grid, dynamics, points = system_from_tables(system.tables())
    solution = solve(grid, points[rows], slack=part.slack, q_limits=part.q_limits)
    faulted = np.isin(grid.branches.name, part.lines) & np.isin(corridors(grid), lines)
    rng = np.random.default_rng(seed)
    return Draw(solution, dynamics, np.flatnonzero(faulted), settings, rng)


def _log_epoch(done: int, epochs: int) -> None:
    logging.getLogger("gridlab.stage").info("Epoch %d of %d.", done, epochs)
