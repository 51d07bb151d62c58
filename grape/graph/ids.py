"""The user's ids of some vertices, by index. A vertex's index is its position in the order of all ids."""

import bisect
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from grape.arrays import Array
from grape.graph.cells import arrow, parse_integers
from grape.graph.values import Values, take, text_buffers
from grape.kernels.kernel import compiled


@dataclass(frozen=True)
class NodeNumber:
    """Stands for a Python object as a vertex, in another process than the one that has the object."""

    index: int


@dataclass
class VertexIds:
    """Ids that this rank has at hand, so no method is collective."""

    sorted: Any  # int64 numbers, Arrow text, or a `range` for consecutive numbers
    nodes: list[Any] | None = None  # all the graph's Python objects, where the ids only number them
    indices: Array | range | None = None  # of these vertices, rising; None if they are all vertices

    def __len__(self) -> int:
        return len(self.sorted)

    def __getitem__(self, index: int) -> Any:
        return self.objects(np.array([index]))[0]

    @property
    def are_text(self) -> bool:
        return not isinstance(self.sorted, np.ndarray | range)

    def find(self, vertex: Any) -> int | None:
        """The index of an id, which may be given as typed on a command line."""
        if isinstance(vertex, NodeNumber):
            return vertex.index
        if self.nodes is not None:
            return self._node_index.get(vertex) if vertex.__hash__ else None
        position = self._text_position(str(vertex)) if self.are_text else self._integer_position(vertex)
        if position is None or self.indices is None:
            return position
        return int(self.indices[position])

    def values(self, indices: Array) -> Values:
        """The ids of these indices as they are held: numbers or text."""
        if isinstance(self.indices, np.ndarray):
            positions = np.searchsorted(self.indices, indices.astype(self.indices.dtype))
        else:
            positions = indices - np.int64(0 if self.indices is None else self.indices.start)
        if isinstance(self.sorted, range):
            return positions + np.int64(self.sorted.start)
        return take(self.sorted, positions)

    def objects(self, indices: Array) -> list[Any]:
        """The ids as Python values, with None for a negative index."""
        known = indices >= 0
        return as_objects(self.values(indices[known]), known, self.nodes)

    def column(self, indices: Array) -> Any:
        """The ids as an Arrow array, with null for a negative index."""
        known = indices >= 0
        return as_column(self.values(indices[known]), known, self.nodes)

    def _text_position(self, text: str) -> int | None:
        position = bisect.bisect_left(self.sorted, text, key=lambda item: item.as_py())
        return position if position < len(self) and self.sorted[position].as_py() == text else None

    def _integer_position(self, vertex: Any) -> int | None:
        try:
            number = int(vertex)
        except (TypeError, ValueError, OverflowError):
            return None
        if number != vertex and str(number) != vertex:
            return None
        position = bisect.bisect_left(self.sorted, number, key=int)
        return position if position < len(self) and self.sorted[position] == number else None

    @cached_property
    def _node_index(self) -> dict[Any, int]:
        return {node: index for index, node in enumerate(self.nodes or ())}


def as_objects(ids: Values, known: Array, nodes: list[Any] | None) -> list[Any]:
    """The ids as Python values in the places where `known` holds, and None in the others."""
    found = ids.tolist()
    if nodes is not None:
        found = [nodes[number] for number in found]
    if len(found) == len(known):
        return list(found)
    remaining = iter(found)
    return [next(remaining) if is_known else None for is_known in known.tolist()]


def as_column(ids: Values, known: Array, nodes: list[Any] | None) -> Any:
    """The ids as an Arrow array in the places where `known` holds, and null in the others."""
    import pyarrow as pa

    if nodes is not None:
        return pa.array([None if node is None else str(node) for node in as_objects(ids, known, nodes)], pa.string())
    column = arrow(ids) if isinstance(ids, np.ndarray) else ids
    if len(column) == len(known):
        return column
    valid = pa.py_buffer(np.packbits(known, bitorder="little"))
    return column.take(pa.Array.from_buffers(pa.int64(), len(known), [valid, pa.py_buffer(np.cumsum(known) - 1)]))


def id_numbers(ids: Values) -> tuple[Array, Array]:
    """Each id's value if it is a plain 64-bit integer, else its FNV-1a hash; and whether it is such an integer."""
    if isinstance(ids, np.ndarray):
        return ids.astype(np.int64, copy=False), np.ones(len(ids), np.bool_)
    return _id_numbers(*text_buffers(ids))


@compiled
def _id_numbers(data: Array, starts: Array) -> tuple[Array, Array]:
    values, is_integer = np.empty(len(starts) - 1, np.int64), np.empty(len(starts) - 1, np.bool_)
    span = np.empty((1, 2), np.int64)
    for i in range(len(values)):
        span[0, 0], span[0, 1] = starts[i], starts[i + 1]
        is_integer[i] = parse_integers(data, span, True, values[i : i + 1]) == 1
        if not is_integer[i]:
            digest = np.uint64(0xCBF29CE484222325)
            for at in range(starts[i], starts[i + 1]):
                digest = (digest ^ np.uint64(data[at])) * np.uint64(0x100000001B3)
            values[i] = np.int64(digest)
    return values, is_integer
