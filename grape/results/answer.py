"""A run's answer as it is spread over the ranks. A process takes in its part of it as a `Result`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from grape.arrays import Array
from grape.graph.facts import Facts
from grape.graph.ids import VertexIds
from grape.graph.vertex_map import VertexMap
from grape.mpi.communicator import Communicator
from grape.plugin.room import require_memory
from grape.results.result import Result
from grape.results.rows import ResultRows, indices_in, joined, row_count, with_valid_ids
from grape.results.tables import ResultTable
from grape.results.values import resolved, with_valid_columns

LISTING_COPIES = 3  # that a rank holds at once while it joins and gathers the batches
GROWTH_BETWEEN_CHECKS = 1.25


@dataclass
class Answer:
    """Every rank has its own rows, and all the rest. The methods that take `comm` are collective."""

    facts: Facts
    vertex_map: VertexMap
    value: Any  # with ids for vertices. None if there is none
    raw_value: Any  # with indices, for a process that has a NetworkX graph's nodes
    named_by_value: Array  # those indices
    table: ResultTable | None = None
    listing: Callable[[], Iterator[ResultRows]] | None = (
        None  # this rank's batches; every rank must take all of its own
    )
    listing_bytes: int = 0  # of those batches, if the plugin knows
    stats: dict[str, Any] = field(default_factory=dict)  # each stage of the job adds its own
    notes: list[str] = field(default_factory=list)  # on the run; those on the graph are in `facts`

    @classmethod
    def of(
        cls,
        facts: Facts,
        vertex_map: VertexMap,
        comm: Communicator,
        value: Any = None,
        table: ResultTable | None = None,
        listing: Callable[[], Iterator[ResultRows]] | None = None,
    ) -> Self:
        """`value` must be the same on every rank."""
        raw_value, columns = with_valid_columns(value, len(vertex_map))
        named = indices_in(columns)
        ids = vertex_map.subset(named, comm) if len(named) else VertexIds(range(0))
        value = resolved(raw_value, ids) if columns else raw_value
        return cls(facts, vertex_map, value, raw_value, named, table, listing)

    def gathered(
        self, comm: Communicator, listing: bool = False, root: int | None = None, ids: VertexIds | None = None
    ) -> Result:
        """All rows, on every rank or only on `root`. This takes memory for the whole graph there."""
        table = self.table.gathered(comm, root) if self.table else None
        listed = None
        if listing and self.listing:
            _require_room(comm.sum(self.listing_bytes))
            mine = _held(self.listing())
            _require_room(comm.sum(_bytes_of(mine)))
            listed = joined(comm.allgather(mine) if root is None else comm.gather(mine, root=root))
        is_by_vertex = self.table is not None and self.table.has_every_vertex
        if root is None and is_by_vertex and row_count(table or {}) == self.vertex_map.count:
            ids = self.vertex_map.gathered(comm)
        return self.with_rows(table, listed, comm, ids)

    def own_rows(self, comm: Communicator, listing: bool = False) -> Result:
        _require_room(self.listing_bytes if listing else 0)
        listed = _held(self.listing()) if listing and self.listing else None
        return self.with_rows(self.table.own if self.table else None, listed, comm)

    def with_rows(
        self, table: ResultRows | None, listing: ResultRows | None, comm: Communicator, ids: VertexIds | None = None
    ) -> Result:
        """A result of just these rows. It looks up the ids that they and the value name, unless `ids` has them."""
        table, listing = (rows and with_valid_ids(rows, len(self.vertex_map)) for rows in (table, listing))
        if ids is None:
            named_by_rows = indices_in([*(table or {}).values(), *(listing or {}).values()])
            ids = self.vertex_map.subset(np.concatenate([self.named_by_value, named_by_rows]), comm)
        keys, notes = self.table.keys if self.table else (), self.facts.notes + self.notes
        return Result(self.stats, notes, self.facts, ids, self.raw_value, keys, table, listing, bool(self.listing))


def _held(batches: Iterator[ResultRows]) -> ResultRows:
    """A listing of unknown size is refused as soon as what there is of it is too much."""
    held, size, checked = [], 0, 0
    for batch in batches:
        held.append(batch)
        size += _bytes_of(batch)
        if size > checked * GROWTH_BETWEEN_CHECKS:
            _require_room(size, "at least ")
            checked = size
    return joined(held)


def _bytes_of(rows: ResultRows) -> int:
    return sum(column.values.nbytes for column in rows.values())


def _require_room(listing_bytes: int, bound: str = "") -> None:
    what = f"holding the listing of {bound}{listing_bytes / 1e9:,.1f} GB"
    require_memory(LISTING_COPIES * listing_bytes, what, "Give output= in place of listing=True to stream it to a file")
