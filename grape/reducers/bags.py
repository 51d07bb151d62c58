"""Messages by key, merged as they come."""

import functools
import pickle
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from grape.arrays import Array, grouped
from grape.compiling.kernel import compiled
from grape.compiling.primitives import prefetch
from grape.plugin.state import Merge
from grape.random import mix
from grape.reducers.hashes import key_number

WAITING_MESSAGES = 1 << 20  # numeric messages are merged when this many wait, or as many as there are keys
Keyed = tuple[Array, Array]  # int64 keys, and a row of numbers for each


class Bag:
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
            messages = np.asarray(messages)
            messages = messages.astype(np.int64) if messages.dtype.kind in "bi" else messages
            if keys is None:
                keys, messages = np.zeros(min(1, len(messages)), np.int64), _merged_all(messages, self._rule)
            if isinstance(keys, np.ndarray) and keys.dtype.kind == "i" and keys.shape == messages.shape[:1]:
                self._add_arrays(keys, messages)
                return
        messages = list(messages)
        keys = [0] * len(messages) if keys is None else keys.tolist() if isinstance(keys, np.ndarray) else keys
        for key, message in zip(keys, messages, strict=True):
            self.add(key, message)

    def arrays(self) -> Keyed | None:
        if self._waiting:
            assert self._rule is not None
            self._arrays, self._waiting = [merged_by_key(self._arrays, self._rule)], 0
        return self._arrays[0] if self._arrays else None

    def all_as_objects(self) -> dict[Any, Any]:
        if arrays := self.arrays():
            self._arrays = []
            for key, message in zip(arrays[0].tolist(), arrays[1], strict=True):
                self.add(key, message)
        return self.objects

    def parcels(self, owners: int) -> Callable[[int], bytes]:
        """A function from an owner to the messages of its keys, as bytes that `absorb` takes."""
        arrays, items = self.arrays(), list(self.objects.items())
        keys = [np.array([key_number(key) for key, _ in items], np.int64), *([arrays[0]] if arrays else [])]
        groups = [grouped((mix(0, some) % np.uint64(owners)).astype(np.int32), owners) for some in keys]
        picks = [np.split(order, np.cumsum(counts)[:-1]) for order, counts in groups]

        def parcel(owner: int) -> bytes:
            numeric = arrays and len(picks[1][owner]) and tuple(array[picks[1][owner]] for array in arrays)
            objects = [items[at] for at in picks[0][owner]]
            return pickle.dumps((numeric, objects), 5) if numeric or objects else b""

        return parcel

    def absorb(self, parcel: Any) -> None:
        if len(parcel):
            numeric, objects = pickle.loads(parcel)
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


def merged_by_key(parts: list[Keyed], merge: Merge) -> Keyed:
    """In the order in which the keys first appear."""
    keys, messages = np.concatenate([k for k, _ in parts], dtype=np.int64), np.concatenate([m for _, m in parts])
    table = np.zeros(2 << max(len(keys), 1).bit_length(), np.int32)
    count = _kernels(merge.function)[0](keys, _as_rows(messages), table, 65 - len(table).bit_length())
    return keys[:count].copy(), messages[:count].copy()


def _merged_all(messages: Array, merge: Merge) -> Array:
    total = messages[:1].copy()
    if len(messages):
        _kernels(merge.function)[1](np.require(_as_rows(messages), requirements=["C", "W"]), _as_rows(total))
    return total


def _as_rows(messages: Array) -> Array:
    return messages.reshape(len(messages), int(np.prod(messages.shape[1:])))


def _on_numbers(merge: Merge) -> Callable[[Any, Any], Any]:
    return lambda a, b: merge.function(a, b) if np.ndim(a) == 0 else _merged_all(np.array([a, b]), merge)[0]


@functools.cache
def _kernels(merge: Any) -> tuple[Any, Any]:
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
                    rows[table[slot] - 1, j] = merge(rows[table[slot] - 1, j], rows[i, j])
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

    return by_key, all_in_one
