import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from gridlab.tsa.adversarial import Adversary, next_omega, reversal_strength, reverse_gradient
from gridlab.tsa.machine_set import MachineSet
from gridlab.tsa.training import train
from tests.tsa.swings import INERTIA_MWS, swings

shares = st.floats(0, 1)


def test_reversal_keeps_the_values_and_turns_the_gradient():
    features = torch.tensor([1.0, -2.0], requires_grad=True)
    reversed_ = reverse_gradient(features, 0.3)
    (reversed_ * torch.tensor([5.0, 7.0])).sum().backward()
    assert torch.equal(reversed_, features)
    assert features.grad.tolist() == pytest.approx([-1.5, -2.1])
    assert reversal_strength(0) == 0
    assert reversal_strength(1) == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("omega", [0.0, 1.0])
def test_a_step_helps_the_discriminators_and_moves_the_features_against_them(omega):
    torch.manual_seed(0)
    adversary, features = Adversary(4, omega), torch.randn(64, 4, requires_grad=True)
    new, p_stable = (torch.arange(64) >= 32).float(), torch.rand(64)
    loss = adversary(features, p_stable, new, 1.0)
    loss.backward()
    with torch.no_grad():
        assert adversary(features - 0.1 * features.grad, p_stable, new, 1.0) > loss
        for weight in adversary.parameters():
            weight -= 0.01 * weight.grad
        assert adversary(features, p_stable, new, 1.0) < loss


@pytest.mark.parametrize("omega", [0.0, 1.0])
def test_every_discriminator_learns_to_tell_the_domains_apart_whatever_omega(omega):
    """The local ones could not if both domains had one label, as in the authors' code."""
    torch.manual_seed(0)
    adversary, new = Adversary(2, omega), (torch.arange(64) >= 32).float()
    features = torch.randn(64, 2) + 8 * new[:, None]
    optimiser = torch.optim.Adam(adversary.parameters(), 0.02)
    for _ in range(60):
        optimiser.zero_grad()
        adversary(features, torch.full((64,), 0.5), new, 1.0).backward()
        optimiser.step()
    for discriminator, p in zip(adversary.discriminators, (1, 0.5, 0.5), strict=True):
        assert torch.equal(discriminator(p * features)[:, 0] > 0, new > 0)
    adversary.end_epoch(60)
    assert adversary.omega == pytest.approx(0.5, abs=0.1)  # as their distances are alike


def test_omega_follows_its_equation():
    assert next_omega(0.9, 0.25, [0.0, 0.25]) == pytest.approx(1.5 / 2.5)
    assert next_omega(0.9, 0.5, [0.6, 0.7]) == 0.9  # no distance to go by


@settings(derandomize=True, deadline=None)
@given(shares, shares, shares, shares)
def test_omega_stays_between_zero_and_one(omega, global_error, one, other):
    assert 0 <= next_omega(omega, global_error, [one, other]) <= 1


def test_omega_settles_alike_from_any_start():
    source, new = swings(4000), swings(2000, seed=1, most_pu=(1.15, 1.4)).unlabelled()
    live = MachineSet.seeded(INERTIA_MWS, 0)
    train(live, source, epochs=4, with_gaps=False)
    ends = []
    for omega in (0.0, 0.5, 1.0):
        options = {"adversarial": True, "omega": omega, "with_gaps": False}
        history = train(live.with_machines({}), source, new=new, epochs=8, **options)
        assert history["omega"].iloc[0] == omega
        assert history["omega"].between(0, 1).all()
        ends.append(history["omega"].iloc[-1])
    assert max(ends) - min(ends) < 0.1
