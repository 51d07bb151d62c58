"""Hops from one source or several, by direction-optimising breadth-first search, one level a superstep.

A small frontier pushes along its out-edges. When it has a large share of the remaining edges, it is
cheaper for each unreached vertex to look through its in-edges, and stop at the first that comes
from the frontier. All fragments decide from the same totals, so they agree on the direction.

A search that is still going after many levels is on a graph of large diameter. Its frontiers are too
small to be worth an exchange each, so it goes on as `sssp` does, on the engine's queue.
"""

import numpy as np

import grape

from ..unsigned import u32
from .path_repairs import BfsRepair
from .routes import UNREACHED, Routes, report, room_to_report

PULL_FROM_SHARE = 15  # pull once the frontier has 1/15 of the edges that are left, as Beamer et al. measured
PULL_COST = 4  # a vertex that must be looked at costs about as much as this many edges
QUEUE_FROM_LEVEL = 32


@grape.kernel(boundscheck=False, allocates=False)
def push(g: grape.Fragment, hops: np.ndarray, frontier: np.ndarray, level: int, found: np.ndarray) -> int:
    """List in `found` the vertices of this level, and give their number."""
    count = 0
    for u in frontier:
        for v in g.neighbors(u):
            if hops[v] == UNREACHED:
                hops[v] = level
                found[count] = v
                count += 1
    return count


@grape.kernel(boundscheck=False, allocates=False)
def pull(g: grape.Fragment, hops: np.ndarray, level: int, found: np.ndarray) -> int:
    """The same as `push`, but only for the inner vertices."""
    count = 0
    for v in range(g.inner):
        if hops[v] == UNREACHED:
            grape.prefetch(g.in_neighbors(min(v + 16, g.inner - 1)), 0)
            for u in g.in_neighbors(v):
                if hops[u] == level - 1:
                    hops[v] = level
                    found[count] = v
                    count += 1
                    break
    return count


@grape.kernel(boundscheck=False, allocates=False)
def edges_of(g: grape.Fragment, vertices: np.ndarray) -> float:
    """Their out-edges. The outer ones among them are taken to have as many as the inner ones, on average."""
    edges = inner = 0
    for u in vertices:
        edges += len(g.neighbors(u))
        inner += u < g.inner
    return edges * len(vertices) / inner if inner else float(len(vertices))


@grape.kernel(boundscheck=False, allocates=False)
def search(g: grape.Fragment, hops: np.ndarray, seeds: np.ndarray, queue: grape.Waiting, lowered: np.ndarray) -> int:
    """The `search` of `sssp`, for edges of length 1."""
    queue.push_all(seeds)
    count = 0
    while queue:
        u = queue.pop()
        level = hops[u32(u)] + 1
        for v in g.neighbors(u):
            if level < hops[v]:
                hops[v] = level
                queue.push(v)
                lowered[u32(min(count, len(lowered) - 1))] = v
                count += v >= g.inner
    return count


class Bfs(Routes, edges="both", weights="ignored", bounded=True, version=3):
    """Hops from the nearest source, and on request predecessors or a path."""

    hops = grape.Variable(np.int32, UNREACHED, grape.MIN)
    _edges = grape.Aggregate(np.int64)
    _frontier_edges = grape.Aggregate(np.float64)

    _deep_hops = grape.Variable(np.int32, UNREACHED, grape.MIN, one_way=True)  # the queue never pulls from a copy
    _queue = grape.Queue(_deep_hops)
    _lowered: np.ndarray | None = None  # once the search is on the queue

    def peval(self, g: grape.Fragment) -> None:
        self._found = np.empty(g.size, np.int32)
        self._frontier = self.inner_sources(g)
        self._explored_edges = 0.0
        self.hops[self._frontier] = 0
        self._edges.add(g.offsets[-1])
        self._frontier_edges.add(edges_of(g, self._frontier))
        g.report(self._frontier)
        g.again()
        self.link_afterwards(g)

    def inceval(self, g: grape.Fragment, changed: np.ndarray) -> None:
        if self._lowered is not None:
            report(g, self._lowered, search(g, self._deep_hops, changed, self._queue, self._lowered))
        elif g.superstep < QUEUE_FROM_LEVEL:
            self._next_level(g, changed)
        else:
            self.go_deep(g, self.hops[: g.inner], np.concatenate((self._frontier, changed)))

    def _next_level(self, g: grape.Fragment, changed: np.ndarray) -> None:
        level, frontier_edges = g.superstep, self._frontier_edges.value
        self._explored_edges += frontier_edges
        edges_left = max(self._edges.value - self._explored_edges, 0)
        if frontier_edges > edges_left / PULL_FROM_SHARE + g.vertices / PULL_COST:
            count = pull(g, self.hops, level, self._found)
        else:
            count = push(g, self.hops, np.concatenate((self._frontier, changed)), level, self._found)
        self._frontier = self._found[:count]
        self._frontier_edges.add(edges_of(g, self._frontier))
        g.report(self._frontier)
        if count:
            g.again()

    def go_deep(self, g: grape.Fragment, hops: np.ndarray, seeds: np.ndarray) -> None:
        self._deep_hops[: g.inner], self._lowered = hops, room_to_report(g)
        self.inceval(g, seeds)

    def lengths(self) -> np.ndarray:
        return self.hops if self._lowered is None else self._deep_hops

    def repairer(self) -> type[grape.Repair] | None:
        return BfsRepair if self.gives_only_lengths() else None

    def table(self, g: grape.Fragment) -> dict[str, grape.Column]:
        return {"hops": grape.Column(self.lengths(), infinite=UNREACHED), **self.predecessor_column()}
