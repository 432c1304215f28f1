"""Each unit's part in a year, and what it offers in each hour."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gridlab.errors import InputError, found_in
from gridlab.grid.islands import island_of_bus
from gridlab.grid.model import Flags, Floats, Grid, Integers, Table, UnitKind, Units
from gridlab.grid.names import find_element
from gridlab.grid.points import OperatingPoints
from gridlab.year.series import Series, mvar_per_mw
from gridlab.year.settings import OperationSettings

# Every discrete decision leaves this much room, so that a tie is never settled by rounding.
TOLERANCE_MW = 1e-4
INVERTERS = (UnitKind.WIND, UnitKind.SOLAR)
WEATHER_DRIVEN = (*INVERTERS, UnitKind.ROOFTOP, UnitKind.CSP)
_CURVE_FIELDS = ("curve_p_mw", "curve_q_min_mvar", "curve_q_max_mvar")


@dataclass(frozen=True, kw_only=True)
class Offers(Table):
    """What the units can do, with a row per hour and a column per unit."""

    lower_mw: Floats  # while online
    upper_mw: Floats
    capacity_mw: Floats  # that a dispatchable unit reaches after an outage; zero for the others
    online: Flags  # whatever the commitment decides
    startable: Flags
    spillable: Flags  # goes below its lower limit when the load leaves no room for it

    def allowing(self, units: Units, points: OperatingPoints) -> Self:
        """With room for the outputs that stored energy has given some units in these hours."""
        p_mw, stored = points.unit_p_mw, points.unit_online & ~units.dispatchable
        return replace(
            self,
            lower_mw=np.where(stored, np.minimum(self.lower_mw, p_mw), self.lower_mw),
            upper_mw=np.where(stored, np.maximum(self.upper_mw, p_mw), self.upper_mw),
            online=self.online | stored,
        )


def policy_of(units: Units, series: Series, settings: OperationSettings) -> str:
    """One of case and economic, or given if the study has a dispatch of its own."""
    if len(series.dispatched_units):
        return "given"
    usual = "economic" if (units.cost_per_mwh > 0).any() else "case"
    return usual if settings.policy == "auto" else settings.policy


def security_of(series: Series, settings: OperationSettings) -> str:
    """What hours are secured against. The study's own dispatch is never secured."""
    return "none" if len(series.dispatched_units) else settings.security


def assign_roles(grid: Grid, series: Series, settings: OperationSettings) -> Units:
    """The units as the year uses them: which are dispatchable, and which regulate voltage."""
    units, kind = replace(grid.units, p_max_mw=_capacity_mw(grid, series)), grid.units.kind
    has_series = _among(len(units), series.available_units)
    is_given = _among(len(units), series.dispatched_units)
    anchored = units.online & (policy_of(units, series, settings) == "case")
    units = replace(
        units,
        p_min_mw=np.minimum(units.p_min_mw, np.where(anchored, units.p_mw, np.inf)),
        p_max_mw=np.maximum(units.p_max_mw, np.where(anchored, units.p_mw, -np.inf)),
    )

    hydro = kind == UnitKind.HYDRO
    renewable = np.isin(kind, WEATHER_DRIVEN) | (
        hydro & (has_series | (units.p_min_mw >= units.p_max_mw))
    )
    storage = kind == UnitKind.STORAGE
    peaking = storage & ~has_series & ~is_given & (settings.storage == "peaking")
    dispatchable = (
        (units.dispatchable & ~renewable & ~storage & (kind != UnitKind.CONDENSER)) | peaking
    ) & (units.p_max_mw > 0)
    shut = shut_by(settings, units)

    equipped = np.isin(kind, INVERTERS) & ~supports_voltage(units) & ~anchored
    equipped &= settings.inverter_power_factor < 1
    range_mvar = _rated_mw(units, series) * mvar_per_mw(settings.inverter_power_factor)
    no_curve = np.fromiter([()] * len(units), object)
    return replace(
        units,
        available=units.available & (is_given | ~shut),
        dispatchable=dispatchable,
        p_min_mw=np.where((renewable & (kind != UnitKind.CSP)) | peaking, 0.0, units.p_min_mw),
        regulates=units.regulates | equipped,
        q_weight=np.where(equipped & (units.q_weight == 0), 2 * range_mvar, units.q_weight),
        **{name: np.where(equipped, no_curve, vars(units)[name]) for name in _CURVE_FIELDS},
        q_min_mvar=np.where(equipped, -range_mvar, units.q_min_mvar),
        q_max_mvar=np.where(equipped, range_mvar, units.q_max_mvar),
    )


def shut_by(settings: OperationSettings, units: Units) -> Flags:
    """The units that the settings keep offline, unless the user's dispatch has them."""
    return ((units.kind == UnitKind.CONDENSER) & (settings.condensers == "offline")) | (
        (units.kind == UnitKind.CSP) & (settings.csp == "offline")
    )


def hourly_offers(
    grid: Grid, series: Series, settings: OperationSettings, load_mw: Floats
) -> Offers:
    """The offers of a grid whose units have been through `assign_roles`."""
    units, kind = grid.units, grid.units.kind
    has_series = _among(len(units), series.available_units)
    policy, forced = policy_of(units, series, settings), must_run(grid, settings)
    idle = (kind == UnitKind.STORAGE) & ~has_series & ~units.dispatchable & (policy != "case")
    case_mw = np.where((units.online | forced) & ~idle, units.p_mw, 0.0)
    base_load = (kind == UnitKind.NUCLEAR) & np.isfinite(units.p_max_mw)
    ranged = units.dispatchable | (base_load & (policy != "given"))

    at_full = ranged & (units.dispatchable | ~units.online | (policy != "case"))
    upper = np.tile(np.where(at_full, units.p_max_mw, case_mw), (len(series), 1))
    upper[:, series.available_units] = series.available_mw
    # A CSP plant's series is the sunshine on its field, which may be more than its turbine takes.
    capped = ranged | (kind == UnitKind.CSP)
    upper[:, capped] = np.minimum(upper[:, capped], units.p_max_mw[capped])

    curtailable = has_series | np.isin(kind, (*WEATHER_DRIVEN, UnitKind.HYDRO))
    curtailable &= ~((kind == UnitKind.HYDRO) & has_series & (settings.hydro == "must_take"))
    curtailable &= ~((kind == UnitKind.ROOFTOP) & (settings.rooftop == "must_take"))
    lower = np.where(capped, units.p_min_mw, np.where(curtailable, np.minimum(upper, 0.0), upper))

    stays = (units.online & ~idle) | forced | ((kind == UnitKind.CONDENSER) & (policy != "case"))
    unloaded = units.online & (units.p_mw == 0) & (policy == "case")  # and so there for its Mvar
    can_run = np.where(
        has_series | np.isin(kind, WEATHER_DRIVEN),
        ((upper != 0) | unloaded) & (upper >= lower),
        units.dispatchable | stays,
    )
    can_run &= units.available
    # An external grid is connected or not as the case says: nobody starts or stops it.
    can_run &= (kind != UnitKind.EXTERNAL) | stays | has_series
    startable = can_run & units.dispatchable & (kind != UnitKind.EXTERNAL)
    startable &= ~run_for_voltage(units, settings) & ~forced

    # Nothing can usefully exceed this, and it gives units with no limits finite ones.
    ample_mw = 2 * _row_sums(np.abs(load_mw)) + 2 * _row_sums(np.abs(upper[:, ~units.dispatchable]))
    ample_mw = np.maximum(ample_mw, 1.0)  # in an hour with no load
    lower = np.where(can_run, np.maximum(lower, -ample_mw[:, None]), 0.0)
    upper = np.where(can_run, np.minimum(upper, np.maximum(lower, 0.0) + ample_mw[:, None]), 0.0)
    offers = Offers(
        lower_mw=lower,
        upper_mw=upper,
        capacity_mw=upper * units.dispatchable,
        online=can_run & ~startable,
        startable=startable,
        spillable=(lower > 0) & ~ranged,
    )
    return _fix_given(units, series, offers) if policy == "given" else offers


@found_in("operation.must_run")
def must_run(grid: Grid, settings: OperationSettings) -> Flags:
    forced = np.zeros(len(grid.units), dtype=bool)
    for name in settings.must_run:
        table, position = find_element(grid, name)
        if table != "unit":
            raise InputError(f"{name!r} is a {table}, and not a unit.")
        forced[position] = True
    return forced


def energy_limited(units: Units, series: Series, settings: OperationSettings) -> Flags:
    """Storage, plants that store their series as an inflow, and units with an energy budget."""
    has_series = _among(len(units), series.available_units)
    battery = (units.kind == UnitKind.STORAGE) & ~has_series & (settings.storage == "scheduled")
    reservoir = np.isin(units.kind, (UnitKind.HYDRO, UnitKind.CSP)) & has_series
    budget = np.isfinite(units.daily_mwh) | np.isfinite(units.weekly_mwh)
    return (((battery | reservoir) & (units.storage_mwh > 0)) | budget) & units.available


def supports_voltage(units: Units) -> Flags:
    curved = units.curve_p_mw.astype(bool)
    has_range = np.where(
        curved,
        units.curve_q_max_mvar != units.curve_q_min_mvar,
        units.q_max_mvar > units.q_min_mvar,
    )
    return units.regulates & has_range


def run_for_voltage(units: Units, settings: OperationSettings) -> Flags:
    """Generators that a scheduled case runs at 0 MW, as the IEEE cases list their condensers."""
    unloaded = units.online & (units.p_mw == 0) & (units.p_min_mw == 0)
    generator = units.dispatchable & np.isin(units.kind, (UnitKind.THERMAL, UnitKind.HYDRO))
    applies = (units.p_mw > 0).any() and settings.condensers == "online"
    return unloaded & supports_voltage(units) & generator & applies


def _fix_given(units: Units, series: Series, offers: Offers) -> Offers:
    """Offers under the user's dispatch: only dispatchable units that it leaves out can move."""
    given = series.dispatched_units
    lower = np.where(units.dispatchable, offers.lower_mw, offers.upper_mw)
    upper = offers.upper_mw.copy()
    lower[:, given] = upper[:, given] = series.dispatch_mw

    has_series = _among(len(units), series.available_units)
    online = offers.online | (offers.startable & (units.online | has_series))
    # Zero MW means that a unit is off, unless it never makes any or is a tie to a neighbour.
    stays = (units.kind == UnitKind.CONDENSER) | (units.kind == UnitKind.EXTERNAL)
    at_zero = (offers.online & stays) | (units.online & units.available & series.online_at_zero)
    online[:, given] = (series.dispatch_mw != 0) | at_zero[:, given]
    never = np.zeros_like(online)
    return replace(
        offers, lower_mw=lower, upper_mw=upper, online=online, startable=never, spillable=never
    )


def _capacity_mw(grid: Grid, series: Series) -> Floats:
    """With no stated capacity, a small plant must not be asked to supply the whole grid.

    Only these stay unlimited: an external grid, in an island with none the reference bus's units,
    and a dispatchable unit that the case gives a cost.
    """
    units = grid.units
    external = units.kind == UnitKind.EXTERNAL
    island = island_of_bus(grid)[units.bus]
    tied = np.isin(island, island[external & units.online])
    swings = np.where(tied, external, grid.buses.is_reference[units.bus])
    priced = units.dispatchable & ~np.isnan(units.cost_per_mwh)
    unrated = np.isposinf(units.p_max_mw) & ~(external | swings | priced)
    return np.where(unrated, _rated_mw(units, series), units.p_max_mw)


def _rated_mw(units: Units, series: Series) -> Floats:
    """Capacity, or where the case states none, the most that the case or the year shows."""
    seen = np.maximum(units.p_mw, 0.0)
    np.maximum.at(seen, series.available_units, series.available_mw.max(axis=0, initial=0.0))
    np.maximum.at(seen, series.dispatched_units, series.dispatch_mw.max(axis=0, initial=0.0))
    return np.where(np.isfinite(units.p_max_mw) & (units.p_max_mw > 0), units.p_max_mw, seen)


def _among(count: int, positions: Integers) -> Flags:
    return np.isin(np.arange(count), positions)


def _row_sums(values: Floats) -> Floats:
    """Sums that are the same to the last bit however many rows there are."""
    return np.ascontiguousarray(values).sum(axis=1)
