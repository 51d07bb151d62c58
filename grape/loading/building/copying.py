"""The whole graph as one fragment on every rank, for work that needs no other rank then."""

import os
from dataclasses import replace

import numpy as np

from grape.arrays import Array, starts_of
from grape.graph.columns import ColumnType
from grape.graph.directory import Directory
from grape.graph.numbering import translated
from grape.graph.partition import Partition
from grape.graph.ranges import Ranges
from grape.graph.routing import places_in
from grape.graph.rows import Adjacency
from grape.graph.sorting import SortedKeys
from grape.graph.values import concatenate
from grape.graph.vertex_map import VertexMap
from grape.limits import MAX_RANK_VERTICES, memory_limit
from grape.loading.building.localising import Draft, restore
from grape.mpi.communicator import Communicator

VERTEX_BYTES, ARC_BYTES = 160, 16  # of a copy, with the state of a search on it
SHARE_OF_MEMORY = 0.25  # that the copies of a host's ranks may take together
_COPY = "copy"


def ranks_on_host(comm: Communicator) -> int:
    """How many share this one's memory. Collective."""
    return comm.allgather(os.uname().nodename).count(os.uname().nodename)


def fits_on_each_rank(partition: Partition, comm: Communicator) -> bool:
    """Collective."""
    if _COPY in partition.derived or (partition.count == 1 and comm.size == 1):
        return True
    facts = partition.facts
    size = VERTEX_BYTES * facts.vertices + 2 * facts.edges * (ARC_BYTES + 8 * len(facts.edge_columns))
    room = SHARE_OF_MEMORY * memory_limit() / ranks_on_host(comm)
    return not comm.any(size > room or facts.vertices > MAX_RANK_VERTICES)


def copied(partition: Partition, comm: Communicator) -> Partition:
    """The graph for a lone process. Collective. The partition keeps it for later runs.

    Its vertices are the inner ones of all fragments in the order of `first_rows`, and its rows are theirs.
    """
    if partition.count == 1 and comm.size == 1:
        return partition
    if _COPY not in partition.derived:
        partition.derived[_COPY] = _gathered(partition, comm)
    return partition.derived[_COPY]


def _gathered(partition: Partition, comm: Communicator) -> Partition:
    fragments, vertices = partition.fragments, partition.facts.vertices
    indices = _of_all_ranks([f.indices[: f.inner] for f in fragments], np.empty(0, np.int64), comm)
    rows = _gathered_rows([f.rows for f in fragments], partition, comm)
    in_rows = [f.in_rows.tight() for f in fragments if f.in_rows]
    draft = Draft(0, vertices, indices, rows)
    if comm.any(bool(in_rows)):
        draft.in_rows = _gathered_rows(in_rows, partition, comm)
    vertex_map = VertexMap(Ranges.even(vertices, 1), partition.vertex_map.gathered(comm))
    for name, (kind, share) in partition.vertex_map.columns.items():
        vertex_map.columns[name] = _gathered_type(kind, comm), comm.allgatherv(share)
    whole = replace(
        partition,
        vertex_map=vertex_map,
        edge_columns={name: _gathered_type(kind, comm) for name, kind in partition.edge_columns.items()},
        directory=Directory(vertex_map.ranges, vertex_map.ranges, places_in(indices)),
        sizes=np.array([vertices]),
        weights=partition.weights.sum(keepdims=True),
        holder=np.zeros(1, np.int64),
    )
    whole.fragments = restore([draft], whole, Communicator())
    return whole


def _gathered_rows(rows: list[Adjacency], partition: Partition, comm: Communicator) -> Adjacency:
    """`rows` has those of each of this rank's fragments."""
    lengths, targets, data = [], [], []
    for fragment, own in zip(partition.fragments, rows, strict=True):
        inner = own.between(0, fragment.inner)
        lengths.append(np.diff(inner.offsets))
        targets.append(translated(inner.targets, partition.row_numbers(fragment)))
        data.append(inner.data)
    offsets = starts_of(_of_all_ranks(lengths, np.empty(0, np.int64), comm))
    whole = Adjacency.without_data(offsets, _of_all_ranks(targets, np.empty(0, np.int32), comm))
    return whole._replace(data=_of_all_ranks(data, partition.empty, comm)) if partition.empty.shape[1] else whole


def _of_all_ranks(parts: list[Array], empty: Array, comm: Communicator) -> Array:
    return comm.allgatherv(concatenate(parts or [empty]).astype(empty.dtype, copy=False))


def _gathered_type(kind: ColumnType, comm: Communicator) -> ColumnType:
    if kind.dictionary is None:
        return kind
    entries = concatenate(comm.allgather(kind.dictionary.share))
    return ColumnType(kind.kind, SortedKeys(Ranges.even(len(entries), 1), entries))
