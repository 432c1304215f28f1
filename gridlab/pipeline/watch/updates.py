"""When a study's classifier needs an update, and when the study has a mistake in it."""

from collections.abc import Callable
from contextlib import suppress
from enum import StrEnum
from pathlib import Path

from gridlab.errors import InputError, RunError
from gridlab.pipeline.watch.files import StudyFiles
from gridlab.store.models import Models
from gridlab.study import LoadedCase
from gridlab.study.outline import change_since, keep_outline
from gridlab.study.topology import topologies_of


class Cover(StrEnum):
    """Whether the live model covers a study's topologies. Each value is a sentence for users."""

    COVERED = "The live model covers the topology."
    OUTDATED = "No live model covers the topology."
    ROLLED_BACK = (
        "The model that covers the topology was rolled back, so the service leaves the live one "
        "as it is. To update it, run gridlab tsa update."
    )


def cover_of(models: Models, topologies: frozenset[str]) -> Cover:
    live = models.live()
    if not (uncovered := [t for t in topologies if not (live and live.covers(t))]):
        return Cover.COVERED
    learnt_last = {version.about["topologies"][-1]["fingerprint"] for version in models.withdrawn()}
    if learnt_last.intersection(uncovered):
        return Cover.ROLLED_BACK
    return Cover.OUTDATED


def change_to_learn(models: Models, case: LoadedCase) -> str:
    """Why the live model does not cover the study."""
    live = models.live()
    return change_since(live, case) if live else "The study has had no live model."


def update_until_covered(
    files: StudyFiles, store: Path, update: Callable[[LoadedCase], object]
) -> Cover:
    """Check the files before and after each update: they can change while a run waits or works."""
    last = None
    while True:
        case = files.wait()
        found = cover_of(Models.of(store, case.owner), topologies_of(case))
        if found is not Cover.OUTDATED:
            return found
        if case is last:
            raise RunError("The update ended, yet no live model covers the topology.")
        last = case
        update(case)


class Watch:
    """Asks once for each update that a study needs, so one that fails is not run in a loop."""

    def __init__(self, files: StudyFiles, store: Path, say: Callable[[str], None]) -> None:
        self._files, self._store, self._say = files, store, say
        self._said = self._files_mistake = ""
        self._asked: object = None
        self._judged: object = None
        # What it last found:
        self.case: LoadedCase | None = None
        self.checksums: frozenset[str] = frozenset()  # of the files that the study names
        self.topologies: frozenset[str] = frozenset()  # none without dynamic data
        self.mistake = ""  # a line for each problem
        self.unreadable = False  # then all else is from before the mistake
        self.cover: Cover | None = None
        self.change = ""  # that the live model does not cover

    def look(self) -> frozenset[str] | None:
        """The study's topologies, if an update should start for them now."""
        try:
            if (case := self._files.look()) is None:
                return None
            if case is not self.case:
                self._read(case)
            self._judge(case)
        except (InputError, OSError) as error:
            self._asked = None  # an update may have failed on the same files
            self.mistake, self.unreadable = str(error), True
            self._note()
            return None
        self.mistake, self.unreadable = self._files_mistake, False
        self._note()

        # Other settings or series may succeed where these did not.
        inputs = (
            case.settings.model_dump(exclude={"service", "variants", "reinforce"}),
            self.checksums,
        )
        wanted = self.topologies, None if self.mistake else inputs
        is_due = self.cover is Cover.OUTDATED and case.settings.service.retrain
        asked, self._asked = self._asked, wanted if is_due else None
        return self.topologies if self._asked and self._asked != asked else None

    def _read(self, case: LoadedCase) -> None:
        self._files_mistake, self.checksums = self._files.mistake(), self._files.checksums()
        self.case, self._judged, self.topologies = case, None, frozenset()
        with suppress(InputError):  # then it is among the mistakes
            self.topologies = topologies_of(case) if case.dynamics else frozenset()

    def _judge(self, case: LoadedCase) -> None:
        if not self.topologies:
            self.cover, self.change = None, ""
            return
        models = Models.of(self._store, case.owner)
        self.cover = cover_of(models, self.topologies)
        if (judged := (self.cover, models.live())) != self._judged:
            self._judged = judged
            keep_outline(models, case)
            self.change = "" if self.cover is Cover.COVERED else change_to_learn(models, case)

    def _note(self) -> None:
        message = (
            f"Runs fail until this is put right: {self.mistake}" if self.mistake else self.cover
        )
        if message and message != self._said:
            self._say(message)
        self._said = message or ""
