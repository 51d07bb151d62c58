"""A fragment's edges by their far end, for algorithms in which a change there concerns the near end."""

import numpy as np

import grape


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
