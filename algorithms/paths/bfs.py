"""Hops from one source or several, by direction-optimising breadth-first search, one level a superstep.

A small frontier pushes along its out-edges. When it has a large share of the remaining edges, it is
cheaper for each unreached vertex to look through its in-edges, and stop at the first that comes
from the frontier. All fragments decide from the same totals, so they agree on the direction.

Where frontiers are too small to be worth an exchange each, as on a graph of large diameter, the search goes on by
several levels in a superstep, as far as the engine's queue lets it. It scans each edge about once.
"""

import heapq

import numpy as np

import grape

from ..unsigned import u32
from .routes import Routes, RoutesRepair

UNREACHED = np.iinfo(np.int32).max
PULL_FROM_SHARE = 15  # pull once the frontier has 1/15 of the edges that are left, as Beamer et al. measured
PULL_COST = 4  # a vertex that must be looked at costs about as much as this many edges
SHALLOW, DEEP = 4, 32  # levels
THIN = 4000  # edges of a frontier, which are scanned in less time than an exchange takes
SPARSE = 4  # edges for each vertex


@grape.kernel(boundscheck=False, allocates=False)
def pull(g: grape.Fragment, hops: np.ndarray, level: int, found: np.ndarray) -> int:
    """List in `found` the inner vertices of this level, and give their number."""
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


@grape.kernel(boundscheck=False)
def search(
    g: grape.Fragment, hops: np.ndarray, changed: np.ndarray, queue: grape.Waiting, found: np.ndarray, cutoff: float
) -> int:
    """Lists in `found` the vertices that it has reached, and gives their number.

    Levels come in order, so `found` is a plain queue that takes each vertex at most once, at half the cost of the
    engine's. Only the vertices that the search starts from, and those at which it stops, wait there.
    """
    queue.push_all(changed)
    seeds = [(hops[0], np.int32(0))][:0]
    while queue:
        u = queue.pop()
        seeds.append((hops[u], np.int32(u)))
    heapq.heapify(seeds)
    begin = end = level = work = redone = 0
    while begin < end or seeds:
        level = level + 1 if begin < end else seeds[0][0]
        if level + 1 > cutoff:
            return end
        if end and not queue.reaches(level, work, redone):
            break
        counted = 0  # by the queue, when it handed out the seeds
        while seeds and seeds[0][0] == level:
            found[end] = u = int(heapq.heappop(seeds)[1])
            if hops[u] == level:  # or else this call has found a shorter way to it
                end, counted = end + 1, counted + 1 + len(g.neighbors(u))
        begin, (end, work, redone) = end, scan_level(g, hops, found, begin, end, level + 1)
        work -= counted
    queue.push_all(found[begin:end])
    for _, seed in seeds:
        queue.push(int(seed))
    return end


@grape.kernel(boundscheck=False, allocates=False)
def scan_level(
    g: grape.Fragment, hops: np.ndarray, found: np.ndarray, begin: int, end: int, level: int
) -> tuple[int, int, int]:
    """Add the next level to `found`. Gives its new length, the work, and about how much of that will be redone."""
    count, work, lowered = end, 0, 0
    for at in range(begin, end):
        grape.prefetch(g.offsets, found[u32(min(at + 16, end - 1))])
        grape.prefetch(g.neighbors(found[u32(min(at + 8, end - 1))]), 0)
        neighbors = g.neighbors(found[u32(at)])
        work += (found[u32(at)] < g.inner) + len(neighbors)
        for v in neighbors:  # no processor predicts which neighbours are new, so nothing here branches
            held = hops[v]
            hops[v], found[u32(count)] = min(held, level), v
            count += held > level
            lowered += (held > level) & (held != UNREACHED)
    return count, work, work * lowered // max(end - begin, 1)


class Bfs(Routes, edges="both", weights="ignored", bounded=True, version=3):
    """Hops from the nearest source, and on request predecessors or a path."""

    hops = grape.Variable(np.int32, UNREACHED, grape.MIN)
    _edges = grape.Aggregate(np.int64)
    _frontier_edges = grape.Aggregate(np.float64)

    _queue = grape.Queue(hops)
    _is_on_queue = False

    def peval(self, g: grape.Fragment) -> None:
        self._found = np.empty(g.size + 1, np.int32)
        self._frontier = self.inner_sources(g)
        self._explored_edges = 0.0
        self.hops[self._frontier] = 0
        self._edges.add(g.offsets[-1])
        self._frontier_edges.add(edges_of(g, self._frontier))
        g.report(self._frontier)
        g.again()
        self.link_afterwards(g)

    def inceval(self, g: grape.Fragment, changed: np.ndarray) -> None:
        if self._is_on_queue:
            g.report(self._found[: search(g, self.hops, changed, self._queue, self._found, self.limit())])
        elif self._is_deep(g):
            self.go_on_queue(g, np.concatenate((self._frontier, changed)))
        elif g.superstep <= self.limit():
            self._next_level(g, changed)

    def _is_deep(self, g: grape.Fragment) -> bool:
        """Whether no frontier is likely to come that is worth a pull."""
        edges = self._edges.value
        is_thin = self._frontier_edges.value < THIN and (
            edges < SPARSE * g.vertices or 2 * self._explored_edges > edges
        )
        return g.superstep >= DEEP or (g.superstep >= SHALLOW and is_thin)

    def _next_level(self, g: grape.Fragment, changed: np.ndarray) -> None:
        level, frontier_edges = g.superstep, self._frontier_edges.value
        self._explored_edges += frontier_edges
        edges_left = max(self._edges.value - self._explored_edges, 0)
        if frontier_edges > edges_left / PULL_FROM_SHARE + g.vertices / PULL_COST:
            self._frontier = self._found[: pull(g, self.hops, level, self._found)]
        else:
            begin = len(self._frontier) + len(changed)
            self._found[:begin] = np.concatenate((self._frontier, changed))
            self._frontier = self._found[begin : scan_level(g, self.hops, self._found, 0, begin, level)[0]]
        self._frontier_edges.add(edges_of(g, self._frontier))
        g.report(self._frontier)
        if len(self._frontier):
            g.again()

    def go_on_queue(self, g: grape.Fragment, seeds: np.ndarray) -> None:
        self._is_on_queue = True
        self.inceval(g, seeds)

    def lengths(self) -> np.ndarray:
        return self.hops

    def repairer(self) -> type[grape.Repair] | None:
        return BfsRepair if self.can_be_repaired() else None

    def table(self, g: grape.Fragment) -> dict[str, grape.Column]:
        return {"hops": grape.Column(self.hops, infinite=UNREACHED), **self.further_columns()}


class BfsRepair(RoutesRepair):
    hops = grape.Variable(np.int32, UNREACHED, grape.MIN, along=lambda hops, weight: hops + 1)
    _unreached = UNREACHED

    def table(self, g: grape.Fragment) -> dict[str, grape.Column]:
        return {"hops": grape.Column(self.hops, infinite=UNREACHED)}
