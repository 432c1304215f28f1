"""Networks that vote. Each may leave some lines out of its training, so that they are new to it."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from gridlab.reduction.runtime import one_thread
from gridlab.tsa.cases import Cases
from gridlab.tsa.cnn_lstm import CnnLstm
from gridlab.tsa.machine_set import MachineSet
from gridlab.tsa.network import Network, unpack

NETWORKS: Mapping[str, type[Network]] = {kind.name: kind for kind in (MachineSet, CnnLstm)}


def network_from_files(files: Mapping[str, bytes]) -> Network:
    about = json.loads(files["network.json"])
    network = NETWORKS[about["network"]].seeded(about["inertia_mws"], 0)
    network.load_state_dict(unpack(files["network.safetensors"])["network"])
    return network.eval()


@dataclass(frozen=True)
class Ensemble:
    members: Sequence[Network]
    left_out: Sequence[Sequence[str]]  # for each member, lines that it has never trained on

    def __call__(self, values: Tensor, duration_s: Tensor) -> tuple[Tensor, Tensor]:
        """The log odds of stable and the margin in seconds, differentiable in the values."""
        log_odds, margin_s = self.votes(self.members[0].prepare(values, duration_s)).mean(1)
        return log_odds, margin_s

    def votes(self, inputs: Tensor) -> Tensor:
        """Log odds and margin, by member and case."""
        read = [member.read(member.features(inputs)) for member in self.members]
        return torch.stack([torch.stack(each) for each in zip(*read, strict=True)])

    def log_odds(self, cases: Cases) -> NDArray[np.float32]:
        first = self.members[0]
        with one_thread():
            parts = [self.votes(first.prepare(*part))[0] for part in first.in_parts(cases)]
            return torch.cat(parts, dim=1).numpy().mean(axis=0)

    @property
    def leaves_out_lines(self) -> bool:
        return any(map(len, self.left_out))

    def log_odds_left_out(self, cases: Cases) -> NDArray[np.float32]:
        """Each case as the member that never saw its line scores it; NaN if all have seen it."""
        found = np.full(len(cases), np.nan, dtype=np.float32)
        for member, lines in zip(self.members, self.left_out, strict=True):
            rows = np.isin(cases.line, lines)
            found[rows] = Ensemble([member], [lines]).log_odds(cases[rows])
        return found
