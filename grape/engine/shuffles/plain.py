"""Rounds of an exchange, and the plain shuffle, which carries them out.

An exchange is written as a generator. It yields each round, as a method of `Shuffle` and that method's argument, and is
sent the outcome. So the same code serves a bundle on its own rank, and several replicas that go in step.
"""

from collections.abc import Callable, Generator
from typing import Any, TypeAlias, TypeVar

import numpy as np

from grape.arrays import Array, starts_of
from grape.graph.bundle import Bundle
from grape.mpi.communicator import Communicator, PackedMessages, as_bytes

T = TypeVar("T")
Rounds: TypeAlias = Generator[tuple[Callable[..., Any], Any], Any, T]
Question: TypeAlias = tuple[Callable[[Array, Communicator], Any], Array]  # a partition's collective method, and indices

MOST_NEIGHBORS = 32  # with more, and most ranks among them, MPI's all-to-all beats a send to each from Python


def neighbors_of(bundle: Bundle) -> list[int]:
    """The ranks that share a border with a bundle. Its own is one if two of its fragments do."""
    return np.flatnonzero(np.diff(bundle.copies.starts) + np.diff(bundle.owners.starts)).tolist()


class Shuffle:
    """Each rank evaluates its own bundle, and sends each message straight to its receiver."""

    def __init__(self, bundle: Bundle, comm: Communicator) -> None:
        self.comm, self.neighbors = comm, neighbors_of(bundle)
        self.message_bytes = 0  # out of the bundle, also to itself
        many = max(MOST_NEIGHBORS, comm.size // 2)
        self._point_to_point = comm.size <= many or comm.sum(len(self.neighbors)) <= many * comm.size

    def carry_out(self, rounds: Rounds[None]) -> None:
        outcome = None
        while True:
            try:
                step, argument = rounds.send(outcome)
            except StopIteration:
                return
            outcome = step(self, argument)
            del argument  # it may be large

    def to_all(self, outgoing: PackedMessages) -> PackedMessages:
        """From a message for every rank's bundle to one from each."""
        self.message_bytes += len(outgoing.data)
        return self.comm.alltoall(outgoing)

    def to_neighbors(self, outgoing: PackedMessages) -> PackedMessages:
        """From a message for each neighbour, in the order of their ranks, to one from each."""
        if not self._point_to_point:
            return of_neighbors(self.to_all(for_all_ranks(outgoing, self.neighbors, self.comm.size)), self.neighbors)
        self.message_bytes += len(outgoing.data)
        return self.comm.neighbor_alltoall(self.neighbors, outgoing)

    def look_up(self, question: Question) -> Any:
        """What the partition knows of some vertices: an array, or a tuple of them, with an item for each."""
        method, indices = question
        return method(indices, self.comm)


def numbers_to_all(items: Array, counts: Array) -> Rounds[tuple[Array, Array]]:
    """Send consecutive runs of numbers to the ranks' bundles. Gives those that arrive, and their counts."""
    size = items.dtype.itemsize
    data, starts = yield Shuffle.to_all, PackedMessages(as_bytes(items), starts_of(counts * size).tolist())
    return data.view(items.dtype), np.diff(starts) // size


def for_all_ranks(messages: PackedMessages, neighbors: list[int], ranks: int) -> PackedMessages:
    lengths = np.zeros(ranks, np.int64)
    lengths[neighbors] = np.diff(messages.starts)
    return PackedMessages(messages.data, starts_of(lengths).tolist())


def of_neighbors(messages: PackedMessages, neighbors: list[int]) -> PackedMessages:
    return PackedMessages(messages.data, starts_of(np.diff(messages.starts)[neighbors]).tolist())
