"""Prefect's server, with the reports that gridlab's cards link to.

    uvicorn --factory gridlab.flows.runtime.reports:server_with_reports

A link gives a results folder and its report's checksum. The dashboard keeps its login in the
browser's storage, where a link cannot carry it. So the link opens a page that asks the API, with
that login, for a ticket that is good for one visit. The report is then shown in a sandbox, from
which it cannot reach the login.
"""

import hashlib
import json
import secrets
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.routing import Route

from gridlab.report import REPORT_FILE, REPORTS_PATH, STUDIES_PATH

_NOT_KEPT = {"Cache-Control": "no-store"}
_SANDBOX = {"Content-Security-Policy": "sandbox allow-scripts allow-downloads allow-modals"}
_ASK_FOR_A_TICKET = """<!doctype html>
<html lang="en"><meta charset="utf-8"><title>Report</title><link rel="icon" href="data:,">
<body style="font: 1.1rem system-ui; margin: 3rem">
<p id="401" hidden><a href="/">Log in to the dashboard</a>, and then open this link again.</p>
<p id="404" hidden>This report is gone: its folder was moved, deleted, or given new results.</p>
<p id="failed" hidden>The server did not answer. Try again.</p>
<script>
const login = localStorage.getItem("prefect-password"), address = new URL(location);
const headers = login ? { Authorization: `Basic ${login}` } : {};
fetch(`/api${address.pathname}${address.search}`, { method: "POST", headers })
  .then(async (answer) => {
    if (!answer.ok) return (document.getElementById(answer.status).hidden = false);
    address.searchParams.set("ticket", await answer.json());
    location.replace(address);
  })
  .catch(() => (document.getElementById("failed").hidden = false));
</script>
"""


def server_with_reports() -> Starlette:
    """Its first page is the studies' cards, to which Prefect's menu has no link."""
    from prefect.server.api import server  # which reads its settings as it is imported

    async def refuse(request: Request, error: Any) -> Response:
        """A card's page asks for the run with the id "" if it has none, and again if refused."""
        if all(e["loc"][-3:] == ("id", "any_", 0) and e["input"] == "" for e in error.errors()):
            return JSONResponse([])
        return await server.validation_exception_handler(request, error)

    app: Any = server.create_app()
    tickets, path = _Tickets(), f"{REPORTS_PATH}/{{checksum}}"
    app.api_app.add_route(path, tickets.issue, ["POST"])
    app.api_app.add_exception_handler(server.RequestValidationError, refuse)
    app.router.routes[:0] = [
        Route(path, tickets.redeem),
        Route("/", RedirectResponse(STUDIES_PATH)),
        *(  # where Prefect's pages look for them
            Route(f"/{icon}", RedirectResponse(f"/v2/ico/{icon}"))
            for icon in ("favicon.ico", "favicon-dark.ico")
        ),
    ]
    return app


class _Tickets:
    """A report has at most one, which is the last that was issued."""

    def __init__(self) -> None:
        self._by_checksum: dict[str, bytes] = {}

    def issue(self, request: Request) -> Response:
        """Part of Prefect's API, which has checked the login."""
        if _report(request) is None:
            return JSONResponse({"detail": "There is no such report."}, status_code=404)
        ticket = secrets.token_urlsafe()
        self._by_checksum[request.path_params["checksum"]] = ticket.encode()
        return JSONResponse(ticket)

    def redeem(self, request: Request) -> Response:
        checksum, shown = request.path_params["checksum"], request.query_params.get("ticket", "")
        issued = self._by_checksum.get(checksum)
        if issued and secrets.compare_digest(issued, shown.encode()):
            self._by_checksum.pop(checksum, None)
            if report := _report(request):
                return HTMLResponse(report, headers=_NOT_KEPT | _SANDBOX)
        return HTMLResponse(_ASK_FOR_A_TICKET, headers=_NOT_KEPT)


def _report(request: Request) -> bytes | None:
    """Only as gridlab wrote it, and only the one that was linked to, not a later one."""
    folder, wanted = Path(request.query_params.get("folder", "")), request.path_params["checksum"]
    try:
        if json.loads((folder / "summary.json").read_bytes())["files"][REPORT_FILE] != wanted:
            return None
        report = (folder / REPORT_FILE).read_bytes()
    except (OSError, ValueError, KeyError, TypeError):
        return None
    return report if hashlib.sha256(report).hexdigest() == wanted else None
