"""Solved power flows, and what follows from their voltages."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from enum import IntEnum
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from gridlab.grid.islands import island_of_bus
from gridlab.grid.loads import drawn_mva, load_parts
from gridlab.grid.model import (
    BASE_MVA,
    Complexes,
    Flags,
    Floats,
    Grid,
    Integers,
    Texts,
)
from gridlab.grid.points import OperatingPoints
from gridlab.grid.steps import Steps
from gridlab.steady.kernels import data
from gridlab.steady.problem import Problem, Slack, plain


class Control(IntEnum):
    """What is being done about a bus's voltage, by the units and compensators that regulate it."""

    NONE = data.NONE
    HOLDING = data.HOLDING
    AT_UPPER = data.AT_UPPER
    AT_LOWER = data.AT_LOWER


class Stepping(IntEnum):
    """Why a stepped control stands where it does."""

    IN_BAND = 0
    AT_END = 1  # of its range
    HUNTING = 2  # it went back and forth across its band, and was left on the nearer side
    STOPPED = 3  # its next step has no solution
    LOCKED = 4  # by the file or an outage, or a unit holds the voltage that it regulates
    OUT_OF_BAND = 5  # and it has not been allowed to act


@dataclass(frozen=True, kw_only=True)
class Solution:
    """A row per case. A case that did not solve is NaN, and so is a bus that its outage cut off."""

    problem: Problem
    status: Texts  # solved, diverged or no_source
    voltage_pu: Complexes
    control: NDArray[np.int8]
    q_control_pu: Floats  # by bus, from all that regulate it, wherever they stand
    q_member_pu: Floats  # the same by member, where a group does; see `Regulators`
    slack_pu: Floats  # by island
    pickup_pu: Floats  # by island, if units stop at their MW limits: see `kernels.pickup`
    absorbed_pu: Floats  # by branches and shunts
    stepping: NDArray[np.int8]  # by stepped control

    def __len__(self) -> int:
        return len(self.status)

    def __getitem__(self, rows: slice | Integers | Flags) -> Self:
        return type(self)(**{f.name: getattr(self, f.name)[rows] for f in fields(self)})

    @property
    def grid(self) -> Grid:
        return self.problem.grid

    @property
    def slack(self) -> Slack:
        return self.problem.slack

    @property
    def q_limits(self) -> bool:
        return self.problem.q_limits

    @cached_property
    def points(self) -> OperatingPoints:
        """Each case's operating point, before any outage, but with the steps that it ended at."""
        problem = self.problem
        points = problem.points[problem.point_of_case]
        return replace(points, step=problem.step, unit_p_mw=problem.unit_p_mw())

    @cached_property
    def solved(self) -> Flags:
        return self.status == "solved"

    @property
    def stopped(self) -> Flags:
        """Whether the next step of some tap or shunt has no solution."""
        return (self.stepping == np.int8(Stepping.STOPPED)).any(axis=1)

    @cached_property
    def vm_pu(self) -> Floats:
        return np.abs(self.voltage_pu)

    @property
    def va_deg(self) -> Floats:
        return np.degrees(np.angle(self.voltage_pu))

    @property
    def slack_mw(self) -> Floats:
        """What the slack adds to the schedule."""
        return self.island_slack_mw.sum(axis=1)

    @property
    def island_slack_mw(self) -> Floats:
        """A column for each label of `island_of_bus`."""
        return self.slack_pu * BASE_MVA

    @property
    def shortfall_mw(self) -> Floats:
        """After an outage, the slack that is beyond every unit's limit. A surplus is negative."""
        return self.pickup_pu[:, 1::2].sum(axis=1) * BASE_MVA

    @property
    def losses_mw(self) -> Floats:
        """Lost in branches. What bus shunts draw counts as load."""
        shunt_mw = self.grid.buses.shunt_mw
        at = np.flatnonzero(shunt_mw)
        kept_mw = shunt_mw[at] * ~self.problem.lost("bus_shunts", at) if len(at) else 0.0
        drawn_mw = np.nansum(kept_mw * np.abs(self.voltage_pu[:, at]) ** 2, axis=1)
        return self.absorbed_pu * BASE_MVA - drawn_mw

    def load_mva(self) -> Complexes:
        """What each bus's load draws at its voltage; on a dead bus, what it would at 1 p.u."""
        vm_pu = np.nan_to_num(self.vm_pu, nan=1.0)
        return drawn_mva(self.grid, self.points.load_mw, self.points.load_mvar, vm_pu)

    def unit_running(self) -> Flags:
        """The units that are online and that the outage has left."""
        problem = self.problem
        return problem.points.unit_online[problem.point_of_case] & ~problem.lost("units")

    def unit_p_mw(self) -> Floats:
        """Each unit's output, with its share of the slack."""
        running = self.unit_running()
        output = np.where(running, self.problem.unit_p_mw(), 0.0)
        weight = running * self.grid.slack_weight_mw()
        if self.slack == "shared":
            units, shared_mw = self.grid.units, self.island_slack_mw
            island = island_of_bus(self.grid)[units.bus] if shared_mw.shape[1] > 1 else slice(None)
            if len(self.problem.laid_out[1].pickup_unit):
                level_mw, shared_mw = (self.pickup_pu[:, k::2] * BASE_MVA for k in range(2))
                limits = np.minimum(units.p_min_mw, output), np.maximum(units.p_max_mw, output)
                output = np.clip(output + weight * level_mw[:, island], *limits)
            return output + shared_mw[:, island] * slack_shares(self.grid, running)
        for bus, made_mw in self._reference_generation_mw():
            here = running & (self.grid.units.bus == bus)
            missing_mw = made_mw - (output * here).sum(axis=1)
            share = np.where((weight * here).any(axis=1, keepdims=True), weight * here, here)
            total = np.maximum(share.sum(axis=1, keepdims=True), 1e-300)
            output = output + missing_mw[:, None] * share / total
        return np.where(self.solved[:, None], output, np.nan)

    def unit_q_mvar(self) -> Floats:
        """Each unit's reactive output. Units on one bus share its total by their ranges."""
        units = self.grid.units
        fixed = self.unit_running() & ~units.regulates
        output = np.where(fixed, self.problem.fixed_mvar(), self.regulator_mvar()[:, : len(units)])
        return np.where(self.solved[:, None], output, np.nan)

    def compensator_q_mvar(self) -> Floats:
        if not len(self.grid.compensators):
            return np.zeros((len(self), 0))
        return self.regulator_mvar()[:, len(self.grid.units) :]

    def regulator_limits_mvar(self) -> tuple[Floats, Floats]:
        """The lower and upper limit of each unit and then compensator; zero if not regulating."""
        return self._regulator_limits_mvar()[1:]

    def _regulator_limits_mvar(self) -> tuple[Flags, Floats, Floats]:
        units, others = self.grid.units, self.grid.compensators
        running = self.unit_running() & units.regulates
        lower, upper = (
            np.where(running, q, 0.0) for q in units.q_limits_mvar(self.points.unit_p_mw)
        )
        if not len(others):
            return running, lower, upper
        vm_pu = np.abs(self.voltage_pu[:, others.bus])
        live, scale = (
            (vm_pu > 0) & ~self.problem.lost("compensators"),
            vm_pu ** self.problem.regulators.exponent[len(units) :],
        )
        return (
            np.hstack([running, live]),
            np.hstack([lower, np.where(live, scale * others.q_min_mvar, 0.0)]),
            np.hstack([upper, np.where(live, scale * others.q_max_mvar, 0.0)]),
        )

    def regulator_mvar(self) -> Floats:
        """The reactive output of each unit and then compensator; zero if not regulating."""
        regulators, buses = self.problem.regulators, len(self.grid.buses)
        pool = np.where(regulators.member < 0, regulators.bus, buses + regulators.member)
        total_mvar = np.hstack([self.q_control_pu, self.q_member_pu]) * BASE_MVA
        return _share_mvar(pool, *self._regulator_limits_mvar(), total_mvar)

    def branch_flows_mva(
        self, among: Integers | slice = slice(None)
    ) -> tuple[Complexes, Complexes]:
        """The power that enters each branch, or each of these, at its from end and its to end."""
        at_from, at_to = branch_flows_mva(self.grid, self.voltage_pu, self.problem.step, among)
        idle = (self.problem.lost("branches", among) | np.isnan(at_from)) & self.solved[:, None]
        return np.where(idle, 0, at_from), np.where(idle, 0, at_to)

    def scheduled(self) -> Self:
        """The same state, with what the units have picked up after an outage as their schedule."""
        if not len(self.problem.laid_out[1].pickup_unit):
            return self
        output_mw = np.where(self.solved[:, None], self.unit_p_mw(), self.problem.unit_p_mw())
        problem = self.problem.with_outputs(output_mw)
        return replace(
            self, problem=problem, slack_pu=0 * self.slack_pu, pickup_pu=0 * self.pickup_pu
        )

    def for_kernels(self) -> data.Solved:
        return data.Solved(
            voltage=plain(self.voltage_pu, np.complex128).view(np.float64),
            control=plain(self.control, np.int8),
            q_control=plain(self.q_control_pu, np.float64),
            q_member=plain(self.q_member_pu, np.float64),
            slack=plain(self.slack_pu, np.float64),
            pickup=plain(self.pickup_pu, np.float64),
            absorbed=plain(self.absorbed_pu[:, None], np.float64),
        )

    def _reference_generation_mw(self) -> Iterator[tuple[int, Floats]]:
        """What each reference bus's units make. The kernels report only the total slack."""
        grid, (at_from, at_to) = self.grid, self.branch_flows_mva()
        changes, fixed_mw = self.problem.laid_out[2], load_parts(grid)[0].whole.real
        linked_mw, load_mw = grid.link_injection_mva().real, self.points.load_mw.astype(float)
        lost_mw = np.zeros_like(load_mw)
        for k in np.flatnonzero(grid.buses.is_reference[changes.bus]):
            outage = np.searchsorted(changes.bus_start, k, side="right") - 1
            bus, cases = changes.bus[k], self.problem.outage_of_case == outage
            scaling_mw = load_mw[cases, bus] - fixed_mw[bus]
            load_mw[cases, bus] -= (1 - changes.load_kept[k].real) * scaling_mw
            lost_mw[cases, bus] = changes.injection[k].real * BASE_MVA
        vm_pu = np.nan_to_num(self.vm_pu)
        taken_mw = drawn_mva(grid, load_mw, self.points.load_mvar, vm_pu).real
        shunt_mw = grid.buses.shunt_mw * ~self.problem.lost("bus_shunts")
        taken_mw = taken_mw + shunt_mw * vm_pu**2 + lost_mw - linked_mw
        for bus in np.flatnonzero(grid.buses.is_reference).tolist():
            sent = at_from[:, grid.branches.from_bus == bus], at_to[:, grid.branches.to_bus == bus]
            yield bus, np.hstack(sent).real.sum(axis=1) + taken_mw[:, bus]


def branch_flows_mva(
    grid: Grid, voltage_pu: Complexes, step: Integers, among: Integers | slice = slice(None)
) -> tuple[Complexes, Complexes]:
    """For each row of bus voltages and steps, the power into each branch at its two ends."""
    branches, taps = grid.branches[among], grid.taps
    v_from, v_to = voltage_pu[:, branches.from_bus], voltage_pu[:, branches.to_bus]
    at_from, at_to = _flows_mva(branches.admittances(), v_from, v_to)
    if len(taps):
        steps, tap = Steps.of(grid), grid.tap_of_branch()[among]
        at = np.flatnonzero(tap >= 0)
        y = steps.branches.admittances()[steps.rows(step)[:, tap[at]]]
        at_from[:, at], at_to[:, at] = _flows_mva(y, v_from[:, at], v_to[:, at])
    return at_from, at_to


def _flows_mva(
    admittance_pu: Complexes, v_from: Complexes, v_to: Complexes
) -> tuple[Complexes, Complexes]:
    y = admittance_pu * BASE_MVA
    return (
        v_from * (y[..., 0, 0] * v_from + y[..., 0, 1] * v_to).conj(),
        v_to * (y[..., 1, 0] * v_from + y[..., 1, 1] * v_to).conj(),
    )


def loading_percent(flows_mva: tuple[Complexes, Complexes], rating_mva: Floats) -> Floats:
    """The higher flow of a branch's two ends over its rating, or NaN if it has none."""
    higher_mva = np.maximum(*map(np.abs, flows_mva))
    return higher_mva * np.where(np.isfinite(rating_mva), 100 / rating_mva, np.nan)


def slack_shares(grid: Grid, online: Flags) -> Floats:
    """For each row of units that are online, the fraction of its island's slack that each takes."""
    weight, island = online * grid.slack_weight_mw(), island_of_bus(grid)[grid.units.bus]
    for label in np.unique(island):
        total = weight.compress(island == label, axis=1).sum(axis=1, keepdims=True)
        np.divide(weight, np.maximum(total, 1e-9), out=weight, where=island == label)
    return weight


def _share_mvar(
    pool: Integers, regulating: Flags, low: Floats, high: Floats, pool_mvar: Floats
) -> Floats:
    """Put the regulators of a pool, such as the units of a bus, at one fraction of their ranges.

    Where a range is open-ended, each unit starts from its output nearest zero instead, and those
    that have no limit in the direction needed take the rest. Past the pool's total range, which
    only a bus without limits reaches, the excess is shared by range, or equally if there is none.
    """
    by_pool = np.argsort(pool, kind="stable")
    _, first, of_regulator = np.unique(pool[by_pool], return_index=True, return_inverse=True)
    of_regulator = of_regulator[np.argsort(by_pool)]

    def pooled(values: Floats) -> Floats:
        return np.add.reduceat(values.take(by_pool, axis=1), first, axis=1).take(
            of_regulator, axis=1
        )

    open_ended = pooled(np.isinf(high - low).astype(float)) > 0
    start = np.where(open_ended, np.clip(0.0, low, high), low)
    rest = pool_mvar.take(pool, axis=1) - pooled(start)
    room = np.where(open_ended & (rest < 0), start - low, high - start)
    endless = np.isinf(room)
    room = np.where(pooled(endless.astype(float)) > 0, endless, room)
    room = np.where(pooled(room) > 0, room, regulating)
    return start + rest * room / np.maximum(pooled(room), 1e-300)
