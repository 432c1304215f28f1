"""Minimum up and down times, against a plain count of runs and rests."""

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from gridlab.year.policy.runs import barred, days_of, lengthened, run_around, stretches
from tests.year.small import pair, too_short, unit

TIMES = st.sampled_from([1, 2, 3, 5, 8, 24, 48])


def units_with(up, down):
    return pair(1, unit("g", 1, 9, min_up_h=up, min_down_h=down)).units


def lawful_hours(rng, up, down, hours):
    spells = [[k % 2 == 0] * ((down, up)[k % 2 == 0] + rng.integers(30)) for k in range(hours)]
    return np.concatenate(spells)[rng.integers(40) :][:hours, None]


def test_a_gap_ends_a_stretch_and_a_day():
    time = pd.Timestamp("2030") + pd.to_timedelta([*range(30), *range(40, 45)], "h")
    assert stretches(time) == [slice(0, 30), slice(30, 35)]
    assert days_of(time).tolist() == [0] * 24 + [24] * 6 + [30] * 5


def test_a_change_of_the_clocks_is_no_gap():
    time = pd.date_range("2030-03-30", periods=72, freq="h", tz="Europe/Berlin")
    assert stretches(time) == [slice(0, 72)]


@settings(max_examples=100)
@given(st.lists(st.booleans(), min_size=1, max_size=60), TIMES, TIMES)
def test_lengthening_only_adds_hours_and_leaves_nothing_short(wanted, up, down):
    online, units = np.array(wanted)[:, None], units_with(up, down)
    found = lengthened(units, online, np.ones_like(online))
    assert (found >= online).all() and not too_short(found[:, 0], up, down)
    assert (lengthened(units, found, np.ones_like(online)) == found).all()


@settings(max_examples=200)
@given(st.integers(0, 10_000), TIMES, TIMES)
def test_runs_that_are_added_to_each_day_apart_leave_nothing_short(seed, up, down):
    rng, time = np.random.default_rng(seed), pd.date_range("2030", periods=110, freq="h")
    online = lawful_hours(rng, up, down, len(time))
    bar, column = barred(units_with(up, down), time, online)[:, 0], online[:, 0].copy()
    for hour in rng.integers(len(time), size=6):
        day = slice(hour // 24 * 24, hour // 24 * 24 + 24)
        if not column[hour]:
            run = run_around(column[day].tolist(), hour % 24, up, down)
            assert run.start <= hour % 24 < run.stop
            if not (bar & ~column)[day][run].any():
                column[day][run] = True
    assert not too_short(column, up, down)
