"""Whether two answers are the same, within a plugin's tolerance."""

import math
from collections.abc import Mapping
from dataclasses import is_dataclass
from numbers import Real
from typing import Any

import numpy as np

from grape.arrays import Array
from grape.mpi.communicator import Communicator
from grape.results.answer import Answer
from grape.results.result import Result
from grape.results.rows import flat, python_values, row_count, rows_at

_FLOOR = 1e-3  # near zero, a tolerance is absolute, at this share of it


def difference(a: Result, b: Result, tolerance: float) -> str | None:
    """One place where they differ, in words."""
    if text := differs(a.value, b.value, tolerance):
        return text
    return _table_difference(a, b, tolerance) or differs(
        sorted_listing(a), sorted_listing(b), tolerance, "the sorted listing"
    )


def distributed_difference(a: Answer, b: Answer, tolerance: float, comm: Communicator) -> str | None:
    """As `difference`, a batch at a time and without the listings. Collective, and the same on every rank."""
    if text := differs(a.value, b.value, tolerance):
        return text
    counts = [answer.table.count if answer.table else 0 for answer in (a, b)]
    if counts[0] != counts[1]:
        return f"there are {counts[0]:,} and {counts[1]:,} rows"
    if a.table is None or b.table is None:
        return None
    for mine, theirs in zip(a.table.ordered_batches(comm), b.table.ordered_batches(comm), strict=True):
        text = _table_difference(a.with_rows(mine, None, comm), b.with_rows(theirs, None, comm), tolerance)
        if found := next(filter(None, comm.allgather(text)), None):
            return found
    return None


def agree(x: Array, y: Array, tolerance: float) -> Array:
    """Which entries of two columns are the same. A missing value, NaN or NaT, is the same as another."""
    if x.dtype.kind in "fc":
        return np.isclose(x, y, tolerance, tolerance * _FLOOR, equal_nan=True)
    return (x == y) | ((x != x) & (y != y))


def _table_difference(a: Result, b: Result, tolerance: float) -> str | None:
    first, second = flat(a._table or {}), flat(b._table or {})
    if list(first) != list(second):
        return f"the columns are {list(first)} and {list(second)}"
    if row_count(first) != row_count(second):
        return f"there are {row_count(first):,} and {row_count(second):,} rows"
    for name in first:
        same = agree(first[name].values, second[name].values, tolerance)
        if not same.all():
            position = int(same.argmin())
            one, other = _row(a, position), _row(b, position)
            whose = f"vertex {one['vertex']!r}" if "vertex" in one else f"edge {one['source']!r} {one['target']!r}"
            return f"{name} of {whose} is {one[name]!r} and {other[name]!r}"
    return None


def _row(answer: Result, position: int) -> dict[str, Any]:
    row = rows_at(flat(answer._table or {}), slice(position, position + 1))
    return {name: python_values(column, answer._ids)[0] for name, column in row.items()}


def sorted_listing(answer: Result) -> list[Any]:
    columns = [python_values(column, answer._ids) for column in flat(answer._listing or {}).values()]
    return sorted(zip(*columns, strict=True), key=repr)


def differs(a: Any, b: Any, tolerance: float, where: str = "the result") -> str | None:
    a, b = (dict(value.todok()) if hasattr(value, "todok") else value for value in (a, b))  # SciPy's sparse arrays
    a, b = (value.tolist() if isinstance(value, np.ndarray | np.generic) else value for value in (a, b))
    a, b = (None if type(value).__name__ == "NaTType" else value for value in (a, b))  # pandas' NaT, as NumPy's is
    if isinstance(a, Mapping) and isinstance(b, Mapping):
        parts = ((a.get(key, "absent"), b.get(key, "absent"), key) for key in {**a, **b})
    elif isinstance(a, list | tuple) and isinstance(b, list | tuple) and len(a) == len(b):
        parts = ((x, y, number) for number, (x, y) in enumerate(zip(a, b, strict=True)))
    elif type(a) is type(b) and hasattr(a, "__dict__") and (is_dataclass(a) or a.__eq__(b) is NotImplemented):
        parts = ((value, vars(b).get(name), name) for name, value in vars(a).items())
    else:
        return None if _equal(a, b, tolerance) else f"{where} is {a!r:.200} and {b!r:.200}"
    return next(filter(None, (differs(x, y, tolerance, f"{where}[{key!r}]") for x, y, key in parts)), None)


def _equal(a: Any, b: Any, tolerance: float) -> bool:
    if float in (type(a), type(b)) and isinstance(a, Real) and isinstance(b, Real):
        return math.isclose(a, b, rel_tol=tolerance, abs_tol=tolerance * _FLOOR) or (a != a and b != b)
    return bool(a.equals(b) if hasattr(a, "equals") else a == b or (a != a and b != b))
