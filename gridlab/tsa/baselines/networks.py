"""A CNN alone and an LSTM alone, with the inputs and the head of the paper's network."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from gridlab.tsa.cases import INSTANTS, QUANTITIES
from gridlab.tsa.cnn_lstm import CHANNELS, UNITS, scaled_over_time
from gridlab.tsa.network import Network


class Cnn(Network):
    """It reads a case as a picture of instants by machines, with a channel for each quantity."""

    name = "cnn"
    width = INSTANTS * UNITS

    def __init__(self, inertia_mws: Mapping[str, float]) -> None:
        super().__init__(inertia_mws)
        self.extractor = nn.Sequential(
            _convolution(len(QUANTITIES), CHANNELS),
            _convolution(CHANNELS, 2 * CHANNELS),
            nn.MaxPool2d((2, 1)),
            nn.Flatten(),
            nn.Linear(INSTANTS * len(self.machines) * CHANNELS, self.width),
            nn.ReLU(),
        )
        self.head = _head(self.width)

    def prepare(self, values: Tensor, duration_s: Tensor) -> Tensor:
        return scaled_over_time(values)

    def features(self, inputs: Tensor) -> Tensor:
        pictures = inputs.permute(0, 3, 1, 2).contiguous(memory_format=torch.channels_last)
        return self.extractor(pictures)


class Lstm(Network):
    """Two bidirectional layers, which read all of an instant's measurements at once."""

    name = "lstm"
    width = INSTANTS * 2 * UNITS

    def __init__(self, inertia_mws: Mapping[str, float]) -> None:
        super().__init__(inertia_mws)
        each_instant = len(self.machines) * len(QUANTITIES)
        self.lstm = nn.LSTM(each_instant, UNITS, num_layers=2, bidirectional=True, batch_first=True)
        self.head = _head(self.width)

    def prepare(self, values: Tensor, duration_s: Tensor) -> Tensor:
        return scaled_over_time(values)

    def features(self, inputs: Tensor) -> Tensor:
        sequence, _ = self.lstm(inputs.flatten(2))
        return sequence.flatten(1)


def _convolution(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, padding=1), nn.BatchNorm2d(outputs), nn.ReLU()
    )


def _head(width: int) -> nn.Module:
    return nn.Sequential(nn.Linear(width, 64), nn.ReLU(), nn.Linear(64, 2))
