"""Shortest paths from one source or several, by delta-stepping. Weights must not be negative.

A fragment takes vertices from a bucket queue, nearest first, and relaxes their edges. If it searched to its end, much
of that work would be undone by shorter paths that another fragment finds later. So in each superstep it searches only
a band of distances beyond the nearest waiting vertex of the whole graph. It widens the band while little is redone,
and narrows it otherwise.

Buckets and bands only order the work. Distances fall until no edge can lower one, so the answer is exact.
"""

import numpy as np

import grape

from ..unsigned import u32
from .routes import Routes

EXCHANGE_COST = 2000  # scanning this many edges takes about as long as an exchange
SPARSE = 4  # edges for each vertex. On a denser graph, a band that is too wide costs more than the supersteps it saves
SAMPLED_EDGES = 2048
OFFER = np.dtype([("distance", np.float64), ("vertex", np.uint32)], align=True)  # a shorter way to a vertex
OFFERS_AT_ONCE = 256


@grape.kernel(boundscheck=False, allocates=False)
def search(
    g: grape.Fragment,
    distance: np.ndarray,
    seeds: np.ndarray,
    queue: grape.BucketQueue,
    lowered: grape.Frontier,
    offers: np.ndarray,
    limit: float,
    budget: int,
) -> tuple[int, float, float, bool]:
    """Add the seeds, and search the buckets that start within `limit`, until `budget` edges have been scanned.

    Leaves in `lowered` the outer vertices that came nearer. Gives the edges scanned, about how many of those were
    scanned before, the least distance that is still to be searched from, here or by an owner, and whether any is here.
    """
    queue.push_all(seeds)
    lowered.clear()
    work, popped, repeats_before = 0, 0, queue.repeats()
    while queue and queue.least() <= limit and work <= budget:
        bucket, count = queue.pop(), 0
        for at, u in enumerate(bucket):
            prefetch_ahead(g, distance, bucket, at)
            work += 1 + len(g.neighbors(u))
            reached = np.float64(distance[u32(u)])
            for v, weight in zip(g.neighbors(u), g.weights(u)):
                # On a sparse graph no processor predicts which edges are shorter ways, so list them without a branch.
                offer = offers[u32(count)]
                offer["vertex"], offer["distance"] = v, reached + weight
                count += reached + weight < distance[v]
                if count == len(offers):
                    accept(g, distance, offers, queue, lowered)
                    count = 0
        accept(g, distance, offers[:count], queue, lowered)
        popped += len(bucket)
    nearest = queue.least()
    for v in lowered.vertices():
        nearest = min(nearest, distance[v])
    return work, work * (queue.repeats() - repeats_before) / max(popped, 1), nearest, len(queue) > 0


@grape.kernel(boundscheck=False, allocates=False)
def accept(
    g: grape.Fragment, distance: np.ndarray, offers: np.ndarray, queue: grape.BucketQueue, lowered: grape.Frontier
) -> None:
    """Lower the distances to those offered, unless a better offer came first."""
    for offer in offers:
        v = offer["vertex"]
        if offer["distance"] < distance[v]:
            distance[v] = offer["distance"]
            if v < g.inner:
                queue.push(v)
            else:
                lowered.add(v)


@grape.kernel(boundscheck=False, allocates=False, forceinline=True)
def prefetch_ahead(g: grape.Fragment, distance: np.ndarray, bucket: np.ndarray, at: int) -> None:
    """A bucket's vertices are scattered in memory. Fetch a later one's offset, and a sooner one's edges."""
    later, sooner = bucket[u32(min(at + 8, len(bucket) - 1))], bucket[u32(min(at + 4, len(bucket) - 1))]
    grape.prefetch(g.offsets, later)
    grape.prefetch(distance, later)
    grape.prefetch(g.neighbors(sooner), 0)
    grape.prefetch(g.weights(sooner), 0)


class BandedSearch:
    """One fragment's search, which goes on by one band in each superstep."""

    def __init__(self, g: grape.Fragment, distance: np.ndarray, bucket_width: float) -> None:
        self._distance = distance
        self._queue = grape.BucketQueue(distance[: g.inner], bucket_width)
        self._lowered = grape.Frontier(g.size)
        self._offers = np.zeros(OFFERS_AT_ONCE, OFFER)
        self._band = self._bucket_width = bucket_width
        self._budget = 10 * EXCHANGE_COST
        # Until work is redone, a sparse graph's band widens quickly: 48 supersteps on Delaware's roads, and not 83.
        self._hurries = g.facts.edges < SPARSE * g.vertices

    def advance(self, g: grape.Fragment, seeds: np.ndarray, nearest: float) -> float:
        """Search the band beyond `nearest`, with these inner vertices added. Gives this fragment's next `nearest`."""
        limit = nearest + self._band - self._bucket_width / 2
        work, redone, nearest, is_waiting = self._search(g, seeds, limit)
        g.report(self._lowered.vertices())
        if is_waiting:
            g.again()
        if redone > EXCHANGE_COST + work / 8:
            self._band, self._hurries = max(self._band / 2, self._bucket_width), False
        elif is_waiting and work <= self._budget:
            self._band *= 4 if self._hurries and work < 4 * EXCHANGE_COST else 1.25
        self._budget = 2 * work + 10 * EXCHANGE_COST
        return nearest

    def _search(self, g: grape.Fragment, seeds: np.ndarray, limit: float) -> tuple[int, float, float, bool]:
        return search(g, self._distance, seeds, self._queue, self._lowered, self._offers, limit, self._budget)


class Sssp(Routes, weights="narrow", negative_weights=False, bounded=True, version=2):
    """Distances from the nearest source, and on request predecessors or a path."""

    distance = grape.Variable(np.float64, np.inf, grape.MIN, one_way=True)
    _nearest = grape.Aggregate(np.float64, merge=grape.MIN)

    def peval(self, g: grape.Fragment) -> None:
        seeds = self.inner_sources(g)
        self.distance[seeds] = 0
        self._start(g, seeds)

    def _start(self, g: grape.Fragment, seeds: np.ndarray) -> None:
        self._search = BandedSearch(g, self.distance, bucket_width(g))
        self._nearest.add(self._search.advance(g, seeds, 0.0))

    def measure(self, g: grape.Fragment, changed: np.ndarray) -> None:
        self._nearest.add(self._search.advance(g, changed, self._nearest.value))

    def lengths(self) -> np.ndarray:
        return self.distance

    def repairer(self) -> type[grape.Repair] | None:
        from .path_repairs import SsspRepair

        return SsspRepair if self.gives_only_lengths() else None

    def table(self, g: grape.Fragment) -> dict[str, np.ndarray | grape.Column]:
        return {"distance": self.distance, **self.predecessor_column()}


def bucket_width(g: grape.Fragment) -> float:
    """A width below which a vertex that the search reaches has about one edge, so that little is redone in a bucket."""
    if not g.offsets[-1]:
        return 1.0
    edges = np.linspace(0, g.offsets[-1] - 1, SAMPLED_EDGES).astype(np.int64)
    weights, degrees = weights_and_degrees(g, g.offsets.searchsorted(edges, side="right") - 1, edges)
    weights = np.sort(weights[(weights > 0) & (weights < np.inf)])
    if not len(weights):
        return 1.0
    share = min(0.5, 1 / degrees.mean())
    return float(weights[int(len(weights) * share)])


@grape.kernel(boundscheck=False)
def weights_and_degrees(g: grape.Fragment, sources: np.ndarray, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    weights, degrees = np.empty(len(edges)), np.empty(len(edges))
    for at, u in enumerate(sources):
        weights[at] = g.weights(u)[edges[at] - g.offsets[u]]
        degrees[at] = len(g.weights(u))
    return weights, degrees
