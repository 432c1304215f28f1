"""Scan every hour of a year for voltage stability, and pick the hours that represent it."""

from importlib import import_module
from pathlib import Path
from typing import Any

__version__ = "0.1.0"

# A wheel holds flows/ and tasks/ inside this package. A checkout keeps them beside it.
if not (Path(__file__).parent / "flows").is_dir():
    __path__.append(str(Path(__file__).parent.parent))

# Each is imported as it is first used, since the command line and the workers need none of them.
_API = {
    "InputError": "errors",
    "solve": "api.case",
    "simulate": "api.fault",
    "sweep": "api.sweeping",
    "check": "api.year",
    "scan": "api.year",
    "compare": "api.planning",
    "reinforce": "api.planning",
    "headroom": "api.planning",
    "open_scan": "api.results",
    "export": "api.results",
    "export_representatives": "api.results",
    "assess": "api.assessment",
    "explain": "api.assessment",
    "Assessor": "api.assessment",
}
__all__ = list(_API)


def __getattr__(name: str) -> Any:
    if name not in _API:
        raise AttributeError(f"module 'gridlab' has no attribute {name!r}")
    return getattr(import_module(f"gridlab.{_API[name]}"), name)


def __dir__() -> list[str]:
    return [*globals(), *_API]
