"""How good a partition is."""

from typing import Any

import numpy as np

from grape.arrays import Array
from grape.graph.partition import FragmentArrays, Partition
from grape.graph.view import View
from grape.kernels.kernel import compiled
from grape.loading.building.views import viewed
from grape.mpi.communicator import Communicator

MAPPED_FRAGMENTS = 64  # the traffic between more fragments than this is not kept


def quality(partition: Partition, comm: Communicator) -> dict[str, Any]:
    """The figures that `comparison.FIGURES` defines. Each rank looks only at its own fragments."""
    partition = viewed(partition, View("min"), comm)
    facts, count, fragments = partition.facts, partition.count, partition.fragments
    cut = comm.sum(sum(int(np.count_nonzero(fragment.rows.targets >= fragment.inner)) for fragment in fragments))
    if not facts.directed:
        cut //= 2  # both ends have the edge
    undirected = viewed(partition, View("min", "undirected"), comm).fragments if facts.directed else fragments
    outer = comm.sum(sum(len(fragment.outer_owners) for fragment in fragments))
    sizes = [len(fragment.indices) + len(fragment.rows.targets) for fragment in fragments]
    return {
        "edge_cut": cut,
        "cut_share": cut / max(facts.edges, 1),
        "communication_volume": comm.sum(sum(_volume(fragment, count) for fragment in undirected)),
        "outer_per_vertex": outer / facts.vertices,
        "vertex_imbalance": float(partition.sizes.max() * count / facts.vertices),
        "edge_imbalance": float(partition.weights.max() * count / partition.weights.sum()),
        "largest_fragment": comm.max(max(sizes, default=0)),
        "traffic": _traffic(partition, comm) if count <= MAPPED_FRAGMENTS else [],
    }


def _traffic(partition: Partition, comm: Communicator) -> list[list[int]]:
    """Row a, column b: the outer copies that fragment a has of b's vertices."""
    copies = np.zeros((partition.count, partition.count), np.int64)
    for fragment in partition.fragments:
        copies[fragment.number] = np.bincount(fragment.outer_owners, minlength=partition.count)
    return comm.allreduce(copies.reshape(-1)).reshape(copies.shape).tolist()


def _volume(fragment: FragmentArrays, count: int) -> int:
    rows = fragment.rows
    return _fragments_beside(rows.offsets, rows.targets, fragment.inner, fragment.outer_owners, count)


@compiled
def _fragments_beside(offsets: Array, targets: Array, inner: int, outer_owners: Array, fragments: int) -> int:
    """The sum over the inner vertices of the other fragments that each has an arc to."""
    last_seen_from, total = np.full(fragments, -1, np.int64), 0
    for u in range(inner):
        for arc in range(offsets[u], offsets[u + 1]):
            if targets[arc] >= inner:
                owner = outer_owners[targets[arc] - inner]
                total += last_seen_from[owner] != u
                last_seen_from[owner] = u
    return total
