"""How voltages answer Mvar, in a network of reactances whose buses are held more or less firmly.

Each question has its own outage and its own held buses, so the network is reduced afresh for each,
a bus at a time, by the star-mesh transformation.
"""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from gridlab.compiled import kernel
from gridlab.grid.model import BASE_MVA, Floats, Grid, Integers
from gridlab.grid.outages import Outage
from gridlab.year.linear import LinearNetwork, sum_by

LEAK_PU = 1e-3  # to earth at every bus, so that one that nothing holds has an answer too


class _Mesh(NamedTuple):
    """Buses are in the order in which they are removed. A bus's links lead to later ones."""

    first_link: Integers  # by bus
    far_bus: Integers  # by link
    joined: Integers  # for each pair of a bus's links in turn, the link between their far ends


class VoltageSensitivity:
    def __init__(self, grid: Grid, network: LinearNetwork) -> None:
        branches = grid.branches
        self._place = network.elimination_place
        self._order = np.argsort(self._place)
        ends = np.sort(
            self._place[np.stack([branches.from_bus, branches.to_bus])], axis=0
        ).T.tolist()
        later = [set[int]() for _ in self._order]
        for near, far in ends:
            later[near].add(far)
        for near, far_buses in enumerate(later):
            far_buses.discard(near)
            if far_buses:
                later[min(far_buses)] |= far_buses
        pairs = [(near, far) for near, far_buses in enumerate(later) for far in sorted(far_buses)]
        link = {pair: k for k, pair in enumerate(pairs)}
        joined = [link[pair] for far_buses in later for pair in combinations(sorted(far_buses), 2)]
        self._mesh = _Mesh(
            first_link=np.cumsum([0, *map(len, later)]),
            far_bus=np.array([far for _, far in pairs], dtype=np.int64),
            joined=np.array(joined, dtype=np.int64),
        )
        self._link = np.array([link.get(tuple(pair), len(link)) for pair in ends], dtype=np.int64)
        self._own_pu = branches.in_service / np.abs(network.reactance_pu)
        self._links_pu = sum_by(self._link, self._own_pu, len(link) + 1)

    def rises_pu(self, mvar: Floats, stiffness_pu: Floats, outages: Sequence[Outage]) -> Floats:
        """How far the voltages rise, with a row for each outage.

        By symmetry, this is also how a weighted sum of voltages answers a Mvar at each bus.
        """
        links_pu = np.tile(self._links_pu, (len(outages), 1))
        row = np.repeat(np.arange(len(outages)), [len(outage.branches) for outage in outages])
        opened = np.array([k for outage in outages for k in outage.branches], dtype=np.int64)
        np.subtract.at(links_pu, (row, self._link[opened]), self._own_pu[opened])
        rises = (mvar / BASE_MVA).take(self._order, axis=1)
        _reduce(self._mesh, links_pu, stiffness_pu.take(self._order, axis=1) + LEAK_PU, rises)
        return rises.take(self._place, axis=1)


@kernel
def _reduce(mesh: _Mesh, links_pu: Floats, earths_pu: Floats, injections: Floats) -> None:
    """Turn each row of injections into its voltages. The other tables are used up."""
    first, far = mesh.first_link, mesh.far_bus
    for row in range(len(injections)):
        link, earth, value, pair = links_pu[row], earths_pu[row], injections[row], 0
        for bus in range(len(value)):
            total = earth[bus]
            for k in range(first[bus], first[bus + 1]):
                total += link[k]
            for k in range(first[bus], first[bus + 1]):
                link[k] /= total
                earth[far[k]] += link[k] * earth[bus]
                value[far[k]] += link[k] * value[bus]
                for other in range(k + 1, first[bus + 1]):
                    link[mesh.joined[pair]] += link[k] * link[other]
                    pair += 1
            value[bus] /= total
        for bus in range(len(value) - 1, -1, -1):
            for k in range(first[bus], first[bus + 1]):
                value[bus] += link[k] * value[far[k]]
