"""Keep other sites' pages, open in the user's browser, away from the server.

CORS only stops a page from reading an answer. Its request would still start a run, and a name
that it points at 127.0.0.1 would even count as its own site.
"""

from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

# The dashboard loads nothing from any other site, and sends nothing to one.
CONTENT_POLICY = (
    "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'none'"
)


def guarded(app: ASGIApp, hosts: set[str] | None) -> ASGIApp:
    """`hosts` are the names by which the server may be called; None for any."""

    def admits(headers: Headers) -> bool:
        host, origin = headers.get("host", ""), headers.get("origin")
        known = hosts is None or urlsplit(f"//{host}").hostname in hosts
        return known and (origin is None or urlsplit(origin).netloc == host)

    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        admitted = scope["type"] == "lifespan" or admits(Headers(scope=scope))
        refusal = PlainTextResponse("This server does not answer other sites.", status_code=403)
        await (app if admitted else refusal)(scope, receive, send)

    return guard
