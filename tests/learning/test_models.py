import json

import pytest

from gridlab.errors import InputError, RunError
from gridlab.store.models import Models


@pytest.fixture
def models(tmp_path):
    return Models(tmp_path, "north")


def add(models, fingerprint, passed=True):
    about = {"topologies": [{"fingerprint": fingerprint}], "gate": {"passed": passed}}
    return models.add({"weights.safetensors": fingerprint.encode()}, about)


def test_a_version_is_live_only_once_promoted_and_only_if_it_passed(models):
    first, failed = add(models, "a"), add(models, "b", passed=False)
    assert models.live() is None
    models.promote(first)
    with pytest.raises(InputError, match="failed its gate"):
        models.promote(failed)
    with pytest.raises(InputError, match="failed its gate"):
        models.roll_back(failed.number)
    assert models.live() == first
    assert first.covers("a")
    assert not first.covers("b")
    assert add(models, "a") == first
    assert models.versions() == [first, failed]


def test_rolling_back_goes_through_the_versions_that_were_live(models):
    for fingerprint in "abc":
        models.promote(add(models, fingerprint))
    assert [models.roll_back().number, models.roll_back().number] == [2, 1]
    assert [version.number for version in models.withdrawn()] == [2, 3]
    with pytest.raises(InputError, match="No version of north was live before 1"):
        models.roll_back()
    assert models.roll_back(3) == models.live()
    assert [version.number for version in models.withdrawn()] == [1, 2]


def test_a_rollback_during_training_stands(models):
    for fingerprint in "ab":
        models.promote(parent := add(models, fingerprint))
    models.roll_back()
    with pytest.raises(RunError, match="rolled back during training"):
        models.promote(add(models, "c"), in_place_of=parent)
    assert models.live().number == 1


def test_a_damaged_or_newer_version_is_refused(models):
    version = add(models, "a")
    (version.folder / "weights.safetensors").write_bytes(b"")
    with pytest.raises(InputError, match="damaged"):
        version.load()
    assert add(models, "a").number == 2
    (version.folder / "version.json").write_text(json.dumps(version.about | {"gridlab_format": 99}))
    with pytest.raises(InputError, match="Upgrade gridlab"):
        models.version(1)
