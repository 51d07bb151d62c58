"""Brandes's two passes, for `betweenness`. Counting by levels needs the whole graph in a fragment, and no weights."""

from typing import NamedTuple

import numpy as np

import grape

from ..unsigned import u32

# Only ratios of counts matter, so they start near the bottom of a float's range: a lattice of side 1,400 needs more
# than its upper half. This leaves room for a dependency of 2^63 over one path.
ONE_PATH = 2.0**-960
UNREACHED = np.iinfo(np.int32).max
AHEAD = 8  # a vertex's edges are fetched this many vertices before they are needed


class Paths(NamedTuple):
    """The shortest paths from one source to each local vertex."""

    distance: np.ndarray
    counts: np.ndarray
    owed: np.ndarray


@grape.kernel(boundscheck=False, allocates=False)
def score_edges(g: grape.Fragment, reached: np.ndarray, paths: Paths, scores: np.ndarray) -> None:
    """Add to each out-edge its share of the paths. Without direction, both arcs get the shares of both ways."""
    distance, count, owed = paths
    for u in reached:
        for at, (v, weight) in enumerate(zip(g.neighbors(u), g.weights(u))):
            if v != u and distance[u] + weight == distance[v]:
                scores[g.offsets[u] + at] += count[u] * owed[v]
            elif v != u and not g.directed and distance[v] + weight == distance[u]:
                scores[g.offsets[u] + at] += count[v] * owed[u]


@grape.kernel(boundscheck=False, allocates=False)
def count_paths(g: grape.Fragment, source: int, paths: Paths, order: np.ndarray) -> int:
    """Search breadth first. Lists the vertices that it reaches in `order`, and gives their number."""
    hops, count, _ = paths
    hops[source], count[source], order[0] = 0, ONE_PATH, source
    at, end = 0, 1
    while at < end:
        grape.prefetch(g.offsets, order[u32(min(at + 2 * AHEAD, end - 1))])
        grape.prefetch(g.neighbors(order[u32(min(at + AHEAD, end - 1))]), 0)
        u = order[u32(at)]
        level, leaving = hops[u32(u)] + 1, count[u32(u)]
        for v in g.neighbors(u):  # no processor predicts which neighbours are new, so nothing here branches
            held = hops[v]
            hops[v], order[u32(end)] = min(held, level), v
            count[v] += leaving if held >= level else 0.0
            end += held > level
        at += 1
    return end


@grape.kernel(boundscheck=False, allocates=False)
def go_back(
    g: grape.Fragment, finished: np.ndarray, source: int, paths: Paths, scores: np.ndarray, by_level: bool
) -> None:
    """Add to the scores the dependencies of these vertices, which are in the order in which they were counted."""
    distance, count, owed = paths
    for at in range(len(finished) - 1, -1, -1):
        later = finished[u32(max(at - AHEAD, 0))]
        grape.prefetch(g.offsets, finished[u32(max(at - 2 * AHEAD, 0))])
        grape.prefetch(g.neighbors(later), 0)
        grape.prefetch(scores, later)
        u, total = u32(finished[u32(at)]), 0.0
        for v, weight in zip(g.neighbors(u), g.weights(u)):
            is_next = distance[v] > distance[u] if by_level else (v != u) & (distance[u] + weight == distance[v])
            total += owed[v] if is_next else 0.0
        owed[u] = 1 / count[u] + total
        if u != source:
            scores[u] += count[u] * total


@grape.kernel(boundscheck=False, allocates=False)
def score_from(
    g: grape.Fragment, sources: np.ndarray, paths: Paths, order: np.ndarray, scores: np.ndarray, of_edges: np.ndarray
) -> None:
    """One source after another. `of_edges` is empty unless edges are asked for."""
    for source in sources:
        reached = order[: count_paths(g, source, paths, order)]
        go_back(g, reached, source, paths, scores, True)
        if len(of_edges):
            score_edges(g, reached, paths, of_edges)
        if 16 * len(reached) > g.size:
            paths.distance[:], paths.counts[:] = UNREACHED, 0.0
        else:
            for u in reached:
                paths.distance[u], paths.counts[u] = UNREACHED, 0.0
