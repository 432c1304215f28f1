"""Say on which line of a study file each of its problems lies.

TOML's reader keeps no positions, so the line is found from the setting or value that is named.
"""

import re
from collections.abc import Iterator
from pathlib import Path

_HEADING = re.compile(r"\s*\[+\s*([\w.-]+)\s*\]+\s*(#|$)")
_SETTING = re.compile(r"\s*([\w.-]+)\s*=")
_QUOTED_OR_COMMENT = re.compile(r""""([^"]*)"|'([^']*)'|#.*""")


def with_lines(problems: str, study: Path) -> str:
    """Problems of other files are left as they are: their readers give the place."""
    try:
        lines = study.read_text(encoding="utf-8-sig").split("\n")
    except (OSError, ValueError):
        return problems

    def placed(problem: str) -> str:
        said = problem.removeprefix(f"{study}: ")
        if said != problem and (found := min(_mentions(said, lines), default=None)):
            return f"{study}, line {found[-1]}: {said}"
        return problem

    return "\n".join(map(placed, problems.splitlines()))


def _mentions(problem: str, lines: list[str]) -> Iterator[tuple[int, int, int]]:
    """A rank, the place in the problem, and the line's number.

    The best is a value of the setting that is named, then that setting, any value, and a heading.
    """
    section, named = "", None
    for number, line in enumerate(lines, 1):
        if heading := _HEADING.match(line):
            section, named = heading[1], None
            if found := _find(section, problem):
                yield 3, found.start(), number
        elif setting := _SETTING.match(line):
            named = _find(f"{section}.{setting[1]}".lstrip("."), problem)
            if not named and problem.startswith(f"in [{section}], "):
                named = _find(setting[1], problem)
            if named:
                yield 1, named.start(), number
        for quoted in _QUOTED_OR_COMMENT.finditer(line):
            if (value := quoted[1] or quoted[2]) and (found := _find(repr(value), problem)):
                yield 0 if named else 2, (named or found).start(), number


def _find(words: str, problem: str) -> re.Match[str] | None:
    """Not among the names that the problem goes on to suggest."""
    stated = re.split(r"\. (?:Did you mean|The choices|The nearest|It has been)", problem)[0]
    return re.search(rf"(?<![\w.]){re.escape(words)}(?!\w)", stated)
