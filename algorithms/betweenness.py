"""Betweenness centrality as NetworkX defines it by default: unweighted, normalised, following direction.

Brandes's method, from several sources at a time, one in each lane of a vector. A breadth-first search
counts the shortest paths, one level a superstep. The levels are then walked back to add up each
vertex's dependency. With `--samples`, a seeded sample of sources gives an unbiased estimate.
"""

import numpy as np

import grape


@grape.kernel
def claim(candidates: np.ndarray, level: int, arriving: np.ndarray, depth: np.ndarray, paths: np.ndarray) -> np.ndarray:
    """Of the inner vertices that paths arrived at, give those that some lane reaches for the first time."""
    frontier, count = np.empty(len(candidates), np.int32), 0
    for v in candidates:
        is_new = False
        for lane in range(depth.shape[1] if v < len(depth) else 0):
            if arriving[v, lane] and depth[v, lane] < 0:
                depth[v, lane], paths[v, lane], is_new = level, arriving[v, lane], True
            arriving[v, lane] = 0
        frontier[count] = v
        count += is_new
    return frontier[:count].copy()


@grape.kernel
def extend(
    g: grape.Fragment, frontier: np.ndarray, level: int, arriving: np.ndarray, depth: np.ndarray, paths: np.ndarray,
    listed: np.ndarray,
) -> np.ndarray:  # fmt: skip
    """Send the frontier's paths down its edges, and give the far ends."""
    leaving, touched = np.empty(depth.shape[1]), [np.int32(v) for v in range(0)]
    for u in frontier:
        for lane in range(len(leaving)):
            leaving[lane] = paths[u, lane] if depth[u, lane] == level else 0.0
        for v in g.neighbors(u):
            for lane in range(len(leaving)):
                arriving[v, lane] += leaving[lane]
            if not listed[v]:
                listed[v] = True
                touched.append(v)
    for v in touched:
        listed[v] = False
    return np.array(touched, np.int32)


@grape.kernel
def depend(
    g: grape.Fragment, frontier: np.ndarray, level: int, owed: np.ndarray, depth: np.ndarray, paths: np.ndarray,
    score: np.ndarray,
) -> None:  # fmt: skip
    """`owed` is (1 + dependency) / paths for the deeper levels, and still 0 for this one and those above."""
    sums = np.zeros((len(frontier), depth.shape[1]))
    for i, u in enumerate(frontier):
        for v in g.neighbors(u):
            for lane in range(depth.shape[1]):
                sums[i, lane] += owed[v, lane]
    for i, u in enumerate(frontier):
        for lane in range(depth.shape[1]):
            if depth[u, lane] == level:
                score[u] += paths[u, lane] * sums[i, lane]
                owed[u, lane] = 1 / paths[u, lane] + sums[i, lane]


class Betweenness(grape.Algorithm, weights="ignored", tolerance=1e-9, bounded=True, version=1):
    """Each vertex's share of the shortest paths between others, exact or sampled."""

    samples: int | None = grape.parameter(None, "estimate from this many sources; default: all, exact", low=2)
    lanes: int = grape.parameter(16, "sources at a time; each takes 28 bytes a vertex", low=1, high=1024)

    _arriving = grape.Variable(np.float64, 0, grape.SUM, shape=lambda self: self.lanes)
    _owed = grape.Variable(np.float64, 0, grape.OWNER, shape=lambda self: self.lanes)
    _found = grape.Aggregate(np.int64)
    _forward: bool
    _levels: list[np.ndarray]  # the frontiers that are yet to be walked back
    _reached: list[np.ndarray]  # and those that have been

    def peval(self, g: grape.Fragment) -> None:
        self._sources = np.arange(g.vertices)
        if self.samples:
            self._sources = np.sort(np.argsort(grape.uniform(g.seed, self._sources))[: self.samples])
        self._done, self._score = 0, np.zeros(g.inner)
        self._depth, self._paths = np.full((g.inner, self.lanes), -1, np.int32), np.empty((g.inner, self.lanes))
        self._listed = np.zeros(g.size, np.bool_)
        self._start(g)

    def inceval(self, g: grape.Fragment, changed: np.ndarray) -> None:
        if self._forward and self._found.value:
            self._descend(g, np.concatenate((self._touched, changed)))
        elif len(self._levels) > 1:
            self._forward, frontier = False, self._levels.pop()
            depend(g, frontier, len(self._levels), self._owed, self._depth, self._paths, self._score)
            self._reached.append(frontier)
            g.report(frontier)
            g.again()
        elif self._levels:
            reached = np.concatenate([*self._reached, self._levels.pop()])
            self._depth[reached], self._owed[reached] = -1, 0
            g.report(reached)
            self._start(g)

    def _start(self, g: grape.Fragment) -> None:
        sources = g.local(self._sources[self._done : self._done + self.lanes])
        self._done += len(sources)
        self._forward, self._levels, self._reached = len(sources) > 0, [], []
        if self._forward:
            lanes = np.flatnonzero((sources >= 0) & (sources < g.inner))
            self._arriving[sources[lanes], lanes] = 1
            self._descend(g, sources[lanes])

    def _descend(self, g: grape.Fragment, candidates: np.ndarray) -> None:
        state = len(self._levels), self._arriving, self._depth, self._paths
        frontier = claim(candidates, *state)
        self._levels.append(frontier)
        self._touched: np.ndarray = extend(g, frontier, *state, self._listed)
        self._found.add(len(frontier))
        g.report(np.concatenate((candidates, self._touched)))
        g.again()

    def table(self, g: grape.Fragment) -> dict[str, np.ndarray]:
        if not np.isfinite(self._score).all():
            raise grape.GrapeError("the graph has more shortest paths between two vertices than a float can count")
        other_sources = len(self._sources) - np.isin(g.index[: g.inner], self._sources)
        return {"betweenness": self._score / np.maximum(other_sources * (g.vertices - 2), 1)}
