"""Reading a TOML study file, and what to tell someone who mistypes a setting."""

import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import is_dataclass, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any, get_args, get_type_hints

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from gridlab.errors import InputError
from gridlab.study.settings import Study

MAX_BYTES = 2**20
_REPLACED = {
    "operation.local_commitment": "operation.security and operation.must_run",
    "operation.rating_share": "operation.security",
    "operation.remedy_out_of_band": "operation.security",
}


def read_sections(path: Path) -> dict[str, Any]:
    """The sections as they are written."""
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over 1 MB, so it is not a study file.")
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{path} is not valid TOML: {error}. Text goes in quotes, and a path with "
            "backslashes in single quotes."
        ) from None


def sound_settings(written: Mapping[str, Any], folder: Path) -> tuple[Study, list[str]]:
    """The settings that are valid, with paths from `folder`, and a line for each of the others.

    A wrong setting takes its default, so that the study's files can still be checked.
    """
    kept = {name: dict(s) if isinstance(s, Mapping) else s for name, s in written.items()}
    problems, dropped = [], set()
    while True:
        try:
            study = Study.model_validate(kept)
            break
        except ValidationError as failure:
            errors = failure.errors()
        for error in errors:
            if error["loc"] not in dropped:  # or else it is missing only now
                problems += explain(error, Study).splitlines()
            section, *setting = place = error["loc"][:2]
            own = kept.get(str(section), {})
            if setting and isinstance(own, dict) and setting[0] in own:
                del own[setting[0]]
            elif error["type"] == "missing" or not (setting and isinstance(own, dict)):
                kept.pop(str(section), None)
            dropped.add(place)
    problems += [
        f"{section}.{name} is true, but it must be a number."  # pydantic would take it for 1
        for section, settings in kept.items()
        for name, value in (settings.items() if isinstance(settings, dict) else ())
        if value is True and getattr(getattr(study, section), name) is not True
    ]
    anchored = {name: _anchor(section, folder) for name, section in study}
    return study.model_copy(update=anchored), problems


def _anchor(value: Any, folder: Path) -> Any:
    """A copy of a setting or a section in which every path starts from `folder`."""
    if isinstance(value, Path):
        return folder / value.expanduser()
    if isinstance(value, tuple):
        return type(value)(_anchor(item, folder) for item in value)
    if is_dataclass(value) and not isinstance(value, type):
        return replace(value, **{name: _anchor(v, folder) for name, v in vars(value).items()})
    return value


def explain(error: ErrorDetails, model: type[BaseModel]) -> str:
    """A line for each problem that the error stands for."""
    setting = ".".join(part for part in error["loc"] if isinstance(part, str))
    match error["type"]:
        case "extra_forbidden" | "unexpected_keyword_argument":
            return f"there is no setting {setting}. {_suggest(setting, model)}"
        case "missing":
            return f"the setting {setting} is missing."
        case "value_error":
            problems = str(error["ctx"]["error"]).splitlines()
            return "\n".join(f"in [{setting}], {problem}" for problem in problems)
        case "tuple_type" if setting == "variants":
            return "each variant is a table headed [[variants]], in double brackets."
        case "tuple_type":
            return f"{setting} must be a list in square brackets, not {error['input']!r}."
        case "dataclass_type":
            return f"{setting} must be a section headed [{setting}], not {error['input']!r}."
        case "path_type":
            return f"{setting} must be a file name in quotes, not {error['input']!r}."
    return f"{setting} is {error['input']!r}. {error['msg']}."


def _suggest(unknown: str, model: type[BaseModel]) -> str:
    """The same name in another section, else the nearest in this one, else all in this one."""
    if unknown in _REPLACED:
        return f"It has been replaced by {_REPLACED[unknown]}."
    section, _, name = unknown.casefold().rpartition(".")
    known = [setting.rpartition(".") for setting in _settings(model)]
    here = {leaf: "".join((at, dot, leaf)) for at, dot, leaf in known if at == section}
    same = ["".join(parts) for parts in known if parts[2] == name]
    elsewhere = [setting for setting in same if setting.count(".") < 2] or same
    near = [here[leaf] for leaf in get_close_matches(name, here, n=1)]
    if guesses := elsewhere or near:
        return f"Did you mean {' or '.join(guesses)}?"
    return f"The choices are {', '.join(here)}."


def _settings(section: Any, prefix: str = "") -> Iterator[str]:
    """The dotted name of every setting in a section, at any depth."""
    hints = get_type_hints(section)
    for name in getattr(section, "model_fields", hints):
        yield prefix + name
        for inner in filter(is_dataclass, (hints[name], *get_args(hints[name]))):
            yield from _settings(inner, f"{prefix}{name}.")
