"""A trained classifier, which answers stable, unstable, or uncertain: simulate it."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit

from gridlab.reduction.runtime import one_thread, torch_threads
from gridlab.tsa.cases import Cases
from gridlab.tsa.ensemble import NETWORKS, Ensemble
from gridlab.tsa.gaps import MOST_LOST, PATTERNS, Gaps, with_each_pattern
from gridlab.tsa.machine_set import MachineSet, StackedMachineSets, describe
from gridlab.tsa.network import pack, unpack
from gridlab.tsa.novelty import Familiar
from gridlab.tsa.scores import STABLE, UNCERTAIN, UNSTABLE, Cause
from gridlab.tsa.settings import TsaSettings
from gridlab.tsa.thresholds import Thresholds, calibrate, least_cases

WEIGHTS_FILE, SETTINGS_FILE = "weights.safetensors", "classifier.json"
_STRANGE = "the swings are unlike any in training"
_MOST_TO_CALIBRATE_ON = 10  # of each class, times the fewest that the error rates need
_FEW_CASES = 32  # up to this many, NumPy is quicker than torch


@dataclass(frozen=True)
class KnownTopology:
    """One that the classifier was trained on. Two can be one grid under different loads."""

    grid: str  # its fingerprint
    longest_s: float  # no longer fault was tried, so a margin stops at this clearing time


@dataclass(frozen=True, kw_only=True)
class Classifier:
    ensemble: Ensemble
    familiar: Familiar
    topologies: Sequence[KnownTopology]
    thresholds: Sequence[Mapping[str, Thresholds]]  # by topology, and pattern of lost measurements

    @property
    def machines(self) -> tuple[str, ...]:
        return self.ensemble.members[0].machines

    @property
    def inertia_mws(self) -> dict[str, float]:
        return self.ensemble.members[0].inertia_mws

    def assess(
        self, cases: Cases, grid: str, running: Collection[str] | None = None
    ) -> pd.DataFrame:
        """A row for each case. `grid` is a fingerprint, and angles are from the centre of inertia.

        `running` names the machines that run, by default those that always did in training. If one
        is unmeasured, it might be the one to lose step, so no case is then answered stable.
        Where the input is unfamiliar or too incomplete, there is no probability or margin either.
        """
        cases = cases.on(self.machines)
        if (infinite := np.isinf(cases.values)).any():
            cases = replace(cases, values=np.where(infinite, np.float32(np.nan), cases.values))
        log_odds, margin_s, strange = self._run(cases)
        gaps = Gaps.of(
            cases,
            self.familiar.always_running.numpy()
            if running is None
            else np.array([name in running for name in self.machines]),
        )

        of_grid = np.array([topology.grid == grid for topology in self.topologies])
        alike, out_of_range = self.familiar.in_range(cases, of_grid)

        answer, reason, cause = np.full((3, len(cases)), UNCERTAIN, dtype=object)
        reason[:], cause[:] = "too near the boundary", Cause.BOUNDARY.value
        above, below = self._limits
        applies = gaps.patterns[:, :, None] & alike[:, None]
        answer[log_odds > np.where(applies, above, -np.inf).max(axis=(1, 2))] = STABLE
        answer[log_odds < np.where(applies, below, np.inf).min(axis=(1, 2))] = UNSTABLE

        incomplete = {row: why for row, why in gaps.uncalibrated.items() if answer[row] != UNSTABLE}
        too_few = {
            row: f"{gaps.share[row]:.0%} of the values are missing; the limit is {MOST_LOST:.0%}"
            for row in np.flatnonzero(gaps.share > MOST_LOST).tolist()
        }
        for kind, refused in (  # a later one prevails
            (Cause.SWINGS, dict.fromkeys(np.flatnonzero(strange).tolist(), _STRANGE)),
            (Cause.MISSING, incomplete),
            (Cause.RANGE if of_grid.any() else Cause.TOPOLOGY, out_of_range),
            (Cause.MISSING, too_few),
        ):
            for row, why in refused.items():
                answer[row], reason[row], cause[row] = UNCERTAIN, why, kind.value
                log_odds[row] = margin_s[row] = np.nan
        reason[answer != UNCERTAIN] = cause[answer != UNCERTAIN] = None

        least_s = np.where(answer == STABLE, 0.0, -cases.duration_s)
        longest_s = (alike * [topology.longest_s for topology in self.topologies]).max(axis=1)
        most_s = np.where(answer == UNSTABLE, 0.0, (longest_s - cases.duration_s).clip(min=0))
        columns = {
            "answer": answer,
            "probability_stable": expit(log_odds),
            "margin_s": margin_s.clip(least_s, most_s),
            "reason": reason,
            "cause": cause,
        }
        return pd.DataFrame(columns, copy=False)

    def covering(self, numbers: Sequence[int]) -> Self:
        """With just these of its topologies."""
        starts, durations_s = (
            self.familiar.starts[:, numbers],
            self.familiar.durations_s[:, numbers],
        )
        return replace(
            self,
            familiar=replace(self.familiar, starts=starts, durations_s=durations_s),
            topologies=[self.topologies[number] for number in numbers],
            thresholds=[self.thresholds[number] for number in numbers],
        )

    def _run(self, cases: Cases) -> NDArray[np.float64]:
        """Log odds, margin, and whether the swings are unlike any in training."""
        first, found = self.ensemble.members[0], []
        if isinstance(first, MachineSet) and 0 < len(cases) <= _FEW_CASES:
            few = describe(cases.values, cases.duration_s, first.inertia.numpy())
            return np.array([*self._stacked(few), self.familiar.strange_swings(few)], dtype=float)
        with one_thread():
            for part in first.in_parts(cases):
                described = describe(*part, first.inertia)
                inputs = described if isinstance(first, MachineSet) else first.prepare(*part)
                strange = self.familiar.strange_swings(described.numpy())
                found.append(np.vstack([self.ensemble.votes(inputs).mean(1).numpy(), strange]))
        return np.concatenate(found, axis=1, dtype=float)

    @cached_property
    def _limits(self) -> NDArray[np.float64]:
        """The log odds to pass for stable, and for unstable, by pattern and topology."""
        return np.transpose(
            [[each[pattern].limits() for pattern in PATTERNS] for each in self.thresholds]
        )

    @cached_property
    def _stacked(self) -> StackedMachineSets:
        return StackedMachineSets(self.ensemble.members)

    def to_files(self) -> dict[str, bytes]:
        groups = {str(k): member.state_dict() for k, member in enumerate(self.ensemble.members)}
        settings = {
            "network": self.ensemble.members[0].name,
            "inertia_mws": self.inertia_mws,
            "left_out": self.ensemble.left_out,
            "thresholds": [
                {pattern: asdict(pair) for pattern, pair in each.items()}
                for each in self.thresholds
            ],
            "topologies": [asdict(topology) for topology in self.topologies],
        }
        weights = pack({"familiar": vars(self.familiar), **groups})
        return {WEIGHTS_FILE: weights, SETTINGS_FILE: json.dumps(settings, indent=2).encode()}

    @classmethod
    def from_files(cls, files: Mapping[str, bytes]) -> Self:
        settings, groups = json.loads(files[SETTINGS_FILE]), unpack(files[WEIGHTS_FILE])
        kind, left_out = NETWORKS[settings["network"]], settings["left_out"]
        members = [kind.seeded(settings["inertia_mws"], 0).eval() for _ in left_out]
        for number, member in enumerate(members):
            member.load_state_dict(groups[str(number)])
        return cls(
            ensemble=Ensemble(members, left_out),
            familiar=Familiar(**groups["familiar"]),
            thresholds=[
                {pattern: Thresholds(**pair) for pattern, pair in each.items()}
                for each in settings["thresholds"]
            ],
            topologies=[KnownTopology(**topology) for topology in settings["topologies"]],
        )


def calibrated(
    ensemble: Ensemble,
    topologies: Sequence[KnownTopology],
    calibration: Sequence[Cases],
    trained_on: Sequence[Cases],
    settings: TsaSettings,
    *,
    seed: int = 0,
) -> Classifier:
    """A classifier with thresholds for each topology and each pattern of lost measurements.

    Each list has an item for each topology. The cases of `trained_on` need no labels. Those of
    `calibration` are scored by the member that left out their line. If members leave out none,
    they must be new cases, and are scored as `assess` would.
    """
    rng = np.random.default_rng(seed)
    most = _MOST_TO_CALIBRATE_ON * least_cases(min(settings.miss_rate, settings.false_alarm_rate))
    calibration = [part.of_each_class(max(most, 2_000), rng) for part in calibration]
    cases = Cases.concatenate(calibration)
    topology = np.repeat(np.arange(len(calibration)), [len(part) for part in calibration])

    by_line = ensemble.leaves_out_lines
    group = cases.line if by_line else cases.points()

    def thresholds(recorded: Cases) -> list[Thresholds]:
        log_odds = (ensemble.log_odds_left_out if by_line else ensemble.log_odds)(recorded)
        new = np.isfinite(log_odds)
        return calibrate(
            log_odds[new],
            cases.label[new],
            group[new],
            [topology[new] == number for number in range(len(calibration))],
            miss_rate=settings.miss_rate,
            false_alarm_rate=settings.false_alarm_rate,
        )

    with torch_threads(1):
        familiar = Familiar.of(ensemble.members[0], trained_on, rng)
    found: list[dict[str, Thresholds]] = [{} for _ in calibration]
    for pattern, recorded in with_each_pattern(cases, rng):
        for by_pattern, pair in zip(found, thresholds(recorded), strict=True):
            by_pattern[pattern] = by_pattern.get(pattern, pair).or_more_cautious(pair)
    return Classifier(ensemble=ensemble, familiar=familiar, topologies=topologies, thresholds=found)
