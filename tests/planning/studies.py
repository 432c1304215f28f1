"""Small studies, written as the files that a planner would have."""

import numpy as np
import pandas as pd
import tomli_w

from gridlab.grid.assemble import assemble
from gridlab.grid.case import Case
from gridlab.grid.write import write_case
from tests.year.small import bus, line, plant, unit

TIME = pd.date_range("2030-03-04", periods=48, freq="h", name="time")
LEVELS = np.round(0.7 + 0.3 * np.sin(np.arange(48) * np.pi / 12.3) ** 2, 4)
WIND = np.round(np.random.default_rng(0).uniform(0, 1, 48), 3)  # of its capacity
QUICK = {
    "scan": {"targets": ["load_margin"]},
    "reduction": {"pretraining_epochs": 1, "supervised_epochs": 2, "representatives": 6},
}


def write_study(folder, case, *, suffix=".m", load=None, available=None, **sections):
    """By default every load follows `LEVELS`. Series map a column's heading to its MW."""
    folder.mkdir(parents=True, exist_ok=True)
    case.buses[0].is_reference = True
    grid = assemble(case)
    write_case(grid, folder / f"case{suffix}")
    loaded = grid.buses[grid.buses.load_mw != 0]
    load = load or dict(zip(loaded.number, np.outer(loaded.load_mw, LEVELS), strict=True))
    pd.DataFrame(load, TIME[: len(next(iter(load.values())))]).to_csv(folder / "load.csv")
    year = {"load": "load.csv", "load_by": "bus"}
    if available:
        pd.DataFrame(available, TIME).to_csv(folder / "available.csv")
        year["available"] = {"file": "available.csv", "unit": "mw"}
    study = {"grid": {"file": f"case{suffix}"}, "year": year, **QUICK}
    for name, own in sections.items():
        study[name] = study.get(name, {}) | own if isinstance(own, dict) else own
    (folder / "study.toml").write_text(tomli_w.dumps(study), encoding="utf-8")
    return folder / "study.toml"


def sources(at=1, **more):
    """Two units that always run, each with the reserve for the other."""
    limits = {"q_min_mvar": -2000.0, "q_max_mvar": 2000.0, "p_min_mw": 1.0, "p_mw": 50.0} | more
    return [unit(f"{name}{at}", at, 2000.0, **limits) for name in ("east", "west")]


def ring():
    """Five buses with a wind farm, a reactor and a radial unit, which some outages overload."""
    buses = [bus(1), bus(2, 120.0, load_mvar=40.0), bus(3, 150.0, load_mvar=50.0, area="2")]
    buses += [bus(4, 60.0, load_mvar=10.0, shunt_mvar=-20.0, area="2"), bus(5, area="2")]
    ends = {"a": (1, 2), "b": (2, 3), "c": (3, 4), "d": (4, 1), "e": (1, 3), "spur": (3, 5)}
    ratings = {"rating_mva": 170.0, "emergency_rating_mva": 204.0}
    branches = [line(*pair, 0.09, 0.01, name=name, **ratings) for name, pair in ends.items()]
    small = {"q_min_mvar": -20.0, "q_max_mvar": 30.0, "p_min_mw": 10.0, "p_mw": 30.0}
    units = [*sources(), unit("peaker", 5, 40.0, 60.0, **small), plant("farm", 4, 80.0)]
    return Case(name="ring", buses=buses, branches=branches, units=units)


def feeder(load_mw=100.0, x=0.02, rating_mva=np.inf, emergency_mva=np.nan, **load):
    """Two lossless circuits from the sources at bus 1 to a load at bus 2."""
    ratings = {"rating_mva": rating_mva, "emergency_rating_mva": emergency_mva}
    circuits = [line(1, 2, x, name=name, **ratings) for name in ("one", "two")]
    buses = [bus(1), bus(2, load_mw, area="2", **load)]
    return Case(name="feeder", buses=buses, branches=circuits, units=sources())


# So that bus 1 stays at 1 p.u. whatever fails.
FIXED = {"voltage_schedules": "case", "must_run": ["east1", "west1"]}
