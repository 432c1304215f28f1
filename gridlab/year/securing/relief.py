"""Actions on MW: each hour's limits on flows and reserve, and the dispatch that meets them."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from gridlab.grid.model import Floats, Integers
from gridlab.steady.solution import Solution
from gridlab.year.costs import MEDIAN_PRICE
from gridlab.year.hours import Hours
from gridlab.year.reserve import LOSS_ALLOWANCE
from gridlab.year.securing.breaches import AIM, INTACT_CASE, Breach, Kind, Subject
from gridlab.year.securing.judge import LOSSES_JUDGED
from gridlab.year.securing.orders import Orders
from gridlab.year.securing.plant import Plant
from gridlab.year.securing.redispatch import LEAST_MW, Limits, Redispatcher
from gridlab.year.securing.system import System
from gridlab.year.transfers import TransferLimit

# Of each MW beyond a limit. A unit is moved if its factor on a flow makes that the cheaper.
OVERLOAD_PRICE = 30 * MEDIAN_PRICE
CUT_PRICE = 5 * MEDIAN_PRICE  # of a flow that is only suspected of pulling a voltage down
RELIEF_PRICE = 2 * MEDIAN_PRICE  # of an overload that cannot be cured
UNCOVERED_PRICE = 30 * MEDIAN_PRICE
CURE_PRICES = 30  # times the first, where all that counts is whether there is a cure
CLEARLY_OVER = 1.03  # for a flow that is only estimated
FLOW_KEPT = 0.8  # of a flow that is cut for a voltage's sake
BLIND_FLOW_KEPT = 0.6  # where not even the best support has a solution
LEAST_FACTOR = 0.05  # MW of such a flow that some unit must take off for each MW that it moves
GATES_AT_ONCE = 30  # relieving the worst overloads relieves many of the others

Rows = tuple[Floats, Floats, Floats, Floats]  # the fields of `Limits`


@dataclass(kw_only=True)
class HourLimits:
    """By gate."""

    rated_mw: dict[int, float]
    cut_mw: dict[int, tuple[float, Subject]] = field(default_factory=dict)  # and what for
    out_of_reach: set[int] = field(default_factory=set)  # of the last dispatch
    more_reserve_mw: float = 0.0


class Relief:
    """It changes the outputs of `hours`. Each action says whether it found anything to do."""

    def __init__(
        self,
        system: System,
        hours: Hours,
        plant: Plant,
        orders: Orders,
        is_chased: Callable[[int, Subject], bool],
    ) -> None:
        self._system, self._hours, self._plant, self._is_chased = system, hours, plant, is_chased
        self._branches_by_name, self._units_by_name = map(
            np.argsort, (system.grid.branches.name, system.grid.units.name)
        )
        self._overload_price = OVERLOAD_PRICE * (CURE_PRICES if orders.at_any_price else 1)
        self._scheduled_mw = hours.points.unit_p_mw.copy()
        self._redispatcher = Redispatcher(system, hours.offers, plant)
        self._usual_mw = {system.gates.number(*pair): mw for pair, mw in orders.gates.items()}
        self._flows_mw = np.zeros((len(hours), len(system.grid.branches)))
        self._judged_mw = self._scheduled_mw.copy()  # the outputs that those flows go with
        self.limits = [HourLimits(rated_mw=dict(self._usual_mw)) for _ in range(len(hours))]
        self.moved = np.zeros(self._scheduled_mw.shape, dtype=bool)
        self._eased: set[int] = set()  # hours in which something has been given up
        self._transfers = {hour: own for hour, own in enumerate(orders.transfers) if own}
        plant.changed[list(self._transfers)] = True

    def note_flows(self, rows: Integers, solution: Solution) -> None:
        """They are the DC model's where there is no solution."""
        at_from, at_to = solution.branch_flows_mva()
        points, lost = self._hours.points, rows[~self._hours.solved[rows]]
        self._flows_mw[rows], self._judged_mw[rows] = (
            (at_from - at_to).real / 2,
            points.unit_p_mw[rows],
        )
        network = self._system.network
        self._flows_mw[lost] = network.balanced_flows_mw(
            points.unit_p_mw[lost], points.load_mw[lost]
        )

    def foresee(self) -> None:
        """Before any outage is solved, act on the usual gates that are clearly overloaded."""
        gates, pairs = np.array(list(self._usual_mw)), self._system.gates.pairs
        limit_mw = np.array([self._system.rating_mva(*pairs[gate]) for gate in gates])
        for hour in np.flatnonzero(~self._plant.changed).tolist() if len(gates) else ():
            flow_mw, _ = self._system.gates.linearised(gates, *self._state(hour))
            self._plant.changed[hour] = (np.abs(flow_mw) > CLEARLY_OVER * limit_mw).any()

    def hold(self, breach: Breach) -> bool:
        """Set an overloaded gate's limit from the AC flow. Its Mvar take part of the rating."""
        limits, system = self.limits[breach.hour], self._system
        gate, rating_mva = (
            system.gates.number(breach.case, breach.element),
            system.rating_mva(breach.case),
        )
        if gate in limits.out_of_reach:
            return False
        flow_mw = abs(system.gates.linearised(np.array([gate]), *self._state(breach.hour))[0][0])
        flow_mva, aim_mva = rating_mva[breach.element] * np.array([breach.value / 100, AIM])
        cut_mw = (flow_mva - aim_mva) * min(max(flow_mva / max(flow_mw, 1e-9), 1.0), 2.0)
        limits.rated_mw[gate], self._plant.changed[breach.hour] = max(flow_mw - cut_mw, 0.0), True
        return True

    def hold_estimates(self, breach: Breach) -> bool:
        """With no AC flows to go by, hold the estimated ones to their ratings."""
        rating_mva = AIM * self._system.rating_mva(breach.case)
        loading = np.round(np.abs(self._after_mw(breach)) / rating_mva, 9)
        over = _largest(loading, self._branches_by_name)[:GATES_AT_ONCE]
        return self._cut(breach, over[loading[over] > CLEARLY_OVER], rating_mva)

    def cut_flows(self, breach: Breach, sag_pu: Floats | None) -> bool:
        """Those whose reactive losses weigh most. `sag_pu` is the weight of a Mvar at each bus."""
        branches, flows_mw = self._system.grid.branches, self._after_mw(breach)
        squares = flows_mw**2
        if sag_pu is not None:
            squares *= np.abs(sag_pu[branches.from_bus] + sag_pu[branches.to_bus])
        elif breach.case != INTACT_CASE:
            squares -= self._flows_mw[breach.hour] ** 2
        burden = np.round(np.abs(self._system.network.reactance_pu) * squares, 9)
        heavy = _largest(burden, self._branches_by_name)[:8]
        heavy = heavy[burden[heavy] > 0.3 * burden.max()]
        return self._cut(
            breach, heavy, (BLIND_FLOW_KEPT if sag_pu is None else FLOW_KEPT) * np.abs(flows_mw)
        )

    def add_reserve(self, breach: Breach) -> bool:
        hour, limits = breach.hour, self.limits[breach.hour]
        capacity_mw = self._hours.offers.capacity_mw[hour]
        curtailable = breach.element >= 0 and not capacity_mw[breach.element]
        if capacity_mw @ self._plant.idle[hour] < breach.value and not curtailable:
            return False
        if self.moved[hour].any() or breach.case != INTACT_CASE:  # it was aimed at already
            limits.more_reserve_mw += breach.value + 1.0
        self._plant.changed[hour] = True
        return True

    def add_capacity(self, breach: Breach) -> bool:
        plant = self._plant
        plant.changed[breach.hour] |= plant.idle[breach.hour].any()
        return plant.changed[breach.hour] or plant.start_regardless(breach.hour)

    def make_room(self, breach: Breach) -> bool:
        can_stop = bool(self._plant.stoppable[breach.hour].any())
        self._plant.changed[breach.hour] |= can_stop
        return can_stop

    def withdraw(self, hour: int, subject: Subject) -> None:
        """Drop what was done for a violation. An overload is still eased where that is cheap."""
        limits = self.limits[hour]
        kept = {gate: cut for gate, cut in limits.cut_mw.items() if cut[1] != subject}
        if len(kept) < len(limits.cut_mw) or subject.kind in (Kind.OVERLOAD, Kind.RESERVE):
            limits.cut_mw = kept
            limits.more_reserve_mw *= subject.kind != Kind.RESERVE
            self._plant.withdraw(hour, Redispatcher)
            self._plant.changed[hour] |= self.moved[hour].any()
            self._eased.add(hour)

    def forget(self, hour: int) -> None:
        self.limits[hour], self._plant.changed[hour] = HourLimits(rated_mw={}), True
        self._plant.withdraw(hour, Redispatcher)

    def redispatch(self, hour: int) -> None:
        hours, limits = self._hours, self.limits[hour]
        online, p_mw = hours.points.unit_online[hour], hours.points.unit_p_mw[hour]
        gates = np.array([*limits.rated_mw, *limits.cut_mw], dtype=np.int64)
        parts = [self._flow_rows(hour, gates), *self._reserve_rows(hour)]
        parts += map(self._transfer_row, self._transfers.get(hour, ()))
        by_output, by_capacity, most_mw, price = map(np.concatenate, zip(*parts, strict=True))
        rows = Limits(by_output=by_output, by_capacity=by_capacity, most_mw=most_mw, price=price)
        total_mw = np.array([p_mw @ island.units for island in self._system.judge.islands])
        total_mw += np.where(np.isnan(hours.slack_mw[hour]), 0.0, hours.slack_mw[hour])
        scheduled_mw = self._scheduled_mw[hour]
        p_mw[:], excess_mw = self._redispatcher.dispatch(hour, online, scheduled_mw, total_mw, rows)
        limits.out_of_reach = set(gates[excess_mw[: len(gates)] > LEAST_MW].tolist())
        self.moved[hour] = np.abs(p_mw - scheduled_mw) > LEAST_MW
        hours.slack_mw[hour], hours.curtailed[hour] = 0.0, True

    def _flow_rows(self, hour: int, gates: Integers) -> Rows:
        limits, pairs = self.limits[hour], self._system.gates.pairs
        limit_mw = np.array([*limits.rated_mw.values(), *(mw for mw, _ in limits.cut_mw.values())])
        price = np.where(
            np.arange(len(gates)) < len(limits.rated_mw), self._overload_price, CUT_PRICE
        )
        for k, gate in enumerate(limits.rated_mw if hour in self._eased else ()):
            case, branch = pairs[gate]
            if not self._is_chased(hour, Subject(case == INTACT_CASE, Kind.OVERLOAD, branch)):
                price[k] = RELIEF_PRICE
        flow_mw, factors = self._system.gates.linearised(gates, *self._state(hour))
        by_output = factors * np.where(flow_mw < -LEAST_MW, -1.0, 1.0)[:, None]
        most_mw = limit_mw - np.abs(flow_mw) + by_output @ self._judged_mw[hour]
        return by_output, np.zeros_like(by_output), most_mw, price

    def _transfer_row(self, limit: TransferLimit) -> Rows:
        by_output = limit.transfer.units[None].astype(float)
        return by_output, 0 * by_output, np.array([limit.most_mw]), np.array([self._overload_price])

    def _reserve_rows(self, hour: int) -> list[Rows]:
        """For each island's largest losses: its output and the others' must fit their capacity."""
        offers, points, parts = self._hours.offers, self._hours.points, []
        capacity_mw = offers.capacity_mw[hour]
        size_mw = np.maximum(capacity_mw, offers.upper_mw[hour]) * points.unit_online[hour]
        for island in self._system.judge.islands:
            own_mw = size_mw * (island.units & ~self._system.judge.sole)
            largest = _largest(own_mw, self._units_by_name)[:LOSSES_JUDGED].tolist()
            lost = [
                k
                for k in largest
                if own_mw[k] and self._is_chased(hour, Subject(True, Kind.RESERVE, k))
            ]
            by_output = np.tile(1.0 * (island.units & (capacity_mw > 0)), (len(lost), 1))
            by_capacity, rows = by_output.copy(), np.arange(len(lost))
            by_output[rows, lost], by_capacity[rows, lost] = 1.0, 0.0
            spare_mw = (LOSS_ALLOWANCE - 1) / 2 * np.abs(points.unit_p_mw[hour, lost])
            spare_mw += self.limits[hour].more_reserve_mw
            parts.append((by_output, by_capacity, -spare_mw, np.full(len(lost), UNCOVERED_PRICE)))
        return parts

    def _cut(self, breach: Breach, branches: Integers, limit_mw: Floats) -> bool:
        hour, limits, gates = breach.hour, self.limits[breach.hour], self._system.gates
        numbers = np.array(
            [gates.number(breach.case, k) for k in branches.tolist()], dtype=np.int64
        )
        offers, cuts = self._hours.offers, False
        movable = (offers.lower_mw[hour] < offers.upper_mw[hour]) | self._plant.idle[hour]
        factors = gates.linearised(numbers, *self._state(hour))[1][:, movable]
        for gate, branch, row in zip(numbers.tolist(), branches, factors, strict=True):
            if gate not in limits.out_of_reach and len(row) and np.ptp(row) >= LEAST_FACTOR:
                limits.cut_mw[gate] = limit_mw[branch], breach.subject
                self._plant.changed[hour] = cuts = True
        return cuts

    def _state(self, hour: int) -> tuple[Floats, np.ndarray, Floats]:
        return self._flows_mw[hour], self._hours.points.unit_online[hour], self._judged_mw[hour]

    def _after_mw(self, breach: Breach) -> Floats:
        return self._system.gates.after(breach.case, *self._state(breach.hour))


def _largest(values: Floats, by_name: Integers) -> Integers:
    """Positions, from the largest value down. Ties go by name."""
    return by_name[np.argsort(-values[by_name], kind="stable")]
