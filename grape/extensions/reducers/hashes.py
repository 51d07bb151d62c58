"""Hashes of ids and keys that are the same in every process, unlike Python's own."""

import numbers
import zlib
from typing import Any

import numpy as np

from grape.arrays import Array
from grape.errors import GrapeError
from grape.graph.cells import Ids
from grape.graph.ids import id_numbers
from grape.random import mix


def id_hashes(ids: Ids, seed: int) -> Array:
    return mix(seed, id_numbers(ids)[0])


def edge_hashes(sources: Array, targets: Array, directed: bool) -> Array:
    return mix(sources, targets) if directed else mix(np.minimum(sources, targets), np.maximum(sources, targets))


def key_number(key: Any) -> int:
    """An int64 that equal keys share. An integer is its own."""
    if isinstance(key, numbers.Number | np.bool_):
        return _number_of_number(key)
    if isinstance(key, str | bytes):
        return zlib.crc32(key.encode(errors="surrogatepass") if isinstance(key, str) else key)
    if isinstance(key, tuple | frozenset):
        parts = map(key_number, key)
        return hash(tuple(parts) if isinstance(key, tuple) else frozenset(parts))
    if key is None:
        return 0
    raise GrapeError(f"a key must be a number, text, None or a tuple of these, not {key!r}")


def _number_of_number(key: Any) -> int:
    if key != key:  # Python hashes NaN by its address
        return 0
    is_int64 = key == key.real // 1 and -(2**63) <= key.real < 2**63
    return int(key.real) if is_int64 else hash(key)
