"""Which of a study's units a name in a recording stands for."""

from collections import defaultdict
from collections.abc import Iterable
from difflib import get_close_matches

from gridlab.errors import InputError
from gridlab.grid.model import Grid
from gridlab.grid.wording import listing
from gridlab.year import read_columns


class UnitNames:
    """A unit goes by its name, as "G101:2" (bus and id), or as "G101" if its bus has no other."""

    def __init__(self, grid: Grid, machines: Iterable[str]) -> None:
        self.machines = tuple(machines)  # the other units are inverter plants
        units = read_columns.units(grid)
        self._exact = frozenset(units.labels)
        self._spellings = [defaultdict[str, list[str]](list) for _ in range(1 + len(units.aliases))]
        for index, names in zip(self._spellings, (units.labels, *units.aliases), strict=True):
            for spelling, unit in zip(names, units.labels, strict=True):
                index[_plain(spelling)].append(unit)

    def fits(self, name: str) -> list[str]:
        if name in self._exact:
            return [name]
        plain = _plain(name)
        return next((index[plain] for index in self._spellings if plain in index), [])

    def units(self, names: Iterable[str]) -> frozenset[str]:
        """Each name may also be several, with commas between them."""
        parts = ([name] if self.fits(name) else name.split(",") for name in map(str, names))
        return frozenset(self.unit(name) for part in parts for name in part if name.strip())

    def unit(self, name: str) -> str:
        """The one unit that fits."""
        match self.fits(name):
            case [unit]:
                return unit
            case []:
                known = {_plain(machine): machine for machine in self.machines}
                near = get_close_matches(_plain(name)[:100], known, n=1, cutoff=0.5)
                hint = f"Did you mean {known[near[0]]!r}? " if near else ""
                raise InputError(
                    f"the study has no machine {name[:60]!r}. {hint}"
                    f"Its machines are {listing(self.machines)}."
                )
            case several:
                raise InputError(f"{name!r} could be {listing(several)}. Name one.")


def _plain(name: str) -> str:
    """Without the apostrophe that guards a name in a CSV file, or the ".0" of a bus number."""
    return " ".join(name.casefold().replace("_", " ").split()).lstrip("'").removesuffix(".0")
