"""Batches of rows: named columns of one length. A vertex in them is still an index, and not yet its id."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from grape.arrays import Array
from grape.graph.ids import VertexIds
from grape.plugin.column import Column, Table

ResultRows: TypeAlias = dict[str, Column]
OLD = "old_"  # among the changes that an update made, starts the name of a column's former values


def batch_of(table: Table) -> ResultRows:
    """A plugin's columns as arrays, which must have one length."""
    batch = _as_arrays(table)
    lengths = {name: len(column.values) for name, column in batch.items()}
    if len(set(lengths.values())) > 1:
        raise ValueError(f"the columns must have one length, and have {lengths}")
    return batch


def vertex_batch_of(table: Table, inner: int, size: int) -> ResultRows:
    """The rows of a fragment's inner vertices. A column may also cover the outer ones, as a variable does."""
    batch = _as_arrays(table)
    for name, column in batch.items():
        if len(column.values) not in (inner, size):
            raise ValueError(
                f"the column {name!r} has {len(column.values):,} values, and needs one for each local vertex: "
                f"g.inner ({inner:,}) or g.size ({size:,}). From an array for the whole graph, take values[g.index]"
            )
    return rows_at(batch, slice(inner))


def _as_arrays(table: Table) -> ResultRows:
    if not isinstance(table, Mapping) or not table:
        raise TypeError(f"expected a dictionary of columns by name, not {table!r}")
    batch = {}
    for name, given in table.items():
        column = given if isinstance(given, Column) else Column(given)
        values = _plain_array(column.values, name)
        if values.ndim == 0:
            raise ValueError(f"the column {name!r} needs a value for each row, and is the single value {values}")
        batch[str(name)] = replace(column, values=values)
    return batch


def _plain_array(given: Any, name: str) -> Array:
    with suppress(ValueError):  # rows of different lengths
        values = np.asarray(given)
        if not values.dtype.hasobject:
            return values
        plain = np.array(values.tolist())
        if plain.dtype.kind in "biufc" or all(isinstance(item, str) for item in values.flat):
            return plain
    raise TypeError(f"the column {name!r} must hold numbers, or text, or rows of one length. A missing number is NaN")


def row_count(batch: ResultRows) -> int:
    return len(next(iter(batch.values())).values) if batch else 0


def rows_at(batch: ResultRows, rows: slice | Array) -> ResultRows:
    return {name: replace(column, values=column.values[rows]) for name, column in batch.items()}


def joined(batches: list[ResultRows]) -> ResultRows:
    """One after another. A batch without rows may not know its columns' types, so it has no say in them."""
    batches = [batch for batch in batches if row_count(batch)] or [batch for batch in batches if batch][:1]
    if len(batches) <= 1:
        return batches[0] if batches else {}
    return {
        name: replace(column, values=np.concatenate([batch[name].values for batch in batches]))
        for name, column in batches[0].items()
    }


def without_old(batch: ResultRows) -> ResultRows:
    return {name: column for name, column in batch.items() if not column.is_old}


def flat(batch: ResultRows) -> ResultRows:
    """The batch with a column of its own for each field of a record and each entry of a vector."""
    columns: ResultRows = {}
    for name, column in batch.items():
        values = column.values
        if values.dtype.names:
            columns |= flat({f"{name}_{key}": replace(column, values=values[key]) for key in values.dtype.names})
        elif values.ndim > 1:
            columns |= flat({f"{name}_{j}": replace(column, values=values[:, j]) for j in range(values.shape[1])})
        else:
            columns[name] = column
    return columns


def with_valid_indices(column: Column, vertices: int) -> Column:
    """In a column of ids, whatever is no index, such as a variable's initial value, becomes -1: no vertex."""
    if not column.ids:
        return column
    values = np.asarray(column.values)
    is_index = (values >= 0) & (values < vertices)
    if is_index.all():
        indices = values.astype(np.int64, copy=False)
    else:
        indices = np.full(values.shape, -1, np.int64)
        indices[is_index] = values[is_index]
    return replace(column, values=indices if values.ndim else int(indices))  # a single vertex may be a dictionary's key


def with_valid_ids(batch: ResultRows, vertices: int) -> ResultRows:
    """`with_valid_indices` for each column. A record of ids becomes a column for each field."""
    valid: ResultRows = {}
    for name, column in batch.items():
        is_record_of_ids = column.ids and column.values.dtype.names
        for field, part in (flat({name: column}) if is_record_of_ids else {name: column}).items():
            valid[field] = with_valid_indices(part, vertices)
    return valid


def indices_in(columns: Iterable[Column]) -> Array:
    """The entries of the columns of ids, one column after another."""
    return np.concatenate([np.empty(0, np.int64), *(np.ravel(column.values) for column in columns if column.ids)])


def with_infinities(column: Column) -> Array:
    """The values, as floats if the column has an integer that stands for infinity."""
    return (
        column.values if column.infinite is None else np.where(column.values == column.infinite, np.inf, column.values)
    )


def python_values(column: Column, ids: VertexIds) -> list[Any]:
    """The column as a list, with ids for indices. They must be valid, and `ids` must know them."""
    values = np.asarray(column.values)
    if column.ids:
        found = ids.objects(values.reshape(-1))
        if values.ndim < 2:
            return found
        width = int(np.prod(values.shape[1:]))
        return [found[row * width : (row + 1) * width] for row in range(len(values))]
    if column.infinite is None:
        return list(values.tolist())
    return list(np.where(values == column.infinite, np.inf, values.astype(object)).tolist())
