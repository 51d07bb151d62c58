"""Ids and columns as they are read: numbers in NumPy arrays, and text in Arrow's."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from grape.arrays import Array
from grape.kernels.kernel import compiled
from grape.kernels.primitives import u64

Ids: TypeAlias = Any  # a NumPy int64 array, or an Arrow large_string array
Cells: TypeAlias = Any  # a further column: a NumPy array of numbers or of TIME, or an Arrow large_string array
TIME = np.dtype("datetime64[us]")  # dates and times, in UTC if they have a zone, and NaT where one is missing
_DATE_AND_TIME = r"^(\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,6})?)?ZONE)?)?$"
_ZONE = r"(Z|[-+]\d\d(:?\d\d)?)"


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


@compiled
def parse_integers(data: Array, spans: Array, plain: bool, out: Array) -> int:
    """Read int64 values, and give how many came before a field that is none.

    A plain integer is spelled as Python would print it, so no two spellings have one value.
    """
    for r in range(len(spans)):
        begin, end = spans[r, 0], spans[r, 1]
        negative = begin < end and data[u64(begin)] == ord("-")
        begin += negative
        if not 0 < end - begin <= 19 or (plain and data[u64(begin)] == ord("0") and (negative or end - begin > 1)):
            return r
        value = u64(0)
        for i in range(begin, end):
            digit = u64(data[u64(i)]) - u64(ord("0"))
            if digit > u64(9):
                return r
            value = value * u64(10) + digit
        if value > u64(2**63 - 1) + u64(negative):
            return r
        out[r] = -np.int64(value) if negative else np.int64(value)
    return len(spans)
