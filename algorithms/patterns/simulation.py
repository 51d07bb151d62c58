"""Graph simulation: the largest set of pairs (p, v) with equal labels in which every out-neighbour of p
is paired with some out-neighbour of v. It is empty if some pattern vertex has no pair.

`candidates` has the method and its cost. Under updates the pairs are repaired in two phases:

1. Revive. An added edge may bring back a fallen pair of its source, and a pair that comes back may bring back those of
   its in-neighbours. All that may come back are taken back, so the pairs include the new simulation.
2. Prune. The revived pairs and the sources of removed edges are in doubt. A pair without support falls, which puts its
   in-neighbours in doubt. Pairs only fall, so this ends, at the largest simulation.

Both cost the edges of the vertices whose pairs come back or are in doubt.
"""

from collections.abc import Iterator

import networkx as nx
import numpy as np

import grape

from ..arcs import NO_VERTICES
from .candidates import Candidates

BATCH_VERTICES = 1 << 16  # of the listing
MISMATCHED, FALLEN, HOLDS = -1, 0, 1  # a pair's state in a repair. The first has two different labels


class Simulation(Candidates, version=2):
    """The pairs of a pattern's largest simulation in the graph. The result is their number.

    >>> grape.run("simulation", nx.DiGraph([(1, 2), (2, 3)]), pattern=nx.DiGraph([("a", "b")])).value
    5
    """

    def peval(self, g: grape.Fragment) -> None:
        super().peval(g)
        g.converge(self.inceval, then=self._count)

    def _count(self, g: grape.Fragment) -> None:
        self._sizes.add(self._pairs[: g.inner].sum(axis=0))

    def assemble(self, partials: list[None]) -> int:
        return int(self._sizes.value.sum()) if self._sizes.value.all() else 0

    def listing(self, g: grape.Fragment) -> Iterator[dict[str, np.ndarray | grape.Column]]:
        are_numbers = all(type(p) is int for p in self.pattern)
        names = np.array([p if are_numbers else str(p) for p in self.pattern])
        pairs = self._pairs[: g.inner if self._sizes.value.all() else 0]
        # There is always a batch, so that an empty listing still has its columns.
        for begin in range(0, len(pairs) + 1, BATCH_VERTICES):
            vertices, positions = np.nonzero(pairs[begin : begin + BATCH_VERTICES] == HOLDS)
            yield {"pattern": names[positions], "vertex": grape.Column(g.index[begin + vertices], ids=True)}

    def repairer(self) -> type[grape.Repair] | None:
        return SimulationRepair


@grape.kernel(boundscheck=False, allocates=False)
def revive_by(pairs: np.ndarray, arcs: np.ndarray, u: int, v: int, least: int, sizes: np.ndarray) -> bool:
    """Take back the pairs of u that v's pairs from the state `least` up could support. Says whether there were any."""
    revived = False
    for p in range(len(arcs)):
        for q in range(len(arcs)):
            if pairs[u, p] == FALLEN and arcs[p, q] and pairs[v, q] >= least:
                pairs[u, p], revived = HOLDS, True
                sizes[p] += 1
    return revived


@grape.kernel(boundscheck=False)
def revive(
    g: grape.Fragment, pairs: np.ndarray, arcs: np.ndarray, sizes: np.ndarray, seeds: np.ndarray,
    doubted: grape.Frontier,
) -> tuple[np.ndarray, int]:  # fmt: skip
    """Gives the seeds with the vertices that got a pair back, and the edges scanned."""
    queue, scanned = list(seeds), 0
    for v in queue:  # it grows as it is read
        scanned += len(g.in_neighbors(v))
        for u in g.in_neighbors(v):
            if u < g.inner and revive_by(pairs, arcs, u, v, HOLDS, sizes):
                queue.append(u)
                doubted.add(u)
    return np.array(queue, np.int32), scanned


@grape.kernel(boundscheck=False)
def revive_sources(
    g: grape.Fragment, pairs: np.ndarray, arcs: np.ndarray, sizes: np.ndarray, sources: np.ndarray, targets: np.ndarray
) -> np.ndarray:
    """Take back every pair that an added edge could help to support, even if its other end has fallen too."""
    found = [u for u, v in zip(sources, targets) if u < g.inner and revive_by(pairs, arcs, u, v, FALLEN, sizes)]
    return np.array(found, np.int32)


@grape.kernel(boundscheck=False)
def prune(
    g: grape.Fragment, pairs: np.ndarray, arcs: np.ndarray, sizes: np.ndarray, changed: np.ndarray,
    doubted: grape.Frontier,
) -> tuple[np.ndarray, int]:  # fmt: skip
    """Gives the vertices that lost a pair, and the edges scanned."""
    fallen, scanned = list(changed), 0
    told = 0  # how many of them have put their in-neighbours in doubt
    while len(doubted) or told < len(fallen):
        for v in fallen[told:]:
            doubted.add_all(g.in_neighbors(v))
            scanned += len(g.in_neighbors(v))
        told, wave = len(fallen), doubted.vertices().copy()
        doubted.clear()
        for u in wave:
            for p in range(len(arcs) if u < g.inner else 0):
                for q in range(len(arcs)):
                    if pairs[u, p] == HOLDS and arcs[p, q]:
                        for v in g.neighbors(u):
                            scanned += 1
                            if pairs[v, q] == HOLDS:
                                break
                        else:  # no out-neighbour supports it
                            pairs[u, p] = FALLEN
                            sizes[p] -= 1
                            fallen.append(u)
    return np.array(fallen, np.int32), scanned


class SimulationRepair(grape.Repair, Simulation):
    _pairs = grape.Variable(np.int8, MISMATCHED, grape.OWNER, shape=lambda self: len(self.pattern))

    def take_over(self, g: grape.Fragment, table: dict[str, np.ndarray], variables: dict[str, np.ndarray]) -> None:
        self._arcs = nx.to_numpy_array(self.pattern, dtype=np.bool_, weight=None)
        self._matches = self.eligible_pairs(g)
        holds = variables["_pairs"]
        self._pairs[: g.inner] = np.where(holds, HOLDS, np.where(self._matches[: g.inner], FALLEN, MISMATCHED))
        self._own_sizes = holds.sum(axis=0, dtype=np.int64)
        self._doubted = grape.Frontier(g.size)
        g.then(self._count)

    def repair(self, g: grape.Fragment, edits: grape.Edits) -> None:
        new = edits.vertices
        self._pairs[new] = np.where(self._matches[new], HOLDS, MISMATCHED)
        self._own_sizes += self._matches[new].sum(axis=0)
        state = self._pairs, self._arcs, self._own_sizes
        seeds = np.concatenate((new, revive_sources(g, *state, *edits.added[:2])))
        self._doubted.add_all(np.concatenate((seeds, edits.removed[0])))
        self._revive(g, seeds)
        g.converge(self._revive, then=self._start_pruning)

    def _revive(self, g: grape.Fragment, changed: np.ndarray) -> None:
        written, scanned = revive(g, self._pairs, self._arcs, self._own_sizes, changed, self._doubted)
        g.report(written)
        self.spend(g, scanned)

    def _start_pruning(self, g: grape.Fragment) -> None:
        self._prune(g, NO_VERTICES)
        g.converge(self._prune, then=self._count)

    def _prune(self, g: grape.Fragment, changed: np.ndarray) -> None:
        written, scanned = prune(g, self._pairs, self._arcs, self._own_sizes, changed, self._doubted)
        g.report(written)
        self.spend(g, scanned)

    def _count(self, g: grape.Fragment) -> None:
        self._sizes.add(self._own_sizes)
        g.report(NO_VERTICES)
