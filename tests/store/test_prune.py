import json
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, wait

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from rich.filesize import decimal

from gridlab.store.entries import Store, key_of
from gridlab.store.prune import prune
from tests.command import assert_refused, gridlab


@pytest.fixture
def root(tmp_path):
    return tmp_path / "project" / "store [1]"


def use(store, name, stage="stage"):
    return store.fetch(stage, key_of(name), lambda: {"table": pa.table({"name": [name]})})


def run(root, *names, out=None):
    """A run that uses an entry for each name, and has ended."""
    store = Store.open(root)
    for name in names:
        use(store, name)
    if out:
        store.publish(out, [("notes.txt", "")], {"names": names})


def left(root):
    tables = (pq.read_table(file) for file in root.rglob("table.parquet"))
    return "".join(sorted(table["name"][0].as_py() for table in tables))


def left_after_pruning(root):
    prune(Store.existing(root))
    return left(root)


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def write_version(root, text):
    file = root / "models" / "study" / "v0001" / "version.json"
    file.parent.mkdir(parents=True)
    file.write_text(text)


def test_results_keep_what_their_run_computed_or_found(root, tmp_path):
    run(root, "a", "b")
    run(root, "b", "c", out=tmp_path / "out")

    assert left_after_pruning(root) == "bc"
    assert left_after_pruning(root) == "bc"


def test_results_that_are_replaced_or_deleted_keep_nothing(root, tmp_path):
    run(root, "a", "s", out=tmp_path / "one")
    run(root, "b", "s", out=tmp_path / "one")
    run(root, "c", "s", out=tmp_path / "two")
    assert left_after_pruning(root) == "bcs"

    shutil.rmtree(tmp_path / "one")
    assert left_after_pruning(root) == "cs"

    shutil.rmtree(tmp_path / "two")
    assert left_after_pruning(root) == ""
    assert not list((root / "claims").iterdir())


def test_results_are_found_after_the_store_or_the_whole_project_moves(root, tmp_path):
    run(root, "a", out=root.parent / "results")
    run(root, "b", out=tmp_path / "elsewhere")
    (tmp_path / "archive").mkdir()
    moved = root.parent.rename(tmp_path / "archive" / "project") / root.name

    assert left_after_pruning(moved) == "ab"


def test_a_model_keeps_its_data(root):
    run(root, "a", "b")
    write_version(root, json.dumps({"entries": [f"stage/{key_of('a')}"]}))

    assert left_after_pruning(root) == "a"


def test_nothing_is_removed_while_a_models_data_are_unknown(root):
    run(root, "a")
    write_version(root, '{"entr')

    assert_refused(gridlab("store", "prune", "--store", root), "version.json is damaged")
    assert left(root) == "a"


def test_a_run_that_is_going_keeps_what_its_workers_use(root):
    run(root, "a", "b")
    going = Store.open(root)
    on_a_worker = pickle.loads(pickle.dumps(going))
    use(on_a_worker, "a")
    use(on_a_worker, "c")
    assert left_after_pruning(root) == "ac"

    del going
    assert left_after_pruning(root) == ""


def test_a_killed_run_keeps_nothing(root):
    run(root, "a")
    script = (
        "import pathlib, sys; from gridlab.store.entries import Store, key_of;"
        "store = Store.open(pathlib.Path(sys.argv[1]));"
        "print(bool(store.find('stage', key_of('a'))), flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script, root], **pipes) as process:
        assert process.stdout.readline() == "True\n"
        assert left_after_pruning(root) == "a"
        process.kill()

    assert left_after_pruning(root) == ""


def test_no_entry_is_taken_from_under_a_run(root):
    def read_in_many_runs():
        for _ in range(40):
            store = Store.open(root)
            entries = [use(store, name) for name in "abc"]
            assert [entry.frame("table")["name"][0] for entry in entries] == list("abc")
            del store, entries

    run(root, "z")
    with ThreadPoolExecutor() as threads:
        readers = [threads.submit(read_in_many_runs) for _ in range(2)]
        while not all(reader.done() for reader in readers):
            prune(Store.existing(root))
            wait(readers, timeout=0.005)

    assert [reader.exception() for reader in readers] == [None, None]
    assert left_after_pruning(root) == ""


def test_entries_in_a_group_are_pruned_one_by_one(root, tmp_path):
    def keep(store, name):
        tables = {"table": pa.table({"name": [name]})}
        store.keep("labels", tables, f"{key_of('group')}/{key_of(name)}")

    keep(Store.open(root), "a")
    store = Store.open(root)
    keep(store, "b")

    assert left_after_pruning(root) == "b"


def test_only_entries_are_ever_removed(root, tmp_path):
    annotated = use(Store.open(root), "a").folder
    (annotated / "mine.parquet").write_text("mine")
    shutil.copytree(use(Store.open(root), "b").folder, root / "stage" / "backup")
    outside = use(Store.open(tmp_path / "other"), "c", "linked").folder
    (root / "linked").symlink_to(outside.parent)
    for name in ("prefect/prefect.db", "claims/mine.entries", f"mine/{key_of(1)}/manifest.json"):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("{}")
    before = contents(tmp_path)

    prune(Store.existing(root))

    gone = {file for file in before.keys() - contents(tmp_path).keys() if len(file.stem) != 32}
    assert {file.parent for file in gone} == {root / "stage" / key_of("b")}


def test_the_commands_say_what_is_there_and_what_goes(root, tmp_path):
    run(root, "a", out=tmp_path / "out")
    run(root, "b")
    unneeded = sum(map(len, contents(root / "stage" / key_of("b")).values()))
    before = contents(root)

    size = gridlab("store", "size", "--store", root)
    rehearsal = gridlab("store", "prune", "--dry-run", "--store", root)
    assert contents(root) == before
    pruned = gridlab("store", "prune", "--store", root)

    assert (size.code, rehearsal.code, pruned.code) == (0, 0, 0)
    assert f"holds {decimal(sum(map(len, before.values())))}" in size.out
    assert f"would free {decimal(unneeded)}" in size.out
    assert pruned.out == rehearsal.out.replace("Would remove", "Removed")
    assert f"Removed 1 of the store's entries, {decimal(unneeded)}" in pruned.out
    assert str(tmp_path / "out") in pruned.out
    assert left(root) == "a"


@pytest.mark.parametrize("command", ["size", "prune"])
def test_a_folder_that_is_no_store_is_left_as_it_is(tmp_path, command):
    assert_refused(gridlab("store", command, "--store", tmp_path), "not a gridlab store")
    assert not list(tmp_path.iterdir())
