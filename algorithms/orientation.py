"""Edges pointed at their end of higher degree, on which triangles and cliques are counted.

Each clique is then found once, from its vertex of lowest degree, and no vertex has more than
sqrt(2m) edges upward. Local vertices are renumbered by their *standing*: 0 has the highest degree.
A fragment needs the upward lists of some outer vertices, and fetches these in batches.
"""

from typing import NamedTuple

import numpy as np

import grape

from .unsigned import u32, u64

BATCH_ITEMS = 1 << 22  # how many list items a fragment fetches at a time
LOW_DEGREE = 8


class Oriented(NamedTuple):
    """By standing. Vertex u has the edges up[starts[u]:starts[u + 1]], sorted. Only inner vertices have any."""

    starts: np.ndarray
    up: np.ndarray
    mutual: np.ndarray  # for each of those edges in a directed graph, whether it has arcs both ways
    down_starts: np.ndarray
    down: np.ndarray  # the same edges from above: (the lower end, the edge's place in that end's list)


@grape.kernel(allocates=False, forceinline=True)
def upward(g: grape.Fragment, u: int, standing: np.ndarray, found: np.ndarray) -> tuple[int, int]:
    """List u's neighbours of higher standing, as ~standing where arcs go both ways. Also counts all neighbours."""
    out, into, mine = g.neighbors(u), g.in_neighbors(u), standing[u]
    count = distinct = i = j = 0
    if not g.directed:
        for v in out:
            found[u32(count)] = standing[v]
            count += standing[v] < mine
            distinct += v != u
        return count, distinct
    while i < len(out) or j < len(into):  # both lists are in the order of the ids
        a = g.index[out[i]] if i < len(out) else g.vertices
        b = g.index[into[j]] if j < len(into) else g.vertices
        v = out[i] if a <= b else into[j]
        i, j = i + (a <= b), j + (b <= a)
        found[count] = ~standing[v] if a == b else standing[v]
        count += standing[v] < mine
        distinct += v != u
    return count, distinct


@grape.kernel(allocates=False)
def count_edges(
    g: grape.Fragment, standing: np.ndarray, ups: np.ndarray, downs: np.ndarray, sizes: np.ndarray, found: np.ndarray
) -> None:
    for u in range(g.inner):
        count, sizes[u] = upward(g, u, standing, found)
        ups[standing[u] + 1] = count
        for i in range(count):
            downs[u32(max(found[i], ~found[i])) + 1] += 1


@grape.kernel(allocates=False)
def fill_edges(
    g: grape.Fragment, standing: np.ndarray, edges: Oriented, found: np.ndarray, cursors: np.ndarray
) -> None:
    """Group the edges by their upper end. Reading those groups in order then fills each upward list in order.

    `cursors` starts as a copy of `down_starts`.
    """
    starts, up, mutual, down_starts, down = edges
    for u in range(g.inner):
        for i in range(upward(g, u, standing, found)[0]):
            v = u32(max(found[i], ~found[i]))
            down[u64(cursors[v]), 0], down[u64(cursors[v]), 1] = standing[u], found[i] < 0
            cursors[v] += 1
    for v in range(g.size):
        cursors[v] = 0  # from here on, how much of v's upward list is filled
    for v in range(g.size):
        for at in range(down_starts[v], down_starts[v + 1]):
            u = u32(down[u64(at), 0])
            up[u64(starts[u] + cursors[u])] = v
            if g.directed:
                mutual[starts[u] + cursors[u]] = down[at, 1]
            down[u64(at), 1] = cursors[u]
            cursors[u] += 1


@grape.kernel(allocates=False)
def publish(
    g: grape.Fragment, standing: np.ndarray, order: np.ndarray, edges: Oriented, lengths: np.ndarray, items: np.ndarray
) -> None:
    """The upward lists as other fragments can read them: by local number, with indices, ~index where mutual."""
    at = 0
    for u, length in enumerate(lengths):
        first = edges.starts[u32(standing[u])] if length else 0
        for edge in range(first, first + length):
            index = g.index[u32(order[u32(edges.up[u64(edge)])])]
            items[u64(at)] = ~index if g.directed and edges.mutual[edge] else index
            at += 1


class Orienting(grape.Algorithm, edges="both", weights="ignored", bounded=True):
    """Superstep 0 shares the degrees, and 1 orients the edges. A subclass then counts, a batch at a time."""

    _degree = grape.Variable(np.int32, 0, grape.OWNER)
    _ends = grape.Aggregate(np.int64)
    _lists = grape.Lists(np.int32)
    _count = grape.Variable(np.int64, 0, grape.SUM)
    _waiting: bool

    def first_batch(self, g: grape.Fragment) -> None:
        raise NotImplementedError

    def next_batch(self, g: grape.Fragment) -> None:
        raise NotImplementedError

    def peval(self, g: grape.Fragment) -> None:
        degrees(g, self._degree)
        self._ends.add(self._degree.sum())
        g.again()

    def inceval(self, g: grape.Fragment, changed: np.ndarray) -> None:
        if g.superstep == 1:
            self._orient(g)
            self.first_batch(g)
        elif self._waiting:
            self._waiting = False
            self.next_batch(g)

    def _orient(self, g: grape.Fragment) -> None:
        self._order = order = by_standing(self._degree, g.index)
        self._standing = standing = np.empty(g.size, np.int32)
        standing[order] = np.arange(g.size, dtype=np.int32)
        starts, down_starts = np.zeros((2, g.size + 1), np.int64)
        self._neighbors = np.empty(g.inner, np.int32)
        found = np.empty(g.size + 1, np.int32)
        count_edges(g, standing, starts, down_starts, self._neighbors, found)
        # Only a vertex that another fragment has a copy of can be asked for.
        lengths, shared = np.zeros(g.inner + 1, np.int64), g.border[: g.border.searchsorted(g.inner)]
        lengths[1:][shared] = starts[1:][standing[shared]]
        edges = int(starts.cumsum(out=starts)[-1])
        up, mutual, down = (
            np.empty(edges, np.int32),
            np.empty(edges * g.directed, np.bool_),
            np.empty((edges, 2), np.int32),
        )
        self._edges = Oriented(starts, up, mutual, down_starts.cumsum(out=down_starts), down)
        fill_edges(g, standing, self._edges, found, down_starts.copy())
        items = np.empty(lengths.sum(), np.int32)
        publish(g, standing, order, self._edges, lengths[1:], items)
        self._lists.offer(lengths.cumsum(out=lengths), items)
        self._tally = np.zeros(g.size, np.int64)  # by standing
        self._waiting = False

    def longest_lists(self, standings: np.ndarray) -> np.ndarray:
        """A list is no longer than its vertex's degree d, nor than the number of vertices with d edges or more."""
        degree = self._degree[self._order[standings]]
        return np.minimum(degree, self._ends.value // np.maximum(degree, 1))

    def fetch(self, g: grape.Fragment, standings: np.ndarray) -> None:
        """Ask for these vertices' lists, or with none left, hand in the counts."""
        self._batch, self._waiting = standings, len(standings) > 0
        if self._waiting:
            self._lists.fetch(g.index[self._order[standings]])
        else:
            self._count[:] += self._tally[self._standing]

    def fetched(self, g: grape.Fragment) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The batch's lists as (starts, items, mutual), by standing. An item that is not local stands at g.size."""
        starts, items = self._lists.fetched
        local = g.local(np.maximum(items, ~items))
        return starts, np.where(local < 0, np.int32(g.size), self._standing[local]), items < 0


@grape.kernel
def degrees(g: grape.Fragment, degree: np.ndarray) -> None:
    for u in range(g.inner):
        degree[u] = min(len(g.neighbors(u)) + g.directed * len(g.in_neighbors(u)), 2**31 - 1)


def by_standing(degree: np.ndarray, index: np.ndarray) -> np.ndarray:
    """Local vertices by falling degree, then by id. Low degrees count as equal, so a sparse graph keeps its order."""
    keys = index
    if degree.max(initial=0) > LOW_DEGREE:
        keys = index - (np.maximum(degree, LOW_DEGREE).astype(np.int64) << 32)
    return np.argsort(keys, kind="stable").astype(np.int32)
