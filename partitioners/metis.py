"""METIS's multilevel k-way method, through pymetis."""

import numpy as np
from numpy.typing import NDArray

import grape

from .balancing import within_capacity
from .range import Range

TRIES_UP_TO_ARCS = 4_000_000  # on a larger graph, the best of four tries takes too long for what it gains


class Metis(grape.Partitioner):
    """METIS: multilevel, with small cuts. Slow on large skewed graphs."""

    bytes_per_edge = 200

    def assign(self, g: grape.Unpartitioned) -> NDArray[np.int32]:
        import pymetis

        if is_trivial(g):
            return Range().assign(g)
        options = pymetis.Options(
            ufactor=max(1, round(1000 * g.imbalance)),
            ncuts=4 if len(g.targets) <= TRIES_UP_TO_ARCS else 1,
            seed=g.seed % 2**31,
        )
        index = pymetis.zero_copy_dtype()
        adjacency = pymetis.CSRAdjacency(g.offsets.astype(index), g.targets.astype(index))
        weights = g.weights.astype(index)
        _, parts = pymetis.part_graph(g.fragments, adjacency, vweights=weights, options=options, recursive=False)
        return within_capacity(np.asarray(parts), g)


def is_trivial(g: grape.Unpartitioned) -> bool:
    """With no edges or hardly more vertices than fragments there is no cut to gain, and the libraries misbehave."""
    return not len(g.targets) or g.vertices < 2 * g.fragments
