"""A solved operating point with its devices in steady state, ready for any number of faults."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from gridlab.dynamics.assembly import Assembly, assemble
from gridlab.dynamics.devices import Dynamics, refuse
from gridlab.dynamics.diagram.machine_code import Tables
from gridlab.dynamics.diagram.start import Started, known_signals, phasor_at, put, start
from gridlab.dynamics.diagram.wiring import ADMITTANCE, ANGLE, SIZE, STEP, Wiring
from gridlab.dynamics.faults import monitored_branch
from gridlab.dynamics.kernels.data import Program, Sources
from gridlab.dynamics.network import Connections, ReducedNetwork
from gridlab.dynamics.terminals import Feeds, Terminals, modelled_loads, unit_currents
from gridlab.errors import InputError, listing
from gridlab.grid.islands import island_of_bus
from gridlab.grid.model import Complexes, Flags, Floats, Grid, Integers
from gridlab.grid.names import find_bus
from gridlab.grid.steps import at_steps
from gridlab.steady.solution import Solution


class Shunt(NamedTuple):
    """What the network loses with a unit."""

    bus: int
    admittance: complex


@dataclass(frozen=True, kw_only=True)
class System:
    grid: Grid  # with the point's own taps
    machines: Integers  # the grid's units that have a machine model, running or not
    running: Integers  # the units that run and have a model, machines first
    unit_shunts: dict[int, Shunt]  # of those, and of the units that are netted with load
    branch_rows: dict[int, list[int]]  # of the admittances by which models measure a branch's flow
    energised: Flags  # by bus
    voltage: Complexes
    topology: Connections
    network: ReducedNetwork
    load_mw: Floats  # by bus
    watched: Integers  # the buses with load
    program: Program
    sources: Sources
    tables: Tables
    assembly: Assembly  # which holds the machine code that `tables` points to
    longest_step_s: float  # that its fastest device allows
    is_damped: bool  # whether its data has any damping
    moved_limits: tuple[str, ...]  # each device that starts beyond a limit, and by how much

    def watching(self, buses: Integers) -> Self:
        sources = self.sources._replace(watched_vm=np.abs(self.voltage[buses]))
        return replace(self, watched=buses, program=self.network.program(buses), sources=sources)

    def machine_sizes(self) -> Floats:
        """The MVA base of each running machine, in per unit."""
        sources = self.sources
        return sources.memory[sources.row[: len(sources.offset)] + SIZE]

    def rotor_angles(self) -> Floats:
        """Of the running machines at rest, in radians."""
        sources = self.sources
        return sources.memory[sources.row[: len(sources.offset)] + ANGLE] - sources.offset

    def from_rest(self) -> Self:
        """With each rotor's angle counted from where it starts, and no bus watched."""
        sources, sums = self.sources, self.program.to_watched
        offset = sources.offset + self.rotor_angles()
        nothing = sums._replace(target=sums.target[:0])
        return replace(
            self,
            sources=sources._replace(offset=offset, watched_vm=sources.watched_vm[:0]),
            program=self.program._replace(to_watched=nothing, watched_node=nothing.target),
        )

    def notes(self) -> list[str]:
        moved = f"Limits are moved out to where these devices start: {listing(self.moved_limits)}."
        undamped = "The machines' data has no damping, so the damping of swings is not judged."
        return [moved] * bool(self.moved_limits) + [undamped] * (not self.is_damped)


def initialise(solution: Solution, dynamics: Dynamics, row: int = 0) -> System:
    """Start every device at one row of a power flow solution.

    Raises InputError if the row is unsolved, or if too much of its generation has no model.
    """
    point = solution[np.array([row])]
    if not point.solved[0]:
        raise InputError("The power flow has no solution, so there is no steady state to start in.")
    grid = at_steps(solution.grid, point.points.step[0])
    assembly = assemble(dynamics.plants, dynamics.loads, grid.frequency_hz)
    online, p_mw = np.flatnonzero(point.unit_running()[0]), point.unit_p_mw()[0]
    dynamics.require(grid, p_mw)
    plant = np.array([assembly.position.get(name, -1) for name in grid.units.name.tolist()])
    is_machine = (plant >= 0) & assembly.is_machine[plant]
    running = online[plant[online] >= 0]
    running = running[np.argsort(~is_machine[running], kind="stable")]
    if not (machines := int(is_machine[running].sum())) or len(running) < 2:
        raise InputError(
            f"A simulation needs a machine and one more unit, and this point runs {len(running)} "
            f"with a model, {machines} of them machines. An infinite bus is a GENCLS with H = 0."
        )

    energised = np.isfinite(point.voltage_pu[0])
    voltage, branches = np.where(energised, point.voltage_pu[0], 1.0), grid.branches
    closed = branches.in_service & ~point.problem.lost("branches")[0]
    topology = Connections.of(
        grid, closed & energised[branches.from_bus] & energised[branches.to_bus]
    )
    check_one_island(grid, topology.island[energised])
    current = unit_currents(point, online, p_mw, voltage)
    load_mva = point.load_mva()[0] * energised
    loads = modelled_loads(grid, dynamics, load_mva, voltage)
    feeds = Feeds(
        plant=np.r_[plant[running], loads.plant],
        bus=np.r_[grid.units.bus[running], loads.bus],
        current=np.r_[current[running], loads.current],
    )
    size, wiring = assembly.size[feeds.plant], assembly.wiring
    terminals = Terminals(grid, running, feeds, voltage)

    signals = known_signals(wiring, feeds.plant, terminals.voltage, terminals.current / size)
    remote_bus, branch_rows = _fill_places(wiring, grid, topology.closed, voltage, signals)
    started = start(wiring, np.isin(np.arange(len(assembly.plants)), feeds.plant), signals)
    refuse(started.problems)
    first = wiring.first_row[feeds.plant]
    admittance = np.nan_to_num(phasor_at(signals, first + ADMITTANCE))
    signals[first + SIZE], signals[STEP] = size, 0.0

    port_bus, port = np.unique(np.r_[terminals.bus, remote_bus], return_inverse=True)
    matrix = terminals.network(topology.closed, admittance * size, energised)
    network = ReducedNetwork(matrix.tocsc(), port_bus)
    voltages = np.r_[feeds.plant, len(assembly.plants) + np.arange(len(remote_bus))]
    memory, row_of = _memory(assembly, started, wiring.network_rows()[voltages], port)

    # Infinite buses, which have H = 0, outweigh every other machine.
    energy = assembly.inertia_s[feeds.plant[:machines]]
    weight = np.where(energy == 0, 1e12 / size[:machines], energy)
    in_case_deg = solution.grid.branches.shift_deg  # a phase shifter's step is no vector group
    bus, q_axis = feeds.bus[:machines], signals[first[:machines] + ANGLE]
    angle = topology.unwrapped_angles(voltage, in_case_deg, int(bus[0]))[bus]
    angle += np.angle(np.exp(1j * q_axis) / voltage[bus])
    angle -= np.average(angle, weights=weight * size[:machines])

    shunts = zip(terminals.bus.tolist(), (admittance * size).tolist(), strict=True)
    netted = np.setdiff1d(online, running)
    as_load = zip(grid.units.bus[netted], -(current / voltage[grid.units.bus])[netted], strict=True)
    watched = np.flatnonzero(load_mva.real > 0)
    return System(
        grid=grid,
        machines=np.flatnonzero(is_machine),
        running=running,
        unit_shunts=dict(zip(running.tolist(), map(Shunt._make, shunts), strict=False))
        | dict(zip(netted.tolist(), map(Shunt._make, as_load), strict=True)),
        branch_rows=branch_rows,
        energised=energised,
        voltage=voltage,
        topology=topology,
        network=network,
        load_mw=load_mva.real,
        watched=watched,
        program=network.program(watched),
        sources=Sources(
            row=first.astype(np.uint32),
            port=port[: len(first)].astype(np.uint32),
            admittance=admittance,
            weight=weight,
            energy=energy,
            offset=q_axis - angle,
            watched_vm=np.abs(voltage[watched]),
            memory=memory,
            states=wiring.states,
            follow_voltage=assembly.follows_voltage,
        ),
        tables=assembly.code.tables(started, row_of),
        assembly=assembly,
        longest_step_s=float(assembly.longest_step_s[feeds.plant].min()),
        is_damped=bool(assembly.is_damped[feeds.plant].any()),
        moved_limits=tuple(started.notes),
    )


def check_one_island(grid: Grid, island: Integers | None = None) -> None:
    """`island` labels the live buses, where an outage has changed them."""
    if np.ptp(island_of_bus(grid) if island is None else island):
        raise InputError(
            f"{grid.name} has separate AC islands, whose rotor angles have nothing to do with each "
            "other. Simulate each island as a grid of its own."
        )


def _memory(
    assembly: Assembly, started: Started, voltage_rows: Integers, port: Integers
) -> tuple[Floats, Integers]:
    """Every row's first value, and the row of each signal: a voltage's is that of its port."""
    rows, row_of = voltage_rows[:, None] + np.arange(3), np.arange(len(started.signals))
    row_of[rows] = assembly.code.rows + 3 * port[:, None] + np.arange(3)
    models, memory = (
        np.r_[started.signals, started.states, started.states],
        np.zeros(row_of.max() + 1),
    )
    memory[: len(models)], memory[row_of[rows]] = models, started.signals[rows]
    return memory, row_of


def _fill_places(
    wiring: Wiring, grid: Grid, closed: Flags, voltage: Complexes, signals: Floats
) -> tuple[Integers, dict[int, list[int]]]:
    """Give models the other buses and the branches that they read. Return where those are."""
    buses: list[int] = []
    branch_rows: dict[int, list[int]] = {}
    for (kind, *address), row in wiring.places.items():
        if kind == "bus":
            buses.append(find_bus(grid, *address))
            put(signals, row, voltage[buses[-1]])
            signals[row + 2] = abs(voltage[buses[-1]])
        else:
            branch, end = monitored_branch(grid, *address)
            own = grid.branches[branch : branch + 1].admittances()[0, end] * closed[branch]
            put(signals, np.array([row, row + 2]), own[[end, 1 - end]])
            branch_rows.setdefault(branch, []).extend(range(row, row + 4))
    return np.array(buses, dtype=np.int64), branch_rows
