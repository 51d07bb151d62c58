"""The product of the adjacency matrix and a vector, in one pass over the edges."""

import numpy as np

import grape

from ..unsigned import u32, u64

AHEAD = 128  # a share is fetched from memory this many edges before it is needed
FETCH_FROM_DEGREE = 5  # that halves the time on a large graph with hubs, and adds a tenth on a road network
FETCH_FROM_SIZE = 1 << 19  # the shares of fewer vertices stay in the cache
GROUP = 4  # edges that are added up without a branch, which takes half the time on a lattice with holes
COUNTED = np.array([1.0] * GROUP + [0.0] * GROUP)  # which of a row's last group are its own


def multiply(
    g: grape.Fragment, share: np.ndarray, score: np.ndarray, keep: float, base: float, factor: float,
    weighted: bool = False, backwards: bool = False,
) -> float:  # fmt: skip
    """Set each score to keep * score + base + factor * (the shares on its in-edges, or backwards on its out-edges).

    Gives how far the scores moved, in all. The shares must be finite.
    """
    all_neighbors = g.targets if backwards else g.sources
    fetches = len(all_neighbors) >= FETCH_FROM_DEGREE * g.inner and g.size >= FETCH_FROM_SIZE
    if weighted or fetches or not len(all_neighbors):
        return multiply_by_edges(g, all_neighbors, share, score, keep, base, factor, weighted, backwards, fetches)
    return multiply_by_groups(g, all_neighbors, share, score, keep, base, factor, backwards)


@grape.kernel(boundscheck=False, fastmath={"reassoc"}, allocates=False)
def multiply_by_edges(
    g: grape.Fragment, all_neighbors: np.ndarray, share: np.ndarray, score: np.ndarray, keep: float, base: float,
    factor: float, weighted: bool, backwards: bool, fetches: bool,
) -> float:  # fmt: skip
    moved, ahead, last = 0.0, AHEAD, len(all_neighbors) - 1
    for v in range(g.inner):
        neighbors = g.neighbors(v) if backwards else g.in_neighbors(v)
        weights = g.weights(v) if backwards else g.in_weights(v)
        received = 0.0
        for at, u in enumerate(neighbors):
            if fetches:
                grape.prefetch(share, all_neighbors[u64(min(ahead + at, last))])
            received += share[u] * weights[u64(at)] if weighted else share[u]
        ahead += len(neighbors)
        new = keep * score[v] + base + factor * received
        moved += abs(new - score[v])
        score[v] = new
    return moved


@grape.kernel(boundscheck=False, allocates=False)
def multiply_by_groups(
    g: grape.Fragment, all_neighbors: np.ndarray, share: np.ndarray, score: np.ndarray, keep: float, base: float,
    factor: float, backwards: bool,
) -> float:  # fmt: skip
    """A row's last group reads on into the next rows, and counts their edges 0 times."""
    moved, end, last = 0.0, 0, len(all_neighbors) - 1
    for v in range(g.inner):
        begin, end, received = end, end + len(g.neighbors(v) if backwards else g.in_neighbors(v)), 0.0
        while begin + GROUP < end:
            group = share[u32(all_neighbors[u64(begin)])]
            for step in range(1, GROUP):
                group += share[u32(all_neighbors[u64(begin + step)])]
            received, begin = received + group, begin + GROUP
        for step in range(GROUP):
            counts = COUNTED[u64(GROUP + begin + step - end)]
            received += counts * share[u32(all_neighbors[u64(min(begin + step, last))])]
        new = keep * score[v] + base + factor * received
        moved += abs(new - score[v])
        score[v] = new
    return moved
