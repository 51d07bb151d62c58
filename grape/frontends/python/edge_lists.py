"""From the edges that `graph.update` is given, as tuples, tables or files, to a batch."""

import math
import os
from collections.abc import Collection, Iterable, Mapping, Sized
from numbers import Integral, Real
from typing import Any

import numpy as np

from grape.errors import GrapeError
from grape.loading.columnar import TableInMemory, as_arrow, is_table, sample_of
from grape.updates.batch import ACTIONS, ADD, APPEND, UpdateBatch, bad_row, joined
from grape.updates.files import file_pieces, table_pieces
from grape.updates.tables import UpdateReader

_AS_TUPLES = {"source", "target", "weight"}


class BatchMaker:
    """Spells ids as one graph does: as integers, as text, or as the numbers of its Python objects."""

    def __init__(self, reader: UpdateReader, nodes: list[Any] | None) -> None:
        self._reader, self.nodes = reader, nodes
        self._number_of = {node: number for number, node in enumerate(nodes or ())}

    def batch(self, add: Any, remove: Any, set: Any) -> UpdateBatch:
        """The removals come first."""
        new_nodes: dict[Any, int] = {}
        given = {"remove": remove, "set": set, "add": add}
        parts = [part for name, edges in given.items() for part in self._parts(edges, name, new_nodes)]
        batch = joined(parts or [self._of_tuples([], "add", new_nodes)])
        batch.is_table, batch.nodes = is_table(add), list(new_nodes)
        return batch

    def take_in(self, new_nodes: list[Any]) -> None:
        """The batch that brought these was applied."""
        if self.nodes is not None:
            self._number_of.update((node, number) for number, node in enumerate(new_nodes, len(self.nodes)))
            self.nodes.extend(new_nodes)

    def _parts(self, edges: Any, name: str, new_nodes: dict[Any, int]) -> list[UpdateBatch]:
        """Added rows are appended if they come as the graph did: in a file, or in a table with its own columns."""
        reader, action = self._reader, ACTIONS[name]
        if edges is None:
            return []
        if isinstance(edges, str | os.PathLike):
            pieces = file_pieces(edges, reader, APPEND if action == ADD else action)
        elif is_table(edges):
            if not len(edges if isinstance(edges, Sized) else (edges := as_arrow(edges))):
                return []
            table = TableInMemory(as_arrow(edges), f"the table of {name}=")
            roles = reader.roles(sample := sample_of(table))
            names = {name.lower() for name in sample.names if name}
            appends = action == ADD and roles.is_like_the_graph and not names <= _AS_TUPLES
            pieces = table_pieces(table, reader, roles, APPEND if appends else action, f"{name}[%d]", 0)
        else:
            return [self._of_tuples(edges, name, new_nodes)]
        parts = [piece.rows for piece in pieces]
        for part in parts if self.nodes is not None else ():
            numbers = [self._id(end, new_nodes) for ends in part.pairs() for end in ends]
            part.sources, part.targets = np.array(numbers, np.int64).reshape(-1, 2).T
        return [reader.with_each_edge_once(joined(parts))] if parts else []

    def _of_tuples(self, edges: Any, name: str, new_nodes: dict[Any, int]) -> UpdateBatch:
        if isinstance(edges, np.ndarray) and not edges.dtype.names:
            edges = edges.tolist()
        if (isinstance(edges, Mapping) and not hasattr(edges, "data")) or not isinstance(edges, Iterable):
            raise GrapeError(f"{name} must be a list of edges, a table or a path, not {type(edges).__name__}")
        ends, weights, origin, are_text = [], [], f"{name}[%d]", self._reader.are_text
        are_plain = not are_text and self.nodes is None
        for number, row in enumerate(edges):
            try:
                is_row = type(row) is tuple or (isinstance(row, Collection) and not isinstance(row, str | Mapping))
                if not is_row or len(row) not in (2, 3):
                    raise ValueError(f"an edge is (source, target) or (source, target, weight), not {row!r}")
                source, target, *rest = row
                if not (are_plain and type(source) is type(target) is int and abs(source) + abs(target) < 2**63):
                    source, target = self._id(source, new_nodes), self._id(target, new_nodes)
                given = rest[0] if rest else None
                weights.append(_weight(given.get("weight") if isinstance(given, dict) else given))
                ends.append((source, target))
            except (ValueError, TypeError) as cause:
                raise bad_row(origin, number, str(cause)) from None
        both_ends = np.array(ends, object if are_text else np.int64).reshape(-1, 2)
        return UpdateBatch.of(both_ends, np.array(weights, np.float64), np.full(len(ends), ACTIONS[name]), origin)

    def _id(self, given: Any, new_nodes: dict[Any, int]) -> int | str:
        if self.nodes is not None and given is not None:
            number = self._number_of.get(given)
            return new_nodes.setdefault(given, len(self.nodes) + len(new_nodes)) if number is None else number
        if given is None or given == "" or given != given:
            raise ValueError("an end of the edge is missing")
        if self._reader.are_text:
            return str(given)
        if isinstance(given, str) and given.removeprefix("-").isdecimal() and given == str(int(given)):
            given = int(given)
        is_whole = isinstance(given, Integral) or (isinstance(given, Real) and float(given).is_integer())
        if not is_whole or not -(2**63) <= given < 2**63:
            raise ValueError(f"the graph's ids are 64-bit integers, and {given!r} is not one")
        return int(given)


def _weight(given: Any) -> float:
    """NaN if none is given."""
    try:
        weight = math.nan if given is None or given == "" else float(given)
    except (TypeError, ValueError, OverflowError):
        raise ValueError(f"the weight {given!r} is not a number") from None
    if math.isinf(weight):
        raise ValueError(f"the weight {given!r} is not a finite number")
    return weight
