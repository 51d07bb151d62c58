"""A result's rows, one for each vertex or edge. Each rank keeps its own, and knows their places in the whole."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from grape.arrays import Array, stable_sort
from grape.errors import GrapeError
from grape.graph.routing import Route, places_in
from grape.graph.vertex_map import VertexMap
from grape.mpi.communicator import Communicator
from grape.plugin.column import Column, Table
from grape.results.rows import ResultRows, batch_of, joined, row_count, rows_at

BATCH_ROWS = 1 << 16
VERTEX_KEYS, EDGE_KEYS = ("vertex",), ("source", "target")
KEYED_METHODS = {"selection": VERTEX_KEYS, "edge_table": EDGE_KEYS}  # a plugin's, whose rows name their vertices


@dataclass
class ResultTable:
    """The methods that take `comm` are collective."""

    keys: tuple[str, ...]  # the first columns, which say whose row it is, and by which the rows are ordered
    count: int  # of rows on all ranks
    positions: Array  # of this rank's rows in that order, ascending
    own: ResultRows  # this rank's rows, with the same columns and types on every rank
    has_every_vertex: bool = False

    def own_batches(self) -> Iterator[ResultRows]:
        for begin in range(0, max(len(self.positions), 1), BATCH_ROWS):
            yield rows_at(self.own, slice(begin, begin + BATCH_ROWS))

    def ordered_batches(self, comm: Communicator) -> Iterator[ResultRows]:
        """All rows in order. In each round every rank gets one batch, and each goes on where the rank before ends."""
        if comm.size == 1:
            yield from self.own_batches()
            return
        step = min(BATCH_ROWS, self.count // comm.size + 1)
        for begin in range(0, max(self.count, 1), step * comm.size):
            cuts = np.searchsorted(self.positions, begin + step * np.arange(comm.size + 1))
            sent, counts = slice(cuts[0], cuts[-1]), np.diff(cuts)
            arrived = comm.alltoallv(self.positions[sent], counts)[0]
            rows = {name: replace(c, values=comm.alltoallv(c.values[sent], counts)[0]) for name, c in self.own.items()}
            yield rows_at(rows, places_in(arrived - (begin + step * comm.rank)))

    def gathered(self, comm: Communicator, root: int | None = None, first: int | None = None) -> ResultRows:
        """The rows, or the `first` so many, on every rank or only on `root`."""

        def gather(values: Array) -> Array:
            return comm.allgatherv(values) if root is None else comm.gatherv(values, root=root)

        sent = slice(None if first is None else np.searchsorted(self.positions, first))
        order = places_in(gather(self.positions[sent]))
        return {name: replace(column, values=gather(column.values[sent])[order]) for name, column in self.own.items()}


def vertex_table(
    parts: Sequence[tuple[Array, ResultRows | None]], vertex_map: VertexMap, comm: Communicator
) -> ResultTable | None:
    """From each fragment's inner indices and their columns. None if no fragment of any rank has columns."""
    given = [{"vertex": Column(indices, ids=True)} | (batch or {}) for indices, batch in parts if len(indices)]
    rows = joined_as_agreed(given, "table", comm)
    if len(rows) <= len(VERTEX_KEYS):
        return None
    indices = rows["vertex"].values
    if np.any(indices[1:] < indices[:-1]):
        rows = rows_at(rows, stable_sort(indices)[1])
    positions = vertex_map.positions_of(rows["vertex"].values)
    return ResultTable(VERTEX_KEYS, vertex_map.count, positions, rows, has_every_vertex=True)


def every_vertex(vertex_map: VertexMap, comm: Communicator) -> ResultTable:
    """A table of just the vertices, each on its home rank."""
    own = vertex_map.ranges.of(comm.rank)
    indices = np.arange(own.start, own.stop)
    return ResultTable(VERTEX_KEYS, vertex_map.count, indices, {"vertex": Column(indices, ids=True)}, True)


def keyed_batch_of(table: Table, method: str, vertices: int) -> ResultRows:
    """What one of the `KEYED_METHODS` gave, with the keys first."""
    batch, ends = batch_of(table), {}
    for key in KEYED_METHODS[method]:
        if key not in batch:
            wanted = " and ".join(map(repr, KEYED_METHODS[method]))
            raise ValueError(f"{method} must give {wanted} among its columns, and gave {list(batch)}")
        values = batch.pop(key).values
        are_indices = values.ndim == 1 and values.dtype.kind in "iu" and np.all((values >= 0) & (values < vertices))
        if len(values) and not are_indices:
            raise ValueError(f"the column {key!r} must hold indices from 0 to {vertices - 1:,}, as g.index does")
        ends[key] = Column(values.astype(np.int64, copy=False), ids=True)
    return ends | batch


def keyed_table(
    parts: list[ResultRows | None], method: str, vertex_map: VertexMap, comm: Communicator, multigraph: bool = False
) -> ResultTable | None:
    """From each fragment's `keyed_batch_of`. None if no fragment of any rank has one.

    Each row moves to the rank whose range of indices has its first key, so sorting there orders them all. Rows with the
    same keys are refused, but for a `multigraph`, where they keep their order.
    """
    keys, rows = KEYED_METHODS[method], joined_as_agreed([batch for batch in parts if batch], method, comm)
    if not rows:
        return None
    rows = routed(rows, vertex_map.ranges.homes(rows[keys[0]].values), comm)
    order = stable_sort(rows[keys[-1]].values)[1]
    if len(keys) > 1:
        order = order[stable_sort(rows[keys[0]].values[order])[1]]
    rows = rows_at(rows, order)
    columns = [rows[key].values for key in keys]
    repeated = np.flatnonzero(np.all([column[1:] == column[:-1] for column in columns], axis=0))[:1]
    reports = comm.allgather((row_count(rows), np.concatenate([column[repeated] for column in columns])))
    for _count, indices in reports:
        if len(indices) and not multigraph:
            kind, ids = "edge" if keys == EDGE_KEYS else "vertex", " ".join(map(repr, vertex_map.ids_of(indices, comm)))
            raise GrapeError(f"{method} gave the {kind} {ids} twice. Give each {kind} on one fragment")
    sizes = [count for count, _indices in reports]
    return ResultTable(keys, sum(sizes), sum(sizes[: comm.rank]) + np.arange(row_count(rows)), rows)


def agreed_columns(mine: list[ResultRows], method: str, comm: Communicator) -> ResultRows:
    """A batch without rows that has the columns of all ranks' batches, in types that hold them all."""
    samples = [rows_at(batch, slice(1)) for batch in mine]
    samples = [sample for theirs in comm.allgather(samples) for sample in theirs]
    if len({tuple(sample) for sample in samples if row_count(sample)}) > 1:
        raise GrapeError(f"{method}() must give the same columns on every fragment")
    return rows_at(joined(samples), slice(0))


def converted(batch: ResultRows, like: ResultRows) -> ResultRows:
    """The batch in the types of `agreed_columns`."""
    if not row_count(batch):
        return like
    return {
        name: replace(column, values=batch[name].values.astype(column.values.dtype, copy=False))
        for name, column in like.items()
    }


def joined_as_agreed(mine: list[ResultRows], method: str, comm: Communicator) -> ResultRows:
    return converted(joined(mine), agreed_columns(mine, method, comm))


def routed(batch: ResultRows, ranks: Array, comm: Communicator) -> ResultRows:
    """Send each row to its rank, and give those that arrive."""
    route = Route(ranks, comm)
    return {name: replace(column, values=route.send(column.values)) for name, column in batch.items()}
