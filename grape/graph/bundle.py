"""A rank's fragments side by side, and the layout of their border, which the ranks agree on once."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from grape.arrays import Array, starts_of
from grape.graph.directory import pack, unpack
from grape.graph.numbering import check_local_count
from grape.graph.partition import FragmentArrays, Partition
from grape.graph.routing import Route
from grape.kernels.kernel import compiled
from grape.mpi.communicator import Communicator


class Side(NamedTuple):
    """One end of the links between outer copies and their owners, with a slot for each link.

    Slots are grouped by the peer at the other end, and both ends list their common links in one order.
    """

    starts: Array  # each peer's first slot
    vertices: Array  # each slot's vertex
    first: Array  # each vertex's first slot, or -1
    next_slot: Array  # the same vertex's next slot, or -1

    @classmethod
    def of(cls, vertices: Array, counts: Array, size: int) -> "Side":
        vertices = vertices.astype(np.int32)
        first, next_slot = np.full(size, -1, np.int32), np.empty(len(vertices), np.int32)
        _chain(vertices, first, next_slot)
        return cls(starts_of(counts), vertices, first, next_slot)


@dataclass
class Bundle:
    """Local vertex v of fragments[i] is vertex bases[i] + v of the bundle."""

    number: int  # the rank whose fragments these are
    fragments: list[FragmentArrays]
    bases: Array
    copies: Side
    owners: Side


def bundle_of(partition: Partition, comm: Communicator) -> Bundle:
    """This rank's. The partition keeps it for later runs."""
    if Bundle not in partition.derived:
        partition.derived[Bundle] = _agreed_bundle(partition.fragments, partition, comm)
    bundle: Bundle = partition.derived[Bundle]
    return bundle


def _agreed_bundle(fragments: list[FragmentArrays], partition: Partition, comm: Communicator) -> Bundle:
    bases = starts_of(np.array([len(fragment.indices) for fragment in fragments], np.int64))
    check_local_count(bases[-1])
    nothing = np.empty(0, np.int64)
    addresses = np.concatenate([nothing, *(pack(f.outer_owners, f.outer_numbers) for f in fragments)])
    copies = [np.arange(base + f.inner, base + len(f.indices)) for base, f in zip(bases, fragments, strict=False)]
    route = Route(partition.holder[unpack(addresses)[0]], comm)
    base_of = np.zeros(partition.count, np.int64)
    base_of[[fragment.number for fragment in fragments]] = bases[:-1]
    owners, numbers = unpack(route.send(addresses))
    return Bundle(
        comm.rank,
        fragments,
        bases,
        Side.of(np.concatenate([nothing, *copies])[route.order], route.counts, bases[-1]),
        Side.of(base_of[owners] + numbers, route.received, bases[-1]),
    )


@compiled
def _chain(vertices: Array, first: Array, next_slot: Array) -> None:
    for slot in range(len(vertices) - 1, -1, -1):
        next_slot[slot] = first[vertices[slot]]
        first[vertices[slot]] = slot
