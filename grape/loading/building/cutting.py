"""Cutting a graph into fragments: each row goes to its owner."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from grape.arrays import Array, starts_of
from grape.graph.directory import Directory, hubs_first, number_vertices
from grape.graph.numbering import check_local_count
from grape.graph.partition import Partition
from grape.graph.ranges import batches
from grape.graph.routing import Route
from grape.graph.rows import Adjacency, copy_rows, picked_rows, send_rows
from grape.loading.building.adjacency import RowBlock
from grape.loading.building.graph import Graph
from grape.loading.building.localising import Draft, localise
from grape.loading.building.placement import place
from grape.mpi.communicator import Communicator


def cut(
    graph: Graph, owners: Array, count: int, partitioner: str, comm: Communicator, order: Array | None = None
) -> Partition:
    """`owners` has the fragment, from 0 up to `count`, of each vertex of this rank's block.

    `order` has the keys by which each fragment numbers its vertices, if they are stated.
    """
    facts, degrees = graph.facts, graph.block_degrees
    sizes, weights = _sizes_and_weights(owners, degrees, count, comm)
    holder = place(weights, comm.size)
    check_local_count(int(np.bincount(holder, sizes).max()))
    mean_degree = int(weights.sum() - facts.vertices) / facts.vertices
    keys = hubs_first(degrees, mean_degree, comm) if order is None else order
    addresses = number_vertices(owners, keys, holder, comm)
    directory = Directory.of(graph.vertex_map.ranges, addresses, sizes, comm)
    del addresses, keys
    empty = graph.block.rows.data[:0].copy()
    partition = Partition(
        facts, graph.vertex_map, graph.edge_columns, partitioner, directory, sizes, weights, holder, empty
    )
    partition.order_is_stated = order is not None
    partition.fragments = localise(_drafts(graph.block, partition, comm), partition, comm)
    return partition


def by_fragment(rows: Adjacency, partition: Partition, rank: int) -> list[Adjacency]:
    """The rows of a rank's inner vertices, split among its fragments."""
    starts = starts_of(partition.sizes[partition.holder == rank])
    return [rows.between(begin, end) for begin, end in pairwise(starts)]


def _sizes_and_weights(owners: Array, degrees: Array, count: int, comm: Communicator) -> tuple[Array, Array]:
    """Each fragment's number of vertices, and that plus the sum of their degrees."""
    totals = np.zeros((2, count), np.int64)
    for batch in batches(len(owners)):
        totals[0] += np.bincount(owners[batch], minlength=count)
        totals[1] += np.bincount(owners[batch], degrees[batch], count).astype(np.int64)
    sizes, degree_sums = comm.allreduce(totals.reshape(-1)).reshape(2, count)
    return sizes, sizes + degree_sums


def _drafts(block: RowBlock, partition: Partition, comm: Communicator) -> list[Draft]:
    """Two passes in bounded rounds: the first tells each row's vertex and length, and the second moves it."""
    size = len(partition.row_ranges(comm.size).of(comm.rank))
    indices, offsets = np.empty(size, block.rows.targets.dtype), np.zeros(size + 1, np.int64)
    arrivals = []
    for span, route, places in _rounds(block, partition, comm):
        lengths = np.diff(block.rows.offsets[span.start : span.stop + 1])
        vertices = np.arange(block.first + span.start, block.first + span.stop)
        at, vertices, lengths = route.send(np.column_stack([places, vertices, lengths])).T
        indices[at], offsets[at + 1] = vertices, lengths
        arrivals.append(at.astype(np.int32))
    rows = block.rows.with_room_for(np.cumsum(offsets, out=offsets))
    for (span, route, _), at in zip(_rounds(block, partition, comm), arrivals, strict=True):
        moving = block.rows.between(span.start, span.stop)
        if comm.any(route.counts[comm.rank] < len(route.order)):  # in a cut by ranges, most rounds have no row to send
            moving = send_rows(picked_rows(moving, route.order), route.counts, comm)
        copy_rows(moving, np.arange(len(at)), rows, rows.offsets[at])
    numbers = np.flatnonzero(partition.holder == comm.rank)
    inner = np.split(indices, np.cumsum(partition.sizes[numbers]))
    parts = zip(numbers.tolist(), inner, by_fragment(rows, partition, comm.rank), strict=False)
    return [Draft(number, len(own), own, own_rows) for number, own, own_rows in parts]


def _rounds(block: RowBlock, partition: Partition, comm: Communicator) -> Iterator[tuple[slice, Route, Array]]:
    """Some rows of the block, their way to their fragments' ranks, and the rows that they become there."""
    spans = block.rows.rounds()
    first_on_rank = partition.first_rows - partition.row_ranges(comm.size).starts[partition.holder]
    for span in spans + [slice(0, 0)] * (comm.max(len(spans)) - len(spans)):
        fragments, numbers = partition.directory.locate_share(span, comm.rank)
        route = Route(partition.holder[fragments], comm)
        yield span, route, first_on_rank[fragments] + numbers
