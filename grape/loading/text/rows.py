"""Text files as rows of fields, each rank reading its own part."""

import codecs
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, NamedTuple, Self

import numpy as np

from grape.arrays import Array
from grape.errors import GrapeError
from grape.graph.cells import Ids, arrow_text, parse_integers
from grape.graph.ranges import share_of
from grape.loading.text import files, tokens
from grape.mpi.communicator import Communicator
from grape.places import Location

MAX_FIELD_BYTES = 1 << 24
TROUBLES = {
    tokens.OPEN_QUOTE: "a quote opens here and never closes",
    tokens.STRAY_QUOTE: 'a quoted field must end at its closing quote. Write a quote inside it as ""',
    tokens.CONTROL: "a control character: this is not a text file, or it is damaged",
}


class Dialect(NamedTuple):
    separator: int = tokens.BLANKS
    comments: bytes = b"#%"  # a line that starts with one of these is skipped
    keep_empty: bool = False


@dataclass
class Rows:
    """Some consecutive rows of one file."""

    path: Location
    offset: int
    data: Array  # the bytes of the block, which starts at `offset`
    spans: Array  # the (begin, end) of each field in `data`
    first_spans: Array  # the number of each row's first field among `spans`
    widths: Array  # how many fields each row has
    begins: Array  # where each row starts in `data`
    comments: int  # comment lines that were skipped

    def __len__(self) -> int:
        return len(self.begins)

    def where(self, keep: Array) -> Self:
        return replace(self, first_spans=self.first_spans[keep], widths=self.widths[keep], begins=self.begins[keep])

    def fault(self, row: int, cause: str) -> GrapeError:
        return files.fault(self.path, self.offset + int(self.begins[row]), cause)

    def refuse(self, bad: Array, cause: str) -> None:
        if bad.any():
            raise self.fault(int(bad.argmax()), cause)

    def column(self, number: int) -> Array:
        """The spans of this column, which are empty where a row is too short."""
        return tokens.column(self.spans, self.first_spans, self.widths, number)

    def cells(self, row: int) -> list[str]:
        first, width = self.first_spans[row], self.widths[row]
        return [self.data[b:e].tobytes().decode() for b, e in self.spans[first : first + width]]

    def starting_with(self, letter: str) -> Array:
        """Which rows have this one letter, in either case, as their first field."""
        begins, ends = self.column(0).T
        first = self.data[begins]
        return np.asarray((ends - begins == 1) & ((first == ord(letter.lower())) | (first == ord(letter.upper()))))

    def text(self, spans: Array) -> Any:
        """These fields as an Arrow array."""
        out = np.empty(int(np.sum(spans[:, 1] - spans[:, 0])), np.uint8)
        starts = np.empty(len(spans) + 1, np.int64)
        tokens.texts(self.data, spans, out, starts)
        return arrow_text(out, starts)

    def ids(self, number: int, role: str) -> Ids:
        """A column of ids, none of which may be missing."""
        spans = self.column(number)
        ids = self.ids_at(spans)
        if not isinstance(ids, np.ndarray):
            flag = ", or pass --missing-id ''" if role in ("source", "target") else ""
            self.refuse(spans[:, 0] == spans[:, 1], f"the {role} is missing. Fill it in or remove the line{flag}")
        return ids

    def ids_at(self, spans: Array) -> Ids:
        """These fields as integers if all are plain ones, else as text."""
        integers = np.empty(len(spans), np.int64)
        return integers if parse_integers(self.data, spans, True, integers) == len(spans) else self.text(spans)

    def integers(self, spans: Array, role: str, low: int, high: int, row_of: Array | None = None) -> Array:
        """Whole numbers from `low` to `high`. `row_of` gives each span's row, unless there is one a row."""
        out = np.empty(len(spans), np.int64)
        good = parse_integers(self.data, spans, False, out)
        outside = np.flatnonzero((out[:good] < low) | (out[:good] > high))
        bad = int(outside[0]) if len(outside) else good
        if bad < len(spans):
            found = self.data[spans[bad, 0] : spans[bad, 1]].tobytes().decode()
            cause = f"the {role} must be a whole number from {low:,} to {high:,}, not {found!r}"
            raise self.fault(bad if row_of is None else row_of[bad], cause)
        return out


def split(path: Location, offset: int, block: bytes, dialect: Dialect) -> tuple[Rows, int, int]:
    """The rows of a block of whole lines, up to the first line that is not well formed.

    Also gives how many bytes they cover, and what stopped them there, or `tokens.FINE`.
    """
    data = np.frombuffer(block, np.uint8)
    is_comment = np.zeros(256, np.bool_)
    is_comment[list(dialect.comments)] = True
    spans, rows = np.empty((len(data) + 1, 2), np.int32), np.empty((3, len(data)), np.int32)
    count, comments, used, trouble = tokens.split(data, dialect.separator, is_comment, dialect.keep_empty, spans, rows)
    first_spans, widths, begins = rows[:, :count].copy()
    return Rows(path, offset, data, spans, first_spans, widths, begins, comments), used, trouble


def well_formed(path: Location, offset: int, block: bytes, dialect: Dialect) -> Rows:
    """The rows of a block in which no field goes on beyond it."""
    rows, used, trouble = split(path, offset, block, dialect)
    if trouble:
        raise files.fault(path, offset + used, TROUBLES[trouble])
    return rows


class _Stretch(NamedTuple):
    """Of the blocks between two offsets, every `stride`th, starting with block number `phase`."""

    path: Location
    begin: int
    end: int | None
    stride: int = 1
    phase: int = 0


def scan_rows(parts: list[Location], start: int, dialect: Dialect, comm: Communicator) -> Iterator[Rows]:
    """This rank's rows of the files, from offset `start` of the first one."""
    for path, begin, end, stride, phase in _stretches(parts, start, dialect, comm):
        carried = b""  # the start of a row whose quoted field goes on in the next block
        for number, (offset, block) in enumerate(files.blocks(path, begin, end)):
            mine = number % stride == phase
            if offset == 0 and block.startswith(codecs.BOM_UTF8):
                offset, block = 3, block[3:]
            if not (mine or carried or b'"' in block):
                continue
            offset, block = offset - len(carried), carried + block
            if not block.isascii():
                files.decoded(path, offset, block)
            rows, used, trouble = split(path, offset, block, dialect)
            if mine and (len(rows) or rows.comments):
                yield rows
            begin, carried = offset + used, block[used:]
            if trouble and (trouble != tokens.OPEN_QUOTE or len(carried) > MAX_FIELD_BYTES):
                raise files.fault(path, begin, TROUBLES[trouble])
        if carried:
            raise files.fault(path, begin, TROUBLES[tokens.OPEN_QUOTE])


def scan_blocks(parts: list[Location], start: int, comm: Communicator) -> Iterator[tuple[Location, int, bytes]]:
    """This rank's blocks of whole lines as (file, offset, bytes), for a format in which each line stands alone."""
    for path, begin, end, stride, phase in _stretches(parts, start, Dialect(), comm):
        for offset, block in islice(files.blocks(path, begin, end), phase, None, stride):
            if not block.isascii():
                files.decoded(path, offset, block)
            yield path, offset, block


def _stretches(parts: list[Location], start: int, dialect: Dialect, comm: Communicator) -> list[_Stretch]:
    whole = [_Stretch(path, start if path is parts[0] else 0, None) for path in parts]
    if comm.size == 1:
        return whole
    if not any(map(files.is_compressed, parts)):
        ranges = _byte_ranges(whole, comm)
        if dialect.separator == tokens.BLANKS or not comm.any(any(map(_has_open_quote, ranges))):
            return ranges
    # Such files can only be read from their start. With few of them, the ranks take turns by block.
    if len(parts) >= comm.size:
        return whole[comm.rank :: comm.size]
    return [stretch._replace(stride=comm.size, phase=comm.rank) for stretch in whole]


def _byte_ranges(whole: list[_Stretch], comm: Communicator) -> list[_Stretch]:
    sizes = [max(0, stretch.path.stat().st_size - stretch.begin) for stretch in whole]
    share, before, ranges = share_of(sum(sizes), comm), 0, []
    for stretch, size in zip(whole, sizes, strict=True):
        path, start = stretch.path, stretch.begin
        low, high = max(share.start - before, 0), min(share.stop - before, size)
        if low < high:
            begin = files.line_start(path, start + low) if low else start
            ranges.append(_Stretch(path, begin, files.line_start(path, start + high)))
        before += size
    return ranges


def _has_open_quote(stretch: _Stretch) -> bool:
    blocks = files.blocks(stretch.path, stretch.begin, stretch.end)
    return any(b'"' in block and tokens.has_open_quote(np.frombuffer(block, np.uint8)) for _, block in blocks)
