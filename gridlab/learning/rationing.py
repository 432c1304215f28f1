"""An update that may know only a few of the new topology's labels, as in the paper."""

from collections.abc import Mapping

import numpy as np

from gridlab.tsa.cases import Cases
from gridlab.tsa.ensemble import Ensemble

VALIDATION, AT_RANDOM = 0.3, 0.2  # of the labels; the rest go where the live model is least sure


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
