"""Small functions that work in plain Python, and that `intrinsics` teaches to Numba."""

from typing import Any

import numpy as np

from grape.arrays import Array

# Casts for indices in hot loops. Numba checks a signed index for being negative, and an unsigned one not.
u32: Any = np.uint32
u64: Any = np.uint64


def prefetch(array: Array, at: int | np.integer[Any]) -> None:
    """In a kernel, hint that an item is needed soon, so that the processor fetches it meanwhile.

    Parameters
    ----------
    array
        A one-dimensional array.
    at
        The item's position. It may be out of range.

    Examples
    --------
    >>> @grape.kernel
    ... def total(values, places):
    ...     result = 0
    ...     for i, place in enumerate(places):
    ...         grape.prefetch(values, places[min(i + 8, len(places) - 1)])
    ...         result += values[place]
    ...     return result
    >>> total(np.arange(100), np.array([70, 3]))
    73
    """


def check_vertex(vertex: int, count: int) -> None:
    """For a container's methods. In a kernel that says `boundscheck=False`, the check is compiled away."""
    if not 0 <= vertex < count:
        raise IndexError(not_a_vertex("a container"))


def not_a_vertex(taker: str) -> str:
    return f"{taker} was given an index that is not one of its vertices"


def move(items: Array, begin: int, end: int, to: int) -> None:
    """Move items[begin:end] of a contiguous array so that they start at `to`. The two places may overlap."""
    items[to : to + end - begin] = items[begin:end]


def same(a: Any, b: Any) -> bool:
    """Equality of numbers or records, in which NaN equals NaN."""
    return bool(a == b or (a != a and b != b))


def exact_sum(a: Any, b: Any) -> Any:
    """a + b. In a kernel, integers that do not fit 64 bits are an OverflowError."""
    return a + b


def check_kept(given: Any, stored: Any) -> None:
    """An OverflowError if an integer in an array is not the number that was just assigned to it."""
    if isinstance(stored, np.integer) and given != stored:
        raise OverflowError


def lowest_bit(bits: int) -> int:
    """The position of the lowest set bit of a number that is not zero."""
    return (int(bits) & -int(bits)).bit_length() - 1
