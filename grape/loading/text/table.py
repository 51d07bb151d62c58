"""The rows of a delimited table, checked against its layout. Graphs, queries and traces all come this way."""

import codecs
import re
from collections.abc import Iterator, Sequence
from typing import TypeVar

import numpy as np

from grape.errors import GrapeError
from grape.graph.cells import is_among
from grape.loading.text import tokens
from grape.loading.text.layout import Layout, is_number, plain_name
from grape.loading.text.rows import Rows, scan_rows
from grape.mpi.communicator import Communicator
from grape.places import Location

AnyRows = TypeVar("AnyRows", bound=Rows)
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum:?|\(\d+( rows?.*)?", re.IGNORECASE)


def table_rows(parts: list[Location], layout: Layout, comm: Communicator) -> Iterator[Rows]:
    """This rank's rows of data."""
    for rows in scan_rows(parts, layout.start, layout.dialect, comm):
        yield rows_of_data(rows, layout, opens_part=rows.path != parts[0] and rows.offset <= len(codecs.BOM_UTF8))


def rows_of_data(rows: AnyRows, layout: Layout, opens_part: bool = False, may_be_short: bool = False) -> AnyRows:
    """Without comments and repeats of the header. Between blanks, a short row does not show which field it lacks."""
    blanks, width = layout.dialect.separator == tokens.BLANKS, layout.width
    if not blanks:
        rows = _without_comments(rows)
    if layout.names:
        rows = _without_headers(rows, layout.names)
    if len(rows):
        _refuse_strays(rows, layout, opens_part)
    ragged = rows.widths != width if blanks and not may_be_short else rows.widths > width
    if ragged.any():
        row = int(ragged.argmax())
        model = "the header has" if layout.names else "other lines have"
        raise rows.fault(row, f"it has {rows.widths[row]} field(s) where {model} {width}. Correct or remove the line")
    return rows


def find_column(names: Sequence[str], wanted: str, where: object) -> int:
    """The column of this name, in any letter case, or of this number, counting from 1."""
    for spelling in (str, plain_name):
        found = [number for number, name in enumerate(names) if spelling(name) == spelling(wanted)]
        if len(found) > 1:
            raise GrapeError(f"{where}: several columns are named {wanted!r}. Rename all but one")
        if found:
            return found[0]
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return int(wanted) - 1
    listed = ", ".join(repr(name) for name in names if name) or f"numbered 1 to {len(names)}"
    raise GrapeError(f"{where}: no column {wanted!r}. The columns are {listed}")


def _refuse_strays(rows: Rows, layout: Layout, opens_part: bool) -> None:
    """A footer, or the header of a part that holds another table, could pass for a row with text ids."""
    first = rows.cells(0)
    label, *rest = rows.cells(len(rows) - 1)
    if opens_part and layout.names and not any(map(is_number, first)):
        numbers = any(map(layout.is_numeric, range(layout.width)))
        if numbers or plain_name(first[0]) in ("id", "name", "node", "vertex"):
            raise rows.fault(0, "this part has another header than the first. Name one file, or make them agree")
    if _TOTAL.fullmatch(label) and (layout.is_numeric(0) or rest[:1] in ([""], ["-"], [label])):
        raise rows.fault(len(rows) - 1, "this looks like a total, and not data. Remove the line")


def _without_comments(rows: AnyRows) -> AnyRows:
    """A line of a CSV file that starts with # or % is data if it has the form of a row with a hashtag."""
    begins, ends = rows.column(0).T
    marked = (begins < ends) & np.isin(rows.data[begins], list(b"#%")) & (rows.data[begins - 1] != tokens.QUOTE)
    if not marked.any():
        return rows
    after = rows.data[begins + 1]
    comment = marked & ((rows.widths == 1) | (after == tokens.SPACE) | (after == rows.data[begins]))
    for row in np.flatnonzero(marked & ~comment & (after >= ord("0")) & (after <= ord("9"))).tolist():
        first, second = rows.cells(row)[:2]
        comment[row] = bool(re.fullmatch(r"\d+", first[1:]) and second.isdecimal())  # an edge commented out
    return rows.where(~comment)


def _without_headers(rows: AnyRows, names: list[str]) -> AnyRows:
    """Part files, and files joined end to end, repeat their header."""
    named = [column for column, name in enumerate(names) if name][:2]
    spans = rows.column(named[0])
    folded = [name.lower() for name in names]
    initials = [spelled.encode()[0] for name in names if name for spelled in (name.lower(), name.upper())]
    suspects = np.flatnonzero(np.isin(rows.data[spans[:, 0]], initials))
    if not len(suspects) or any(name.isdecimal() for name in names):
        return rows
    import pyarrow.compute as pc

    for column in named:
        cells = pc.utf8_lower(rows.text(rows.column(column)[suspects]))
        suspects = suspects[is_among(cells, folded)]
    keep = np.ones(len(rows), np.bool_)
    for row in suspects.tolist():
        spelled = [cell.lower() for cell in rows.cells(row)]
        keep[row] = spelled != folded
        if keep[row] and len(named) > 1 and sorted(spelled) == sorted(folded):
            raise rows.fault(row, "a second header, with the columns in another order. Make them agree")
    return rows.where(keep)
