"""Where plants feed a solved point's network, and with what current."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array

from gridlab.dynamics.devices import Dynamics
from gridlab.grid.model import BASE_MVA, Complexes, Flags, Floats, Grid, Integers
from gridlab.steady.solution import Solution

_SOLVED_TO_MVAR = 1.0


class Feeds(NamedTuple):
    """The plants that run: the units, machines first, and then the loads that have a model."""

    plant: Integers
    bus: Integers
    current: Complexes  # into that bus


def unit_currents(point: Solution, online: Integers, p_mw: Floats, voltage: Complexes) -> Complexes:
    """Into each unit's bus."""
    units = point.grid.units
    power = np.zeros(len(units), dtype=complex)
    power[online] = p_mw[online] + 1j * _reactive_mvar(point, online)
    return (power / BASE_MVA / voltage[units.bus]).conj()


def _reactive_mvar(point: Solution, running: Integers) -> Floats:
    """A power flow fixes only a bus's total. If a solved case has that total, its split stays."""
    units = point.grid.units
    solved, stated = point.unit_q_mvar()[0, running], units.q_mvar[running]
    bus, free = units.bus[running], units.regulates[running]
    missing = np.bincount(bus, solved - stated)[bus]
    kept = stated + free * missing / np.maximum(np.bincount(bus, free)[bus], 1)
    lower, upper = (limit[0, running] for limit in units.q_limits_mvar(point.points.unit_p_mw))
    beyond = free & ((kept < lower) | (kept > upper))
    fits = (np.abs(missing) < _SOLVED_TO_MVAR) & (np.bincount(bus, beyond)[bus] == 0)
    return np.where(fits, kept, solved)


def modelled_loads(
    grid: Grid, dynamics: Dynamics, load_mva: Complexes, voltage: Complexes
) -> Feeds:
    position = dict(zip(grid.buses.number.tolist(), range(len(grid.buses)), strict=True))
    known = [(k, load) for k, load in enumerate(dynamics.loads) if load.bus in position]
    bus = np.array([position[load.bus] for _, load in known], dtype=np.int64)
    p_share, q_share = np.reshape([(load.p_share, load.q_share) for _, load in known], (-1, 2)).T
    drawn = (p_share * load_mva.real[bus] + 1j * q_share * load_mva.imag[bus]) / BASE_MVA
    plant = len(dynamics.plants) + np.array([k for k, _ in known], dtype=np.int64)
    return Feeds(*(column[drawn != 0] for column in (plant, bus, -(drawn / voltage[bus]).conj())))


class Terminals:
    """Where the plants are. One whose record has a step-up transformer gets a bus behind it."""

    def __init__(self, grid: Grid, running: Integers, feeds: Feeds, voltage: Complexes) -> None:
        self._grid, self._feeds, self._voltage = grid, feeds, voltage
        self._behind = behind = np.flatnonzero(grid.units.step_up_impedance_pu[running])
        self._impedance = (grid.units.step_up_impedance_pu * BASE_MVA)[running[behind]]
        self._impedance /= grid.units.base_mva[running[behind]]
        self._ratio = grid.units.step_up_ratio[running[behind]]
        self.bus, self.voltage, self.current = (
            feeds.bus.copy(),
            voltage[feeds.bus],
            feeds.current.copy(),
        )
        self.bus[behind] = len(grid.buses) + np.arange(len(behind))
        self.current[behind] *= self._ratio
        self.voltage[behind] = (
            self.voltage[behind] / self._ratio + self._impedance * self.current[behind]
        )

    def network(self, closed: Flags, admittance: Complexes, energised: Flags) -> coo_array:
        """Whatever a bus does not pass on to its branches becomes its constant impedance.

        That is its load at the solved voltage, its shunts, its compensators, any DC link and any
        unit with no model, and it leaves the start in exact balance.
        """
        branches = self._grid.bus_admittance(closed)
        drawn = -(branches @ self._voltage)
        np.add.at(drawn, self._feeds.bus, self._feeds.current)
        every, series = np.arange(len(drawn)), 1 / self._impedance
        low, high = self.bus[self._behind], self._feeds.bus[self._behind]
        parts = (
            (branches.data, branches.row, branches.col),
            (np.where(energised, drawn / self._voltage, 1.0), every, every),
            (admittance, self.bus, self.bus),
            (series, low, low),
            (series / self._ratio**2, high, high),
            (-series / self._ratio, low, high),
            (-series / self._ratio, high, low),
        )
        values, rows, columns = map(np.concatenate, zip(*parts, strict=True))
        return coo_array((values, (rows, columns)), shape=(len(drawn) + len(low),) * 2)
