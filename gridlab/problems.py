"""Report several faults of the input together. In an InputError, each has a line of its own."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, ParamSpec, TypeVar

from gridlab.errors import InputError

P = ParamSpec("P")
R = TypeVar("R")


class Problems:
    """The faults found so far, by steps that go on with whatever could be read."""

    def __init__(self) -> None:
        self.lines: list[str] = []

    def add(self, fault: InputError | str) -> None:
        self.lines = list(dict.fromkeys([*self.lines, *str(fault).splitlines()]))

    def attempt(self, step: Callable[P, R], *args: P.args, **kwargs: P.kwargs) -> R | None:
        """The step's result, or None if it finds a fault."""
        try:
            return step(*args, **kwargs)
        except InputError as error:
            self.add(error)
            return None

    def refuse(self) -> None:
        """Raise one InputError for all the faults, if there are any."""
        if self.lines:
            raise InputError("\n".join(self.lines))


def gather(*steps: Callable[[], Any]) -> list[Any]:
    """The results of independent steps, or one InputError for all the faults that they find."""
    problems = Problems()
    results = [problems.attempt(step) for step in steps]
    problems.refuse()
    return results


@contextmanager
def found_in(source: object) -> Iterator[None]:
    """Put a file's name before each fault that the block finds."""
    try:
        yield
    except InputError as error:
        error.args = ("\n".join(f"{source}: {line}" for line in str(error).splitlines()),)
        raise
