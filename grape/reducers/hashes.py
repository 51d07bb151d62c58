"""Hashes of ids and keys that are the same in every process, unlike Python's own."""

import numbers as kinds
import zlib
from typing import Any

import numpy as np

from grape.arrays import Array
from grape.compiling.kernel import compiled
from grape.errors import GrapeError
from grape.random import mix
from grape.reading import tokens
from grape.reading.source import Ids


def as_read(ids: Ids) -> Array:
    """A stream cannot know whether a later id is text, so each id is an integer if it is a plain one."""
    if isinstance(ids, np.ndarray):
        return ids
    numbers, is_number = _read_ids(*_buffers(ids))
    found = np.array(ids.to_pylist(), object)
    found[is_number] = numbers[is_number]
    return found


def id_hashes(ids: Ids, seed: int) -> Array:
    return mix(seed, ids if isinstance(ids, np.ndarray) else _read_ids(*_buffers(ids))[0])


def edge_hashes(sources: Array, targets: Array, directed: bool) -> Array:
    return mix(sources, targets) if directed else mix(np.minimum(sources, targets), np.maximum(sources, targets))


def _buffers(text: Any) -> tuple[Array, Array]:
    _, starts, data = text.buffers()
    return np.frombuffer(data, np.uint8), np.frombuffer(starts, np.int64)[text.offset :][: len(text) + 1]


@compiled
def _read_ids(data: Array, starts: Array) -> tuple[Array, Array]:
    """Each text's value if it is a plain integer, else its FNV-1a hash; and which of the two."""
    numbers, is_number = np.empty(len(starts) - 1, np.int64), np.empty(len(starts) - 1, np.bool_)
    span = np.empty((1, 2), np.int64)
    for i in range(len(numbers)):
        span[0, 0], span[0, 1] = starts[i], starts[i + 1]
        is_number[i] = tokens.integers(data, span, True, numbers[i : i + 1]) == 1
        if not is_number[i]:
            digest = np.uint64(0xCBF29CE484222325)
            for at in range(starts[i], starts[i + 1]):
                digest = (digest ^ np.uint64(data[at])) * np.uint64(0x100000001B3)
            numbers[i] = np.int64(digest)
    return numbers, is_number


def key_number(key: Any) -> int:
    """An int64 that equal keys share. An integer is its own."""
    if isinstance(key, kinds.Number | np.bool_):
        whole = key == key.real // 1 and -(2**63) <= key.real < 2**63  # type: ignore[union-attr]
        return int(key.real) if whole else hash(key) if key == key else 0  # type: ignore[union-attr]
    if isinstance(key, str | bytes):
        return zlib.crc32(key.encode(errors="surrogatepass") if isinstance(key, str) else key)
    if isinstance(key, tuple | frozenset):
        return hash((tuple if isinstance(key, tuple) else frozenset)(map(key_number, key)))
    if key is None:
        return 0
    raise GrapeError(f"a key must be a number, text, None or a tuple of these, not {key!r}")
