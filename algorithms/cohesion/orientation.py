"""Edges pointed at their end of higher degree, on which triangles and cliques are counted.

Each clique is then found once, from its vertex of lowest degree, and no vertex has more than
sqrt(2m) edges upward. Local vertices are renumbered by their *position* in the order of falling degree.
A fragment needs the upward lists of some outer vertices, and fetches these in batches.
"""

from typing import Any, NamedTuple

import numpy as np

import grape

from ..arcs import count_degrees
from ..indices import indices_are_narrow
from ..unsigned import u32, u64

BATCH_ITEMS = 1 << 22  # how many list items a fragment fetches at a time
LOW_DEGREE = 8  # degrees up to this count as equal, so a sparse graph keeps its order, and its locality
HIGH_DEGREE = 1 << 20  # so do those from this up, which leaves a key room for the index
INDEX_BITS = 42


class Oriented(NamedTuple):
    """By position. Vertex u has the edges up[starts[u]:starts[u + 1]], sorted. Only inner vertices have any."""

    starts: np.ndarray
    up: np.ndarray
    mutual: np.ndarray  # for each of those edges in a directed graph, whether it has arcs both ways
    down_starts: np.ndarray
    down: np.ndarray  # the same edges from above: (the lower end, the edge's place in that end's list)


class UpwardLists(NamedTuple):
    """The i-th list has the positions items[starts[i]:starts[i + 1]]."""

    starts: np.ndarray
    items: np.ndarray
    mutual: np.ndarray


@grape.kernel(boundscheck=False, allocates=False, forceinline=True)
def upward(g: grape.Fragment, u: int, position: np.ndarray, found: np.ndarray) -> int:
    """List in `found` the positions of u's upward neighbours, as ~position where arcs go both ways.

    Gives their number.
    """
    out, into, mine = g.neighbors(u), g.in_neighbors(u), position[u]
    count = i = j = 0
    if not g.directed:
        for v in out:
            found[u32(count)] = position[v]
            count += position[v] < mine
        return count
    while i < len(out) or j < len(into):  # both lists are in the order of the ids
        a = g.index[out[i]] if i < len(out) else g.vertices
        b = g.index[into[j]] if j < len(into) else g.vertices
        v = out[i] if a <= b else into[j]
        i += a <= b
        j += b <= a
        found[count] = ~position[v] if a == b else position[v]
        count += position[v] < mine
    return count


@grape.kernel(boundscheck=False, allocates=False, forceinline=True)
def unmarked(item: int) -> int:
    """The position in an item of `found`, without the mark for arcs both ways."""
    return max(item, ~item)


@grape.kernel(boundscheck=False, allocates=False)
def count_edges(g: grape.Fragment, position: np.ndarray, ups: np.ndarray, downs: np.ndarray, found: np.ndarray) -> None:
    """Count each position's upward and downward edges, one entry further on."""
    for u in range(g.inner):
        count = upward(g, u, position, found)
        ups[position[u] + 1] = count
        for i in range(count):
            downs[u32(unmarked(found[i])) + 1] += 1


@grape.kernel(boundscheck=False, allocates=False)
def fill_edges(
    g: grape.Fragment, position: np.ndarray, edges: Oriented, found: np.ndarray, cursors: np.ndarray
) -> None:
    """Group the edges by their upper end. Reading those groups in order then fills each upward list in order.

    `cursors` starts as a copy of `down_starts`.
    """
    starts, up, mutual, down_starts, down = edges
    for u in range(g.inner):
        count = upward(g, u, position, found)
        for i in range(count):
            v = u32(unmarked(found[i]))
            down[u64(cursors[v]), 0], down[u64(cursors[v]), 1] = position[u], found[i] < 0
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


@grape.kernel(boundscheck=False, allocates=False)
def publish(g: grape.Fragment, positions: np.ndarray, order: np.ndarray, edges: Oriented, items: np.ndarray) -> None:
    """Copy these vertices' upward lists as other fragments can read them: as indices, ~index where mutual."""
    at = 0
    for u in positions:
        for edge in range(edges.starts[u], edges.starts[u + 1]):
            index = g.index[u32(order[u32(edges.up[u64(edge)])])]
            items[u64(at)] = ~index if g.directed and edges.mutual[edge] else index
            at += 1


class Orienting(grape.Algorithm, edges="both", weights="ignored", bounded=True):
    """PEval shares the degrees, and the next superstep orients the edges. A subclass then counts, a batch at a time."""

    _degree = grape.Variable(np.int32, 0, grape.OWNER)
    _ends = grape.Aggregate(np.int64)
    _narrow_lists = grape.Lists(np.int32)
    _wide_lists = grape.Lists(np.int64)
    _count = grape.Variable(np.int64, 0, grape.SUM)

    def first_batch(self, g: grape.Fragment) -> None:
        """Count what needs no other fragment's lists, and call `fetch`."""
        raise NotImplementedError

    def next_batch(self, g: grape.Fragment) -> None:
        """Count with the lists that were `fetched`, and call `fetch` again."""
        raise NotImplementedError

    def peval(self, g: grape.Fragment) -> None:
        count_degrees(g, self._degree)
        self._ends.add(self._degree.sum())
        g.then(self.start)

    def start(self, g: grape.Fragment) -> None:
        self._order = by_falling_degree(self._degree, g.index)
        self._position = np.empty(g.size, np.int32)
        self._position[self._order] = np.arange(g.size, dtype=np.int32)
        ups, downs = np.zeros((2, g.size + 1), np.int64)
        found = np.empty(g.size + 1, np.int32)
        count_edges(g, self._position, ups, downs, found)
        starts, down_starts = ups.cumsum(out=ups), downs.cumsum(out=downs)
        edges = int(starts[-1])
        up, mutual = np.empty(edges, np.int32), np.empty(edges if g.directed else 0, np.bool_)
        self._edges = Oriented(starts, up, mutual, down_starts, np.empty((edges, 2), np.int32))
        fill_edges(g, self._position, self._edges, found, down_starts.copy())
        self._offer_lists(g)
        self._tally = np.zeros(g.size, np.int64)  # by position
        self.first_batch(g)

    def _offer_lists(self, g: grape.Fragment) -> None:
        """Only a vertex that another fragment has a copy of can be asked for."""
        shared = g.border[: g.border.searchsorted(g.inner)]
        positions, lengths = self._position[shared], np.zeros(g.inner + 1, np.int64)
        lengths[shared + 1] = self._edges.starts[positions + 1] - self._edges.starts[positions]
        offsets = lengths.cumsum(out=lengths)
        items = np.empty(offsets[-1], np.int32 if indices_are_narrow(g) else np.int64)
        publish(g, positions, self._order, self._edges, items)
        self._lists(g).offer(offsets, items)

    def _lists(self, g: grape.Fragment) -> Any:
        return self._narrow_lists if indices_are_narrow(g) else self._wide_lists

    def longest_lists(self, positions: np.ndarray) -> np.ndarray:
        """A list is no longer than its vertex's degree d, nor than the number of vertices with d edges or more."""
        degree = self._degree[self._order[positions]]
        return np.minimum(degree, self._ends.value // np.maximum(degree, 1))

    def fetch(self, g: grape.Fragment, positions: np.ndarray) -> None:
        """Ask for these vertices' lists for `next_batch`, or with none left, hand in the counts."""
        self._batch = positions
        if len(positions):
            self._lists(g).fetch(g.index[self._order[positions]])
            g.then(self.next_batch)
        else:
            self._count[:] += self._tally[self._position]

    def partial(self, g: grape.Fragment) -> int:
        return int(self._count[: g.inner].sum())

    def own_lists(self) -> UpwardLists:
        return UpwardLists(self._edges.starts, self._edges.up, self._edges.mutual)

    def fetched(self, g: grape.Fragment) -> UpwardLists:
        """The batch's lists. An item that is not local becomes g.size."""
        starts, items = self._lists(g).fetched
        local = g.local(np.maximum(items, ~items))
        return UpwardLists(starts, np.where(local < 0, np.int32(g.size), self._position[local]), items < 0)


def by_falling_degree(degree: np.ndarray, index: np.ndarray) -> np.ndarray:
    """Local vertices by falling degree, then by id."""
    keys = index
    if degree.max(initial=0) > LOW_DEGREE:
        keys = index - (np.clip(np.asarray(degree, np.int64), LOW_DEGREE, HIGH_DEGREE) << INDEX_BITS)
    return np.argsort(keys, kind="stable").astype(np.int32)
