"""Which fragment owns each vertex, and its local number there. A vertex's home rank knows."""

from dataclasses import dataclass

import numpy as np

from grape.arrays import Array, stable_sort, starts_of
from grape.graph.ranges import Ranges, batches
from grape.graph.routing import Route
from grape.kernels.kernel import compiled
from grape.kernels.primitives import prefetch
from grape.mpi.communicator import Communicator

SKEWED = 16  # a graph whose largest degree is this many times the mean has hubs
_HIGHEST_DEGREE = 2**16 - 1  # vertices of a higher degree count as equal


def pack(fragments: Array | int, numbers: Array) -> Array:
    """A fragment and a local number as one int64, the vertex's *address*. Addresses sort by fragment and number."""
    return np.left_shift(fragments, 32, dtype=np.int64) | numbers


def unpack(addresses: Array) -> tuple[Array, Array]:
    return (addresses >> 32).astype(np.int32), addresses.astype(np.int32)


@dataclass
class Directory:
    """Where fragments are runs of indices, as with the range partitioner, there is less to keep and to ask."""

    homes: Ranges
    runs: Ranges | None  # each fragment's indices, if they are one run after another
    addresses: Array | None  # this rank's share, unless local numbers are in the order of those runs too

    @classmethod
    def of(cls, homes: Ranges, addresses: Array, sizes: Array, comm: Communicator) -> "Directory":
        """`sizes` has each fragment's number of inner vertices."""
        runs, first = Ranges(starts_of(sizes)), homes.of(comm.rank).start
        are_runs = are_in_order = True
        for batch in batches(len(addresses)):
            fragments, numbers = unpack(addresses[batch])
            in_run = np.arange(first + batch.start, first + batch.stop) - runs.starts[fragments]
            if not np.array_equal(in_run, numbers):
                are_in_order = False
                are_runs = bool(np.all((in_run >= 0) & (in_run < sizes[fragments])))
                if not are_runs:
                    break
        are_runs, are_in_order = comm.allreduce(np.array([are_runs, are_in_order]), np.minimum)
        return cls(homes, runs if are_runs else None, None if are_in_order else addresses)

    def owners_of(self, indices: Array, comm: Communicator) -> Array:
        return self.locate(indices, comm)[0] if self.runs is None else self.runs.homes(indices)

    def locate(self, indices: Array, comm: Communicator) -> tuple[Array, Array]:
        if self.addresses is None:
            return self._in_runs(indices)
        return unpack(self.homes.fetch(self.addresses, indices, comm))

    def locate_share(self, places: slice | Array, rank: int) -> tuple[Array, Array]:
        """`locate` for some of the vertices whose home is this rank. Not collective."""
        if self.addresses is None:
            numbers = np.arange(places.start, places.stop) if isinstance(places, slice) else places
            return self._in_runs(numbers + self.homes.of(rank).start)
        return unpack(self.addresses[places])

    def _in_runs(self, indices: Array) -> tuple[Array, Array]:
        assert self.runs is not None
        fragments = self.runs.homes(indices)
        return fragments, (indices - self.runs.starts[fragments]).astype(np.int32)


def hubs_first(degrees: Array, mean_degree: float, comm: Communicator) -> Array | None:
    """The keys of the local order where a partitioner states none. Saved state relies on this rule.

    Hubs come first, so that the values that most edges lead to share the cache. A graph without hubs needs no keys: it
    keeps the order of its ids, in which neighbours are often close.
    """
    if comm.max(degrees.max(initial=0)) <= SKEWED * max(mean_degree, 1):
        return None
    return _HIGHEST_DEGREE - np.minimum(degrees, _HIGHEST_DEGREE)


def number_vertices(owners: Array, keys: Array | None, holder: Array, comm: Communicator) -> Array:
    """The addresses of this rank's share of the vertices. A fragment numbers its vertices by key, and ties by id.

    Each run of vertices with one owner and key goes to the fragment's rank, which answers where it starts.
    """
    is_first = np.ones(len(owners), np.bool_)
    is_first[1:] = owners[1:] != owners[:-1]
    if keys is not None:
        is_first[1:] |= keys[1:] != keys[:-1]
    begins = np.flatnonzero(is_first)
    runs = np.zeros((len(begins), 3), np.int32)  # fragment, length, key
    runs[:, 0], runs[:, 1] = owners[begins], np.diff(begins, append=len(owners))
    if keys is not None:
        runs[:, 2] = keys[begins]
    route = Route(holder[runs[:, 0]], comm)
    arrived = np.require(route.send(runs), requirements=["C", "W"])  # in the order of their ids
    firsts = route.reply(_first_numbers(arrived, stable_sort(arrived[:, 2].astype(np.int64))[1], len(holder)))
    addresses = np.repeat(pack(runs[:, 0], firsts) - begins, runs[:, 1])
    for batch in batches(len(owners)):
        addresses[batch] += np.arange(batch.start, batch.stop)
    return addresses


@compiled
def _first_numbers(runs: Array, order: Array, fragments: int) -> Array:
    """The local number of each run's first vertex, if the runs are numbered in this order."""
    firsts, taken = np.empty(len(runs), np.int32), np.zeros(fragments, np.int32)
    for at, run in enumerate(order):
        soon = order[min(at + 16, len(order) - 1)]
        prefetch(runs, soon * runs.shape[1])
        prefetch(firsts, soon)
        fragment, length = runs[run, 0], runs[run, 1]
        firsts[run] = taken[fragment]
        taken[fragment] += length
    return firsts
