"""Small functions that work in plain Python, and that `native` teaches to Numba."""

from typing import Any

import numpy as np

from grape.arrays import Array

# Casts for indices in hot loops. Numba checks a signed index for being negative, and an unsigned one not.
u32: Any = np.uint32
u64: Any = np.uint64


def prefetch(array: Array, at: int | np.integer[Any]) -> None:
    """In a kernel, hint that array[at] is needed soon. `at` may be out of range."""


def same(a: Any, b: Any) -> bool:
    """Equality of numbers or records, in which NaN equals NaN."""
    return bool(a == b or (a != a and b != b))


def lowest_bit(bits: int) -> int:
    """The position of the lowest set bit of a number that is not zero."""
    return (int(bits) & -int(bits)).bit_length() - 1
