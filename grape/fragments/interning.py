"""Replacing ids by 32-bit codes as they are read, and the codes by indices once all ranks have read."""

from typing import Any

import numpy as np

from grape.arrays import Array, distinct
from grape.compiling.kernel import compiled
from grape.compiling.primitives import prefetch
from grape.errors import GrapeError
from grape.fragments.ids import PLAIN_INTEGER
from grape.reading.source import MAX_VERTICES, Ids, as_text, check_size, numbers_of
from grape.transport.communicator import Communicator

TEXT_BYTES = 1 << 26  # how much text waits to be encoded in one go
_AHEAD = 16


@compiled
def _slot(key: int, shift: int) -> np.uint64:
    """Four consecutive ids share a cache line, which pays on files that are in order."""
    spread = (np.uint64(key >> 2) * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(shift)
    return spread ^ np.uint64(key & 3)


@compiled
def _intern(keys: Array, table: Array, shift: int, known: Array, count: int, codes: Array) -> int:
    """`table` holds (key, code + 1) by open addressing, and `known` the keys by code. Gives the new count."""
    last = np.uint64(len(table) - 1)
    for i, key in enumerate(keys):
        prefetch(table, np.uint64(2) * _slot(keys[min(i + _AHEAD, len(keys) - 1)], shift))
        slot = _slot(key, shift)
        while table[slot, 1] and table[slot, 0] != key:
            slot = (slot + np.uint64(1)) & last
        if not table[slot, 1]:
            known[count] = key
            count += 1
            table[slot, 0], table[slot, 1] = key, count
        codes[i] = table[slot, 1] - 1
    return count


@compiled
def _locate(keys: Array, table: Array, shift: int, index_of: Array) -> None:
    """For each of the sorted keys that is in the table, note its position under its code."""
    last = np.uint64(len(table) - 1)
    for i, key in enumerate(keys):
        prefetch(table, np.uint64(2) * _slot(keys[min(i + _AHEAD, len(keys) - 1)], shift))
        slot = _slot(key, shift)
        while table[slot, 1] and table[slot, 0] != key:
            slot = (slot + np.uint64(1)) & last
        if table[slot, 1]:
            index_of[table[slot, 1] - 1] = i


@compiled
def translate(codes: Array, table: Array) -> None:
    for i in range(len(codes)):
        codes[i] = table[np.uint32(codes[i])]


class Interner:
    """`add` gives an array that `finish` later fills with indices, in place."""

    def __init__(self) -> None:
        self._count = 0
        self._table, self._known = np.zeros((0, 2), np.int64), np.empty(0, np.int64)
        self._integer_codes: list[Array] = []
        self._waiting: list[tuple[Any, Array]] = []
        self._waiting_bytes = 0
        self._encoded: list[tuple[Any, list[Array]]] = []  # (words, the codes into them)

    def add(self, ids: Ids) -> Array:
        codes = np.empty(len(ids), np.int32)
        if isinstance(ids, np.ndarray):
            self._reserve(self._count + len(ids))
            keys = np.require(ids, np.int64, ["C", "W"])
            self._count = _intern(keys, self._table, self._shift, self._known, self._count, codes)
            self._integer_codes.append(codes)
        elif len(ids):
            self._waiting.append((ids, codes))
            self._waiting_bytes += ids.nbytes
            if self._waiting_bytes > TEXT_BYTES:
                self._encode_text()
        return codes

    def finish(self, name: str, comm: Communicator) -> Ids:
        """All ranks' ids in order: integers if all are plain integers, else text."""
        self._encode_text()
        self._reserve(1)
        known = self._known[: self._count]
        if comm.any(bool(self._encoded)):
            return self._finish_text(known, name, comm)
        ids = distinct(comm.allgatherv(known))
        check_size(len(ids), name)
        index_of = np.empty(self._count, np.int32)
        _locate(ids, self._table, self._shift, index_of)
        for codes in self._integer_codes:
            translate(codes, index_of)
        return ids

    @property
    def _shift(self) -> int:
        return 65 - len(self._table).bit_length()

    def _reserve(self, count: int) -> None:
        if count > MAX_VERTICES:
            raise GrapeError(f"the graph has more vertices than the limit of {MAX_VERTICES:,}")
        if count > len(self._known):
            known = self._known[: self._count]
            slots = 4 << count.bit_length()
            self._table, self._known = np.zeros((slots, 2), np.int64), np.empty(slots // 2, np.int64)
            _intern(known, self._table, self._shift, self._known, 0, np.empty(len(known), np.int32))

    def _encode_text(self) -> None:
        if self._waiting:
            import pyarrow as pa

            encoded = pa.chunked_array([ids for ids, _ in self._waiting]).dictionary_encode()
            for piece, (_, codes) in zip(encoded.chunks, self._waiting, strict=True):
                codes[:] = numbers_of(piece.indices)
            self._encoded.append((encoded.chunks[0].dictionary, [codes for _, codes in self._waiting]))
            self._waiting, self._waiting_bytes = [], 0

    def _finish_text(self, integers: Array, name: str, comm: Communicator) -> Ids:
        import pyarrow as pa
        import pyarrow.compute as pc

        groups = [(as_text(integers), self._integer_codes), *self._encoded]
        mine = pa.concat_arrays([words for words, _ in groups])
        words = pa.concat_arrays(comm.allgather(mine.unique())).unique()
        check_size(len(words), name)
        ids = _as_integers(words)
        ids = words.sort() if ids is None else np.sort(ids)
        index_of = numbers_of(pc.index_in(mine, as_text(ids))).copy()
        for words, all_codes in groups:
            for codes in all_codes:
                translate(codes, index_of)
            index_of = index_of[len(words) :]
        return ids


def _as_integers(words: Any) -> Array | None:
    import pyarrow.compute as pc

    try:
        plain = pc.match_substring_regex(words[:1], PLAIN_INTEGER).true_count
        if plain and not pc.match_substring_regex(words, PLAIN_INTEGER).false_count:
            return numbers_of(words.cast("int64"))
    except ValueError:  # beyond 64 bits
        pass
    return None
