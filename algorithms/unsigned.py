"""Unsigned integers in hot loops. Numba checks a signed index for being negative, and an unsigned one not."""

from typing import Any

import numpy as np

import grape

u32: Any = np.uint32
u64: Any = np.uint64


@grape.kernel(boundscheck=False, allocates=False, forceinline=True)
def count_bits(word: np.uint64) -> int:
    count = 0
    while word:  # LLVM makes one instruction of this loop
        word &= word - u64(1)
        count += 1
    return count
