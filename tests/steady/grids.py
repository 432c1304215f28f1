"""Small grids for the solver's tests: made to order, or at random from a seed."""

from dataclasses import replace

import numpy as np

from gridlab.grid.model import Branches, Buses, Grid, Links, Units
from gridlab.grid.points import OperatingPoints


def _table(kind, count, defaults, given):
    columns = {"name": [f"{kind.__name__} {k}" for k in range(count)], **defaults, **given}
    arrays = {name: np.broadcast_to(value, count).copy() for name, value in columns.items()}
    for name, default in defaults.items():
        if not isinstance(default, str):
            arrays[name] = arrays[name].astype(np.asarray(default).dtype)
    return kind(**arrays)


def tuples(*rows):
    return np.fromiter(map(tuple, rows), object)


def make_buses(count, **given):
    defaults = {
        "number": 1 + np.arange(count),
        "area": "a",
        "zone": "1",
        "base_kv": 230.0,
        "is_reference": np.arange(count) == 0,
        **dict.fromkeys(["load_mw", "load_mvar", "shunt_mw", "shunt_mvar", "va_deg"], 0.0),
        **dict.fromkeys(["vm_setpoint_pu", "vm_pu"], 1.0),
        **dict.fromkeys(["x", "y"], np.nan),
    }
    return _table(Buses, count, defaults, given)


def make_branches(from_bus=(), to_bus=(), impedance_pu=(), **given):
    defaults = {
        "circuit": "1",
        "in_service": True,
        "tap_ratio": 1.0,
        "shift_deg": 0.0,
        "rating_mva": np.inf,
        "emergency_rating_mva": np.nan,
        **dict.fromkeys(["from_bus", "to_bus"], 0),
        **dict.fromkeys(["impedance_pu", "from_shunt_pu", "to_shunt_pu"], 0j),
    }
    given |= {"from_bus": from_bus, "to_bus": to_bus, "impedance_pu": impedance_pu}
    return _table(Branches, len(from_bus), defaults, given)


def make_units(bus, **given):
    defaults = {
        "bus": 0,
        "machine_id": "1",
        "kind": "thermal",
        "p_max_mw": 100.0,
        "q_min_mvar": -np.inf,
        "q_max_mvar": np.inf,
        "base_mva": 100.0,
        "cost_per_mwh": np.nan,
        "regulated_bus": np.array(bus, dtype=int),
        "source_impedance_pu": complex(np.nan, np.nan),
        "step_up_impedance_pu": 0j,
        **dict.fromkeys(["q_weight", "step_up_ratio", "efficiency"], 1.0),
        **dict.fromkeys(["cost_p_mw", "cost_per_h"], tuples(())),
        **dict.fromkeys(["start_cost", "min_up_h", "min_down_h", "storage_mwh"], 0.0),
        **dict.fromkeys(["ramp_mw_per_h", "daily_mwh", "weekly_mwh"], np.inf),
        **dict.fromkeys(["curve_p_mw", "curve_q_min_mvar", "curve_q_max_mvar"], tuples(())),
        **dict.fromkeys(["online", "available", "regulates", "dispatchable"], True),
        **dict.fromkeys(["p_mw", "q_mvar", "p_min_mw"], 0.0),
        **dict.fromkeys(["cost_p_mw", "cost_per_h"], tuples(())),
        **dict.fromkeys(["start_cost", "min_up_h", "min_down_h", "storage_mwh"], 0.0),
        **dict.fromkeys(["ramp_mw_per_h", "daily_mwh", "weekly_mwh"], np.inf),
        "efficiency": 1.0,
    }
    return _table(Units, len(bus), defaults, {"bus": bus, **given})


def make_links(from_bus=(), to_bus=(), **given):
    defaults = {"from_bus": 0, "to_bus": 0, "from_injection_mva": 0j, "to_injection_mva": 0j}
    return _table(Links, len(from_bus), defaults, {"from_bus": from_bus, "to_bus": to_bus, **given})


def make_grid(buses, branches, units, links=None):
    return Grid(
        name="test", buses=buses, branches=branches, units=units, links=links or make_links()
    )


def two_buses(load_mw=100.0, load_mvar=0.0, impedance_pu=0.2j):
    """An unlimited source at 1 p.u. that feeds one load."""
    buses = make_buses(2, load_mw=[0, load_mw], load_mvar=[0, load_mvar])
    return make_grid(buses, make_branches([0], [1], [impedance_pu]), make_units([0], p_mw=load_mw))


def random_grid(seed, *, most_buses=12):
    """A meshed grid with spurs, and some of everything that the model has.

    The areas are "a" and "b". Each has load and a dispatchable unit, and the unit at each
    reference bus regulates.
    """
    rng = np.random.default_rng(seed)
    count = int(rng.integers(5, most_buses + 1))

    def some(size, chance, values):
        return np.where(rng.random(size) < chance, values, 0)

    references = 2 if rng.random() < 0.3 else 1
    load_mw = np.where(
        np.arange(count) >= count - 2, 30.0, some(count, 0.7, 70 * rng.random(count))
    )
    buses = make_buses(
        count,
        area=np.where(np.arange(count) % 2, "b", "a"),
        is_reference=np.arange(count) < references,
        load_mw=load_mw,
        load_mvar=load_mw * rng.uniform(-0.1, 0.5, count),
        shunt_mw=some(count, 0.2, rng.uniform(0, 5, count)),
        shunt_mvar=some(count, 0.3, rng.uniform(-15, 25, count)),
        vm_setpoint_pu=rng.uniform(0.99, 1.05, count),
        va_deg=rng.choice([0.0, 30.0, -170.0]) + np.where(np.arange(count) == 1, 1.5, 0.0),
    )

    ends = [(rng.integers(bus), bus) for bus in range(1, count)]
    ends += [rng.choice(count, 2, replace=False) for _ in range(count // 2)]
    size = len(ends)
    charging = 0.5j * rng.uniform(0, 0.06, size)
    branches = make_branches(
        *np.transpose(ends),
        rng.uniform(0.03, 0.2, size) * (1j + rng.uniform(0, 0.3, size)),
        in_service=(np.arange(size) < size - 1) | (rng.random() < 0.7),
        from_shunt_pu=charging + some(size, 0.1, 0.002 - 0.01j),
        to_shunt_pu=charging,
        tap_ratio=1 + some(size, 0.3, rng.uniform(-0.04, 0.04, size)),
        shift_deg=some(size, 0.15, rng.uniform(-6, 6, size)),
    )

    at = np.append([0, 1], rng.integers(count, size=count // 2 + 2))
    size = len(at)
    essential = np.arange(size) < 2
    q_range = np.where(essential, rng.uniform(60, 200, size), 10 ** rng.uniform(-1, 2, size))
    online = essential | (rng.random(size) < 0.85)
    p_mw = rng.uniform(0.2, 1, size)
    p_mw *= load_mw.sum() / p_mw[online].sum()
    units = make_units(
        at,
        online=online,
        regulates=essential | (rng.random(size) < 0.8),
        dispatchable=essential | (rng.random(size) < 0.7),
        p_mw=p_mw,
        p_max_mw=p_mw * rng.uniform(1.1, 4, size),
        q_mvar=rng.uniform(-5, 10, size),
        q_min_mvar=-q_range * rng.uniform(-0.2 * ~essential, 0.8) - some(size, 0.08, np.inf),
        q_max_mvar=q_range + some(size, 0.08, np.inf),
    )

    links = make_links()
    if rng.random() < 0.4:
        one, other = rng.choice(count, 2, replace=False)
        links = make_links([one], [other], from_injection_mva=-20 - 6j, to_injection_mva=19 - 5j)
    grid = make_grid(buses, branches, units, links)
    return with_series_capacitor(grid, rng.uniform(0.2, 0.6)) if rng.random() < 0.3 else grid


def _appended(table, more):
    columns = {name: np.append(old, getattr(more, name)) for name, old in vars(table).items()}
    return type(table)(**columns)


def with_series_capacitor(grid, compensation):
    """Add a compensated line between the first and the last bus, with a new bus in its middle."""
    middle = len(grid.buses)
    bus = make_buses(1, number=middle + 1, is_reference=False, va_deg=grid.buses.va_deg[0])
    line = make_branches([0, middle], [middle, middle - 1], [0.02 + 0.3j, -0.3j * compensation])
    return replace(grid, buses=_appended(grid.buses, bus), branches=_appended(grid.branches, line))


def random_points(grid, count, seed=0):
    """The case with its load, schedule, shunts, set-points and commitment varied."""
    rng = np.random.default_rng(seed)
    case = OperatingPoints.of_case(grid)[np.zeros(count, dtype=int)]
    level = rng.uniform(0.4, 1.4, (count, 1))
    load = level * rng.uniform(0.8, 1.2, case.load_mw.shape)
    stays = (rng.random(case.unit_online.shape) < 0.85) | (np.arange(len(grid.units)) < 2)
    return OperatingPoints(
        load_mw=case.load_mw * load,
        load_mvar=case.load_mvar * load,
        shunt_mvar=case.shunt_mvar * rng.integers(2, size=load.shape),
        vm_setpoint_pu=case.vm_setpoint_pu + rng.uniform(-0.01, 0.01, load.shape),
        unit_online=case.unit_online & stays,
        unit_p_mw=case.unit_p_mw * level,
        step=case.step,
    )


def cancelling_grid(circuits=1):
    """Without an idle spur, its last branches, the series admittances at bus 0 add up to zero."""
    load_mw = np.array([0, 0, 0, 80, 0])
    buses = make_buses(5, is_reference=[0, 1, 0, 0, 0], load_mw=load_mw, load_mvar=load_mw / 4)
    impedances = [0.125j, -0.125j, 0.02 + 0.2j, 0.02 + 0.2j, 0.02 + 0.4j] + circuits * [0.3j]
    ends = [(0, 1), (0, 2), (1, 3), (2, 3), (1, 2)] + circuits * [(0, 4)]
    return make_grid(
        buses, make_branches(*np.transpose(ends), impedances), make_units([1], p_mw=80)
    )
