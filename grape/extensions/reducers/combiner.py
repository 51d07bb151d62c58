"""Messages by key, merged as they come."""

import functools
import pickle
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from grape.arrays import Array
from grape.engine.channels.merging import KeyedValues, merge_into
from grape.extensions.reducers.hashes import key_number
from grape.graph.routing import grouped
from grape.plugin.merges import SUM, Merge
from grape.random import mix

_MESSAGES = "the reducer's messages"
Keyed = tuple[Array, Array]  # int64 keys, and a row of numbers for each


class Combiner:
    """Integer keys with numeric messages stay in arrays, and anything else goes into a dictionary."""

    def __init__(self, merge: Merge | Callable[[Any, Any], Any]) -> None:
        self._rule = merge if isinstance(merge, Merge) else None
        self._merge = _on_numbers(merge) if isinstance(merge, Merge) else merge
        self._arrays = KeyedValues(self._rule, _MESSAGES)
        self.objects: dict[Any, Any] = {}

    def add(self, key: Any, message: Any) -> None:
        self.objects[key] = self._merge(self.objects[key], message) if key in self.objects else message

    def add_all(self, keys: Iterable[Any] | None, messages: Any) -> None:
        """Without keys, all go to the key 0."""
        if self._rule is not None:
            messages = _widened(np.asarray(messages), self._rule)
            if keys is None:
                messages = _merged_all(messages, self._rule)
                keys = np.zeros(len(messages), np.int64)
            if isinstance(keys, np.ndarray) and keys.dtype.kind == "i" and keys.shape == messages.shape[:1]:
                self._arrays.add(keys.astype(np.int64, copy=False), messages)
                return
        if keys is None:
            for message in messages:
                self.add(0, message)
            return
        for key, message in zip(keys.tolist() if isinstance(keys, np.ndarray) else keys, messages, strict=True):
            self.add(key, message)

    def take_arrays(self) -> Keyed | None:
        return self._arrays.take() if self._arrays else None

    def all_as_objects(self) -> dict[Any, Any]:
        if arrays := self.take_arrays():
            keys, messages = arrays
            for key, message in zip(keys.tolist(), messages, strict=True):
                self.add(key, message)
        return self.objects

    def serializer(self, ranks: int) -> Callable[[int], bytes]:
        """A function from a rank to the messages of the keys that it reduces, as bytes that `absorb` takes."""
        arrays, items = self.take_arrays(), list(self.objects.items())
        items_of = _by_rank(np.array([key_number(key) for key, _ in items], np.int64), ranks)
        rows_of = _by_rank(arrays[0] if arrays else np.empty(0, np.int64), ranks)

        def serialized(rank: int) -> bytes:
            rows, numeric = rows_of[rank], None
            if arrays and len(rows):
                numeric = arrays[0][rows], arrays[1][rows]
            objects = [items[at] for at in items_of[rank]]
            return pickle.dumps((numeric, objects), 5) if numeric or objects else b""

        return serialized

    def absorb(self, serialized: Any) -> None:
        if len(serialized):
            numeric, objects = pickle.loads(serialized)
            if numeric:
                self._arrays.add(*numeric)
            for key, message in objects:
                self.add(key, message)


def rank_of_keys(keys: Array, ranks: int) -> Array:
    return (mix(0, keys) % np.uint64(ranks)).astype(np.int32)


def _by_rank(keys: Array, ranks: int) -> list[Array]:
    """For each rank, where its keys stand."""
    order, counts = grouped(rank_of_keys(keys, ranks), ranks)
    return np.split(order, np.cumsum(counts)[:-1])


def _merged_all(messages: Array, merge: Merge) -> Array:
    total = messages[:1].copy()
    rest = np.require(messages[1:], requirements=["C", "W"])
    merge_into(total, np.zeros(len(rest), np.int32), rest, merge, _MESSAGES)
    return total


def total_of(results: Iterable[Any]) -> Any:
    """As `sum`, but NumPy's integers do not wrap."""
    return functools.reduce(_sum_of_two, results, 0)


def _sum_of_two(a: Any, b: Any) -> Any:
    a, b = (int(x) if isinstance(x, np.integer | np.bool_) else x for x in (a, b))
    total = a + b
    if isinstance(total, np.ndarray) and total.dtype.kind in "biu":
        return _merged_all(_widened(np.array(np.broadcast_arrays(a, b), total.dtype), SUM), SUM)[0]
    return total


def _widened(messages: Array, merge: Merge) -> Array:
    if messages.dtype.kind in "bi":
        return messages.astype(np.int64)
    return messages.astype(np.uint64, copy=False) if messages.dtype.kind == "u" and merge is SUM else messages


def _on_numbers(merge: Merge) -> Callable[[Any, Any], Any]:
    if merge is SUM:
        return lambda a, b: _sum_of_two(np.asarray(a), np.asarray(b)) if np.ndim(a) else _sum_of_two(a, b)
    return lambda a, b: merge.function(a, b) if np.ndim(a) == 0 else _merged_all(np.array([a, b]), merge)[0]
