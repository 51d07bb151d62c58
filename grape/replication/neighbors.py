"""The neighbour lists that a rank has at hand: its own, its replicas, and those asked for in this batch."""

import numpy as np

from grape.arrays import Array, grouped, spans, starts_of
from grape.fragments.partition import Partition
from grape.fragments.rows import Adjacency, joined_rows, picked_rows
from grape.transport.communicator import Communicator

ITEM = 4  # bytes of a vertex, a length or a request


class Blocks:
    """Each rank's vertices in the order of their ids, cut into blocks: the units that are replicated."""

    def __init__(self, partition: Partition, size: int, comm: Communicator) -> None:
        self.rank_of = partition.holder[partition.ownership.owner].astype(np.int32)
        self.order, counts = grouped(self.rank_of, comm.size)
        self._firsts = starts_of(counts)
        begins = [np.arange(begin, end, size) for begin, end in zip(self._firsts, self._firsts[1:], strict=False)]
        self.starts = np.concatenate([*begins, self._firsts[-1:]])
        self.position = np.empty(len(self.order), np.int32)
        self.position[self.order] = np.arange(len(self.order))
        self.block_of = np.repeat(np.arange(len(self.starts) - 1, dtype=np.int32), np.diff(self.starts))[self.position]
        self.own = _own_rows(partition)
        self.mine = self.order[self._firsts[comm.rank] : self._firsts[comm.rank + 1]]
        lengths = comm.allgatherv(np.diff(self.own.offsets))
        self.lengths = lengths[self.position].astype(np.int32)
        self.bytes = ITEM * (1 + np.diff(starts_of(1 + lengths)[self.starts]))  # the request, each length, each item

    def members(self, blocks: Array) -> Array:
        return self.order[spans(self.starts[blocks], self.starts[blocks + 1] - self.starts[blocks])]

    def result_bytes(self, vertices: Array) -> Array:
        return ITEM * (2 + self.lengths[vertices].astype(np.int64))

    def rows_of(self, vertices: Array, rank: int) -> Adjacency:
        return picked_rows(self.own, self.position[vertices] - self._firsts[rank])


class Lists:
    """Vertex v has pool[begins[v]:begins[v] + lengths[v]], unless begins[v] is -1.

    The pool is a stack: the rank's own lists, the window's replicas, then the batch's arrivals.
    """

    def __init__(self, blocks: Blocks, comm: Communicator) -> None:
        self._blocks, self._comm = blocks, comm
        self.pool, self.lengths = blocks.own.targets, blocks.lengths
        self.begins = np.full(len(blocks.order), -1, np.int64)
        self.begins[blocks.mine] = blocks.own.offsets[:-1]
        self._own_end = self._kept_end = self._end = len(self.pool)
        self._replicas: list[Array] = []
        self._arrivals: list[tuple[Array, Array]] = []  # (vertices, which of them are replicas)
        self.payload = 0

    def fetch(self, vertices: Array, replicas: Array) -> None:
        """Ask the owners for some single vertices' lists and some whole blocks. All ranks call this together."""
        blocks, comm = self._blocks, self._comm
        ranks = blocks.rank_of[np.r_[vertices, blocks.order[blocks.starts[replicas]]]]
        order, counts = grouped(ranks, comm.size)
        asked = np.r_[vertices, ~replicas].astype(np.int32)[order]  # a block is asked for by its complement
        requests, counts = comm.alltoallv(asked, counts)
        wanted, _ = self._expanded(requests)
        ends = starts_of(self._sizes(requests))[starts_of(counts)]
        rows = blocks.rows_of(wanted, comm.rank)
        lengths, _ = comm.alltoallv(np.diff(rows.offsets).astype(np.int32), np.diff(ends))
        items, _ = comm.alltoallv(rows.targets, np.diff(rows.offsets[ends]))
        self.payload += asked.nbytes + lengths.nbytes + items.nbytes
        arrived, are_replicas = self._expanded(asked)
        self._push(arrived, starts_of(lengths), items)
        self._arrivals.append((arrived, are_replicas))

    def end_batch(self) -> None:
        kept = np.concatenate([np.empty(0, np.int64), *(vertices[replicas] for vertices, replicas in self._arrivals)])
        items = self.pool[spans(self.begins[kept], self.lengths[kept])]
        for vertices, _ in self._arrivals:
            self.begins[vertices] = -1
        self._end, self._arrivals = self._kept_end, []
        self._push(kept, starts_of(self.lengths[kept]), items)
        self._kept_end = self._end
        self._replicas.append(kept)

    def end_window(self) -> None:
        for vertices in self._replicas:
            self.begins[vertices] = -1
        self._kept_end, self._end, self._replicas = self._own_end, self._own_end, []

    def _sizes(self, requests: Array) -> Array:
        blocks = np.maximum(~requests, 0)
        return np.where(requests < 0, self._blocks.starts[blocks + 1] - self._blocks.starts[blocks], 1)

    def _expanded(self, requests: Array) -> tuple[Array, Array]:
        """The vertices that some requests stand for, and which of them belong to blocks."""
        whole = np.repeat(requests < 0, self._sizes(requests))
        vertices = np.empty(len(whole), np.int64)
        vertices[whole], vertices[~whole] = self._blocks.members(~requests[requests < 0]), requests[requests >= 0]
        return vertices, whole

    def _push(self, vertices: Array, offsets: Array, items: Array) -> None:
        if self._end + len(items) > len(self.pool):
            spare = max(len(items), self._end - self._own_end, self._own_end // 8)
            self.pool = np.concatenate([self.pool[: self._end], np.empty(spare, np.int32)])
        self.pool[self._end : self._end + len(items)] = items
        self.begins[vertices] = self._end + offsets[:-1]
        self._end += len(items)


def _own_rows(partition: Partition) -> Adjacency:
    """This rank's out-edges, by and to indices, with the rows in the order of the ids."""

    def bare(offsets: Array, targets: Array) -> Adjacency:
        return Adjacency(offsets, targets.astype(np.int32, copy=False), np.empty((len(targets), 0), np.uint8))

    parts = [
        bare(f.rows.offsets[: f.inner + 1], f.indices.astype(np.int32)[f.rows.targets]) for f in partition.fragments
    ]
    indices = np.concatenate([np.empty(0, np.int64), *(f.indices[: f.inner] for f in partition.fragments)])
    return picked_rows(
        joined_rows([bare(np.zeros(1, np.int64), indices[:0]), *parts]), np.argsort(indices, kind="stable")
    )
