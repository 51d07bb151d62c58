"""Rows of varying length in CSR form: picking them, sending them, and fetching them from their owners."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from grape.arrays import Array, starts_of
from grape.graph import ranges
from grape.graph.directory import pack, unpack
from grape.graph.routing import grouped, places_in
from grape.kernels.kernel import compiled
from grape.kernels.primitives import u64
from grape.mpi.communicator import Communicator

BOUNDED_TOGETHER = 64  # rows, none of which is longer than all of them


class Arcs(NamedTuple):
    """`data` has a row for each arc: its weight if the graph has weights, then further columns."""

    sources: Array
    targets: Array
    data: Array

    def without(self, dropped: Array) -> "Arcs":
        if not dropped.any():
            return self
        kept = np.flatnonzero(~dropped)
        return Arcs(self.sources[kept], self.targets[kept], self.data.take(kept, axis=0))


class Adjacency(NamedTuple):
    """CSR rows: row r has targets[offsets[r]:offsets[r + 1]], and the same rows of `data`."""

    offsets: Array
    targets: Array
    data: Array

    @classmethod
    def without_data(cls, offsets: Array, targets: Array) -> "Adjacency":
        return cls(offsets, targets, np.empty((len(targets), 0), np.uint8))

    @property
    def begins(self) -> Array:
        return self.offsets[:-1]

    @property
    def ends(self) -> Array:
        return self.offsets[1:]

    @property
    def longest(self) -> int:
        return int(np.diff(self.offsets).max(initial=0))

    @property
    def length_bound(self) -> int:
        """No row is longer. Where rows are short, that is known without a pass over all of them."""
        bound = int(np.diff(self.offsets[::BOUNDED_TOGETHER], append=self.offsets[-1]).max(initial=0))
        return bound if bound < len(self.offsets) // 4 else self.longest

    def tight(self) -> "Adjacency":
        """These rows have no spare room, unlike `EditableRows`."""
        return self

    def between(self, begin: int, end: int) -> "Adjacency":
        """The rows from `begin` up to `end`. They share this one's memory."""
        offsets = self.offsets[begin : end + 1]
        arcs = slice(offsets[0], offsets[-1])
        return Adjacency(offsets - offsets[0] if offsets[0] else offsets, self.targets[arcs], self.data[arcs])

    def with_room_for(self, offsets: Array) -> "Adjacency":
        """Unfilled rows with these offsets, in the same types."""
        data = np.empty((offsets[-1], self.data.shape[1]), self.data.dtype)
        return Adjacency(offsets, np.empty(offsets[-1], self.targets.dtype), data)

    def arcs(self, sources: Array | range) -> Iterator[Arcs]:
        """The arcs in bounded pieces. `sources` has what each row's source is called."""
        for rows in self.rounds():
            span = slice(self.offsets[rows.start], self.offsets[rows.stop])
            named = sources[rows]
            if isinstance(named, range):
                named = np.arange(named.start, named.stop)
            repeated = np.repeat(named.astype(self.targets.dtype), np.diff(self.offsets[rows.start : rows.stop + 1]))
            yield Arcs(repeated, self.targets[span], self.data[span])

    def rounds(self) -> list[slice]:
        """Consecutive runs of rows, each with no more rows than a round takes, and about as many arcs at most."""
        count, step = len(self.offsets) - 1, ranges.ROUND_ITEMS
        by_arcs = np.searchsorted(self.offsets, np.arange(step, self.offsets[-1], step))
        cuts = sorted({*range(0, count, step), *by_arcs.tolist(), count})
        return [slice(begin, end) for begin, end in pairwise(cuts)]


def picked_rows(rows: Adjacency, picks: Array) -> Adjacency:
    picked = rows.with_room_for(starts_of(rows.offsets[picks + 1] - rows.offsets[picks]))
    copy_rows(rows, picks, picked, picked.offsets[:-1])
    return picked


def copy_rows(rows: Adjacency, picks: Array, into: Adjacency, starts: Array) -> None:
    """Copy row picks[i] to the position starts[i] of `into`."""
    if len(picks):
        _copy_runs(*rows, picks.astype(np.int64, copy=False), into.targets, into.data, starts)


def joined_rows(parts: Sequence[Adjacency]) -> Adjacency:
    lengths = np.concatenate([np.diff(part.offsets) for part in parts])
    targets = np.concatenate([part.targets for part in parts])
    return Adjacency(starts_of(lengths), targets, np.concatenate([part.data for part in parts]))


def send_rows(rows: Adjacency, counts: Array, comm: Communicator) -> Adjacency:
    """Send consecutive runs of rows to ranks 0, 1, ..."""
    arcs = np.diff(rows.offsets[starts_of(counts)])
    lengths, _ = comm.alltoallv(np.diff(rows.offsets).astype(np.uint32), counts)
    targets, _ = comm.alltoallv(rows.targets, arcs)
    if not rows.data.shape[1]:
        return Adjacency(starts_of(lengths), targets, np.empty((len(targets), 0), rows.data.dtype))
    return Adjacency(starts_of(lengths), targets, comm.alltoallv(rows.data, arcs)[0])


class RowRequest:
    """A request for the rows of some vertices, in steps, so that any shuffle can carry it.

    1. Send `keys` to the ranks, `counts[r]` of them to rank r.
    2. A rank answers the keys that it got with `reply_to`, and sends each asker its rows.
    3. Pass the replies, joined in the order of the ranks, to `take`.
    """

    def __init__(self, fragments: Array, numbers: Array, holder: Array, ranks: int) -> None:
        """`fragments` and `numbers` locate the vertices, and `holder` has each fragment's rank."""
        self._order, self.counts = grouped(holder[fragments], ranks)
        self.keys = pack(fragments, numbers)[self._order]

    def take(self, replies: Adjacency) -> Adjacency:
        """The rows, in the order in which they were asked for."""
        order = self._order
        return replies if np.all(order[1:] > order[:-1]) else picked_rows(replies, places_in(order))

    def fetch(self, offered: Mapping[int, Adjacency], like: Adjacency, comm: Communicator) -> Adjacency:
        """All three steps, collectively."""
        keys, counts = comm.alltoallv(self.keys, self.counts)
        return self.take(send_rows(reply_to(keys, offered, like), counts, comm))


def reply_to(keys: Array, offered: Mapping[int, Adjacency], like: Adjacency) -> Adjacency:
    """The rows that `keys` ask for, in the types of `like`. `offered` has each fragment's rows by its number."""
    fragments, numbers = unpack(keys)
    if len(offered) == 1:
        return picked_rows(next(iter(offered.values())), numbers)
    order = np.argsort(fragments, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(fragments[order])) + 1) if len(keys) else []
    lengths = np.empty(len(keys), np.int64)
    for group in groups:
        offsets = offered[int(fragments[group[0]])].offsets
        lengths[group] = offsets[numbers[group] + 1] - offsets[numbers[group]]
    reply = like.with_room_for(starts_of(lengths))
    for group in groups:
        copy_rows(offered[int(fragments[group[0]])], numbers[group], reply, reply.offsets[group])
    return reply


@compiled
def _copy_runs(
    offsets: Array, targets: Array, data: Array, picks: Array, to_targets: Array, to_data: Array, starts: Array
) -> None:
    width, flat, to_flat = data.shape[1], data.reshape(-1), to_data.reshape(-1)
    for i, row in enumerate(picks):
        begin, length = offsets[row], offsets[row + 1] - offsets[row]
        start = starts[i]
        for k in range(length):
            to_targets[u64(start + k)] = targets[u64(begin + k)]
        for k in range(length * width):
            to_flat[u64(start * width + k)] = flat[u64(begin * width + k)]
