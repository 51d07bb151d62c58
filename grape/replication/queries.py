"""Answering k-hop queries at their sources' owners, a batch at a time.

One search for the whole batch first finds the lists that its queries need, hop by hop, and fetches those that
are elsewhere, each once. Every query is then a local breadth-first search.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from grape.arrays import Array
from grape.compiling.kernel import compiled
from grape.fragments.vertex_map import VertexMap
from grape.reading.records import Records, coded, runs_of
from grape.replication.ledger import Ledger
from grape.replication.neighbors import Blocks, Lists
from grape.replication.strategies import Window
from grape.transport.communicator import Communicator

MAX_HOPS = 2**31 - 2


@dataclass
class Queries:
    pieces: list[tuple[Any, Any]]  # each block of rows with its sources, until the graph is there to check them
    hops: Array
    windows: list[Array]  # the queries of each

    def sources(self, vertex_map: VertexMap, comm: Communicator) -> Array:
        found = [vertex_map.shared_indices_of(sources, comm) for _, sources in self.pieces]
        for (rows, _), indices in zip(self.pieces, found, strict=True):
            rows.refuse(indices < 0, "the source is not a vertex of the graph. Correct or remove the line")
        return np.concatenate([np.empty(0, np.int64), *found])


def read_queries(path: Path) -> Queries:
    records, pieces, hops, windows = Records(path, ["source", "hops", "window"], optional=1), [], [], []
    for rows in records:
        pieces.append((rows, rows.ids(records.columns["source"], "source")))
        hops.append(rows.integers(rows.column(records.columns["hops"]), "number of hops", 0, MAX_HOPS))
        column = records.columns.get("window")
        windows.append(np.zeros(len(rows), np.int64) if column is None else rows.ids(column, "window"))
    return Queries(pieces, np.concatenate([np.empty(0, np.int64), *hops]), runs_of(coded(windows)))


class Server:
    """One rank's part. A partition, for the strategy, is a block as one rank asks for it."""

    def __init__(self, blocks: Blocks, ledger: Ledger, factor: float, room: float, comm: Communicator) -> None:
        self._blocks, self.ledger, self._factor, self._room, self._comm = blocks, ledger, factor, room, comm
        self.lists = Lists(blocks, comm)
        self._first_partition = comm.rank * len(blocks.bytes)
        self._marks = np.zeros(len(blocks.order), np.bool_)  # all False between uses
        self._queue = np.empty(len(blocks.order), np.int32)
        self.trace: list[Array] = []  # for each window, rows of (partition, its bytes, result bytes)
        self.replicas = 0

    def windows(self, queries: Queries, batch: int, future: list[Array] | None = None) -> Iterator[Array]:
        """Yields each batch's queries, and leaves it to the caller to `prepare` and answer them."""
        for number, window in enumerate(queries.windows):
            self.ledger.open(self._window(future[number]) if future else None, self._room)
            self._requests = [np.empty((0, 3), np.int64)]
            for begin in range(0, len(window), batch):
                yield window[begin : begin + batch]
                self.lists.end_batch()
            self.lists.end_window()
            self.trace.append(self._comm.allgatherv(np.concatenate(self._requests)))
            self.ledger.close(self._window(self.trace[-1]))

    def prepare(self, sources: Array, hops: Array) -> None:
        """Have every list at hand that these queries need. Those with most hops left go first, so that a vertex
        is expanded once."""
        order = np.argsort(-hops, kind="stable")
        sources, less_hops, marks, queue = sources[order], -hops[order], self._marks, self._queue
        head = tail = started = left = 0
        while True:
            if head == tail:
                left = -int(less_hops[started]) if started < len(sources) else 0
            if left:
                starting = slice(started, started := int(less_hops.searchsorted(-left, side="right")))
                tail = _enqueue(sources[starting], marks, queue, tail)
            frontier, head = queue[head:tail], tail
            if not self._comm.any(left > 0):
                break
            self._request(frontier[self._blocks.rank_of[frontier] != self._comm.rank])
            left = max(left - 1, 0)
            if left:
                tail = _expand(frontier, self.lists.begins, self.lists.lengths, self.lists.pool, marks, queue, tail)
        marks[queue[:tail]] = False

    def count(self, sources: Array, hops: Array) -> Array:
        counts = np.empty(len(sources), np.int64)
        self._search(sources, hops, counts, np.empty(0, np.int32))
        return counts

    def reach(self, sources: Array, hops: Array, counts: Array) -> Array:
        """The vertices that each query reaches, one query after another."""
        found = np.empty(counts.sum(), np.int32)
        self._search(sources, hops, counts, found)
        return found

    def _search(self, sources: Array, hops: Array, counts: Array, found: Array) -> None:
        lists = self.lists
        _search(sources, hops, lists.begins, lists.lengths, lists.pool, self._marks, self._queue, counts, found)

    def _request(self, remote: Array) -> None:
        blocks = self._blocks
        asked, block_of = np.unique(blocks.block_of[remote], return_inverse=True)
        sizes = np.bincount(block_of, blocks.result_bytes(remote), len(asked)).astype(np.int64)
        partitions, weights = asked + np.int64(self._first_partition), blocks.bytes[asked]
        self._requests.append(np.c_[partitions, weights, sizes])
        rows = zip(
            partitions.tolist(), weights.tolist(), (weights * self._factor).tolist(), sizes.tolist(), strict=True
        )
        replicas = np.array(self.ledger.serve(rows), np.int64) - self._first_partition
        self.replicas += len(replicas)
        singles = remote[(self.lists.begins[remote] < 0) & ~np.isin(asked, replicas)[block_of]]
        if self._comm.any(len(singles) + len(replicas) > 0):
            self.lists.fetch(singles, replicas)

    def _window(self, rows: Array) -> Window:
        return Window(rows[:, 0], rows[:, 1] * self._factor, rows[:, 2].astype(np.float64))


@compiled
def _enqueue(vertices: Array, marks: Array, queue: Array, tail: int) -> int:
    for v in vertices:
        if not marks[v]:
            marks[v], queue[tail] = True, v
            tail += 1
    return tail


@compiled
def _expand(frontier: Array, begins: Array, lengths: Array, pool: Array, marks: Array, queue: Array, tail: int) -> int:
    for u in frontier:
        for at in range(begins[u], begins[u] + lengths[u]):
            if not marks[pool[at]]:
                marks[pool[at]], queue[tail] = True, pool[at]
                tail += 1
    return tail


@compiled
def _search(
    sources: Array,
    hops: Array,
    begins: Array,
    lengths: Array,
    pool: Array,
    marks: Array,
    queue: Array,
    counts: Array,
    found: Array,
) -> None:
    """`found` is filled only if it has room."""
    filled = 0
    for number, source in enumerate(sources):
        marks[source], queue[0], head, tail, left = True, source, 0, 1, hops[number]
        while left and head < tail:
            head, tail, left = tail, _expand(queue[head:tail], begins, lengths, pool, marks, queue, tail), left - 1
        counts[number] = tail
        for v in queue[:tail]:
            marks[v] = False
            if len(found):
                found[filled] = v
                filled += 1
