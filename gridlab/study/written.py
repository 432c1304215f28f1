"""Settings as a study file would have them, with none that is at its default."""

import os
from collections.abc import Sequence
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import tomli_w

from gridlab.planning.variant import Variant
from gridlab.study.load import LoadedCase
from gridlab.study.settings import Study
from gridlab.study.source import find_study

_NO_FILES = "# The study's grid or tables were given in Python. Give these with them.\n\n"


def study_text(study: LoadedCase, variants: Sequence[Variant], folder: Path) -> str:
    """For a file in this folder: the study as it was run, with these variants for its own."""
    if study.is_in_memory:
        return _NO_FILES + tomli_w.dumps({"variants": as_written(variants)})
    base, written = study.file or study.settings.base, {}
    if isinstance(base, Path) and base.anchor == folder.anchor:
        written["base"] = Path(os.path.relpath(base, folder)).as_posix()
    elif base:
        written["base"] = str(base)
    stated = find_study(base).settings if base else Study()
    for name, section in study.settings:
        if is_dataclass(section) and (own := as_written(section, getattr(stated, name))):
            written[name] = own
    return tomli_w.dumps(written | {"variants": as_written(variants)})


def as_written(value: Any, usual: Any = None) -> Any:
    """Of a section, only what differs from the `usual` one, or else from the defaults."""
    if isinstance(value, Path):
        return str(value.resolve())
    if isinstance(value, list | tuple):
        return [as_written(item) for item in value]
    if not is_dataclass(value):
        return str(value) if isinstance(value, str) else value
    given = sorted(fields(value), key=lambda field: field.name != "name")
    return {
        field.name: as_written(own)
        for field in given
        if (own := getattr(value, field.name))
        not in (None, getattr(usual, field.name, field.default))
    }
