"""Further data on vertices and edges. A column has one type, which all ranks decide together."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from grape.arrays import Array, distinct
from grape.graph.cells import TIME, Cells, as_text, as_times, numbers_of, text_of
from grape.graph.sorting import SortedKeys, indexed
from grape.graph.values import concatenate, take
from grape.mpi.communicator import Communicator

INTEGER, FLOAT, TIMES, TEXT = "integer", "float", "time", "text"
MISSING_TIME = np.iinfo(np.int64).min  # NaT, as a number
EXACT_IN_FLOAT = 2**53

_DECIMAL = r"(?i)^([-+]?((0|[1-9]\d*)(MARK\d*)?|MARK\d+)(e[-+]?\d+)?|[-+]?inf(inity)?|nan|)$"
_NUMBER_FORMS = {
    "integer": r"^(0|-?[1-9][0-9]*)$",
    "decimal point": _DECIMAL.replace("MARK", r"\."),
    "decimal comma": _DECIMAL.replace("MARK", ","),
    "thousands": r"^(-?\d{1,3}(,\d{3})*|)$",
}
_TIME_FORM = "time"


@dataclass(frozen=True)
class ColumnType:
    """How a column is held in numbers.

    A time is held in microseconds. With a `dictionary`, a value is held as its index there. Text always has
    one, in which 0 is the empty text, and so do times on edges that a float would round.
    """

    kind: str
    dictionary: SortedKeys | None = None

    def admitting_none(self, held: Array) -> tuple["ColumnType", Array]:
        """The column in a type in which a value can be missing: integers become floats."""
        return (ColumnType(FLOAT), held.astype(np.float64)) if self.kind == INTEGER else (self, held)

    @property
    def missing(self) -> float:
        """What is held in place of a value."""
        return {TEXT: 0, TIMES: MISSING_TIME}.get(self.kind, np.nan)

    def is_missing(self, held: Array) -> Array:
        """Which vertices have no value."""
        return np.isnan(held) if self.kind in (FLOAT, INTEGER) else held == self.missing

    def decoder(self, held: Array, comm: Communicator) -> "Decoder":
        """What it takes to decode these numbers without other ranks. Collective."""
        if self.dictionary is None:
            return Decoder(self.kind)
        codes = distinct(held).astype(np.int64)
        return Decoder(self.kind, codes, self.dictionary.ranges.fetch(self.dictionary.share, codes, comm))


class Decoder(NamedTuple):
    """A column's type, with those entries of its dictionary that some values use."""

    kind: str
    codes: Array | None = None
    entries: Any = None
    later: dict[int, str] = {}  # noqa: RUF012 (words that updates have brought, in a dictionary of the fragment's own)

    def words(self) -> dict[int, str]:
        return {} if self.codes is None else dict(zip(self.codes.tolist(), self.entries.tolist(), strict=True))

    def decoded(self, held: Array) -> Array:
        if self.codes is not None:
            used, places = np.unique(held.astype(np.int64), return_inverse=True)
            if self.kind == TIMES:
                return self.entries[np.searchsorted(self.codes, used)].view(TIME)[places]
            is_listed = np.isin(used, self.codes)
            words = np.empty(len(used), object)
            words[is_listed] = take(self.entries, np.searchsorted(self.codes, used[is_listed])).tolist()
            words[~is_listed] = [self.later.get(code, "") for code in used[~is_listed].tolist()]
            return words[places]
        if self.kind == TIMES:
            return held.astype(np.int64).view(TIME)
        return held.astype(np.int64 if self.kind == INTEGER else np.float64)


def typed(
    pieces: list[Cells], comm: Communicator, finds_times: bool, largest: int = 2**63 - 1
) -> tuple[ColumnType, list[Array]]:
    """The column's type, and its pieces as numbers. No number beyond `largest` is used, so that none is rounded."""
    mine = {*_NUMBER_FORMS, _TIME_FORM} if finds_times else set(_NUMBER_FORMS)
    for piece in pieces:
        mine = _forms_of(piece, mine, largest)
    forms = set.intersection(*comm.allgather(mine))
    if "integer" in forms:
        return ColumnType(INTEGER), [_numbers(piece, "int64") for piece in pieces]
    if "decimal point" in forms or ("decimal comma" in forms and "thousands" not in forms):
        return ColumnType(FLOAT), [_numbers(piece, "float64") for piece in pieces]
    if _TIME_FORM in forms:
        return _times(pieces, comm, largest)
    return text_column(pieces, comm)


def _forms_of(piece: Cells, candidates: set[str], largest: int) -> set[str]:
    """Those of the candidate forms that all the cells have."""
    forms = candidates & _number_forms(piece, largest) if candidates - {_TIME_FORM} else set()
    if _TIME_FORM in candidates and (not len(piece) or as_times(piece) is not None):
        forms.add(_TIME_FORM)
    return forms


def _number_forms(piece: Cells, largest: int) -> set[str]:
    if isinstance(piece, np.ndarray):
        if piece.dtype.kind == "M":
            return set()
        if piece.dtype.kind == "f":
            return {"decimal point"}
        is_exact = max(int(piece.max(initial=0)), -int(piece.min(initial=0))) <= largest
        return set(_NUMBER_FORMS) if is_exact else set()
    import pyarrow.compute as pc

    forms = {name for name, form in _NUMBER_FORMS.items() if not pc.match_substring_regex(piece, form).false_count}
    if "integer" not in forms:
        return forms
    try:
        return _number_forms(numbers_of(piece.cast("int64")), largest)
    except ValueError:  # beyond 64 bits
        return set()


def _numbers(piece: Any, dtype: str) -> Array:
    if isinstance(piece, np.ndarray):
        return piece.astype(dtype)
    import pyarrow.compute as pc

    return numbers_of(pc.replace_substring_regex(pc.replace_substring(piece, ",", "."), "^$", "nan").cast(dtype))


def _times(pieces: list[Cells], comm: Communicator, largest: int) -> tuple[ColumnType, list[Array]]:
    ticks = [np.asarray(as_times(piece) if len(piece) else [], TIME).view(np.int64) for piece in pieces]
    if not comm.any(any(np.any(np.abs(some[some != MISSING_TIME]) > largest) for some in ticks)):
        return ColumnType(TIMES), ticks
    dictionary, held = indexed(np.concatenate([np.empty(0, np.int64), *ticks]), comm)
    return ColumnType(TIMES, dictionary), np.split(held, np.cumsum([0, *map(len, pieces)]))[1:-1]


def text_column(pieces: list[Cells], comm: Communicator) -> tuple[ColumnType, list[Array]]:
    """As `typed`, for a column that is text whatever it looks like."""
    texts = concatenate([text_of([""]), *map(as_text, pieces)])
    if texts.null_count:  # missing times among other text
        texts = texts.fill_null("")
    dictionary, held = indexed(texts, comm)
    ends = np.cumsum([1, *map(len, pieces)])
    return ColumnType(TEXT, dictionary), np.split(held, ends)[1:-1]
