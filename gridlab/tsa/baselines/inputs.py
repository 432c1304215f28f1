"""Cases as rows of numbers, for methods that take a table."""

import numpy as np
import torch

from gridlab.reduction.runtime import one_thread
from gridlab.tsa.baselines.kmm import Matrix
from gridlab.tsa.cases import Cases
from gridlab.tsa.cnn_lstm import scaled_over_time
from gridlab.tsa.network import Network


def measured(cases: Cases) -> Matrix:
    """Every value as it is, and zero where missing."""
    return np.nan_to_num(cases.values).reshape(len(cases), -1)


def scaled(cases: Cases) -> Matrix:
    """Every value as the paper's network takes it."""
    return scaled_over_time(torch.from_numpy(cases.values)).flatten(1).numpy()


def extracted(network: Network, cases: Cases) -> Matrix:
    """The network's features."""
    with one_thread():
        parts = [network.features(network.prepare(*part)) for part in network.in_parts(cases)]
        return torch.cat(parts).numpy()


def spreads(cases: Cases) -> Matrix:
    """The least, the most and their difference over the machines, at each instant.

    They are of each quantity, of its change since before the fault, and of its latest step.
    """
    values = cases.values
    series = np.concatenate([values, values[:, 1:] - values[:, :1], np.diff(values, axis=1)], 1)
    least, most = np.fmin.reduce(series, axis=2), np.fmax.reduce(series, axis=2)
    return np.stack([least, most, most - least], axis=-1).reshape(len(cases), -1)


def last_angle_spread(cases: Cases, *, since_start: bool) -> Matrix:
    """The largest difference between two machines' angles, or between their swings."""
    angle_deg = cases.values[..., 0]
    last_deg = angle_deg[:, -1] - (angle_deg[:, 0] if since_start else 0)
    return (np.fmax.reduce(last_deg, axis=1) - np.fmin.reduce(last_deg, axis=1))[:, None]
