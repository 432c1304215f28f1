"""Where a store's dashboard listens, and how other commands on that store find it."""

import json
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from ipaddress import ip_address
from pathlib import Path

from filelock import FileLock, Timeout

from gridlab.errors import InputError
from gridlab.flows.runtime.service import LOOPBACK

PASSWORD_VARIABLE = "PREFECT_API_AUTH_STRING"


@dataclass(frozen=True)
class Listener:
    """An IP address and a port, which is 0 for any free one."""

    host: str = LOOPBACK
    port: int = 0

    def check(self) -> None:
        """Whoever reaches the server can run code as this user."""
        try:
            is_loopback = ip_address(self.host).is_loopback
        except ValueError:
            raise InputError(f"--host must be an IP address; got {self.host!r}.") from None
        user, _, password = os.environ.get(PASSWORD_VARIABLE, "").partition(":")
        if not is_loopback and not (user and password):
            raise InputError(
                f"--host {self.host} would open the server to other machines, so it needs "
                f"authentication. Set {PASSWORD_VARIABLE} to user:password."
            )
        try:
            self.bind().close()
        except OSError as error:
            raise InputError(
                f"Cannot listen on port {self.port} of {self.host}: "
                f"{os.strerror(error.errno or 0)}. Choose another --port or --host."
            ) from None

    def bind(self) -> socket.socket:
        family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
        return socket.create_server((self.host, self.port), family=family)

    def origin(self) -> str:
        """As seen from this machine."""
        host = {"0.0.0.0": LOOPBACK, "::": "::1"}.get(self.host, self.host)
        return f"http://[{host}]:{self.port}" if ":" in host else f"http://{host}:{self.port}"


class Notice:
    """Says where a store is served. It holds only while its lock does, so a kill ends it too."""

    def __init__(self, store: Path) -> None:
        self._file = store / "prefect" / "dashboard.json"
        # Whoever only looks holds the lock for a moment, and is waited for.
        self._lock = FileLock(store / "prefect" / "dashboard.lock", timeout=0.5)

    @contextmanager
    def claimed(self) -> Iterator[None]:
        self._file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            held = self._lock.acquire()
        except Timeout:
            raise InputError(
                f"Another gridlab serve is using the store {self._file.parents[1]}. Stop it, and "
                "give all the studies to one."
            ) from None
        with held:
            self._file.unlink(missing_ok=True)
            yield

    def post(self, api_url: str) -> None:
        draft = self._file.with_suffix(".draft")
        has_password = bool(os.environ.get(PASSWORD_VARIABLE))
        draft.write_text(json.dumps({"api_url": api_url, "has_password": has_password}))
        draft.replace(self._file)

    def api_url(self) -> str | None:
        """Of the server that serves the store now, unless it needs a password that is not set."""
        if not self._file.exists():
            return None
        try:
            with self._lock:
                self._file.unlink(missing_ok=True)
                return None
        except Timeout:
            posted = json.loads(self._file.read_text())
        shut_out = posted["has_password"] and not os.environ.get(PASSWORD_VARIABLE)
        return None if shut_out else posted["api_url"]
