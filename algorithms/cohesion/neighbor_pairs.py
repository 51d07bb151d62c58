"""Triangles of an undirected graph of low degrees, such as a road network, found without orienting its edges.

There it is quicker to try every pair of a vertex's neighbours than to build the lists of `orientation`. A triangle is
found from its corner of the smallest index. The edge between the other two is looked up in the row of either, and
where both are outer, the owner of one is asked. All three corners are local to that owner if the edge is there.
"""

import numpy as np

import grape

from ..unsigned import u32, u64


@grape.kernel(boundscheck=False)
def close_pairs(g: grape.Fragment, count: np.ndarray) -> np.ndarray:
    """Add to `count` the triangles that this fragment can see.

    Gives a row (middle, smallest, largest) of corners for each pair that it cannot decide.
    """
    undecided = [np.int64(corner) for corner in range(0)]
    for u in range(g.inner):
        row, mine = g.neighbors(u), g.index[u]
        for j in range(len(row) - 1, 0, -1):  # a row is in the order of the indices
            if g.index[u32(row[u64(j - 1)])] <= mine:
                break
            w = row[u64(j)]
            for i in range(j - 1, -1, -1):
                v = row[u64(i)]
                if g.index[u32(v)] <= mine:
                    break
                if min(v, w) >= g.inner:
                    undecided.extend((np.int64(v), np.int64(u), np.int64(w)))
                elif max(v, w) in g.neighbors(min(v, w)):
                    count[u] += 1
                    count[v] += 1
                    count[w] += 1
    return np.array(undecided, np.int64).reshape(-1, 3)


@grape.kernel(boundscheck=False, allocates=False)
def close_asked_pairs(g: grape.Fragment, middles: np.ndarray, pairs: np.ndarray, count: np.ndarray) -> None:
    """Add to `count` the triangles that others could not see. `pairs` has the indices of the other two corners."""
    for v, (smallest, largest) in zip(middles, pairs):
        u = w = np.int64(-1)
        for neighbor in g.neighbors(v):
            if g.index[neighbor] == smallest:
                u = np.int64(neighbor)
            elif g.index[neighbor] == largest:
                w = np.int64(neighbor)
        if w >= 0:
            count[u] += 1
            count[v] += 1
            count[w] += 1
