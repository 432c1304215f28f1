"""What gridlab raises, and how several problems are gathered and worded as one error."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, ParamSpec, TypeVar


class InputError(ValueError):
    """A file, setting or argument cannot be used. The message says which, why, and what to do."""


class RunError(RuntimeError):
    """The input is sound, but what the run depends on failed. The message says where to look."""


SHOWN = 8  # items of a list in a message

P = ParamSpec("P")
R = TypeVar("R")


class Problems:
    """The problems found so far, by steps that go on with whatever could be read."""

    def __init__(self) -> None:
        self.lines: list[str] = []

    def add(self, problem: InputError | str) -> None:
        self.lines = list(dict.fromkeys([*self.lines, *str(problem).splitlines()]))

    def attempt(self, step: Callable[P, R], *args: P.args, **kwargs: P.kwargs) -> R | None:
        """The step's result, or None if it finds a problem."""
        try:
            return step(*args, **kwargs)
        except InputError as error:
            self.add(error)
            return None

    def refuse(self) -> None:
        refuse(self.lines)


def refuse(problems: Iterable[str]) -> None:
    """Raise one InputError with a line for each problem, if there are any."""
    if message := "\n".join(problems):
        raise InputError(message)


def gather(*steps: Callable[[], Any]) -> list[Any]:
    """The results of independent steps, or one InputError for all the problems that they find."""
    problems = Problems()
    results = [problems.attempt(step) for step in steps]
    problems.refuse()
    return results


@contextmanager
def found_in(source: object) -> Iterator[None]:
    """Put a file's name before each problem that the block finds."""
    try:
        yield
    except InputError as error:
        error.args = ("\n".join(f"{source}: {line}" for line in str(error).splitlines()),)
        raise


def listing(items: Iterable[object]) -> str:
    """The first few items, and how many more there are."""
    names = [str(item) for item in items]
    shown = ", ".join(names[:SHOWN])
    return shown if len(names) <= SHOWN else f"{shown} and {len(names) - SHOWN:,} more"


def listed(names: Iterable[object]) -> str:
    """As `listing`, in quotes."""
    return listing(repr(str(name)) for name in names)


def either(choices: Iterable[str]) -> str:
    """As in "a, b or c"."""
    *others, last = choices
    return f"{', '.join(others)} or {last}" if others else last


def first_line(error: Exception) -> str:
    return str(error).partition("\n")[0]
