"""From a recording's samples to the classifier's ten instants.

Before, during and after the fault are three separate curves. No value is drawn from a sample of
another, nor across a long gap.
"""

import numpy as np

from gridlab.dynamics.measurements import DURING, instants_s
from gridlab.grid.model import Flags, Floats
from gridlab.pmu.recording import (
    ANGLE,
    FREQUENCY,
    SAME_TIME_S,
    SLOWEST_PERIOD_S,
    Recording,
    known_mean,
)

LONGEST_GAP_S = 2 * SLOWEST_PERIOD_S  # one lost sample at the slowest rate
_REACH_S = SLOWEST_PERIOD_S + 0.005  # beyond a curve's last sample
_STEADY_S = 0.06  # to either side of the first instant
_JUMPING = np.array([k not in (ANGLE, FREQUENCY) for k in range(5)])


def at_instants(window: Recording, astride: Flags) -> Floats:
    """By instant, machine and quantity. Of the samples `astride` a jump, only the motion counts."""
    time_s, clearing_s = window.time_s, window.duration_s
    values = np.where(astride[:, None, None] & _JUMPING, np.nan, window.values)
    once = np.r_[True, np.diff(time_s) > 0]
    before, during, after = np.split(instants_s(np.array([clearing_s]))[0], [1, 1 + len(DURING)])
    curves = []
    for wanted_s, first_s, last_s in (
        (before, -np.inf, 0.0),
        (during, 0.0, clearing_s),
        (after, clearing_s, np.inf),
    ):
        rows = once & (time_s > first_s - SAME_TIME_S) & (time_s < last_s + SAME_TIME_S)
        # A lone sample stands for its neighbourhood, unless the rotors are moving.
        holds = np.broadcast_to(_JUMPING | (last_s == 0), values.shape[1:])
        channels = values[rows].reshape(-1, holds.size)
        curves.append(_along(time_s[rows], channels, wanted_s, holds.ravel()))
    found = np.concatenate(curves).reshape(-1, *values.shape[1:])

    # Before the fault only the angles' reference moves, so the others lose their noise in a mean.
    steady = values[np.abs(time_s - before[0]) <= _STEADY_S]
    count = np.isfinite(steady).sum(axis=0)
    averaged = (count > 1) & (np.arange(count.shape[1]) != ANGLE)
    found[0, averaged] = known_mean(steady)[averaged]
    return found


def _along(time_s: Floats, values: Floats, wanted_s: Floats, holds: Flags) -> Floats:
    """By the line through each channel's two samples that enclose the instant, or are nearest."""
    # Each channel's known samples come first, and then at least two that are infinitely late.
    values = np.vstack([values, np.full((2, values.shape[1]), np.nan)])
    known = np.isfinite(values)
    order = np.argsort(~known, axis=0, kind="stable")
    known_s = np.where(known, np.r_[time_s, 0, 0][:, None], np.inf)
    known_s, values = (np.take_along_axis(table, order, axis=0) for table in (known_s, values))

    at_s, channel = wanted_s[:, None], np.arange(values.shape[1])
    earlier = (known_s[:, None] <= at_s).sum(axis=0)
    left = np.clip(earlier - 1, 0, np.maximum(known.sum(axis=0) - 2, 0))
    (t0, t1), (y0, y1) = (table[[left, left + 1], channel] for table in (known_s, values))
    with np.errstate(invalid="ignore"):
        apart_s, line = t1 - t0, y0 + (y1 - y0) * (at_s - t0) / (t1 - t0)
    away_s = np.minimum(np.abs(at_s - t0), np.abs(at_s - t1))
    nearest = np.where(np.abs(at_s - t0) == away_s, y0, y1)

    enclosed = (t0 <= at_s) & (at_s <= t1)
    # Going far beyond two close samples would magnify their noise.
    near = enclosed | (away_s <= np.minimum(1.5 * apart_s, _REACH_S))
    return np.select(
        [
            away_s < SAME_TIME_S,
            near & (apart_s <= LONGEST_GAP_S),
            holds & np.isinf(t1) & (away_s <= _REACH_S),
        ],
        [nearest, line, nearest],
        np.nan,
    )
