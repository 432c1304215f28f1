"""A Prefect server with its run history in PREFECT_HOME.

Given a host and a port, it serves the dashboard there and runs schedules. Otherwise it only
records runs, on a free loopback port.
"""

import asyncio
import os
import sys
import threading
import time
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

import uvicorn
from filelock import FileLock
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from gridlab.flows.runtime.dashboard import Listener
from gridlab.flows.runtime.history import History
from gridlab.flows.runtime.process import serve
from gridlab.flows.runtime.reports import server_with_reports

_FLUSH_TIMEOUT_S = 5
# The dashboard loads nothing from any other site, and sends nothing to one.
_CONTENT_POLICY = (
    "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'none'"
)

_RECORDING = {
    "PREFECT_SERVER_UI_ENABLED": "false",
    "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
    "PREFECT__SERVER_EPHEMERAL": "1",  # records runs, but schedules none
}
_SERVING = {
    "PREFECT_SERVER_UI_API_URL": "/api",
    "PREFECT_SERVER_UI_STATIC_DIRECTORY": "dashboard",  # or it is unpacked into site-packages
    "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
    "PREFECT_SERVER_SERVICES_SCHEDULER_MAX_SCHEDULED_TIME": "P400D",  # to show next year's run
}


class PrefectServer:
    def __init__(self, home: Path, dashboard: Listener | None) -> None:
        self._home, self._settings = home, _SERVING if dashboard else _RECORDING
        wanted = dashboard or Listener()
        self._socket = wanted.bind()
        self._listener = replace(wanted, port=self._socket.getsockname()[1])
        config = uvicorn.Config(
            self._app,
            factory=True,
            log_level="error",
            timeout_graceful_shutdown=1,
            headers=[("Content-Security-Policy", _CONTENT_POLICY)],
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=[[self._socket]], daemon=True)

    def start(self) -> str:
        os.chdir(self._home)  # away from any prefect.toml or .env of the user's
        origin = self._listener.origin()
        os.environ.update(
            self._settings,
            PREFECT_SERVER_CORS_ALLOWED_ORIGINS=origin,
            PREFECT_UI_URL=origin,  # for the links in notifications
            PREFECT__SERVER_FINAL="1",
        )
        with FileLock(self._home / "lock"):  # two runs must not create the database at once
            history = History(self._home)
            history.prepare()
            os.environ["PREFECT_SERVER_DATABASE_MIGRATE_ON_START"] = str(
                not history.is_up_to_date()
            )
            self._thread.start()
            while not self._server.started:
                if not self._thread.is_alive():
                    raise RuntimeError("The server stopped while starting.")
                time.sleep(0.05)
            history.confirm()

        from gridlab.flows.runtime.backlog import record_backlog

        self._backlog = asyncio.run_coroutine_threadsafe(record_backlog(self._home), self._loop)
        return f"{origin}/api"

    def stop(self) -> None:
        if self._server.started:
            self._server.should_exit = True
            self._thread.join(_FLUSH_TIMEOUT_S)

    def _app(self) -> ASGIApp:
        self._loop = asyncio.get_running_loop()
        return _guarded(server_with_reports())


def _guarded(app: ASGIApp) -> ASGIApp:
    """Refuse other sites' pages. CORS would hide the answer, but carry out their requests."""

    def admits(headers: Headers) -> bool:
        origin = headers.get("origin")
        return origin is None or urlsplit(origin).netloc == headers.get("host")

    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        admitted = scope["type"] == "lifespan" or admits(Headers(scope=scope))
        refusal = PlainTextResponse("This server does not answer other sites.", status_code=403)
        await (app if admitted else refusal)(scope, receive, send)

    return guard


if __name__ == "__main__":
    listener = Listener(sys.argv[1], int(sys.argv[2])) if sys.argv[1:] else None
    server = PrefectServer(Path(os.environ["PREFECT_HOME"]), listener)
    serve(server.start, server.stop)
