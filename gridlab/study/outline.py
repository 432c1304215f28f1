"""What has changed in a study's topology since a model covered it.

A model knows its topologies only as fingerprints. So the elements that it last covered are kept
beside it, in STORE/models/<study>/outlines. No model or result depends on them.
"""

import json
import uuid
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from gridlab.errors import SHOWN, listing
from gridlab.store.models import Models, Version
from gridlab.study.load import LoadedCase
from gridlab.study.topology import Element, elements_of, topologies_of


def keep_outline(models: Models, case: LoadedCase) -> None:
    """If the live model covers the study."""
    if (live := models.live()) and all(map(live.covers, topologies_of(case))):
        file = _file(live)
        with suppress(OSError):
            file.parent.mkdir(exist_ok=True)
            draft = file.with_name(f"draft-{uuid.uuid4()}")
            draft.write_text(json.dumps(elements_of(case)), encoding="utf-8")
            draft.replace(file)


def change_since(version: Version, case: LoadedCase) -> str:
    """A sentence or two, for a version that does not cover the study."""
    try:
        before = [(name, text) for name, text in json.loads(_file(version).read_bytes())]
    except (OSError, ValueError, TypeError):
        before = []
    if before and (found := list(_differences(before, elements_of(case)))):
        return f"Since version {version.number}, {'; '.join(found)}."
    out = case.settings.grid.out_of_service if case.settings.grid else ()
    return f"What has changed since version {version.number} is not on record." + (
        f" The study has {listing(out)} out of service." if out else ""
    )


def _differences(before: Sequence[Element], now: Sequence[Element]) -> Iterator[str]:
    gone, come = _without(before, now), _without(now, before)
    for names, what in (
        ([name for name in gone if name not in come], "been taken out"),
        ([name for name in come if name not in gone], "been put in"),
        ([name for name in come if name in gone], "changed"),
    ):
        if len(names) == 1:
            yield f"{names[0]} has {what}"
        elif names:
            all_ = len(names) <= SHOWN
            named = f"{listing(names[:-1])} and {names[-1]}" if all_ else listing(names)
            yield f"{named} have {what}"


def _without(elements: Sequence[Element], others: Sequence[Element]) -> dict[str, None]:
    """The names of those that have no twin among the others, under the same name or a new one."""
    own, other = Counter(elements), Counter(others)
    renamed = Counter(text for _, text in (other - own).elements())
    names: dict[str, None] = {}
    for name, text in (own - other).elements():
        renamed[text] -= 1
        if renamed[text] < 0:
            names[name] = None
    return names


def _file(version: Version) -> Path:
    return version.folder.parent / "outlines" / f"{version.folder.name}.json"
