"""The linear network that the plants feed, factorised once for an operating point.

Loads are admittances in it, and so is each machine's internal impedance. A port is a bus whose
voltage a model reads.
"""

from functools import cached_property, lru_cache

import numpy as np
from scipy.sparse import coo_array, csc_array, csr_array, diags_array, tril, triu
from scipy.sparse.csgraph import breadth_first_order, connected_components
from scipy.sparse.linalg import splu

from gridlab.dynamics.kernels.data import Program, Sums
from gridlab.grid.model import Complexes, Flags, Floats, Grid, Integers

_CACHE_BYTES = 128e6


Terms = list[tuple[int, complex]]


class ReducedNetwork:
    """Gives the kernel a `program` from the ports' currents to the voltages."""

    def __init__(self, admittance: csc_array, port_bus: Integers) -> None:
        self.port_bus = port_bus
        self._factors = factors = splu(
            admittance,
            permc_spec="MMD_AT_PLUS_A",
            diag_pivot_thresh=0.01,
            options={"SymmetricMode": True},
        )
        self.buses = buses = admittance.shape[0]

        # One bus at a time, so that its impedances do not depend on which others are asked for.
        @lru_cache(maxsize=int(_CACHE_BYTES / (32 * buses)))
        def solve(bus: int, transposed: bool) -> Complexes:
            current = np.zeros(buses, dtype=complex)
            current[bus] = 1
            return factors.solve(current, "T" if transposed else "N")

        self._solve = solve

    def program(self, watched: Integers) -> Program:
        """A term of a dense sum costs less than one of a substitution, which waits for others."""
        is_dense = len(self.port_bus) ** 2 <= 1.5 * self._factors.nnz
        return self._reduced(watched) if is_dense else self._substitutions(watched)

    def impedances(self, ends: Integers) -> tuple[Complexes, Complexes]:
        """For pairs of buses, their rows and their columns of Z, each by pair, bus and end."""
        buses, at = np.unique(ends, return_inverse=True)
        rows, columns = (
            np.array([self._solve(bus, transposed) for bus in buses.tolist()])[
                at.reshape(ends.shape)
            ]
            for transposed in (True, False)
        )
        return rows.swapaxes(1, 2), columns.swapaxes(1, 2)

    def impedances_of(self, seen: Complexes) -> tuple[Complexes, Complexes]:
        """The same, for one pair of weighted sums of the bus voltages."""
        return self._factors.solve(seen.T, "T"), self._factors.solve(seen.conj().T)

    def _reduced(self, watched: Integers) -> Program:
        """V = Z I, with the ports' columns of Z."""
        ports = len(self.port_bus)
        columns = np.array([self._solve(bus, False) for bus in self.port_bus.tolist()]).T

        def sums(buses: Integers, first: int) -> Sums:
            return Sums(
                target=np.arange(first, first + len(buses), dtype=np.uint32),
                first_term=np.arange(0, len(buses) * ports + 1, ports, dtype=np.uint32),
                source=np.tile(np.arange(ports, dtype=np.uint32), len(buses)),
                weight=columns[buses].ravel(),
            )

        to_ports, to_watched = sums(self.port_bus, ports), sums(watched, 2 * ports)
        return Program(to_ports, to_watched, to_watched.target, ports, 2 * ports + len(watched))

    def _substitutions(self, watched: Integers) -> Program:
        """Forward and back through the factors, skipping what no port feeds and nothing needs."""
        factors, ports = self._factors, len(self.port_bus)
        lower = csr_array(-tril(factors.L, -1))
        per_pivot = 1 / factors.U.diagonal()
        upper = csr_array(-diags_array(per_pivot) @ triu(factors.U, 1))
        fed = {int(factors.perm_r[bus]): port for port, bus in enumerate(self.port_bus)}
        node = 2 * ports + np.arange(self.buses)
        node[factors.perm_c[self.port_bus]] = ports + np.arange(ports)

        forward: list[tuple[int, Terms]] = []
        reached = set()
        for i in range(self.buses):
            terms = [(fed[i], 1 + 0j)] if i in fed else []
            terms += [(node[j], weight) for j, weight in _row(lower, i) if j in reached]
            if terms:
                reached.add(i)
                forward.append((node[i], terms))
        found: set[int] = set()

        def back(buses: Integers) -> list[tuple[int, Terms]]:
            needed = set(factors.perm_c[buses].tolist()) - found
            sums = []
            for i in range(self.buses):
                if i in needed:
                    later = _row(upper, i)
                    needed.update(j for j, _ in later if j not in found)
                    own = [(node[i], per_pivot[i])] if i in reached else []
                    sums.append((node[i], own + [(node[j], weight) for j, weight in later]))
            found.update(needed)
            return sums[::-1]

        return Program(
            to_ports=_sums(forward + back(self.port_bus)),
            to_watched=_sums(back(watched)),
            watched_node=node[factors.perm_c[watched]].astype(np.uint32),
            ports=ports,
            nodes=2 * ports + self.buses,
        )


class Connections:
    """Which buses the closed branches join. Operating points with the same ones share this."""

    def __init__(self, buses: int, ends: Integers, closed: Flags) -> None:
        self.buses, self.ends, self.closed = buses, ends, closed
        self._sides: dict[int, Flags] = {}
        self._is_bridge = np.append(np.full(len(ends), np.nan), 0.0)  # the last is for no branch

    @staticmethod
    def of(grid: Grid, closed: Flags) -> "Connections":
        ends = np.stack([grid.branches.from_bus, grid.branches.to_bus], axis=1).astype(np.int64)
        return _shared(len(grid.buses), ends.tobytes(), closed.tobytes())

    def without(self, branch: int) -> "Connections":
        closed = self.closed & (np.arange(len(self.closed)) != branch)
        return _shared(self.buses, self.ends.tobytes(), closed.tobytes())

    @cached_property
    def island(self) -> Integers:
        return connected_components(self._graph(self.closed), directed=False)[1]

    def beyond(self, branch: int) -> Flags:
        """The buses that go with a branch's to end when it opens; none if the ends stay joined."""
        if branch not in self._sides:
            others = self.closed & (np.arange(len(self.closed)) != branch)
            island = connected_components(self._graph(others), directed=False)[1]
            near, far = island[self.ends[branch]]
            self._sides[branch] = (island == far) & (near != far)
        return self._sides[branch]

    def is_bridge(self, branches: Integers) -> Flags:
        """Whether each has any buses `beyond` it."""
        for branch in branches[np.isnan(self._is_bridge[branches])].tolist():
            self._is_bridge[branch] = self.beyond(branch).any()
        return self._is_bridge[branches] == 1

    def unwrapped_angles(self, voltage: Complexes, shift_deg: Floats, root: int) -> Floats:
        """Bus angles that add up along the branches, less the transformers' vector groups."""
        vector_group = np.radians(np.where(shift_deg % 30 == 0, shift_deg, 0.0))
        shift = {}
        for branch in np.flatnonzero(self.closed & (vector_group != 0)):
            one, other = self.ends[branch].tolist()
            shift[one, other], shift[other, one] = vector_group[branch], -vector_group[branch]
        order, parent = breadth_first_order(self._joined, root, directed=False)
        wrapped, angle = np.angle(voltage).tolist(), [0.0] * self.buses
        for bus, before in zip(order[1:].tolist(), parent[order[1:]].tolist(), strict=True):
            across = wrapped[bus] - wrapped[before] + shift.get((before, bus), 0.0)
            angle[bus] = angle[before] + (across + np.pi) % (2 * np.pi) - np.pi
        return np.array(angle)

    @cached_property
    def _joined(self) -> coo_array:
        return self._graph(self.closed).tocsr()

    def _graph(self, closed: Flags) -> coo_array:
        one, other = self.ends[closed].T
        return coo_array((np.ones(len(one)), (one, other)), shape=(self.buses, self.buses))


@lru_cache(maxsize=8)
def _shared(buses: int, ends: bytes, closed: bytes) -> Connections:
    pairs = np.frombuffer(ends, dtype=np.int64).reshape(-1, 2)
    return Connections(buses, pairs, np.frombuffer(closed, dtype=bool))


def _sums(sums: list[tuple[int, Terms]]) -> Sums:
    return Sums(
        target=np.array([target for target, _ in sums], dtype=np.uint32),
        first_term=np.cumsum([0, *(len(terms) for _, terms in sums)]).astype(np.uint32),
        source=np.array([j for _, terms in sums for j, _ in terms], dtype=np.uint32),
        weight=np.array([weight for _, terms in sums for _, weight in terms], dtype=complex),
    )


def _row(matrix: csr_array, i: int) -> Terms:
    span = slice(matrix.indptr[i], matrix.indptr[i + 1])
    return list(zip(matrix.indices[span].tolist(), matrix.data[span].tolist(), strict=True))
