"""Which outages are studied, what is monitored, and in which hours each outage applies."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from gridlab.errors import InputError, Problems, found_in, refuse
from gridlab.grid.lists.contingencies import Losses, read_contingencies
from gridlab.grid.lists.equipment import Equipment
from gridlab.grid.lists.monitored import Monitor, read_monitored
from gridlab.grid.lists.monitored import Monitoring as Monitoring
from gridlab.grid.lists.statements import MOST_SHOWN, ListFile, Remarks
from gridlab.grid.lists.subsystems import Subsystems
from gridlab.grid.model import Flags, Grid, Integers
from gridlab.grid.outages import Lost, Outage, outages_of
from gridlab.steady.solution import Solution

# Bounds the memory of one batch of solved outages, at about 100 bytes a bus and case.
MOST_BUS_CASES = 500_000


@dataclass(frozen=True, kw_only=True)
class ListedOutage:
    """A `[[scan.outages]]` table: elements that are lost together."""

    elements: tuple[str, ...]
    name: str = ""

    def __post_init__(self) -> None:
        if not self.elements:
            raise InputError("An outage needs at least one branch or unit in its elements.")

    @property
    def label(self) -> str:
        return self.name or " + ".join(self.elements)


@dataclass(frozen=True, kw_only=True)
class Contingencies:
    """What a study loses and what it monitors. It holds no path, so it can key a stage.

    Each method raises one InputError for all that is wrong with the lists that it reads.
    """

    listed: tuple[ListedOutage, ...] = ()
    first: tuple[ListedOutage, ...] = ()
    monitor: tuple[Monitor, ...] = ()
    con: ListFile | None = None
    sub: ListFile | None = None
    mon: ListFile | None = None
    skip_bad_lines: bool = False

    def outages(self, grid: Grid) -> tuple[Outage, ...]:
        """Those that are listed or, with no list, that of every branch and unit in service."""
        reading = _Reading(self, grid)
        losses = reading.losses()
        reading.refuse()
        return outages_of(grid, losses)

    def first_outages(self, grid: Grid) -> tuple[Outage, ...]:
        """Those of N-1-1, each of which the others follow."""
        if not self.first:
            return ()
        reading = _Reading(self, grid)
        losses = reading.listed(self.first, known=reading.losses())
        reading.refuse()
        return outages_of(grid, losses)

    def monitored(self, grid: Grid) -> Monitoring:
        """With no list, everything."""
        reading = _Reading(self, grid)
        monitoring = reading.monitoring()
        reading.refuse()
        return monitoring

    def notes(self, grid: Grid) -> list[str]:
        """What the lists assume and leave out. This checks them all."""
        if self == Contingencies():
            return []
        reading = _Reading(self, grid)
        losses, monitoring = reading.losses(), reading.monitoring()
        reading.listed(self.first, known=losses)
        reading.refuse()
        notes = (
            [f"{self.con.name} is read. The study has {len(losses):,} outages."] if self.con else []
        )
        if self.mon or self.monitor:
            real = ~grid.star_points()
            notes.append(
                f"After an outage, {monitoring.branches.sum():,} of {len(grid.branches):,} "
                f"branches and {monitoring.deviation_buses.sum():,} of {real.sum():,} buses are "
                "monitored."
            )
        skipped = [f"Left out: {line}" for line in reading.remarks.bad_lines()]
        return [*notes, *skipped, *reading.remarks.notes()]


class _Reading:
    """The lists on one grid, and the problems found in them so far."""

    def __init__(self, lists: Contingencies, grid: Grid) -> None:
        self.lists, self.grid, self.equipment = lists, grid, Equipment(grid)
        self.problems, self.remarks = Problems(), Remarks()
        self.subsystems = Subsystems(self.equipment, lists.sub, self.remarks)

    def losses(self) -> Losses:
        lists, equipment = self.lists, self.equipment
        if not (lists.con or lists.listed):
            branches = equipment.branch_outages(equipment.connections)
            return branches | equipment.unit_outages(self.subsystems.real)
        losses = self.listed(lists.listed, known={})
        if not lists.con:
            if not (losses or self.problems.lines):
                self.problems.add("All that the listed outages lose is out of service.")
            return losses
        read = self.problems.attempt(read_contingencies, lists.con, self.subsystems)
        if read is None:
            return losses
        if not (read or self.remarks.bad_lines()) or (lists.skip_bad_lines and not read):
            self.problems.add(f"{lists.con.name} gives no outage in this grid.")
        for name in sorted(read.keys() & losses.keys())[:MOST_SHOWN]:
            if set(read[name]) != set(losses[name]):
                self.problems.add(f"{lists.con.name} has another outage called {name!r}.")
        return read | losses

    def listed(self, items: Sequence[ListedOutage], known: Losses) -> Losses:
        """An element may be the name of one of the `known` outages."""
        losses: Losses = {}
        for name, count in Counter(item.label for item in items).most_common(MOST_SHOWN):
            if count > 1:
                self.problems.add(
                    f"{count} outages are called {name!r}. Give each a name of its own."
                )
        for item in items:
            if len(self.problems.lines) >= MOST_SHOWN:  # suggesting a name is slow
                self.problems.add("The rest of the outages are not checked.")
                break
            try:
                parts = [known.get(name) or self._element(name) for name in item.elements]
            except InputError as error:
                self.problems.add(f"In the outage {item.label!r}: {error}")
                continue
            if any(parts):
                losses[item.label] = [lost for part in parts for lost in part]
        return losses

    def monitoring(self) -> Monitoring:
        lists = self.lists
        monitoring = Monitoring.uniform(self.grid, monitored=not (lists.mon or lists.monitor))
        for table in lists.monitor:
            self.problems.attempt(
                found_in("scan.monitor")(table.add_to), monitoring, self.subsystems
            )
        if lists.mon:
            self.problems.attempt(read_monitored, lists.mon, monitoring, self.subsystems)
        if not (monitoring.branches.any() or monitoring.deviation_buses.any()):
            self.problems.add(
                f"{lists.mon.name if lists.mon else 'scan.monitor'} monitors nothing."
            )
        return monitoring

    def refuse(self) -> None:
        bad = self.remarks.bad_lines()
        if bad and not self.lists.skip_bad_lines:
            bad.append(
                "Correct these lines, or set skip_bad_lines = true under [scan] to leave them out, "
                "each with its whole contingency."
            )
        elif not self.problems.lines:
            return
        refuse([*self.problems.lines, *bad])

    def _element(self, name: str) -> list[Lost]:
        """Nothing is lost of what a variant has retired."""
        grid, named = self.grid, self.equipment.named(name)
        if lost := self.equipment.in_service(named):
            return lost
        table, at = named[0]
        if table != "loads" and (getattr(grid, table).name[at], "retired") in grid.varied:
            return []
        raise InputError(f"{name!r} is already out of service.")


def study_outages(grid: Grid, listed: Sequence[ListedOutage] = ()) -> tuple[Outage, ...]:
    """The listed outages or, with no list, that of every branch in service and of every unit."""
    return Contingencies(listed=tuple(listed)).outages(grid)


def members(outages: Sequence[Outage], elements: str, count: int) -> csr_array:
    """A matrix with a one for each of an outage's `elements`, and a row per outage."""
    groups = [getattr(outage, elements) for outage in outages]
    starts = np.cumsum([0, *map(len, groups)])
    columns = np.array([position for group in groups for position in group], dtype=np.int64)
    return csr_array((np.ones(len(columns)), columns, starts), shape=(len(outages), count))


def applies(base: Solution, outages: Sequence[Outage]) -> Flags:
    """Hours by outages. An outage of units alone is one only while some of them are online."""
    cases = np.ones((len(base), len(outages)), dtype=bool)
    for at, o in enumerate(outages):
        shunts = o.compensators or o.switched_shunts or o.bus_shunts
        if not (o.branches or o.links or o.loads or o.bus_loads or shunts):
            cases[:, at] = base.points.unit_online[:, list(o.units)].any(axis=1)
    return cases


def batch_size(buses: int) -> int:
    return max(64, MOST_BUS_CASES // buses // 8 * 8)  # whole sets of lanes


def batches(cases: Flags, buses: int) -> Iterator[tuple[Integers, Integers]]:
    """The (hour, outage) pairs that are set, in order, as many at a time as memory allows."""
    size, flat = batch_size(buses), cases.ravel()
    waiting = np.zeros(0, dtype=np.int64)
    for first in range(0, len(flat), size):
        waiting = np.r_[waiting, first + np.flatnonzero(flat[first : first + size])]
        if len(waiting) >= size:
            yield np.divmod(waiting[:size], cases.shape[1])
            waiting = waiting[size:]
    if len(waiting):
        yield np.divmod(waiting, cases.shape[1])
