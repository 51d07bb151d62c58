"""Arrays that are spread over the ranks in ranges of indices, and how a rank reaches the entries of others."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from grape.arrays import Array, starts_of
from grape.graph.numbering import coded
from grape.graph.routing import Route
from grape.graph.values import Values, concatenate, send, take
from grape.kernels.kernel import compiled
from grape.kernels.primitives import u32
from grape.mpi.communicator import Communicator

ROUND_ITEMS = 1 << 18  # what a rank sends at a time, which bounds the buffers
MAX_NARROW = 2**31 - 1  # numbers up to this are held in 32 bits


def index_type(count: int) -> np.dtype[Any]:
    """The type in which long arrays hold numbers below `count`."""
    return np.dtype(np.int32 if count <= MAX_NARROW else np.int64)


def batches(count: int) -> Iterator[slice]:
    """Bounded runs of `count` items, for passes whose temporary arrays would otherwise be as long as all."""
    for begin in range(0, count, ROUND_ITEMS):
        yield slice(begin, min(begin + ROUND_ITEMS, count))


def rounds(count: int, comm: Communicator, may_be_none: bool = False) -> Iterator[slice]:
    """Bounded runs of this rank's `count` items: as many runs on every rank, and as a rule at least one."""
    for begin in range(0, max(comm.max(count), 0 if may_be_none else 1), ROUND_ITEMS):
        yield slice(min(begin, count), min(begin + ROUND_ITEMS, count))


@dataclass(frozen=True)
class Ranges:
    """Rank r is the *home* of the indices from starts[r] up to starts[r + 1].

    A rank's *share* of an array has the entries of those indices. Methods that take `comm` are collective.
    """

    starts: Array

    @classmethod
    def of_shares(cls, length: int, comm: Communicator) -> "Ranges":
        """The ranges in which this rank's share has `length` entries."""
        return cls(starts_of(comm.allgatherv(np.array([length], np.int64))))

    @classmethod
    def even(cls, total: int, ranks: int) -> "Ranges":
        return cls(np.arange(ranks + 1) * total // ranks)

    @property
    def total(self) -> int:
        return int(self.starts[-1])

    def of(self, rank: int) -> range:
        return range(int(self.starts[rank]), int(self.starts[rank + 1]))

    def homes(self, indices: Array) -> Array:
        """The rank that is the home of each index."""
        return _search(
            np.require(indices, np.int32 if indices.dtype == np.int32 else np.int64, ["C", "W"]), self.starts
        )

    def fetch(self, share: Values, indices: Array, comm: Communicator) -> Values:
        """The entries of these indices, in their order. A round asks for each index once."""
        if comm.size == 1:
            return take(share, indices)
        pieces = (self._fetch_batch(share, indices[batch], comm) for batch in rounds(len(indices), comm, True))
        if not isinstance(share, np.ndarray):
            return concatenate(list(pieces) or [take(share, indices)])
        found, filled = np.empty((len(indices), *share.shape[1:]), share.dtype), 0
        for piece in pieces:
            found[filled : filled + len(piece)] = piece
            filled += len(piece)
        return found

    def deliver(self, indices: Array, values: Array, comm: Communicator) -> Iterator[tuple[Array, Array]]:
        """Send each value to the home of its index. Yields what arrives: places in this rank's share, and values.

        Every rank must run this to its end.
        """
        for batch in rounds(len(indices), comm):
            narrow = indices[batch].astype(index_type(self.total))
            arrived, their_values = Route(self.homes(narrow), comm).send_together(narrow, values[batch])
            yield arrived - self.starts[comm.rank], their_values

    def add_up(self, indices: Array, values: Array, comm: Communicator) -> Array:
        """This rank's share of the sums of all ranks' values by index."""
        sums = np.zeros(len(self.of(comm.rank)), values.dtype)
        for places, arrived in self.deliver(indices, values, comm):
            np.add.at(sums, places, arrived)
        return sums

    def balanced(self, weights: Array, comm: Communicator) -> "Ranges":
        """Ranges of about equal weight. `weights` is this rank's share of positive integers."""
        running = starts_of(weights)
        before = starts_of(comm.allgatherv(running[-1:]))
        goals = np.arange(comm.size + 1) * (before[-1] / comm.size)
        goals[-1] = before[-1]
        # A range starts after all the indices that begin below its goal. Each rank counts its own.
        below = np.searchsorted(running[:-1], np.ceil(goals).astype(np.int64) - before[comm.rank])
        return Ranges(comm.allreduce(below))

    def moved(self, share: Values, to: "Ranges", comm: Communicator) -> Values:
        """This rank's share of the same array in other ranges."""
        if np.array_equal(self.starts, to.starts):
            return share
        mine = self.of(comm.rank)
        return send(share, np.diff(np.clip(to.starts, mine.start, mine.stop)), comm)[0]

    def _fetch_batch(self, share: Values, indices: Array, comm: Communicator) -> Values:
        wanted, codes = coded(indices)
        route = Route(self.homes(wanted), comm)
        asked = route.send(wanted.astype(index_type(self.total)))
        return take(route.reply(take(share, asked - self.starts[comm.rank])), codes)


@compiled
def _search(indices: Array, starts: Array) -> Array:
    """A binary search for all indices at once, without a branch. `np.searchsorted` takes ten times as long."""
    found, left = np.zeros(len(indices), np.int32), len(starts) - 1
    while left > 1:
        half = np.int32(left // 2)
        for i in range(len(indices)):
            found[i] += half if starts[u32(found[i] + half)] <= indices[i] else np.int32(0)
        left -= left // 2
    return found


def share_of(count: int, comm: Communicator) -> slice:
    """This rank's part of `count` things in a row."""
    return slice(count * comm.rank // comm.size, count * (comm.rank + 1) // comm.size)
