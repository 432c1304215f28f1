"""Choose among the trained candidates, calibrate the best, and put it to the gate."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from gridlab.learning.topology import Topology
from gridlab.tsa.calibration import calibrated
from gridlab.tsa.cases import Cases
from gridlab.tsa.classifier import Classifier, Learnt
from gridlab.tsa.ensemble import Ensemble
from gridlab.tsa.gate import LEAST_CASES, LEAST_UNSTABLE, checks_on, enough
from gridlab.tsa.settings import TsaSettings
from gridlab.tsa.thresholds import least_cases

_FAMILIAR_VALUES = 100_000_000  # of all topologies together, to take the training range from


def judge(
    candidates: Mapping[str, Ensemble],
    topologies: Sequence[Topology],
    live: Classifier | None,
    settings: TsaSettings,
    *,
    longest_s: float,
    seed: int,
) -> tuple[Classifier, dict[str, Any]]:
    """The classifier, and the gate's record. The last topology is the new one."""
    validation = [topology.cases("validation") for topology in topologies]
    losses = {method: _loss(ensemble, validation) for method, ensemble in candidates.items()}
    method = min(losses, key=losses.__getitem__)
    ensemble = candidates[method]

    needed = least_cases(settings.miss_rate)
    calibration = [_to_calibrate_on(topology, ensemble, needed) for topology in topologies]
    trained_on = [_thinned(t.to_train_on(), len(topologies)) for t in topologies]
    earlier, rival = (live.topologies[: len(topologies) - 1], live.ensemble) if live else ([], None)
    learnt = [*earlier, Learnt(topologies[-1].fingerprint, longest_s)]
    classifier = calibrated(ensemble, learnt, calibration, trained_on, settings, seed=seed)

    checks = [
        check
        for topology, cases in zip(topologies, validation, strict=True)
        for check in checks_on(
            topology.name, topology.fingerprint, cases, classifier, rival, settings
        )
    ]
    unstable = [int(np.sum(cases.label == 0)) for cases in calibration]
    new, cases = topologies[-1], validation[-1]
    # With labels rationed, the earlier topologies have to speak for the new one's thresholds.
    to_calibrate = sum(unstable) if new.rationed else unstable[-1]
    checks.append(enough(new.name, "unstable cases that calibration needs", to_calibrate, needed))
    checks.append(enough(new.name, "cases that the gate needs", len(cases), LEAST_CASES))
    if new.rationed:
        found = int(np.sum(cases.label == 0))
        checks.append(enough(new.name, "unstable cases that the gate needs", found, LEAST_UNSTABLE))
    return classifier, {
        "passed": all(check.passed for check in checks),
        "method": method,
        "validation_loss": losses,
        "checks": [asdict(check) for check in checks],
        "calibration": {
            "unstable_cases": sum(unstable),
            "lines": len({line for cases in calibration for line in cases.line.tolist()}),
        },
    }


def _loss(ensemble: Ensemble, validation: Sequence[Cases]) -> float:
    """Cross-entropy, which ties less than accuracy does. Half is the new topology's."""
    each = [
        np.logaddexp(0, (1 - 2 * cases.label) * ensemble.log_odds(cases)).mean()
        for cases in validation
    ]
    return float(each[-1] + np.mean(each[:-1] or each)) / 2


def _to_calibrate_on(topology: Topology, ensemble: Ensemble, needed: int) -> Cases:
    """The study's own faults, since the bound is to hold for faults like them.

    If too few are unstable, the extra cases that are not crossed join them. Those are harder, so
    the bound is cautious.
    """

    def usable(cases: Cases) -> Cases:
        left_out = [line for lines in ensemble.left_out for line in lines]
        return cases[np.isfinite(cases.label) & np.isin(cases.line, left_out)]

    own = usable(topology.cases("training"))
    if topology.rationed or np.sum(own.label == 0) >= needed:
        return own
    return usable(Cases.concatenate([own, *topology.extra_cases(["extra"])]))


def _thinned(cases: Cases, topologies: int) -> Cases:
    return cases[np.arange(0, len(cases), 1 + cases.values.size * topologies // _FAMILIAR_VALUES)]
