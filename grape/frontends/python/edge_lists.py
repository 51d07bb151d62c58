"""From the edges that `graph.update` is given, as tuples or as tables, to a batch."""

from collections.abc import Collection, Iterable, Mapping, Sized
from typing import Any

import numpy as np

from grape.arrays import Array
from grape.errors import GrapeError
from grape.graph.cells import Cells, Ids, as_text, text_of
from grape.graph.values import concatenate
from grape.loading.columnar import as_arrow, is_table
from grape.loading.options import ReadOptions
from grape.loading.source import EdgeBatch
from grape.loading.sources import source_of
from grape.mpi.communicator import Communicator
from grape.updates.batch import ACTIONS, BadRow, UpdateBatch, id_of, weight_of


class IdKind:
    """How one graph names its vertices: by integers, by text, or by Python objects that integers stand for."""

    def __init__(self, are_text: bool, nodes: list[Any] | None) -> None:
        self.are_text, self.nodes = are_text, nodes
        self._number_of = {node: number for number, node in enumerate(nodes or ())}

    def batch(self, add: Any, remove: Any, set: Any) -> UpdateBatch:
        """The removals come first."""
        new_nodes: dict[Any, int] = {}
        given = {"remove": remove, "set": set, "add": add}
        parts = [self._rows(edges, name, new_nodes) for name, edges in given.items()]
        ends, weights = (np.concatenate([part[field] for part in parts]) for field in range(2))
        counts = [len(part[0]) for part in parts]
        columns = {
            name: concatenate(
                [as_text(part[2][name]) if name in part[2] else text_of([""] * len(part[0])) for part in parts]
            )
            for name in {name: None for part in parts for name in part[2]}
        }
        actions = np.repeat([ACTIONS[name] for name in given], counts)
        return UpdateBatch(ends, weights, actions, columns, is_table(add), nodes=list(new_nodes))

    def take_in(self, new_nodes: list[Any]) -> None:
        """The batch that brought these was applied."""
        if self.nodes is not None:
            self._number_of.update((node, number) for number, node in enumerate(new_nodes, len(self.nodes)))
            self.nodes.extend(new_nodes)

    def _rows(self, edges: Any, name: str, new_nodes: dict[Any, int]) -> tuple[Array, Array, dict[str, Cells]]:
        ends, weights, are_plain = [], [], not self.are_text and self.nodes is None
        columns: dict[str, Cells] = {}
        if is_table(edges):
            sources, targets, their_weights, columns = _columns_of_table(edges, name)
            if are_plain and isinstance(sources, np.ndarray) and isinstance(targets, np.ndarray):
                return np.column_stack([sources, targets]), their_weights, columns
            edges = zip(sources.tolist(), targets.tolist(), their_weights.tolist(), strict=True)
        rows = _as_rows(edges, name)
        for number, row in enumerate(rows):
            try:
                is_row = type(row) is tuple or (isinstance(row, Collection) and not isinstance(row, str | Mapping))
                if not is_row or len(row) not in (2, 3):
                    raise ValueError(f"an edge is (source, target) or (source, target, weight), not {row!r}")
                source, target, *rest = row
                if not (are_plain and type(source) is type(target) is int and abs(source) + abs(target) < 2**63):
                    source, target = self._id(source, new_nodes), self._id(target, new_nodes)
                given = rest[0] if rest else None
                weights.append(weight_of(given.get("weight") if isinstance(given, dict) else given))
                ends.append((source, target))
            except (ValueError, TypeError) as cause:
                raise BadRow(f"{name}[{number}]: {cause}. Nothing of this batch was applied") from None
        return (
            np.array(ends, object if self.are_text else np.int64).reshape(-1, 2),
            np.array(weights, np.float64),
            columns,
        )

    def _id(self, given: Any, new_nodes: dict[Any, int]) -> int | str:
        if self.nodes is None or given is None:
            return id_of(given, self.are_text)
        number = self._number_of.get(given)
        return new_nodes.setdefault(given, len(self.nodes) + len(new_nodes)) if number is None else number


def _as_rows(edges: Any, name: str) -> Iterable[Any]:
    if edges is None:
        return ()
    if isinstance(edges, np.ndarray) and not edges.dtype.names:
        return edges.tolist()
    if (isinstance(edges, str | Mapping) and not hasattr(edges, "data")) or not isinstance(edges, Iterable):
        raise GrapeError(f"{name} must be a list of edges or a table, not {type(edges).__name__}")
    return edges


def _columns_of_table(table: Any, name: str) -> tuple[Ids, Ids, Array, dict[str, Cells]]:
    """Sources, targets and weights, which are told apart as in a graph's table."""
    nothing = np.empty(0, np.int64)
    if not len(table if isinstance(table, Sized) else as_arrow(table)):
        return nothing, nothing, np.empty(0), {}
    options = ReadOptions(directed=True)
    batches: list[Any] = list(source_of(table, options, Communicator()).batches)
    if not all(isinstance(batch, EdgeBatch) for batch in batches):
        raise BadRow(f"{name}: an end of an edge is missing. Nothing of this batch was applied")
    weights = [np.full(len(b.sources), np.nan) if b.weights is None else b.weights for b in batches]
    sources, targets = concatenate([b.sources for b in batches]), concatenate([b.targets for b in batches])
    columns = {name: concatenate([batch.columns[name] for batch in batches]) for name in batches[0].columns}
    return sources, targets, np.concatenate(weights, dtype=np.float64), columns
