"""The interface of a shuffle, and the plain one."""

import numpy as np

from grape.arrays import Array, starts_of
from grape.graph.bundle import Bundle
from grape.mpi.communicator import Communicator, PackedMessages, as_bytes

MOST_NEIGHBORS = 32  # with more, and most ranks among them, MPI's all-to-all beats a send to each from Python


def neighbors_of(bundle: Bundle) -> list[int]:
    """The ranks that share a border with a bundle. Its own is one if two of its fragments do."""
    return np.flatnonzero(np.diff(bundle.copies.starts) + np.diff(bundle.owners.starts)).tolist()


class Shuffle:
    """Each rank evaluates its own bundle, and sends each message straight to its receiver.

    A shuffle takes the messages out of each bundle that this rank evaluates, and gives those into each.
    """

    def __init__(self, bundle: Bundle, comm: Communicator) -> None:
        self.comm = comm
        self.bundles = [bundle]  # those that this rank evaluates, its own first
        self.notes: list[str] = []
        self.neighbors = [neighbors_of(bundle)]  # of each of those
        self.message_bytes = 0  # out of its own bundle, also to itself
        many = max(MOST_NEIGHBORS, comm.size // 2)
        self._point_to_point = comm.size <= many or comm.sum(len(self.neighbors[0])) <= many * comm.size

    def to_all(self, outgoing: list[PackedMessages]) -> list[PackedMessages]:
        """Each bundle has a message for every rank's."""
        self.message_bytes += len(outgoing[0].data)
        return self._alltoall(outgoing)

    def alltoallv(self, outgoing: list[tuple[Array, Array]]) -> list[tuple[Array, Array]]:
        """As `to_all`, for numbers: each bundle has an array, and the count of its items for each rank."""
        dtype = outgoing[0][0].dtype
        packed = [
            PackedMessages(as_bytes(items), starts_of(counts * dtype.itemsize).tolist()) for items, counts in outgoing
        ]
        return [(data.view(dtype), np.diff(starts) // dtype.itemsize) for data, starts in self.to_all(packed)]

    def to_neighbors(self, outgoing: list[PackedMessages]) -> list[PackedMessages]:
        """Each bundle has a message for each of its neighbours, in the order of their ranks."""
        if self._point_to_point:
            self.message_bytes += len(outgoing[0].data)
            return [self.comm.neighbor_alltoall(self.neighbors[0], outgoing[0])]
        incoming = self.to_all(list(map(self._for_all_ranks, outgoing, self.neighbors)))
        return list(map(_of_neighbors, incoming, self.neighbors))

    def _alltoall(self, outgoing: list[PackedMessages]) -> list[PackedMessages]:
        return [self.comm.alltoall(outgoing[0])]

    def _for_all_ranks(self, messages: PackedMessages, neighbors: list[int]) -> PackedMessages:
        lengths = np.zeros(self.comm.size, np.int64)
        lengths[neighbors] = np.diff(messages.starts)
        return PackedMessages(messages.data, starts_of(lengths).tolist())


def _of_neighbors(messages: PackedMessages, neighbors: list[int]) -> PackedMessages:
    return PackedMessages(messages.data, starts_of(np.diff(messages.starts)[neighbors]).tolist())
