"""Linear deterministic greedy, from "Streaming Graph Partitioning for Large Distributed Graphs"."""

import numpy as np
from numpy.typing import NDArray

import grape

from .streaming import streamed


class Ldg(grape.Partitioner):
    """Streaming: a vertex joins the fragment with most of its neighbours, weighted by the room left there."""

    def assign(self, g: grape.Unpartitioned) -> NDArray[np.int32]:
        return streamed(g, fennel_cost=0.0)
