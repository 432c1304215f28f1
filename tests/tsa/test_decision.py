from dataclasses import replace

import numpy as np
import pytest

from gridlab.tsa.classifier import Classifier, KnownTopology, calibrated
from gridlab.tsa.ensemble import Ensemble
from gridlab.tsa.gaps import PATTERNS, Gaps
from gridlab.tsa.gate import checks_on
from gridlab.tsa.machine_set import MachineSet
from gridlab.tsa.scores import score_answers
from gridlab.tsa.settings import TsaSettings
from gridlab.tsa.thresholds import calibrate, least_cases, rarely_exceeded
from gridlab.tsa.training import train
from tests.tsa.swings import INERTIA_MWS, swings

SETTINGS = TsaSettings(miss_rate=0.01, least_accuracy=0.9)
GRID = "fingerprint"
BASE = KnownTopology(GRID, longest_s=0.6)
LEFT_OUT = [["L0", "L1", "L2"], ["L3", "L4", "L5"]]


def classifier_from(cases):
    members = [MachineSet.seeded(INERTIA_MWS, seed) for seed in range(2)]
    for member, lines in zip(members, LEFT_OUT, strict=True):
        train(member, cases[~np.isin(cases.line, lines)], epochs=6)
    return calibrated(Ensemble(members, LEFT_OUT), [BASE], [cases], [cases], SETTINGS)


@pytest.fixture(scope="module")
def classifier():
    return classifier_from(swings(5000))


@pytest.fixture
def clearly_stable():
    cases = swings(200, seed=9)
    return cases[cases.margin_low_s > 0.1]


def test_a_bound_needs_enough_cases_and_is_then_the_conformal_one():
    assert least_cases(0.005) == 199
    score, line = np.arange(399.0), np.full(399, "one line")
    assert rarely_exceeded(score[:198], line[:198], 0.005) is None
    assert rarely_exceeded(score[:199], line[:199], 0.005) == 198
    assert rarely_exceeded(score, line, 0.005) == 397


def test_the_bound_holds_on_new_lines_when_lines_differ():
    """Each line shifts its scores by N(0, 1), so over all lines they are N(0, 2)."""
    rng, truth, held = np.random.default_rng(0), 2**0.5 * 1.6449, []
    for _ in range(40):
        line = np.repeat(np.arange(30), 40)
        score = rng.normal(size=30)[line] + rng.normal(size=len(line))
        held.append(rarely_exceeded(score, line.astype(str), 0.05) >= truth)
    assert np.mean(held) >= 0.85  # the plain quantile holds half the time


def test_a_topology_has_its_own_threshold_or_else_the_most_cautious():
    log_odds = np.r_[np.full(5000, 2.0), np.full(190, -5.0), np.full(10, 3.0), np.full(20, -5.0)]
    topology = np.repeat([0, 1, 2], [5000, 200, 20])
    cases = log_odds, np.zeros(len(topology)), np.full(len(topology), "a")
    rows = [topology == number for number in range(3)]
    found = calibrate(*cases, rows, miss_rate=0.01, false_alarm_rate=0.01)
    assert [pair.stable_above for pair in found] == [2.0, 3.0, 3.0]
    assert [pair.unstable_below for pair in found] == [None] * 3


def test_stable_is_never_a_toss_up():
    cases = np.full(500, -9.0), np.zeros(500), np.arange(500), [np.ones(500, dtype=bool)]
    (found,) = calibrate(*cases, miss_rate=0.005, false_alarm_rate=0.01)
    assert found.stable_above == pytest.approx(np.log(0.9 / 0.1))


def test_members_that_leave_out_no_line_are_calibrated_together_on_new_cases(classifier):
    whole = Ensemble(classifier.ensemble.members, [[], []])
    model = calibrated(whole, [BASE], [swings(3000, seed=5)], [swings(5000)], SETTINGS)
    cases = swings(4000, seed=1)
    rates = score_answers(cases.label, model.assess(cases, GRID)["answer"])
    assert rates["miss_rate"] <= SETTINGS.miss_rate
    assert rates["uncertain_share"] < 0.2


def test_a_hard_topology_makes_only_cases_like_its_own_uncertain(classifier, clearly_stable):
    heavy = swings(2000, seed=3)
    heavy.values[:, :, 1, 3] *= 2  # the large grid's output tells the two apart
    heavy.label[heavy.margin_low_s > 0.1] = 0  # instability that no measurement shows
    both = [swings(5000), heavy]
    updated = calibrated(classifier.ensemble, [BASE, BASE], both, both, SETTINGS)
    assert (updated.assess(clearly_stable, GRID)["answer"] == "stable").all()
    assert score_answers(heavy.label, updated.assess(heavy, GRID)["answer"])["miss_rate"] < 0.03


def test_a_fault_is_held_to_the_range_and_thresholds_of_its_own_grid(classifier, clearly_stable):
    hard = swings(2000, seed=3)
    hard.label[hard.margin_low_s > 0.1] = 0
    heavy = swings(2000, seed=4)
    heavy.values[:, :, 1, 3] *= 2
    cases, learnt = (
        [swings(5000), hard, heavy],
        [BASE, KnownTopology("hard", 0.6), KnownTopology("heavy", 0.6)],
    )
    updated = calibrated(classifier.ensemble, learnt, cases, cases, SETTINGS)
    assert (updated.assess(clearly_stable, GRID)["answer"] == "stable").all()
    assert (updated.assess(clearly_stable, "hard")["answer"] == "stable").mean() < 0.1
    assert_no_answer(updated.assess(clearly_stable, "heavy"), "Grid has p_mw")
    assert_no_answer(updated.assess(clearly_stable, "new"), "does not cover this topology")
    fewer = updated.covering([0, 2])
    assert fewer.assess(heavy, "heavy").equals(updated.assess(heavy, "heavy"))
    assert set(fewer.assess(clearly_stable, "hard")["cause"]) == {"topology"}


def test_a_margin_stops_at_the_longest_fault_tried_on_its_own_grid(classifier, clearly_stable):
    cases = [swings(2000)] * 2
    updated = calibrated(
        classifier.ensemble, [BASE, KnownTopology("new", 0.2)], cases, cases, SETTINGS
    )
    brief = clearly_stable[clearly_stable.duration_s < 0.2]
    old, new = (updated.assess(brief, g)["margin_s"] + brief.duration_s for g in (GRID, "new"))
    assert old.max() > 0.25
    assert new.to_numpy() == pytest.approx(old.clip(upper=0.2))


@pytest.mark.parametrize(
    ("lost", "ways"),
    [
        (np.s_[:, 9, 0, 3], {"with gaps"}),
        (np.s_[:, 2:6, 0, 3], {"with gaps"}),
        (np.s_[:, 1:6, 0, 3], {"with gaps", "blind in the fault"}),
        (np.s_[:, 8:, 0, 3], {"with gaps", "cut short"}),
        (np.s_[:, :, :, 0], {"with gaps", "without angle_deg"}),
    ],
)
def test_a_loss_is_held_to_the_thresholds_of_its_ways(lost, ways):
    case = swings(1)
    case.values[lost] = np.nan
    (found,) = Gaps.of(case, running=np.ones(2, dtype=bool)).patterns
    assert set(np.array(PATTERNS)[found]) == {"complete", *ways}


def test_calibration_scores_each_line_by_the_member_that_left_it_out(classifier):
    cases, ensemble = swings(300, seed=1), classifier.ensemble
    found = ensemble.log_odds_left_out(cases)
    second = np.isin(cases.line, LEFT_OUT[1])
    alone = Ensemble(ensemble.members[1:], LEFT_OUT[1:]).log_odds(cases[second])
    assert np.array_equal(found[second], alone)
    assert np.array_equal(np.isfinite(found), np.isin(cases.line, np.ravel(LEFT_OUT)))


@pytest.mark.parametrize("missing", [0.0, 0.25])
def test_three_answers_keep_to_the_miss_rate(classifier, missing):
    cases = swings(4000, seed=1).with_missing(missing, np.random.default_rng(0))
    said = classifier.assess(cases, GRID)
    rates = score_answers(cases.label, said["answer"])
    assert rates["miss_rate"] <= SETTINGS.miss_rate
    assert rates["uncertain_share"] < 0.2
    assert (said["reason"].notna() == (said["answer"] == "uncertain")).all()
    assert (said.loc[said["answer"] == "stable", "margin_s"] >= 0).all()
    assert (said.loc[said["answer"] == "unstable", "margin_s"] <= 0).all()


@pytest.mark.parametrize(
    "lost",
    [
        *(np.s_[..., quantity] for quantity in range(5)),
        np.s_[..., [0, 3]],
        np.s_[:, 1:6, :, 3],
        np.s_[:, :8, :, 3],
        np.s_[:, 8:],
        np.s_[:, 8:, :, 3],
        np.s_[:, 7:, :, [1, 3, 4]],
        np.s_[:, 8:, 0, [0, 2]],
        np.s_[:, :, 0, 1:],
        np.s_[:, :9, 0],
    ],
)
def test_no_way_of_losing_measurements_hides_instability(classifier, lost):
    cases = swings(3000, seed=2)
    cases.values[lost] = np.nan
    rates = score_answers(cases.label, classifier.assess(cases, GRID)["answer"])
    assert rates["miss_rate"] <= SETTINGS.miss_rate


def test_an_infinite_value_is_a_missing_one(classifier):
    infinite, missing = swings(100, seed=2), swings(100, seed=2)
    infinite.values[:, 0, 0, 0], missing.values[:, 0, 0, 0] = np.inf, np.nan
    assert classifier.assess(infinite, GRID).equals(classifier.assess(missing, GRID))


def assert_no_answer(said, words):
    assert (said["answer"] == "uncertain").all()
    assert said["reason"].str.contains(words).all()
    assert said[["probability_stable", "margin_s"]].isna().all(axis=None)


def test_what_is_unlike_the_training_is_uncertain(classifier, clearly_stable):
    assert (classifier.assess(clearly_stable, GRID)["answer"] == "stable").all()
    overloaded = replace(clearly_stable, values=clearly_stable.values * [1, 1, 1, 3, 1])
    assert_no_answer(classifier.assess(overloaded.unlabelled(), GRID), "G has p_mw")
    long = replace(clearly_stable, duration_s=clearly_stable.duration_s + 1)
    assert_no_answer(classifier.assess(long, GRID), "the fault lasts")
    jumbled = replace(
        clearly_stable, values=clearly_stable.values[:, [0, 9, 1, 8, 2, 7, 3, 6, 4, 5]]
    )
    assert_no_answer(classifier.assess(jumbled, GRID), "unlike any in training")


def test_what_is_too_incomplete_is_uncertain(classifier, clearly_stable):
    sparse = clearly_stable.with_missing(0.7, np.random.default_rng(0))
    assert_no_answer(classifier.assess(sparse, GRID), "values are missing")
    clearly_stable.values[:, 6:, 1] = np.nan
    assert_no_answer(classifier.assess(clearly_stable, GRID), "Grid has no angle or frequency")


@pytest.mark.parametrize("lost", [np.s_[:, 0], np.s_[:, 0, 0], np.s_[:, 0, :, [0, 3]]])
def test_a_start_that_cannot_be_checked_is_never_stable(classifier, clearly_stable, lost):
    clearly_stable.values[lost] = np.nan
    assert_no_answer(classifier.assess(clearly_stable, GRID), "before the fault")


def test_a_saved_classifier_predicts_the_same(classifier):
    cases = swings(300, seed=1)
    cases.values[:100, 3] = np.nan
    files = classifier.to_files()
    assert {name.rpartition(".")[2] for name in files} == {"safetensors", "json"}
    assert Classifier.from_files(files).assess(cases, GRID).equals(classifier.assess(cases, GRID))


def test_the_gate_passes_a_model_as_good_as_the_live_one_and_fails_a_worse_one(classifier):
    cases, held_out = swings(5000), swings(2000, seed=1)
    hopeful = cases.margin_low_s + 0.025
    worse = classifier_from(
        replace(cases, label=(hopeful > 0) * 1.0, margin_low_s=hopeful, margin_high_s=hopeful)
    )

    def failed(candidate):
        checks = checks_on("base", GRID, held_out, candidate, classifier.ensemble, SETTINGS)
        return {check.check for check in checks if not check.passed}

    assert failed(classifier) == set()
    assert failed(worse) == {"accuracy against the live model", "unstable answered stable"}
