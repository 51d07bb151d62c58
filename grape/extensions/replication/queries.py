"""Answering k-hop queries at their sources' owners, a batch at a time.

One search for the whole batch first finds the lists that its queries need, hop by hop, and fetches those that
are elsewhere, each once. Every query is then a local breadth-first search.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from grape.arrays import Array
from grape.extensions.replication.blocks import Blocks
from grape.extensions.replication.ledger import Ledger
from grape.extensions.replication.lists import NeighborLists
from grape.extensions.replication.strategies import Window
from grape.graph.vertex_map import VertexMap
from grape.kernels.kernel import compiled
from grape.loading.text.records import Records, coded, runs_of
from grape.mpi.communicator import Communicator
from grape.places import Location

MAX_HOPS = 2**31 - 2


@dataclass
class Queries:
    """All the queries, which every rank has."""

    pieces: list[tuple[Any, Any]]  # each block of rows with its sources, until the graph is there to check them
    hops: Array
    windows: list[Array]  # the queries of each

    def sources(self, vertex_map: VertexMap, comm: Communicator) -> Array:
        found = [vertex_map.shared_indices_of(sources, comm) for _, sources in self.pieces]
        for (rows, _), indices in zip(self.pieces, found, strict=True):
            rows.refuse(indices < 0, "the source is not a vertex of the graph. Correct or remove the line")
        return np.concatenate([np.empty(0, np.int64), *found])


def read_queries(path: Location) -> Queries:
    records, pieces, hops, windows = Records(path, ["source", "hops", "window"], optional=1), [], [], []
    for rows in records:
        pieces.append((rows, rows.ids(records.columns["source"], "source")))
        hops.append(rows.integers(rows.column(records.columns["hops"]), "number of hops", 0, MAX_HOPS))
        column = records.columns.get("window")
        windows.append(np.zeros(len(rows), np.int64) if column is None else rows.ids(column, "window"))
    return Queries(pieces, np.concatenate([np.empty(0, np.int64), *hops]), runs_of(coded(windows)))


class Server:
    """One rank's part. A partition, for the strategy, is a block as one rank asks for it.

    Sources are positions of this rank's own vertices.
    """

    def __init__(self, blocks: Blocks, ledger: Ledger, factor: float, room: float, comm: Communicator) -> None:
        self._blocks, self.ledger, self._factor, self._room, self._comm = blocks, ledger, factor, room, comm
        self.lists = NeighborLists(blocks, comm)
        self._first_partition = comm.rank * blocks.ranges.total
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
        """Have every list at hand that these queries need. Collective.

        The queries with most hops start first, and others join when as many hops are left as they have.
        So each vertex is expanded once, with the most hops that any query has left there.
        """
        order = np.argsort(-hops, kind="stable")
        sources, hops, lists = self._codes(sources[order]), hops[order], self.lists
        head = tail = started = hops_left = 0
        while True:
            if head == tail:
                hops_left = int(hops[started]) if started < len(sources) else 0
            if hops_left:
                joining = int(np.count_nonzero(hops[started:] >= hops_left))
                tail = _enqueue(sources[started : started + joining], lists.marks, lists.queue, tail)
                started += joining
            frontier, head = lists.queue[head:tail], tail
            if not self._comm.any(hops_left > 0):
                break
            self._request(frontier[frontier >= lists.own])
            hops_left = max(hops_left - 1, 0)
            if hops_left:
                tail = _expand(frontier, lists.begins, lists.lengths, lists.pool, lists.marks, lists.queue, tail)
        lists.marks[lists.queue[:tail]] = False

    def count(self, sources: Array, hops: Array) -> Array:
        """How many vertices each query reaches."""
        counts = np.empty(len(sources), np.int64)
        self._search(sources, hops, counts, np.empty(0, np.int32))
        return counts

    def reach(self, sources: Array, hops: Array, counts: Array) -> Array:
        """The indices of the vertices that each query reaches, one query after another. Collective."""
        found = np.empty(counts.sum(), np.int32)
        self._search(sources, hops, counts, found)
        return self._blocks.indices_of(self.lists.positions[found])

    def _codes(self, sources: Array) -> Array:
        """Own vertices have the first codes, so these need no look-up."""
        return (sources - self._blocks.mine.start).astype(np.int32)

    def _search(self, sources: Array, hops: Array, counts: Array, found: Array) -> None:
        lists, codes = self.lists, self._codes(sources)
        _search(codes, hops, lists.begins, lists.lengths, lists.pool, lists.marks, lists.queue, counts, found)

    def _request(self, remote: Array) -> None:
        """Put the requests for these vertices' lists to the strategy, and fetch what it decides on."""
        blocks, lists = self._blocks, self.lists
        lists.learn_sizes(remote)
        asked, member, block_of = np.unique(
            blocks.block_of(lists.positions[remote]), return_index=True, return_inverse=True
        )
        sizes = np.bincount(block_of, blocks.result_bytes(lists.lengths[remote]), len(asked)).astype(np.int64)
        partitions, weights = asked + self._first_partition, lists.block_bytes[remote[member]]
        self._requests.append(np.column_stack([partitions, weights, sizes]))
        costs = weights * self._factor
        requests = zip(partitions.tolist(), weights.tolist(), costs.tolist(), sizes.tolist(), strict=True)
        replicas = np.array(self.ledger.serve(requests), np.int64) - self._first_partition
        self.replicas += len(replicas)
        singles = remote[(lists.begins[remote] < 0) & ~np.isin(asked, replicas)[block_of]]
        if self._comm.any(len(singles) + len(replicas) > 0):
            lists.fetch(singles, replicas)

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
        marks[source], queue[0] = True, source
        head, tail, hops_left = 0, 1, hops[number]
        while hops_left and head < tail:
            frontier, head = queue[head:tail], tail
            tail = _expand(frontier, begins, lengths, pool, marks, queue, tail)
            hops_left -= 1
        counts[number] = tail
        for v in queue[:tail]:
            marks[v] = False
            if len(found):
                found[filled] = v
                filled += 1
