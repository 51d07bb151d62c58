"""Recursive bisection along breadth-first orders: the first cut of `labelprop` where METIS is not installed."""

import numpy as np
from numpy.typing import NDArray

from .level import Array


def cut_by_bisection(offsets: Array, targets: Array, weights: Array, fragments: int) -> NDArray[np.int32]:
    """The fragment of each vertex. Each part is ordered from one of its far ends, and split where its weight says."""
    from scipy.sparse import csgraph, csr_array

    adjacency = csr_array((np.ones(len(targets), np.bool_), targets, offsets), (len(weights), len(weights)))
    owner = np.empty(len(weights), np.int32)
    parts = [(np.arange(len(weights)), range(fragments))]
    while parts:
        vertices, numbers = parts.pop()
        if len(numbers) == 1 or len(vertices) < 2:
            owner[vertices] = numbers[0]
            continue
        ordered = vertices[csgraph.reverse_cuthill_mckee(adjacency[vertices][:, vertices], symmetric_mode=True)]
        half, running = len(numbers) // 2, np.cumsum(weights[ordered])
        middle = np.abs(running - running[-1] * half / len(numbers)).argmin() + 1
        parts += [(ordered[:middle], numbers[:half]), (ordered[middle:], numbers[half:])]
    return owner
