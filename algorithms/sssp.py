"""Shortest paths from one source, by delta-stepping in bands of distance.

A fragment that searched to its end would waste work on distances that a neighbour later improves.
So in each superstep it searches only a band beyond the nearest unfinished vertex of the whole graph.
It widens the band while that is what holds it back, and narrows it when much of its work turns out
to lie behind where it had got to. Bands only order the work: distances fall until no edge can lower
one, so the answer is exact.
"""

import numpy as np

import grape

from .buckets import FAR, NEAR, NEAREST, OUTER, TOUCHED, grown, new_queue, room, search
from .routes import Routes

CHEAP_WORK = 2000  # scanning this many edges takes about as long as an exchange


class Sssp(Routes, weights="narrow", negative_weights=False, bounded=True, version=1):
    """Distances from a source, and on request predecessors or a path."""

    distance = grape.Variable(np.float64, np.inf, grape.MIN, one_way=True)
    _nearest = grape.Aggregate(np.float64, merge=grape.MIN)

    def peval(self, g: grape.Fragment) -> None:
        self._band = self._width = bucket_width(g)
        self._queue = new_queue(self._width)
        self._reached, self._budget = 0.0, 10 * CHEAP_WORK
        seeds = g.find(self.source)
        seeds = seeds[seeds < g.inner]
        self.distance[seeds] = 0
        g.report(seeds)
        self._advance(g, seeds, 0.0)

    def measure(self, g: grape.Fragment, changed: np.ndarray) -> None:
        self._advance(g, changed, self._nearest.value)

    def _advance(self, g: grape.Fragment, seeds: np.ndarray, nearest: float) -> None:
        queue, limit = self._queue, nearest + self._band - self._width / 2
        counts = queue.counts
        counts[TOUCHED:], queue.bounds[NEAREST] = 0, np.inf
        needed = counts.item(NEAR) + counts.item(FAR) + len(seeds)
        while True:
            if needed > room(queue):
                queue = self._queue = grown(queue, 3 * needed)
            if not (needed := search(g, self.distance, queue, seeds, self._reached, limit, self._budget)):
                break
            seeds = seeds[:0]
        _, _, near, far, touched, work, late_work = counts.tolist()
        g.report(queue.vertices[OUTER, :touched])
        self._nearest.add(queue.bounds.item(NEAREST))
        if near or far:
            g.again()
        if late_work > CHEAP_WORK + work / 8:
            self._band = max(self._band / 2, self._width)
        elif (near or far) and work <= self._budget:
            self._band *= 1.25
        self._reached = limit if work <= self._budget else nearest
        self._budget = 2 * work + 10 * CHEAP_WORK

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
