"""Finding areas, buses, branches and units by what users call them.

Series, recordings, outages, faults and settings all go through here.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cached_property, partial
from typing import Literal

import numpy as np

from gridlab.errors import InputError, gather, listing
from gridlab.grid.checks import check_grid
from gridlab.grid.islands import keep_energised
from gridlab.grid.model import Flags, Grid, Integers, Texts

Element = tuple[Literal["branch", "unit"], int]

_BRANCH = re.compile(r"(\d+) ?[-\N{EN DASH}] ?(\d+)(?: ?: ?(.+))?")
_UNIT = r"g ?(\d+)(?: ?: ?(.+))?"
# Where only a unit can be meant, the G may be left out. Each form is a way of naming of its own.
_UNIT_FORMS = (r"g(\d+) ?: ?(.+)", r"(\d+) ?: ?(.+)", r"g(\d+)()", r"(\d+)()")


@dataclass(frozen=True)
class Names:
    """What one kind of element is called: by label, else by alias, else by address."""

    kind: str
    labels: Texts  # as messages call them
    aliases: Texts = field(default_factory=lambda: np.array([], dtype=str))
    addresses: tuple[Callable[[str], list[int]], ...] = ()

    def fits(self, name: str) -> list[int]:
        """The positions that the first way of naming to know this name gives."""
        exact = np.flatnonzero(self.labels == name).tolist()
        return exact or next(filter(None, self.readings(name, name)), [])

    def readings(self, name: str, written: str) -> Iterator[list[int]]:
        """What it fits in each way of naming. `written` is the user's own text that begins with it.

        Letter case and the like count only where they tell two names apart.
        """
        key = plain(name)
        for names, index in zip((self.labels, self.aliases), self._indexes, strict=True):
            found = index.get(key, [])
            exact = [at for at in found if names[at] == written]
            yield exact or [at for at in found if written.startswith(names[at])] or found
        yield from (address(key) for address in self.addresses)

    def nearest(self, name: str, cutoff: float = 0.6) -> str | None:
        """A label or alias to suggest for a name that fits nothing."""
        for names, index in zip((self.labels, self.aliases), self._indexes, strict=True):
            if near := get_close_matches(plain(name)[:100], index, n=1, cutoff=cutoff):
                return str(names[index[near[0]][0]])
        return None

    @cached_property
    def _indexes(self) -> list[dict[str, list[int]]]:
        indexes: list[dict[str, list[int]]] = [defaultdict(list), defaultdict(list)]
        for names, index in zip((self.labels, self.aliases), indexes, strict=True):
            for at, name in enumerate(names.tolist()):
                index[plain(name)].append(at)
        return indexes


def plain(name: str) -> str:
    """A name as it is compared. A spreadsheet may add an apostrophe, or ".0" to a number."""
    text = " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())
    text = text.lstrip("'")
    return text[:-2] if text.endswith(".0") and text[:-2].isdecimal() else text


def area_names(grid: Grid) -> Names:
    """The areas in sorted order, by number or name."""
    return _regions("area", grid.buses.area, dict(grid.area_names))


def zone_names(grid: Grid) -> Names:
    """Likewise the zones."""
    return _regions("zone", grid.buses.zone, dict(grid.zone_names))


def _regions(kind: str, by_bus: Texts, names: dict[str, str]) -> Names:
    labels = np.unique(by_bus)
    return Names(kind, labels, np.array([names.get(label, label) for label in labels.tolist()]))


def bus_names(grid: Grid) -> Names:
    """Buses by number or name, followed by those that closed switches have joined to them."""
    numbers = [*grid.buses.number.tolist(), *(number for number, _ in grid.joined_buses)]
    return Names("bus", np.array(numbers).astype(str), grid.buses.name)


def bus_elements(grid: Grid) -> Texts:
    """What a table's `element` calls each bus."""
    return np.char.add("bus ", grid.buses.number.astype(str))


def unit_names(grid: Grid) -> Names:
    """Units by name, as "G101:2" (bus and machine id), or as "G101" where a bus has only one."""
    addresses = tuple(partial(_units_at, grid, form) for form in _UNIT_FORMS)
    return Names("unit", grid.units.name, addresses=addresses)


class ElementNames:
    """Branches, three-winding transformers and units. One of these serves many look-ups."""

    def __init__(self, grid: Grid) -> None:
        self.grid, count = grid, len(grid.branches)
        self.names = Names(
            "branch or unit",
            np.concatenate([grid.branches.name, grid.units.name]),
            addresses=(
                partial(_branches_at, grid),
                lambda address: [count + unit for unit in _units_at(grid, _UNIT, address)],
            ),
        )
        labels = np.array([label for label, _ in grid.three_winding], dtype=str)
        self.transformers = Names("transformer", labels)

    def knows(self, name: str) -> bool:
        return bool(self.transformers.fits(name) or self.names.fits(name))

    def one(self, name: str) -> Element:
        """The branch or unit with this name, or at `from-to[:circuit]` or `Gbus[:machine id]`.

        What a variant adds does not make the name of another ambiguous.
        """
        count, names = len(self.grid.branches), self.names
        fits = names.fits(name)
        old = [at for at in fits if (names.labels[at], "added") not in self.grid.varied]
        found: list[Element] = [
            ("branch", at) if at < count else ("unit", at - count) for at in old or fits
        ]
        if len(found) == 1:
            return found[0]
        if found:
            choices = listing(_address(self.grid, element) for element in found)
            raise InputError(f"{name!r} fits more than one element. Write one of: {choices}.")
        near = names.nearest(name)
        raise InputError(
            f"The grid has no {names.kind} {name!r}. "
            + (f"The nearest name is {near!r}. " if near else "")
            + "Give a name, a branch as from-to or from-to:circuit, or a unit as Gbus or Gbus:id."
        )

    def whole(self, name: str) -> list[Element]:
        """As `one`, but a three-winding transformer's name gives all its windings."""
        if found := self.transformers.fits(name):
            _, star = self.grid.three_winding[found[0]]
            return [("branch", int(at)) for at in windings(self.grid, star)]
        return [self.one(name)]


def find_element(grid: Grid, name: str) -> Element:
    return ElementNames(grid).one(name)


def windings(grid: Grid, star: int) -> Integers:
    """The branches of the three-winding transformer whose star point has this bus number."""
    at_star = grid.buses.number == star
    return np.flatnonzero(at_star[grid.branches.from_bus] | at_star[grid.branches.to_bus])


def find_bus(grid: Grid, number: int) -> int:
    """The position of the bus with this number, or of the one that it is switched to."""
    if not (found := _at_bus(grid, number)).any():
        raise InputError(f"{grid.name} has no energised bus {number}.")
    return int(found.argmax())


def names_to_end_first(grid: Grid, name: str, branch: int) -> bool:
    """Whether a branch's name or address starts with the bus at its to end."""
    ends = _BRANCH.match(plain(name))
    return bool(ends and _at_bus(grid, int(ends[1]))[grid.branches.to_bus[branch]])


def take_out_of_service(grid: Grid, names: Iterable[str]) -> Grid:
    """The grid without these branches and units, and without any bus that they leave dead."""
    names = list(names)
    if not names:
        return grid
    in_service, available = grid.branches.in_service.copy(), grid.units.available.copy()
    find = ElementNames(grid).whole
    for elements in gather(*(partial(find, name) for name in names)):
        for table, position in elements:
            (in_service if table == "branch" else available)[position] = False
    grid = replace(
        grid,
        branches=replace(grid.branches, in_service=in_service),
        units=replace(grid.units, available=available, online=grid.units.online & available),
    )
    return left_energised(grid, names)


def left_energised(grid: Grid, names: Sequence[str]) -> Grid:
    """A grid that has just lost these, checked, and without any bus that is now dead."""
    try:
        grid = keep_energised(grid, np.ones(len(grid.buses), dtype=bool))
        check_grid(grid)
    except InputError as error:
        if not names:
            raise
        raise InputError(f"With {listing(names)} out of service: {error}") from None
    return grid


def _at_bus(grid: Grid, number: int) -> Flags:
    return grid.buses.number == dict(grid.joined_buses).get(number, number)


def _branches_at(grid: Grid, address: str) -> list[int]:
    if not (parts := _BRANCH.fullmatch(address)):
        return []
    start, end = grid.branches.from_bus, grid.branches.to_bus
    one, other = _at_bus(grid, int(parts[1])), _at_bus(grid, int(parts[2]))
    between = (one[start] & other[end]) | (other[start] & one[end])
    return _with_id(between, grid.branches.circuit, parts[3])


def _units_at(grid: Grid, form: str, address: str) -> list[int]:
    if not (parts := re.fullmatch(form, address)):
        return []
    return _with_id(_at_bus(grid, int(parts[1]))[grid.units.bus], grid.units.machine_id, parts[2])


def _with_id(there: Flags, ids: Texts, wanted: str | None) -> list[int]:
    return [at for at in np.flatnonzero(there).tolist() if not wanted or plain(ids[at]) == wanted]


def _address(grid: Grid, element: Element) -> str:
    table, at = element
    number, branches = grid.buses.number, grid.branches
    if table == "unit":
        return f"G{number[grid.units.bus[at]]}:{grid.units.machine_id[at]}"
    return f"{number[branches.from_bus[at]]}-{number[branches.to_bus[at]]}:{branches.circuit[at]}"
