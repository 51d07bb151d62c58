"""For each source, the `top` other vertices whose neighbours are most like its own, ignoring direction and loops.

A fragment fetches the lists of its sources' neighbours, and `max_score` finds each source's best among the vertices on
them. If the lists are far more than the fragment's own edges, the vertices are dealt into shares, and each pass fetches
one share of every list. The heaps of the best last from pass to pass.

It takes two supersteps and one for each pass, and at worst a step for each path of two edges from a source. Its memory
is that of the answer and of one pass's lists.
"""

from typing import Literal, get_args

import numpy as np

import grape

from ..arcs import inner_vertices
from ..unsigned import u64
from .max_score import NOBODY, Candidates, Heaps, NeighborLists, search_all

Measure = Literal["jaccard", "overlap", "common", "adamic-adar"]  # in the order in which `max_score` numbers them
PASS_ITEMS = 1 << 23  # a fragment may fetch this many items in a pass, or as many as it has edges
ROW_BYTES = 100  # in a heap, and in the copies that putting the answer in order makes


@grape.kernel(boundscheck=False)
def count_paths(g: grape.Fragment, sources: np.ndarray, degree: np.ndarray, is_passed: np.ndarray) -> np.ndarray:
    """The paths of two edges from each source. Marks the vertices in their middles."""
    paths = np.zeros(len(sources), np.int64)
    for i, u in enumerate(sources):
        for v in g.neighbors(u):
            paths[i] += degree[v] - 1
            is_passed[v] = True
    return paths


@grape.kernel(boundscheck=False)
def lists_of(g: grape.Fragment, is_wanted: np.ndarray, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The keys of each wanted vertex's neighbours, but for NOBODY."""
    starts, items, count = np.zeros(g.inner + 1, np.int64), np.empty(g.offsets[g.inner] + 1, np.int64), 0
    for u in range(g.inner):
        if is_wanted[u]:
            for v in g.neighbors(u):
                items[u64(count)] = keys[v]
                count += keys[v] != NOBODY
        starts[u + 1] = count
    return starts, items[:count]


def numbered(
    g: grape.Fragment, neighbors: np.ndarray, offsets: np.ndarray, items: np.ndarray
) -> tuple[NeighborLists, Candidates]:
    """The neighbours' fetched lists, with each key as its number among the distinct ones."""
    keys, numbers = np.unique(items, return_inverse=True)
    packed = np.repeat(neighbors << 32, np.diff(offsets)) | numbers
    packed.sort()  # each list by itself
    lengths = np.zeros(g.size + 1, np.int64)
    lengths[neighbors + 1] = np.diff(offsets)
    degree, index = np.divmod(keys, g.vertices)
    overlap, found = np.zeros(len(keys), np.int64), np.empty(len(keys) + 1, np.int32)
    candidates = Candidates(index, degree.astype(np.int32), degree.searchsorted(degree, "right"), overlap, found)
    return NeighborLists(lengths.cumsum(), packed.astype(np.int32)), candidates


class Similarity(grape.Algorithm, edges="undirected", weights="ignored", bounded=True, version=1):
    """For each vertex, the others whose neighbours are most like its own.

    >>> grape.run("similarity", nx.cycle_graph(4), sources=[0]).to_dict()
    {(0, 2): 1.0}
    """

    measure: Measure = grape.parameter("jaccard", "what is compared")
    top: int = grape.parameter(10, "how many of the most similar for each source", low=1)
    sources: list[grape.Vertex] | None = grape.parameter(None, "only for these vertices; default: all", low=1)

    _degree = grape.Variable(np.int32, 0, grape.OWNER)
    _is_wanted = grape.Variable(np.bool_, False, grape.OR, one_way=True)
    _passes = grape.Aggregate(np.int64, merge=grape.MAX)
    _lists = grape.Lists(np.int64)

    def peval(self, g: grape.Fragment) -> None:
        self._sources = inner_vertices(g, self.sources) if self.sources else np.arange(g.inner, dtype=np.int32)
        self._degree[:] = np.diff(g.offsets)
        g.then(self._make_room)

    def _make_room(self, g: grape.Fragment) -> None:
        paths = count_paths(g, self._sources, self._degree, self._is_wanted)
        self._neighbors = np.flatnonzero(self._is_wanted)
        starts = np.append(0, np.minimum(paths, min(self.top, g.vertices - 1)).cumsum())
        rows = int(starts[-1])
        grape.require_memory(rows * ROW_BYTES, f"up to {rows:,} similar pairs", "Lower --top, name --sources")
        self._heaps = Heaps(starts, np.zeros(starts[-1]), np.full(starts[-1], NOBODY))
        self._passes.add(1 + self._degree[self._neighbors].sum() // max(PASS_ITEMS, len(g.targets) + 1))
        self._passes_done = 0
        g.then(self._fetch)

    def _fetch(self, g: grape.Fragment) -> None:
        """A vertex's key gives its place among the candidates: by degree if the measure depends on it, and by id."""
        keys = g.index + self._degree * np.int64(g.vertices if self.measure in ("jaccard", "overlap") else 0)
        if self._passes.value > 1:
            keys[(grape.uniform(0, g.index) * self._passes.value).astype(np.int64) != self._passes_done] = NOBODY
        self._lists.offer(*lists_of(g, self._is_wanted, keys))
        self._lists.fetch(g.index[self._neighbors])
        g.then(self._search)

    def _search(self, g: grape.Fragment) -> None:
        lists, candidates = numbered(g, self._neighbors, *self._lists.fetched)
        measure = get_args(Measure).index(self.measure)
        search_all(g, self._sources, measure, self._degree, lists, candidates, self._heaps)
        self._passes_done += 1
        if self._passes_done < self._passes.value:
            self._fetch(g)

    def edge_table(self, g: grape.Fragment) -> dict[str, np.ndarray]:
        starts, similarity, target = self._heaps
        source, is_taken = np.repeat(g.index[self._sources], np.diff(starts)), target != NOBODY
        return {"source": source[is_taken], "target": target[is_taken], "similarity": similarity[is_taken]}
