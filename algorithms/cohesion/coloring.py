"""A colour from 0 up for each vertex, unlike its neighbours', ignoring direction and loops.

The answer is that of the sequential greedy method: take the vertices by falling degree, the smaller id first, and give
each the lowest colour that no neighbour has. A vertex's colour depends only on the neighbours before it in that order,
so it is coloured as soon as they all are, as in "A Parallel Graph Coloring Heuristic". The first vertex without a
colour never waits, so the loop ends. A fragment goes as far as it can, and waits only for colours from outside.
"""

from typing import NamedTuple

import numpy as np

import grape

from ..arcs import reverse

NO_COLOR = -1


class State(NamedTuple):
    waiting: np.ndarray  # for each inner vertex, how many neighbours before it have no colour yet
    queue: np.ndarray  # room for the vertices that wait no longer
    taken_at: np.ndarray  # for each colour, the last vertex that saw it on a neighbour
    starts: np.ndarray  # outer vertex v has the inner neighbours sources[starts[v]:starts[v + 1]]
    sources: np.ndarray


@grape.kernel(boundscheck=False, allocates=False)
def count_earlier(g: grape.Fragment, degree: np.ndarray, waiting: np.ndarray) -> None:
    """Count each inner vertex's neighbours that come before it."""
    for u in range(g.inner):
        for v in g.neighbors(u):
            if degree[v] > degree[u] or (degree[v] == degree[u] and g.index[v] < g.index[u]):
                waiting[u] += 1


@grape.kernel(boundscheck=False, allocates=False)
def color_greedily(g: grape.Fragment, color: np.ndarray, changed: np.ndarray, state: State, tail: int) -> int:
    """Colour the queue's first `tail` vertices, and all that they or the changed ones free. Gives the new tail."""
    waiting, queue, taken_at, starts, sources = state
    for v in changed:
        for u in sources[starts[v] : starts[v + 1]]:
            if color[u] == NO_COLOR:
                waiting[u] -= 1
                if waiting[u] == 0:
                    queue[tail] = u
                    tail += 1
    head = 0
    while head < tail:
        u = queue[head]
        head += 1
        for v in g.neighbors(u):
            if color[v] == NO_COLOR and v < g.inner:
                waiting[v] -= 1
                if waiting[v] == 0:
                    queue[tail] = v
                    tail += 1
            elif 0 <= color[v] < len(taken_at):
                taken_at[color[v]] = u
        color[u] = 0
        while taken_at[color[u]] == u:
            color[u] += 1
    return tail


class Coloring(grape.Algorithm, edges="undirected", weights="ignored", bounded=True, version=1):
    """Colours from 0, such that no edge has the same at both ends. The result is how many were used.

    >>> result = grape.run("coloring", nx.cycle_graph(5))
    >>> result.value, result.to_dict()
    (3, {0: 0, 1: 1, 2: 0, 3: 1, 4: 2})
    """

    _color = grape.Variable(np.int32, NO_COLOR, grape.OWNER)
    _degree = grape.Variable(np.int32, 0, grape.OWNER)

    def peval(self, g: grape.Fragment) -> None:
        self._degree[: g.inner] = np.diff(g.offsets[: g.inner + 1])
        g.again()

    def inceval(self, g: grape.Fragment, changed: np.ndarray) -> None:
        ready = self._start(g) if g.superstep == 1 else 0
        colored = color_greedily(g, self._color, g.changed(self._color), self._state, ready)
        g.report(self._state.queue[:colored])

    def partial(self, g: grape.Fragment) -> int:
        return int(self._color[: g.inner].max(initial=NO_COLOR)) + 1

    def assemble(self, partials: list[int]) -> int:
        return max(partials)

    def table(self, g: grape.Fragment) -> dict[str, np.ndarray]:
        return {"color": self._color}

    def _start(self, g: grape.Fragment) -> int:
        """Queue the vertices that come before all their neighbours, and give their number."""
        waiting, queue = np.zeros(g.inner, np.int32), np.zeros(g.inner, np.int32)
        count_earlier(g, self._degree, waiting)
        ready = np.flatnonzero(waiting == 0)
        queue[: len(ready)] = ready
        taken_at = np.full(self._degree[: g.inner].max(initial=0) + 1, -1, np.int32)
        self._state = State(waiting, queue, taken_at, *reverse(g, np.arange(g.size) >= g.inner))
        return len(ready)
