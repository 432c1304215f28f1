"""The arrays that the kernels work on. Per unit here is on the system's base."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gridlab.lanes import LANES, LaneArray, lane_array
from gridlab.quantities import Complexes, Flags, Floats, Indices

STABLE, UNSTABLE, UNDAMPED, DIVERGED, UNSOLVED = range(5)
FAULT_ON, FIRST_TRIPS, FAULT_OFF = range(3)  # the changes of a case's network
NOTHING = -1

# What a case's samples hold: when, the slip of the centre of inertia, the mean squares of the
# machines' speeds and accelerations about that centre, and the spread of their angles.
TIME, MEAN_SLIP, SPEED, ACCELERATION, SPREAD = range(5)
SWING_ROWS, BUS_ROWS, HISTORY_ROWS = 5, 6, 5  # in the workspace, of a machine, a bus and a current

# A time at which a case takes a measurement or changes its network, and the steps to the next. The
# last is a review, which comes round again for as long as the case goes on.
STOP = np.dtype(
    [
        ("time_s", float),
        ("step_s", float),
        ("steps", np.int64),
        ("instant", np.int8),  # the measurement to take, or NOTHING
        ("change", np.int8),  # the change of network to make, or NOTHING
        ("is_horizon", np.bool_),
    ],
    align=True,
)

# How far the case in one lane has got.
CLOCK = np.dtype(
    [
        ("case", np.int64),  # NOTHING while the lane is idle
        ("time_s", float),
        ("arrival_s", float),  # at the next stop
        ("review_s", float),  # the next
        ("cleared_s", float),
        ("unsolved_s", float),  # since then, with no solution of the network
        ("next_stop", np.int64),
        ("steps_left", np.int64),
        ("measured", np.int64),
        ("traced", np.int64),
        ("sampled", np.int64),
        ("spread", float),
        ("is_past_horizon", np.bool_),
        ("decided", np.bool_),
    ],
    align=True,
)

# What came of a case. The criteria's figures are NaN where it loses step.
RESULT = np.dtype(
    [
        ("outcome", np.int64),
        ("peak_angle", float),
        ("lost_load_mw", float),
        ("decided_s", float),
        ("damping_ratio", float),
        ("recovery_s", float),
        ("dip_s", float),
        ("deep_dip_s", float),
        ("lowest_slip", float),
        ("slip_per_s", float),
        ("slowest_bus", np.int64),  # among the watched, or NOTHING
    ]
)


class Sums(NamedTuple):
    """node[target] = Σ weight × node[source], in turn."""

    target: Indices
    first_term: Indices
    source: Indices
    weight: Complexes


class Program(NamedTuple):
    """The intact network. Its first nodes are the ports' currents, and the next their voltages."""

    to_ports: Sums
    to_watched: Sums  # it follows the other
    watched_node: Indices
    ports: int
    nodes: int


class Sources(NamedTuple):
    """The running plants, machines first and loads last, and the state that cases start in."""

    row: Indices  # the first of its signals
    port: Indices
    admittance: Complexes  # on its own base
    weight: Floats  # of each machine in the centre of inertia, over its size
    energy: Floats  # likewise in the swings, to which an infinite bus adds nothing
    offset: Floats  # its q axis in the network's frame, less its rotor angle
    watched_vm: Floats
    memory: Floats  # every row: the models', and then three for each port's voltage
    states: int
    follow_voltage: bool  # whether some do, so that the network needs iteration


class Changes(NamedTuple):
    """Each adds `effect @ (sense @ currents)` to the voltages. The first changes nothing."""

    sense: Complexes  # change, port, 2
    effect: Complexes  # change, port and then watched bus, 2
    is_dead: Flags  # change, watched bus
    zeroed: Indices  # change, any number of rows: a tripped unit's size, a branch's admittances


class Events(NamedTuple):
    stops: NDArray[np.void]  # case, stop
    chosen: Indices  # case, change of its network, any number of `Changes` that it consists of
    changes: Changes


class Limits(NamedTuple):
    """What the watch over a case needs to know of the study's criteria."""

    steps_a_sample: int
    may_go_on: bool  # past the horizon, where something is in doubt
    judges_swings: bool
    damping_ratio: float
    recovered: float  # of a bus's voltage before the event, like the next
    deep: float
    recovery_s: float
    lowest_slip: float


class Workspace(NamedTuple):
    """The cases in progress, one in each lane."""

    memory: LaneArray
    voltage: LaneArray  # its last rows
    node: LaneArray
    injected: LaneArray  # the sources at each port
    history: LaneArray  # of the network's iteration
    sense: LaneArray
    effect: LaneArray
    sensed: LaneArray
    scratch: LaneArray  # a few rows, for handing a pack to code that takes a lane at a time
    swings: LaneArray  # by machine, the rows that watch.py names
    watched: LaneArray  # by bus, likewise
    longest: LaneArray
    samples: Floats  # lane, sample, quantity
    clocks: NDArray[np.void]


class Readings(NamedTuple):
    results: NDArray[np.void]
    last_angle: Floats  # case, machine: as its outcome is decided
    scale: Floats  # from per unit and radians, for each reading
    row: Indices  # of each case, in `measurements`
    column: Indices  # of each plant that is read, in that or in `trajectory`
    measurements: NDArray[np.float32]  # row, instant, column, reading; perhaps no instants
    trajectory: Floats  # case, step, column, reading; perhaps no steps
    watched_vm: Floats  # case, step, bus
    trajectory_s: Floats


def new_workspace(program: Program, sources: Sources, events: Events, samples: int) -> Workspace:
    ports, watched, parts = program.ports, len(program.watched_node), events.chosen.shape[2]
    memory, clocks = lane_array(len(sources.memory)), np.zeros(LANES, dtype=CLOCK)
    clocks["case"] = NOTHING
    return Workspace(
        memory=memory,
        voltage=memory[-3 * ports :],
        node=lane_array(program.nodes, 2),
        injected=lane_array(ports, 2),
        history=lane_array(ports, 2, HISTORY_ROWS),
        sense=lane_array(parts, ports, 2, 2),
        effect=lane_array(parts, events.changes.effect.shape[1], 2, 2),
        sensed=lane_array(parts, 2, 2),
        scratch=lane_array(7),
        swings=lane_array(len(sources.weight), SWING_ROWS),
        watched=lane_array(watched, BUS_ROWS),
        longest=lane_array(3),
        samples=np.zeros((LANES, samples, SPREAD + 1)),
        clocks=clocks,
    )
