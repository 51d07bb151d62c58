"""Each vertex's level in a directed acyclic graph: the longest path that ends at it, which may be the empty one.

The method is that of "Topological Sorting of Large Networks". A vertex waits for its in-arcs, and when none is left it
is *placed*, and offers its level along its out-arcs. Copies hand their counts and offers to the owner. A vertex is
placed once, so the loop ends, after two passes over the arcs.

A fragment goes as far as it can, so the supersteps are the borders that a path crosses. When they have cost about as
much as cutting the graph does, it is cut again by the default partitioner, which keeps a long, thin graph in a few
stretches. A deep graph whose ids and arcs both lack locality still takes a superstep for every level or two.

A vertex that is never placed has a predecessor that is not either, so following the smallest such leads to a cycle.
Pointer jumping finds those cycles in a logarithmic number of supersteps, and the one with the smallest id is named.
"""

from typing import Any

import numpy as np

import grape

from ..levels import fragments_for
from ..unsigned import u32

PLACED = -1  # in place of a count of in-arcs
LEAST_SUPERSTEPS = 32  # before the graph is cut again
EDGES_CUT_IN_A_SUPERSTEP = 1000
MOST_NAMED = 20  # vertices of a cycle


@grape.kernel(boundscheck=False, allocates=False)
def count_arcs(g: grape.Fragment, waiting: np.ndarray) -> None:
    for u in range(g.inner):
        for v in g.neighbors(u):
            waiting[v] += 1


@grape.kernel(boundscheck=False, allocates=False)
def place(
    g: grape.Fragment,
    vertices: np.ndarray,
    waiting: np.ndarray,
    level: np.ndarray,
    ready: np.ndarray,
    offered: grape.Frontier,
) -> None:
    """Place those of the sorted vertices that wait for nothing, and so on. `offered` gets the copies that are written.

    Where `vertices` are all, one that becomes ready ahead of the sweep is left to it, so rows are read in their order.
    """
    offered.clear()
    is_sweep = len(vertices) == g.inner
    for start in vertices:
        ready[0], count, passed = start, int(waiting[start] == 0), start if is_sweep else g.inner
        while count:
            count -= 1
            u = u32(ready[u32(count)])
            waiting[u], own = PLACED, level[u]
            for v, weight in zip(g.neighbors(u), g.weights(u)):
                level[v] = max(level[v], own + weight)
                waiting[v] -= 1
                if v >= g.inner:
                    offered.add(v)
                elif v < passed and waiting[v] == 0:
                    ready[u32(count)] = v
                    count += 1


@grape.kernel(boundscheck=False, allocates=False)
def point_back(g: grape.Fragment, vertices: np.ndarray, predecessor: np.ndarray) -> None:
    for u in vertices:
        for v in g.neighbors(u):
            predecessor[v] = min(predecessor[v], g.index[u])


class Toposort(
    grape.Algorithm, repeats="max", weights="narrow", needs_direction=True, acyclic=True, bounded=True, version=1
):
    """Each vertex's level: the longest path that ends at it. The result is the highest. A cycle is refused.

    >>> grape.run("toposort", nx.DiGraph(["ab", "bc", "ac", "dc"])).to_dict()
    {'a': 0, 'b': 1, 'c': 2, 'd': 0}
    >>> grape.run("toposort", nx.DiGraph(["ab", "bc", "cb"]))
    Traceback (most recent call last):
    grape.errors.GrapeError: the NetworkX graph has the cycle 'b' -> 'c' -> 'b', so ...
    """

    weighted: bool = grape.parameter(False, "add up the weights of a path's edges, and do not count them")

    _waiting = grape.Variable(np.int32, 0, grape.SUM)
    _level = grape.Variable(np.float64, 0, grape.MAX, one_way=True)
    _is_slow = grape.Aggregate(np.bool_, False, grape.OR)
    _predecessor = grape.Variable(np.int64, merge=grape.MIN, one_way=True)
    _left = grape.Aggregate(np.int64)  # how many vertices may be on the cycle
    _next_named = grape.Aggregate(np.int64, merge=grape.MIN)
    _pointers = grape.Lists(np.int64)
    _pointed_at = grape.Messages(np.bool_, grape.OR)

    def uses_weights(self) -> bool:
        return self.weighted

    def validate(self, graph: grape.Facts) -> None:
        if not graph.directed:
            raise grape.GrapeError(f"toposort needs a directed graph, and {graph.name} is undirected. Pass --directed")

    def peval(self, g: grape.Fragment) -> None:
        count_arcs(g, self._waiting)
        self._ready, self._offered = np.empty(g.inner, np.int32), grape.Frontier(g.size)
        self._cycle: list[int] = []  # as indices, against its arcs
        g.then(self._sweep)

    def _sweep(self, g: grape.Fragment) -> None:
        self.inceval(g, np.arange(g.inner, dtype=np.int32))
        g.converge(self.inceval, then=None if g.level else self._count_unplaced)

    def inceval(self, g: grape.Fragment, changed: np.ndarray) -> None:
        place(g, changed, self._waiting, self._level, self._ready, self._offered)
        g.report(self._offered.vertices())
        if self._is_slow.value:
            g.contract(g.index, fragments=fragments_for(g.facts.edges), partitioner="auto")
        elif g.level == 0 and g.superstep == LEAST_SUPERSTEPS + g.facts.edges // EDGES_CUT_IN_A_SUPERSTEP:
            self._is_slow.add(True)
            g.again()

    def expand(self, g: grape.Fragment, above: dict[str, np.ndarray]) -> None:
        self._level[: g.inner], self._waiting[: g.inner] = above["level"][: g.inner], above["waiting"][: g.inner]

    def _count_unplaced(self, g: grape.Fragment) -> None:
        self._suspects = np.flatnonzero(self._waiting[: g.inner] != PLACED)
        self._left.add(len(self._suspects))
        if len(self._suspects):
            point_back(g, self._suspects, self._predecessor)
        g.then(self._start_jumping)

    def _start_jumping(self, g: grape.Fragment) -> None:
        if self._left.value:
            self._pointer, self._left_before = np.array(self._predecessor[: g.inner]), 0
            self._pointers.offer(np.arange(g.inner + 1), self._pointer)
            self._ask_ahead(g)

    def _ask_ahead(self, g: grape.Fragment) -> None:
        if self._left.value == self._left_before:  # so all suspects are on cycles
            self._walk(g)
            return
        self._left_before = self._left.value
        self._pointers.fetch(self._pointer[self._suspects])
        self._pointed_at.send(self._pointer[self._suspects], True)
        g.then(self._jump)

    def _jump(self, g: grape.Fragment) -> None:
        """A suspect that no other points at is on no cycle."""
        self._pointer[self._suspects] = self._pointers.fetched[1]
        self._suspects = self._pointed_at.received[0]
        self._left.add(len(self._suspects))
        self._next_named.add(g.index[self._suspects].min(initial=g.vertices))
        g.then(self._ask_ahead)

    def _walk(self, g: grape.Fragment) -> None:
        self._cycle.append(self._next_named.value)
        if len(self._cycle) <= MOST_NAMED and self._cycle[0] not in self._cycle[1:]:
            if 0 <= (v := g.local(np.array(self._cycle[-1:]))[0]) < g.inner:
                self._next_named.add(self._predecessor[v])
            g.then(self._walk)

    def partial(self, g: grape.Fragment) -> tuple[float, dict[int, Any]]:
        named = g.local(np.array(self._cycle, np.int64)) if self._cycle else np.empty(0, np.int32)
        named, self._graph_name = named[named >= 0], g.facts.name
        return self._level[: g.inner].max(initial=0), dict(zip(g.index[named].tolist(), g.ids(named)))

    def assemble(self, partials: list[tuple[float, dict[int, Any]]]) -> float:
        if self._cycle:
            ids = {index: name for _, some in partials for index, name in some.items()}
            path = " -> ".join(repr(ids[index]) for index in reversed(self._cycle))
            cycle = "the cycle" if self._cycle[0] == self._cycle[-1] else "a long cycle through"
            raise grape.GrapeError(
                f"{self._graph_name} has {cycle} {path}, so it has no topological order. "
                "Remove an edge of each cycle: `scc` finds the vertices that are on any"
            )
        highest = max(level for level, _ in partials)
        return float(highest) if self.weighted else int(highest)

    def table(self, g: grape.Fragment) -> dict[str, np.ndarray]:
        if g.level:
            return {"level": self._level, "waiting": self._waiting}
        return {"level": self._level if self.weighted else self._level[: g.inner].astype(np.int64)}
