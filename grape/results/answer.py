"""A run's answer as it is spread over the ranks, and the part of it that one process takes in."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from grape.arrays import Array
from grape.errors import GrapeError
from grape.graph.ids import VertexIds
from grape.graph.vertex_map import VertexMap
from grape.mpi.communicator import Communicator
from grape.results.batches import Batch, flat, indices_in, joined, python_values, row_count, with_valid_ids
from grape.results.tables import VERTEX_KEYS, ResultTable
from grape.results.values import resolved, with_valid_columns


@dataclass
class Gathered:
    """Rows and a value in one process, with the ids that they name. Nothing here is collective."""

    ids: VertexIds
    raw_value: Any  # with indices for vertices
    table: Batch | None = None
    listing: Batch | None = None
    keys: tuple[str, ...] = VERTEX_KEYS

    @property
    def value(self) -> Any:
        return resolved(self.raw_value, self.ids)

    def to_dict(self, column: str | None = None) -> dict[Any, Any]:
        """By vertex, or by an edge's two ends."""
        if self.table is None:
            raise GrapeError("this result has no value for each vertex. See its `value`")
        names = [name for name in self.table if name not in self.keys]
        if column is not None and column not in names:
            raise GrapeError(f"this result has no column {column!r}. It has: {', '.join(names)}")
        ends = [python_values(self.table[key], self.ids) for key in self.keys]
        keys = ends[0] if len(ends) == 1 else zip(*ends, strict=True)
        names = [column] if column else [name for name in names if not self.table[name].is_old]
        columns = [python_values(self.table[name], self.ids) for name in names]
        if len(columns) == 1:
            return dict(zip(keys, columns[0], strict=True))
        return {key: dict(zip(names, row, strict=True)) for key, *row in zip(keys, *columns, strict=True)}


@dataclass
class Answer:
    """Every rank has the value, and its own rows. The methods that take `comm` are collective."""

    vertex_map: VertexMap
    value: Any  # with ids for vertices. None if there is none
    raw_value: Any  # with indices, for a process that has a NetworkX graph's nodes
    named_by_value: Array  # those indices
    table: ResultTable | None = None
    listing: Callable[[], Iterator[Batch]] | None = None  # this rank's batches; every rank must take all of its own

    @classmethod
    def of(
        cls,
        vertex_map: VertexMap,
        comm: Communicator,
        value: Any = None,
        table: ResultTable | None = None,
        listing: Callable[[], Iterator[Batch]] | None = None,
    ) -> Self:
        """`value` must be the same on every rank."""
        raw_value, columns = with_valid_columns(value, len(vertex_map))
        named = indices_in(columns)
        ids = vertex_map.subset(named, comm) if len(named) else VertexIds(range(0))
        return cls(vertex_map, resolved(raw_value, ids) if columns else raw_value, raw_value, named, table, listing)

    def first_rows(self, count: int, comm: Communicator) -> list[Any]:
        """The table's headings, and then its first rows as Python values."""
        if self.table is None:
            return []
        first = flat(self._valid(self.table.gathered(comm, first=count)))
        ids = self.vertex_map.subset(indices_in(first.values()), comm)
        return [list(first), *zip(*(python_values(column, ids) for column in first.values()), strict=True)]

    def gathered(self, comm: Communicator, listing: bool = False, root: int | None = None) -> Gathered:
        """All rows, on every rank or only on `root`. This takes memory for the whole graph there."""
        table = self.table.gathered(comm, root) if self.table else None
        listed = None
        if listing and self.listing:
            mine = joined(list(self.listing()))
            listed = joined(comm.allgather(mine) if root is None else comm.gather(mine, root=root))
        is_by_vertex = self.table is not None and self.table.keys == VERTEX_KEYS
        names_every_vertex = root is None and is_by_vertex and row_count(table or {}) == self.vertex_map.count
        return self.with_ids(table, listed, comm, self.vertex_map.gathered(comm) if names_every_vertex else None)

    def own_rows(self, comm: Communicator, listing: bool = False) -> Gathered:
        """Only this rank's rows."""
        listed = joined(list(self.listing())) if listing and self.listing else None
        return self.with_ids(self.table.own if self.table else None, listed, comm)

    def without_rows(self, comm: Communicator) -> Gathered:
        return self.with_ids(None, None, comm)

    def with_ids(
        self, table: Batch | None, listing: Batch | None, comm: Communicator, ids: VertexIds | None = None
    ) -> Gathered:
        """Look up the ids that these rows and the value name, unless `ids` has them."""
        table, listing = table and self._valid(table), listing and self._valid(listing)
        if ids is None:
            named_by_rows = indices_in([*(table or {}).values(), *(listing or {}).values()])
            ids = self.vertex_map.subset(np.concatenate([self.named_by_value, named_by_rows]), comm)
        return Gathered(ids, self.raw_value, table, listing, self.table.keys if self.table else VERTEX_KEYS)

    def _valid(self, batch: Batch) -> Batch:
        return with_valid_ids(batch, len(self.vertex_map))
