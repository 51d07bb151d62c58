"""Blocks of rows as the writers take them, and their way to the rank that writes."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import IO, Any, NamedTuple, TypeAlias

import numpy as np

from grape.arrays import Array, starts_of
from grape.atomic import atomic_file
from grape.graph.cells import text_of
from grape.mpi.communicator import Communicator
from grape.options import Place

TURN_BYTES = 2 << 20  # about how much the writing rank takes in at once, however many ranks there are


class OutputColumn(NamedTuple):
    """One column of a block."""

    values: Any  # an Arrow array
    null_is_infinite: bool = False  # integers have no infinity of their own


OutputBlock: TypeAlias = dict[str, OutputColumn]


def file_of_first_rank(place: Place, comm: Communicator) -> AbstractContextManager[IO[bytes]]:
    """All ranks write alike, and what the others write goes nowhere."""
    return atomic_file(place) if comm.rank == 0 else open(os.devnull, "wb")


def turns(size: int, comm: Communicator) -> Iterator[bool]:
    """Split a gather of `size` bytes from each rank into turns, in rank order. Says whether each is this rank's."""
    turn_of_rank = starts_of(comm.allgatherv(np.array([size], np.int64)))[:-1] // TURN_BYTES
    for turn in np.unique(turn_of_rank):
        yield bool(turn == turn_of_rank[comm.rank])


def gathered_bytes(data: Array, comm: Communicator) -> Iterator[Array]:
    """All ranks' bytes in rank order on the first rank, a bounded piece at a time. Other ranks get empty pieces."""
    for is_mine in turns(len(data), comm):
        yield comm.gatherv(data if is_mine else data[:0], root=0)


def text_scalar(text: str) -> Any:
    return text_of([text])[0]


def concatenated(*parts: Any) -> Any:
    """Join Arrow arrays of text and Python strings, row by row. A row with a null in it is null."""
    import pyarrow.compute as pc

    columns = [text_scalar(part) if isinstance(part, str) else part for part in parts]
    return pc.binary_join_element_wise(*columns, text_scalar(""))


def bytes_of(lines: Any) -> Array:
    """The text of what `concatenated` gave, without a copy."""
    if not len(lines):
        return np.empty(0, np.uint8)
    _validity, starts, text = lines.buffers()
    return np.frombuffer(text, np.uint8)[: np.frombuffer(starts, np.int64)[len(lines)]]


def is_number(values: Any) -> bool:
    import pyarrow as pa

    return pa.types.is_integer(values.type) or pa.types.is_floating(values.type)


def spelled_out_floats(text: Any) -> Any:
    """Infinity and NaN as Java reads them, for LDBC's tools, Gephi and Cytoscape."""
    import pyarrow.compute as pc

    return pc.replace_substring(pc.replace_substring(text, "inf", "Infinity"), "nan", "NaN")
