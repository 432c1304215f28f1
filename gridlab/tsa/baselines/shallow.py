"""Classifiers that are not networks. Each has several settings, for validation to pick from."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_curve
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from gridlab.tsa.baselines import inputs
from gridlab.tsa.baselines.kmm import Matrix
from gridlab.tsa.baselines.tca import transfer_map
from gridlab.tsa.cases import Cases
from gridlab.tsa.network import Network
from gridlab.tsa.training import NEW_SHARE

Rows = Callable[[Cases], Matrix]

TREES = 400


@dataclass(frozen=True)
class Fitted:
    vote: Callable[[Cases], Matrix]  # above zero for a case that it calls stable
    setting: str = ""
    network: Network | None = None
    history: pd.DataFrame | None = None  # of the network's training

    def accuracy(self, cases: Cases) -> float:
        return float(np.mean((self.vote(cases) > 0) == (cases.label == 1)))


def best(candidates: Iterable[Fitted], validation: Cases) -> Fitted:
    """Of equals, the first."""
    return max(candidates, key=lambda fitted: fitted.accuracy(validation))


def angle_thresholds(training: Cases) -> Iterator[Fitted]:
    for name, since_start in (("angle", False), ("swing", True)):
        yield _threshold(name, partial(inputs.last_angle_spread, since_start=since_start), training)


def pca_svms(training: Cases, seed: int) -> Iterator[Fitted]:
    scalings = {"over all cases": inputs.measured, "over time": inputs.scaled}
    penalties = (10, 100, 1_000, 10_000)
    for (scaling, rows), count, penalty in product(scalings.items(), (40, 120), penalties):
        pca = PCA(min(count, len(training), training.values[0].size), random_state=seed)
        model = make_pipeline(StandardScaler(), pca, SVC(C=penalty, class_weight="balanced"))
        setting = f"scaled {scaling}, {pca.n_components} components, C = {penalty}"
        yield _fit(model, rows, training, setting)


def boosted_trees(training: Cases, seed: int) -> Iterator[Fitted]:
    for leaves in (8, 31):
        model = HistGradientBoostingClassifier(
            max_iter=TREES,
            max_leaf_nodes=leaves,
            max_features=0.2,
            early_stopping=False,
            random_state=seed,
        )
        yield _fit(model, inputs.spreads, training, f"{TREES} trees of {leaves} leaves")


def tca_svms(
    spaces: Mapping[str, Rows], old: Cases, new: Cases, seed: int
) -> Iterator[Callable[[Cases], Fitted]]:
    """For each setting, a function that fits an SVM to the old cases and some labelled new ones."""
    for name, rows in spaces.items():
        old_rows = rows(old)
        project = transfer_map(old_rows, rows(new), 120, np.random.default_rng(seed))
        old_components = project(old_rows)

        def components(cases: Cases, rows: Rows = rows, project: Callable = project) -> Matrix:
            return project(rows(cases))

        for count, penalty in product((10, 40, 120), (10, 100)):
            setting = f"{count} components of the network's {name}, C = {penalty}"
            yield partial(
                _svm_on_both, components, old_components[:, :count], old.label, penalty, setting
            )


def _svm_on_both(
    components: Rows, old: Matrix, old_label: Matrix, penalty: float, setting: str, taught: Cases
) -> Fitted:
    """The new cases have the same share of the weight as in a network's update."""
    count, rows, label, weight = old.shape[1], old, old_label, np.ones(len(old))
    if len(taught):
        each = NEW_SHARE / (1 - NEW_SHARE) * len(old) / len(taught)
        rows, label = (
            np.vstack([old, components(taught)[:, :count]]),
            np.append(label, taught.label),
        )
        weight = np.append(weight, np.full(len(taught), each))
    svm = SVC(C=penalty, class_weight="balanced").fit(rows, label, weight)
    return Fitted(lambda cases: svm.decision_function(components(cases)[:, :count]), setting)


def _fit(model: BaseEstimator, rows: Rows, training: Cases, setting: str) -> Fitted:
    model.fit(rows(training), training.label)
    return Fitted(lambda cases: model.decision_function(rows(cases.on(training.machines))), setting)


def _threshold(name: str, spread: Rows, training: Cases) -> Fitted:
    """At the limit that makes the fewest mistakes in training."""
    unstable = training.label == 0
    false_alarms, caught, limits = roc_curve(unstable, spread(training)[:, 0])
    mistakes = false_alarms * (~unstable).sum() + (1 - caught) * unstable.sum()
    limit_deg = limits[mistakes.argmin()]
    setting = f"unstable from a spread in {name} of {limit_deg:.0f}°"
    return Fitted(lambda cases: limit_deg - spread(cases)[:, 0], setting)
