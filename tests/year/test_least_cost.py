"""The economic policy's cost, against a mixed-integer programme and a published solution."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import Bounds, LinearConstraint, milp

from gridlab.study import load_study
from gridlab.year.operate import operate
from gridlab.year.prepare import prepare
from gridlab.year.settings import OperationSettings
from tests.year.small import pair, run, too_short, unit

HOURS = 24
HEADROOM = 0.005  # of the load, which the policy keeps for its losses


def random_fleet(rng):
    """From large, cheap and slow to small, dear and quick. Each costs a + b P an hour."""
    units = []
    for k, size_mw in enumerate([200, 150, 150, 100, 80, 60, 40, 40]):
        least_mw, slope = size_mw * rng.uniform(0.2, 0.5), (12 + 5 * k) * rng.uniform(0.85, 1.15)
        ends_mw = np.array([least_mw, size_mw])
        per_h = slope * (ends_mw + size_mw * rng.uniform(0.05, 0.2))
        up, down = rng.integers(1, max(2, 8 - k), 2)
        more = {"cost_p_mw": tuple(ends_mw), "cost_per_h": tuple(per_h), "p_min_mw": least_mw}
        more |= {"min_up_h": up, "min_down_h": down, "start_cost": size_mw * rng.uniform(5, 30)}
        units.append(unit(f"g{k}", 1, size_mw, per_h[1] / size_mw, **more))
    return units


def prices(units):
    """Of being online, of each MW, and of a start."""
    slope = np.array([np.diff(u.cost_per_h)[0] / np.diff(u.cost_p_mw)[0] for u in units])
    idle = [u.cost_per_h[0] for u in units] - slope * [u.p_min_mw for u in units]
    return idle, slope, np.array([u.start_cost for u in units])


def least_cost(units, load_mw):
    """Rajan and Takriti's formulation. A unit may be running already in the first hour."""
    on, mw, start, stop = np.arange(4 * HOURS * len(units)).reshape(4, HOURS, -1)
    price, rows = np.zeros(4 * on.size), []
    price[on], price[mw], price[start[1:]] = prices(units)

    def row(low, high, *terms):
        factors = np.zeros(len(price))
        for columns, factor in terms:
            factors[columns] += factor
        rows.append((factors, low, high))

    for t in range(HOURS):
        row(load_mw[t], load_mw[t], (mw[t], 1))
        row((1 + HEADROOM) * load_mw[t], np.inf, (on[t], [u.p_max_mw for u in units]))
        for k, u in enumerate(units):
            row(0, np.inf, (mw[t, k], 1), (on[t, k], -u.p_min_mw))
            row(-np.inf, 0, (mw[t, k], 1), (on[t, k], -u.p_max_mw))
            row(0, 0, (on[t, k], 1), (on[:t, k][-1:], -1), (start[t, k], -1), (stop[t, k], 1))
            row(-np.inf, 0, (start[: t + 1, k][-u.min_up_h :], 1), (on[t, k], -1))
            row(-np.inf, 1, (stop[: t + 1, k][-u.min_down_h :], 1), (on[t, k], 1))
    upper, whole = np.ones(len(price)), np.zeros(len(price))
    upper[mw], whole[on] = np.inf, 1
    constraints = LinearConstraint(*map(np.array, zip(*rows, strict=True)))
    options = {"mip_rel_gap": 1e-3}
    return milp(
        price, constraints=constraints, bounds=Bounds(0, upper), integrality=whole, options=options
    ).fun


def starts(online):
    return online[1:] & ~online[:-1]


def test_a_day_costs_within_two_per_cent_of_its_optimum():
    gaps = []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        units = random_fleet(rng)
        load_mw = 480 - 190 * np.cos(np.arange(HOURS) * np.pi / 12) + rng.normal(0, 25, HOURS)
        points = run(pair(1, *units), load_mw)[1].points
        online, p_mw = points.unit_online, points.unit_p_mw

        np.testing.assert_allclose(p_mw.sum(axis=1), load_mw, atol=0.01)
        for u, column, mw in zip(units, online.T, p_mw.T, strict=True):
            assert not too_short(column, u.min_up_h, u.min_down_h)
            assert (mw[column] >= u.p_min_mw - 1e-6).all() and mw.max() <= u.p_max_mw + 1e-6
        amounts = zip((online, p_mw, starts(online)), prices(units), strict=True)
        cost = sum((amount @ price).sum() for amount, price in amounts)
        gaps.append(cost / least_cost(units, load_mw) - 1)
    assert np.mean(gaps) < 0.01 and max(gaps) < 0.02, np.round(gaps, 4)


def fuel_and_starts(gen, online, p_mw):
    """By gen.csv's heat rates, with every start cold."""
    total = 0.0
    for name, g in gen.iterrows():
        mw = g["PMax MW"] * np.array([g[f"Output_pct_{k}"] for k in range(4)])
        rates = [g["HR_avg_0"], *(g[f"HR_incr_{k}"] for k in (1, 2, 3))]
        mmbtu = np.cumsum(np.diff(mw, prepend=0) * rates) / 1000
        on = online[name].to_numpy()
        burnt = np.interp(p_mw[name][on], mw, mmbtu).sum()
        burnt += starts(on).sum() * g["Start Heat Cold MBTU"]
        total += burnt * g["Fuel Price $/MMBTU"] + g["VOM"] * p_mw[name].sum()
    return total


@pytest.fixture(scope="module")
def july(shared):
    """The thermal units, and their commitment and outputs from PLEXOS and from gridlab."""
    folder = shared("data/rts-gmlc")
    gen = pd.read_csv(folder / "RTS_Data/SourceData/gen.csv", index_col=0)
    online, p_mw = (
        pd.read_csv(folder / f"plexos/{name}.csv", index_col=0, parse_dates=True)
        for name in ("commitment", "generation")
    )
    study, options = load_study("rts-gmlc", data=folder), OperationSettings(security="none")
    series = study.series[study.series.time.get_indexer(p_mw.index)]
    grid = prepare(study.grid, series, options)
    points = operate(grid, series, options).points
    ours = [
        pd.DataFrame(t, series.time, grid.units.name)
        for t in (points.unit_online, points.unit_p_mw)
    ]
    return gen[gen["Fuel"].isin(["Oil", "Coal", "NG", "Nuclear"])], (online > 0, p_mw), ours


def test_rts_gmlc_s_july_costs_within_four_per_cent_of_plexos(july):
    gen, plexos, ours = july
    assert fuel_and_starts(gen, *ours) == pytest.approx(fuel_and_starts(gen, *plexos), rel=0.04)


def test_rts_gmlc_s_july_keeps_its_minimum_times_and_ramps(july):
    gen, _, (online, p_mw) = july
    for name, g in gen.iterrows():
        assert not too_short(online[name], g["Min Up Time Hr"], g["Min Down Time Hr"]), name
        above_mw = p_mw[name] - g["PMin MW"] * online[name]
        assert above_mw.min() > -1e-6, name
        assert above_mw.diff().abs().max() <= 60 * g["Ramp Rate MW/Min"] + 1e-6, name
