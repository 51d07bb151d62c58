"""The neighbour lists that a rank has at hand: its own, its replicas, and those asked for in this batch."""

import numpy as np

from grape.arrays import Array, spans, starts_of
from grape.extensions.replication.blocks import HEADER, Blocks
from grape.graph.numbering import Numbering
from grape.graph.routing import Route
from grape.graph.rows import Adjacency, picked_rows, send_rows
from grape.mpi.communicator import Communicator

REMEMBERED = 1 << 20  # so many vertices from elsewhere are always kept, with their sizes, between batches


class NeighborLists:
    """The vertices that this rank has met have codes: first its own in order, then others as they appear.

    The vertex with code v has the codes pool[begins[v]:begins[v] + lengths[v]], unless begins[v] is -1.
    The pool is a stack: the rank's own lists, the window's replicas, then the batch's arrivals.
    """

    begins: Array
    lengths: Array
    block_bytes: Array  # of each vertex's block, or 0 until `learn_sizes` has asked
    marks: Array  # for a search, and all False between searches
    queue: Array  # for a search

    def __init__(self, blocks: Blocks, comm: Communicator) -> None:
        self._blocks, self._comm = blocks, comm
        self.own = len(blocks.mine)
        self._start_numbering()
        self.begins[: self.own] = blocks.own.offsets[:-1]
        self.pool = self.codes_of(blocks.own.targets)
        self._own_end = self._replicas_end = self._end = len(self.pool)
        self._replicas: list[Array] = []
        self._arrivals: list[tuple[Array, Array]] = []  # (vertices, which of them are replicas)
        self._forget_above = 2 * len(self.positions) + REMEMBERED
        self.payload = 0
        self.learn_sizes(np.arange(len(self.positions)))

    @property
    def positions(self) -> Array:
        """Of the vertices, by code."""
        return self._numbering.keys

    def codes_of(self, positions: Array) -> Array:
        codes = self._numbering.add(positions)
        if len(self.positions) > len(self.begins):
            more = (0, max(len(self.positions) - len(self.begins), len(self.begins) // 4))
            self.begins = np.pad(self.begins, more, constant_values=-1)
            self.lengths, self.block_bytes = np.pad(self.lengths, more), np.pad(self.block_bytes, more)
            self.marks, self.queue = np.pad(self.marks, more), np.pad(self.queue, more)
        return codes

    def learn_sizes(self, vertices: Array) -> None:
        """Have `lengths` and `block_bytes` for these vertices. Collective."""
        unknown = vertices[self.block_bytes[vertices] == 0]
        if self._comm.any(len(unknown) > 0):
            sizes = self._blocks.sizes_of(self.positions[unknown])
            self.lengths[unknown], self.block_bytes[unknown] = sizes["length"], sizes["block_bytes"]

    def fetch(self, vertices: Array, replicas: Array) -> None:
        """Ask the owners for some single vertices' lists and some whole blocks. Collective.

        A request is a vertex's place on its rank. For the block that starts there, it is that number's complement.
        """
        blocks = self._blocks
        firsts = np.concatenate([self.positions[vertices], replicas])
        ranks = blocks.ranges.homes(firsts)
        requests = (firsts - blocks.ranges.starts[ranks]).astype(np.int32)
        requests[len(vertices) :] = ~requests[len(vertices) :]
        route = Route(ranks, self._comm)
        asked = route.send(requests)
        rows = send_rows(*self._reply(asked, route.received), self._comm)
        firsts, requests = firsts[route.order], requests[route.order]
        members = self._members(firsts, requests)
        self.payload += requests.nbytes + HEADER * int(members.sum()) + rows.targets.nbytes
        arrived = self.codes_of(spans(firsts, members))
        self._push(arrived, rows.offsets, self.codes_of(rows.targets))
        self._arrivals.append((arrived, np.repeat(requests < 0, members)))

    def end_batch(self) -> None:
        """Drop the lists that were asked for singly."""
        kept = np.concatenate([np.empty(0, np.int32), *(vertices[replicas] for vertices, replicas in self._arrivals)])
        items = self.pool[spans(self.begins[kept], self.lengths[kept])]
        for vertices, _ in self._arrivals:
            self.begins[vertices] = -1
        self._end, self._arrivals = self._replicas_end, []
        self._push(kept, starts_of(self.lengths[kept]), items)
        self._replicas_end = self._end
        self._replicas.append(kept)
        if len(self.positions) > self._forget_above:
            self._forget_unlisted()

    def end_window(self) -> None:
        """Drop the replicas."""
        for vertices in self._replicas:
            self.begins[vertices] = -1
        self._replicas_end, self._end, self._replicas = self._own_end, self._own_end, []

    def _start_numbering(self) -> None:
        blocks = self._blocks
        own = np.arange(blocks.mine.start, blocks.mine.stop)
        self._numbering = Numbering([own, blocks.own.targets, np.array([0, blocks.ranges.total - 1])])
        self.begins = self.block_bytes = np.empty(0, np.int64)
        self.lengths = self.queue = np.empty(0, np.int32)
        self.marks = np.empty(0, np.bool_)
        self.codes_of(own)

    def _forget_unlisted(self) -> None:
        """Number anew just the vertices that have a list here or are in one, so that no stream fills the memory."""
        positions, begins, lengths, block_bytes = self.positions, self.begins, self.lengths, self.block_bytes
        self._start_numbering()
        self.pool[: self._end] = self.codes_of(positions[self.pool[: self._end]])
        self._replicas = [self.codes_of(positions[vertices]) for vertices in self._replicas]
        codes = self._numbering.find(positions)
        kept = np.flatnonzero(codes >= 0)
        for new, old in ((self.begins, begins), (self.lengths, lengths), (self.block_bytes, block_bytes)):
            new[codes[kept]] = old[kept]
        self._forget_above = 2 * len(self.positions) + REMEMBERED

    def _members(self, firsts: Array, requests: Array) -> Array:
        """How many lists each request stands for."""
        return np.where(requests < 0, self._blocks.members_of(firsts), 1)

    def _reply(self, requests: Array, counts: Array) -> tuple[Adjacency, Array]:
        places = np.where(requests < 0, ~requests, requests).astype(np.int64)
        members = self._members(self._blocks.mine.start + places, requests)
        return picked_rows(self._blocks.own, spans(places, members)), np.diff(starts_of(members)[starts_of(counts)])

    def _push(self, vertices: Array, offsets: Array, items: Array) -> None:
        if self._end + len(items) > len(self.pool):
            spare = max(len(items), self._end - self._own_end, self._own_end // 8)
            self.pool = np.concatenate([self.pool[: self._end], np.empty(spare, np.int32)])
        self.pool[self._end : self._end + len(items)] = items
        self.begins[vertices], self.lengths[vertices] = self._end + offsets[:-1], np.diff(offsets)
        self._end += len(items)
