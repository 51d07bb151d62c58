"""Deciding from its first lines how a table is laid out: separator, title, header, first row of data.

Every rank decides from the same bytes, so all agree.
"""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice, takewhile
from typing import NamedTuple

from grape.errors import GrapeError
from grape.loading.text import files, rows, tokens
from grape.loading.text.files import Line
from grape.loading.text.numbers import SPACERS
from grape.loading.text.rows import Dialect
from grape.places import Location

SAMPLE_ROWS = 200
NAME_LENGTH = 100  # how much of a column's name is searched for a meaning
TITLE_ROWS = 20  # how far down a header is looked for
SEPARATORS = {tokens.TAB: "tabs", ord(";"): "semicolons", ord("|"): "bars", ord(","): "commas"}
_DIGITS = rf"(\d+|\d{{1,3}}([{SPACERS}]\d{{3}})+)"
_NUMBER = re.compile(rf"[-+\u2212]?({_DIGITS}([.,]\d+)*[.,]?|[.,]\d+)([eE][-+]?\d+)?|[{{].*")

_RULE = re.compile(r":?[-=][-=+]{2,}:?|")  # under a header, as databases and Markdown print it

IsHeader = Callable[[list[str]], bool]


class _Row(NamedTuple):
    offset: int
    cells: list[str]
    fields: int  # with the empty ones at its end
    quoted: bool  # its first field


@dataclass
class Layout:
    dialect: Dialect
    start: int  # the offset of the first row of data
    sample: list[list[str]]  # the first rows of data
    width: int
    comments: list[Line]  # those above the table
    names: list[str] | None = None
    may_be_headed: bool = False  # the first row is taken for data, but it is all text and might be a header
    notes: list[str] = field(default_factory=list)

    def column(self, number: int) -> list[str]:
        return column_of(self.sample, number)

    def is_numeric(self, column: int) -> bool:
        cells = _filled(self.sample, column)
        return 2 * sum(map(is_number, cells)) >= len(cells) > 0


def column_of(table: list[list[str]], number: int) -> list[str]:
    """One cell for each row, which is empty where the row is too short."""
    return [row[number] if number < len(row) else "" for row in table]


def is_number(cell: str) -> bool:
    """Whether it is a number in any of the ways that people write one, or NetworkX's dictionary of them."""
    return _NUMBER.fullmatch(cell) is not None


@lru_cache(maxsize=1 << 16)
def plain_name(name: str) -> str:
    """A column's name without its case, punctuation, unit and type."""
    name = re.sub(r"^.*:(?=(START_|END_)?ID\b)", "", name[:NAME_LENGTH])  # Neo4j's `shop:START_ID`
    name = re.sub(r"(?<=.)([(\[].*|:(byte|short|int|long|float|double)$)", "", name)
    return re.sub(r"[\W_]+", "", name).casefold()


def detect(
    path: Location, is_header: IsHeader, header: bool | None, narrowest: int = 2, mark: str | None = None
) -> Layout:
    """The layout of a file whose rows have at least `narrowest` fields.

    `is_header` knows the well-known names, and `header` and the separator's `mark` are what the user said, if anything.
    """
    return detect_in(path, *files.head(path), is_header, header, narrowest, mark)


def detect_in(
    path: Location,
    offset: int,
    block: bytes,
    is_header: IsHeader,
    header: bool | None,
    narrowest: int,
    mark: str | None,
) -> Layout:
    """As `detect`, from the first lines, which start at `offset`."""
    start, comments, separator = offset + len(block), [], None
    for line in files.lines_of(offset, block):
        if re.fullmatch(r"sep=[;,|\t]", line.text):  # Excel's hint
            separator = ord(line.text[-1])
        elif line.text.lstrip().startswith(("#", "%")):
            comments.append(line._replace(text=line.text.strip()))
        elif line.text.strip():
            start = line.offset
            break
    if mark is not None:
        separator = tokens.separator_of(mark)
    elif separator is None:
        separator = _separator(path, block[start - offset :] or block, is_header, narrowest)
    # In a CSV file a line may well start with a hashtag: `table` tells comments from data there.
    dialect = Dialect(separator, b"#%" if separator == tokens.BLANKS else b"")
    sample, end = _sample(path, start, block[start - offset :], dialect)
    for comment in list(takewhile(_looks_like_a_row(separator, sample, is_header), reversed(comments))):
        start = comment.offset
        comments.pop()
    if not sample or start < sample[0].offset:
        sample, end = _sample(path, start, block[start - offset :], dialect)
    titles, names = _heading(path, sample, is_header, header, narrowest)
    notes = [f"skipped the title {' '.join(sample[0].cells).strip()[:60]!r}"] if titles else []
    body = sample[titles + 1 :] if names else sample[titles:]
    if names and body and all(_RULE.fullmatch(cell) for cell in body[0].cells):
        body = body[1:]
    # A column that is empty in most rows is one still, if the rows have room for it.
    width = min(_usual([row.fields for row in body]), max((len(row.cells) for row in body), default=0))
    if not names and header is not False:
        names = _commented_names(path, comments, separator, width, is_header, header)
    table = [row.cells for row in body]
    return Layout(
        dialect=dialect,
        start=body[0].offset if body else end,
        sample=table,
        width=len(names) if names else width,
        comments=comments,
        names=names,
        may_be_headed=header is None and not names and bool(table) and not any(map(is_number, table[0])),
        notes=notes,
    )


def _looks_like_a_row(separator: int, below: list[_Row], is_header: IsHeader) -> Callable[[Line], bool]:
    """Tells whether a marked line above a table is its header or an edge, as `#,from,to` and `#python,#java` are."""
    is_headed = bool(below) and is_header(below[0].cells)
    width, is_numbered = _usual([row.fields for row in below]), _mostly_numbers([row.cells[0] for row in below])

    def is_row(comment: Line) -> bool:
        cells = comment.text.split(chr(separator))
        if separator == tokens.BLANKS or len(cells) < 2 or re.match(r"[#%]([ #%]|\d+\W\d)", comment.text):
            return False
        return not below or (len(cells) == width and not is_headed and not (is_numbered and any(map(is_number, cells))))

    return is_row


def _commented_names(
    path: Location, comments: list[Line], separator: int, width: int, is_header: IsHeader, header: bool | None
) -> list[str] | None:
    """A header behind a comment mark, as SNAP and NumPy write it."""
    for comment in reversed(comments[-TITLE_ROWS:]):
        text = comment.text.lstrip("#% \t")
        cells = [cell.strip() for cell in text.split(None if separator == tokens.BLANKS else chr(separator))]
        if len(cells) != width or ":" in text or any(is_number(cell) or not plain_name(cell) for cell in cells):
            continue
        if is_header(cells[:2]) or (is_header(cells) and (header or separator != tokens.BLANKS)):
            return cells
        if is_header(cells):
            raise files.fault(path, comment.offset, "this could be a header or a remark. Pass --header or --no-header")
    return None


def _sample(path: Location, start: int, block: bytes, dialect: Dialect) -> tuple[list[_Row], int]:
    """The first rows, and where the block stops being well formed."""
    found, used, _ = rows.split(path, start, block, dialect)
    mark = bytes([dialect.separator])
    padding = re.compile(b'(?:[ "]|%s)*' % re.escape(mark))

    def row_at(row: int) -> _Row:
        first, width, offset = int(found.first_spans[row]), int(found.widths[row]), int(found.begins[row])
        rest = padding.match(block, int(found.spans[first + width - 1, 1]))
        empty = rest[0].count(mark) if rest else 0
        return _Row(start + offset, found.cells(row), width + empty, block.startswith(b'"', offset))

    every = map(row_at, range(len(found)))
    kept = (row for row in every if row.quoted or not row.cells[0].startswith(("# ", "% ")))
    return list(islice(kept, SAMPLE_ROWS)), start + used


def _separator(path: Location, block: bytes, is_header: IsHeader, narrowest: int) -> int:
    """The separator that gives a well-known header. Else the one that cuts most lines, and those most evenly."""

    def cut(separator: int) -> list[_Row]:
        return _sample(path, 0, block, Dialect(separator, b""))[0]

    is_csv = files.uncompressed_name(path).suffix.lower() == ".csv"
    by_blanks = [row for row in cut(tokens.BLANKS) if row.cells[0][:1] not in "#%"]
    samples = {separator: cut(separator) for separator in SEPARATORS if separator in block}
    samples = {
        separator: sample
        for separator, sample in samples.items()
        if _may_separate(separator, sample, [row.cells for row in by_blanks], is_header, is_csv)
    }
    if not samples:
        return ord(",") if is_csv and narrowest == 1 else tokens.BLANKS
    marks = set(map(chr, samples))
    for number in range(TITLE_ROWS):
        for separator, sample in (*samples.items(), (tokens.BLANKS, by_blanks)):
            if _heads(sample[number:], is_header) and marks.isdisjoint("".join(sample[number].cells)):
                return separator
    first, *others = samples
    if first == tokens.TAB or block.startswith(b'"') or b'%c"' % first in block:  # tabs and quotes are no accident
        return first
    cells = [cell for row in samples[first] for cell in row.cells]
    rivals = [first, *(other for other in others if not all(_may_hold(cell, chr(other)) for cell in cells))]
    evenness = {rival: max(Counter(row.fields for row in samples[rival]).values()) for rival in rivals}
    best = [rival for rival in rivals if evenness[rival] == max(evenness.values())]
    if len(best) > 1:
        raise GrapeError(
            f"{path}: the fields could be separated by {' or by '.join(SEPARATORS[rival] for rival in best)}. "
            f"Pass --separator for a graph, or else start the file with a line such as sep={chr(best[-1])}"
        )
    return best[0]


def _may_separate(
    separator: int, sample: list[_Row], by_blanks: list[list[str]], is_header: IsHeader, is_csv: bool
) -> bool:
    """Whether it cuts a header or most lines, and is not just a part of numbers that blanks separate."""
    table = [row.cells for row in sample]
    is_headed = any(len(row) > 1 and is_header(row) for row in table[:TITLE_ROWS])
    if not (is_headed or 2 * sum(len(row) > 1 for row in table) >= len(table) > 0):
        return False
    if not by_blanks:
        return True
    if separator == tokens.TAB:
        return not _tabs_are_blanks(sample, by_blanks)
    return not _is_only_in_numbers(chr(separator), by_blanks[1:] or by_blanks) or (is_csv and len(table[0]) > 2)


def _heads(sample: list[_Row], is_header: IsHeader) -> bool:
    """Whether the first row has well-known names, and as many as the others have fields."""
    return (
        len(sample) > 1
        and sample[0].fields == _usual([row.fields for row in sample[1:]]) > 1
        and is_header(sample[0].cells)
    )


def _may_hold(cell: str, mark: str) -> bool:
    """Whether the mark is in the cell only as it is in one value, such as `Smith, Ann` or `1,5 km`."""
    return is_number(cell) or mark not in re.sub(r"\d,\d", "", cell, count=1).replace(f"{mark} ", "")


def _tabs_are_blanks(by_tabs: list[_Row], by_blanks: list[list[str]]) -> bool:
    """Whether tabs only space numbers out, or line up columns, so that spaces separate fields too."""
    table = [row.cells for row in by_tabs]
    is_even = len({len(row) for row in by_blanks}) == 1
    if not is_even and len({row.fields for row in by_tabs}) == 1 and table == by_blanks:
        return False  # some rows end in an empty field
    only_numbers = all(is_number(cell) for row in by_blanks[1:] or by_blanks for cell in row) and all(map(all, table))
    has_runs_of_tabs = any(row[0] and row[1:2] == [""] for row in table)
    return only_numbers or (is_even and has_runs_of_tabs and [[*filter(None, row)] for row in table] == by_blanks)


def _is_only_in_numbers(mark: str, by_blanks: list[list[str]]) -> bool:
    """Whether the mark is only ever a decimal one after two ids, as in `1 2 1,5`."""
    in_numbers = all(mark not in cell or is_number(cell) for row in by_blanks for cell in row[2:])
    return in_numbers and all(len(row) > 2 and mark not in row[0] + row[1] for row in by_blanks)


def _heading(
    path: Location, sample: list[_Row], is_header: IsHeader, header: bool | None, narrowest: int
) -> tuple[int, list[str] | None]:
    """How many rows are a title, and the next one if it is a header."""
    table = [row.cells for row in sample]
    if not table:
        return 0, None
    body = table[len(table) // 2 :]
    width = _usual([len(row) for row in body])
    numbered = all(_mostly_numbers(_filled(body, column)) for column in range(narrowest))  # the ids are numbers
    if header is not False:
        if _has_row_names(sample, width):
            return 0, ["", *table[0]]
        known = _known_header(path, sample, is_header, header, narrowest, width, numbered)
        if known is not None:
            return known, table[known]
    titles = 0
    for row in table[: min(TITLE_ROWS, len(table) - 1)]:
        # A line that could be a broken edge is not taken for a title.
        lone = sum(map(bool, row)) < narrowest or (len(row) != width and numbered and narrowest > 1)
        if not lone or is_number(row[0]) or any(row[0] in other for other in table[titles + 1 :]):
            break
        titles += 1
    first = table[titles]
    if header is None:
        over_numbers, recurs = _contrast(first, table[titles + 1 :], narrowest)
        by_pandas = first[0] == "" and first[1:] == [str(c) for c in range(len(first) - 1)]
        side = [row[0] for row in table[titles + 1 :]]
        over_matrix = len(side) > 2 and first[1 : len(side) + 1] == side and not is_number(first[0])
        header = by_pandas or over_matrix or (over_numbers and not recurs and not any(map(is_number, first)))
    return titles, first if header else None


def _has_row_names(sample: list[_Row], width: int) -> bool:
    """R's write.table starts each row with its quoted number, and gives that column no name."""
    head, *body = sample
    named = head.quoted and len(head.cells) == width - 1 and not any(map(is_number, head.cells))
    return named and bool(body) and all(row.quoted and row.cells[0].isdecimal() for row in body)


def _known_header(
    path: Location, sample: list[_Row], is_header: IsHeader, header: bool | None, ids: int, width: int, numbered: bool
) -> int | None:
    """The row with well-known names, unless these are ids, as in the edges `u v 3` and `v1 v2`."""
    table, below_data = [row.cells for row in sample], False
    for number, row in enumerate(table[:TITLE_ROWS]):
        below = table[number + 1 :]
        over_numbers, recurs = _contrast(row, below, ids)
        is_wide_enough = number == 0 or len(row) >= width
        named = is_header(row) and is_wide_enough and (over_numbers or not any(map(is_number, row)))
        if named and not below and not header and ids > 1:  # a whole file that is `u v` is an edge
            named = max(map(len, row)) > 2
        if named and below and not (header or over_numbers):  # `v1 v2` above `v3 v4` is an edge
            named = [re.sub(r"\d+", "0", cell) for cell in row] != [re.sub(r"\d+", "0", cell) for cell in below[0]]
        if named and below_data:  # a title can look like an edge, but its words are not ids
            above_recur = any(_contrast(table[at], table[at + 1 :], ids).recurs for at in range(number))
            named = header or not (above_recur or recurs or numbered or len(row[0]) <= 2)
        if named:
            if recurs and ids > 1 and not (header or over_numbers):
                cause = "this could be a header or data: its names are ids below. Pass --header or --no-header"
                raise files.fault(path, sample[number].offset, cause)
            return number
        could_be_data = all(map(is_number, row[:ids])) if numbered else width < 3 or any(map(is_number, row))
        below_data |= could_be_data and sum(map(bool, row)) == width
        if below_data and (numbered or ids == 1):
            break
    return None


class _Contrast(NamedTuple):
    over_numbers: bool  # the row has text above a column of numbers, as a header does
    recurs: bool  # its first cells are ids below, as an edge's are


def _contrast(row: list[str], below: list[list[str]], ids: int) -> _Contrast:
    below = [other for other in below if sorted(other) != sorted(row)]
    over_numbers = any(_mostly_numbers(_filled(below, c)) for c, cell in enumerate(row) if not is_number(cell))
    return _Contrast(over_numbers, any(cell in other[:ids] for cell in row[:ids] for other in below if cell))


def _filled(table: list[list[str]], column: int) -> list[str]:
    return [row[column] for row in table if column < len(row) and row[column]]


def _mostly_numbers(cells: list[str]) -> bool:
    return 10 * sum(map(is_number, cells)) >= 8 * len(cells) > 0


def _usual(widths: list[int]) -> int:
    return Counter(widths).most_common(1)[0][0] if widths else 0
