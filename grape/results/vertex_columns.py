"""A result's rows as columns of its graph's vertices. Each value goes straight to the home of its vertex."""

from dataclasses import replace

import numpy as np

from grape.arrays import Array
from grape.errors import GrapeError
from grape.graph.cells import TIME, text_of
from grape.graph.columns import EXACT_IN_FLOAT, FLOAT, INTEGER, TIMES, ColumnType, text_column
from grape.graph.partition import Partition
from grape.graph.vertex_map import VertexMap
from grape.loading.building.localising import local_columns
from grape.mpi.communicator import Communicator
from grape.plugin.column import Column
from grape.results.rows import flat, with_infinities, with_valid_indices
from grape.results.tables import ResultTable


def with_result_columns(partition: Partition, table: ResultTable | None, name: str, comm: Communicator) -> Partition:
    """The same fragments with one more column, or with NAME_COLUMN for each if the result has several.

    A column of the same name is replaced.
    """
    if table is None or not table.has_every_vertex:
        raise GrapeError("as_column needs a result with a value for each vertex, and this one has none")
    given, added = flat({key: column for key, column in table.own.items() if key not in table.keys}), {}
    homes = partition.vertex_map.ranges
    for key, column in given.items():
        kind, held = _held(key, column, partition.vertex_map, comm)
        share = np.empty(len(homes.of(comm.rank)), held.dtype)
        for places, arrived in homes.deliver(table.positions, held, comm):
            share[places] = arrived
        added[name if len(given) == 1 else f"{name}_{key}"] = kind, share
    vertex_map = replace(partition.vertex_map, columns=partition.vertex_map.columns | added)
    local = local_columns(replace(vertex_map, columns=added), [f.indices for f in partition.fragments], comm)
    return replace(
        partition,
        facts=replace(partition.facts, vertex_columns=list(vertex_map.columns)),
        vertex_map=vertex_map,
        fragments=[replace(f, columns=f.columns | new) for f, new in zip(partition.fragments, local, strict=True)],
    )


def _held(name: str, column: Column, vertex_map: VertexMap, comm: Communicator) -> tuple[ColumnType, Array]:
    """The column's type, and this rank's rows as numbers. Booleans become 0 and 1."""
    values = column.values
    if column.ids:
        return _held_ids(with_valid_indices(column, len(vertex_map)).values, vertex_map, comm)
    if column.infinite is not None and comm.any(bool(np.any(values == column.infinite))):
        return ColumnType(FLOAT), with_infinities(column).astype(np.float64)
    if values.dtype.kind == "f":
        return ColumnType(FLOAT), values.astype(np.float64)
    if values.dtype.kind == "M":
        return ColumnType(TIMES), values.astype(TIME).view(np.int64)
    if values.dtype.kind == "U":
        kind, [held] = text_column([text_of(values.tolist())], comm)
        return kind, held.astype(np.int64)
    if values.dtype.kind not in "biu" or (values.dtype == np.uint64 and np.any(values >= 2**63)):
        raise GrapeError(f"a vertex column cannot hold the result's {name!r}, whose type is {values.dtype}")
    return ColumnType(INTEGER), values.astype(np.int64)


def _held_ids(indices: Array, vertex_map: VertexMap, comm: Communicator) -> tuple[ColumnType, Array]:
    """Ids, since a subgraph or an update changes the indices. No vertex is NaN among numbers, and else empty text."""
    nodes, known = vertex_map.nodes, indices >= 0
    if nodes is None and not vertex_map.are_text:
        ids = vertex_map.values_of(indices[known], comm)
        if not comm.any(not known.all()):
            return ColumnType(INTEGER), ids
        if not comm.any(bool(np.any((ids > EXACT_IN_FLOAT) | (ids < -EXACT_IN_FLOAT)))):
            numbers = np.full(len(indices), np.nan)
            numbers[known] = ids
            return ColumnType(FLOAT), numbers
    if nodes is not None and len(set(map(str, nodes))) < len(nodes):
        raise GrapeError("a column names vertices by their text, and two nodes of this graph print alike. Rename them")
    kind, [held] = text_column([vertex_map.id_column(indices, comm).cast("large_string")], comm)
    return kind, held.astype(np.int64)
