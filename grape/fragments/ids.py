"""The user's ids, by index. A vertex's index is its position in the order of the ids."""

import bisect
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from grape.arrays import Array
from grape.reading.source import Ids, arrow, as_text, numbers_of, text_of

PLAIN_INTEGER = r"^(0|-?[1-9][0-9]*)$"


@dataclass(frozen=True)
class NodeNumber:
    """Stands for a Python object as a vertex, in another process than the one that has the object."""

    index: int


@dataclass
class VertexIds:
    sorted: Ids
    nodes: list[Any] | None = None  # Python objects, where the ids only number them

    def __len__(self) -> int:
        return len(self.sorted)

    @property
    def are_text(self) -> bool:
        return not isinstance(self.sorted, np.ndarray)

    def find(self, vertex: Any) -> int | None:
        """The index of an id, which may be given as typed on a command line."""
        if isinstance(vertex, NodeNumber):
            return vertex.index
        if self.nodes is not None:
            return self._node_index.get(vertex) if vertex.__hash__ else None
        if self.are_text:
            text = str(vertex)
            at = bisect.bisect_left(self.sorted, text, key=lambda item: item.as_py())
            return at if at < len(self) and self.sorted[at].as_py() == text else None
        try:
            number = int(vertex)
            at = int(np.searchsorted(self.sorted, np.int64(number)))
        except (TypeError, ValueError, OverflowError):
            return None
        exact = number == vertex or str(number) == vertex
        return at if exact and at < len(self) and self.sorted[at] == number else None

    def find_all(self, pieces: list[Ids]) -> list[Array]:
        """The index of each id that a reader gave, or -1."""
        if not self.are_text and all(isinstance(ids, np.ndarray) for ids in pieces):
            places = (np.minimum(np.searchsorted(self.sorted, ids), len(self) - 1) for ids in pieces)
            return [np.where(self.sorted[at] == ids, at, -1) for at, ids in zip(places, pieces, strict=True)]
        import pyarrow as pa
        import pyarrow.compute as pc

        asked = pa.concat_arrays([text_of([]), *map(as_text, pieces)])
        found = numbers_of(pc.index_in(asked, as_text(self.sorted)).fill_null(-1)).astype(np.int64)
        return np.split(found, np.cumsum([len(ids) for ids in pieces]))[:-1]

    def objects(self, indices: Array) -> list[Any]:
        """The ids as Python values, with None for a negative index."""
        known = np.maximum(indices, 0)
        if self.nodes is not None:
            found = [self.nodes[index] for index in known.tolist()]
        else:
            found = self.sorted.take(arrow(known)).to_pylist() if self.are_text else self.sorted[known].tolist()
        for missing in np.flatnonzero(indices < 0):
            found[missing] = None
        return found

    def column(self, indices: Array) -> Any:
        """The ids as an Arrow array, with null for a negative index."""
        import pyarrow as pa

        if self.nodes is not None:
            return pa.array([None if node is None else str(node) for node in self.objects(indices)], pa.string())
        picks = arrow(indices) if np.all(indices >= 0) else pa.array(indices, mask=indices < 0)
        return (self.sorted if self.are_text else arrow(self.sorted)).take(picks)

    def __getitem__(self, index: int) -> Any:
        return self.objects(np.array([index]))[0]

    @cached_property
    def _node_index(self) -> dict[Any, int]:
        return {node: index for index, node in enumerate(self.nodes or ())}
