"""What `gridlab serve` refuses before it starts anything."""

import os
import socket
from datetime import UTC, datetime
from unittest.mock import patch

import pytest

from gridlab.report.cards import status_keys
from gridlab.study.settings import ServiceSettings
from tests import two_bus
from tests.command import assert_refused, gridlab


@pytest.fixture
def serve(tmp_path):
    def run(*options, settings="", **environment):
        study = two_bus.write_study(tmp_path / "study", settings)
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("PREFECT_API")}
        with patch.dict(os.environ, inherited | environment, clear=True):
            places = ["--store", tmp_path / "store", "--out", tmp_path / "results"]
            outcome = gridlab("serve", study, *places, *options)
        assert not (tmp_path / "store" / "logs").exists()
        return outcome

    return run


@pytest.mark.parametrize("login", ["", "admin", "admin:"])
@pytest.mark.parametrize("host", ["0.0.0.0", "::"])
def test_any_interface_but_loopback_needs_a_password(serve, host, login):
    assert_refused(serve("--host", host, PREFECT_API_AUTH_STRING=login), "authentication")


def test_a_host_that_is_no_address_and_a_port_in_use(serve):
    assert_refused(serve("--host", ""), "IP address")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert_refused(serve("--port", taken.getsockname()[1]), "in use", "--port")


def test_options_that_would_be_ignored(serve, tmp_path):
    assert_refused(serve("--port", 0, PREFECT_API_URL="http://127.0.0.1:1/api"), "own server")
    assert_refused(serve("--data", tmp_path), "rts-gmlc")


def test_two_studies_of_one_name(serve, tmp_path):
    other = two_bus.write_study(tmp_path / "elsewhere" / "study")
    assert_refused(serve(other), "both called study")


@pytest.mark.parametrize(
    "line",
    [
        'rescan = "yearly"',
        'rescan = "0 0 2 15 1 *"',
        'rescan = "0 2 30 2 *"',
        'rescan = "0 2 LW 1 *"',
        'rescan = "0 2 1-7 1 mon"',
        'time_zone = "Europe/Olso"',
        "settle_s = 0",
    ],
)
def test_a_setting_that_cannot_be_kept(serve, line):
    assert_refused(serve(settings=f"[service]\n{line}"), line.split()[0])


def test_the_next_rescan_is_in_the_studys_time_zone():
    settings = ServiceSettings(rescan="0 2 1 7 *", time_zone="Europe/Oslo")
    after = datetime(2030, 7, 1, 0, 30, tzinfo=UTC)
    assert settings.next_rescan(after) == datetime(2031, 7, 1, 0, tzinfo=UTC)
    first_monday = ServiceSettings(rescan="0 2 * jan 1#1")
    assert first_monday.next_rescan(after) == datetime(2031, 1, 6, 2, tzinfo=UTC)


def test_every_study_has_a_card_of_its_own_with_a_key_that_can_be_read():
    keys = list(status_keys(["north", "North", "no rth", "no-rth", "Økland", "北", "南", "_"]))
    assert len(set(keys)) == 8
    assert keys[:3] == ["north-status", "north-status-2", "no-rth-status"]
    assert set("".join(keys)) <= set("abcdefghijklmnopqrstuvwxyz0123456789-")
