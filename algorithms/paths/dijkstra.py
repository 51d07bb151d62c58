"""Shortest paths from one source, by the textbook's Dijkstra.

PEval and IncEval are one search with different seeds: the source, or the border vertices that another fragment found a
shorter way to. The engine's queue keeps all fragments at about the same distance. Distances only fall, so the loop
ends, and at the true distances. It scans each edge about once.
"""

import numpy as np

import grape


@grape.kernel
def search(g: grape.Fragment, distance: np.ndarray, queue: grape.Waiting) -> None:
    while queue:
        u = queue.pop()
        for v, weight in zip(g.neighbors(u), g.weights(u)):
            if distance[u] + weight < distance[v]:
                distance[v] = distance[u] + weight
                queue.push(v)


@grape.kernel
def further(distance: float, weight: float) -> float:
    return distance + weight


class Dijkstra(grape.Algorithm, repeats="min", multigraph=True, negative_weights=False, version=1):
    """Distances from a source, by the textbook plugin. `sssp` is faster."""

    source: grape.Vertex
    distance = grape.Variable(np.float64, initial=np.inf, merge=grape.MIN, one_way=True, along=further)
    queue = grape.Queue(distance)

    def peval(self, g: grape.Fragment) -> None:
        seeds = g.find(self.source)
        self.distance[seeds] = 0
        self.inceval(g, seeds)

    def inceval(self, g: grape.Fragment, changed: np.ndarray) -> None:
        self.queue.push_all(changed)
        search(g, self.distance, self.queue)

    def alone(self, g: grape.Fragment, vertices: np.ndarray) -> np.ndarray:
        """With `along`, this lets the engine repair the distances when the graph changes."""
        return np.where(np.isin(vertices, g.find(self.source)), 0, np.inf)
