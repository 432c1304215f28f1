"""The examples in the service's guide, for the tests that have a server to run them on."""

import json
import re
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path


def example(language, word):
    """The block that holds this word."""
    manual = (Path(__file__).parents[1] / "docs/guides/service.md").read_text(encoding="utf-8")
    return next(b for b in re.findall(f"```{language}\n(.*?)```", manual, re.S) if word in b)


class _Webhook(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.told.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(204)
        self.end_headers()


@contextmanager
def webhook(environment):
    """What a webhook receives, once the manual's example has subscribed it to failures."""
    with HTTPServer(("127.0.0.1", 0), _Webhook) as server:
        server.told = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = {"WEBHOOK_URL": f"http://127.0.0.1:{server.server_port}"}
        command = [sys.executable, "-c", example("python", "WEBHOOK_URL")]
        subprocess.run(command, env=environment | url, check=True)
        yield server.told
        server.shutdown()
