"""Collectives, all built on one primitive, `transfer`. This base class is the lone process."""

import pickle
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate
from operator import sub
from typing import Any, NamedTuple, TypeVar

import numpy as np

from grape.arrays import Array

T = TypeVar("T")


class PackedMessages(NamedTuple):
    """One message for each peer, back to back: peer p's is data[starts[p]:starts[p + 1]]."""

    data: Array
    starts: list[int]

    def of(self, peer: int) -> Array:
        return self.data[self.starts[peer] : self.starts[peer + 1]]

    @classmethod
    def joining(cls, messages: Sequence[Array]) -> "PackedMessages":
        return cls(np.concatenate(messages), [0, *accumulate(map(len, messages))])


class Multicast(NamedTuple):
    """One transmission. `data` is the message on its sender, and room for it on a receiver."""

    sender: int
    receivers: tuple[int, ...]
    data: Array


def as_bytes(array: Array) -> Array:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8)


class Communicator:
    """Every method is collective: all ranks call it, in the same order."""

    rank = 0
    size = 1

    def __init__(self) -> None:
        self.sent = 0  # bytes handed over for other ranks, a multicast once
        self.delivered = 0  # the same bytes, counted for every receiver
        self.waited = 0.0  # seconds spent waiting for other ranks to arrive

    def transfer(self, data: Array, begins: list[int], counts: list[int], flags: int) -> tuple[PackedMessages, int]:
        """Send counts[p] bytes from begins[p] to each rank p. Also gives the OR of all `flags`."""
        return PackedMessages(data[begins[0] : begins[0] + counts[0]], [0, counts[0]]), flags

    def multicast(self, transmissions: Sequence[Multicast]) -> None:
        """Carry out the transmissions that involve this rank, listed in an order that all share."""

    @contextmanager
    def together(self) -> Iterator[None]:
        """Within this block, an exception on any rank is raised on all of them."""
        yield

    def exchange(self, outgoing: PackedMessages, flags: int = 0) -> tuple[PackedMessages, int]:
        data, starts = outgoing
        return self.transfer(data, starts[:-1], list(map(sub, starts[1:], starts)), flags)

    def barrier(self) -> None:
        self.any(False)

    def any(self, condition: bool) -> bool:
        nothing = [0] * self.size
        return bool(self.transfer(np.empty(0, np.uint8), nothing, nothing, int(condition))[1])

    def alltoallv(self, rows: Array, counts: Sequence[int] | Array) -> tuple[Array, Array]:
        """Send consecutive runs of `rows` to ranks 0, 1, ...; gives the rows received, and their counts."""
        width = rows.dtype.itemsize * int(np.prod(rows.shape[1:]))
        starts = [0, *accumulate(int(count) * width for count in counts)]
        incoming, _ = self.exchange(PackedMessages(as_bytes(rows), starts))
        return incoming.data.view(rows.dtype).reshape(-1, *rows.shape[1:]), np.diff(incoming.starts) // width

    def allgatherv(self, rows: Array) -> Array:
        """All ranks' rows in rank order, on every rank."""
        return self._collect(as_bytes(rows), None).data.view(rows.dtype).reshape(-1, *rows.shape[1:])

    def gatherv(self, rows: Array, root: int = 0) -> Array:
        """All ranks' rows in rank order on `root`, and no rows elsewhere."""
        return self._collect(as_bytes(rows), root).data.view(rows.dtype).reshape(-1, *rows.shape[1:])

    def allreduce(self, values: Array, merge: np.ufunc = np.add) -> Array:
        """The element-wise merge of all ranks' vectors, on every rank."""
        return self.allgatherv(self.reduce_scatter(values, merge))

    def reduce_scatter(self, values: Array, merge: np.ufunc = np.add) -> Array:
        """As `allreduce`, but each rank gets only its consecutive share of the result."""
        if self.size == 1:
            return values
        slices, _ = self.alltoallv(values, np.diff(np.arange(self.size + 1) * len(values) // self.size))
        return merge.reduce(slices.reshape(self.size, -1), dtype=values.dtype)

    def scan(self, share: Array) -> Array:
        """This rank's share of the running totals of all ranks' shares, in one round.

        As in "Mapreduce With Parallelizable Reduce": sum each share, then offset it by those before it.
        """
        sums = np.cumsum(share)
        totals = self.allgatherv(sums[-1:] if len(sums) else np.zeros(1, sums.dtype))
        return sums + totals[: self.rank].sum()

    def allgather(self, value: T) -> list[T]:
        """All ranks' Python values, on every rank. Not for use in a superstep."""
        return self._collect_objects(value, None)

    def gather(self, value: T, root: int = 0) -> list[T]:
        """All ranks' Python values on `root`, and an empty list elsewhere."""
        return self._collect_objects(value, root)

    def bcast(self, value: Any, root: int = 0) -> Any:
        return self.allgather(value if self.rank == root else None)[root]

    def sum(self, count: int) -> int:
        return sum(self.allgather(int(count)))

    def max(self, count: int) -> int:
        return max(self.allgather(int(count)))

    def _collect_objects(self, value: T, root: int | None) -> list[T]:
        if self.size == 1:
            return [value]
        incoming = self._collect(np.frombuffer(pickle.dumps(value, 5), np.uint8), root)
        if root not in (None, self.rank):
            return []
        return [pickle.loads(incoming.of(rank).data) for rank in range(self.size)]

    def _collect(self, data: Array, on: int | None) -> PackedMessages:
        counts = [len(data) if on in (None, rank) else 0 for rank in range(self.size)]
        return self.transfer(data, [0] * self.size, counts, 0)[0]


class Meter:
    """The bytes of some of a communicator's work: of the shuffles, say, and not of what observers do."""

    sent = delivered = 0

    def counting(self, comm: Communicator, work: Callable[..., T], *arguments: Any) -> T:
        sent, delivered = comm.sent, comm.delivered
        result = work(*arguments)
        self.sent += comm.sent - sent
        self.delivered += comm.delivered - delivered
        return result

    def totals(self, comm: Communicator) -> tuple[int, int]:
        """Sent and delivered, over all ranks."""
        return comm.sum(self.sent), comm.sum(self.delivered)
