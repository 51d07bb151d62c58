"""Applying a merge rule to arrays, and to values that share a key.

This is the one kernel of the exchange that is compiled for a value's type. The package is built with it for every
built-in rule and type of number.
"""

import functools
import math
from typing import Any

import numpy as np

from grape.arrays import Array
from grape.graph.numbering import coded
from grape.graph.values import Values, concatenate
from grape.kernels.kernel import compiled
from grape.kernels.primitives import check_kept, same, u32, u64
from grape.plugin.merges import SUM, Merge
from grape.plugin.narrowing import does_not_fit

MERGE_FROM = 1 << 20  # so many waiting values are merged, and again whenever their number has doubled


class KeyedValues:
    """Values by integer or text key, which are merged as they come, so that their memory follows the number of keys."""

    def __init__(self, merge: Merge | None, name: str) -> None:
        """Without a rule, all values are kept."""
        self._merge, self._name = merge, name
        self._parts: list[tuple[Values, Array]] = []
        self._count, self._merge_at = 0, MERGE_FROM

    def __len__(self) -> int:
        return self._count

    def add(self, keys: Values, values: Array) -> None:
        if self._merge and self._count >= self._merge_at:
            self._parts = [self.take()]
            self._count = len(self._parts[0][0])
            self._merge_at = max(MERGE_FROM, 2 * self._count)
        if len(keys):
            self._parts.append((keys, values))
            self._count += len(keys)

    def take(self) -> tuple[Values, Array]:
        """Give up the keys, of which there must be some, and their values."""
        keys, values = map(concatenate, zip(*self._parts, strict=True))
        self._parts, self._count = [], 0
        return merged_by_key(keys, values, self._merge, self._name) if self._merge else (keys, values)


def merged_by_key(keys: Values, values: Array, merge: Merge, name: str) -> tuple[Values, Array]:
    """The distinct keys in the order in which they appear, and for each the merge of its values in their order."""
    distinct, codes = coded(keys)
    if len(distinct) == len(keys):
        return keys, values
    totals = np.zeros((len(distinct), *values.shape[1:]), values.dtype)
    codes, values = np.require(codes, requirements="W"), np.require(values, requirements=["C", "W"])
    merge_into(totals, codes, values, merge, name, first_empty=0)
    return distinct, totals


def merge_into(values: Array, places: Array, new: Array, merge: Merge, name: str, first_empty: int = -1) -> Array:
    """Merge each of `new` into values[places[i]], in turn. Gives the int32 places whose value that altered.

    `name` is the declaration's, for the refusal of an integer that does not fit. The places from `first_empty` on
    take their first value as it is, and must get those in rising order.
    """
    altered, width = np.empty(len(places), np.int32), 1
    if values.ndim > 1:
        values, new, width = values.reshape(-1), new.reshape(-1), math.prod(values.shape[1:])
    try:
        return altered[: _merging_kernel(merge.function)(values, places, new, width, first_empty, altered)]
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

    def merge_each(values: Array, places: Array, new: Array, width: int, first_empty: int, altered: Array) -> int:
        spare = values[:1].copy() if is_users else values  # a user's merge may write to the record that it is given
        count = 0
        for i in range(len(places)):
            if places[i] == first_empty:
                for j in range(width):
                    values[u64(first_empty * width + j)] = new[u64(i * width + j)]
                first_empty += 1
                continue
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
