"""Assignment files: a fragment a line in the order of the ids, as gpmetis writes, or `vertex,fragment` rows."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from grape.arrays import Array
from grape.errors import GrapeError
from grape.graph.vertex_map import VertexMap
from grape.loading.spellings import unguarded
from grape.loading.text import files
from grape.loading.text.layout import detect, plain_name
from grape.loading.text.table import table_rows
from grape.mpi.communicator import Communicator
from grape.options import MAX_FRAGMENTS

_NAMES = {"fragment", "part", "partition", "block"}


def read_assignment(path: Path, vertex_map: VertexMap, fragments: int | None, comm: Communicator) -> tuple[Array, int]:
    """The fragment of each vertex of this rank's share, and the number of fragments.

    Every rank reads through the file, a block at a time, and keeps what is about its own vertices.
    """
    mine = vertex_map.ranges.of(comm.rank)
    owners = np.full(len(mine), -1, np.int32)
    for rows, indices, column in _blocks(path, vertex_map, comm):
        given = rows.integers(rows.column(column), "fragment", 0, (fragments or MAX_FRAGMENTS) - 1)
        unknown = (indices < 0) | (indices >= len(vertex_map))
        rows.refuse(unknown, f"there is no such vertex among the graph's {len(vertex_map):,}")
        here = (indices >= mine.start) & (indices < mine.stop)
        places, given = indices[here] - mine.start, given[here]
        before = owners[places]
        owners[places] = given
        clashes = np.zeros(len(rows), np.bool_)
        clashes[here] = (owners[places] != given) | ((before >= 0) & (before != given))
        rows.refuse(clashes, "the vertex has two fragments")
    missing = np.flatnonzero(owners < 0) + mine.start
    everyone = comm.allgather((len(missing), vertex_map.ids.objects(missing[:1]), int(owners.max(initial=0))))
    if count := sum(count for count, _, _ in everyone):
        example = next(first[0] for _, first, _ in everyone if first)
        raise GrapeError(
            f"{path}: no fragment for {count:,} vertices, such as {example!r}. Is this the assignment of another graph?"
        )
    return owners, fragments or max(largest for _, _, largest in everyone) + 1


def _blocks(path: Path, vertex_map: VertexMap, comm: Communicator) -> Iterator[tuple[Any, Array, int]]:
    """Each block of rows, with their vertices' indices and the column that has their fragments."""
    parts = files.parts_of(path)
    layout = detect(parts[0], lambda cells: bool(_NAMES & set(map(plain_name, cells))), None, narrowest=1)
    has_pandas_index = layout.width == 3 and bool(layout.names) and (layout.names or "?")[0] == ""
    first = 1 if has_pandas_index else 0
    if layout.width - first > 2:
        raise files.fault(parts[0], layout.start, "expected a fragment, or a vertex and its fragment")
    named = [column for column, name in enumerate(layout.names or ()) if plain_name(name) in _NAMES]
    column = named[0] if named else max(layout.width - 1, 0)
    vertex_column, lines = first + 1 if column == first else first, 0
    for rows in table_rows(parts, layout, Communicator()):
        if layout.width > 1:
            yield rows, vertex_map.shared_indices_of(unguarded(rows.ids(vertex_column, "vertex")), comm), column
        else:
            yield rows, np.arange(lines, lines + len(rows)), column
        lines += len(rows)
