"""Assignment files: a fragment a line in the order of the ids, as gpmetis writes, or `vertex,fragment` rows."""

from pathlib import Path

import numpy as np

from grape.arrays import Array
from grape.errors import GrapeError
from grape.fragments.ids import VertexIds
from grape.options import MAX_FRAGMENTS
from grape.reading import files
from grape.reading.layout import detect, plain_name
from grape.reading.table import table_rows
from grape.transport.communicator import Communicator

_NAMES = {"fragment", "part", "partition", "block"}


def read_assignment(path: Path, ids: VertexIds, fragments: int | None) -> tuple[Array, int]:
    """Each vertex's fragment, and the number of fragments. Every rank reads all of the file."""
    parts = files.parts_of(path)
    layout = detect(parts[0], lambda cells: bool(_NAMES & set(map(plain_name, cells))), None, narrowest=1)
    first = int(layout.width == 3 and (layout.names or "?")[0] == "")  # past pandas' index
    if layout.width - first > 2:
        raise files.fault(parts[0], layout.start, "expected a fragment, or a vertex and its fragment")
    named = [column for column, name in enumerate(layout.names or ()) if plain_name(name) in _NAMES]
    column = named[0] if named else max(layout.width - 1, 0)
    owner = np.full(len(ids), -1, np.int32)
    hint = ". If it was escaped with ', write the file with --exact-ids" * ids.are_text
    blocks = list(table_rows(parts, layout, Communicator()))
    if layout.width > 1:
        places = ids.find_all([rows.ids(first + (column == first), "vertex") for rows in blocks])
    else:
        starts = np.cumsum([0, *map(len, blocks)])
        places = list(map(np.arange, starts, starts[1:]))
    for rows, at in zip(blocks, places, strict=True):
        given = rows.integers(rows.column(column), "fragment", 0, (fragments or MAX_FRAGMENTS) - 1)
        rows.refuse((at < 0) | (at >= len(ids)), f"there is no such vertex among the graph's {len(ids):,}{hint}")
        before, owner[at] = owner[at], given
        rows.refuse((owner[at] != given) | ((before >= 0) & (before != given)), "the vertex has two fragments")
    if owner.min() < 0:
        missing = f"{np.count_nonzero(owner < 0):,} vertices, such as {ids[int(owner.argmin())]!r}"
        raise GrapeError(f"{path}: no fragment for {missing}. Is this the assignment of another graph?")
    return owner, fragments or int(owner.max()) + 1
