import numpy as np
import pytest
import torch

from gridlab.tsa.cnn_lstm import CnnLstm
from gridlab.tsa.ensemble import Ensemble
from gridlab.tsa.machine_set import MachineSet
from gridlab.tsa.scores import score, score_answers
from gridlab.tsa.training import Pool, class_weights, train
from tests.tsa.swings import INERTIA_MWS, swings


def accuracy(network, cases):
    return score(cases.label, Ensemble([network], [[]]).log_odds(cases) > 0)["accuracy"]


def weights(network):
    return torch.cat([value.flatten().float() for value in network.state_dict().values()])


def test_rates_are_as_defined():
    label = [0, 0, 0, 0, 1, 1]
    assert score(label, [1, 0, 0, 0, 0, 1]) == {
        "cases": 6,
        "accuracy": 4 / 6,
        "miss_rate": 1 / 4,
        "false_alarm_rate": 1 / 2,
    }
    said = ["stable", "uncertain", "uncertain", "unstable", "uncertain", "stable"]
    assert score_answers(label, said) == {
        "miss_rate": 1 / 4,
        "false_alarm_rate": 0,
        "uncertain_share": 1 / 2,
    }
    assert score([1], [True])["miss_rate"] is None


def test_each_class_weighs_the_same():
    assert class_weights(np.array([1, 1, 1, 0])).tolist() == pytest.approx([2 / 3] * 3 + [2])


def test_a_sampled_epoch_favours_large_errors_and_weighs_them_back():
    pool = Pool(MachineSet.seeded(INERTIA_MWS, 0), swings(3000))
    errors = torch.where(torch.arange(3000) < 300, 1.0, 0.02)
    rows = torch.cat(pool.epoch(errors, 1000, np.random.default_rng(0)))
    hard, stands_for = (rows < 300).float(), pool.truth[rows, -1]
    assert len(rows) == 1000
    assert hard.mean() > 0.5
    assert (hard * stands_for).mean() == pytest.approx(0.1, abs=0.002)
    assert stands_for.mean() == pytest.approx(1, abs=0.01)


def test_the_default_learns_the_equal_area_criterion_and_its_margin():
    network, fresh = MachineSet.seeded(INERTIA_MWS, 0), swings(1000, seed=1)
    train(network, swings(6000), epochs=10)
    assert accuracy(network, fresh) > 0.98
    assert accuracy(network, fresh.with_missing(0.3, np.random.default_rng(0))) > 0.96
    _, margin_s = network.read(network.features(network.inputs_of(fresh)))
    assert np.abs(margin_s.detach().numpy() - fresh.margin_low_s).mean() < 0.015


def test_the_papers_network_learns_it_too():
    network = CnnLstm.seeded(INERTIA_MWS, 0)
    train(network, swings(1500), epochs=8)
    assert accuracy(network, swings(500, seed=1)) > 0.93


class Killed(Exception):
    pass


@pytest.mark.parametrize("adversarial", [False, True])
def test_a_killed_run_resumes_to_the_same_weights(tmp_path, monkeypatch, adversarial):
    monkeypatch.setattr("gridlab.tsa.training.cases_an_epoch", lambda machines: 400)
    options = {"epochs": 4, "seed": 5, "new": swings(80, seed=1), "adversarial": adversarial}
    whole = MachineSet.seeded(INERTIA_MWS, 0)
    history = train(whole, swings(600), **options)

    def kill(done, epochs):
        if done == 2:
            raise Killed

    options["checkpoint"] = tmp_path / "checkpoint.safetensors"
    with pytest.raises(Killed):
        train(MachineSet.seeded(INERTIA_MWS, 0), swings(600), **options, progress=kill)
    resumed, epochs_run = MachineSet.seeded(INERTIA_MWS, 0), []
    again = train(resumed, swings(600), **options, progress=lambda done, _: epochs_run.append(done))
    assert epochs_run == [3, 4]
    assert torch.equal(weights(resumed), weights(whole))
    assert again.equals(history)


def test_a_cut_checkpoint_is_ignored_and_the_seed_decides(tmp_path):
    checkpoint, found = tmp_path / "checkpoint.safetensors", []
    for seed in (1, 1, 2):
        found.append(MachineSet.seeded(INERTIA_MWS, 0))
        train(found[-1], swings(600), epochs=1, seed=seed, checkpoint=checkpoint)
        checkpoint.write_bytes(checkpoint.read_bytes()[:-100])
    assert torch.equal(weights(found[0]), weights(found[1]))
    assert not torch.equal(weights(found[0]), weights(found[2]))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("kind", [MachineSet, CnnLstm])
def test_training_on_a_gpu_gives_a_network_for_the_cpu(tmp_path, kind):
    network, new = kind.seeded(INERTIA_MWS, 0), swings(300, seed=2)
    options = {"new": new, "adversarial": True, "checkpoint": tmp_path / "checkpoint"}
    train(network, swings(3000), epochs=5, device="cuda", **options)
    assert accuracy(network, swings(500, seed=1)) > 0.93
