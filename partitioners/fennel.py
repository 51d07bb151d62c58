"""Fennel, from "FENNEL: Streaming Graph Partitioning for Massive Scale Graphs"."""

import numpy as np
from numpy.typing import NDArray

import grape

from .streaming import streamed


class Fennel(grape.Partitioner):
    """Streaming: a vertex joins the fragment with most of its neighbours, less a cost that grows with its load."""

    def assign(self, g: grape.Unpartitioned) -> NDArray[np.int32]:
        # A load L costs alpha * L^1.5, with alpha = sqrt(k) * m / n^1.5 and the total weight for n.
        alpha = np.sqrt(g.fragments) * max(len(g.targets) / 2, 1) / float(g.weights.sum()) ** 1.5
        return streamed(g, fennel_cost=float(1.5 * alpha))
