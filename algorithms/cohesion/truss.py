"""Each edge's truss number: the largest k whose k-truss has the edge, ignoring direction and loops.

The k-truss is what is left when edges in fewer than k - 2 triangles are removed, again and again. So each edge's
triangles, its *support*, are counted, and edges are then peeled off from the least support up. A peeled edge takes one
from the support of the two other edges of each triangle that it still had. Every round peels an edge, so the loop ends.

An edge's *home* is its end of higher degree, which finds the triangles by fetching the other end's shorter list. None
is stored, and a round takes a bounded batch of edges. A round is three supersteps: homes mark the edges that leave and
tell the other ends, they fetch the lists with those marks, and they tell the homes of the edges that lose a triangle.
An edge costs two passes over its shorter list, one to count and one when it leaves.
"""

from typing import NamedTuple

import numpy as np

import grape

from ..arcs import NO_VERTICES, arc_ends, bisect

BATCH_EDGES = 1 << 16
BATCH_ITEMS = 1 << 21  # of the lists that a batch of edges needs
NO_SUPPORT = np.iinfo(np.int32).max  # the least of none

# An entry in a vertex's list is a neighbour's index times STATUSES, plus the edge's status.
LIVE, LEAVING, GONE, STATUSES = 0, 1, 2, 4


class Arcs(NamedTuple):
    """With an item for each out-edge. An undirected edge has an arc at each end."""

    entries: np.ndarray
    far: np.ndarray  # the local vertex that it leads to
    support: np.ndarray  # kept at the edge's home. Once the edge has left, it is the truss number less 2


class Batch(NamedTuple):
    arcs: np.ndarray
    homes: np.ndarray  # each arc's local vertex
    lists: np.ndarray  # which of the fetched lists is its far end's


@grape.kernel(boundscheck=False, allocates=False, forceinline=True)
def gallop(entries: np.ndarray, low: int, high: int, index: int) -> int:
    """Where the entry of a neighbour is or would be, in a time that follows the logarithm of how far off that is."""
    stride = 1
    while low + stride < high and entries[low + stride] < index * STATUSES:
        low += stride
        stride *= 2
    return bisect(entries, low, min(low + stride, high), index * STATUSES)


@grape.kernel(boundscheck=False, allocates=False)
def count_triangles(g: grape.Fragment, arcs: Arcs, batch: Batch, starts: np.ndarray, items: np.ndarray) -> None:
    """Set the support of the batch's edges. (starts, items) are the fetched lists."""
    for arc, u, fetched in zip(batch.arcs, batch.homes, batch.lists):
        at, end = g.offsets[u], g.offsets[u + 1]
        for entry in items[starts[fetched] : starts[fetched + 1]]:
            at = gallop(arcs.entries, at, end, entry // STATUSES)
            if at < end and arcs.entries[at] == entry:
                arcs.support[arc] += 1


@grape.kernel(boundscheck=False, allocates=False, forceinline=True)
def name_edge(g: grape.Fragment, degree: np.ndarray, a: int, b: int) -> tuple[int, int]:
    """The indices of an edge's home and of its other end."""
    if degree[a] > degree[b] or (degree[a] == degree[b] and g.index[a] > g.index[b]):
        return g.index[a], g.index[b]
    return g.index[b], g.index[a]


@grape.kernel(boundscheck=False, allocates=False)
def break_triangles(
    g: grape.Fragment, degree: np.ndarray, arcs: Arcs, batch: Batch, starts: np.ndarray, items: np.ndarray,
    losers: np.ndarray,
) -> int:  # fmt: skip
    """List in `losers`, by `name_edge`, the live edges that lose a triangle as the batch leaves. Gives their number.

    If two edges of a triangle leave together, the one whose unshared end is smaller tells the third.
    """
    count = 0
    for arc, u, fetched in zip(batch.arcs, batch.homes, batch.lists):
        v, at, end = arcs.far[arc], g.offsets[u], g.offsets[u + 1]
        for entry in items[starts[fetched] : starts[fetched + 1]]:
            third, at_v = entry // STATUSES, entry % STATUSES
            if at_v == GONE:
                continue
            at = gallop(arcs.entries, at, end, third)
            if at == end or arcs.entries[at] // STATUSES != third:
                continue
            w, at_u = arcs.far[at], arcs.entries[at] % STATUSES
            if at_u == LIVE and (at_v == LIVE or g.index[u] < third):
                losers[0, count], losers[1, count] = name_edge(g, degree, u, w)
                count += 1
            if at_v == LIVE and (at_u == LIVE or (at_u == LEAVING and g.index[v] < third)):
                losers[0, count], losers[1, count] = name_edge(g, degree, v, w)
                count += 1
    return count


@grape.kernel(boundscheck=False)
def find_arcs(g: grape.Fragment, entries: np.ndarray, vertices: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """The arc from each of these inner vertices to the neighbour with that index."""
    found = np.empty(len(vertices), np.int64)
    for i, u in enumerate(vertices):
        found[i] = bisect(entries, g.offsets[u], g.offsets[u + 1], indices[i] * STATUSES)
    return found


@grape.kernel(boundscheck=False, allocates=False)
def weaken(support: np.ndarray, losers: np.ndarray, level: int, stack: np.ndarray, height: int) -> int:
    """Take a triangle from each loser, and stack those that fall to the level. Gives the stack's new height."""
    for arc in losers:
        support[arc] -= 1
        if support[arc] == level:
            stack[height] = arc
            height += 1
    return height


class Truss(grape.Algorithm, edges="undirected", weights="ignored", bounded=True, version=2):
    """Each edge's truss number. The result is the largest.

    >>> grape.run("truss", nx.Graph([(1, 2), (2, 3), (1, 3), (3, 4)])).to_dict()
    {(1, 2): 3, (1, 3): 3, (2, 3): 3, (3, 4): 2}
    """

    _degree = grape.Variable(np.int32, 0, grape.OWNER)
    _least_support = grape.Aggregate(np.int32, merge=grape.MIN)
    _peeled = grape.Aggregate(np.int64)  # how many edges the round takes
    _lists = grape.Lists(np.int64)
    _edges = grape.Messages(np.int64)  # names an edge to one of its ends, by the index of the other
    _stack: np.ndarray  # its first `_height` are the arcs that wait to be counted, or peeled
    _height: int

    def peval(self, g: grape.Fragment) -> None:
        self._degree[: g.inner] = np.diff(g.offsets[: g.inner + 1])
        g.then(self._start)

    def _start(self, g: grape.Fragment) -> None:
        self._arcs = Arcs(g.index[g.targets] * STATUSES + LIVE, g.targets, np.zeros(len(g.targets), np.int32))
        self._lists.offer(g.offsets, self._arcs.entries)  # the marks are made in place, so later fetches see them
        self._remaining = np.flatnonzero(self._at_home(g))  # the arcs at home that were live when the level last rose
        self._stack = np.empty_like(self._remaining)
        self._push(self._remaining[np.argsort(g.targets[self._remaining])])  # so that a batch's edges share lists
        self._ask_for_lists(g, self._pop())
        g.converge(self._count, then=self._find_level)

    def _count(self, g: grape.Fragment, changed: np.ndarray) -> None:
        count_triangles(g, self._arcs, self._batch, *self._lists.fetched)
        self._ask_for_lists(g, self._pop())

    def _find_level(self, g: grape.Fragment) -> None:
        """Nothing is left to peel at this level, so go on to the least support that remains."""
        self._remaining = self._remaining[self._arcs.entries[self._remaining] % STATUSES == LIVE]
        self._least_support.add(self._arcs.support[self._remaining].min(initial=NO_SUPPORT))
        g.report(NO_VERTICES)
        g.then(self._raise_level)

    def _raise_level(self, g: grape.Fragment) -> None:
        self._level = self._least_support.value
        if self._level != NO_SUPPORT:
            self._push(self._remaining[self._arcs.support[self._remaining] == self._level])
            self._mark(g)

    def _mark(self, g: grape.Fragment) -> None:
        arcs = self._pop()
        supports = self._arcs.support[arcs]
        self._arcs.support[arcs] = self._level
        self._arcs.entries[arcs[supports == 0]] += GONE - LIVE  # no triangle needs to hear of these
        self._leaving, self._triangles = arcs[supports > 0], int(supports.sum())
        self._arcs.entries[self._leaving] += LEAVING - LIVE
        homes = g.offsets.searchsorted(self._leaving, "right") - 1
        self._edges.send(g.index[self._arcs.far[self._leaving]], g.index[homes])
        self._peeled.add(len(arcs))
        g.report(NO_VERTICES)
        g.then(self._fetch)

    def _fetch(self, g: grape.Fragment) -> None:
        if not self._peeled.value:
            self._find_level(g)
            return
        self._ask_for_lists(g, self._leaving)
        told = self._received(g)
        self._arcs.entries[told] += LEAVING - LIVE
        self._leaving = np.concatenate((self._leaving, told))
        g.then(self._break_triangles)

    def _break_triangles(self, g: grape.Fragment) -> None:
        if len(self._batch.arcs):
            losers = np.empty((2, 2 * self._triangles), np.int64)
            count = break_triangles(g, self._degree, self._arcs, self._batch, *self._lists.fetched, losers)
            self._edges.send(losers[0, :count], losers[1, :count])
        g.report(NO_VERTICES)
        g.then(self._weaken)

    def _weaken(self, g: grape.Fragment) -> None:
        self._arcs.entries[self._leaving] += GONE - LEAVING
        self._height = weaken(self._arcs.support, self._received(g), self._level, self._stack, self._height)
        self._mark(g)

    def partial(self, g: grape.Fragment) -> int:
        return int(self._arcs.support.max()) + 2 if len(self._arcs.support) else 0

    def assemble(self, partials: list[int]) -> int:
        return max(partials)

    def edge_table(self, g: grape.Fragment) -> dict[str, np.ndarray]:
        at_home = self._at_home(g)
        ends = [side[at_home] for side in arc_ends(g)]
        return {"source": np.minimum(*ends), "target": np.maximum(*ends), "truss": self._arcs.support[at_home] + 2}

    def _at_home(self, g: grape.Fragment) -> np.ndarray:
        """For each arc, whether it leaves its edge's home."""
        near, far = np.repeat(np.arange(g.inner, dtype=np.int32), self._degree[: g.inner]), self._arcs.far
        surplus = self._degree[near] - self._degree[far]
        return (surplus > 0) | ((surplus == 0) & (g.index[near] > g.index[far]))

    def _push(self, arcs: np.ndarray) -> None:
        self._stack[: len(arcs)], self._height = arcs, len(arcs)

    def _pop(self) -> np.ndarray:
        """A batch of arcs from the top of the stack."""
        top = self._stack[max(self._height - BATCH_EDGES, 0) : self._height][::-1]
        items = self._degree[self._arcs.far[top]].cumsum(dtype=np.int64)
        arcs = top[: items.searchsorted(BATCH_ITEMS) + 1].copy()
        self._height -= len(arcs)
        return arcs

    def _ask_for_lists(self, g: grape.Fragment, arcs: np.ndarray) -> None:
        vertices, lists = np.unique(self._arcs.far[arcs], return_inverse=True)
        self._batch = Batch(arcs, g.offsets.searchsorted(arcs, "right") - 1, lists)
        g.report(NO_VERTICES)
        if len(arcs):
            self._lists.fetch(g.index[vertices])

    def _received(self, g: grape.Fragment) -> np.ndarray:
        return find_arcs(g, self._arcs.entries, *self._edges.received)
