"""The collectives, under MPI's names. This base class is a lone process, and subclasses replace its primitives."""

import pickle
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate, pairwise
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from grape.arrays import Array

T = TypeVar("T")
Combine: TypeAlias = Callable[[bytes, bytes], bytes]
"""Merges what some ranks gave with what later ranks gave, into as many bytes. It must be associative."""

SHORT_REDUCTION_BYTES = 88  # a reduction of at most this length is a single call to MPI
NO_BYTES = np.empty(0, np.uint8)


class PackedMessages(NamedTuple):
    """One message for each peer, back to back: peer p's is data[starts[p]:starts[p + 1]]."""

    data: Array
    starts: list[int]

    def of(self, peer: int) -> Array:
        return self.data[self.starts[peer] : self.starts[peer + 1]]

    @classmethod
    def joining(cls, messages: Sequence[Array]) -> "PackedMessages":
        if len(messages) == 1:
            return cls(messages[0], [0, len(messages[0])])
        return cls(np.concatenate([NO_BYTES, *messages]), [0, *accumulate(map(len, messages))])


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

    # The primitives.

    def allreduce_bytes(self, data: bytes, combine: Combine) -> bytes:
        """The merge of all ranks' data, which have one length, in rank order."""
        return data

    def gather_bytes(self, data: Array, root: int | None) -> PackedMessages:
        """All ranks' data on `root`, or on every rank if that is None. Other ranks get no bytes."""
        return PackedMessages(data, [0, len(data)])

    def bcast_bytes(self, data: Array, root: int) -> Array:
        return data

    def alltoall(self, outgoing: PackedMessages) -> PackedMessages:
        """From a message for each rank to a message from each."""
        return outgoing

    def neighbor_alltoall(self, neighbors: Sequence[int], outgoing: PackedMessages) -> PackedMessages:
        """From a message for each neighbour to a message from each. A rank must be its neighbours' neighbour.

        No other rank is waited for. A neighbour that has failed seems to send an empty message.
        """
        return outgoing

    def multicast(self, transmissions: Sequence[Multicast]) -> None:
        """Carry out the transmissions that involve this rank, listed in an order that all share."""

    @contextmanager
    def together(self) -> Iterator[None]:
        """Within this block, an exception on any rank is raised on all of them."""
        yield

    def _count(self, size: int, receivers: int = 1) -> None:
        self.sent += size
        self.delivered += size * receivers

    # Reductions.

    def barrier(self) -> None:
        self.any(False)

    def any(self, condition: bool) -> bool:
        return self.allreduce_bytes(bytes([bool(condition)]), max) != b"\0"

    def sum(self, count: int) -> int:
        return int(self.allreduce(np.array([count], np.int64))[0])

    def max(self, count: int) -> int:
        return int(self.allreduce(np.array([count], np.int64), np.maximum)[0])

    def allreduce(self, values: Array, merge: np.ufunc = np.add) -> Array:
        """The element-wise merge of all ranks' arrays."""

        def combine(left: bytes, right: bytes) -> bytes:
            return merge(np.frombuffer(left, values.dtype), np.frombuffer(right, values.dtype)).tobytes()

        if self.size == 1:
            return values
        merged = self.allreduce_bytes(values.tobytes(), combine)
        return np.frombuffer(merged, values.dtype).reshape(values.shape).copy()

    def exscan(self, values: Array) -> Array:
        """The element-wise sum of the short arrays of all earlier ranks.

        With the total of each rank's share, this gives prefix sums in one round, as in "Mapreduce With Parallelizable
        Reduce".
        """
        return self.allgatherv(values[np.newaxis])[: self.rank].sum(axis=0, dtype=values.dtype)

    # Rows of arrays.

    def alltoallv(self, rows: Array, counts: Sequence[int] | Array) -> tuple[Array, Array]:
        """Send consecutive runs of `rows` to ranks 0, 1, ...; gives the rows received, and their counts."""
        width = rows.dtype.itemsize * int(np.prod(rows.shape[1:]))
        starts = [0, *(np.cumsum(counts, dtype=np.int64) * width).tolist()]
        incoming = self.alltoall(PackedMessages(as_bytes(rows), starts))
        return _like(rows, incoming.data), np.diff(incoming.starts) // width

    def allgatherv(self, rows: Array) -> Array:
        """All ranks' rows in rank order, on every rank."""
        return _like(rows, self.gather_bytes(as_bytes(rows), None).data)

    def gatherv(self, rows: Array, root: int = 0) -> Array:
        """All ranks' rows in rank order on `root`, and no rows elsewhere."""
        return _like(rows, self.gather_bytes(as_bytes(rows), root).data)

    def relay(self, step: Callable[[Array], Array], state: Array) -> Array:
        """Pass a state of fixed shape through each rank's `step` in turn, and give all ranks the last one."""
        if self.rank == 0:
            passed = as_bytes(state.copy())
        else:
            passed = self.neighbor_alltoall([self.rank - 1], PackedMessages.joining([NO_BYTES])).data
        if len(passed) == state.nbytes:  # or else an earlier rank has failed, which the broadcast raises on all
            own = passed.view(state.dtype).reshape(state.shape)
            own[...] = step(own)
        if self.rank < self.size - 1:
            self.neighbor_alltoall([self.rank + 1], PackedMessages.joining([passed]))
        return self.bcast_bytes(passed, self.size - 1).view(state.dtype).reshape(state.shape)

    # Python values, which are pickled and so not for use in a superstep.

    def allgather(self, value: T) -> list[T]:
        """All ranks' values, on every rank."""
        return [value] if self.size == 1 else _unpickled(self.gather_bytes(_pickled(value), None))

    def gather(self, value: T, root: int = 0) -> list[T]:
        """All ranks' values on `root`, and an empty list elsewhere."""
        if self.size == 1:
            return [value]
        everyone = self.gather_bytes(_pickled(value), root)
        return _unpickled(everyone) if self.rank == root else []

    def bcast(self, value: Any, root: int = 0) -> Any:
        if self.size == 1:
            return value
        return pickle.loads(self.bcast_bytes(_pickled(value if self.rank == root else None), root).data)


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
        sent, delivered = comm.allreduce(np.array([self.sent, self.delivered], np.int64)).tolist()
        return sent, delivered


def _like(rows: Array, data: Array) -> Array:
    return data.view(rows.dtype).reshape(-1, *rows.shape[1:])


def _pickled(value: Any) -> Array:
    return np.frombuffer(pickle.dumps(value, 5), np.uint8)


def _unpickled(messages: PackedMessages) -> list[Any]:
    return [pickle.loads(messages.data[begin:end].data) for begin, end in pairwise(messages.starts)]
