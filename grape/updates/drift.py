"""How much worse a partition has become while its graph changed."""

import numpy as np

from grape.graph.partition import Partition
from grape.mpi.communicator import Communicator

CUT_FACTOR, CUT_MARGIN = 1.5, 0.02  # it is time to partition again once the share of cut edges is this much higher,
IMBALANCE_FACTOR = 1.25  # or the heaviest rank is this much heavier beside the mean


class Drift:
    def __init__(self, partition: Partition, comm: Communicator) -> None:
        self.recount(partition, comm)
        self._first = self._measures(partition)

    def recount(self, partition: Partition, comm: Communicator) -> None:
        arcs = comm.sum(sum(int(np.count_nonzero(f.rows.targets >= f.inner)) for f in partition.fragments))
        self.cut_edges = arcs if partition.facts.directed else arcs // 2

    def advice(self, partition: Partition) -> str | None:
        """Not collective, and the same on every rank."""
        (first_cut, first_imbalance), (cut, imbalance) = self._first, self._measures(partition)
        if cut > CUT_FACTOR * first_cut + CUT_MARGIN:
            cause = f"the share of edges that are cut has grown from {first_cut:.1%} to {cut:.1%}"
        elif imbalance > IMBALANCE_FACTOR * first_imbalance:
            cause = f"the heaviest rank has {imbalance:.2f} times the mean load, where it had {first_imbalance:.2f}"
        else:
            return None
        return f"it is time to partition again: {cause}. Save the graph, and load it with a partitioner"

    def _measures(self, partition: Partition) -> tuple[float, float]:
        loads = np.bincount(partition.holder, partition.weights)
        return self.cut_edges / max(partition.facts.edges, 1), float(loads.max() * len(loads) / loads.sum())
