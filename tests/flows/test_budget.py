"""A scan under a budget, and the labels that scans share."""

import shutil

import numpy as np
import pyarrow.parquet as pq
import pytest

from tests import two_bus
from tests.two_bus import SOLVABLE_MW

BUDGET = 0.55
ONE_TARGET = '[scan]\ntargets = ["load_margin"]\n'


@pytest.fixture(scope="module")
def budgeted(scanner, tmp_path_factory):
    folder = tmp_path_factory.mktemp("budgeted")
    two_bus.write_study(folder, ONE_TARGET)
    return scanner.scan(folder, "--budget", BUDGET)


def evaluations(store):
    return sum(pq.read_metadata(p).num_rows for p in (store / "label_hours").rglob("*.parquet"))


def test_estimates_never_pass_for_exact_values(budgeted):
    hours = budgeted.hours.loc[SOLVABLE_MW.index]
    exact, estimated = hours[hours["load_margin_exact"]], hours[~hours["load_margin_exact"]]

    assert len(exact) == int(BUDGET * two_bus.HOURS)
    truth = two_bus.margin(SOLVABLE_MW)
    np.testing.assert_allclose(exact["load_margin"], truth[exact.index], atol=5e-4)
    assert exact[["load_margin_low", "load_margin_high"]].isna().all(axis=None)
    assert (estimated["load_margin_low"] < estimated["load_margin_high"]).all()
    assert estimated[["load_margin_end", "load_margin_weak_buses"]].isna().all(axis=None)
    assert budgeted.representatives["exact"].all()
    for hour in budgeted.summary["targets"]["load_margin"]["worst_hours"]:
        assert hours.loc[hour["time"], "load_margin_exact"]
    assert f"{len(exact)} hours evaluated exactly, {len(estimated)} estimated" in budgeted.printed
    assert "90% interval" in budgeted.printed


def test_what_is_cached_changes_no_result(scanner, budgeted, again):
    two_bus.write_study(again, ONE_TARGET)

    after_a_full_scan = scanner.scan(again, "--budget", BUDGET)

    assert "label_hours" not in after_a_full_scan.computed
    assert after_a_full_scan.tables == budgeted.tables


def test_a_full_scan_pays_only_for_the_other_hours(scanner, budgeted, first, tmp_path):
    folder = shutil.copytree(budgeted.out.parent, tmp_path / "copy")
    assert evaluations(folder / "store") == int(BUDGET * two_bus.HOURS)

    full = scanner.scan(folder)

    assert evaluations(folder / "store") == len(SOLVABLE_MW)
    assert full.hours["load_margin"].equals(first.hours["load_margin"])
    assert full.hours["load_margin_representative"].equals(
        first.hours["load_margin_representative"]
    )


def test_the_papers_method_copies_each_representatives_exact_value(services, again):
    two_bus.write_study(again, ONE_TARGET)

    paper = services.scan(again, "--method", "paper", "--budget", 0.3, "--representatives", 12)

    hours = paper.hours.loc[SOLVABLE_MW.index]
    estimated = hours[~hours["load_margin_exact"]]
    assert len(hours) - len(estimated) <= 0.3 * len(hours)
    assert len(paper.representatives) == 12
    assert paper.representatives["exact"].all()
    copied = two_bus.margin(SOLVABLE_MW[estimated["load_margin_representative"]])
    np.testing.assert_allclose(estimated["load_margin"], copied, atol=5e-4)
    assert "error is not known" in paper.printed
