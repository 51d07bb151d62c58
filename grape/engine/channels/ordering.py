"""Putting messages in an order that does not depend on where they came from: by receiver, and then by value."""

from collections.abc import Iterator

import numpy as np

from grape.arrays import Array
from grape.kernels.kernel import compiled

_SIGN = np.uint64(1 << 63)


def stable_sort(keys: Array) -> tuple[Array, Array]:
    """The int64 keys, none negative, in order, and where each came from."""
    position_bits = len(keys).bit_length()
    if int(keys.max(initial=0)).bit_length() + position_bits > 63:
        order = np.argsort(keys, kind="stable")
        return keys[order], order
    # NumPy sorts plain integers with vector instructions, several times as fast as it finds a stable order.
    packed = keys << position_bits
    packed |= np.arange(len(keys))
    packed.sort()
    return packed >> position_bits, packed & ((1 << position_bits) - 1)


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
    """A bottom-up merge sort of `order` by `rows`, within each run of equal keys."""
    begin = 0
    while begin < len(keys):
        end = begin + 1
        while end < len(keys) and keys[end] == keys[begin]:
            end += 1
        span = 1
        while span < end - begin:
            for low in range(begin, end - span, 2 * span):
                _merge_halves(rows, order, spare, low, low + span, min(low + 2 * span, end))
            span *= 2
        begin = end


@compiled
def _merge_halves(rows: Array, order: Array, spare: Array, low: int, middle: int, high: int) -> None:
    for i in range(low, middle):
        spare[i] = order[i]
    left, right = low, middle
    while left < middle:
        takes_right = False
        if right < high:
            j = 0
            while j < rows.shape[1] - 1 and rows[order[right], j] == rows[spare[left], j]:
                j += 1
            takes_right = rows[order[right], j] < rows[spare[left], j]
        order[left + right - middle] = order[right] if takes_right else spare[left]
        right += takes_right
        left += not takes_right
