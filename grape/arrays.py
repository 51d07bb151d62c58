"""The array type, and the few array idioms that every stage shares."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


def starts_of(counts: Array) -> Array:
    """Where each of consecutive runs of these lengths starts, and last where they all end."""
    starts = np.zeros(len(counts) + 1, np.int64)
    np.cumsum(counts, out=starts[1:])
    return starts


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


def spans(begins: Array, lengths: Array) -> Array:
    """The positions begin, begin + 1, ... of each run, one run after another."""
    starts = starts_of(lengths)
    return np.repeat(begins - starts[:-1], lengths) + np.arange(starts[-1])


def distinct(values: Array) -> Array:
    """The distinct values in order. Sorting beats `np.unique`'s hash table on large integer arrays."""
    values = np.sort(values)
    is_first = np.ones(len(values), np.bool_)
    is_first[1:] = values[1:] != values[:-1]
    return values[is_first]


def narrowest(values: Array) -> Array:
    """The same numbers in the smallest of uint8, float32 and float64 that holds them exactly."""
    with np.errstate(invalid="ignore", over="ignore"):
        for dtype in (np.uint8, np.float32):
            narrow = values.astype(dtype, copy=False)
            if narrow is values or np.array_equal(narrow, values):
                return narrow
    return values.astype(np.float64, copy=False)


def read_only(array: Array) -> Array:
    view = np.asarray(array).view()
    view.flags.writeable = False
    return view
