"""The rows of a text file or a pipe as they arrive, with their lines' numbers, since a pipe cannot be read again."""

import codecs
import os
import sys
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from grape.arrays import Array
from grape.errors import GrapeError
from grape.loading.text import files, tokens
from grape.loading.text.rows import MAX_FIELD_BYTES, TROUBLES, Dialect, Rows, split
from grape.options import STANDARD_INPUT, Place
from grape.places import Location, named, path_of
from grape.updates.batch import bad_row


def is_stream(place: Place) -> bool:
    """Whether its batches may still be on their way."""
    path = path_of(place)
    return os.fspath(place) == STANDARD_INPUT or (isinstance(path, Path) and path.is_fifo())


def name_of(place: Place) -> str:
    return "standard input" if os.fspath(place) == STANDARD_INPUT else str(named(os.fspath(place)))


def origin_of(place: Place, rest: str) -> str:
    return name_of(place).replace("%", "%%") + rest


@dataclass
class NumberedRows(Rows):
    line_ends: Array  # in `data`
    first_line: int

    @property
    def numbers(self) -> Array:
        return self.first_line + self.line_ends.searchsorted(self.begins)

    def fault(self, row: int, cause: str) -> GrapeError:
        return bad_row(origin_of(self.path, ", line %d"), int(self.numbers[row]), cause)


def arriving_blocks(place: Place) -> Iterator[bytes]:
    """Whole lines of UTF-8, as many as are there."""
    for block in _piped(place) if is_stream(place) else (block for _, block in files.blocks(path_of(place))):
        try:
            block.decode()
        except UnicodeDecodeError:
            raise GrapeError(f"{name_of(place)}: this is not UTF-8 text. Save the updates as CSV in UTF-8") from None
        yield block.removeprefix(codecs.BOM_UTF8)


def numbered_rows(path: Location, blocks: Iterator[bytes], start: int, dialect: Dialect) -> Iterator[NumberedRows]:
    """The rows from offset `start` of the first block on. An empty line is a row without fields."""
    line, carried = 1, b""  # the start of a row whose quoted field goes on in the next block
    for block in blocks:
        line += len(_line_ends(block[:start]))
        block, start = carried + block[start:], 0
        rows, used, trouble = split(path, 0, block, dialect._replace(keep_empty=True))
        line_ends, carried = _line_ends(block[:used]), block[used:]
        yield NumberedRows(**vars(rows), line_ends=line_ends, first_line=line)
        line += len(line_ends)
        if trouble and (trouble != tokens.OPEN_QUOTE or len(carried) > MAX_FIELD_BYTES):
            raise bad_row(origin_of(path, ", line %d"), line, TROUBLES[trouble])
    if carried:
        raise bad_row(origin_of(path, ", line %d"), line, TROUBLES[tokens.OPEN_QUOTE])


def _piped(place: Place) -> Iterator[bytes]:
    with nullcontext(sys.stdin) if os.fspath(place) == STANDARD_INPUT else open(place, "rb") as pipe:
        pending = bytearray()
        while arrived := os.read(pipe.fileno(), files.BLOCK_BYTES):
            pending += arrived
            if b"\n" in arrived:
                lines, _, pending = pending.rpartition(b"\n")
                yield bytes(lines) + b"\n"
        if pending:
            yield bytes(pending) + b"\n"


def _line_ends(block: bytes) -> Array:
    data = np.frombuffer(block.replace(b"\r\n", b" \n"), np.uint8)
    return np.flatnonzero((data == tokens.LF) | (data == tokens.CR))
