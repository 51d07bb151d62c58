"""NetworkX's orders. The engine finds distances and components, and these say how NetworkX would have listed them.

Each takes one pass over the arcs, which stand in the order of NetworkX's adjacency.
"""

import numpy as np

import grape
from grape.arrays import Array

NONE = -1


@grape.kernel
def dijkstra_order(
    offsets: Array, targets: Array, weights: Array, length: Array, level: Array, sources: Array
) -> tuple[Array, Array]:
    """The reached nodes in the order in which NetworkX's search settles them, and each node's predecessor.

    `level` numbers the distinct lengths. Within a level the first to be offered its length comes first, and the node
    that offered it is its predecessor. A breadth-first search is the same without `weights`.
    """
    free = np.zeros(len(length) + 1, np.int64)  # each level's next place
    for u in range(len(length)):
        free[level[u] + 1] += 1
    free = np.cumsum(free)
    order = np.full(np.isfinite(length).sum(), len(length))  # no node, so lengths that do not add up are an error
    predecessor = np.full(len(length), NONE)
    for u in sources:
        order[free[0]], predecessor[u] = u, u
        free[0] += 1
    for at in range(len(order)):
        u = order[at]
        for arc in range(offsets[u], offsets[u + 1]):
            v = targets[arc]
            if length[u] + (weights[arc] if len(weights) else 1.0) == length[v] and predecessor[v] == NONE:
                order[free[level[v]]], predecessor[v] = v, u
                free[level[v]] += 1
    return order, predecessor


@grape.kernel
def finishing_times(offsets: Array, targets: Array) -> Array:
    """When a depth-first search is done with each node. NetworkX gives a strong component when its last is done."""
    count = len(offsets) - 1
    next_arc, times, stack = np.full(count, NONE), np.empty(count, np.int64), np.empty(count, np.int64)
    done = 0
    for root in range(count):
        if next_arc[root] != NONE:
            continue
        next_arc[root], stack[0], depth = offsets[root], root, 1
        while depth:
            u = stack[depth - 1]
            if next_arc[u] == offsets[u + 1]:
                times[u], done, depth = done, done + 1, depth - 1
                continue
            v = targets[next_arc[u]]
            next_arc[u] += 1
            if next_arc[v] == NONE:
                next_arc[v], stack[depth], depth = offsets[v], v, depth + 1
    return times
