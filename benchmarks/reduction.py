"""Measure the reduction methods against the exact scan of a study.

python benchmarks/reduction.py rts-gmlc --data DIR
"""

import argparse
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA

from gridlab.reduction.budget import first_hours
from gridlab.reduction.clustering import nearest_real_hours
from gridlab.reduction.labels import Flags, Floats
from gridlab.reduction.ranking import paper_candidates, rank_features
from gridlab.reduction.representatives import choose_representatives
from gridlab.reduction.scan import estimate_hours, next_hours
from gridlab.reduction.settings import ReductionSettings
from gridlab.reduction.summary import mape_percent, spearman, target_metrics
from gridlab.steady.features import candidate_features
from gridlab.steady.margin import load_margin
from gridlab.steady.power_flow import solve
from gridlab.steady.singular import sigma_min
from gridlab.study import load_study
from gridlab.year.operate import operate
from gridlab.year.prepare import prepare

REPRESENTATIVES = 500
SMALL_BUDGET = 0.08

Row = dict[str, float | str | None]


def exact_scan(study: str, data: Path | None) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The features and both targets, for the hours that have them."""
    loaded = load_study(study, data=data)
    grid = prepare(loaded.grid, loaded.series, loaded.settings.operation)
    solution = solve(grid, operate(grid, loaded.series, loaded.settings.operation).points)
    truth = pd.DataFrame(
        {"load_margin": load_margin(solution).value, "sigma_min": sigma_min(solution)}
    ).dropna()
    return candidate_features(solution).loc[truth.index], truth


def scores(true: Floats, ours: Floats, evaluated: Flags) -> Row:
    order = np.argsort(true)
    tenth, hundredth = order[: round(len(true) / 10)], order[: round(len(true) / 100)]
    return {
        "evaluations": evaluated.sum(),
        "MAPE %": mape_percent(true, ours),
        "Spearman": spearman(true, ours),
        "lowest tenth %": mape_percent(true[tenth], ours[tenth]),
        "worst 1% exact %": 100 * evaluated[hundredth].mean(),
    }


def coverage(true: Floats, estimates: pd.DataFrame) -> Row:
    """Of the estimated hours, and of the tenth of them with the lowest true values."""
    estimated = ~estimates["exact"].to_numpy()
    inside = ((estimates["low"] <= true) & (true <= estimates["high"])).to_numpy()[estimated]
    lowest = np.argsort(true[estimated])[: round(len(inside) / 10)]
    return {"covered %": 100 * inside.mean(), "lowest covered %": 100 * inside[lowest].mean()}


def baselines(features: pd.DataFrame, truth: pd.Series, seed: int) -> Iterator[Row]:
    """k-means++ on the paper's candidates, as they are and after PCA to 95% of the variance."""
    true = truth.to_numpy()
    scaled = paper_candidates(features, str(truth.name)).to_numpy()
    for name, space in [
        ("k-means++", scaled),
        ("PCA + k-means++", PCA(0.95).fit_transform(scaled)),
    ]:
        rows = nearest_real_hours(space, REPRESENTATIVES, seed=seed, device="cpu")
        yield {"method": name} | scores(true, true[rows], rows == np.arange(len(rows)))


def scanned(
    features: pd.DataFrame, truth: pd.Series, settings: ReductionSettings, budget: float, seed: int
) -> Iterator[Row]:
    """One budgeted scan, which sees a true value only after asking for it."""
    started, target, true = time.process_time(), str(truth.name), truth.to_numpy()
    values = truth.rename("value")
    labels = first_hours(features.index, settings, budget=budget, seed=seed).join(values)
    ranking = rank_features(features, labels, settings, target=target, seed=seed)
    while len(asked := next_hours(features, labels, ranking, settings, budget=budget, seed=seed)):
        labels = pd.concat([labels, asked.join(values)])
    estimates = estimate_hours(features, labels, ranking, settings, seed=seed)
    members = choose_representatives(
        features, {target: estimates}, {target: ranking}, settings, seed=seed
    )
    seconds = time.process_time() - started

    exact, metrics = estimates["exact"].to_numpy(), target_metrics(estimates, members)
    name = f"{settings.method} {budget:.1%}"
    if settings.method == "learned":
        yield {
            "method": f"{name}, estimate",
            **scores(true, estimates["value"].to_numpy(), exact),
            **coverage(true, estimates),
            "expected MAPE %": metrics["expected_mape_percent"],
        }
    yield {
        "method": f"{name}, representatives",
        **scores(true, truth[members["representative"]].to_numpy(), exact),
        "expected MAPE %": metrics["representatives_expected_mape_percent"],
        "CPU s": seconds,
    }


def measure(features: pd.DataFrame, truth: pd.Series, seed: int) -> Iterator[Row]:
    yield from baselines(features, truth, seed)
    paper = ReductionSettings(method="paper", representatives=REPRESENTATIVES)
    learned = ReductionSettings(representatives=REPRESENTATIVES)
    its_budget = (round(paper.labelled_share * len(truth)) + REPRESENTATIVES) / len(truth)
    for settings, budget in [
        (paper, its_budget),
        (learned, its_budget),
        (learned, SMALL_BUDGET),
    ]:
        yield from scanned(features, truth, settings, budget, seed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", help="a study file or a built-in name, with a full hourly year")
    parser.add_argument("--data", type=Path, help="the RTS-GMLC folder, in place of a download")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    arguments = parser.parse_args()

    features, truth = exact_scan(arguments.study, arguments.data)
    for target in truth:
        rows = [row for seed in arguments.seeds for row in measure(features, truth[target], seed)]
        table = pd.DataFrame(rows).set_index("method").astype(float)
        print(f"\n{target}: {len(truth)} hours, mean of seeds {arguments.seeds}")
        means = table.groupby("method", sort=False).mean()
        print(means.to_string(float_format="{:.4f}".format, na_rep="-"), flush=True)


if __name__ == "__main__":
    main()
