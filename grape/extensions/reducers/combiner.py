"""Messages by key, merged as they come."""

import functools
import pickle
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from grape.arrays import Array
from grape.extensions.reducers.hashes import key_number
from grape.graph.routing import grouped
from grape.kernels.kernel import compiled
from grape.kernels.primitives import check_kept, prefetch
from grape.plugin.merges import SUM, Merge
from grape.plugin.narrowing import does_not_fit
from grape.random import mix

WAITING_MESSAGES = 1 << 20  # numeric messages are merged when this many wait, or as many as there are keys
Keyed = tuple[Array, Array]  # int64 keys, and a row of numbers for each


class Combiner:
    """Integer keys with numeric messages stay in arrays, and anything else goes into a dictionary."""

    def __init__(self, merge: Merge | Callable[[Any, Any], Any]) -> None:
        self._rule = merge if isinstance(merge, Merge) else None
        self._merge = _on_numbers(merge) if isinstance(merge, Merge) else merge
        self._arrays: list[Keyed] = []
        self._waiting = 0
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
                self._add_arrays(keys, messages)
                return
        if keys is None:
            for message in messages:
                self.add(0, message)
            return
        for key, message in zip(keys.tolist() if isinstance(keys, np.ndarray) else keys, messages, strict=True):
            self.add(key, message)

    def arrays(self) -> Keyed | None:
        if self._waiting:
            assert self._rule is not None
            self._arrays, self._waiting = [merged_by_key(self._arrays, self._rule)], 0
        return self._arrays[0] if self._arrays else None

    def all_as_objects(self) -> dict[Any, Any]:
        if arrays := self.arrays():
            keys, messages = arrays
            self._arrays = []
            for key, message in zip(keys.tolist(), messages, strict=True):
                self.add(key, message)
        return self.objects

    def serializer(self, ranks: int) -> Callable[[int], bytes]:
        """A function from a rank to the messages of the keys that it reduces, as bytes that `absorb` takes."""
        arrays, items = self.arrays(), list(self.objects.items())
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
                self._add_arrays(*numeric)
            for key, message in objects:
                self.add(key, message)

    def _add_arrays(self, keys: Array, messages: Array) -> None:
        if len(keys):
            self._arrays.append((keys, messages))
            self._waiting += len(keys)
            if self._waiting > max(WAITING_MESSAGES, len(self._arrays[0][0])) + len(keys):
                self.arrays()


def rank_of_keys(keys: Array, ranks: int) -> Array:
    return (mix(0, keys) % np.uint64(ranks)).astype(np.int32)


def _by_rank(keys: Array, ranks: int) -> list[Array]:
    """For each rank, where its keys stand."""
    order, counts = grouped(rank_of_keys(keys, ranks), ranks)
    return np.split(order, np.cumsum(counts)[:-1])


def merged_by_key(parts: list[Keyed], merge: Merge) -> Keyed:
    """In the order in which the keys first appear."""
    keys, messages = np.concatenate([k for k, _ in parts], dtype=np.int64), np.concatenate([m for _, m in parts])
    table = np.zeros(2 << max(len(keys), 1).bit_length(), np.int32)
    with _refusing_overflow(messages):
        count = _kernels(merge.function).by_key(keys, _as_rows(messages), table, 65 - len(table).bit_length())
    return keys[:count].copy(), messages[:count].copy()


def _merged_all(messages: Array, merge: Merge) -> Array:
    total = messages[:1].copy()
    if len(messages):
        rows = np.require(_as_rows(messages), requirements=["C", "W"])
        with _refusing_overflow(messages):
            _kernels(merge.function).all_in_one(rows, _as_rows(total))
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


@contextmanager
def _refusing_overflow(messages: Array) -> Iterator[None]:
    try:
        yield
    except OverflowError:
        raise does_not_fit("the reducer's messages", messages.dtype, "their merge") from None


def _as_rows(messages: Array) -> Array:
    return messages.reshape(len(messages), int(np.prod(messages.shape[1:])))


def _on_numbers(merge: Merge) -> Callable[[Any, Any], Any]:
    if merge is SUM:
        return lambda a, b: _sum_of_two(np.asarray(a), np.asarray(b)) if np.ndim(a) else _sum_of_two(a, b)
    return lambda a, b: merge.function(a, b) if np.ndim(a) == 0 else _merged_all(np.array([a, b]), merge)[0]


class _Kernels(NamedTuple):
    by_key: Callable[[Array, Array, Array, int], int]
    all_in_one: Callable[[Array, Array], None]


@functools.cache
def _kernels(merge: Any) -> _Kernels:
    @compiled
    def slot_of(key: int, shift: int) -> np.uint64:
        return (np.uint64(key) * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(shift)

    @compiled
    def by_key(keys: Array, rows: Array, table: Array, shift: int) -> int:
        """Merge in place, leaving the distinct keys in front. `table` holds a key's row + 1, by open addressing."""
        count, last = 0, len(keys) - 1
        for i in range(len(keys)):
            prefetch(table, slot_of(keys[min(i + 24, last)], shift))
            prefetch(keys, table[slot_of(keys[min(i + 12, last)], shift)] - 1)
            slot = slot_of(keys[i], shift)
            while table[slot] and keys[table[slot] - 1] != keys[i]:
                slot = (slot + np.uint64(1)) & np.uint64(len(table) - 1)
            if table[slot]:
                for j in range(rows.shape[1]):
                    rows[table[slot] - 1, j] = merged = merge(rows[table[slot] - 1, j], rows[i, j])
                    check_kept(merged, rows[table[slot] - 1, j])
            else:
                keys[count] = keys[i]
                for j in range(rows.shape[1]):
                    rows[count, j] = rows[i, j]
                count += 1
                table[slot] = count
        return count

    @compiled
    def all_in_one(rows: Array, total: Array) -> None:
        for j in range(rows.shape[1]):
            merged = rows[0, j]
            for i in range(1, len(rows)):
                merged = merge(merged, rows[i, j])
            total[0, j] = merged
            check_kept(merged, total[0, j])

    return _Kernels(by_key, all_in_one)
