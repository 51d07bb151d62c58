"""Hops from one source, by direction-optimising breadth-first search, one level a superstep.

A small frontier pushes along its out-edges. When it has a large share of the remaining edges, it is
cheaper for each unreached vertex to look through its in-edges, and stop at the first that comes
from the frontier. All fragments decide from the same totals, so they agree on the direction.

A search that is still going after many levels is on a graph of large diameter. Its frontiers are too
small to be worth an exchange each, so it goes on in `bands` of several levels.
"""

import numpy as np

import grape

from .bands import Banded

UNREACHED = np.iinfo(np.int32).max
PULL_FROM_SHARE = 15  # pull once the frontier has 1/15 of the edges that are left, as Beamer et al. measured
BANDS_FROM_LEVEL = 32
PULL_COST = 4  # a vertex that must be looked at costs about as much as this many edges


@grape.kernel
def push(g: grape.Fragment, hops: np.ndarray, frontier: np.ndarray, level: int, found: np.ndarray) -> int:
    count = 0
    for u in frontier:
        for v in g.neighbors(u):
            if hops[v] == UNREACHED:
                hops[v] = level
                found[count] = v
                count += 1
    return count


@grape.kernel
def pull(g: grape.Fragment, hops: np.ndarray, level: int, found: np.ndarray) -> int:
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


@grape.kernel
def edges_of(g: grape.Fragment, vertices: np.ndarray) -> float:
    """Their out-edges. The outer ones among them are taken to have as many as the inner ones, on average."""
    edges = inner = 0
    for u in vertices:
        edges += len(g.neighbors(u))
        inner += u < g.inner
    return edges * len(vertices) / inner if inner else float(len(vertices))


class Bfs(Banded, edges="both", weights="ignored", bounded=True, version=1):
    """Hops from a source, and on request predecessors or a path."""

    hops = grape.Variable(np.int32, UNREACHED, grape.MIN)
    _banded_hops = grape.Variable(np.int32, UNREACHED, grape.MIN, one_way=True)  # bands never pull from a copy
    _in_bands = False
    _frontier_edges = grape.Aggregate(np.float64)
    _edges = grape.Aggregate(np.int64)

    def peval(self, g: grape.Fragment) -> None:
        self._found = np.empty(g.size, np.int32)
        self._frontier = g.find(self.source)
        self._explored = 0.0
        self.hops[self._frontier] = 0
        self._edges.add(g.offsets[-1])
        g.report(self._frontier)
        g.again()

    def measure(self, g: grape.Fragment, changed: np.ndarray) -> None:
        if g.superstep < BANDS_FROM_LEVEL:
            self._next_level(g, changed)
        elif g.superstep == BANDS_FROM_LEVEL:
            seeds = np.concatenate((self._frontier, changed))
            self._banded_hops[: g.inner], self._in_bands = self.hops[: g.inner], True
            self.open_bands(1.0, BANDS_FROM_LEVEL - 1.0)
            self.advance(g, seeds[seeds < g.inner], BANDS_FROM_LEVEL - 1.0)
        else:
            self.advance(g, changed, self._nearest.value)

    def _next_level(self, g: grape.Fragment, changed: np.ndarray) -> None:
        level, ahead = g.superstep, self._frontier_edges.value
        self._explored += ahead
        if ahead > max(self._edges.value - self._explored, 0) / PULL_FROM_SHARE + g.vertices / PULL_COST:
            count = pull(g, self.hops, level, self._found)
        else:
            count = push(g, self.hops, np.concatenate((self._frontier, changed)), level, self._found)
        self._frontier = self._found[:count]
        self._frontier_edges.add(edges_of(g, self._frontier))
        g.report(self._frontier)
        if count:
            g.again()

    def lengths(self) -> np.ndarray:
        return self._banded_hops if self._in_bands else self.hops

    def table(self, g: grape.Fragment) -> dict[str, grape.Column]:
        return {"hops": grape.Column(self.lengths(), infinite=UNREACHED), **self.predecessor_column()}
