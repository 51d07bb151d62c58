"""Closeness centrality as NetworkX defines it, from the distances *to* each vertex.

Each vertex adds up its distances from the sources. Without weights the search is breadth-first, one level a superstep,
from 64 sources that each have a bit of a word, as in "The More the Merrier: Efficient Multi-Source Graph Traversal".
Bits are only ever set, so it ends. With weights it is Dijkstra's search in lanes, which IncEval resumes from the
vertices that another fragment found a shorter way to. Distances only fall, so that ends too.
"""

from typing import NamedTuple

import numpy as np

import grape

from ..unsigned import u32
from .multi_source import MultiSource, shorten_distances

WORD_BITS = 64
PREFETCH_AHEAD = 8


class Wave(NamedTuple):
    """What a breadth-first search keeps between its levels."""

    counted: np.ndarray  # for each local vertex, the lanes that had reached it before this level
    touched: np.ndarray  # room for the vertices that a level reaches, and one more
    frontier: np.ndarray  # room for the inner ones among them
    frontier_lanes: np.ndarray  # and for the lanes that are new at each


@grape.kernel(boundscheck=False, allocates=False)
def count_bits(word: np.uint64) -> int:
    count = 0
    while word:  # LLVM makes one instruction of this loop
        word &= word - np.uint64(1)
        count += 1
    return count


@grape.kernel(boundscheck=False, allocates=False)
def next_level(
    g: grape.Fragment, arrived: np.ndarray, wave: Wave, candidates: np.ndarray, term: float, sums: np.ndarray
) -> int:
    """Count the lanes that are new at the candidates, each with `term`, and send them down the edges.

    A row of `sums` is a vertex's number of sources, and the sum of their terms. Gives the length of `wave.touched`.
    """
    counted, touched, frontier, frontier_lanes = wave
    cells, width = sums.reshape(-1), 0
    for at, u in enumerate(candidates):
        grape.prefetch(cells, 2 * candidates[min(at + PREFETCH_AHEAD, len(candidates) - 1)])
        new = arrived[u32(u)] & ~counted[u32(u)]
        counted[u32(u)] = arrived[u32(u)]
        if new and u < g.inner:
            sums[u32(u), 0] += count_bits(new)
            sums[u32(u), 1] += count_bits(new) * term
            frontier[u32(width)], frontier_lanes[u32(width)] = u, new
            width += 1
    count = 0
    for at in range(width):
        # A frontier is scattered in memory. Fetch a far vertex's offset, a nearer one's edges, and a near one's words.
        # With the branches taken out below, that saved a quarter of the time on a road graph.
        grape.prefetch(g.offsets, frontier[u32(min(at + 3 * PREFETCH_AHEAD, width - 1))])
        grape.prefetch(g.neighbors(frontier[u32(min(at + 2 * PREFETCH_AHEAD, width - 1))]), 0)
        ahead = g.neighbors(frontier[u32(min(at + PREFETCH_AHEAD, width - 1))])
        if len(ahead):
            for v in (ahead[0], ahead[len(ahead) - 1]):
                grape.prefetch(arrived, v)
                grape.prefetch(counted, v)
        lanes = frontier_lanes[at]
        for v in g.neighbors(frontier[at]):
            before = arrived[v]
            arrived[v], touched[u32(count)] = before | lanes, v
            count += (before == counted[v]) & (lanes & ~before != 0)
    return count


class Closeness(MultiSource, version=1):
    """How near each vertex is to those that can reach it, scaled by their share of the graph; exact or sampled.

    >>> grape.run("closeness", nx.star_graph(3)).to_dict()
    {0: 1.0, 1: 0.6, 2: 0.6, 3: 0.6}
    """

    lanes: int = grape.parameter(
        16, "with --weighted, sources at a time; each takes 8 bytes a vertex", low=1, high=1024
    )

    _arrived = grape.Variable(np.uint64, 0, grape.OR, one_way=True)
    _distance = grape.Variable(np.float64, np.inf, grape.MIN, shape=lambda self: self.lanes, one_way=True)

    def terms(self, distances: np.ndarray) -> np.ndarray:
        """What a source at each of these finite distances adds to a vertex's sum."""
        return distances

    def start(self, g: grape.Fragment) -> None:
        self._sums = np.zeros((g.inner, 2))
        if self.weighted:
            self._keys = np.full(g.size, np.inf)
        else:
            counted, lanes = np.zeros(g.size, np.uint64), np.zeros(g.inner, np.uint64)
            self._wave = Wave(counted, np.zeros(g.size + 1, np.int32), np.zeros(g.inner, np.int32), lanes)

    def next_phase(self, g: grape.Fragment) -> bool:
        """Close one batch and open the next. Its search starts a superstep later, when all copies are reset."""
        if self._done and self.weighted:
            self._add_distances(g)
            self._distance = np.inf
        elif self._done:
            self._arrived = self._wave.counted[:] = 0
        batch = self.next_batch(g, self.lanes if self.weighted else WORD_BITS)
        if batch is None:
            return False
        self._seeds, lanes = batch
        self._sums[self._seeds, 0] -= 1  # a source reaches itself, and that does not count
        if self.weighted:
            self._distance[self._seeds, lanes] = 0
        else:
            self._arrived[self._seeds] = np.uint64(1) << lanes.astype(np.uint64)
        self._first_superstep = g.superstep + 1
        g.again()
        return True

    def search(self, g: grape.Fragment, changed: np.ndarray) -> None:
        candidates = np.concatenate((self._seeds, changed))
        if self.weighted:
            self._seeds = changed[:0]
            g.report(shorten_distances(g, self._distance, candidates, self._keys))
            return
        term = self.terms(np.array([g.superstep - self._first_superstep], np.float64))[0]
        count = next_level(g, self._arrived, self._wave, candidates, term, self._sums)
        self._seeds = self._wave.touched[:count]
        g.report(self._seeds)
        if count:
            g.again()

    def table(self, g: grape.Fragment) -> dict[str, np.ndarray]:
        reached_from, total = self._sums.T
        nearness = np.divide(reached_from, total, out=np.zeros(g.inner), where=total > 0)
        return {"closeness": nearness * (reached_from / self.other_sources(g))}

    def _add_distances(self, g: grape.Fragment) -> None:
        for distances in self._distance[: g.inner].T:
            reached = np.flatnonzero(distances < np.inf)
            self._sums[reached, 0] += 1
            self._sums[reached, 1] += self.terms(distances[reached])
