"""A small partitioner to edit. Use it as `--partitioner FILE.py`, test it with `grape check`, and `compare` it."""

import numpy as np
from scipy.sparse import csgraph, csr_array

import grape


class Bands(grape.Partitioner):
    """Put neighbours near each other in one order, and cut that into runs of equal weight."""

    def assign(self, g: grape.Unpartitioned) -> np.ndarray:
        """Give a fragment, from 0 up to g.fragments, for each vertex."""
        matrix = csr_array((np.ones(len(g.targets)), g.targets, g.offsets), shape=(g.vertices, g.vertices))
        order = csgraph.reverse_cuthill_mckee(matrix, symmetric_mode=True)
        before = np.cumsum(g.weights[order]) - g.weights[order]
        owner = np.empty(g.vertices, np.int64)
        owner[order] = before * g.fragments // g.weights.sum()
        return owner
