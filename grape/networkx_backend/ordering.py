"""The order in which NetworkX gives strong components: each after all those that it leads to."""

import numpy as np

import grape
from grape.arrays import Array, starts_of


def reverse_topological_order(count: int, sources: Array, targets: Array) -> Array:
    """The vertices 0 up to `count` of an acyclic graph with these arcs, which may repeat."""
    if not len(sources):
        return np.arange(count)
    offsets = starts_of(np.bincount(targets, minlength=count))
    return _sinks_first(offsets, sources[np.argsort(targets, kind="stable")], np.bincount(sources, minlength=count))


@grape.kernel(boundscheck=False)
def _sinks_first(offsets: Array, predecessors: Array, arcs_left: Array) -> Array:
    """Kahn's method: a vertex is listed when the last of its out-arcs has led to one that is."""
    order, listed = np.empty(len(arcs_left), np.int64), 0
    for v in range(len(order)):
        if arcs_left[v] == 0:
            order[listed] = v
            listed += 1
    for at in range(len(order)):
        for u in predecessors[offsets[order[at]] : offsets[order[at] + 1]]:
            arcs_left[u] -= 1
            if arcs_left[u] == 0:
                order[listed] = u
                listed += 1
    return order
