"""METIS's multilevel k-way method, through pymetis."""

from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.typing import NDArray

import grape

from .balancing import within_capacity
from .range import Range

TRIES_UP_TO_ARCS = 4_000_000  # on a larger graph, the best of four tries takes too long for what it gains
Array = NDArray[Any]


class Metis(grape.Partitioner):
    """METIS: multilevel, with small cuts. Slow on large skewed graphs."""

    bytes_per_edge = 200
    tries: int | None = grape.parameter(None, "keep the best of so many; default: 4, or 1 above 2 million edges", low=1)

    def assign(self, g: grape.Unpartitioned) -> NDArray[np.int32]:
        require_metis()
        if is_trivial(g):
            return Range().assign(g)
        tries = self.tries or (4 if len(g.targets) <= TRIES_UP_TO_ARCS else 1)
        return within_capacity(cut_by_metis(g, g.offsets, g.targets, g.own_weights, None, tries), g)


def require_metis() -> None:
    """pymetis has no wheel for Linux on Arm, so it is not required there."""
    if find_spec("pymetis") is None:
        raise grape.GrapeError("METIS is not installed. Use the partitioner fennel, or run: pip install pymetis")


def cut_by_metis(
    g: grape.Unpartitioned, offsets: Array, targets: Array, weights: Array, edge_weights: Array | None, tries: int
) -> NDArray[np.int32]:
    """The fragment of each vertex of a graph that this rank holds whole. Only the settings come from `g`."""
    import pymetis

    # A vertex that outweighs a fragment's share leaves METIS with empty parts, of which it complains in print.
    while weights.max() > -(-weights.sum() // g.fragments):
        weights = np.minimum(weights, weights.sum() // g.fragments)
    options = pymetis.Options(ufactor=max(1, round(1000 * g.imbalance)), ncuts=tries, seed=g.seed % 2**31)
    index = pymetis.zero_copy_dtype()
    partition = pymetis.part_graph(
        g.fragments,
        pymetis.CSRAdjacency(offsets.astype(index), targets.astype(index)),
        vweights=weights.astype(index),
        eweights=None if edge_weights is None else edge_weights.astype(index),
        options=options,
        recursive=False,
    )
    return np.asarray(partition.vertex_part, np.int32)


def is_trivial(g: grape.Unpartitioned) -> bool:
    """With no edges or hardly more vertices than fragments there is no cut to gain, and the libraries misbehave."""
    return g.total(len(g.targets)) == 0 or g.vertices < 2 * g.fragments
