"""Moving values between ranks, alike for numbers (NumPy arrays) and for text (Arrow arrays)."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from grape.arrays import Array, starts_of
from grape.graph.cells import arrow, arrow_text
from grape.mpi.communicator import Communicator

Values: TypeAlias = Any  # a NumPy array with a row for each item, or an Arrow large_string array without nulls


def take(values: Values, picks: Array) -> Values:
    return values.take(picks, axis=0) if isinstance(values, np.ndarray) else values.take(arrow(picks))


def concatenate(parts: Sequence[Values]) -> Values:
    if len(parts) == 1:
        return parts[0]
    if isinstance(parts[0], np.ndarray):
        return np.concatenate(parts, dtype=parts[0].dtype if parts[0].dtype.names else None)  # records keep their gaps
    import pyarrow as pa

    return pa.concat_arrays(parts)


def stored_text(text: Any) -> tuple[Array, Array]:
    """The UTF-8 bytes under an Arrow array, and where each of its strings starts in them. Nothing is copied."""
    if not len(text):
        return np.empty(0, np.uint8), np.zeros(1, np.int64)
    _, starts, data = text.buffers()
    return np.frombuffer(data or b"", np.uint8), np.frombuffer(starts, np.int64, len(text) + 1, 8 * text.offset)


def text_buffers(text: Any) -> tuple[Array, Array]:
    """The same with just its strings' bytes, and so with starts from 0."""
    data, starts = stored_text(text)
    return data[starts[0] : starts[-1]], starts - starts[0]


def send(values: Values, counts: Array, comm: Communicator) -> tuple[Values, Array]:
    """`comm.alltoallv`, for text too."""
    if isinstance(values, np.ndarray):
        return comm.alltoallv(values, counts)
    data, starts = text_buffers(values)
    lengths, received = comm.alltoallv(np.diff(starts), counts)
    data, _ = comm.alltoallv(data, np.diff(starts[starts_of(counts)]))
    return arrow_text(data, starts_of(lengths)), received


def rows_where(values: Any, keep: Array) -> Any:
    """The values of a NumPy or an Arrow array for which `keep` is true."""
    return take(values, np.flatnonzero(keep))
