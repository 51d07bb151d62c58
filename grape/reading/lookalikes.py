"""Files and rows that would pass for edges, and mean something else."""

import re
from pathlib import Path

import numpy as np

from grape.reading import files
from grape.reading.layout import SAMPLE_ROWS, Layout, is_number
from grape.reading.rows import Rows
from grape.reading.source import Ids, numbers_of

_NO_ID = r"(?i)^(#?n/?a|nan|null|none|\\N|-+|-[-+]+|=+|(grand )?totals?:?)$"
_ARROW = re.compile(r"<?[-=]+>|--|\N{RIGHTWARDS ARROW}")
_FIX = "Write one edge a line, as its two ids"


def refuse_other_layouts(path: Path, layout: Layout) -> None:
    if _is_matrix(layout):
        raise files.fault(
            path, layout.start, f"this looks like an adjacency matrix. {_FIX}, or save it as Matrix Market"
        )
    if files.uncompressed_name(path).suffix.lower() == ".adjlist":
        raise files.fault(path, layout.start, f"adjacency lists are not read. {_FIX}")
    if not layout.names and all(row[0][:1] in ("(", "[") and row[0][1:].isdecimal() for row in layout.sample):
        raise files.fault(path, layout.start, f"the brackets would become part of the ids. {_FIX}")


def has_arrows(layout: Layout) -> bool:
    """As in `1 -> 2`."""
    return not layout.names and layout.width > 2 and all(map(_ARROW.fullmatch, layout.cells(1)))


def has_numbers_for_ids(layout: Layout, columns: tuple[int, int]) -> bool:
    cells = [cell for column in columns for cell in layout.cells(column) if not re.match(_NO_ID, cell)]
    return bool(cells) and all(map(is_number, cells))


def refuse_missing_ids(rows: Rows, ids: Ids, role: str) -> None:
    """Among numbers, a mark such as NA is no vertex. It would join all the rows that have it."""
    if not isinstance(ids, np.ndarray):
        import pyarrow.compute as pc

        marked = numbers_of(pc.match_substring_regex(ids, _NO_ID).cast("uint8"))
        rows.refuse(marked, f"the {role} is missing, or this is no edge. Correct or remove the line")


def _is_matrix(layout: Layout) -> bool:
    """Square, with zeros down the diagonal, perhaps with the same labels along the top and the side."""
    head, *body = [layout.names, *layout.sample] if layout.names else layout.sample
    labelled = head[1 : len(body) + 1] == [row[0] for row in body] and not all(map(is_number, head))
    rows = [row[1:] for row in body] if labelled else [] if layout.names else layout.sample
    side = layout.width - labelled
    square = side >= 4 - labelled and (len(rows) == side or side >= len(rows) >= SAMPLE_ROWS - 1)
    return square and all(re.fullmatch(r"0([.,]0*)?(e\+0+)?", "".join(row[at:][:1])) for at, row in enumerate(rows))
