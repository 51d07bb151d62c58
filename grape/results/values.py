"""What a plugin assembles: any Python value, in which a `Column(ids=True)` stands for vertices."""

import copy
from collections.abc import Callable
from dataclasses import fields, is_dataclass, replace
from typing import Any

import numpy as np

from grape.graph.ids import VertexIds
from grape.plugin.column import Column
from grape.results.rows import python_values, with_valid_indices


def with_valid_columns(value: Any, vertices: int) -> tuple[Any, list[Column]]:
    """The value with `with_valid_indices` applied to each of its Columns, and those Columns."""
    found: list[Column] = []

    def made_valid(column: Column) -> Column:
        found.append(with_valid_indices(column, vertices))
        return found[-1]

    return _with_columns_replaced(value, made_valid), found


def resolved(value: Any, ids: VertexIds) -> Any:
    """The value with its Columns as lists, and NumPy's scalars as Python's."""

    def as_python(column: Column) -> Any:
        found = python_values(replace(column, values=np.atleast_1d(column.values)), ids)
        return found if np.ndim(column.values) else found[0]

    return _with_columns_replaced(value, as_python)


def _with_columns_replaced(value: Any, convert: Callable[[Column], Any]) -> Any:
    """A copy of the dictionaries, lists, tuples and dataclasses, each of its own type."""
    if isinstance(value, Column):
        return convert(value)
    if isinstance(value, dict):
        same_kind = copy.copy(value)
        same_kind.clear()
        for key, item in value.items():
            same_kind[_with_columns_replaced(key, convert)] = _with_columns_replaced(item, convert)
        return same_kind
    if type(value) in (list, tuple) or hasattr(value, "_make"):
        make = getattr(value, "_make", type(value))  # a named tuple has _make
        return make(_with_columns_replaced(item, convert) for item in value)
    if is_dataclass(value) and not isinstance(value, type):
        record = copy.copy(value)
        for field in fields(value):
            object.__setattr__(record, field.name, _with_columns_replaced(getattr(value, field.name), convert))
        return record
    return value.item() if isinstance(value, np.generic) else value
