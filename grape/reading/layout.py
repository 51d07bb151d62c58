"""Deciding from its first lines how a table is laid out: separator, title, header, first row of data.

Every rank decides from the same bytes, so all agree.
"""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from grape.reading import files, rows, tokens
from grape.reading.rows import Dialect

SAMPLE_ROWS = 200
TITLE_ROWS = 20  # how far down a header is looked for
SEPARATORS = {tokens.TAB: "tabs", ord(";"): "semicolons", ord("|"): "bars", ord(","): "commas"}
_NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?(\d+([.,]\d+)*[.,]?|[.,]\d+)([eE][-+]?\d+)?|\{.*")

IsHeader = Callable[[list[str]], bool]


class _Row(NamedTuple):
    offset: int
    cells: list[str]


@dataclass
class Layout:
    dialect: Dialect
    start: int  # the offset of the first row of data
    sample: list[list[str]]  # the first rows of data
    comments: list[tuple[int, str]]  # those above the table, with their offsets
    names: list[str] | None = None
    doubtful: bool = False  # the first row is all text, and may be a header
    notes: list[str] = field(default_factory=list)

    @property
    def width(self) -> int:
        return len(self.names) if self.names else _usual_width(self.sample)

    def cells(self, column: int) -> list[str]:
        return _column(self.sample, column)

    def is_numeric(self, column: int) -> bool:
        cells = self.cells(column)
        return 2 * sum(map(is_number, cells)) >= len(cells) > 0


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def plain_name(name: str) -> str:
    """A column's name without its case, punctuation and unit."""
    return re.sub(r"[\W_]+", "", re.sub(r"(?<=.)[(\[].*", "", name)).casefold()


def detect(path: Path, is_header: IsHeader, header: bool | None, narrowest: int = 2) -> Layout:
    """`is_header` knows the well-known names, and `header` is what the user said, if anything."""
    offset, block = files.head(path)
    start, comments, separator = offset + len(block), [], None
    for begin, _, line in files.lines_of(offset, block):
        if re.fullmatch(r"sep=[;,|\t]", line):  # Excel's hint
            separator = ord(line[-1])
        elif line.lstrip().startswith(("#", "%")) and not _names_columns(line, is_header):
            comments.append((begin, line.strip()))
        elif line.strip():
            start = begin
            break
    block = block[start - offset :]
    # A header behind a comment mark, as SNAP and NumPy write it. A spreadsheet's "#" column is none.
    commented = re.match(rb"[ \t]*[#%]+[ \t]*(?![,;|#%])", block)
    if commented:
        start, block, header = start + commented.end(), block[commented.end() :], None
    if separator is None:
        separator = _separator(path, block, is_header, narrowest, skip=bool(commented))
    # In a CSV file a line may well start with a hashtag: `table` tells comments from data there.
    dialect = Dialect(separator, b"#%" if separator == tokens.BLANKS else b"")
    sample, end = _sample(path, start, block, dialect)
    layout = Layout(dialect, start, [], comments)
    titles, has_header = _first_row(path, sample, is_header, header, narrowest)
    if commented and len(sample) > 1 and len(sample[0].cells) != _usual_width([r.cells for r in sample[1:]]):
        titles, has_header = 1, False  # only a remark
    elif titles:
        layout.notes.append(f"skipped the title {' '.join(sample[0].cells).strip()[:60]!r}")
    sample = sample[titles:]
    if has_header and sample:
        layout.names = sample.pop(0).cells
    layout.start = sample[0].offset if sample else end
    layout.sample = [row.cells for row in sample]
    if header is None and not has_header and sample:
        layout.doubtful = not any(map(is_number, sample[0].cells))
    return layout


def _names_columns(comment: str, is_header: IsHeader) -> bool:
    words = re.split(r"[\s,;|]+", comment.strip("#% \t"))
    return is_header(words) and is_header(words[:3]) and ":" not in comment


def _sample(path: Path, start: int, block: bytes, dialect: Dialect) -> tuple[list[_Row], int]:
    """The first rows, and where the block stops being well formed."""
    found, used, _ = rows.split(path, start, block, dialect)
    every = (_Row(start + int(found.rows[2, row]), found.cells(row)) for row in range(len(found)))
    kept = (row for row in every if not row.cells[0].startswith(("# ", "% ")))
    return list(islice(kept, SAMPLE_ROWS)), start + used


def _separator(path: Path, block: bytes, is_header: IsHeader, narrowest: int, skip: bool) -> int:
    """The first separator that cuts most lines, unless it is part of blank-separated numbers."""

    def cut(separator: int) -> list[list[str]]:
        return [row.cells for row in _sample(path, 0, block, Dialect(separator, b""))[0][skip:]]

    def cuts_most(table: list[list[str]]) -> bool:
        headed = any(len(row) > 1 and is_header(row) for row in table[:TITLE_ROWS])
        return headed or 2 * sum(len(row) > 1 for row in table) >= len(table) > 0

    is_csv = files.uncompressed_name(path).suffix.lower() == ".csv"
    blank = [row for row in cut(tokens.BLANKS) if row[0][:1] not in "#%"]
    data = blank[1:] or blank
    for separator in SEPARATORS:
        mark = chr(separator)
        if mark.encode() not in block or not cuts_most(table := cut(separator)):
            continue
        if separator == tokens.TAB:
            spaced = all(all(map(is_number, row)) for row in data) and all(map(all, table))
        else:
            inside = all(mark not in cell or is_number(cell) for row in data for cell in row[2:])
            spaced = inside and all(len(row) > 2 and mark not in row[0] + row[1] for row in data)
        if not (spaced and data) or (is_csv and separator != tokens.TAB and len(table[0]) > 2):
            return separator
    return ord(",") if is_csv and narrowest == 1 else tokens.BLANKS


def _first_row(
    path: Path, sample: list[_Row], is_header: IsHeader, header: bool | None, narrowest: int
) -> tuple[int, bool]:
    """How many rows are a title, and whether the next one is a header."""
    table = [row.cells for row in sample]
    if header is False or not table:
        return 0, False
    body = table[len(table) // 2 :]
    width, numbered = _usual_width(body), all(_mostly_numbers(_column(body, c)) for c in range(narrowest))
    for number, row in enumerate(table[:TITLE_ROWS]):
        over_numbers, recurs = _contrast(row, table[number + 1 :], narrowest)
        # Well-known names can be ids too, as in the edge `u v 3`.
        if is_header(row) and len(row) >= width * bool(number) and (over_numbers or not any(map(is_number, row))):
            if recurs and not (header or over_numbers):
                cause = "this could be a header or data: its names are ids below. Pass --header or --no-header"
                raise files.fault(path, sample[number].offset, cause)
            return number, True
        could_be_data = all(map(is_number, row[:narrowest])) if numbered else width < 3 or any(map(is_number, row))
        if could_be_data and sum(map(bool, row)) == width:
            break  # so nothing below it is a header
    titles = 0
    for row in table[: min(TITLE_ROWS, len(table) - 1)]:
        # A line that could be a broken edge is not taken for a title.
        lone = sum(map(bool, row)) < narrowest or (len(row) != width and numbered and narrowest > 1)
        if not lone or is_number(row[0]) or any(row[0] in other for other in table[titles + 1 :]):
            break
        titles += 1
    first = table[titles]
    if header or (first[0] == "" and first[1:] == [str(c) for c in range(len(first) - 1)]):  # as pandas numbers them
        return titles, True
    over_numbers, recurs = _contrast(first, table[titles + 1 :], narrowest)
    return titles, over_numbers and not recurs and not any(map(is_number, first))


def _contrast(row: list[str], below: list[list[str]], ids: int) -> tuple[bool, bool]:
    """Whether the row has text above a column of numbers, and whether its first cells are ids below."""
    below = [other for other in below if sorted(other) != sorted(row)]
    over_numbers = any(_mostly_numbers(_column(below, c)) for c, cell in enumerate(row) if not is_number(cell))
    return over_numbers, any(cell in other[:ids] for cell in row[:ids] for other in below if cell)


def _column(table: list[list[str]], column: int) -> list[str]:
    return [row[column] for row in table if column < len(row) and row[column]]


def _mostly_numbers(cells: list[str]) -> bool:
    return 10 * sum(map(is_number, cells)) >= 8 * len(cells) > 0


def _usual_width(table: list[list[str]]) -> int:
    return Counter(map(len, table)).most_common(1)[0][0] if table else 0
