"""The distributed vertex map: each rank is the home of one range of indices, and has their ids and columns."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from grape.arrays import Array, distinct
from grape.graph.cells import Ids, as_text
from grape.graph.columns import ColumnType
from grape.graph.ids import VertexIds, as_column, as_objects, id_numbers
from grape.graph.ranges import Ranges, index_type, share_of
from grape.graph.sorting import SortedKeys
from grape.graph.values import Values, concatenate
from grape.mpi.communicator import Communicator


@dataclass
class VertexMap:
    """Every method that takes `comm` is collective, and each rank may ask for other vertices, or for none.

    `ids` has this rank's share. If the graph's ids are consecutive numbers, it has them all as a `range`,
    and nothing needs to be asked.
    """

    ranges: Ranges
    ids: VertexIds
    columns: dict[str, tuple[ColumnType, Array]] = field(default_factory=dict)  # this rank's share of each

    @classmethod
    def of(cls, ids: SortedKeys, nodes: list[Any] | None, comm: Communicator) -> "VertexMap":
        ranges, share = ids
        if isinstance(share, np.ndarray) and ranges.total:
            ends = comm.allgatherv(np.concatenate([share[:1], share[-1:]]))
            everything = range(int(ends[0]), int(ends[-1]) + 1)
            if everything.stop - everything.start == ranges.total:
                return cls(ranges, VertexIds(everything, nodes))
        return cls(ranges, VertexIds(share, nodes, ranges.of(comm.rank)))

    @classmethod
    def empty(cls, comm: Communicator) -> "VertexMap":
        return cls(Ranges.even(0, comm.size), VertexIds(range(0)))

    def __len__(self) -> int:
        """All indices are below this."""
        return self.ranges.total

    @property
    def count(self) -> int:
        """The number of vertices. It differs from the length only where indices leave room for new vertices."""
        return len(self)

    def positions_of(self, indices: Array) -> Array:
        """Each vertex's place in the order of all ids."""
        return indices

    def indices_at(self, positions: Array) -> Array:
        return positions

    @property
    def are_text(self) -> bool:
        return self.ids.are_text

    @property
    def is_consecutive(self) -> bool:
        return isinstance(self.ids.sorted, range)

    @property
    def nodes(self) -> list[Any] | None:
        return self.ids.nodes

    def share(self, rank: int) -> Values:
        """The ids of the vertices whose home is this rank."""
        if not self.is_consecutive:
            return self.ids.sorted
        mine = self.ranges.of(rank)
        return np.arange(len(mine)) + (self.ids.sorted.start + mine.start if mine else 0)

    def values_of(self, indices: Array, comm: Communicator) -> Values:
        """The ids of these indices as they are held: int64 numbers or Arrow text."""
        if self.is_consecutive:
            return self.ids.values(indices)
        return self.ranges.fetch(self.ids.sorted, indices, comm)

    def ids_of(self, indices: Array, comm: Communicator) -> list[Any]:
        """The ids as Python values, with None for a number that is no index."""
        indices, known = self._checked(indices)
        return as_objects(self.values_of(indices, comm), known, self.nodes)

    def id_column(self, indices: Array, comm: Communicator) -> Any:
        """The ids as an Arrow array, with null for a number that is no index."""
        indices, known = self._checked(indices)
        return as_column(self.values_of(indices, comm), known, self.nodes)

    def find(self, vertices: list[Any], comm: Communicator) -> list[int | None]:
        """The indices of a few ids that a user gave, and that all ranks ask for alike."""
        found = [self.ids.find(vertex) for vertex in vertices]
        if self.is_consecutive or not vertices:
            return found
        indices = comm.allreduce(np.array([-1 if index is None else index for index in found]), np.maximum)
        return [None if index < 0 else index for index in indices.tolist()]

    def indices_of(self, ids: Ids, comm: Communicator) -> Array:
        """The index of each id that a reader gave, or -1."""
        if self.are_text:
            return SortedKeys(self.ranges, self.ids.sorted).indices_of(as_text(ids), comm)
        numbers, is_number = id_numbers(ids)
        if self.is_consecutive:
            first, last = self.ids.sorted.start, self.ids.sorted.stop - 1
            return np.where(is_number & (first <= numbers) & (numbers <= last), numbers - first, -1)
        return np.where(is_number, SortedKeys(self.ranges, self.ids.sorted).indices_of(numbers, comm), -1)

    def shared_indices_of(self, ids: Ids, comm: Communicator) -> Array:
        """`indices_of` for ids that all ranks have alike. Each asks for a part of them."""
        return comm.allgatherv(self.indices_of(ids[share_of(len(ids), comm)], comm))

    def column(self, name: str, indices: Array, comm: Communicator) -> Array:
        """A vertex column for these indices, as a plugin would get it."""
        kind, share = self.columns[name]
        held = self.ranges.fetch(share, indices, comm)
        return kind.decoder(held, comm).decoded(held)

    def subset(self, indices: Array, comm: Communicator) -> VertexIds:
        """The ids of these vertices, for use without other ranks. Numbers that are no index are passed over."""
        if self.is_consecutive:
            return self.ids
        indices = distinct(self._checked(indices)[0].astype(index_type(len(self))))
        return VertexIds(self.values_of(indices, comm), self.nodes, indices)

    def gathered(self, comm: Communicator) -> VertexIds:
        """The ids of the whole graph, on every rank."""
        if self.is_consecutive:
            return self.ids
        return VertexIds(concatenate(comm.allgather(self.ids.sorted)), self.nodes)

    def moved(self, to: Ranges, comm: Communicator) -> "VertexMap":
        """The same map with other homes."""
        ids = self.ids
        if not self.is_consecutive:
            ids = replace(ids, sorted=self.ranges.moved(ids.sorted, to, comm), indices=to.of(comm.rank))
        columns = {name: (kind, self.ranges.moved(share, to, comm)) for name, (kind, share) in self.columns.items()}
        return VertexMap(to, ids, columns)

    def _checked(self, numbers: Array) -> tuple[Array, Array]:
        """Those of the numbers that are indices, and which they are."""
        known = (numbers >= 0) & (numbers < len(self))
        return (numbers if known.all() else numbers[known]).astype(np.int64, copy=False), known
