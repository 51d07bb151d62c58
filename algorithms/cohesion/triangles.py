"""Triangles, in all and at each vertex, ignoring direction and loops.

A triangle u < v < w, in the order of `orientation`, is found by u's fragment: it marks v's upward list,
and scans the part of u's list that is above v. Only the lists of outer v are fetched, each once.
An undirected graph of low degrees is not worth orienting, and takes the method of `neighbor_pairs`.
It takes a step for each wedge upward, of which m edges have at most m ** 1.5, and a superstep for each batch of lists.
"""

import numpy as np

import grape

from ..unsigned import u32, u64
from .neighbor_pairs import close_asked_pairs, close_pairs
from .orientation import BATCH_ITEMS, Oriented, Orienting, UpwardLists
from .triangles_repair import TrianglesRepair

# The two methods tie on a regular graph of degree 4 to 6 if its ids are scattered, and 12 if they follow its layout.
PAIRS_UP_TO_DEGREE = 6


@grape.kernel(boundscheck=False, allocates=False)
def close_wedges(
    edges: Oriented, middles: np.ndarray, lists: UpwardLists, marks: np.ndarray, tally: np.ndarray
) -> None:
    """Count at each vertex the triangles whose middle is one of `middles`, whose upward lists are `lists`.

    A mark's lowest bit says that the vertex is in the middle's list, and the other bits count its
    visits. That takes one load, one store and no branch for each wedge.
    """
    starts, up, down_starts, down = edges.starts, edges.up, edges.down_starts, edges.down
    list_starts, items = lists.starts, lists.items
    for i, v in enumerate(middles):
        begin, end = list_starts[i], list_starts[i + 1]
        if begin == end or down_starts[u32(v)] == down_starts[u32(v) + 1]:
            continue
        for at in range(begin, end):
            marks[u32(items[u64(at)])] = 1
        for edge in range(down_starts[v], down_starts[v + 1]):
            grape.prefetch(starts, down[min(edge + 8, len(down) - 1), 0])
            grape.prefetch(up, starts[u32(down[min(edge + 4, len(down) - 1), 0])])
            u, closed = u32(down[u64(edge), 0]), 0
            first = starts[u]
            for at in range(first, first + down[u64(edge), 1]):
                w = u32(up[u64(at)])
                closed += marks[w] & 1
                marks[w] += 2
            tally[u] += closed
            tally[v] += closed
        for at in range(begin, end):
            w = u32(items[u64(at)])
            if w < len(tally):
                tally[w] += marks[w] >> 1
            marks[w] = 0


@grape.kernel(boundscheck=False, allocates=False)
def sum_of_cubes(degree: np.ndarray) -> float:
    total = 0.0
    for d in degree:
        total += np.float64(d) ** 3
    return total


class Triangles(Orienting, version=3):
    """The number of triangles, in all and at each vertex."""

    _pair_work = grape.Aggregate(np.float64)  # bounds the steps of trying all pairs of neighbours
    _asked_pairs = grape.Messages(np.int64, shape=2)

    def peval(self, g: grape.Fragment) -> None:
        super().peval(g)
        self._pair_work.add(sum_of_cubes(self._degree))

    def start(self, g: grape.Fragment) -> None:
        if g.directed or self._pair_work.value > PAIRS_UP_TO_DEGREE**2 * self._ends.value:
            super().start(g)
        else:
            corners = g.index[close_pairs(g, self._count)]
            self._asked_pairs.send(corners[:, 0], corners[:, 1:])
            g.converge(self._close_asked_pairs)

    def _close_asked_pairs(self, g: grape.Fragment, changed: np.ndarray) -> None:
        close_asked_pairs(g, *self._asked_pairs.received, self._count)

    def close(self, g: grape.Fragment, middles: np.ndarray, lists: UpwardLists) -> None:
        close_wedges(self._edges, middles, lists, np.zeros(g.size + 1, np.uint32), self._tally)

    def first_batch(self, g: grape.Fragment) -> None:
        self.close(g, np.arange(g.size, dtype=np.int32), self.own_lists())
        outer = np.sort(self._position[g.inner :])
        has_edges_down = self._edges.down_starts[outer + 1] > self._edges.down_starts[outer]
        self._left = outer[has_edges_down]
        self._ask(g)

    def next_batch(self, g: grape.Fragment) -> None:
        self.close(g, self._batch, self.fetched(g))
        self._ask(g)

    def _ask(self, g: grape.Fragment) -> None:
        count = self.longest_lists(self._left).cumsum().searchsorted(BATCH_ITEMS) + 1
        batch, self._left = self._left[:count], self._left[count:]
        self.fetch(g, batch)

    def repairer(self) -> type[grape.Repair] | None:
        return TrianglesRepair

    def assemble(self, partials: list[int]) -> int | None:
        return sum(partials) // 3

    def table(self, g: grape.Fragment) -> dict[str, np.ndarray]:
        return {"triangles": self._count}
