"""A grid and its outages, laid out for the kernels."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from gridlab.errors import InputError
from gridlab.grid.loads import load_parts
from gridlab.grid.model import BASE_MVA, Grid
from gridlab.grid.outages import Outage
from gridlab.quantities import Indices
from gridlab.steady.changes import lay_out_changes
from gridlab.steady.controls import Regulators, lay_out_controls
from gridlab.steady.kernels.data import Changes, Layout, Pattern
from gridlab.steady.ordering import elimination_order, entry_finder, factor_pattern

STIFF_PU = 2e4
ROUNDING = 4 * np.finfo(float).eps  # of a bus's own admittance, in its mismatch


def lay_out(
    grid: Grid,
    regulators: Regulators,
    outages: Sequence[Outage],
    *,
    shared_slack: bool,
    q_limits: bool,
    p_limits: bool,
) -> tuple[Pattern, Layout, Changes]:
    """Order the buses, and express the grid and the outages in that order."""
    buses, branches, units = grid.buses, grid.branches, grid.units
    ends = np.stack([branches.from_bus, branches.to_bus], axis=1).astype(np.int64)
    closed, matrices, remote = branches.in_service, branches.admittances(), regulators.remote()
    dead = frozenset(o.dead_buses for o in outages if o.dead_buses and shared_slack)
    position, pattern = _analyse(
        len(buses), ends[closed].tobytes(), remote.tobytes(), _weak_buses(grid), dead
    )

    # entries[b] is where branch b's 2x2 matrix goes in the admittance matrix.
    entry_of, at = entry_finder(pattern), position[ends] * closed[:, None]
    entries = entry_of(at[:, :, None], at[:, None, :])
    admittance, own = np.zeros(len(pattern.entry_column), dtype=complex), pattern.entry_start[:-1]
    np.add.at(admittance, entries, matrices)
    admittance[own[position]] += buses.shunt_mw / BASE_MVA
    shunts = grid.switched_shunts
    np.add.at(admittance, own[position[shunts.bus]], 1j * shunts.mvar / BASE_MVA)

    order, anchors = np.argsort(position), pattern.island_start[1:] - 1
    references = position[buses.is_reference]
    island_reference = anchors.copy()
    island_reference[np.searchsorted(anchors, references[::-1])] = references[::-1]
    has_slack, can_switch = np.zeros((2, len(buses)), dtype=bool)
    has_slack[anchors] = shared_slack
    can_switch[position[regulators.regulated_bus[regulators.regulates]]] = q_limits
    changes = lay_out_changes(grid, outages, position, entries, matrices, own[position])
    weight_mw = grid.slack_weight_mw()
    picks_up = np.flatnonzero(weight_mw * (p_limits and shared_slack))
    picks_up = picks_up[np.argsort(position[units.bus[picks_up]], kind="stable")]
    pickup_start = np.searchsorted(position[units.bus[picks_up]], pattern.island_start)
    layout = Layout(
        position=position,
        order=order.astype(np.uint32),
        island=np.searchsorted(anchors, np.arange(len(buses))).astype(np.uint32),
        admittance=admittance,
        link_injection=grid.link_injection_mva()[order] / BASE_MVA,
        fixed_load=load_parts(grid)[0].whole[order] / BASE_MVA,
        is_reference=buses.is_reference[order],
        references=references,
        island_reference=island_reference,
        reference_angle=np.exp(1j * np.radians(buses.va_deg[order[island_reference]])),
        has_slack=has_slack,
        can_switch=can_switch,
        unit_bus=position[units.bus],
        unit_regulates=units.regulates.copy(),
        unit_regulated_bus=position[units.regulated_bus],
        unit_member=regulators.member[: len(units)],
        unit_q_weight=regulators.weight[: len(units)],
        unit_weight=weight_mw,
        pickup_start=pickup_start[: None if len(picks_up) else 0].astype(np.uint32),
        pickup_unit=picks_up.astype(np.uint32),
        pickup_limits=np.stack([units.p_min_mw[picks_up], units.p_max_mw[picks_up]], axis=1),
        controls=lay_out_controls(grid, regulators, pattern, position, admittance, q_limits),
        rounding=float(np.sum(np.abs(ROUNDING * admittance[own]) ** 2)),
        shared_slack=shared_slack,
        q_limits=q_limits,
        series_compensated=bool((branches.series_impedance_pu().imag[closed] < 0).any()),
        alterable=len(changes.entry) + len(grid.taps) + len(shunts) > 0,
        remote_control=len(remote) > 0,
    )
    return pattern, layout, changes


def precision(layout: Layout) -> type:
    """The precision of the factors. Single is twice as fast, and converges as well on most grids.

    Rounding acts on the Jacobian like a stray shunt of 6e-8 times a bus's own admittance. That
    stays negligible unless a branch is nearly a short circuit, or series admittances cancel.
    Remote control can bring pivots that are too small for it.
    """
    stiff = layout.series_compensated or np.abs(layout.admittance).max() > STIFF_PU
    return np.float64 if stiff or layout.remote_control else np.float32


def first_precision(layout: Layout) -> type:
    """That of a power flow's first attempt. Few grids that might need double really do.

    On a large one, where double is twice as slow and worth compiling a second time to avoid, a case
    therefore gets it only once single has failed.
    """
    hopeless = layout.remote_control or np.abs(layout.admittance).max() > 50 * STIFF_PU
    return precision(layout) if hopeless or len(layout.position) < 1000 else np.float32


def _weak_buses(grid: Grid) -> frozenset[int]:
    """Buses whose series admittances all but cancel, as they are or with one branch lost.

    That happens beside series capacitors. Such a bus would make a tiny pivot, unless its
    neighbours are eliminated first.
    """
    series = np.tile(grid.branches.in_service / grid.branches.series_impedance_pu(), 2)
    ends = np.concatenate([grid.branches.from_bus, grid.branches.to_bus])
    total, size = np.zeros(len(grid.buses), dtype=complex), np.zeros(len(grid.buses))
    np.add.at(total, ends, series)
    np.add.at(size, ends, np.abs(series))
    weak = np.abs(total[ends]) < 1e-3 * size[ends]
    weak |= np.abs(total[ends] - series) < 1e-3 * (size[ends] - np.abs(series)) - 1e-9
    return frozenset(ends[weak].tolist())


@lru_cache(maxsize=8)
def _analyse(
    buses: int, ends: bytes, remote: bytes, weak: frozenset[int], dead: frozenset[tuple[int, ...]]
) -> tuple[Indices, Pattern]:
    """Each bus's position in the order, and the pattern.

    `dead` has the buses that each outage cuts off. An anchor dies only with its whole island.
    """
    pairs, holds = (np.frombuffer(data, dtype=np.int64).reshape(-1, 2) for data in (ends, remote))
    pairs = np.r_[pairs[pairs[:, 0] != pairs[:, 1]], holds]
    order = []
    for island in elimination_order(buses, pairs, last=weak, before=holds):
        inside = set(island)
        cuts = [cut for cut in dead if len(cut) < len(inside) or not inside <= set(cut)]
        if not (candidates := inside.difference(*cuts)):
            raise InputError("Every bus is cut off by one of the outages. Study them in two lists.")
        anchor = next(bus for bus in reversed(island) if bus in candidates)
        island.remove(anchor)
        order += [*island, anchor]
    position = np.argsort(order)
    return position.astype(np.uint32), factor_pattern(buses, position[pairs])
