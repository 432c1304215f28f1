"""The run history is replaced only if it is damaged."""

import os
import resource
import sqlite3
from contextlib import closing
from unittest.mock import patch

import pytest

from gridlab.flows.runtime import prefect_home
from gridlab.flows.runtime.dashboard import Notice
from gridlab.flows.runtime.history import History
from gridlab.user_cache import cache_folder


@pytest.fixture
def database(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    with closing(sqlite3.connect(tmp_path / "prefect.db")) as connection:
        connection.executescript("PRAGMA journal_mode = WAL; CREATE TABLE runs (name);")
    (tmp_path / "confirmed").touch()
    return tmp_path / "prefect.db"


def test_a_disk_that_takes_no_more_costs_no_history(database):
    before, limits = database.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
    try:
        History(database.parent).prepare()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    assert database.read_bytes() == before


def test_a_damaged_history_is_removed(database):
    database.write_text("not a database" * 100)
    History(database.parent).prepare()

    assert not database.exists()


def test_the_cache_is_its_owners_alone(database):
    cache = cache_folder()
    assert (cache, cache.stat().st_mode & 0o777) == (database.parent / "cache" / "gridlab", 0o700)

    cache.chmod(0o775)
    assert cache_folder().stat().st_mode & 0o777 == 0o700


def test_a_history_is_migrated_once_for_each_release_of_prefect(database):
    history = History(database.parent)
    assert not history.is_up_to_date()
    history.confirm()
    assert history.is_up_to_date()

    with patch("gridlab.flows.runtime.history.version", return_value="99"):
        assert not History(database.parent).is_up_to_date()


def test_each_user_of_a_shared_store_has_a_history(tmp_path, monkeypatch):
    monkeypatch.delenv("PREFECT_API_AUTH_STRING", raising=False)  # a shared cluster sets it
    tmp_path.chmod(0o2770)
    first, other = prefect_home(tmp_path), os.geteuid() + 1
    first.chmod(0)  # as the other user finds it
    with patch("os.geteuid", return_value=other):
        second, notice = prefect_home(tmp_path), Notice(tmp_path)
    assert notice.server() is None
    with notice.claimed():
        notice.post("http://127.0.0.1:1/api", "admin:secret")
        assert (second / "login").read_text() == "admin:secret"
    first.chmod(0o700)

    assert (first.name, second.name) == ("prefect", f"prefect-{other}")
    assert second.stat().st_mode & 0o777 == 0o700
