"""What a trial is allowed to learn from."""

from dataclasses import replace

import numpy as np
import pytest

from gridlab.pipeline.learn.topology import Topology
from gridlab.pipeline.papers.adaptive_tsa.design import UPDATES, Design
from gridlab.pipeline.papers.adaptive_tsa.methods import TrialCases
from gridlab.store.entries import Store
from gridlab.store.learning import cases_to_table
from gridlab.tsa.cases import Cases

SIZES = {"training": 96, "validation": 32, "test": 32, "unseen_lines": 40}
DESIGN = Design(topologies=("S0", "T1", "T2"))


@pytest.fixture(scope="module")
def topologies(tmp_path_factory):
    """A case's line says where it came from, and its duration tells it from the others there."""
    store, found = Store.open(tmp_path_factory.mktemp("store")), {}
    for name in DESIGN.topologies:
        tables = {}
        for role, size in SIZES.items():
            values, number = np.ones((size, 10, 2, 5)), np.arange(size)
            cases = Cases.of("ab", values, number, label=number % 2, line=f"{name} {role}")
            tables[role] = cases_to_table(cases)
        own = store.keep("own", tables)
        found[name] = Topology(
            name=name,
            scenario=name,
            fingerprint=name,
            faults_key=name,
            machines=("a", "b"),
            always_running=("a", "b"),
            own=own,
        )
    return found


def test_no_trial_sees_a_test_case_or_more_labels_than_its_share(topologies):
    for trial in {cell.trial for cell in DESIGN.cells()}:
        known = TrialCases.of(trial, topologies)
        everything = Cases.concatenate([known.old, known.validation, known.new])

        assert {line.split()[1] for line in everything.line} == {"training", "validation"}
        for name in trial.learnt[1:]:
            labels = np.char.startswith(everything.labelled().line, name).sum()
            assert labels == round(200 * trial.label_share)


def test_methods_have_the_same_labels_and_a_larger_share_adds_to_them(topologies):
    def taught(trial):
        return frozenset(TrialCases.of(trial, topologies).new.labelled().duration_s)

    (few,) = {taught(DESIGN.update(method)) for method in UPDATES}

    assert few < taught(replace(DESIGN.update(), label_share=0.1))
