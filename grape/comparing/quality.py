"""How good a partition is."""

from functools import cached_property
from typing import Any

import numpy as np

from grape.arrays import Array
from grape.compiling.kernel import compiled
from grape.fragments.adjacency import Block
from grape.fragments.cutting import Partition
from grape.fragments.graph import Graph
from grape.fragments.views import simple_block
from grape.transport.communicator import Communicator

MAPPED_FRAGMENTS = 64  # the traffic between more fragments than this is not kept


class Ruler:
    def __init__(self, graph: Graph, comm: Communicator) -> None:
        self._graph, self._comm = graph, comm

    def measure(self, partition: Partition) -> dict[str, Any]:
        graph, comm, ownership = self._graph, self._comm, partition.ownership
        facts, count, rows = graph.catalog.facts, ownership.fragments, graph.block.rows
        cut = comm.sum(_crossings(rows.offsets, rows.targets, graph.block.first, ownership.owner, count)[0])
        cut //= 1 if facts.directed else 2
        first, simple = self._simple
        copies = np.zeros((count, count) if count <= MAPPED_FRAGMENTS else 0, np.int64)
        for fragment in partition.fragments if len(copies) else ():
            copies[fragment.number] = np.bincount(ownership.owner[fragment.indices[fragment.inner :]], minlength=count)
        works = [len(fragment.indices) + len(fragment.rows.targets) for fragment in partition.fragments]
        return {
            "edge_cut": cut,
            "cut_share": cut / max(facts.edges, 1),
            "communication_volume": comm.sum(_crossings(*simple[:2], first, ownership.owner, count)[1]),
            "outer_per_vertex": comm.sum(sum(len(f.indices) - f.inner for f in partition.fragments)) / facts.vertices,
            "vertex_imbalance": float(np.diff(ownership.starts).max() * count / facts.vertices),
            "edge_imbalance": float(partition.weights.max() * count / partition.weights.sum()),
            "largest_fragment": max(comm.allgather(max(works, default=0))),
            "traffic": comm.allreduce(copies.reshape(-1)).reshape(copies.shape).tolist(),
        }

    @cached_property
    def _simple(self) -> Block:
        return simple_block(self._graph, self._comm)


@compiled
def _crossings(offsets: Array, targets: Array, first: int, owner: Array, fragments: int) -> tuple[int, int]:
    """The arcs between fragments, and the sum over vertices of the other fragments that each has an arc to."""
    last_seen, arcs, volume = np.full(fragments, -1, np.int64), 0, 0
    for row in range(len(offsets) - 1):
        mine = owner[first + row]
        last_seen[mine] = row
        for arc in range(offsets[row], offsets[row + 1]):
            theirs = np.uint32(owner[np.uint32(targets[np.uint64(arc)])])
            arcs += theirs != mine
            volume += last_seen[theirs] != row
            last_seen[theirs] = row
    return arcs, volume
