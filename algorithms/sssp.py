"""Shortest paths from one source, by delta-stepping in bands of distance.

`bands` has the method, and `buckets` its queue.
"""

import numpy as np

import grape

from .bands import Banded


class Sssp(Banded, weights="narrow", negative_weights=False, bounded=True, version=1):
    """Distances from a source, and on request predecessors or a path."""

    distance = grape.Variable(np.float64, np.inf, grape.MIN, one_way=True)

    def peval(self, g: grape.Fragment) -> None:
        self.open_bands(bucket_width(g), 0.0)
        seeds = g.find(self.source)
        seeds = seeds[seeds < g.inner]
        self.distance[seeds] = 0
        g.report(seeds)
        self.advance(g, seeds, 0.0)

    def measure(self, g: grape.Fragment, changed: np.ndarray) -> None:
        self.advance(g, changed, self._nearest.value)

    def lengths(self) -> np.ndarray:
        return self.distance

    def table(self, g: grape.Fragment) -> dict[str, np.ndarray | grape.Column]:
        return {"distance": self.distance, **self.predecessor_column()}


def bucket_width(g: grape.Fragment) -> float:
    """A width under which a vertex that the search reaches has about one edge, so that little is redone."""
    if not g.offsets[-1]:
        return 1.0
    edges = np.linspace(0, g.offsets[-1] - 1, 2048).astype(np.int64)
    weights, degrees = sample(g, g.offsets.searchsorted(edges, side="right") - 1, edges)
    weights = np.sort(weights[weights > 0])
    return float(weights[int(len(weights) * min(0.5, 1 / degrees.mean()))]) if len(weights) else 1.0


@grape.kernel
def sample(g: grape.Fragment, sources: np.ndarray, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    weights, degrees = np.empty(len(edges)), np.empty(len(edges))
    for i, u in enumerate(sources):
        weights[i], degrees[i] = g.weights(u)[edges[i] - g.offsets[u]], len(g.weights(u))
    return weights, degrees
