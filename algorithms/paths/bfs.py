"""Hops from one source or several, by direction-optimising breadth-first search, one level a superstep.

A small frontier pushes along its out-edges. When it has a large share of the remaining edges, it is
cheaper for each unreached vertex to look through its in-edges, and stop at the first that comes
from the frontier. All fragments decide from the same totals, so they agree on the direction.

A search that is still going after many levels is on a graph of large diameter. Its frontiers are too
small to be worth an exchange each, so it goes on as `sssp` does, in bands of several levels.
"""

import numpy as np

import grape

from ..unsigned import u32
from .routes import Routes
from .sssp import BandedSearch

UNREACHED = np.iinfo(np.int32).max
PULL_FROM_SHARE = 15  # pull once the frontier has 1/15 of the edges that are left, as Beamer et al. measured
PULL_COST = 4  # a vertex that must be looked at costs about as much as this many edges
BANDS_FROM_LEVEL = 32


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
def search_levels(
    g: grape.Fragment,
    hops: np.ndarray,
    seeds: np.ndarray,
    waiting: grape.BucketQueue,
    lowered: grape.Frontier,
    found: np.ndarray,
    limit: float,
    budget: int,
) -> tuple[int, float, float, bool]:
    """The `search` of `sssp`, for edges of length 1.

    Levels come in order, so `found` is a plain queue, which takes each vertex at most once. Only the seeds, and the
    level at which the search stops, pay for `waiting` in a bucket queue.
    """
    waiting.push_all(seeds)
    lowered.clear()
    begin = end = work = repeats = level = 0
    while begin < end or waiting:
        level = level + 1 if begin < end else int(waiting.least())
        if level > limit or work > budget:
            break
        while waiting.least() <= level:
            for u in waiting.pop():
                found[end] = u
                end += hops[u] == level  # or else this call has found a shorter way to it
        level_end = end
        for at in range(begin, level_end):
            prefetch_ahead(g, found, at, level_end)
            u = found[u32(at)]
            if u >= g.inner:
                lowered.add(u)
                continue
            work += 1 + len(g.neighbors(u))
            for v in g.neighbors(u):  # no processor predicts which neighbours are new, so nothing here branches
                held = hops[v]
                hops[v], found[u32(end)] = min(held, level + 1), v
                end += held > level + 1
                repeats += (held > level + 1) & (held != UNREACHED)
        begin = level_end
    for u in found[begin:end]:
        if u < g.inner:
            waiting.push(u)
        else:
            lowered.add(u)
    nearest = waiting.least()
    for v in lowered.vertices():
        nearest = min(nearest, hops[v])
    return work, work * repeats / max(end, 1), nearest, len(waiting) > 0


@grape.kernel(boundscheck=False, allocates=False, forceinline=True)
def prefetch_ahead(g: grape.Fragment, found: np.ndarray, at: int, end: int) -> None:
    """A level's vertices are scattered in memory. Fetch a later one's offset, and a sooner one's edges."""
    later, sooner = found[u32(min(at + 16, end - 1))], found[u32(min(at + 8, end - 1))]
    grape.prefetch(g.offsets, later)
    grape.prefetch(g.neighbors(sooner), 0)


class BandedLevels(BandedSearch):
    """One fragment's search, which goes on by a band of levels in each superstep."""

    def __init__(self, g: grape.Fragment, hops: np.ndarray) -> None:
        super().__init__(g, hops, bucket_width=1.0)
        self._found = np.empty(g.size + 1, np.int32)

    def _search(self, g: grape.Fragment, seeds: np.ndarray, limit: float) -> tuple[int, float, float, bool]:
        return search_levels(g, self._distance, seeds, self._queue, self._lowered, self._found, limit, self._budget)


class Bfs(Routes, edges="both", weights="ignored", bounded=True, version=2):
    """Hops from the nearest source, and on request predecessors or a path."""

    hops = grape.Variable(np.int32, UNREACHED, grape.MIN)
    _edges = grape.Aggregate(np.int64)
    _frontier_edges = grape.Aggregate(np.float64)

    _banded_hops = grape.Variable(np.int32, UNREACHED, grape.MIN, one_way=True)  # bands never pull from a copy
    _nearest = grape.Aggregate(np.float64, merge=grape.MIN)
    _bands: BandedLevels | None = None

    def peval(self, g: grape.Fragment) -> None:
        self._found = np.empty(g.size, np.int32)
        self._frontier = self.inner_sources(g)
        self._explored_edges = 0.0
        self.hops[self._frontier] = 0
        self._edges.add(g.offsets[-1])
        self._frontier_edges.add(edges_of(g, self._frontier))
        g.report(self._frontier)
        g.again()

    def measure(self, g: grape.Fragment, changed: np.ndarray) -> None:
        if self._bands is not None:
            self._nearest.add(self._bands.advance(g, changed, self._nearest.value))
        elif g.superstep < BANDS_FROM_LEVEL:
            self._next_level(g, changed)
        else:
            frontier = np.concatenate((self._frontier, changed))
            self._start_bands(g, self.hops[: g.inner], frontier[frontier < g.inner], g.superstep - 1.0)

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

    def _start_bands(self, g: grape.Fragment, hops: np.ndarray, seeds: np.ndarray, nearest: float) -> None:
        self._banded_hops[: g.inner] = hops
        self._bands = BandedLevels(g, self._banded_hops)
        self._nearest.add(self._bands.advance(g, seeds, nearest))

    def lengths(self) -> np.ndarray:
        return self.hops if self._bands is None else self._banded_hops

    def repairer(self) -> type[grape.Repair] | None:
        from .path_repairs import BfsRepair

        return BfsRepair if self.gives_only_lengths() else None

    def table(self, g: grape.Fragment) -> dict[str, grape.Column]:
        return {"hops": grape.Column(self.lengths(), infinite=UNREACHED), **self.predecessor_column()}
