"""The routed exchange: each item goes to the rank that it is meant for, and a reply can come back."""

import numpy as np

from grape.arrays import Array
from grape.graph.values import Values, send, take
from grape.kernels.kernel import compiled
from grape.kernels.primitives import u32, u64
from grape.mpi.communicator import Communicator


class Route:
    """The way of some items to their ranks. Sending and replying are collective, and may be done many times.

    Attributes:
        order: The items, grouped by the rank that they go to.
        counts: How many go to each rank.
        received: How many have come from each rank, once something was sent.
    """

    received: Array

    def __init__(self, ranks: Array, comm: Communicator) -> None:
        self.order, self.counts = grouped(ranks, comm.size)
        self._comm = comm

    def send(self, values: Values) -> Values:
        """Send a value for each item. Gives those that arrive: by sender, and each sender's in its own order."""
        if self._comm.size == 1:
            self.received = self.counts
            return values
        arrived, self.received = send(take(values, self.order), self.counts, self._comm)
        return arrived

    def send_together(self, *columns: Array) -> list[Array]:
        """As `send` for each of some arrays, but in one message to each rank."""
        fields = [(str(number), column.dtype, column.shape[1:]) for number, column in enumerate(columns)]
        records = np.empty(len(self.order), fields)
        for number, column in enumerate(columns):
            records[str(number)] = column
        arrived = self.send(records)
        return [arrived[name].copy() for name, *_ in fields]

    def reply(self, values: Values) -> Values:
        """Answer each item that has arrived with a value. Gives the answers to this rank's items, in their order."""
        return take(send(values, self.received, self._comm)[0], places_in(self.order))


def places_in(order: Array) -> Array:
    """Where each item stands in an order of them all."""
    places = np.empty(len(order), np.int64)
    places[order] = np.arange(len(order))
    return places


def grouped(keys: Array, groups: int) -> tuple[Array, Array]:
    """The stable order that groups `keys` (each from 0 up to `groups`), and the size of each group."""
    return _counting_sort(np.require(keys, np.int32, ["C", "W"]), int(groups))


@compiled
def _counting_sort(keys: Array, groups: int) -> tuple[Array, Array]:
    counts, cursors, order = np.zeros(groups, np.int64), np.zeros(groups, np.int64), np.empty(len(keys), np.int64)
    for key in keys:
        counts[u32(key)] += 1
    for group in range(1, groups):
        cursors[group] = cursors[group - 1] + counts[group - 1]
    for i in range(len(keys)):
        order[u64(cursors[u32(keys[i])])] = i
        cursors[u32(keys[i])] += 1
    return order, counts
