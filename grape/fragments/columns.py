"""Further data on vertices and edges. A column has one type, which all ranks decide together."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from grape.arrays import Array
from grape.fragments.ids import PLAIN_INTEGER
from grape.reading.source import Cells, as_text, numbers_of
from grape.transport.communicator import Communicator

_DECIMAL = r"(?i)^([-+]?((0|[1-9]\d*)(MARK\d*)?|MARK\d+)(e[-+]?\d+)?|[-+]?inf(inity)?|nan|)$"
_PATTERNS = {
    "integer": PLAIN_INTEGER,
    "point": _DECIMAL.replace("MARK", r"\."),
    "comma": _DECIMAL.replace("MARK", ","),
    "grouped": r"^(-?\d{1,3}(,\d{3})*|)$",
}


@dataclass(frozen=True)
class ColumnType:
    """How a column is held in numbers: as integers, as floats, or as codes of `words`."""

    integral: bool = False
    words: tuple[str, ...] | None = None

    def decoded(self, held: Array) -> Array:
        if self.words is not None:
            return np.array(self.words, object)[held.astype(np.int64)]
        return held.astype(np.int64 if self.integral else np.float64)


def typed(pieces: list[Cells], comm: Communicator, largest: int = 2**63 - 1) -> tuple[ColumnType, list[Array]]:
    """Integers beyond `largest` stay text, so that none is rounded. Code 0 is the empty text."""
    fits = set.intersection(*comm.allgather(set.intersection(set(_PATTERNS), *(_fits(p, largest) for p in pieces))))
    if "integer" in fits:
        return ColumnType(integral=True), [_numbers(piece, "int64") for piece in pieces]
    if "point" in fits or ("comma" in fits and "grouped" not in fits):
        return ColumnType(), [_numbers(piece, "float64") for piece in pieces]
    import pyarrow as pa
    import pyarrow.compute as pc

    texts = [as_text(piece) for piece in pieces]
    mine = pa.chunked_array(texts, pa.large_string()).unique().to_pylist()
    words = sorted({""}.union(*comm.allgather(mine)))
    known = pa.array(words, pa.large_string())
    return ColumnType(words=tuple(words)), [numbers_of(pc.index_in(text, known)) for text in texts]


def _fits(piece: Cells, largest: int) -> set[str]:
    if isinstance(piece, np.ndarray):
        if piece.dtype.kind == "f":
            return {"point"}
        return set(_PATTERNS) if max(int(piece.max(initial=0)), -int(piece.min(initial=0))) <= largest else set()
    import pyarrow.compute as pc

    fits = {name for name, form in _PATTERNS.items() if not pc.match_substring_regex(piece, form).false_count}
    try:
        return _fits(numbers_of(piece.cast("int64")), largest) if "integer" in fits else fits
    except ValueError:
        return set()


def _numbers(piece: Any, dtype: str) -> Array:
    if isinstance(piece, np.ndarray):
        return piece.astype(dtype)
    import pyarrow.compute as pc

    return numbers_of(pc.replace_substring_regex(pc.replace_substring(piece, ",", "."), "^$", "nan").cast(dtype))
