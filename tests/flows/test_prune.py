"""Pruning after real runs: what kept results were made from stays, and the rest goes."""

import gc
import shutil

from gridlab.store.entries import Store
from gridlab.store.prune import prune
from tests import two_bus


def entries_in(store):
    return {manifest.parent for manifest in store.rglob("manifest.json")}


def pruned(store):
    gc.collect()  # the runs were in this process, which has not ended with them
    return {folder.relative_to(store).parts[0] for folder in prune(Store.existing(store)).unneeded}


def test_a_scan_needs_all_that_pruning_leaves_and_nothing_else(scanner, tmp_path):
    store = tmp_path / "store"
    two_bus.write_study(tmp_path)
    scanner.scan(tmp_path, "--target", "sigma_min")
    assert pruned(store) == set()

    scanner.scan(tmp_path, "--target", "load_margin")
    removed = pruned(store)
    assert {"label_hours", "rank_features", "cluster_hours"} <= removed
    assert not {"grid", "series", "operate_hours"} & removed

    left = entries_in(store)
    assert scanner.scan(tmp_path, "--target", "load_margin").computed == {}
    assert entries_in(store) == left

    shutil.rmtree(tmp_path / "out")
    pruned(store)
    assert entries_in(store) == set()
