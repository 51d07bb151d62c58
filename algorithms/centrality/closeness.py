"""Closeness centrality as NetworkX defines it, from the distances *to* each vertex.

Each vertex adds up its distances from the sources, and each source costs a pass over the edges. Without weights the
search is breadth-first, from 64 sources that each have a bit of a word, as in "The More the Merrier: Efficient
Multi-Source Graph Traversal". Bits are only ever set, so it ends. With weights it is Dijkstra's search.
"""

from typing import NamedTuple

import numpy as np

import grape

from ..arcs import NO_VERTICES
from ..paths.bounded_search import shorten
from ..unsigned import count_bits, u32
from .multi_source import MultiSource

WORD_BITS = 64
PREFETCH_AHEAD = 8


class Wave(NamedTuple):
    """What a breadth-first search keeps between its levels."""

    counted: np.ndarray  # for each local vertex, the lanes that had reached it before this level
    touched: np.ndarray  # room for the vertices that a level reaches, and one more
    frontier: np.ndarray  # room for the inner ones among them
    frontier_lanes: np.ndarray  # and for the lanes that are new at each


@grape.kernel(boundscheck=False, allocates=False, forceinline=True)
def term_of(distance: float, inverts: bool) -> float:
    """What a source at this distance adds to a vertex's sum."""
    return 1 / distance if inverts and distance > 0 else distance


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


@grape.kernel(boundscheck=False, allocates=False)
def spread(
    g: grape.Fragment, arrived: np.ndarray, wave: Wave, candidates: np.ndarray, level: int, inverts: bool,
    sums: np.ndarray,
) -> int:  # fmt: skip
    """`next_level` once, or to the end if the fragment is the whole graph and so has no news to wait for."""
    count = next_level(g, arrived, wave, candidates, term_of(float(level), inverts), sums)
    while count and g.inner == g.vertices:
        level += 1
        count = next_level(g, arrived, wave, wave.touched[:count], term_of(float(level), inverts), sums)
    return count


@grape.kernel(boundscheck=False, allocates=False)
def add_distances(distance: np.ndarray, reached: np.ndarray, inverts: bool, sums: np.ndarray) -> None:
    for u in reached:
        sums[u32(u), 0] += 1
        sums[u32(u), 1] += term_of(distance[u32(u)], inverts)


class Closeness(MultiSource, version=2):
    """How near each vertex is to those that can reach it, scaled by their share of the graph; exact or sampled.

    >>> grape.run("closeness", nx.star_graph(3)).to_dict()
    {0: 1.0, 1: 0.6, 2: 0.6, 3: 0.6}
    """

    _sums = grape.Accumulator(np.float64, shape=2)  # the sources that reach a vertex, with itself, and their terms
    _arrived = grape.Variable(np.uint64, 0, grape.OR, one_way=True)
    _distance = grape.Variable(np.float64, np.inf, grape.MIN, one_way=True)
    _queue = grape.Queue(_distance)
    _inverts = False  # whether a term is the inverse of a distance

    def sources_at_once(self, graph: grape.Facts, is_whole: bool) -> int:
        return 1 if self.weighted else WORD_BITS

    def prepare(self, g: grape.Fragment) -> None:
        if not self.weighted:
            counted, lanes = np.zeros(g.size, np.uint64), np.zeros(g.inner, np.uint64)
            self._wave = Wave(counted, np.zeros(g.size + 1, np.int32), np.zeros(g.inner, np.int32), lanes)

    def peval(self, g: grape.Fragment) -> None:
        if self.weighted:
            self._distance[self.seeds] = 0
        else:
            bits = np.searchsorted(self.origins, g.index[self.seeds]).astype(np.uint64)
            self._arrived[self.seeds] = np.uint64(1) << bits
            self._wave.counted[:], self._touched, self._level = 0, NO_VERTICES, 0
        self.inceval(g, self.seeds)

    def inceval(self, g: grape.Fragment, changed: np.ndarray) -> None:
        if self.weighted:
            shorten(g, self._distance, changed, self._queue, self.reached, np.inf, NO_VERTICES)
            return
        candidates = np.concatenate((self._touched, changed))
        count = spread(g, self._arrived, self._wave, candidates, self._level, self._inverts, self._sums)
        self._touched, self._level = self._wave.touched[:count], self._level + 1
        g.report(self._touched)
        if count:
            g.again()

    def finish(self, g: grape.Fragment) -> None:
        if self.weighted:
            add_distances(self._distance, self.reached.vertices(), self._inverts, self._sums)

    def table(self, g: grape.Fragment) -> dict[str, np.ndarray]:
        reached_from, total = self._sums[: g.inner].T.copy()
        reached_from[self.seeds] -= 1
        nearness = np.divide(reached_from, total, out=np.zeros(g.inner), where=total > 0)
        return {"closeness": nearness * (reached_from / self.other_sources(g))}
