"""Read a study that someone may be editing."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from gridlab.errors import InputError
from gridlab.grid.read import grid_files
from gridlab.pipeline.check import readiness
from gridlab.pipeline.watch.mistakes import with_lines
from gridlab.store.files import checksum
from gridlab.study import LoadedCase, load_case
from gridlab.study.settings import ServiceSettings
from gridlab.study.source import BUILT_IN, find_study

LOOK_EVERY_S = 1.0

Read = TypeVar("Read")
Stamps = dict[Path, tuple[int, ...] | None]


def locate(study: str) -> str:
    """A built-in name as it is, or the study file's path from anywhere."""
    if study.casefold() in BUILT_IN:
        return study
    path = Path(study).expanduser().absolute()
    return str(path / "study.toml" if path.is_dir() else path)


class StudyFiles:
    """A study's files, which are read only once they have been still for a while.

    A half-written file can parse, so being readable is not enough. They are polled, because
    network drives and containers' mounts do not report changes.
    """

    def __init__(
        self, study: str, data: Path | None, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._study, self._data, self._clock = locate(study), data, clock
        self._seen: Stamps | None = None
        self._still_at = 0.0
        self._read: LoadedCase | InputError | None = None

    def look(self) -> LoadedCase | None:
        """The study, or None while its files are changing; InputError if they are still but bad.

        It is the same object for as long as no file changes.
        """
        stamps, settle_s = self._stamps()
        if stamps != self._seen:
            self._seen, self._still_at, self._read = stamps, self._clock() + settle_s, None
        if self._read is None and self._clock() >= self._still_at:
            read = self._load()
            self._read = read if self._is_still() else None
        if isinstance(self._read, InputError):
            raise self._read.with_traceback(None)
        return self._read

    def wait(self) -> LoadedCase:
        while (case := self.look()) is None:
            time.sleep(LOOK_EVERY_S)
        return case

    def settled(self, read: Callable[[], Read]) -> Read:
        """Call `read` once the files are still, and again if one changes while it reads."""
        while True:
            self.wait()
            try:
                found = read()
            except (InputError, OSError) as error:
                if self._is_still():
                    raise self._placed(error) from None
            else:
                if self._is_still():
                    return found

    def mistake(self) -> str:
        """All that `gridlab check` finds, also in the series, which `look` does not read."""
        try:
            readiness(find_study(self._study, data=self._data))
        except Exception as error:  # not even a reader's own failure may stop the service
            return str(self._placed(error)) if self._is_still() else ""
        return ""

    def checksums(self) -> frozenset[str]:
        """Of the files that the study file names."""
        named = (self._seen or {}).keys() - {Path(self._study)}
        return frozenset(checksum(path) for path in named if _can_be_read(path))

    def _placed(self, error: Exception) -> InputError:
        return InputError(with_lines(str(error), Path(self._study)))

    def _is_still(self) -> bool:
        return self._stamps()[0] == self._seen

    def _load(self) -> LoadedCase | InputError:
        try:
            return load_case(self._study, data=self._data)
        except (InputError, OSError) as error:
            return self._placed(error)

    def _stamps(self) -> tuple[Stamps, float]:
        if self._study.casefold() in BUILT_IN:
            return {}, 0.0
        paths, service = [Path(self._study)], ServiceSettings()
        with suppress(InputError, OSError):  # then the study file is the one to watch
            source = find_study(self._study)
            settings, service = source.settings, source.settings.service
            paths += source.bases
            if grid := settings.grid:
                paths += filter(
                    None, [grid.file, *grid_files(grid.file), grid.dynamics, grid.units]
                )
            paths += [target.file for target in settings.scan.user_targets]
            paths += settings.scan.list_files().values()
            if settings.year:
                paths += settings.year.files().values()
        return {path: _stamp(path) for path in paths}, service.settle_s


def _can_be_read(path: Path) -> bool:
    return path.is_file() and os.access(path, os.R_OK)


def _stamp(path: Path) -> tuple[int, ...] | None:
    """A copy can keep a file's size and modification time, but not its time of change."""
    try:
        about = path.stat()
    except OSError:
        return None
    return about.st_size, about.st_mtime_ns, about.st_ctime_ns
