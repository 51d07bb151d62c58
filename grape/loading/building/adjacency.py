"""From arcs on any rank to rows: each arc goes to the rank that has its source's row."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from grape.arrays import Array
from grape.graph.numbering import translated
from grape.graph.ranges import Ranges
from grape.graph.routing import Route
from grape.graph.rows import Adjacency, Arcs
from grape.kernels.kernel import compiled
from grape.kernels.primitives import prefetch, u32, u64
from grape.mpi.communicator import Communicator


class RowBlock(NamedTuple):
    """The rows of the consecutive vertices first, first + 1, ..., with targets as indices, in order."""

    first: int
    rows: Adjacency

    @property
    def vertices(self) -> Array:
        return np.arange(self.first, self.first + len(self.rows.offsets) - 1)

    def arcs(self) -> Iterator[Arcs]:
        """The arcs in bounded pieces, with both ends as indices."""
        return self.rows.arcs(range(self.first, self.first + len(self.rows.offsets) - 1))


@dataclass
class ArcList:
    """A rank's arcs in bounded pieces, with their ends as 32-bit codes that only this rank knows."""

    pieces: list[Arcs]
    indices: Array  # each code's vertex, in the graph's index type
    rows: Array  # the row that is to have each code's arcs, among the rows of all ranks; often its index
    empty: Array  # `data` with no rows, in the type that all ranks have agreed on


def row_lengths(arcs: ArcList, both_ways: bool, ranges: Ranges, comm: Communicator) -> Array:
    """The lengths of this rank's rows, repeats included. With `both_ways`, an arc stands for its reverse too."""
    counts = np.zeros(len(arcs.indices), np.int64)
    for piece in arcs.pieces:
        _count(piece.sources, piece.targets, both_ways, counts)
    return ranges.add_up(arcs.rows, counts, comm)


def collect(arcs: ArcList, both_ways: bool, ranges: Ranges, offsets: Array, comm: Communicator) -> Adjacency:
    """This rank's rows, not yet sorted. `offsets` come from `row_lengths`. The pieces are freed as they are sent."""
    rows = Adjacency(offsets, arcs.indices[:0], arcs.empty).with_room_for(offsets)
    # While the rows fill, offsets[r + 1] is row r's cursor, so it ends where it belongs.
    cursors = offsets[1:]
    cursors[:] = offsets[:-1].copy()
    rounds = comm.max(len(arcs.pieces))
    arcs.pieces.reverse()
    nothing = Arcs(np.empty(0, np.int32), np.empty(0, np.int32), arcs.empty)
    for _ in range(rounds):
        piece = arcs.pieces.pop() if arcs.pieces else nothing
        sources, targets, data = _to_send(piece, arcs, both_ways)
        route = Route(ranges.homes(sources), comm)
        ends = route.send(np.column_stack((sources, targets)))
        data = route.send(data) if data.shape[1] else np.empty((len(ends), 0), data.dtype)
        _place(ends, data, ranges.of(comm.rank).start, cursors, rows.targets, rows.data)
    return rows


def _to_send(piece: Arcs, arcs: ArcList, both_ways: bool) -> Arcs:
    """The piece as (rows, target indices, data), followed with `both_ways` by its reverse without the loops."""
    data = np.require(piece.data, arcs.empty.dtype, ["C", "W"])
    forward = Arcs(translated(piece.sources, arcs.rows), translated(piece.targets, arcs.indices), data)
    if not both_ways:
        return forward
    if arcs.rows is arcs.indices:
        reverse = Arcs(forward.targets, forward.sources, data)
    else:
        reverse = Arcs(translated(piece.targets, arcs.rows), translated(piece.sources, arcs.indices), data)
    reverse = reverse.without(piece.sources == piece.targets)
    return Arcs(*(np.concatenate(both) for both in zip(forward, reverse, strict=True)))


@compiled
def _count(sources: Array, targets: Array, both_ways: bool, lengths: Array) -> None:
    for i in range(len(sources)):
        soon = min(i + 32, len(sources) - 1)
        prefetch(lengths, sources[soon])
        prefetch(lengths, targets[soon])
        lengths[u32(sources[i])] += 1
        if both_ways and sources[i] != targets[i]:
            lengths[u32(targets[i])] += 1


@compiled
def _place(ends: Array, carried: Array, first: int, cursors: Array, targets: Array, data: Array) -> None:
    last = len(ends) - 1
    for i in range(len(ends)):
        prefetch(cursors, ends[min(i + 32, last), 0] - first)
        soon = cursors[u64(ends[min(i + 16, last), 0] - first)]
        prefetch(targets, soon)
        prefetch(data, soon * data.shape[1])
        row = u64(ends[i, 0] - first)
        at = u64(cursors[row])
        cursors[row] += 1
        targets[at] = ends[i, 1]
        for c in range(data.shape[1]):
            data[at, c] = carried[i, c]
