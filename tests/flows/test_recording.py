"""A command whose Prefect server goes away, or is busy for a moment."""

import shutil
import socket
import threading
from contextlib import suppress
from dataclasses import replace
from urllib.parse import urlsplit

import pytest

from tests import two_bus
from tests.command import assert_refused

FAILING_TARGET = """
[scan]
targets = []
user_targets = [{name = "failing", file = "failing.py", function = "value"}]
"""
INCOMPLETE = "history is incomplete"
BUSY = b"HTTP/1.1 503 Busy\r\nRetry-After: 0\r\nConnection: close\r\nContent-Length: 0\r\n\r\n"


class Relay:
    """Stands before the server. It stops at one request, or answers that once with a 503."""

    def __init__(self, api_url, request, *, busy=False):
        self._server = "127.0.0.1", urlsplit(api_url).port
        self._request, self._busy, self.met = request.encode(), busy, False
        self._sockets = [socket.create_server(("127.0.0.1", 0))]
        self.api_url = f"http://127.0.0.1:{self._sockets[0].getsockname()[1]}/api"
        threading.Thread(target=self._accept, daemon=True).start()

    def stop(self):
        for each in self._sockets:
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                ends = self._sockets[0].accept()[0], socket.create_connection(self._server)
                self._sockets += ends
                for way in (ends, ends[::-1]):
                    threading.Thread(target=self._pass_on, args=way, daemon=True).start()

    def _pass_on(self, source, target):
        with suppress(OSError):
            while data := source.recv(2**16):
                if self.met or self._request not in data:
                    target.sendall(data)
                    continue
                self.met = True
                if self._busy:
                    source.sendall(BUSY)
                else:
                    self.stop()
                return
            target.shutdown(socket.SHUT_WR)


def scan_through(services, folder, request, **how):
    relay = Relay(services.api_url, request, **how)
    shutil.rmtree(folder / "out")
    try:
        scanned = replace(services, api_url=relay.api_url).scan(folder)
    finally:
        relay.stop()
    assert relay.met
    return scanned


@pytest.mark.parametrize("request_line", ["POST /api/flows/", "POST /api/artifacts/"])
def test_a_scan_is_published_if_the_server_goes_before_or_after_it_begins(
    services, first, again, request_line
):
    scanned = scan_through(services, again, request_line)

    assert scanned.tables == first.tables
    assert scanned.progress.count(INCOMPLETE) == 1
    assert scanned.progress.count("Solve and secure every hour") == 1


def test_a_busy_server_is_asked_again(services, again):
    scanned = scan_through(services, again, "/set_state", busy=True)

    assert INCOMPLETE not in scanned.progress


def test_a_run_that_fails_without_its_server_gives_its_own_reason(services, again):
    (again / "study.toml").write_text(two_bus.STUDY + FAILING_TARGET)
    (again / "failing.py").write_text("def value(hour):\n    raise ValueError('no such bus')")
    relay = Relay(services.api_url, "POST /api/artifacts/")
    outcome = replace(services, api_url=relay.api_url).command(again)

    assert relay.met
    assert_refused(outcome, "no such bus")
