"""Whether a classifier covers a study's grid as it is now, and its answer to a recording there."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import nan
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from gridlab.dynamics.devices import Dynamics
from gridlab.dynamics.pmu.clock import Moment
from gridlab.dynamics.pmu.fleet import Fleet
from gridlab.dynamics.pmu.headers import UnitNames
from gridlab.dynamics.pmu.levels import generating
from gridlab.dynamics.pmu.measure import Measured, measure
from gridlab.dynamics.pmu.read import read_recording
from gridlab.dynamics.pmu.recording import Recording
from gridlab.errors import InputError, listing
from gridlab.grid.model import Grid
from gridlab.pipeline.learn.starts import Starts
from gridlab.tsa.cases import Cases
from gridlab.tsa.classifier import Classifier
from gridlab.tsa.scores import UNCERTAIN, UNSTABLE, Cause


@dataclass(frozen=True, kw_only=True)
class Judgement:
    duration_s: float
    notes: list[str]
    hour: str | None  # of the study's year, if the machines start as they do in one
    answer: str = UNCERTAIN
    reason: str | None = None
    cause: str | None = None  # of an uncertain answer
    probability_stable: float = nan
    margin_s: float = nan
    measured: Measured | None = None
    case: Cases | None = None  # if the network was asked


@dataclass(frozen=True, kw_only=True)
class Coverage:
    classifier: Classifier
    model: str  # what to call it
    fingerprint: str  # of the study's present topology
    covers_topology: bool
    renamed: frozenset[str]  # a topology's fingerprint leaves names out
    always_ran: frozenset[str]  # in training, on this topology
    names: UnitNames
    fleet: Fleet  # the machines that can run
    starts: Starts | None

    @classmethod
    def of(
        cls,
        grid: Grid,
        dynamics: Dynamics,
        fingerprint: str,
        classifier: Classifier,
        learnt: Sequence[Mapping[str, Any]],
        starts: Starts | None,
        *,
        has_year: bool,
        model: str = "the model",
    ) -> Self:
        """`learnt` has its topologies. A year may start a machine that the case has offline."""
        units, alike = grid.units, [each for each in learnt if each["fingerprint"] == fingerprint]
        trained = {name for known in alike for name in known["machines"]}
        plant_of = {p.unit: p for p in dynamics.plants if p.is_machine}
        can_run = units.name[units.available & (units.online | has_year)].tolist()

        names = np.array(classifier.machines)
        rows = np.isin(names, [*trained.intersection(can_run, plant_of)])
        plants = [plant_of[name] for name in names[rows]]
        least, most = np.array(classifier.familiar.overall_range(), dtype=float)[:, rows]
        fleet = Fleet(
            grid=grid,
            machines=tuple(plant.unit for plant in plants),
            inertia_mws=np.array([classifier.inertia_mws[plant.unit] for plant in plants]),
            short_circuit_mva=np.array([plant.base_mva / plant.reactance_pu for plant in plants]),
            least=least,
            most=most,
        )
        return cls(
            classifier=classifier,
            model=model,
            fingerprint=fingerprint,
            covers_topology=bool(alike),
            renamed=frozenset(trained - plant_of.keys()),
            always_ran=frozenset(
                name for name in trained if all(name in known["always_running"] for known in alike)
            ),
            names=UnitNames(grid, units.name[dynamics.machines(grid)].tolist()),
            fleet=fleet,
            starts=starts,
        )

    def judge(
        self,
        source: Path | pd.DataFrame,
        fault_time: Moment,
        clearing_time: Moment,
        offline: frozenset[str],
    ) -> Judgement:
        """In an hour of the year, the machines that are off in it need not be named `offline`."""
        recording, notes = read_recording(source, self.names, fault_time, clearing_time)
        match = self.starts.match(recording) if self.starts else None
        idle = match.offline - offline - generating(recording) if match else frozenset()
        if match and (idle := idle.intersection(self.fleet.machines)):
            notes.append(
                f"The machines start as in the hour {match.time} of the study's year, so those "
                f"that are off in it count as offline: {listing(sorted(idle))}."
            )
        found = Judgement(
            duration_s=recording.duration_s, notes=notes, hour=match.time if match else None
        )
        if reason := self.shortfall(offline | idle):
            return replace(found, reason=reason, cause=Cause.TOPOLOGY.value)

        measured = measure(recording, self.running(recording, offline | idle))
        found = replace(found, measured=measured, notes=notes + measured.notes)
        if (at_s := measured.out_of_step_at_s) is not None:
            reason = f"two rotors are already 360 degrees apart, {at_s:.2f} s after the fault"
            return replace(found, answer=UNSTABLE, reason=reason)
        case = Cases.of(measured.machines, measured.values[None], measured.duration_s)
        case = case.on(self.classifier.machines)
        said = self.classifier.assess(case, self.fingerprint, measured.machines)
        return replace(found, case=case, **dict(zip(said, said.to_numpy()[0], strict=True)))

    def shortfall(self, offline: frozenset[str]) -> str | None:
        """Why the classifier cannot answer with these machines offline, and what to do about it."""
        model = self.model
        if not self.covers_topology:
            return (
                f"{model} does not cover the study's present topology; `gridlab tsa update` "
                "adapts the live model to it"
            )
        if self.renamed:
            return (
                f"{model} knows machines by names that the study no longer has "
                f"({listing(sorted(self.renamed))}); restore them, or run `gridlab tsa train`"
            )
        if never_off := offline & self.always_ran:
            return (
                f"{model} does not cover a topology without {listing(sorted(never_off))}; list "
                "that in the study's grid.out_of_service, and run `gridlab tsa update`"
            )
        return None

    def running(self, recording: Recording, offline: frozenset[str]) -> Fleet:
        """A machine that never ran in training is taken as offline unless it delivers power."""
        delivering = generating(recording)
        if contradicted := (delivering & offline) | (delivering - set(self.fleet.machines)):
            raise InputError(
                f"it shows {listing(sorted(contradicted))} delivering power, though named as "
                "offline or out of service in the study."
            )
        never_ran = np.array(self.fleet.machines)[np.isnan(self.fleet.least).all(axis=1)]
        fleet = self.fleet.without(offline | (set(never_ran.tolist()) - delivering))
        if len(fleet.machines) < 2:
            raise InputError("angle stability needs two machines or more that are not offline.")
        if not set(recording.machines) & set(fleet.machines):
            raise InputError(f"it has none of the running machines: {listing(fleet.machines)}.")
        return fleet
