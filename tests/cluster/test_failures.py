"""An update of the classifier that is disturbed on the cluster ends as a clean one does."""

import os
import shutil
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from unittest.mock import patch

import psutil
import pytest

from gridlab.report import REPORT_FILE
from gridlab.store.entries import Store
from gridlab.store.models import Models
from gridlab.store.prune import prune
from gridlab.store.results import Results
from tests.cluster.runs import Gate, ending, started
from tests.cluster.test_service import RING
from tests.command import gridlab
from tests.conftest import unavailable
from tests.flows.inline import inline
from tests.service import three_machines
from tests.waiting import wait_until

STUDY = "ring"
UPDATE = ("tsa", "update", STUDY)
SIMULATING, TRAINING = "faults", "network"  # the tables that those stages write


def run_inline(folder, command):
    """With no server or worker: so the cluster must also agree with plain function calls."""
    places = "--out", folder / "out", "--store", folder / "store"
    with patch.dict(os.environ, PREFECT_HOME=str(folder / "prefect")), inline():
        ended = gridlab("tsa", command, folder / STUDY, *places)
    assert ended.code == 0, ended.err


def outcome(folder):
    """The checksums of the live model and of every table of the results."""
    live = Models(folder / "store", STUDY).live()
    found = {"version": live.number, "model": live.about["files"]}
    for results in map(Results.open, (folder / "out", folder / "out" / "faults")):
        for name in results.summary["files"].keys() - {REPORT_FILE}:
            assert results.table(name).num_rows
            found[name] = results.summary["files"][name]
    return found


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A live model and its results, and a study that has since lost a line."""
    folder = tmp_path_factory.mktemp("trained")
    three_machines.write_study(folder / STUDY, more=RING)
    run_inline(folder, "train")
    three_machines.write_study(folder / STUDY, more=RING, out_of_service=["4-7"])
    return folder


@pytest.fixture(scope="module")
def clean(trained, tmp_path_factory):
    folder = shutil.copytree(trained, tmp_path_factory.mktemp("clean"), dirs_exist_ok=True)
    run_inline(folder, "update")
    assert outcome(folder)["version"] == 2
    return outcome(folder)


@contextmanager
def reading_the_live_model(folder):
    """Over and over, with its checksums."""
    models, done = Models(folder / "store", STUDY), threading.Event()

    def read():
        while not done.wait(0.02):
            models.live().files()

    with ThreadPoolExecutor() as thread:
        reader = thread.submit(read)
        try:
            yield
        finally:
            done.set()
    reader.result()


@pytest.fixture
def folder(trained, tmp_path):
    shutil.copytree(trained, tmp_path, dirs_exist_ok=True)
    with reading_the_live_model(tmp_path):
        yield tmp_path


def assert_nothing_is_left(cluster, folder):
    """No task on the cluster, no process in the folder, and no entry that is not whole."""
    with cluster.client() as client:
        wait_until(
            lambda: not client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks))
        )
        wait_until(
            lambda: not any(client.run(lambda dask_worker: len(dask_worker.active_keys)).values())
        )
    assert not [p for p in psutil.process_iter(["cwd"]) if p.info["cwd"] == str(folder)]
    store = Store.existing(folder / "store")
    for entry in {table.parent for table in store.root.glob("*/*/*.parquet")}:
        assert store.find(entry.parent.name, entry.name)


def assert_a_rerun_mends_it(cluster, folder, clean):
    assert_nothing_is_left(cluster, folder)
    assert Models(folder / "store", STUDY).live().number == 1
    assert Results.open(folder / "out").summary["classifier"]["version"] == 1
    with started(cluster, folder, *UPDATE) as run:
        code, message = ending(run)
    assert code == 0, message
    assert outcome(folder) == clean


def test_a_killed_worker_changes_nothing(cluster, folder, clean):
    with Gate(cluster, folder, TRAINING) as gate, started(cluster, folder, *UPDATE) as run:
        gate.held_worker(run).kill()
        gate.open()
        code, message = ending(run)

    assert code == 0, message
    assert outcome(folder) == clean
    assert_nothing_is_left(cluster, folder)


def test_two_runs_at_once_and_pruning_meanwhile_change_nothing(cluster, folder, clean):
    store = Store.existing(folder / "store")
    with (
        Gate(cluster, folder, SIMULATING) as gate,
        started(cluster, folder, *UPDATE) as one,
        started(cluster, folder, *UPDATE) as other,
    ):
        gate.held_worker(one, other)
        wait_until(lambda: prune(store).runs_going >= 2)
        gate.open()
        wait_until(lambda: prune(store) and None not in (one.poll(), other.poll()))
        endings = [ending(one), ending(other)]

    assert [code for code, _ in endings] == [0, 0], endings
    assert outcome(folder) == clean
    assert len(Models(store.root, STUDY).versions()) == 2
    assert_nothing_is_left(cluster, folder)


@pytest.mark.parametrize(
    ("name", "stage", "code"), [("SIGKILL", TRAINING, -9), ("SIGINT", SIMULATING, 130)]
)
def test_a_stopped_flow(cluster, folder, clean, name, stage, code):
    with Gate(cluster, folder, stage) as gate, started(cluster, folder, *UPDATE) as run:
        gate.held_worker(run)
        os.killpg(run.pid, getattr(signal, name))  # to the group, as a terminal sends Ctrl-C
        assert ending(run)[0] == code

    assert_a_rerun_mends_it(cluster, folder, clean)


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", disk]).returncode:
        unavailable("a small disk cannot be mounted without root")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def test_a_full_disk(cluster, trained, clean, small_disk):
    folder = shutil.copytree(trained, small_disk, dirs_exist_ok=True)
    with reading_the_live_model(folder):
        with Gate(cluster, folder, TRAINING) as gate, started(cluster, folder, *UPDATE) as run:
            gate.held_worker(run)
            with suppress(OSError):
                (folder / "filler").write_bytes(bytes(64 * 2**20))
            gate.open()
            code, message = ending(run)

        assert code == 1
        assert f"The disk that holds {folder / 'store'} is full" in message
        (folder / "filler").unlink()
        assert_a_rerun_mends_it(cluster, folder, clean)


def test_a_stopped_server_changes_nothing(cluster, folder, clean):
    """It goes while the faults are simulated, so training begins without it."""
    with Gate(cluster, folder, SIMULATING) as gate, started(cluster, folder, *UPDATE) as run:
        gate.held_worker(run)
        cluster.kill("prefect-server")
        try:
            gate.open()
            code, message = ending(run)
        finally:
            cluster.start("prefect-server")

    assert code == 0, message
    assert "history is incomplete" in message
    assert outcome(folder) == clean
    assert len(Models(folder / "store", STUDY).versions()) == 2
    assert_nothing_is_left(cluster, folder)
