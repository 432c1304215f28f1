"""Small grids and years for the tests of scheduling and securing."""

from itertools import groupby

import numpy as np
import pandas as pd

from gridlab.grid.assemble import assemble
from gridlab.grid.case import Branch, Bus, Case, Compensator, Link, Load, SwitchedShunt, Tap, Unit
from gridlab.grid.model import CompensatorKind, Regulated, UnitKind
from gridlab.steady.n1.listing import Contingencies, ListedOutage
from gridlab.year.operate import operate
from gridlab.year.prepare import prepare
from gridlab.year.series import Series, split_load
from gridlab.year.settings import OperationSettings


def grid_of(buses, branches, units, links=(), **more):
    """The first bus is the reference."""
    buses[0].is_reference = True
    return assemble(
        Case(name="small", buses=buses, branches=branches, units=units, links=list(links), **more)
    )


def bus(number, load_mw=0.0, **more):
    return Bus(number=number, load_mw=load_mw, base_kv=230.0, **more)


def line(start, end, x=0.02, r=0.0, **more):
    return Branch(from_bus=start, to_bus=end, impedance_pu=complex(r, x), **more)


def tap(regulated_bus, low, high, **more):
    """Position 0 has a ratio of 1, and each other adds 1.25%."""
    ratios = tuple(1 + 0.0125 * np.arange(-8, 9))
    bands = {"regulated_bus": regulated_bus, "low": low, "high": high}
    return Tap(first_position=-8, tap_ratio=ratios, **bands, **more)


def shifter(regulated_bus, low, high, most_deg=30.0):
    shifts = tuple(np.linspace(-most_deg, most_deg, 241))
    bands = {"regulated_bus": regulated_bus, "low": low, "high": high}
    return Tap(regulates=Regulated.MW, shift_deg=shifts, **bands)


def unit(name, at, p_max_mw, cost=10.0, kind=UnitKind.THERMAL, **more):
    return Unit(name=name, bus=at, p_max_mw=p_max_mw, cost_per_mwh=cost, kind=kind, **more)


def plant(name, at, p_max_mw, kind=UnitKind.WIND, **more):
    """A unit as cases list renewables: offline, with no reactive range."""
    idle = {"online": False, "regulates": False, "q_min_mvar": 0.0, "q_max_mvar": 0.0}
    return unit(name, at, p_max_mw, 0.0, kind, **idle | more)


def series_of(grid, levels, available=None, dispatch=None, hours=None):
    """Every load at `levels` times the case's. The others map a unit's name to its MW by hour."""

    def columns(table):
        table = table or {}
        mw = np.array(list(table.values()), dtype=float).reshape(len(table), len(levels)).T
        return pd.Index(grid.units.name).get_indexer(list(table)).astype(np.int64), mw

    available_units, available_mw = columns(available)
    dispatched_units, dispatch_mw = columns(dispatch)
    return Series(
        time=pd.Timestamp("2030") + pd.to_timedelta(hours or range(len(levels)), "h"),
        load_mw=np.array(levels, dtype=float)[:, None],
        load_column=np.zeros(len(grid.buses), dtype=np.int64),
        load_share=split_load(grid)[1].real,
        available_units=available_units,
        available_mw=available_mw,
        dispatched_units=dispatched_units,
        dispatch_mw=dispatch_mw,
    )


def pair(load_mw, *units, links=(), **tie):
    """The load is at bus 2."""
    return grid_of([bus(1), bus(2, load_mw)], [line(1, 2, **tie)], list(units), links)


def sources(at=1, cost=10.0, size_mw=1000):
    """Two units that always run, each with the reserve for the other."""
    return [unit(name, at, size_mw, cost, UnitKind.EXTERNAL) for name in ("east", "west")]


def far_end_pu(load_mva, x_pu, source_pu=1.0):
    """The upper root of V⁴ + (2QX − E²)V² + X²(P² + Q²) = 0."""
    drop = x_pu * load_mva / 100
    half = source_pu**2 / 2 - drop.imag
    return np.sqrt(half + np.sqrt(half**2 - abs(drop) ** 2))


def losing(*names, **more):
    """A list with the outage of each of these or, with none, of everything."""
    return Contingencies(listed=tuple(ListedOutage(elements=(name,)) for name in names), **more)


def run(grid, levels=(1.0,), available=None, dispatch=None, hours=None, lose=(), **settings):
    """The prepared grid and its operation, which is not secured unless asked."""
    series = series_of(grid, levels, available, dispatch, hours)
    settings = OperationSettings(**{"security": "none"} | settings)
    prepared = prepare(grid, series, settings)
    return prepared, operate(prepared, series, settings, losing(*lose))


def made(grid, operation, name):
    """A unit's scheduled MW in each hour."""
    return operation.points.unit_p_mw[:, grid.units.name == name][:, 0]


def runs(grid, operation, name):
    """A unit's hours as a text, such as 0110."""
    return "".join(
        str(int(on)) for on in operation.points.unit_online[:, grid.units.name == name].flat
    )


def taken(operation):
    """Each action and its element, apart from the losses."""
    actions = operation.actions[operation.actions.action != "losses"]
    return list(zip(actions.action, actions.element, strict=True))


def too_short(column, up, down):
    """How many runs and rests are under their minimum. The first and last may go on outside."""
    spells = [(on, len(list(hours))) for on, hours in groupby(column)][1:-1]
    return sum(length < (up if on else down) for on, length in spells)


def outputs(grid, operation, hour=0):
    """The scheduled MW of each online unit, by name."""
    online = operation.points.unit_online[hour]
    return dict(zip(grid.units.name[online], operation.points.unit_p_mw[hour, online], strict=True))


def random_year(
    seed, *, lossy=True, shuffle=None, hours=12, controls=False, islands=False, slow=False
):
    """Two identical stressed areas, full of ties: twin buses, twin lines and twin units.

    `shuffle` seeds another order of the same buses, branches and units. With `islands`, the
    tie between the areas is a DC link. `slow` units have start costs, minimum times and ramps.
    """
    rng = np.random.default_rng(seed)
    size = 5
    load = rng.choice([0.0, 60.0, 120.0], size) + np.eye(size)[-1] * 60
    shunt = rng.choice([0.0, 0.0, 40.0, -30.0], size)
    ends = [(int(rng.integers(k)), k) for k in range(1, size)] + [(0, size - 1)]
    reactance = rng.choice([0.05, 0.1, 0.25], len(ends))
    rating = rng.choice([60.0, 120.0, np.inf], len(ends))
    sites, costs = [0, *rng.integers(size, size=4).tolist()], rng.choice([10.0, 20.0, 45.0], 5)

    buses, branches, units = [], [line(10, 20, 0.1, rating_mva=80.0)], []
    for first, area in ((10, "a"), (20, "b")):
        for k in range(size):
            reactive = {"load_mvar": 0.35 * load[k], "shunt_mvar": shunt[k]}
            buses.append(bus(first + k, load[k], area=area, **reactive))
        for (i, j), x, mva in zip(ends, reactance, rating, strict=True):
            branches.append(line(first + i, first + j, x, 0.15 * x * lossy, rating_mva=mva))
        for k, (site, cost) in enumerate(zip(sites, costs, strict=True)):
            limits = {"p_min_mw": 30.0, "q_min_mvar": -30.0, "q_max_mvar": 60.0, "p_mw": 60.0}
            units.append(unit(f"{area}{k}", first + site, 150.0, cost, **limits))
        units.append(plant(f"{area} wind", first + 2, 300.0))
    buses[0].is_reference = True
    case = Case(name="twins", buses=buses, branches=branches, units=units)
    if islands:
        buses[size].is_reference, branches[0].in_service = True, False
        case.links.append(Link(10, 20, -31 + 0j, 30 + 0j))
    for first in (10, 20) if controls else ():
        _add_controls(case, first)
    levels, wind = rng.uniform(0.3, 1.3, hours), rng.choice([0.0, 100.0, 300.0], hours)
    if slow:
        _slow_down([one for one in units if one.kind == UnitKind.THERMAL], rng)
        levels = 0.75 + 0.35 * np.sin(np.arange(hours) * np.pi / 12 + rng.uniform(0, 7))
        wind = np.clip(100 + np.cumsum(rng.normal(0, 20, hours)), 0, 300)
    if shuffle is not None:
        for records in (buses, branches, units, case.switched_shunts, case.loads):
            np.random.default_rng(shuffle).shuffle(records)
    grid = assemble(case)
    return grid, series_of(grid, levels, {"a wind": wind, "b wind": wind})


def _slow_down(units, rng):
    for one in units:
        one.min_up_h, one.min_down_h = rng.choice([1.0, 3.0, 8.0], 2)
        one.start_cost, one.ramp_mw_per_h = rng.choice([0.0, 500.0]), rng.choice([40.0, np.inf])


def _add_controls(case, first):
    """One of each kind, in the area whose five buses are numbered from `first`."""
    town, plant_bus, section, works = range(first + 5, first + 9)
    case.buses += [bus(n, area=case.buses[first // 20 * 5].area) for n in range(town, works + 1)]
    case.branches += [
        line(first + 4, town, 0.1, tap=tap(town, 0.99, 1.01)),
        line(first + 1, first + 3, 0.2, circuit="P", tap=shifter(first + 1, -10, 10)),
        line(first + 1, plant_bus, 0.05),
        line(first, section, 0.0),
        line(first + 2, works, 0.1),
    ]
    parts = {"power_mva": 20 + 5j, "current_mva": 10 + 5j, "impedance_mva": 10 + 5j}
    case.loads += [Load(bus=town, **parts), Load(bus=works, power_mva=20 + 10j)]
    limits = {"q_min_mvar": -20.0, "q_max_mvar": 30.0, "p_mw": 20.0}
    case.units += [
        unit(f"remote {first}", plant_bus, 60.0, 15.0, regulated_bus=first + 1, **limits),
        unit(f"switched {first}", section, 60.0, 16.0, **limits),
    ]
    case.compensators.append(
        Compensator(
            bus=works, kind=CompensatorKind.SVC, vm_setpoint_pu=1.0, q_min_mvar=-10, q_max_mvar=15
        )
    )
    case.switched_shunts.append(
        SwitchedShunt(bus=first + 4, mvar=0, blocks_mvar=(-10, 10, 10, 10), low=0.98, high=1.02)
    )
