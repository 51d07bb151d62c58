"""How queries name vertices, and the blocks of them that are replicated together.

Each rank lists the vertices that it owns in the order of their ids. A vertex's *position* is its place in all
those lists, one rank's after another. Its rank follows from that by arithmetic, and so does its block, which goes by
the position of its first vertex.
"""

import numpy as np

from grape.arrays import Array
from grape.graph.numbering import translated
from grape.graph.partition import Partition
from grape.graph.ranges import index_type
from grape.graph.rows import Adjacency, joined_rows, picked_rows
from grape.mpi.communicator import Communicator

HEADER = 4  # bytes of a request, or of a list's length
SIZES = np.dtype([("length", np.int32), ("block_bytes", np.int64)])  # what a strategy must know before it asks


class Blocks:
    """This rank's own vertices with their lists, and the arithmetic of positions. Making one is collective."""

    def __init__(self, partition: Partition, size: int, comm: Communicator) -> None:
        self._partition, self._size, self._comm = partition, size, comm
        self.ranges = partition.row_ranges(comm.size)
        self.mine = self.ranges.of(comm.rank)
        dtype = index_type(self.ranges.total)
        self._item_bytes = dtype.itemsize

        indices = np.concatenate([np.empty(0, np.int64), *(f.indices[: f.inner] for f in partition.fragments)])
        by_index = np.argsort(indices, kind="stable")
        self._indices = indices[by_index]
        self._positions = np.empty(len(indices), dtype)  # by fragment and local number
        self._positions[by_index] = np.arange(self.mine.start, self.mine.stop)
        self.own = picked_rows(self._own_lists(), by_index)  # with positions as targets

        self._sizes = np.empty(len(indices), SIZES)
        self._sizes["length"] = np.diff(self.own.offsets)
        bounds = np.append(np.arange(0, len(indices), size), len(indices))
        block_bytes = HEADER * (1 + np.diff(bounds)) + self._item_bytes * np.diff(self.own.offsets[bounds])
        self._sizes["block_bytes"] = np.repeat(block_bytes, np.diff(bounds))

    def positions_of(self, indices: Array) -> Array:
        """Collective."""
        return self._positions_at(*self._partition.locate(indices, self._comm))

    def indices_of(self, positions: Array) -> Array:
        """Collective."""
        return self.ranges.fetch(self._indices, positions, self._comm)

    def sizes_of(self, positions: Array) -> Array:
        """Collective."""
        return self.ranges.fetch(self._sizes, positions, self._comm)

    def result_bytes(self, lengths: Array) -> Array:
        """What it costs to ask for single lists: the request, the length and the items."""
        return 2 * HEADER + self._item_bytes * lengths.astype(np.int64)

    def block_of(self, positions: Array) -> Array:
        return positions - (positions - self.ranges.starts[self.ranges.homes(positions)]) % self._size

    def members_of(self, blocks: Array) -> Array:
        """How many vertices each block has."""
        return np.minimum(self._size, self.ranges.starts[self.ranges.homes(blocks) + 1] - blocks)

    def _positions_at(self, fragments: Array, numbers: Array) -> Array:
        return self.ranges.fetch(self._positions, self._partition.first_rows[fragments] + numbers, self._comm)

    def _own_lists(self) -> Adjacency:
        fragments, nothing = self._partition.fragments, np.empty(0, np.int32)
        outer = self._positions_at(
            np.concatenate([nothing, *(fragment.outer_owners for fragment in fragments)]),
            np.concatenate([nothing, *(fragment.outer_numbers for fragment in fragments)]),
        )
        inner, parts = self._positions, [Adjacency.without_data(np.zeros(1, np.int64), outer[:0])]
        for fragment in fragments:
            copies = len(fragment.indices) - fragment.inner
            targets = translated(fragment.rows.targets, np.concatenate([inner[: fragment.inner], outer[:copies]]))
            parts.append(Adjacency.without_data(fragment.rows.offsets[: fragment.inner + 1], targets))
            inner, outer = inner[fragment.inner :], outer[copies:]
        return joined_rows(parts)
