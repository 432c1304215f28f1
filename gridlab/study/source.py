"""Where a study comes from: a file, a built-in name or Python. Only its settings are read here."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd

from gridlab.errors import InputError, Problems, found_in
from gridlab.store.owners import Owner
from gridlab.study.built_in import ieee39_paper
from gridlab.study.file import read_sections, sound_settings
from gridlab.study.settings import Study
from gridlab.year.read.settings import ROLES

R = TypeVar("R")

BUILT_IN = ("ieee39", "ieee39-paper", "rts-gmlc")

_IN_MEMORY = Path("in memory")  # what the settings show for a net or a DataFrame


@dataclass(frozen=True, kw_only=True)
class Source:
    """`settings` has those that are valid, and `problems` says what is wrong with the others."""

    name: str
    settings: Study
    sections: frozenset[str] = frozenset()  # that were given, valid or not
    path: Path | None = None
    bases: tuple[Path, ...] = ()  # the study files that it starts from
    data: Path | None = None  # a local copy of RTS-GMLC
    net: Any = None  # a pandapower net, in place of the grid's file
    frames: Mapping[str, pd.DataFrame] = field(default_factory=dict)  # in place of tables' files
    problems: Problems = field(default_factory=Problems)

    @property
    def built_in(self) -> str | None:
        """The built-in study that it is, or starts from."""
        return self.settings.base

    @property
    def label(self) -> str:
        """What a message calls the settings."""
        return str(self.path or self.name)

    @property
    def owner(self) -> Owner:
        return Owner(self.name, self.path and self.path.resolve())

    def attempt(self, step: Callable[..., R], *args: object) -> R | None:
        """The step's result, or None if it finds problems. They are listed under the label."""
        return self.problems.attempt(found_in(self.label)(step), *args)

    @property
    def is_for_faults_only(self) -> bool:
        """Whether the study has dynamic data and no year."""
        if self.built_in:
            return self.built_in == "ieee39-paper"
        grid = self.settings.grid
        return "year" not in self.sections and bool(grid and grid.dynamics)


def find_study(
    study: str | PathLike[str] | None,
    *,
    data: str | PathLike[str] | None = None,
    sections: Mapping[str, Any] | None = None,
) -> Source:
    """A study file, a built-in study or neither, with any `sections` laid over its own."""
    source = Source(name="study", settings=Study()) if study is None else _named(study, Path())
    if data is not None and source.built_in != "rts-gmlc":
        raise InputError(f"--data is the folder of the study rts-gmlc; {source.label} takes none.")
    source = replace(source, data=None if data is None else Path(data).expanduser())
    return _with_sections(source, sections) if sections else source


def _named(study: str | PathLike[str], folder: Path, via: tuple[Path, ...] = ()) -> Source:
    """`via` are the study files that start from this one."""
    if (name := str(study).casefold()) not in BUILT_IN:
        return _from_file(folder / Path(study).expanduser(), via)
    if (own := folder / study / "study.toml").is_file():
        raise InputError(
            f"{study} is both a built-in study and a folder here. Give {own} for the folder's, "
            "or rename the folder."
        )
    dynamics = {"dynamics": ieee39_paper.SETTINGS} if name == "ieee39-paper" else {}
    return Source(name=name, settings=Study.model_validate({"base": name, **dynamics}))


def _from_file(given: Path, via: tuple[Path, ...]) -> Source:
    path = given / "study.toml" if given.is_dir() else given
    if not path.is_file():
        near = get_close_matches((given.name if via else str(given)).casefold(), BUILT_IN, n=1)
        raise InputError(
            f"There is no study file {path}. "
            + (f"Did you mean {near[0]}?" if near else f"Built in are {', '.join(BUILT_IN)}.")
        )
    if path.resolve() in via:
        raise InputError(f"{path} is its own base.")
    written, folder = read_sections(path), path.resolve().parent
    base, sections = Source(name="", settings=Study()), frozenset(written)
    if "base" in written:
        with found_in(f"{path}: base"):
            base = _named(str(written.pop("base")), folder, (*via, path.resolve()))
            written = _laid_over(base, written)
    settings, problems = sound_settings(written, folder)
    # Every folder has a study.toml, and their results must not replace each other.
    name = folder.name if path.stem == "study" else path.stem
    bases, sections = (*base.bases, *filter(None, [base.path])), sections | base.sections
    source = replace(base, name=name, settings=settings, sections=sections, path=path, bases=bases)
    for problem in problems:
        source.problems.add(f"{path}: {problem}")
    return source


def _laid_over(source: Source, sections: Mapping[str, Any]) -> dict[str, Any]:
    """The source's settings as they would be written, with these in place of its own."""
    if source.built_in and {"grid", "year"} & sections.keys():
        raise InputError(
            f"{source.built_in} brings its own grid and year. Leave out one or the other."
        )
    unstated = {"dynamics": source.settings.dynamics.unstated()}
    written = source.settings.model_dump(exclude=unstated)
    for name, given in sections.items():
        own = written.get(name) or {}
        written[name] = own | given if isinstance(given, dict) and isinstance(own, dict) else given
    return written


def _with_sections(source: Source, sections: Mapping[str, Any]) -> Source:
    """Paths given in Python start from the working folder. `grid` may be just the case."""
    if "grid" in sections and type(sections["grid"]) is not dict:  # a net is a kind of dict
        sections = {**sections, "grid": {"file": sections["grid"]}}
    written, net, frames = _laid_over(source, sections), None, {}
    grid, year = written["grid"] or {}, written["year"]
    if not isinstance(grid.get("file", ""), str | PathLike):
        net, grid["file"] = grid["file"], _IN_MEMORY
    if isinstance(grid.get("units"), pd.DataFrame):
        frames["units"], grid["units"] = grid["units"], _IN_MEMORY
    for role in ROLES if isinstance(year, dict) else ():
        own = year[role] if isinstance(year.get(role), Mapping) else {"file": year.get(role)}
        if isinstance(own.get("file"), pd.DataFrame | pd.Series):
            frames[role], year[role] = pd.DataFrame(own["file"]), {**own, "file": _IN_MEMORY}

    settings, problems = sound_settings(written, Path())
    source.problems.add("\n".join(problems))
    given = source.sections | sections.keys()
    return replace(source, settings=settings, sections=frozenset(given), net=net, frames=frames)
