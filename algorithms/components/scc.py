"""Strongly connected components, each named by its smallest id.

Without direction they are those of `wcc`. With it, PEval runs Tarjan's algorithm on the fragment. A piece that it finds
is a whole component unless it can be reached from another fragment and leads to one. The others are open. The first of
these ways that removes enough vertices then gives a smaller graph, on which the plugin starts over:

1. Contract the open pieces, and leave the rest out. With a good partition, little remains.
2. Bypass vertices with a single out-arc, by merging them into its target. This shortens long paths and cycles.
   Afterwards such a vertex is in its target's component if an arc comes to it from there, and else alone.
3. Trim the vertices that have no open in-arc or no open out-arc, and so lie on no cycle, for as long as that is quick.
4. Spread each vertex's random key along the arcs and against them for a few supersteps, keeping the least.
   A vertex that gets the same key both ways lies on a cycle with that key's vertex, and is merged into it.

If none does, the keys spread to a fixpoint. Those with the same key both ways are then whole components, and
among them is that of the least key. No component has two vertices whose keys differ, so that divides the rest into
regions, in which keys spread anew until no vertex is left.

A level costs a few passes over its arcs, and is smaller than the one below by an eighth or more. Spreading to a
fixpoint takes a superstep for each border on a key's way.
"""

from typing import Any, NamedTuple

import numpy as np

import grape

from ..arcs import reverse
from ..levels import arcs_between, fragments_for
from ..unsigned import u32
from .wcc import Wcc

CLOSED = -1  # the group of a vertex whose component is known
UNSEEN, DONE = 0, np.iinfo(np.int32).max
WORTH_CONTRACTING = 1 / 8  # the share of the vertices that a contraction must remove
PROBING_SUPERSTEPS = 8
TRIMS_A_SUPERSTEP = 16  # trimming ends when it falls below this average. On a path, bypasses are quicker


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
def trim(
    g: grape.Fragment, news: np.ndarray, group: np.ndarray, arcs_in: np.ndarray, arcs_out: np.ndarray,
    starts: np.ndarray, sources: np.ndarray, closed: np.ndarray, touched: grape.Frontier,
) -> int:  # fmt: skip
    """Close the inner vertices that lack open arcs on one side, and count them. `touched` gets all that was written.

    `news` has inner vertices to look at, and outer ones that were closed. (starts, sources) are the in-arcs.
    """
    touched.clear()
    count = done = inner = 0
    for v in news:
        if v >= g.inner or (group[v] != CLOSED and not (arcs_in[v] and arcs_out[v])):
            group[v], closed[count] = CLOSED, v
            count += 1
    while done < count:
        v, done = closed[done], done + 1
        inner += v < g.inner
        touched.add(v)
        for w in g.neighbors(v):
            if group[w] != CLOSED:
                arcs_in[w] -= 1
                touched.add(w)
                if w < g.inner and not arcs_in[w]:
                    group[w], closed[count] = CLOSED, w
                    count += 1
        for u in sources[starts[v] : starts[v + 1]]:
            arcs_out[u] -= 1
            if group[u] != CLOSED and not arcs_out[u]:
                group[u], closed[count] = CLOSED, u
                count += 1
    return inner


@grape.kernel(boundscheck=False, allocates=False)
def flood(
    offsets: np.ndarray, rows: np.ndarray, region: np.ndarray, key: np.ndarray, seeds: np.ndarray, lowered: np.ndarray
) -> int:
    """Spread the seeds' keys in their regions, and list the vertices that take one.

    The least go first, so none is lowered twice.
    """
    count = 0
    for seed in seeds:
        u, head = seed, count
        while True:
            for v in rows[offsets[u] : offsets[u + 1]]:
                if key[u] < key[u32(v)] and region[u] == region[u32(v)]:
                    key[v], lowered[count] = key[u], v
                    count += 1
            if head == count:
                break
            u = lowered[head]
            head += 1
    return count


class Scc(Wcc, needs_direction=True, version=2):
    """Each vertex's strongly connected component, named by its smallest id."""

    _group = grape.Variable(np.int64, CLOSED, grape.OWNER)  # the vertex that an open vertex is merged into
    _forward = grape.Variable(np.int64, merge=grape.MIN)  # the least key that reaches a vertex
    _backward = grape.Variable(np.int64, merge=grape.MIN)  # the least key that a vertex reaches
    _is_entered = grape.Variable(np.bool_, False, grape.OR, one_way=True)  # from the component of its group
    _arcs_in = grape.Variable(np.int32, 0, grape.SUM)  # from open vertices
    _count = grape.Aggregate(np.int64)  # of vertices to remove or to flood, or of the arcs above
    _members = grape.Messages(np.int64, merge=grape.MIN)
    _names = grape.Lists(np.int64)

    def peval(self, g: grape.Fragment) -> None:
        if not g.directed:
            super().peval(g)
            return
        low, is_open = np.full(g.size, UNSEEN, np.int32), np.zeros(g.size, np.bool_)
        low[g.inner :], is_open[g.inner :] = DONE, True
        stack, path, cursor = np.empty((3, g.inner), np.int32)
        self._components = np.empty(g.inner, np.int64)
        search = Search(low, stack, path, cursor, self._components, is_open)
        tarjan(g, g.border[g.border < g.inner], True, search)
        tarjan(g, np.arange(g.inner, dtype=np.int32), False, search)
        self._open = np.flatnonzero(is_open[: g.inner])
        self._group[self._open] = self._components[self._open]
        self._count.add(g.inner - np.count_nonzero(self._components[self._open] == g.index[self._open]))
        g.then(self._try_pieces)

    def _try_pieces(self, g: grape.Fragment) -> None:
        if self._count.value == g.vertices or self._contracts(g, "pieces", self._group):
            return
        sources, targets = self._open_arcs(g)
        # Only heads merge, and only into tails, so no vertex is bypassed together with a neighbour.
        is_heads = grape.uniform(g.seed + g.level, g.index) < 0.5
        arcs_out = np.bincount(sources, minlength=g.size)
        bypasses = np.flatnonzero(((arcs_out == 1) & is_heads)[sources] & ~is_heads[targets])
        self._group[self._open] = g.index[self._open]
        self._group[sources[bypasses]] = g.index[targets[bypasses]]
        self._count.add(len(bypasses))
        self._arcs_out, self._arcs_in = arcs_out, np.bincount(targets, minlength=g.size)
        g.then(self._try_bypasses)

    def _try_bypasses(self, g: grape.Fragment) -> None:
        if self._contracts(g, "bypasses", self._group):
            return
        self._against, self._written = reverse(g, self._group != CLOSED), np.empty(g.size, np.int32)
        self._touched = grape.Frontier(g.size)
        self._group[self._open], self._credit = g.index[self._open], TRIMS_A_SUPERSTEP**2
        self._count.add(self._trim_from(g, self._open.astype(np.int32)))
        g.then(self._trim)

    def _trim(self, g: grape.Fragment) -> None:
        self._credit += self._count.value - TRIMS_A_SUPERSTEP
        if self._count.value and self._credit > 0:
            owners, copies = g.changed(self._arcs_in), g.changed(self._group)
            news = np.concatenate((owners[owners < g.inner], copies[self._group[copies] == CLOSED]))
            self._count.add(self._trim_from(g, news))
            g.report(self._touched.vertices())
            g.then(self._trim)
        else:
            self._open = np.flatnonzero(self._group[: g.inner] != CLOSED)
            self._count.add(g.inner - len(self._open))
            g.then(self._try_rest)

    def _trim_from(self, g: grape.Fragment, vertices: np.ndarray) -> int:
        counts = self._arcs_in, self._arcs_out
        return trim(g, vertices, self._group, *counts, *self._against, self._written, self._touched)

    def _try_rest(self, g: grape.Fragment) -> None:
        if self._count.value == g.vertices or self._contracts(g, "pieces", self._group):
            return
        # A key is random, and its remainder by the number of vertices is its vertex's index.
        draws = grape.uniform(g.seed + g.level, g.index) * (2**62 // g.vertices)
        self._key = draws.astype(np.int64) * g.vertices + g.index
        self._start_flood(g, self._group != CLOSED)
        self._probes_left = PROBING_SUPERSTEPS
        g.then(self._probe)

    def _probe(self, g: grape.Fragment) -> None:
        self._probes_left -= 1
        if self._probes_left:
            g.then(self._probe)
        else:
            self._merged = np.where(self._forward == self._backward, self._forward % g.vertices, g.index)
            self._merged[self._group == CLOSED] = CLOSED
            self._count.add(np.count_nonzero(self._merged[self._open] != g.index[self._open]))
            g.then(self._try_cycles)
        self._flood(g)

    def _try_cycles(self, g: grape.Fragment) -> None:
        if not self._contracts(g, "cycles", self._merged):
            self._count.add(len(self._open))
            self._flood(g)
            g.converge(self._flood, then=self._divide)

    def _divide(self, g: grape.Fragment) -> None:
        """A component's vertices have the same two keys, and so lie in one region. Region 0 has those that are done."""
        if self._count.value:
            self._start_flood(g, self._forward - self._backward)
            self._count.add(len(self._restarted))
            g.converge(self._flood, then=self._divide)
        else:
            self._name(g, self._forward[self._open] % g.vertices)

    def _start_flood(self, g: grape.Fragment, region: np.ndarray) -> None:
        self._region, self._restarted = np.asarray(region, np.int64), np.flatnonzero(region).astype(np.int32)
        self._forward[self._restarted] = self._backward[self._restarted] = self._key[self._restarted]
        g.again()

    def _flood(self, g: grape.Fragment, changed: np.ndarray | None = None) -> None:
        restarted, self._restarted = self._restarted, self._restarted[:0]
        for arcs, key in (((g.offsets, g.targets), self._forward), (self._against, self._backward)):
            seeds = np.concatenate((restarted, g.changed(key)))
            count = flood(*arcs, self._region, key, seeds[np.argsort(key[seeds])], self._written)
            g.report(self._written[:count])

    def _open_arcs(self, g: grape.Fragment) -> tuple[np.ndarray, np.ndarray]:
        """The arcs between open vertices, without loops."""
        sources, is_open = np.repeat(np.arange(g.size, dtype=np.int32), np.diff(g.offsets)), self._group != CLOSED
        kept = is_open[sources] & is_open[g.targets] & (sources != g.targets)
        return sources[kept], g.targets[kept]

    def _contracts(self, g: grape.Fragment, way: str, labels: np.ndarray) -> bool:
        """Go on with the graph of these labels, if the count says that it is smaller by enough."""
        if self._count.value < WORTH_CONTRACTING * g.vertices:
            return False
        self._way, self._merged = way, labels
        self._count.add(arcs_between(g, labels))
        g.then(self._contract)
        return True

    def _contract(self, g: grape.Fragment) -> None:
        g.contract(self._merged, loops=False, fragments=fragments_for(self._count.value))

    def expand(self, g: grape.Fragment, above: Any) -> None:
        """Pieces were labelled by their smallest indices, so their components have the right names already."""
        component = above["component"]
        self._components[self._open] = component[self._open]
        if self._way == "cycles":
            self._name(g, component[self._open])
        elif self._way == "bypasses":
            sources, targets = self._open_arcs(g)
            self._is_entered[targets[component[sources] == component[targets]]] = True
            g.then(self._place_bypassed)

    def _place_bypassed(self, g: grape.Fragment) -> None:
        own = g.index[self._open]
        is_alone = (self._group[self._open] != own) & ~self._is_entered[self._open]
        self._name(g, np.where(is_alone, own, self._components[self._open]))

    def _name(self, g: grape.Fragment, components: np.ndarray) -> None:
        """Any index stands for an open vertex's component so far. That index's owner finds the smallest member."""
        self._components[self._open] = components
        self._members.send(components, g.index[self._open])
        g.then(self._offer_names)

    def _offer_names(self, g: grape.Fragment) -> None:
        names, (named, smallest) = np.empty(g.inner, np.int64), self._members.received
        names[named] = smallest
        self._names.offer(np.arange(g.inner + 1), names)
        self._names.fetch(self._components[self._open])
        g.then(self._take_names)

    def _take_names(self, g: grape.Fragment) -> None:
        self._components[self._open] = self._names.fetched[1]

    def table(self, g: grape.Fragment) -> dict[str, grape.Column]:
        return {"component": grape.Column(self._components, ids=True)} if g.directed else super().table(g)
