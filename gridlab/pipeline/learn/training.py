"""Train a classifier's members, choose how to update them, calibrate it and gate it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from gridlab.errors import InputError
from gridlab.pipeline.learn.topology import Topology
from gridlab.store.learning import cases_from_table
from gridlab.tsa.cases import Cases
from gridlab.tsa.classifier import Classifier, KnownTopology, calibrated
from gridlab.tsa.ensemble import Ensemble
from gridlab.tsa.gate import LEAST_CASES, LEAST_UNSTABLE, checks_on, enough
from gridlab.tsa.network import Network
from gridlab.tsa.settings import TsaSettings
from gridlab.tsa.thresholds import least_cases
from gridlab.tsa.training import cases_an_epoch, train

MOST_REPLAYED = 40_000  # of the earlier topologies' cases, in each epoch of an update
MOST_REPLAYED_MACHINES = 5_000_000  # cases times machines, which is 1 GB
MOST_REPEATS = 8  # of a topology that has few

VALIDATION, AT_RANDOM = 0.3, 0.2  # of the labels; the rest go where the live model is least sure

_FAMILIAR_VALUES = 100_000_000  # of all topologies together, to take the training range from


def train_anew(
    member: Network, topology: Topology, left_out: Sequence[str], **options: Any
) -> pd.DataFrame:
    """Train in place, and return the history. `options` are those of `train`."""
    cases = _without(topology.to_train_on(), left_out).labelled()
    if not len(cases):
        raise InputError(
            "Too few lines have a fault that ends stable or unstable: tripping the others islands "
            "a unit, or their operating points cannot be simulated. See faults.parquet."
        )
    return train(member, cases, **options)


def adapt(
    member: Network,
    topologies: Sequence[Topology],
    superseded: Collection[str],
    left_out: Sequence[str],
    **options: Any,
) -> pd.DataFrame:
    """Likewise, to the last topology. Cases of the others keep it from forgetting them.

    They share what the largest would have alone, so the cost does not grow with their number.
    If all of them are `superseded`, they get half of that.
    """
    *earlier, new = topologies
    rng, replayed = np.random.default_rng(options["seed"]), []
    machines = len(member.machines)
    left = min(MOST_REPLAYED, cases_an_epoch(machines), MOST_REPLAYED_MACHINES // machines)
    part = 0.5 if not new.rationed and all(each.name in superseded for each in earlier) else 1.0
    left = int(part * min(left, max(map(Topology.labels, earlier))))
    for done, topology in enumerate(sorted(earlier, key=Topology.labels)):
        cases = _without(topology.to_train_on(), left_out).labelled()
        count = min(MOST_REPEATS * len(cases), left // (len(earlier) - done))
        replayed.append(cases[np.resize(rng.permutation(len(cases)), count)])
        left -= count
    cases = _without(new.to_train_on(), left_out)
    source = Cases.concatenate(replayed)
    # A few labels are soon overfitted, so they get smaller steps and less of each batch.
    rate, share = (0.4, 0.25) if new.rationed else (0.6, 1 / (1 + part))
    return train(member, source, new=cases, new_share=share, rate=rate, **options)


def _without(cases: Cases, lines: Sequence[str]) -> Cases:
    return cases[~np.isin(cases.line, lines)] if lines else cases


def rationed(
    own: Mapping[str, Cases], live: Ensemble, share: float, rng: np.random.Generator
) -> tuple[dict[str, Cases], Cases]:
    """The cases by role with all other labels hidden, and apart from them those that were chosen.

    `share` is of all the topology's cases, and pays for validation and calibration too.
    """
    labels = int(share * sum(map(len, own.values())))
    validation = own["validation"][rng.permutation(len(own["validation"]))]
    validation = validation[: max(int(VALIDATION * labels), 1)]
    training = own["training"][rng.permutation(len(own["training"]))]
    drawn, rest = training[: int(AT_RANDOM * labels)], training[int(AT_RANDOM * labels) :]

    doubtful = np.argsort(np.abs(live.log_odds(rest)), kind="stable")
    chosen, hidden = np.split(doubtful, [max(labels - len(validation) - len(drawn), 0)])
    training = Cases.concatenate([drawn, rest[hidden].unlabelled()])
    return {**own, "training": training, "validation": validation}, rest[chosen]


def validation_loss(member: Network, topologies: Sequence[Topology]) -> float:
    """Cross-entropy, which ties less than accuracy does. Half is the last topology's."""
    each = [
        np.logaddexp(0, (1 - 2 * cases.label) * Ensemble([member], [[]]).log_odds(cases)).mean()
        for cases in (topology.cases("validation") for topology in topologies)
    ]
    return float(each[-1] + np.mean(each[:-1] or each)) / 2


def judge(
    ensemble: Ensemble,
    topologies: Sequence[Topology],
    known: Sequence[KnownTopology],
    superseded: Collection[str],
    live: Ensemble | None,
    settings: TsaSettings,
    seed: int,
) -> tuple[Classifier, dict[str, Any]]:
    """The classifier, and the gate's record. The last topology is the new one.

    One that is named `superseded` cannot fail the gate: if it fails a check, it is not covered.
    """
    needed = least_cases(settings.miss_rate)
    calibration = [_to_calibrate_on(topology, ensemble) for topology in topologies]
    trained_on = [_thinned(t.to_train_on(), len(topologies)) for t in topologies]
    classifier = calibrated(ensemble, known, calibration, trained_on, settings, seed=seed)

    checks, covered = [], []
    for number, topology in enumerate(topologies):
        cases = topology.cases("validation")
        own = checks_on(topology.name, topology.fingerprint, cases, classifier, live, settings)
        if topology.name not in superseded or all(check.passed for check in own):
            checks += own
            covered.append(number)
    unstable, new = [int(np.sum(cases.label == 0)) for cases in calibration], topologies[-1]
    # With labels rationed, the earlier topologies count towards the new one's thresholds.
    to_calibrate = sum(unstable) if new.rationed else unstable[-1]
    checks.append(enough(new.name, "unstable cases that calibration needs", to_calibrate, needed))
    checks.append(enough(new.name, "cases that the gate needs", len(cases), LEAST_CASES))
    if new.rationed:
        found = int(np.sum(cases.label == 0))
        checks.append(enough(new.name, "unstable cases that the gate needs", found, LEAST_UNSTABLE))
    return classifier.covering(covered), {
        "passed": all(check.passed for check in checks),
        "checks": [asdict(check) for check in checks],
        "covered": [topologies[number].name for number in covered],
        "calibration": {
            "unstable_cases": sum(unstable[number] for number in covered),
            "lines": len({line for k in covered for line in calibration[k].line.tolist()}),
        },
    }


def _to_calibrate_on(topology: Topology, ensemble: Ensemble) -> Cases:
    """If none were drawn for it, its training cases on lines that some member leaves out."""
    if topology.calibration:
        return cases_from_table(topology.calibration.table("cases"))
    cases, left_out = topology.cases("training"), np.concatenate(ensemble.left_out).astype(str)
    return cases[np.isfinite(cases.label) & np.isin(cases.line, left_out)]


def _thinned(cases: Cases, topologies: int) -> Cases:
    return cases[np.arange(0, len(cases), 1 + cases.values.size * topologies // _FAMILIAR_VALUES)]
