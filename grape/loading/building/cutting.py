"""Cutting a graph into fragments: each row goes to its owner."""

from collections.abc import Iterator
from typing import NamedTuple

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


def by_fragment(rows: Adjacency, partition: Partition, rank: int) -> dict[int, Adjacency]:
    """The rows of a rank's inner vertices, split among its fragments."""
    numbers = partition.held_by(rank)
    if len(numbers) == 1:
        return {numbers[0]: rows}
    starts, parts = starts_of(partition.sizes[numbers]), {}
    for i, number in enumerate(numbers):
        offsets = rows.offsets[starts[i] : starts[i + 1] + 1]
        arcs = slice(offsets[0], offsets[-1])
        parts[number] = Adjacency(offsets - offsets[0], rows.targets[arcs], rows.data[arcs])
    return parts


def _sizes_and_weights(owners: Array, degrees: Array, count: int, comm: Communicator) -> tuple[Array, Array]:
    """Each fragment's number of vertices, and that plus the sum of their degrees."""
    totals = np.zeros((2, count), np.int64)
    for batch in batches(len(owners)):
        totals[0] += np.bincount(owners[batch], minlength=count)
        totals[1] += np.bincount(owners[batch], degrees[batch], count).astype(np.int64)
    sizes, degree_sums = comm.allreduce(totals.reshape(-1)).reshape(2, count)
    return sizes, sizes + degree_sums


class _Round(NamedTuple):
    """Some rows of the block, and the rows that they become on their fragments' ranks."""

    staying: Array
    staying_at: Array
    leaving: Array  # grouped by rank
    leaving_at: Array
    counts: Array  # of those leaving for each rank


def _drafts(block: RowBlock, partition: Partition, comm: Communicator) -> list[Draft]:
    """Two passes in bounded rounds: the first tells each row's vertex and length, and the second moves it."""
    spans = block.rows.rounds()
    spans += [slice(0, 0)] * (comm.max(len(spans)) - len(spans))
    offsets, size = block.rows.offsets, len(partition.row_ranges(comm.size).of(comm.rank))
    indices, new_offsets = np.empty(size, block.rows.targets.dtype), np.zeros(size + 1, np.int64)
    arrivals = []
    for step in _rounds(spans, partition, comm):
        indices[step.staying_at] = block.first + step.staying
        new_offsets[step.staying_at + 1] = offsets[step.staying + 1] - offsets[step.staying]
        lengths = offsets[step.leaving + 1] - offsets[step.leaving]
        told = np.column_stack([step.leaving_at, block.first + step.leaving, lengths]).astype(indices.dtype)
        at, vertices, lengths = comm.alltoallv(told, step.counts)[0].T
        indices[at], new_offsets[at + 1] = vertices, lengths
        arrivals.append(at.copy())
    rows = block.rows.with_room_for(np.cumsum(new_offsets, out=new_offsets))
    for step, at in zip(_rounds(spans, partition, comm), arrivals, strict=True):
        copy_rows(block.rows, step.staying, rows, rows.offsets[step.staying_at])
        arrived = send_rows(picked_rows(block.rows, step.leaving), step.counts, comm)
        copy_rows(arrived, np.arange(len(at)), rows, rows.offsets[at])
    drafts, begin = [], 0
    for number, own in by_fragment(rows, partition, comm.rank).items():
        inner = int(partition.sizes[number])
        drafts.append(Draft(number, inner, indices[begin : begin + inner], own))
        begin += inner
    return drafts


def _rounds(spans: list[slice], partition: Partition, comm: Communicator) -> Iterator[_Round]:
    first_on_rank = partition.first_rows - partition.row_ranges(comm.size).starts[partition.holder]
    for span in spans:
        fragments, numbers = partition.directory.locate_share(span, comm.rank)
        ranks, at = partition.holder[fragments], first_on_rank[fragments] + numbers
        staying, leaving = np.flatnonzero(ranks == comm.rank), np.flatnonzero(ranks != comm.rank)
        route = Route(ranks[leaving], comm)
        leaving = leaving[route.order]
        yield _Round(span.start + staying, at[staying], span.start + leaving, at[leaving], route.counts)
