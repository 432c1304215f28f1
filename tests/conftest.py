import os
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import settings
from hypothesis.internal.conjecture import providers

os.environ["DO_NOT_TRACK"] = "1"
os.environ["PREFECT_SERVER_ANALYTICS_ENABLED"] = "false"
if "PYTEST_XDIST_WORKER" in os.environ:  # the other cores are taken
    os.environ["OMP_NUM_THREADS"] = "1"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=25)
settings.load_profile("seeded")
# Hypothesis also draws literals from the modules imported so far, and has no setting against it.
# A test's examples would then depend on which tests its process happened to run before.
patch.object(providers, "is_local_module_file", lambda path: False).start()

SHARED = Path(__file__).resolve().parents[2] / "shared"

# Fixtures that start servers. The modules that use one run in one process, so it starts once.
_SERVERS = ("cluster", "services")
# The longest go first, so that no process is left working alone at the end.
_LONGEST = (
    *_SERVERS,
    "tests/dashboard",
    "tests/service",
    "tests/flows",
    "tests/test_docs",
    "tests/tsa",
)


def pytest_collection_modifyitems(items):
    """Group the tests for pytest-xdist: by the server that they share, or else by module."""
    shares = {item.path: name for item in items for name in _SERVERS if name in item.fixturenames}
    groups = {item: shares.get(item.path, item.nodeid.partition("::")[0]) for item in items}
    for item, group in groups.items():
        item.add_marker(pytest.mark.xdist_group(group))
    items.sort(key=lambda item: [not groups[item].startswith(name) for name in _LONGEST])


def unavailable(reason):
    """Skip a test that this machine cannot run. CI must run them all, so there it fails."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def shared():
    """Find a file of reference data beside the checkout: `shared("data/rts-gmlc")`."""

    def find(relative):
        path = SHARED / relative
        if not path.exists():
            unavailable(f"the reference data ../shared/{relative} is not there")
        return path

    return find
