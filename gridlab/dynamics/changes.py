"""Faults and trips as changes of low rank to an operating point's network."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from gridlab.dynamics.diagram.wiring import SIZE, SPARE
from gridlab.dynamics.faults import NONE, Faults, Switching
from gridlab.dynamics.kernels.data import FAULT_OFF, FAULT_ON, FIRST_TRIPS, Changes
from gridlab.dynamics.network import Connections
from gridlab.dynamics.system import System
from gridlab.errors import listing
from gridlab.grid.model import Complexes, Flags, Integers
from gridlab.grid.names import Element
from gridlab.quantities import Indices

_SHORT_PU = 1e-4  # a branch with less impedance, such as a switch, needs care as it opens


class _Alternatives(NamedTuple):
    """Changes of one network. Each adds `effect @ sense.T` to Z, and both are by bus and end."""

    sense: Complexes
    effect: Complexes
    is_dead: Flags  # by bus
    zeroed: list[list[int]]


@dataclass(frozen=True)
class Switched:
    """The network once some elements have opened, one after another."""

    system: System
    topology: Connections
    running: Integers  # the units with a model that are left
    made: tuple[_Alternatives, ...] = ()  # of one change each

    @classmethod
    def intact(cls, system: System) -> Self:
        return cls(system, system.topology, system.running)

    def without(self, elements: tuple[Element, ...]) -> Self:
        """Units go first, so that a side that they leave with no source is known to be dead."""
        now = self
        for table, k in sorted(set(elements), reverse=True):
            if table == "unit":
                made = now._tripping(k)
                now = replace(now, made=(*now.made, made), running=now.running[now.running != k])
            elif now.topology.closed[k]:
                made = now.opening(np.array([k]))
                now = replace(now, made=(*now.made, made), topology=now.topology.without(k))
        return now

    def cut_off(self, branch: int = NONE) -> str:
        """What is parted from the other running units, with this branch open too."""
        bus = self.system.grid.units.bus[self.running]
        side = self.topology.island[bus]
        if branch != NONE:
            side = np.where(self.topology.beyond(branch)[bus], -1, side)
        sides, counts = np.unique(side, return_counts=True)
        if not np.isin(self.running, self.system.machines).any():
            return "the trip leaves no machine"
        main_side = sides[counts == counts.max()][-1]  # in a tie, not the one beyond the branch
        apart = self.running[side != main_side]
        return f"the trip cuts off {listing(self.system.grid.units.name[apart])}" * bool(len(apart))

    def short_circuits(self, faults: Faults, zero_sequence_ratio: float) -> _Alternatives:
        """A fault at α along a branch draws 1 − α of its current from one end and α from the other.

        It also sees the two parts of the branch in parallel, α (1 − α) z. The charging stays at the
        ends, as in the power flow. If the branch has tripped, only its further end feeds it.
        A single-phase fault is Z2 + Z0 + 3 Zf in the positive sequence.
        """
        branches, branch, at_bus = self.system.grid.branches, faults.branch, faults.branch == NONE
        alpha = np.where(at_bus, 0.0, faults.position)
        is_open = ~at_bus & ~self.topology.closed[branch]
        share = np.where(is_open, alpha <= 0.5, alpha)
        length = np.where(is_open, np.abs(share - alpha), alpha * (1 - alpha))
        ends = np.where(at_bus[:, None], faults.bus[:, None], self.topology.ends[branch])
        tap = (branches.tap_ratio * np.exp(1j * np.radians(branches.shift_deg)))[branch]
        seen = np.stack([(1 - share) / np.where(at_bus, 1, tap), share], axis=1)

        rows, columns, among = self._impedances(ends)
        thevenin = (seen[:, :, None] * among * seen.conj()[:, None, :]).sum(axis=(1, 2))
        thevenin += length * branches.impedance_pu[branch]
        own = 1j * faults.reactance_pu
        shunt = np.where(
            faults.kind == "three_phase", own, (1 + zero_sequence_ratio) * thevenin + 3 * own
        )
        sense, effect = np.zeros((2, *rows.shape), dtype=complex)
        sense[..., 0] = (rows * seen[:, None]).sum(axis=2) / (thevenin + shunt)[:, None]
        effect[..., 0] = -(columns * seen.conj()[:, None]).sum(axis=2)
        return _Alternatives(sense, effect, self._none_dead(len(faults)), [[]] * len(faults))

    def opening(self, tripped: Integers) -> _Alternatives:
        """Opening a branch is adding its negative in parallel."""
        system, ends, is_dead = (
            self.system,
            self.topology.ends[tripped],
            self._none_dead(len(tripped)),
        )
        branches, live = system.grid.branches[tripped], system.grid.units.bus[self.running]
        added, (rows, columns, among) = -branches.admittances(), self._impedances(ends)
        is_short = np.abs(branches.impedance_pu) < _SHORT_PU
        for k in np.flatnonzero(is_short | self.topology.is_bridge(tripped)).tolist():
            of_ends = np.eye(2)
            if is_short[k]:
                # Rounding swamps the difference of its ends' impedances. So work with the voltage
                # across it and that of its to end, of which each end's own is a sum.
                of_ends, seen = np.array([[1, 1], [0, 1]]), np.zeros((2, rows.shape[1]), complex)
                tap = branches.tap_ratio[k] * np.exp(1j * np.radians(branches.shift_deg[k]))
                seen[:, ends[k]] = [[1 / tap, -1], [0, 1]]
                rows[k], columns[k], among[k] = self._impedances_of(seen)
                shunts = np.diag([branches.from_shunt_pu[k], branches.to_shunt_pu[k]])
                added[k] = -of_ends.T @ shunts @ of_ends
                added[k, 0, 0] -= 1 / branches.series_impedance_pu()[k]
            if (beyond := self.topology.beyond(int(tripped[k]))).any():
                near = (self.topology.island == self.topology.island[ends[k, 0]]) & ~beyond
                for end, side in zip(of_ends, (near, beyond), strict=True):
                    if not side[live].any():  # earth it, or its voltage could be anything
                        added[k] += np.outer(end, end)
                        is_dead[k] |= side
        zeroed = [system.branch_rows.get(branch, []) for branch in tripped.tolist()]
        return _Alternatives(*_adding(added, rows, columns, among), is_dead, zeroed)

    def _tripping(self, unit: int) -> _Alternatives:
        system, (bus, admittance) = self.system, self.system.unit_shunts[unit]
        changed = _adding(
            np.diag([-admittance, 0])[None], *self._impedances(np.array([[bus, bus]]))
        )
        size_row = system.sources.row[np.flatnonzero(system.running == unit)] + SIZE
        return _Alternatives(*changed, self._none_dead(1), [size_row.tolist()])

    def _impedances(self, ends: Integers) -> tuple[Complexes, Complexes, Complexes]:
        """For pairs of buses, their rows and their columns of Z, and the part among themselves."""
        rows, columns = self.system.network.impedances(ends)
        for (sense,), (effect,), *_ in self.made:
            rows = rows + sense @ effect[ends].swapaxes(1, 2)
            columns = columns + effect @ sense[ends].swapaxes(1, 2)
        return rows, columns, columns[np.arange(len(ends))[:, None], ends]

    def _impedances_of(self, seen: Complexes) -> tuple[Complexes, Complexes, Complexes]:
        rows, columns = self.system.network.impedances_of(seen)
        for (sense,), (effect,), *_ in self.made:
            rows, columns = (
                rows + sense @ (seen @ effect).T,
                columns + effect @ (seen.conj() @ sense).T,
            )
        return rows, columns, seen @ columns

    def _none_dead(self, count: int) -> Flags:
        return np.zeros((count, self.topology.buses), dtype=bool)


def network_changes(
    system: System, faults: Faults, switching: Switching, zero_sequence_ratio: float
) -> tuple[Indices, Changes]:
    """The `chosen` and the `changes` of `Events`."""
    intact, on = Switched.intact(system), np.flatnonzero(faults.duration_s > 0)
    cleared = intact.without(switching.trips + switching.backup)
    nothing = np.zeros((1, system.network.buses, 2), dtype=complex)
    every = [_Alternatives(nothing, nothing, intact._none_dead(1), [[]])]
    shape = len(faults), 3, len(cleared.made) + 1 + (switching.delay_s > 0)
    chosen = np.zeros(shape, dtype=np.uint32)

    def choose(
        cases: Integers, change: int, part: int, made: _Alternatives, at: Integers | int
    ) -> None:
        chosen[cases, change, part] = sum(len(each.sense) for each in every) + at
        every.append(made)

    def short_circuit(cases: Integers, change: int, network: Switched) -> None:
        if len(cases):
            own = faults[cases]
            keys = own.bus, own.branch, own.position, own.kind == "three_phase", own.reactance_pu
            first, at = _distinct(np.column_stack(keys))
            made = network.short_circuits(own[first], zero_sequence_ratio)
            choose(cases, change, len(network.made), made, at)

    short_circuit(on, FAULT_ON, intact)
    for branch in np.unique(faults.trip).tolist() if switching.delay_s else ():
        own: tuple[Element, ...] = (("branch", branch),) if branch != NONE else ()
        cases, network = (
            np.flatnonzero(faults.trip == branch),
            intact.without(switching.trips + own),
        )
        for part, made in enumerate(network.made):
            choose(cases, FIRST_TRIPS, part, made, 0)
        short_circuit(np.intersect1d(cases, on), FIRST_TRIPS, network)
    for part, made in enumerate(cleared.made):
        choose(np.arange(len(faults)), FAULT_OFF, part, made, 0)
    if len(cases := np.flatnonzero((faults.trip != NONE) & cleared.topology.closed[faults.trip])):
        tripped, at = np.unique(faults.trip[cases], return_inverse=True)
        choose(cases, FAULT_OFF, len(cleared.made), cleared.opening(tripped), at)

    ports, zeroed = system.network.port_bus, [rows for made in every for rows in made.zeroed]
    width, found = max(map(len, zeroed)), np.r_[ports, system.watched]
    return chosen, Changes(
        sense=np.concatenate([made.sense.take(ports, 1) for made in every]),
        effect=np.concatenate([made.effect.take(found, 1) for made in every]),
        is_dead=np.concatenate([made.is_dead.take(system.watched, 1) for made in every]),
        zeroed=np.array([rows + [SPARE] * (width - len(rows)) for rows in zeroed], dtype=np.uint32),
    )


def _adding(
    admittance: Complexes, rows: Complexes, columns: Complexes, among: Complexes
) -> tuple[Complexes, Complexes]:
    """The sense and the effect of an admittance between each pair of buses."""
    drawn = np.linalg.solve(np.eye(2) + admittance @ among, admittance)
    return (drawn[:, None] * rows[:, :, None, :]).sum(axis=3), -columns


def _distinct(rows: np.ndarray) -> tuple[Integers, Integers]:
    """The first of each distinct row, and which of those each row is."""
    whole = np.ascontiguousarray(rows).view(f"V{rows.itemsize * rows.shape[1]}").ravel()
    return np.unique(whole, return_index=True, return_inverse=True)[1:]
