"""Other views of a fragment's vertices and edges, and searching in sorted ones."""

import numpy as np

import grape

NO_VERTICES = np.empty(0, np.int32)


@grape.kernel(boundscheck=False, allocates=False, forceinline=True)
def bisect(items: np.ndarray, low: int, high: int, item: float) -> int:
    """The first place from `low` up to `high` that holds `item` or more, or else `high`."""
    while low < high:
        middle = (low + high) >> 1
        if items[np.uint64(middle)] < item:
            low = middle + 1
        else:
            high = middle
    return low


def inner_vertices(g: grape.Fragment, ids: list[grape.Vertex]) -> np.ndarray:
    """Those of the vertices that this fragment owns, each once."""
    found = np.unique(np.concatenate([g.find(vertex) for vertex in ids]))
    return found[found < g.inner]


def arc_ends(g: grape.Fragment) -> tuple[np.ndarray, np.ndarray]:
    """The indices of each out-edge's source and target. Those of u's edges are at g.offsets[u]:g.offsets[u + 1]."""
    return np.repeat(g.index[: g.inner], np.diff(g.offsets[: g.inner + 1])), g.index[g.targets]


@grape.kernel(boundscheck=False, allocates=False, forceinline=True)
def degree_of(g: grape.Fragment, u: int) -> int:
    """Out-edges and in-edges together."""
    return len(g.neighbors(u)) + (len(g.in_neighbors(u)) if g.directed else 0)


@grape.kernel(boundscheck=False)
def count_degrees(g: grape.Fragment, degree: np.ndarray) -> np.ndarray:
    """Fill `degree` with that of each inner vertex, or with the most that it holds, and give it."""
    for u in range(g.inner):
        degree[u] = min(degree_of(g, u), np.iinfo(degree.dtype).max)
    return degree


@grape.kernel(boundscheck=False)
def reverse(g: grape.Fragment, kept: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The inner vertices with an edge to a kept local vertex v are sources[starts[v]:starts[v + 1]]."""
    starts = np.zeros(g.size + 2, np.int64)
    for u in range(g.inner):
        for v in g.neighbors(u):
            starts[v + 2] += kept[v]
    for v in range(g.size):
        starts[v + 2] += starts[v + 1]
    sources = np.empty(starts[-1], np.int32)
    for u in range(g.inner):
        for v in g.neighbors(u):
            if kept[v]:
                sources[starts[v + 1]] = u
                starts[v + 1] += 1
    return starts, sources
