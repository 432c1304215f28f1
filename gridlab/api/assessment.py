"""Assess a recording of a fault with a study's classifier. Neither Prefect nor Dask is started."""

from dataclasses import dataclass, field, replace
from math import isnan
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from gridlab.api.arguments import Names, PathText, checked, names
from gridlab.dynamics.pmu.clock import Moment
from gridlab.dynamics.pmu.measure import Measured
from gridlab.errors import InputError, either, found_in
from gridlab.pipeline.learn.coverage import Coverage, Judgement
from gridlab.pipeline.learn.starts import Starts, starts_file
from gridlab.report.assessment import (
    advice_on,
    attribution_summary,
    attribution_table,
    simulate_command,
)
from gridlab.store.models import Models, Version
from gridlab.study.load import case_from
from gridlab.study.source import find_study
from gridlab.study.topology import rule_of, topology_of
from gridlab.tsa.classifier import Classifier
from gridlab.tsa.measurements import INSTANTS, QUANTITIES
from gridlab.tsa.scores import UNCERTAIN


@dataclass(frozen=True, kw_only=True)
class Assessment:
    """The numbers are NaN where the classifier gives no probability, and `reason` tells why."""

    answer: str  # stable, unstable, or uncertain: simulate it
    probability_stable: float
    margin_s: float  # the critical clearing time less the fault's duration
    reason: str | None
    advice: str | None  # what to do, if the answer is uncertain
    summary: dict[str, Any] = field(repr=False)  # what --json prints


@dataclass(frozen=True, kw_only=True)
class Explanation(Assessment):
    attributions: pd.DataFrame = field(repr=False)  # a row for each value, the weightiest first


class Assessor:
    """A study and its classifier as they are now, loaded once for any number of recordings."""

    @checked
    def __init__(
        self,
        study: PathText,
        *,
        store: PathText = ".gridlab",
        version: int | None = None,
        data: PathText | None = None,
    ) -> None:
        source = find_study(study, data=data)
        case, has_year = case_from(source), not source.is_for_faults_only
        self.study = case.name
        self.version = _chosen(Models.of(Path(store).expanduser(), case.owner), version)
        files, topology = self.version.files(), topology_of(case)
        self.classifier = Classifier.from_files(files)
        self._notes = []
        if self.version.rule != (rule := rule_of(case)):
            self._notes.append(
                f"The study now counts as unstable {either(rule)}. `gridlab tsa train` trains a "
                "model under that rule."
            )
        hours = files.get(starts_file(topology))
        self._coverage = Coverage.of(
            case.grid,
            case.required_dynamics(),
            topology,
            self.classifier,
            self.version.about["topologies"],
            Starts.from_table(pq.read_table(pa.BufferReader(hours))) if hours else None,
            has_year=has_year,
            model=f"the model (version {self.version.number})",
        )
        # The scan is of the topology that was learnt last.
        is_last = self.version.about["topologies"][-1]["fingerprint"] == topology
        self._simulated = study, data, self.version.about.get("scan") if is_last else None
        self._faults = case.settings.dynamics

    @checked
    def assess(
        self,
        recording: PathText | pd.DataFrame,
        *,
        fault_time: Moment,
        clearing_time: Moment,
        offline: Names = (),
    ) -> Assessment:
        """The times are on the recording's clock. `offline` names machines that did not run."""
        return self._assessment(self._judged(recording, fault_time, clearing_time, offline))

    @checked
    def explain(
        self,
        recording: PathText | pd.DataFrame,
        *,
        fault_time: Moment,
        clearing_time: Moment,
        offline: Names = (),
    ) -> Explanation:
        """Where there is no probability to explain, there are no attributions."""
        from gridlab.tsa.explain import attribute  # Captum takes a second to load

        judged = self._judged(recording, fault_time, clearing_time, offline)
        found, case = self._assessment(judged), judged.case
        table, explanation = pd.DataFrame(), None
        if case is not None and not isnan(found.probability_stable):
            attribution = attribute(self.classifier, case)
            table = attribution_table(case, attribution)
            explanation = attribution_summary(table, attribution)
        found = replace(found, summary=found.summary | {"explanation": explanation})
        return Explanation(**vars(found), attributions=table)

    def _judged(
        self,
        source: PathText | pd.DataFrame,
        fault_time: Moment,
        clearing_time: Moment,
        offline: Names,
    ) -> Judgement:
        stopped = names("offline", offline)
        with found_in("offline"):
            idle = self._coverage.names.units(stopped)
        table = source if isinstance(source, pd.DataFrame) else Path(source).expanduser()
        with found_in("The recording" if isinstance(table, pd.DataFrame) else table):
            return self._coverage.judge(table, fault_time, clearing_time, idle)

    def _assessment(self, found: Judgement) -> Assessment:
        probability, margin_s = float(found.probability_stable), float(found.margin_s)
        summary: dict[str, Any] = {
            "study": self.study,
            "version": self.version.number,
            "covers_topology": self._coverage.covers_topology,
            "unstable_means": self.version.rule,
            "answer": found.answer,
            "probability_stable": None if isnan(probability) else probability,
            "margin_s": None if isnan(margin_s) else margin_s,
            "margin_test": self.version.about["margin"],
            "reason": found.reason,
            "cause": found.cause,
            "advice": None,
            "hour": found.hour,
            "command": None,
            **_gaps(found.measured),
            "duration_s": found.duration_s,
            "notes": [*found.notes, *self._notes],
        }
        if found.answer == UNCERTAIN:
            if found.hour:
                fault = found.hour, found.duration_s, self._faults
                summary["command"] = simulate_command(*self._simulated, *fault)
            summary["advice"] = advice_on(summary)
        return Assessment(
            answer=found.answer,
            probability_stable=probability,
            margin_s=margin_s,
            reason=found.reason,
            advice=summary["advice"],
            summary=summary,
        )


def assess(
    study: PathText,
    recording: PathText | pd.DataFrame,
    *,
    fault_time: Moment,
    clearing_time: Moment,
    offline: Names = (),
    store: PathText = ".gridlab",
    version: int | None = None,
    data: PathText | None = None,
) -> Assessment:
    """Whether the machines will stay in step. For several recordings, keep an `Assessor`."""
    return Assessor(study, store=store, version=version, data=data).assess(
        recording, fault_time=fault_time, clearing_time=clearing_time, offline=offline
    )


def explain(
    study: PathText,
    recording: PathText | pd.DataFrame,
    *,
    fault_time: Moment,
    clearing_time: Moment,
    offline: Names = (),
    store: PathText = ".gridlab",
    version: int | None = None,
    data: PathText | None = None,
) -> Explanation:
    """The assessment, and how much each machine, quantity and instant had to do with it."""
    return Assessor(study, store=store, version=version, data=data).explain(
        recording, fault_time=fault_time, clearing_time=clearing_time, offline=offline
    )


def _chosen(models: Models, number: int | None) -> Version:
    version = models.live() if number is None else models.version(number)
    if version is None:
        raise InputError(
            f"{models.study} has no live model in {models.store_root}. Run `gridlab tsa train`, "
            "or name the store that has one."
        )
    if not version.passed:
        raise InputError(f"Version {version.number} failed its gate, so it gives no answers.")
    return version


def _gaps(measured: Measured | None) -> dict[str, Any]:
    if measured is None:
        return {"missing_share": None, "unmeasured_machines": None}
    known = np.isfinite(measured.values).sum(axis=(0, 2))
    return {
        "missing_share": float(1 - known.mean() / (INSTANTS * len(QUANTITIES))),
        "unmeasured_machines": np.array(measured.machines)[known == 0].tolist(),
    }
