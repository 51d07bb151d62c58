"""Which fragment owns each vertex, and its local number there. A vertex's home rank knows."""

from dataclasses import dataclass

import numpy as np

from grape.arrays import Array, starts_of
from grape.graph.ranges import Ranges, batches
from grape.graph.routing import Route, grouped
from grape.mpi.communicator import Communicator

SKEWED = 16  # a graph whose largest degree is this many times the mean has hubs
_DEGREE_CLASSES = 1 << 16  # vertices of a higher degree count as equal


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


def has_hubs(largest_degree: int, mean_degree: float) -> bool:
    return largest_degree > SKEWED * max(mean_degree, 1)


def number_vertices(owners: Array, degrees: Array | None, holder: Array, comm: Communicator) -> Array:
    """The addresses of this rank's share of the vertices, from their owners. Saved state relies on this rule.

    Given `degrees`, hubs come first, so that the values that most edges lead to share the cache. Ties, and all
    vertices of a graph without hubs, keep the order of their ids, in which neighbours are often close.

    The vertices fall into groups by owner and degree. Only the groups' sizes go to the fragments' ranks,
    which answer where each group starts.
    """
    addresses = np.empty(len(owners), np.int64)  # at first (group, place in the group)
    keys, sizes, groups = [np.empty(0, np.int64)], [np.empty(0, np.int64)], 0
    for batch in batches(len(owners)):
        key = owners[batch].astype(np.int64) * _DEGREE_CLASSES
        if degrees is not None:
            key += _DEGREE_CLASSES - 1 - np.minimum(degrees[batch], _DEGREE_CLASSES - 1)
        order = _order_of(key, len(holder))
        key = key[order]
        begins = np.flatnonzero(np.diff(key, prepend=-1))
        keys.append(key[begins])
        sizes.append(np.diff(begins, append=len(key)))
        firsts = pack(groups + np.arange(len(begins)), np.zeros_like(begins))
        addresses[batch][order] = np.repeat(firsts - begins, sizes[-1]) + np.arange(len(key))
        groups += len(begins)
    starts = _group_addresses(np.concatenate(keys), np.concatenate(sizes), holder, comm)
    for batch in batches(len(owners)):
        group, place = unpack(addresses[batch])
        addresses[batch] = starts[group] + place
    return addresses


def _order_of(keys: Array, fragments: int) -> Array | slice:
    """A stable radix sort by degree class and then by fragment."""
    if np.all(keys[1:] >= keys[:-1]):
        return slice(None)
    owners, classes = np.divmod(keys, _DEGREE_CLASSES)
    by_class, _ = grouped(classes, _DEGREE_CLASSES)
    return by_class[grouped(owners[by_class], fragments)[0]]


def _group_addresses(keys: Array, sizes: Array, holder: Array, comm: Communicator) -> Array:
    """The address of each group's first vertex. Groups with one key arrive, and stay, in the order of their ids."""
    route = Route(holder[keys // _DEGREE_CLASSES], comm)
    arrived = route.send(np.column_stack([keys, sizes]))
    order = np.argsort(arrived[:, 0], kind="stable")
    fragments, before = arrived[order, 0] // _DEGREE_CLASSES, starts_of(arrived[order, 1])[:-1]
    addresses = np.empty(len(arrived), np.int64)
    addresses[order] = pack(fragments, before - before[np.searchsorted(fragments, fragments)])
    return route.reply(addresses)
