"""The last section of every page: what was assumed, and what it takes to run it again."""

from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

from gridlab.report.blocks import (
    Block,
    Bullets,
    Heading,
    Section,
    Table,
)
from gridlab.report.words import clock


def synthetic_warning(*summaries: dict[str, Any]) -> str:
    if not any(summary.get("synthetic") for summary in summaries):
        return ""
    return "Synthetic year: its load and weather are made up, so these are no real grid's results."


def provenance_section(*summaries: dict[str, Any]) -> Section:
    """Of one run, or of several that were made from one another, in that order."""
    return Section("Assumptions and provenance", _blocks(summaries))


def _blocks(summaries: tuple[dict[str, Any], ...]) -> Iterator[Block]:
    def merged(key: str) -> dict[str, Any]:
        return {name: value for s in summaries for name, value in s.get(key, {}).items()}

    yield Bullets(list(dict.fromkeys(note for s in summaries for note in s.get("assumptions", ()))))
    yield Heading("This run")
    last = summaries[-1]
    about = {
        "Finished": clock(last["finished"]) if "finished" in last else None,
        "Variant": as_stated(merged("variant")) or None,
        "Seed": last.get("seed"),
        "Trained on": last.get("device"),
        "Versions": ", ".join(f"{name} {number}" for name, number in merged("versions").items()),
        # How the service is run has no part in a result, and is not for a page that is passed on.
        **{f"[{k}]": as_stated(v) for k, v in merged("settings").items() if v and k != "service"},
    }
    rows = [(name, str(value)) for name, value in about.items() if value is not None]
    yield Table(["Item", "Value"], rows)
    if hashes := merged("input_hashes"):
        yield Table(["Input file", "SHA-256"], list(hashes.items()))


def as_stated(value: object) -> str:
    """As the study file has it, but with no unset keys, and no folder in a path."""
    match value:
        case dict():
            stated = {key: v for key, v in value.items() if v not in (None, [], (), {})}
            return "; ".join(f"{key} = {_nested(v)}" for key, v in stated.items())
        case list() | tuple():
            return f"[{', '.join(map(_nested, value))}]"
        case bool():
            return str(value).lower()
        case str() if PurePath(value).is_absolute():
            return PurePath(value).name
    return str(value)


def _nested(value: object) -> str:
    return f"{{{as_stated(value)}}}" if isinstance(value, dict) else as_stated(value)
