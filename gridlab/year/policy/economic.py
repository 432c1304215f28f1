"""The economic policy: units are committed and dispatched by cost, with the year's chronology."""

import numpy as np

from gridlab.grid.model import Flags, Floats, UnitKind
from gridlab.year.costs import MEDIAN_PRICE, MeritOrder
from gridlab.year.fleet import TOLERANCE_MW, energy_limited
from gridlab.year.policy.commitment import Commitment, Demand, Fleet
from gridlab.year.policy.outlook import Outlook
from gridlab.year.policy.runs import least_hours, stretches
from gridlab.year.policy.weeks import Supply, keep_ramps, use_energy
from gridlab.year.reserve import reserve_for_loss_mw

FIRST_LOSS_SHARE = 0.02  # of the load, until there are flows to estimate losses from
LOSS_ERROR_SHARE = 0.005  # of the load: headroom for what the AC losses may add
PRICE_STEP = 1.15  # between one pass over the units and the next
NEEDED_PRICES = MEDIAN_PRICE * np.array([3.0, 10.0, 100.0, 100.0])  # above the dearest unit
RESERVE_PRICES = MEDIAN_PRICE * np.array([0.1, 0.2, 0.4, 0.8, 2.0, 10.0])
RAMP_ROUNDS = 6


class Economic:
    """Commits and dispatches when it is made. `reserved` then adds the units for the reserve."""

    def __init__(self, outlook: Outlook) -> None:
        grid, offers = outlook.grid, outlook.offers
        self._outlook, self._merit, self._units = outlook, MeritOrder.of(grid), grid.units
        self._demand_mw = outlook.demand_mw + FIRST_LOSS_SHARE * np.abs(outlook.load_mw)
        share = outlook.settings.spinning_reserve + LOSS_ERROR_SHARE
        self._reserve_mw = share * np.abs(outlook.load_mw) + TOLERANCE_MW

        self.lower_mw, self.upper_mw = offers.lower_mw.copy(), offers.upper_mw.copy()
        self.online, self.may_run = offers.online.copy(), offers.online | offers.startable
        self._limited = energy_limited(grid.units, outlook.series, outlook.settings)
        self._use_energy()
        self._must = self.online.copy()

        members = [np.flatnonzero(i.units & grid.units.dispatchable) for i in outlook.islands]
        self._members = [m[np.argsort(self._rank()[m])] for m in members]
        self._commitments = [Commitment(self._fleet(m), len(self.online)) for m in self._members]
        prices = self._merit.average_price[grid.units.dispatchable]
        steps = np.ceil(np.log(np.maximum(prices, 10.0)) / np.log(PRICE_STEP))
        rising = PRICE_STEP ** np.unique([steps, steps + 1, steps + 2])
        self._needed = prices.max() + NEEDED_PRICES
        self.online = self._committed(self._must, [(p, 0.0) for p in (*rising, self._needed[0])])
        self._demand_mw = outlook.demand_mw + outlook.losses_mw(self._dispatched())
        self._follow_ramps()

    def reserved(self) -> Flags:
        """The commitment with the units added that cover the largest loss."""
        offers, needed = self._outlook.offers, float(self._needed[-1])
        capacity_mw = offers.capacity_mw * self.may_run
        for k, island in enumerate(self._outlook.islands):
            loss_mw = reserve_for_loss_mw(
                capacity_mw * island.units,
                self.online & island.units,
                self.p_mw * island.units,
                self.lower_mw,
                self.upper_mw,
            )
            self._reserve_mw[:, k] = np.maximum(self._reserve_mw[:, k], loss_mw)
        return self._committed(self.online, [(needed, price) for price in RESERVE_PRICES])

    def _use_energy(self) -> None:
        """Fix the outputs of stores and of units with a budget, against average prices."""
        units, series, limited = self._units, self._outlook.series, self._limited
        if not limited.any():
            return
        stores = limited & (units.storage_mwh > 0)
        inflow_mw = np.zeros_like(self.upper_mw)
        inflow_mw[:, series.available_units] = np.maximum(series.available_mw, 0.0)
        firm = self.online & ~(limited & ~units.dispatchable)
        lower_mw, upper_mw = self.lower_mw * firm, self.upper_mw.copy()
        charging_mw = np.minimum(units.p_min_mw, 0.0) * (units.kind == UnitKind.STORAGE)
        lower_mw[:, stores], upper_mw[:, stores] = charging_mw[stores], units.p_max_mw[stores]
        averages = MeritOrder.of(self._outlook.grid, curves=False)
        for k, island in enumerate(self._outlook.islands):
            if (own := limited & island.units).any():
                supply = self._supply(k, lower_mw, upper_mw)
                p_mw = use_energy(units, averages, series.time, supply, own, inflow_mw[:, own])
                least_mw = np.maximum(units.p_min_mw[own], 0.0)
                runs = (np.abs(p_mw) > TOLERANCE_MW) & (np.abs(p_mw) >= least_mw - TOLERANCE_MW)
                self.upper_mw[:, own] = self.lower_mw[:, own] = p_mw * runs
                self.online[:, own] = runs | firm[:, own]
                self.may_run[:, own] &= least_mw == 0  # it can spin with no load
                self.may_run[:, own] |= runs

    def _follow_ramps(self) -> None:
        """Dispatch. Where the ramps cannot follow the load, commit more and try again."""
        units, outlook = self._units, self._outlook
        slow = units.ramp_mw_per_h < units.p_max_mw - np.maximum(units.p_min_mw, 0.0) - TOLERANCE_MW
        slow &= units.dispatchable & ~self._limited
        prices = [(price, price) for price in self._needed[1:]]
        self.online = self._committed(self._must, prices)
        if self._keep_a_slack():
            self.online = self._committed(self._must, prices)
        for _ in range(RAMP_ROUNDS):
            if not (lacking := self._dispatch_on_ramps(slow, firm=True) > TOLERANCE_MW).any():
                break
            # With outputs short of the load, their headroom includes what is lacking.
            own_mw = (outlook.offers.capacity_mw * self.online - self.p_mw) * units.dispatchable
            more_mw = lacking * np.transpose([one.of_units(own_mw) for one in outlook.islands])
            self._reserve_mw, before = np.maximum(self._reserve_mw, more_mw), self.online
            self.online = self._committed(self._must, prices)
            if (self.online == before).all():
                break
        if lacking.any():
            self._dispatch_on_ramps(slow, firm=False)
        self._leave_room(slow)

    def _keep_a_slack(self) -> bool:
        """In an island with no dispatchable unit online, the one with the least minimum runs."""
        added = np.zeros_like(self._must)
        for members in self._members:
            may = self.may_run[:, members]
            rows = np.flatnonzero(may.any(axis=1) & ~self.online[:, members].any(axis=1))
            least_mw = np.where(may[rows], np.maximum(self.lower_mw[rows][:, members], 0), np.inf)
            added[rows, members[least_mw.argmin(axis=1)]] = True
        self._must |= added
        return bool(added.any())

    def _dispatch_on_ramps(self, slow: Flags, *, firm: bool) -> Floats:
        """Returns the MW that are lacking, by hour and island."""
        lower_mw, upper_mw = self.lower_mw * self.online, self.upper_mw * self.online
        lacking_mw, time = np.zeros_like(self._reserve_mw), self._outlook.series.time
        for k, island in enumerate(self._outlook.islands):
            if (own := slow & island.units).any():
                market = self._units, self._merit, time, self._supply(k, lower_mw, upper_mw)
                p_mw, lacking_mw[:, k] = keep_ramps(*market, own, firm=firm)
                lower_mw[:, own] = upper_mw[:, own] = p_mw
        self.p_mw = self._dispatched(lower_mw, upper_mw)
        return lacking_mw

    def _leave_room(self, slow: Flags) -> None:
        """Each hour may use half of what is left of its ramps, and may spill a stored inflow."""
        floor_mw = np.maximum(self.lower_mw[:, slow], 0.0)
        above_mw = self.p_mw[:, slow] - floor_mw * self.online[:, slow]
        room_mw = np.full((2, len(above_mw) + 1, slow.sum()), np.inf)
        for part in stretches(self._outlook.series.time):
            rise_mw, ramp_mw = np.diff(above_mw[part], axis=0), self._units.ramp_mw_per_h[slow]
            room_mw[:, part.start + 1 : part.stop] = ramp_mw - rise_mw, ramp_mw + rise_mw
        rise, fall = np.maximum(room_mw, 0.0) / 2
        for limit_mw, change_mw in (
            (self.lower_mw, -np.minimum(fall[:-1], rise[1:])),
            (self.upper_mw, np.minimum(rise[:-1], fall[1:])),
        ):
            offers = self._outlook.offers
            within = offers.lower_mw[:, slow], offers.upper_mw[:, slow]
            limit_mw[:, slow] = np.clip(floor_mw + above_mw + change_mw, *within)
        spills = self._limited & (self._units.kind != UnitKind.STORAGE)
        least_mw = np.maximum(self._units.p_min_mw[spills], 0.0)
        self.lower_mw[:, spills] = np.minimum(least_mw, self.upper_mw[:, spills])

    def _dispatched(self, lower_mw: Floats | None = None, upper_mw: Floats | None = None) -> Floats:
        lower_mw = self.lower_mw * self.online if lower_mw is None else lower_mw
        upper_mw = self.upper_mw * self.online if upper_mw is None else upper_mw
        p_mw = np.zeros_like(lower_mw)
        for k in range(len(self._outlook.islands)):
            supply = self._supply(k, lower_mw, upper_mw)
            for rows in self._outlook.blocks():
                part = supply[rows]
                p_mw[rows] += self._merit.fill(part.lower_mw, part.upper_mw, part.demand_mw)
        return p_mw

    def _supply(self, island: int, lower_mw: Floats, upper_mw: Floats) -> Supply:
        if not (own := self._outlook.islands[island].units).all():
            lower_mw, upper_mw = lower_mw * own, upper_mw * own
        return Supply(demand_mw=self._demand_mw[:, island], lower_mw=lower_mw, upper_mw=upper_mw)

    def _committed(self, must: Flags, prices: list[tuple[float, float]]) -> Flags:
        """Improve each island's commitment at these prices of a shortage and of reserve."""
        online, time = must.copy(), self._outlook.series.time
        edges = np.array([0, *(part.stop for part in stretches(time))])
        capacity_mw = np.where(self._limited, self.upper_mw, self._outlook.offers.capacity_mw)
        for k, members in enumerate(self._members):
            others = np.flatnonzero(self._outlook.islands[k].units & ~self._units.dispatchable)
            least_mw = self.lower_mw.take(others, axis=1).sum(axis=1)
            demand = Demand(
                edges=edges,
                demand_mw=self._demand_mw[:, k] - least_mw,
                free_mw=self.upper_mw.take(others, axis=1).sum(axis=1) - least_mw,
                reserve_mw=self._reserve_mw[:, k].copy(),
                lower_mw=self.lower_mw.take(members, axis=1),
                upper_mw=self.upper_mw.take(members, axis=1),
                capacity_mw=capacity_mw.take(members, axis=1),
                must=must.take(members, axis=1),
                may=self.may_run.take(members, axis=1),
            )
            self._commitments[k].improve(demand, prices)
            online[:, members] = self._commitments[k].online
        return online

    def _rank(self) -> np.ndarray:
        """By average price, and then by size and name: positions in the file must not count."""
        units = self._units
        return np.argsort(np.lexsort((units.name, -units.p_max_mw, self._merit.average_price)))

    def _fleet(self, members: np.ndarray) -> Fleet:
        merit, (up, down) = self._merit, least_hours(self._units)
        blocks = np.flatnonzero(np.isin(merit.unit, members))
        order = np.argsort(members)
        unit = order[np.searchsorted(members[order], merit.unit[blocks])]
        own_block = np.argsort(unit, kind="stable")
        return Fleet(
            average_price=merit.average_price[members],
            floor_price=(merit.floor_price * ~self._limited)[members],
            start_price=merit.start_price[members],
            least_up=up[members],
            least_down=down[members],
            first_block=np.searchsorted(unit[own_block], np.arange(len(members) + 1)),
            own_block=own_block,
            block_unit=unit,
            block_low_mw=merit.low_mw[blocks],
            block_high_mw=merit.high_mw[blocks],
            block_price=merit.price[blocks],
        )
