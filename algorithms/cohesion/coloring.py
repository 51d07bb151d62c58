"""A colour from 0 up for each vertex, unlike its neighbours', ignoring direction and loops.

The answer is that of the sequential greedy method: take the vertices by falling degree, the smaller id first, and give
each the lowest colour that no neighbour has. A vertex's colour depends only on the neighbours before it in that order,
so it is coloured as soon as they all are, as in "A Parallel Graph Coloring Heuristic". The first vertex without a
colour never waits, so the loop ends. A vertex that must wait *watches* one neighbour without a colour, and looks
further when that has one. Few must, since the vertices are taken in tiers of falling degree, each to its fixpoint.
It costs a pass over the edges, and two over half of them.

A fragment goes as far as it can, so the supersteps are the borders that a chain of waiting vertices crosses. Along a
chain the degrees fall, or else the ids rise. So where a partition scatters the ids of a mesh, and the supersteps have
cost about as much as cutting the graph does, it is cut again by `range`, and coloured there.
"""

from typing import NamedTuple

import numpy as np

import grape

from ..levels import fragments_for
from ..unsigned import u32, u64

NO_COLOR = NOBODY = -1
TIER, LAST_TIER = 4, 16  # a tier's degrees span this factor, and the last has all from that degree down
LEAST_SUPERSTEPS = 32  # before the graph is cut again. Ids in a random order need fewer
EDGES_CUT_IN_A_SUPERSTEP = 2000
TIES_A_SUPERSTEP = 16  # with fewer, the supersteps are those of hubs, which no cut saves


class Watches(NamedTuple):
    starts: np.ndarray  # the neighbours before inner vertex u are earlier[starts[u]:starts[u + 1]]
    earlier: np.ndarray
    cursor: np.ndarray  # the first of those that u has not seen with a colour
    first_watcher: np.ndarray  # of each local vertex
    next_watcher: np.ndarray  # of the vertex that u watches
    taken_at: np.ndarray  # for each colour, the last vertex that saw it on a neighbour
    colored: np.ndarray  # the vertices that this superstep has coloured


@grape.kernel(boundscheck=False, allocates=False)
def list_earlier(g: grape.Fragment, degree: np.ndarray, starts: np.ndarray, earlier: np.ndarray) -> int:
    """Gives the number of *ties*: outer neighbours that are before a vertex only by their ids."""
    count = ties = 0
    for u in range(g.inner):
        for v in g.neighbors(u):
            is_tie = degree[v] == degree[u] and g.index[v] < g.index[u]
            earlier[u64(count)] = v
            count += is_tie | (degree[v] > degree[u])
            ties += is_tie & (v >= g.inner)
        starts[u + 1] = count
    return ties


@grape.kernel(boundscheck=False, allocates=False, forceinline=True)
def color_or_watch(u: int, color: np.ndarray, state: Watches, count: int) -> int:
    """Gives the number of vertices that are `colored`, which was `count`."""
    starts, earlier, cursor, first_watcher, next_watcher, taken_at, colored = state
    for at in range(cursor[u], starts[u + 1]):
        v = u32(earlier[u64(at)])
        if color[v] == NO_COLOR:
            cursor[u], next_watcher[u], first_watcher[v] = at + 1, first_watcher[v], u
            return count
    for at in range(starts[u], starts[u + 1]):
        taken_at[u32(color[u32(earlier[u64(at)])])] = u
    lowest = 0
    while taken_at[u32(lowest)] == u:
        lowest += 1
    color[u], colored[u32(count)] = lowest, u
    return count + 1


@grape.kernel(boundscheck=False, allocates=False, forceinline=True)
def wake_watchers(v: int, color: np.ndarray, state: Watches, count: int) -> int:
    watcher = state.first_watcher[u32(v)]
    while watcher != NOBODY:
        u, watcher = u32(watcher), state.next_watcher[u32(watcher)]
        count = color_or_watch(u, color, state, count)
    return count


@grape.kernel(boundscheck=False, allocates=False)
def color_greedily(color: np.ndarray, vertices: np.ndarray, state: Watches) -> int:
    """Try those of the vertices that have no colour, and go on from those that have. Gives how many are `colored`."""
    count = woken = 0
    for v in vertices:
        if color[u32(v)] == NO_COLOR:
            count = color_or_watch(u32(v), color, state, count)
        else:
            count = wake_watchers(v, color, state, count)
        while woken < count:
            count = wake_watchers(state.colored[u32(woken)], color, state, count)
            woken += 1
    return count


class Coloring(grape.Algorithm, edges="undirected", weights="ignored", bounded=True, version=2):
    """Colours from 0, such that no edge has the same at both ends. The result is how many were used.

    >>> result = grape.run("coloring", nx.cycle_graph(5))
    >>> result.value, result.to_dict()
    (3, {0: 0, 1: 1, 2: 0, 3: 1, 4: 2})
    """

    _color = grape.Variable(np.int32, NO_COLOR, grape.OWNER)
    _degree = grape.Variable(np.int32, 0, grape.OWNER)
    _greatest_degree = grape.Aggregate(np.int32, 0, grape.MAX)
    _ties = grape.Aggregate(np.int64)
    _is_slow = grape.Aggregate(np.bool_, False, grape.OR)

    def peval(self, g: grape.Fragment) -> None:
        self._degree[: g.inner] = np.diff(g.offsets[: g.inner + 1])
        self._greatest_degree.add(self._degree.max(initial=0))
        g.then(self._start)

    def _start(self, g: grape.Fragment) -> None:
        starts, earlier = np.zeros(g.inner + 1, np.int64), np.empty(len(g.targets), np.int32)
        self._ties.add(list_earlier(g, self._degree, starts, earlier))
        watchers = np.full(g.size, NOBODY, np.int32), np.empty(g.inner, np.int32)
        taken_at, colored = np.full(self._greatest_degree.value + 2, NOBODY, np.int32), np.empty(g.inner, np.int32)
        self._state = Watches(starts, earlier[: starts[-1]], starts.copy(), *watchers, taken_at, colored)
        self._least_degree = self._greatest_degree.value
        self._try_next_tier(g)

    def _try_next_tier(self, g: grape.Fragment) -> None:
        self._least_degree = self._least_degree // TIER if self._least_degree > LAST_TIER else 0
        is_due = (self._degree[: g.inner] >= self._least_degree) & (self._color[: g.inner] == NO_COLOR)
        color_greedily(self._color, np.flatnonzero(is_due).astype(np.int32), self._state)
        g.converge(self.inceval, then=self._try_next_tier if self._least_degree else None)

    def inceval(self, g: grape.Fragment, changed: np.ndarray) -> None:
        g.report(self._state.colored[: color_greedily(self._color, changed, self._state)])
        patience = LEAST_SUPERSTEPS + g.facts.edges // EDGES_CUT_IN_A_SUPERSTEP
        if self._is_slow.value:
            g.contract(g.index, fragments=fragments_for(2 * g.facts.edges))
        elif g.level == 0 and patience <= min(g.superstep, self._ties.value / TIES_A_SUPERSTEP):
            self._is_slow.add(True)
            g.again()

    def expand(self, g: grape.Fragment, above: dict[str, np.ndarray]) -> None:
        self._color = above["color"]
        g.stop()

    def partial(self, g: grape.Fragment) -> int:
        return int(self._color[: g.inner].max(initial=NO_COLOR)) + 1

    def assemble(self, partials: list[int]) -> int:
        return max(partials)

    def table(self, g: grape.Fragment) -> dict[str, np.ndarray]:
        return {"color": self._color}
