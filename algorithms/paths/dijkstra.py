"""Shortest paths from one source, by the textbook's Dijkstra.

PEval and IncEval are one search with different seeds: the source, or the border vertices that another
fragment found a shorter way to. Distances only fall, so the loop ends, and at the true distances.
"""

import heapq

import numpy as np

import grape


@grape.kernel
def search(g: grape.Fragment, distance: np.ndarray, seeds: np.ndarray) -> None:
    heap = [(distance[u], u) for u in seeds]
    heapq.heapify(heap)
    while heap:
        reached, u = heapq.heappop(heap)
        if reached > distance[u]:
            continue
        for v, weight in zip(g.neighbors(u), g.weights(u)):
            if reached + weight < distance[v]:
                distance[v] = reached + weight
                if v < g.inner:  # an outer vertex's edges are its owner's to follow
                    heapq.heappush(heap, (distance[v], v))


@grape.kernel
def further(distance: float, weight: float) -> float:
    return distance + weight


class Dijkstra(grape.Algorithm, repeats="min", multigraph=True, negative_weights=False, version=1):
    """Distances from a source, by the textbook plugin. `sssp` is faster."""

    source: grape.Vertex
    distance = grape.Variable(np.float64, initial=np.inf, merge=grape.MIN, one_way=True, along=further)

    def peval(self, g: grape.Fragment) -> None:
        seeds = g.find(self.source)
        self.distance[seeds] = 0
        search(g, self.distance, seeds)

    def inceval(self, g: grape.Fragment, changed: np.ndarray) -> None:
        search(g, self.distance, changed)

    def alone(self, g: grape.Fragment, vertices: np.ndarray) -> np.ndarray:
        """With `along`, this lets the engine repair the distances when the graph changes."""
        return np.where(np.isin(vertices, g.find(self.source)), 0, np.inf)
