"""Searching for shortest paths in bands of distance, as `sssp` does, and `bfs` on a graph of large diameter.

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


class Banded(Routes):
    _nearest = grape.Aggregate(np.float64, merge=grape.MIN)

    def open_bands(self, width: float, start: float) -> None:
        self._band = self._width = width
        self._queue = new_queue(width)
        self._reached, self._budget = start, 10 * CHEAP_WORK

    def advance(self, g: grape.Fragment, seeds: np.ndarray, nearest: float) -> None:
        queue, limit = self._queue, nearest + self._band - self._width / 2
        counts = queue.counts
        counts[TOUCHED:], queue.bounds[NEAREST] = 0, np.inf
        needed = counts.item(NEAR) + counts.item(FAR) + len(seeds)
        while True:
            if needed > room(queue):
                queue = self._queue = grown(queue, 3 * needed)
            if not (needed := search(g, self.lengths(), queue, seeds, self._reached, limit, self._budget)):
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
