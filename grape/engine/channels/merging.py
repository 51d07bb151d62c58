"""Applying a merge rule to arrays.

This is the one kernel of the exchange that is compiled for a value's type. The package is built with it for every
built-in rule and type of number.
"""

import functools
import math
from typing import Any

import numpy as np

from grape.arrays import Array
from grape.kernels.kernel import compiled
from grape.kernels.primitives import check_kept, same, u32, u64
from grape.plugin.merges import SUM, Merge
from grape.plugin.narrowing import does_not_fit


def merge_into(values: Array, places: Array, new: Array, merge: Merge, name: str) -> Array:
    """Merge each of `new` into values[places[i]], in turn. Gives the int32 places whose value that altered.

    `name` is the declaration's, for the refusal of an integer that does not fit.
    """
    altered, width = np.empty(len(places), np.int32), 1
    if values.ndim > 1:
        values, new, width = values.reshape(-1), new.reshape(-1), math.prod(values.shape[1:])
    try:
        return altered[: _merging_kernel(merge.function)(values, places, new, width, altered)]
    except OverflowError:
        raise does_not_fit(name, values.dtype, "the sum" if merge is SUM else f"the result of {merge}") from None


def merged(held: Array, new: Array, merge: Merge, name: str) -> Array:
    """The element-wise merge of two arrays of one shape and type."""
    result = held.copy()
    merge_into(result.reshape(-1), np.arange(result.size, dtype=np.int32), new.flatten(), merge, name)
    return result


@functools.cache
def _merging_kernel(function: Any) -> Any:
    is_users = not function.of_engine

    def merge_each(values: Array, places: Array, new: Array, width: int, altered: Array) -> int:
        spare = values[:1].copy() if is_users else values  # a user's merge may write to the record that it is given
        count = 0
        for i in range(len(places)):
            moved = False
            for j in range(width):
                at = u64(u32(places[i]) * u64(width) + u64(j))
                if is_users:
                    spare[0] = values[at]
                result = function(spare[0] if is_users else values[at], new[u64(i * width + j)])
                moved |= not same(result, values[at])
                values[at] = result
                check_kept(result, values[at])
            altered[u64(count)] = places[i]
            count += moved
        return count

    return compiled(merge_each, allocates=is_users)
