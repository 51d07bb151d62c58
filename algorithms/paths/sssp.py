"""Shortest paths from one source or several. Weights must not be negative.

The search is that of `dijkstra`, which the engine's queue makes delta-stepping. This plugin adds several sources, a
cutoff, predecessors and a path. It is faster since it reads weights in the type in which they are stored, and reports
the copies that came nearer. Distances fall until no edge can lower one, so the answer is exact. It scans each edge
within the cutoff about once.
"""

import numpy as np

import grape

from ..unsigned import u32
from .dijkstra import further
from .routes import Routes, RoutesRepair


@grape.kernel(boundscheck=False, allocates=False)
def search(
    g: grape.Fragment, distance: np.ndarray, seeds: np.ndarray, queue: grape.Waiting, lowered: np.ndarray, cutoff: float
) -> int:
    """Gives how often an outer vertex came nearer, and lists as many of those as `lowered` holds."""
    queue.push_all(seeds)
    count = 0
    while queue:
        u = queue.pop()
        reached = np.float64(distance[u32(u)])
        for v, weight in zip(g.neighbors(u), g.weights(u)):
            if reached + weight < distance[v] and reached + weight <= cutoff:
                distance[v] = reached + weight
                queue.push(v)
                lowered[u32(min(count, len(lowered) - 1))] = v
                count += v >= g.inner
    return count


class Sssp(Routes, weights="narrow", negative_weights=False, bounded=True, version=3):
    """Distances from the nearest source, and on request predecessors or a path."""

    distance = grape.Variable(np.float64, np.inf, grape.MIN, one_way=True)
    _queue = grape.Queue(distance)

    def peval(self, g: grape.Fragment) -> None:
        seeds = self.inner_sources(g)
        self.distance[seeds] = 0
        self.start(g, seeds)

    def start(self, g: grape.Fragment, seeds: np.ndarray) -> None:
        self._lowered = np.zeros((g.size - g.inner) // 8 + 2, np.int32)
        self.link_afterwards(g)
        self.inceval(g, seeds)

    def inceval(self, g: grape.Fragment, changed: np.ndarray) -> None:
        count = search(g, self.distance, changed, self._queue, self._lowered, self.limit())
        if count < len(self._lowered):  # more are found as quickly by a pass over the border
            g.report(self._lowered[:count])

    def lengths(self) -> np.ndarray:
        return self.distance

    def repairer(self) -> type[grape.Repair] | None:
        return SsspRepair if self.can_be_repaired() else None

    def table(self, g: grape.Fragment) -> dict[str, np.ndarray | grape.Column]:
        return {"distance": self.distance, **self.further_columns()}


class SsspRepair(RoutesRepair):
    distance = grape.Variable(np.float64, np.inf, grape.MIN, along=further)
