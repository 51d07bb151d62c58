"""A run's answer: spread over the ranks, or gathered."""

import copy
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, fields, is_dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from grape.arrays import Array
from grape.errors import GrapeError
from grape.fragments.ids import VertexIds
from grape.plugin.algorithm import Column, Table
from grape.transport.communicator import Communicator

Batch: TypeAlias = dict[str, Column]
BATCH_ROWS = 1 << 18


class VertexTable:
    """Columns with a value for each vertex, each rank having those of the vertices that it owns."""

    def __init__(self, parts: list[tuple[Array, Batch]], vertices: int, comm: Communicator) -> None:
        """`parts` has each fragment's indices and columns."""
        self._vertices, self._comm = vertices, comm
        # An empty fragment may not know its columns' types, and a rank may have no fragment at all.
        shapes = [{n: replace(c, values=c.values[:0]) for n, c in batch.items()} for at, batch in parts if len(at)]
        shapes = [shape for theirs in comm.allgather(shapes) for shape in theirs]
        if any(list(shape) != list(shapes[0]) for shape in shapes):
            raise GrapeError("table() must give the same columns on every fragment")
        indices = np.concatenate([np.empty(0, np.int64), *(at for at, _ in parts)])
        order = slice(None) if np.all(indices[1:] > indices[:-1]) else np.argsort(indices)
        self._indices = indices[order]
        self._columns = joined([*shapes, *(batch for at, batch in parts if len(at))], order)

    @property
    def first_column_is_ids(self) -> bool:
        return next(iter(self._columns.values())).ids

    def batches(self, rows: int | None = None) -> Iterator[Batch]:
        """The first `rows` in the order of the ids. In each round every rank gets a batch, in rank order."""
        rows, ranks = min(self._vertices, rows or self._vertices), self._comm.size
        step = min(BATCH_ROWS, -(-rows // ranks))
        for begin in range(0, rows, step * ranks):
            bounds = np.minimum(begin + step * np.arange(ranks + 1), rows)
            cuts = np.searchsorted(self._indices, bounds)
            mine, counts = slice(cuts[0], cuts[-1]), np.diff(cuts)
            arrived, _ = self._comm.alltoallv(self._indices[mine], counts)
            order = np.empty(len(arrived), np.int64)
            order[arrived - bounds[self._comm.rank]] = np.arange(len(arrived))
            batch = {"vertex": Column(arrived[order], ids=True)}
            for name, column in self._columns.items():
                batch[name] = replace(column, values=self._comm.alltoallv(column.values[mine], counts)[0][order])
            yield batch


@dataclass
class Answer:
    ids: VertexIds
    has_value: bool = False
    value: Any = None  # may hold Columns of ids: see `resolved`
    table: VertexTable | None = None
    listing: Callable[[], Iterator[Batch]] | None = None  # this rank's batches

    def first_rows(self, count: int, comm: Communicator) -> list[Any]:
        """The table's headings, and then its first rows as Python values."""
        if self.table is None:
            return []
        first = flat(joined(comm.allgather(joined(list(self.table.batches(count))))))
        return [list(first), *zip(*(python_values(column, self.ids) for column in first.values()), strict=True)]

    def gathered(self, comm: Communicator, listing: bool = False) -> "Gathered":
        whole = Gathered(self.ids, self.value)
        if self.table:
            whole.table = joined([batch for mine in self.table.batches() for batch in comm.allgather(mine)])
        if listing and self.listing:
            whole.listing = joined([batch for theirs in comm.allgather(list(self.listing())) for batch in theirs])
        return whole


@dataclass
class Gathered:
    """An answer that is complete on this rank."""

    ids: VertexIds
    value: Any
    table: Batch | None = None
    listing: Batch | None = None

    def to_dict(self, column: str | None = None) -> dict[Any, Any]:
        if self.table is None:
            raise GrapeError("this result has no value for each vertex. See its `value`")
        vertices, *names = self.table
        if column is not None and column not in names:
            raise GrapeError(f"this result has no column {column!r}. It has: {', '.join(names)}")
        keys = python_values(self.table[vertices], self.ids)
        columns = [python_values(self.table[name], self.ids) for name in ([column] if column else names)]
        if len(columns) == 1:
            return dict(zip(keys, columns[0], strict=True))
        return {key: dict(zip(names, row, strict=True)) for key, *row in zip(keys, *columns, strict=True)}


def batch_of(table: Table, rows: int | None = None) -> Batch:
    """A plugin's columns as arrays, cut to the first `rows`."""
    if not isinstance(table, Mapping) or not table:
        raise TypeError(f"expected a dictionary of columns by name, not {table!r}")
    batch = {}
    for name, given in table.items():
        column = given if isinstance(given, Column) else Column(given)
        values = _plain_array(column.values, name)
        rows = len(values) if rows is None else rows
        if values.ndim == 0 or len(values) < rows:
            raise ValueError(f"the column {name!r} needs {rows} values")
        batch[str(name)] = replace(column, values=values[:rows])
    return batch


def _plain_array(given: Any, name: str) -> Array:
    with suppress(ValueError):
        values = np.asarray(given)
        if not values.dtype.hasobject:
            return values
        plain = np.array(values.tolist())
        if plain.dtype.kind in "biufc" or all(isinstance(item, str) for item in values.flat):
            return plain
    raise TypeError(f"the column {name!r} must hold numbers, or text, or rows of one length. A missing number is NaN")


def joined(batches: list[Batch], order: Any = slice(None)) -> Batch:
    first = next(iter(batches), {})
    return {n: replace(c, values=np.concatenate([b[n].values for b in batches])[order]) for n, c in first.items()}


def flat(batch: Batch) -> Batch:
    """The batch with a column of its own for each field of a record and each entry of a vector."""
    columns: Batch = {}
    for name, column in batch.items():
        values = column.values
        if values.dtype.names:
            columns |= flat({f"{name}_{key}": replace(column, values=values[key]) for key in values.dtype.names})
        elif values.ndim > 1:
            columns |= flat({f"{name}_{j}": replace(column, values=values[:, j]) for j in range(values.shape[1])})
        else:
            columns[name] = column
    return columns


def python_values(column: Column, ids: VertexIds) -> list[Any]:
    values = np.asarray(column.values)
    if column.ids:
        found = ids.objects(np.where(values < len(ids), values, -1).reshape(-1).astype(np.int64))
        width = int(np.prod(values.shape[1:]))
        return found if values.ndim < 2 else [found[at : at + width] for at in range(0, len(found), width)]
    if column.infinite is None:
        return list(values.tolist())
    return list(np.where(values == column.infinite, np.inf, values.astype(object)).tolist())


def resolved(value: Any, ids: VertexIds) -> Any:
    """An assembled value with its Columns as lists, and NumPy's scalars as Python's."""
    if isinstance(value, Column):
        found = python_values(replace(value, values=np.atleast_1d(value.values)), ids)
        return found if np.ndim(value.values) else found[0]
    if isinstance(value, dict):
        same_kind = copy.copy(value)
        same_kind.clear()
        for key, item in value.items():
            same_kind[resolved(key, ids)] = resolved(item, ids)
        return same_kind
    if type(value) in (list, tuple) or hasattr(value, "_make"):
        return getattr(value, "_make", type(value))(resolved(item, ids) for item in value)
    if is_dataclass(value) and not isinstance(value, type):
        record = copy.copy(value)
        for field in fields(value):
            object.__setattr__(record, field.name, resolved(getattr(value, field.name), ids))
        return record
    return value.item() if isinstance(value, np.generic) else value
