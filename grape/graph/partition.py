"""A partitioned graph as one rank has it, and one fragment of it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from grape.arrays import Array, starts_of
from grape.graph.columns import ColumnType, Decoder
from grape.graph.editable_rows import EditableRows
from grape.graph.facts import Facts
from grape.graph.ids import VertexIds
from grape.graph.numbering import Numbering
from grape.graph.ranges import Ranges, index_type
from grape.graph.routing import grouped
from grape.graph.rows import Adjacency
from grape.graph.vertex_map import VertexMap
from grape.mpi.communicator import Communicator


@dataclass
class FragmentArrays:
    """All that a fragment knows, so no method is collective.

    Inner vertices come first, then outer ones by owner. A row lists its targets in the order of their ids.
    One that is to be edited has spare room: in its rows, and in vertices with the index -1 after each of the two kinds.
    """

    number: int
    inner: int
    indices: Array  # each local vertex's index
    out_rows: Adjacency | EditableRows  # a row for each local vertex, with local targets
    in_rows: Adjacency | EditableRows | None
    outer_owners: Array  # the fragment that owns each outer vertex
    outer_numbers: Array  # and its local number there
    ids: VertexIds  # of the local vertices, at least
    columns: dict[str, tuple[Decoder, Array]]  # with an entry for each local vertex
    edge_columns: dict[str, Decoder]  # of the last columns of `rows.data`
    numbering: Numbering  # of `indices`

    @property
    def rows(self) -> Adjacency:
        """The out-rows, one after another."""
        return self.out_rows.tight()

    def take_spare(self, count: int) -> None:
        """Make so many spare vertices inner ones."""
        self.inner += count
        self.outer_owners, self.outer_numbers = self.outer_owners[count:], self.outer_numbers[count:]

    def local(self, indices: Array) -> Array:
        """The local vertex with each of these indices, or -1."""
        indices = np.asarray(indices)
        return self.numbering.find(indices.reshape(-1)).reshape(indices.shape)

    def find(self, vertex: Any) -> Array:
        """The local vertex with this id, as an array of one or none."""
        index = self.ids.find(vertex)
        found = self.local(np.array([] if index is None else [index], np.int64))
        return found[found >= 0]

    def column(self, name: str) -> Array:
        decoder, held = self.columns[name]
        return decoder.decoded(held)

    def edge_column(self, name: str) -> Array:
        from_end = len(self.edge_columns) - list(self.edge_columns).index(name)
        return self.edge_columns[name].decoded(self.rows.data[:, -from_end])


@dataclass
class Partition:
    """Its tables have an entry for each fragment, or for each vertex of this rank's share, and none for all."""

    facts: Facts
    vertex_map: VertexMap
    edge_columns: dict[str, ColumnType]
    partitioner: str
    directory: Any  # a Directory, or with spare room the vertex map, which has its `locate` and `owners_of`
    sizes: Array  # each fragment's number of inner vertices
    weights: Array  # of each fragment, for placing it
    holder: Array  # each fragment's rank
    empty: Array  # the edges' data, with no rows
    fragments: list[FragmentArrays] = field(default_factory=list)  # those on this rank
    order_is_stated: bool = False  # whether the partitioner chose the local numbers, which subgraphs then keep
    derived: dict[Any, Any] = field(default_factory=dict, init=False)  # what runs made of it, kept for later runs

    @property
    def count(self) -> int:
        """The number of fragments."""
        return len(self.sizes)

    def owners_of(self, indices: Array, comm: Communicator) -> Array:
        """The fragment that owns each vertex. Collective."""
        return self.directory.owners_of(indices, comm)

    def locate(self, indices: Array, comm: Communicator) -> tuple[Array, Array]:
        """The fragment that owns each vertex, and the vertex's local number in it. Collective."""
        return self.directory.locate(indices, comm)

    @cached_property
    def first_rows(self) -> Array:
        """Where each fragment starts, if all inner vertices are listed by rank, by fragment and by local number."""
        order, _ = grouped(self.holder, int(self.holder.max()) + 1)
        firsts = np.empty(self.count, np.int64)
        firsts[order] = starts_of(self.sizes[order])[:-1]
        return firsts

    def row_numbers(self, fragment: FragmentArrays) -> Array:
        """Where each local vertex is in that list."""
        inner = self.first_rows[fragment.number] + np.arange(fragment.inner)
        outer = self.first_rows[fragment.outer_owners] + fragment.outer_numbers
        return np.concatenate((inner, outer), dtype=index_type(self.facts.vertices))

    def row_ranges(self, ranks: int) -> Ranges:
        """Each rank's range of that list."""
        return Ranges(starts_of(np.bincount(self.holder, self.sizes, ranks).astype(np.int64)))
