"""Core numbers, ignoring direction and loops.

A vertex's estimate starts at its degree, and falls to the largest h such that h neighbours have an
estimate of h or more. Estimates never fall below the core numbers, and stop only there. Each vertex
counts the neighbours that support its estimate, so it is looked at again only when too few are left.
Each look costs the vertex's edges, and a fall that crosses a border takes a superstep.
"""

from typing import NamedTuple

import numpy as np

import grape

from ..arcs import reverse
from .core_repair import CoreRepair


class State(NamedTuple):
    known: np.ndarray  # each vertex's estimate, as its neighbours' counts have it
    support: np.ndarray  # how many neighbours have at least that estimate
    starts: np.ndarray  # the inner neighbours of the outer vertices
    sources: np.ndarray
    queue: np.ndarray  # a ring with room for each inner vertex once
    bins: np.ndarray  # for one vertex, how many neighbours have each estimate
    lowered: np.ndarray  # the inner vertices whose estimate fell in this superstep


@grape.kernel(boundscheck=False)
def withdraw(neighbors: np.ndarray, old: int, new: int, inner: int, state: State, tail: int) -> int:
    """An estimate fell. Queue the neighbours that it leaves with too little support."""
    for u in neighbors:
        if u < inner and new < state.known[u] <= old:
            state.support[u] -= 1
            if state.support[u] == state.known[u] - 1:
                state.queue[tail % len(state.queue)] = u
                tail += 1
    return tail


@grape.kernel(boundscheck=False)
def settle(g: grape.Fragment, core: np.ndarray, changed: np.ndarray, state: State, tail: int) -> np.ndarray:
    """Work off the changes and the first `tail` of the queue. Gives the inner vertices whose estimate fell."""
    known, support, starts, sources, queue, bins, lowered = state
    for v in changed:
        old, known[v] = known[v], core[v]
        tail = withdraw(sources[starts[v] : starts[v + 1]], old, core[v], g.inner, state, tail)
    head = count = 0
    while head < tail:
        u = queue[head % len(queue)]
        head += 1
        old = new = known[u]
        bins[: old + 1] = 0
        for v in g.neighbors(u):
            bins[min(known[v], old)] += 1
        support[u] = bins[old]
        while support[u] < new:
            new -= 1
            support[u] += bins[new]
        if new < old:
            if core[u] == old:
                lowered[count] = u
                count += 1
            known[u] = new
            tail = withdraw(g.neighbors(u), old, new, g.inner, state, tail)
    for u in lowered[:count]:
        core[u] = known[u]
    return lowered[:count]


class Core(grape.Algorithm, edges="undirected", weights="ignored", bounded=True, version=2):
    """Each vertex's core number."""

    core = grape.Variable(np.int32, 0, grape.OWNER)

    def peval(self, g: grape.Fragment) -> None:
        self.core[: g.inner] = np.diff(g.offsets[: g.inner + 1])
        g.then(self._start)

    def _start(self, g: grape.Fragment) -> None:
        support, queue, bins, lowered = np.zeros((4, g.size + 1), np.int32)
        self._state = State(self.core.copy(), support, *reverse(g, np.arange(g.size) >= g.inner), queue, bins, lowered)
        queue[: g.inner] = np.argsort(self.core[: g.inner], kind="stable")
        g.report(settle(g, self.core, queue[:0], self._state, g.inner))

    def inceval(self, g: grape.Fragment, changed: np.ndarray) -> None:
        g.report(settle(g, self.core, changed, self._state, 0))

    def repairer(self) -> type[grape.Repair] | None:
        return CoreRepair
