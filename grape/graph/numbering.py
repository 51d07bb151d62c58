"""Consecutive 32-bit codes for 64-bit integers: for ids as they are read, and for a fragment's indices."""

from collections.abc import Sequence

import numpy as np

from grape import limits
from grape.arrays import Array
from grape.errors import GrapeError
from grape.graph.cells import numbers_of
from grape.graph.values import Values
from grape.kernels.kernel import compiled
from grape.kernels.primitives import prefetch, u32, u64

_BATCH = 1 << 16  # keys that are widened to 64 bits at a time
_DIRECT = 0  # in place of a hash table's shift


class Numbering:
    """Gives each distinct key the next code, from 0 up.

    Keys that lie close together index a table directly. Others go through a hash table with linear
    probing. Either way the memory follows the number of keys, and not their size.
    """

    def __init__(self, expected: Sequence[Array]) -> None:
        """`expected` has all the keys that will be added, with their repeats."""
        filled = [keys for keys in expected if len(keys)]
        self._lowest = min((int(keys.min()) for keys in filled), default=0)
        span = max((int(keys.max()) for keys in filled), default=0) - self._lowest + 1
        self._count = 0
        self._is_direct = span <= 2 * sum(map(len, filled))
        # A slot holds a key's code plus one, or 0 while it is free.
        self._slots = np.zeros(span if self._is_direct else 4, np.uint32)
        self._keys = np.empty(span if self._is_direct else 0, np.int64)

    @classmethod
    def of(cls, keys: Array) -> "Numbering":
        """The numbering that gives each of these distinct int64 keys its position. It keeps `keys` itself."""
        numbering = cls([keys])
        numbering._keys, numbering._count = keys, len(keys)
        numbering._rebuild()
        return numbering

    @classmethod
    def with_room(cls, keys: Array) -> "Numbering":
        """An empty numbering, in which `enter` gives any key a position in this int64 array."""
        numbering = cls([np.array([0, 2**62])])
        numbering._keys = keys
        numbering._rebuild()
        return numbering

    def enter(self, first: int, keys: Array) -> Array:
        """Give new keys the codes from `first` on."""
        codes = np.empty(len(keys), np.int32)
        self._look_up(keys, codes, int(first), adding=True)
        return codes

    @property
    def keys(self) -> Array:
        """The keys, by code."""
        return self._keys[: self._count]

    def add(self, keys: Array, out: Array | None = None) -> Array:
        """Each key's code, which is new if the key is. `out` may be `keys` itself."""
        codes = np.empty(len(keys), np.int32) if out is None else out
        for begin in range(0, len(keys), _BATCH):
            batch = np.require(keys[begin : begin + _BATCH], np.int64, ["C", "W"])
            if not self._is_direct and self._count + len(batch) > len(self._keys):
                self._grow(self._count + len(batch))
            self._count = self._look_up(batch, codes[begin : begin + _BATCH], self._count, adding=True)
            check_local_count(self._count)
        return codes

    def find(self, keys: Array) -> Array:
        """Each key's code, or -1."""
        codes = np.empty(len(keys), np.int32)
        self._look_up(np.require(keys, np.int64, ["C", "W"]), codes, self._count, adding=False)
        return codes

    def in_order(self) -> Array:
        """The codes, in the order of their keys."""
        if self._is_direct:
            return (self._slots[self._slots > 0] - 1).view(np.int32)
        return np.argsort(self.keys).astype(np.int32)

    def _grow(self, count: int) -> None:
        keys = np.empty(1 << count.bit_length(), np.int64)
        keys[: self._count] = self.keys
        self._keys = keys
        self._rebuild()

    def _rebuild(self) -> None:
        """Enter the keys into an empty table. A hash table is never more than half full."""
        if not self._is_direct:
            self._slots = np.zeros(2 << max(len(self._keys) - 1, 1).bit_length(), np.uint32)
        codes = np.empty(_BATCH, np.int32)
        for begin in range(0, self._count, _BATCH):
            self._look_up(self.keys[begin : begin + _BATCH], codes, begin, adding=True)

    def _look_up(self, keys: Array, codes: Array, count: int, adding: bool) -> int:
        shift = _DIRECT if self._is_direct else 65 - len(self._slots).bit_length()
        return _look_up(keys, codes, self._slots, self._keys, count, self._lowest, shift, adding)


def coded(keys: Values) -> tuple[Values, Array]:
    """The distinct integers or texts in the order in which they appear, and each key's place among them."""
    if not isinstance(keys, np.ndarray):
        encoded = keys.dictionary_encode()
        return encoded.dictionary, numbers_of(encoded.indices)
    numbering = Numbering([keys])
    if not numbering._is_direct:
        numbering._grow(len(keys))
    codes = numbering.add(keys)
    return numbering.keys, codes


def check_local_count(vertices: int) -> None:
    if vertices > limits.MAX_RANK_VERTICES:
        raise GrapeError(
            f"a rank would hold more than the limit of {limits.MAX_RANK_VERTICES:,} vertices, copies included. "
            "Use more ranks, and at least as many fragments"
        )


def translated(codes: Array, table: Array, out: Array | None = None) -> Array:
    """table[codes], without NumPy's 64-bit copy of the codes. `out` may be `codes` itself."""
    out = np.empty(len(codes), table.dtype) if out is None else out
    _translate(codes, table, out)
    return out


@compiled
def _translate(codes: Array, table: Array, out: Array) -> None:
    for i in range(len(codes)):
        out[i] = table[u32(codes[i])]


@compiled
def _first_slot(key: int, shift: int) -> np.uint64:
    """Fibonacci hashing. Four consecutive keys share a cache line, which pays on files that are in order."""
    spread = (u64(key >> 2) * u64(0x9E3779B97F4A7C15)) >> u64(shift)
    return spread ^ u64(key & 3)


@compiled
def _look_up(
    keys: Array, codes: Array, slots: Array, known: Array, count: int, lowest: int, shift: int, adding: bool
) -> int:
    """Fill `codes`, and give the new number of keys. `known` has the keys by code."""
    last_slot, last_key = u64(len(slots) - 1), len(keys) - 1
    for i in range(len(keys)):
        key = keys[i]
        if shift == _DIRECT:
            prefetch(slots, keys[u64(min(i + 32, last_key))] - lowest)
            slot = u64(key) - u64(lowest)
            if slot > last_slot:
                codes[i] = -1
                continue
        else:
            prefetch(slots, _first_slot(keys[u64(min(i + 32, last_key))], shift))
            prefetch(known, np.int64(slots[_first_slot(keys[u64(min(i + 16, last_key))], shift)]) - 1)
            slot = _first_slot(key, shift)
            while slots[slot] and known[u32(slots[slot] - 1)] != key:
                slot = (slot + u64(1)) & last_slot
        if adding and not slots[slot]:
            known[u64(count)] = key
            count += 1
            slots[slot] = count
        codes[i] = np.int64(slots[slot]) - 1
    return count
