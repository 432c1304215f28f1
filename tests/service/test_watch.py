"""When the watcher asks for an update, and what the update flow then does."""

from itertools import count
from unittest.mock import Mock

import pytest

from gridlab.errors import InputError, RunError
from gridlab.pipeline.watch.files import StudyFiles
from gridlab.pipeline.watch.updates import Cover, Watch, update_until_covered
from gridlab.store.models import Models
from gridlab.study import load_case
from gridlab.study.topology import topology_of
from tests.service.three_machines import RAW, Clock, write_study


class Site:
    """A study, its models and its watcher."""

    def __init__(self, folder):
        self.folder, self.store = folder / "ring", folder / "store"
        self.models, self.clock, self.said = Models(self.store, "ring"), Clock(), []
        self.intact = self.write()
        self.learn()
        self.start()

    def start(self):
        files = StudyFiles(str(self.folder), None, self.clock)
        self.watch = Watch(files, self.store, self.said.append)

    def write(self, *out_of_service, **more):
        write_study(self.folder, out_of_service=out_of_service, **more)
        return topology_of(load_case(self.folder))

    def learn(self, topology=None):
        """Make live a model that covers one more topology."""
        known = live.about["topologies"] if (live := self.models.live()) else []
        added = {"fingerprint": topology or topology_of(load_case(self.folder))}
        about = {"topologies": [*known, added], "gate": {"passed": True}}
        self.models.promote(self.models.add({"weights": b"0"}, about))

    def asked(self):
        """All that the watcher asks for while the files rest."""
        asked = []
        for _ in range(4):
            asked.append(self.watch.look())
            self.clock.now += 60
        return [topology for topologies in filter(None, asked) for topology in topologies]


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


def test_a_line_taken_out_is_asked_for_once_and_a_comment_never(site):
    site.write(more="# checked")
    assert site.asked() == []
    changed = site.write("4-7")
    assert site.asked() == [changed]
    site.write("4-7", more="# the update has failed, or is still running")
    assert site.asked() == []


def test_other_training_settings_or_a_restart_try_a_failed_update_again(site):
    changed = site.write("4-7")
    assert site.asked() == [changed]
    site.write("4-7", more="[tsa]\nattempts = 5")
    assert site.asked() == [changed]
    site.start()
    assert site.asked() == [changed]


def test_another_series_tries_a_failed_update_again_and_a_mistake_in_one_is_found(site):
    def save(rows):
        (site.folder / "load.csv").write_text(f"time,total\n{rows}")
        return site.asked()

    def load(mw):
        return "".join(f"2030-01-01 {hour:02}:00,{mw + hour}\n" for hour in range(24))

    changed = site.write("4-7", more='[year]\nload = "load.csv"\nload_by = "system"')
    assert save(load(280).replace("285", "high")) == [changed]
    assert "load.csv" in site.watch.mistake
    assert save(load(280).replace("286", "low")) == []
    assert save(load(280)) == [changed]
    assert site.watch.mistake == ""
    assert save(load(280)) == []
    assert save(load(270)) == [changed]


def test_of_changes_in_quick_succession_only_the_last_is_asked_for(site):
    for lines in (["4-7"], ["4-5"], ["4-5", "4-6"]):
        last = site.write(*lines)
        assert site.watch.look() is None
        site.clock.now += 4
        assert site.watch.look() is None
    assert site.asked() == [last]


def test_a_half_written_file_starts_nothing_and_is_reported_once(site):
    (site.folder / "case.raw").write_text(RAW[: RAW.index("5, 7, '1'")])
    assert site.asked() == []
    assert len(site.said) == 1
    assert "case.raw" in site.said[0]
    site.write()
    assert site.asked() == []


def test_a_topology_that_the_live_model_knows_starts_nothing(site):
    site.learn(site.write("4-7"))
    assert site.asked() == []
    site.write()
    assert site.asked() == []


def test_a_rollback_stands_even_after_a_restart_until_the_topology_changes_again(site):
    site.learn(site.write("4-7"))
    assert site.asked() == []
    site.models.roll_back()
    assert site.asked() == []
    site.start()
    assert site.asked() == []
    assert site.said[-1] == Cover.ROLLED_BACK
    changed = site.write("4-5")
    assert site.asked() == [changed]


def test_a_study_with_scenarios_needs_their_topologies_and_not_its_own(site):
    scenario = '[[dynamics.scenarios]]\nname = "works"\nout_of_service = ["4-5"]'
    both = site.write("4-7", "4-5")
    site.write("4-7", more=scenario)
    assert site.asked() == [both]
    site.learn(both)
    assert site.asked() == []
    assert site.said[-1] == Cover.COVERED


def test_a_scenario_with_an_unknown_line_is_a_mistake(site):
    site.write(more='[[dynamics.scenarios]]\nname = "works"\nout_of_service = ["4-9"]')
    assert site.asked() == []
    assert "study.toml, line 7: " in site.watch.mistake


def test_a_study_can_turn_retraining_off(site):
    site.write("4-7", more="[service]\nretrain = false")
    assert site.asked() == []


@pytest.fixture
def update(site, monkeypatch):
    """Update until the study is covered, with `steps` in place of successive runs."""
    monkeypatch.setattr("gridlab.pipeline.watch.files.LOOK_EVERY_S", 0)

    def run(*steps):
        left, files = list(steps), StudyFiles(str(site.folder), None, count(0, 60).__next__)
        update_until_covered(files, site.store, lambda _: left.pop(0)())
        assert not left

    return run


def test_an_update_ends_with_the_topology_that_was_written_while_it_ran(site, update):
    first = site.write("4-7")

    def learn_during_an_edit():
        site.write("4-5")
        site.learn(first)

    update(learn_during_an_edit, site.learn)
    assert site.models.live().covers(site.write("4-5"))


def test_an_update_fails_once_and_does_not_loop(site, update):
    site.write("4-7")
    with pytest.raises(InputError, match="no faults"):
        update(Mock(side_effect=InputError("no faults")))
    with pytest.raises(RunError, match="no live model covers"):
        update(lambda: None)


def test_a_late_or_outside_event_does_not_undo_a_rollback(site, update):
    site.learn(site.write("4-7"))
    site.models.roll_back()
    update()
    assert site.models.live().number == 1
