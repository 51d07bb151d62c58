"""Ordering values that share a key by the values themselves, so that it does not matter how they arrived.

It serves the messages to one vertex, and the arcs between two.
"""

from collections.abc import Iterator

import numpy as np

from grape.arrays import Array
from grape.kernels.kernel import compiled
from grape.kernels.primitives import u64

_SIGN = np.uint64(1 << 63)


def sort_ties_by_value(keys: Array, values: Array) -> Array:
    """The values, with each run of equal keys in order: field by field, and entry by entry."""
    if not np.any(keys[1:] == keys[:-1]):
        return values
    order, spare = np.arange(len(keys)), np.empty(len(keys), np.int64)
    _sort_runs(keys, np.column_stack(list(_comparable_columns(values))), order, spare)
    return values.take(order, axis=0)


def _comparable_columns(values: Array) -> Iterator[Array]:
    """uint64 columns whose order is that of the values."""
    if values.dtype.names:
        for name in values.dtype.names:
            yield from _comparable_columns(values[name])
    elif values.ndim > 1:
        for j in range(values.shape[1]):
            yield from _comparable_columns(values[:, j])
    elif values.dtype.kind == "c":
        yield from _comparable_columns(np.column_stack((values.real, values.imag)))
    elif values.dtype.kind == "f":
        bits = values.astype(np.float64).view(np.uint64)
        yield np.where(bits & _SIGN, ~bits, bits | _SIGN)
    elif values.dtype.kind == "i":
        yield values.astype(np.int64).view(np.uint64) ^ _SIGN
    else:
        yield values.astype(np.uint64)


@compiled
def _sort_runs(keys: Array, rows: Array, order: Array, spare: Array) -> None:
    begin = 0
    for end in range(1, len(keys) + 1):
        if end == len(keys) or keys[u64(end)] != keys[u64(begin)]:
            sort_by_rows(rows, order, spare, begin, end)
            begin = end


@compiled
def sort_by_rows(rows: Array, order: Array, spare: Array, begin: int, end: int) -> None:
    """A bottom-up merge sort of order[begin:end], whose entries are positions in `rows`."""
    span = 1
    while span < end - begin:
        for low in range(begin, end - span, 2 * span):
            middle, high = low + span, min(low + 2 * span, end)
            for i in range(low, middle):
                spare[u64(i)] = order[u64(i)]
            left, right = low, middle
            while left < middle:
                takes_right = right < high and precedes(rows, order[u64(right)], spare[u64(left)], False)
                order[u64(left + right - middle)] = order[u64(right)] if takes_right else spare[u64(left)]
                right += takes_right
                left += not takes_right
        span *= 2


@compiled
def precedes(rows: Array, one: int, other: int, falling: bool) -> bool:
    """Whether one row comes before another, column by column. NaN comes last in either direction."""
    for column in range(rows.shape[1]):
        a, b = rows[u64(one), column], rows[u64(other), column]
        if a != b and (a == a or b == b):
            return b != b or (a > b if falling else a < b)
    return False
