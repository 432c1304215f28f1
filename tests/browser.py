"""Pages in headless Chromium: the `chromium` on PATH, driven by Playwright."""

import os
import shutil
from contextlib import contextmanager
from dataclasses import dataclass, field
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import Page, sync_playwright

# No host name resolves but the loopback address, so neither a page nor the browser leaves it.
_OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]


@dataclass
class Visit:
    """An open page, with every address it asked for and every error it logged or threw."""

    page: Page
    requests: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)

    @property
    def hosts(self):
        """Those that the page asked for anything. A file has none."""
        return {urlsplit(url).hostname for url in self.requests} - {None}


@contextmanager
def chromium():
    """The browser. Without one the test is skipped, or under CI fails."""
    if not (program := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("there is no chromium on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=_OFFLINE)
        try:
            yield browser
        finally:
            browser.close()


@contextmanager
def visit(browser, url, **options):
    """Open `url` on a laptop's screen. `options` are those of Playwright's `new_page`."""
    page = browser.new_page(**{"viewport": {"width": 1366, "height": 768}, **options})
    page.set_default_timeout(120_000)  # so that a fault ends the test; it measures nothing
    seen = Visit(page)
    page.on("request", lambda request: seen.requests.append(request.url))
    page.on("pageerror", lambda error: seen.errors.append(str(error)))
    page.on("console", lambda line: line.type == "error" and seen.errors.append(line.text))
    try:
        page.goto(url)
        yield seen
    finally:
        page.close()
