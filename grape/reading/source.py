"""What reading gives: this rank's batches of edges and vertices, and the array types that they hold."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from grape.arrays import Array
from grape.errors import GrapeError
from grape.transport.communicator import Communicator

Ids: TypeAlias = Any  # a NumPy int64 array, or an Arrow large_string array
Cells: TypeAlias = Any  # a further column: a NumPy array of numbers or of TIME, or an Arrow large_string array
TIME = np.dtype("datetime64[us]")  # dates and times, in UTC if they have a zone, and NaT where one is missing
UNUSED_WEIGHTS = "the graph has weights, which this run does not use"
WARNING = "warning: "  # starts a note that deserves a look, though it cannot change the answer

_DATE_AND_TIME = r"^(\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,6})?)?ZONE)?)?$"
_ZONE = r"(Z|[-+]\d\d(:?\d\d)?)"


@dataclass
class EdgeBatch:
    sources: Ids
    targets: Ids
    weights: Array | None = None
    columns: dict[str, Cells] = field(default_factory=dict)


@dataclass
class VertexBatch:
    ids: Ids
    columns: dict[str, Cells] = field(default_factory=dict)


Batches: TypeAlias = Iterator[EdgeBatch | VertexBatch]


@dataclass
class Source:
    """`batches` may hold collectives, so every rank must run it to its end. Only then is `notes` complete."""

    name: str
    format: str
    batches: Batches
    weighted: bool
    directed: bool | None = None  # what the input itself says
    symmetric: bool = False  # each edge stands for both of its arcs, also when read as directed
    notes: list[str] = field(default_factory=list)  # how the input was understood
    nodes: list[Any] | None = None  # the Python objects that the ids 0, 1, ... stand for
    guessed_vertex_column: str | None = None  # the list of vertices, if it has several columns and the user named none
    doubtful_vertex: tuple[Path, str] | None = None  # the first id of a vertex file, if it may be a header
    may_vary_spelling: bool = False  # whether two ids that look alike may mean one vertex
    comments: int = 0  # comment lines that this rank skipped among the rows
    text_ids: bool = False  # the input types its ids as text, so they stay text even if all look like integers
    finds_times: bool = True  # whether a column of text that spells times is taken as times
    repeats: str | None = None  # how the format itself merges a repeated edge, if it says

    def check_comments(self, marked_id: str | None, comm: Communicator) -> None:
        """An id that starts like a comment means that the skipped lines may have been edges. Collective."""
        if marked_id is not None and comm.sum(self.comments):
            raise GrapeError(
                f"{self.name}: the id {marked_id!r} starts like a comment, and lines that start so were skipped. "
                "Put such ids in double quotes, or remove the comments"
            )


def share_of(count: int, comm: Communicator) -> slice:
    """This rank's part of `count` things in a row."""
    return slice(count * comm.rank // comm.size, count * (comm.rank + 1) // comm.size)


def numbered(count: int, comm: Communicator, first: int = 1) -> Array:
    """This rank's share of the ids first, first + 1, ..."""
    share = share_of(count, comm)
    return np.arange(first + share.start, first + share.stop, dtype=np.int64)


def as_text(ids: Ids, prefix: str = "") -> Any:
    """The ids as an Arrow array of text, each after the prefix."""
    import pyarrow as pa
    import pyarrow.compute as pc

    text = arrow(ids).cast(pa.large_string()) if isinstance(ids, np.ndarray) else ids
    if not prefix:
        return text
    return pc.binary_join_element_wise(text_of([prefix])[0], text, text_of([""])[0])


def as_times(cells: Cells) -> Array | None:
    """The cells as TIME, if they are times already or text that is all ISO 8601 dates, times and blanks."""
    if isinstance(cells, np.ndarray):
        return cells if cells.dtype == TIME else None
    import pyarrow as pa
    import pyarrow.compute as pc

    for zone, pattern in ((None, ""), ("UTC", _ZONE)):
        form = _DATE_AND_TIME.replace("ZONE", pattern)
        # Most columns of text fail at their first cell.
        if not any(pc.match_substring_regex(some, form).false_count for some in (cells[:1], cells)):
            filled = pc.if_else(pc.binary_length(cells).cast("bool"), cells, pa.nulls(len(cells), cells.type))
            try:
                return times_of(filled.cast(pa.timestamp("us", zone)))
            except ValueError:  # such as a 30th of February
                continue
    return None


def times_of(values: Any) -> Array:
    """An Arrow array of dates or timestamps as TIME."""
    import pyarrow as pa

    ticks = values.cast(pa.timestamp("us", getattr(values.type, "tz", None)), safe=False).cast("int64")
    if ticks.null_count:
        ticks = ticks.fill_null(arrow(np.array(["NaT"], TIME).view(np.int64))[0])
    return numbers_of(ticks).view(TIME)


def arrow(values: Array) -> Any:
    """Numbers as an Arrow array. `pyarrow.array` would import pandas, which takes a quarter of a second."""
    import pyarrow as pa

    if values.dtype.kind not in "iuf":
        return pa.array(values)
    buffers = [None, pa.py_buffer(np.ascontiguousarray(values))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def arrow_text(data: Array | bytes, starts: Array) -> Any:
    """The strings data[starts[i]:starts[i + 1]] as an Arrow array."""
    import pyarrow as pa

    return pa.LargeStringArray.from_buffers(len(starts) - 1, pa.py_buffer(starts), pa.py_buffer(data))


def text_of(strings: list[str]) -> Any:
    encoded = [string.encode() for string in strings]
    return arrow_text(b"".join(encoded), np.cumsum([0, *map(len, encoded)], dtype=np.int64))


def numbers_of(values: Any) -> Array:
    """An Arrow array of numbers with no nulls as a NumPy array, again without pandas."""
    return np.from_dlpack(values)


def mask_of(booleans: Any) -> Array:
    """An Arrow array of booleans with no nulls as a NumPy array."""
    return numbers_of(booleans.cast("uint8")) > 0


def is_among(text: Any, words: Sequence[str]) -> Array:
    """Which strings of an Arrow array are one of the words."""
    import pyarrow.compute as pc

    return mask_of(pc.is_in(text, text_of(list(words))))


def rows_matching(text: Any, pattern: str, initials: bytes) -> Array:
    """The positions of the strings that match. No string is empty, and a match starts with one of the `initials`.

    Looking at those first spares most ids the pattern, which would add half to the time that a graph takes to load.
    """
    import pyarrow.compute as pc

    if not len(text):
        return np.empty(0, np.int64)
    starts = np.frombuffer(text.buffers()[1], np.int64, len(text), 8 * text.offset)
    is_initial = np.bincount(list(initials), minlength=256) > 0
    suspects = np.flatnonzero(is_initial[np.frombuffer(text.buffers()[2], np.uint8)[starts]])
    return suspects[mask_of(pc.match_substring_regex(taken(text, suspects), pattern))]


def rows_where(values: Any, keep: Array) -> Any:
    """The values of a NumPy or an Arrow array for which `keep` is true."""
    return taken(values, np.flatnonzero(keep))


def taken(values: Any, positions: Array) -> Any:
    """The values of a NumPy or an Arrow array at these positions."""
    return values[positions] if isinstance(values, np.ndarray) else values.take(arrow(positions))
