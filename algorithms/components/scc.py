"""Strongly connected components, each named by its smallest id.

PEval runs Tarjan's algorithm on the fragment. A piece that it finds is a whole component unless it can be
reached from another fragment and leads to one. The others are open. The first of these ways that removes
enough vertices then gives a smaller graph, on which the plugin starts over:

1. Contract the open pieces, and leave the rest out. With a good partition, little remains.
2. Bypass vertices with a single out-arc, by merging them into its target. This shortens long paths and cycles.
   Afterwards such a vertex is in its target's component if an arc comes to it from there, and else alone.
3. Spread each vertex's random key along the arcs and against them for a few supersteps, keeping the least.
   A vertex that gets the same key both ways lies on a cycle with that key's vertex, and is merged into it.

If none does, the keys spread to a fixpoint. Those with the same key both ways are then whole components, and
among them is that of the least key. No component has two vertices whose keys differ, so arcs between such
vertices are dropped, and the rest spread their keys anew until no vertex is left.
"""

from typing import Any, NamedTuple

import numpy as np

import grape

from ..stepwise import Stepwise
from ..unsigned import u32

CLOSED = -1  # the label of a vertex whose component is known
UNSEEN, DONE = 0, np.iinfo(np.int32).max
WORTH_CONTRACTING = 1 / 8  # the share of the vertices that a contraction must remove
PROBING_SUPERSTEPS = 8


class Search(NamedTuple):
    """The state of Tarjan's algorithm."""

    low: np.ndarray  # UNSEEN, DONE, or one more than the lowest place on the stack that a vertex is known to reach
    stack: np.ndarray
    path: np.ndarray
    cursor: np.ndarray  # for each vertex of the path, how many of its arcs have been followed
    smallest: np.ndarray  # the smallest index in each vertex's piece
    is_open: np.ndarray


@grape.kernel(boundscheck=False, allocates=False)
def tarjan(g: grape.Fragment, starts: np.ndarray, are_entries: bool, search: Search) -> None:
    """Find the pieces that the starts reach. Those reached from entries are open if they lead to an open vertex."""
    low, stack, path, cursor, smallest, is_open = search
    for start in starts:
        if low[start] != UNSEEN:
            continue
        stack[0], path[0], cursor[0], low[start] = start, start, 0, 1
        height = depth = 1
        while depth:
            u, at = u32(path[depth - 1]), cursor[depth - 1]
            neighbors, lowest = g.neighbors(u), low[u]
            while at < len(neighbors) and low[neighbors[at]] != UNSEEN:
                lowest = min(lowest, low[neighbors[at]])
                at += 1
            low[u] = lowest
            if at < len(neighbors):  # descend, and come back to the same arc
                v = neighbors[at]
                cursor[depth - 1] = at
                stack[height], path[depth], cursor[depth], low[v] = v, v, 0, height + 1
                height, depth = height + 1, depth + 1
                continue
            depth -= 1
            if stack[lowest - 1] == u:  # u is the first of its piece, and the others lie above it
                least, leads_on = g.index[u], False
                for place in range(lowest - 1, height):
                    least = min(least, g.index[stack[place]])
                    if are_entries and not leads_on:
                        for v in g.neighbors(stack[place]):
                            leads_on |= is_open[v]
                for place in range(lowest - 1, height):
                    member = u32(stack[place])
                    low[member], smallest[member], is_open[member] = DONE, least, leads_on
                height = lowest - 1


@grape.kernel(boundscheck=False, allocates=False)
def list_arcs(g: grape.Fragment, label: np.ndarray, sources: np.ndarray, targets: np.ndarray) -> int:
    """The arcs between open vertices, without loops."""
    count = 0
    for u in range(g.inner):
        for v in g.neighbors(u):
            if label[u] != CLOSED and label[v] != CLOSED and u != v:
                sources[count], targets[count] = u, v
                count += 1
    return count


@grape.kernel(boundscheck=False, allocates=False)
def sort_by_tail(tails: np.ndarray, heads: np.ndarray, offsets: np.ndarray, rows: np.ndarray) -> None:
    """Fill each tail's row from its end, so that `offsets` goes from the rows' ends to their starts."""
    for tail, head in zip(tails, heads):
        offsets[tail] -= 1
        rows[offsets[tail]] = head


@grape.kernel(boundscheck=False, allocates=False)
def flood(offsets: np.ndarray, rows: np.ndarray, key: np.ndarray, seeds: np.ndarray, lowered: np.ndarray) -> int:
    """Spread the seeds' keys, and list the vertices that take one. The least go first, so none is lowered twice."""
    count = 0
    for seed in seeds:
        u, head = seed, count
        while True:
            for at in range(offsets[u], offsets[u + 1]):
                if key[u] < key[rows[at]]:
                    key[rows[at]], lowered[count] = key[u], rows[at]
                    count += 1
            if head == count:
                break
            u = lowered[head]
            head += 1
    return count


def adjacency(tails: np.ndarray, heads: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    offsets, rows = np.cumsum(np.bincount(tails, minlength=size + 1)), np.empty_like(heads)
    sort_by_tail(tails, heads, offsets, rows)
    return offsets, rows


class Scc(Stepwise, needs_direction=True, multigraph=True, weights="ignored", bounded=True, version=1):
    """Each vertex's strongly connected component, named by its smallest id."""

    _label = grape.Variable(np.int64, CLOSED, grape.OWNER)  # the vertex that an open vertex is merged into
    _forward = grape.Variable(np.int64, merge=grape.MIN)  # the least key that reaches a vertex
    _backward = grape.Variable(np.int64, merge=grape.MIN)  # the least key that a vertex reaches
    _is_entered = grape.Variable(np.bool_, False, grape.OR, one_way=True)  # from the component of its label
    _count = grape.Aggregate(np.int64)  # the vertices that a contraction would remove, or that are left to flood
    _way = "pieces"  # or "bypasses", "cycles" or "fixpoint"

    def peval(self, g: grape.Fragment) -> None:
        low, is_open = np.full(g.size, UNSEEN, np.int32), np.zeros(g.size, np.bool_)
        low[g.inner :], is_open[g.inner :] = DONE, True
        stack, path, cursor = np.empty((3, g.inner), np.int32)
        self._component = np.empty(g.inner, np.int64)
        search = Search(low, stack, path, cursor, self._component, is_open)
        tarjan(g, g.border[g.border < g.inner], True, search)
        tarjan(g, np.arange(g.inner, dtype=np.int32), False, search)
        self._open = np.flatnonzero(is_open[: g.inner])
        self._label[self._open] = self._component[self._open]
        self._count.add(g.inner - np.count_nonzero(self._component[self._open] == g.index[self._open]))
        self.then(g, self._try_pieces)

    def _try_pieces(self, g: grape.Fragment) -> None:
        if self._count.value == g.vertices or self._contracts(g, self._label):
            return
        sources, targets = np.empty((2, g.offsets[g.inner]), np.int32)
        count = list_arcs(g, self._label, sources, targets)
        self._sources, self._targets = sources[:count], targets[:count]
        # Only heads merge, and only into tails, so no vertex is bypassed together with a neighbour.
        is_heads = grape.uniform(g.seed + g.level, g.index) < 0.5
        is_single = np.bincount(self._sources, minlength=g.size) == 1
        bypasses = is_single[self._sources] & is_heads[self._sources] & ~is_heads[self._targets]
        self._label[self._open] = g.index[self._open]
        self._label[self._sources[bypasses]] = g.index[self._targets[bypasses]]
        self._count.add(np.count_nonzero(bypasses))
        self._way = "bypasses"
        self.then(g, self._try_bypasses)

    def _try_bypasses(self, g: grape.Fragment) -> None:
        if self._contracts(g, self._label):
            return
        # A key is random, and its remainder by the number of vertices is its vertex's index.
        draws = grape.uniform(g.seed + g.level, g.index) * (2**62 // g.vertices)
        self._key = draws.astype(np.int64) * g.vertices + g.index
        self._lowered = np.empty(g.size, np.int32)
        self._way, self._probes_left = "cycles", PROBING_SUPERSTEPS
        self._start_flood(g, np.flatnonzero(self._label != CLOSED))
        self.then(g, self._probe)

    def _probe(self, g: grape.Fragment) -> None:
        self._probes_left -= 1
        if self._probes_left:
            self.then(g, self._probe)
        else:
            self._merged = np.where(self._forward == self._backward, self._forward % g.vertices, g.index)
            self._merged[self._label == CLOSED] = CLOSED
            self._count.add(np.count_nonzero(self._merged[self._open] != g.index[self._open]))
            self.then(g, self._try_cycles)
        self._flood(g)

    def _try_cycles(self, g: grape.Fragment) -> None:
        if not self._contracts(g, self._merged):
            self._way = "fixpoint"
            self._count.add(len(self._open))
            self._flood(g)

    def inceval(self, g: grape.Fragment, changed: np.ndarray) -> None:
        if self._way == "fixpoint":
            self._flood(g)
        else:
            super().inceval(g, changed)

    def next_phase(self, g: grape.Fragment) -> bool:
        if self._way != "fixpoint":
            return False
        if not self._count.value:
            self._way = "cycles"
            self._name(g, self._forward[self._open] % g.vertices)
            return True
        forward, backward, u, v = self._forward, self._backward, self._sources, self._targets
        kept = (forward[u] != backward[u]) & (forward[u] == forward[v]) & (backward[u] == backward[v])
        self._sources, self._targets = u[kept], v[kept]
        left = np.flatnonzero(forward != backward)
        self._count.add(len(left))
        self._start_flood(g, left)
        return True

    def _start_flood(self, g: grape.Fragment, vertices: np.ndarray) -> None:
        self._along = adjacency(self._sources, self._targets, g.size)
        self._against = adjacency(self._targets, self._sources, g.size)
        self._forward[vertices] = self._backward[vertices] = self._key[vertices]
        self._restarted = vertices.astype(np.int32)
        g.again()

    def _flood(self, g: grape.Fragment) -> None:
        restarted, self._restarted = self._restarted, self._restarted[:0]
        for (offsets, rows), key in ((self._along, self._forward), (self._against, self._backward)):
            seeds = np.concatenate((restarted, g.changed(key)))
            count = flood(offsets, rows, key, seeds[np.argsort(key[seeds])], self._lowered)
            g.report(self._lowered[:count])

    def _contracts(self, g: grape.Fragment, labels: np.ndarray) -> bool:
        """Go on with the graph of these labels, if the count says that it is smaller by enough."""
        if self._count.value < WORTH_CONTRACTING * g.vertices:
            return False
        self._merged = labels
        self.measure_contraction(g, labels)
        self.then(g, self._contract)
        return True

    def _contract(self, g: grape.Fragment) -> None:
        g.contract(self._merged, loops=False, fragments=self.fragments_above)

    def expand(self, g: grape.Fragment, above: Any) -> None:
        component = above["component"]
        if self._way == "pieces":  # each was labelled by its smallest index, so the names are right
            self._component[self._open] = component[self._open]
        elif self._way == "cycles":
            self._name(g, component[self._open])
        else:
            self._is_entered[self._targets[component[self._sources] == component[self._targets]]] = True
            self._component[self._open] = component[self._open]
            self.then(g, self._place_bypassed)

    def _place_bypassed(self, g: grape.Fragment) -> None:
        own = g.index[self._open]
        is_alone = (self._label[self._open] != own) & ~self._is_entered[self._open]
        self._name(g, np.where(is_alone, own, self._component[self._open]))

    def _name(self, g: grape.Fragment, components: np.ndarray) -> None:
        """Name the open vertices' components, which any index stands for so far, by their smallest."""
        self.find_smallest(g, components, g.index[self._open], np.full(g.inner, g.vertices), self._take_names)

    def _take_names(self, g: grape.Fragment) -> None:
        self._component[self._open] = self.answers

    def table(self, g: grape.Fragment) -> dict[str, grape.Column]:
        return {"component": grape.Column(self._component, ids=True)}
