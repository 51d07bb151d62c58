"""Searches from many sources, on which `closeness`, `harmonic` and `betweenness` stand.

The sources are all vertices, a seeded sample, or those that the user names. They are searched a batch at a time. Each
source of a batch has a *lane*: a bit of a word, or a column of an array, so that one pass over an edge serves them all.

The sample is the vertices with the smallest seeded draws. No fragment draws for another's vertices. Each counts its
draws below a bound, and then lists them in its own part of an aggregate, from which all pick the same smallest ones.
"""

import heapq
import math

import numpy as np

import grape


@grape.kernel(boundscheck=False)
def shorten_distances(g: grape.Fragment, distance: np.ndarray, seeds: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Dijkstra's search in all lanes of `distance` at once, from the seeds. Gives the vertices that it wrote to.

    A vertex waits in the heap under its key: the least of its distances that it has not passed on. That distance is
    final when the vertex is taken, so it is taken at most once for each lane. `keys` is infinite between calls.
    """
    written = [np.int32(u) for u in seeds]
    heap = [(0.0, u) for u in seeds]  # sorted seeds make a heap
    for u in seeds:
        keys[u] = 0.0
    while heap:
        key, u = heapq.heappop(heap)
        if key != keys[u]:
            continue
        keys[u] = np.inf
        for v, weight in zip(g.neighbors(u), g.weights(u)):
            least = np.inf
            for lane in range(distance.shape[1]):
                reached = distance[u, lane] + weight
                if reached < distance[v, lane]:
                    distance[v, lane] = reached
                    least = min(least, reached)
            if least < keys[v]:
                if keys[v] == np.inf:
                    written.append(v)
                keys[v] = least
                if v < g.inner:  # an outer vertex's edges are its owner's to follow
                    heapq.heappush(heap, (least, v))
    for v in written:
        keys[v] = np.inf
    return np.array(written, np.int32)


class MultiSource(grape.Algorithm, repeats="min", weights="narrow", bounded=True):
    """Chooses the sources. A subclass then searches from a batch in each phase, or in several."""

    samples: int | None = grape.parameter(None, "estimate from this many sources; default: all, exact", low=2)
    sources: list[grape.Vertex] | None = grape.parameter(None, "estimate from these sources")
    weighted: bool = grape.parameter(False, "take the weights as the edges' lengths")
    lanes: int = grape.parameter(16, "sources at a time; memory grows in proportion", low=1, high=1024)

    _candidate_counts = grape.Aggregate(np.int64, shape=None)  # one for each fragment
    _candidates = grape.Aggregate(np.int64, shape=None)
    _sources: range | np.ndarray | None = None  # sorted indices, once they are chosen
    _done = 0  # how many of them have been handed out in batches

    def start(self, g: grape.Fragment) -> None:
        """Set up the fragment's state."""
        raise NotImplementedError

    def search(self, g: grape.Fragment, changed: np.ndarray) -> None:
        """IncEval, once the sources are chosen."""
        raise NotImplementedError

    def uses_weights(self) -> bool:
        return self.weighted

    def validate(self, graph: grape.Facts) -> None:
        if self.samples is not None and self.sources is not None:
            raise grape.GrapeError("--samples and --sources both choose the sources. Pass one of them")
        if self.sources is not None and not self.sources:
            raise grape.GrapeError("--sources needs at least one vertex")
        if self.weighted and graph.lightest < 0:
            raise grape.GrapeError(f"--weighted needs weights of zero or more, and {graph.name} has a negative one")
        if self.weighted and math.isinf(graph.heaviest * graph.vertices**2):
            raise grape.GrapeError(f"weights as large as {graph.heaviest:g} overflow when added up. Scale them down")

    def peval(self, g: grape.Fragment) -> None:
        self.start(g)
        if self.sources is not None:
            named = np.unique(np.concatenate([g.find(vertex) for vertex in self.sources]))
            self._count_candidates(g, g.index[named[named < g.inner]])
        elif self.samples is not None and self.samples < g.vertices:
            # A Chernoff bound puts the chance of too few draws below this one under 1e-21.
            expected = self.samples + 10 * math.sqrt(self.samples) + 100
            inner = g.index[: g.inner]
            self._count_candidates(g, inner[grape.uniform(g.seed, inner) < expected / g.vertices])
        else:
            self._sources = range(g.vertices)

    def inceval(self, g: grape.Fragment, changed: np.ndarray) -> None:
        if self._sources is not None:
            self.search(g, changed)
        elif g.superstep == 1:
            counts = self._candidate_counts.value
            candidates, first = np.zeros(counts.sum(), np.int64), counts[: g.number].sum()
            candidates[first : first + len(self._own_candidates)] = self._own_candidates
            self._candidates.add(candidates)
            g.again()
        else:
            candidates = self._candidates.value
            self._sources = np.sort(candidates[np.argsort(grape.uniform(g.seed, candidates))[: self.samples]])

    def next_batch(self, g: grape.Fragment, width: int) -> tuple[np.ndarray, np.ndarray] | None:
        """The inner vertices among the next `width` sources, sorted, and their lanes. None if no source is left."""
        assert self._sources is not None
        batch = np.asarray(self._sources[self._done : self._done + width], np.int64)
        if not len(batch):
            return None
        self._done += len(batch)
        vertices = g.local(batch)
        lanes = np.flatnonzero((vertices >= 0) & (vertices < g.inner))
        lanes = lanes[np.argsort(vertices[lanes])]
        return vertices[lanes], lanes

    def other_sources(self, g: grape.Fragment) -> np.ndarray:
        """For each inner vertex, the number of sources besides itself, but at least 1, as it serves to divide by."""
        assert self._sources is not None
        if len(self._sources) == g.vertices:
            return np.full(g.inner, max(g.vertices - 1.0, 1.0))
        return np.maximum(len(self._sources) - np.isin(g.index[: g.inner], self._sources), 1.0)

    def _count_candidates(self, g: grape.Fragment, indices: np.ndarray) -> None:
        self._own_candidates = indices
        counts = np.zeros(g.fragments, np.int64)
        counts[g.number] = len(indices)
        self._candidate_counts.add(counts)
        g.again()
