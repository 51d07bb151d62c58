"""Lists of vertices: an id a row, and further columns as the vertices' data."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

from grape.errors import GrapeError
from grape.graph.cells import Ids, as_text, mask_of, text_of
from grape.loading import columnar
from grape.loading.blocks import TextBlock
from grape.loading.describing.names import (
    distinct_names,
    is_ignored,
    names_vertices,
    stated_kind,
    suggested_kind,
    vertex_id_column,
)
from grape.loading.description import Block, Description
from grape.loading.formats import format_of
from grape.loading.source import Source, VertexBatch
from grape.loading.spellings import as_meant, unguarded
from grape.loading.text import files
from grape.loading.text.layout import detect
from grape.loading.text.numbers import NumberColumn
from grape.loading.text.table import find_column, table_rows
from grape.mpi.communicator import Communicator
from grape.places import Location, path_of

_RESULT_IDS = "vertex"  # the first column of a result


def add_vertices(
    source: Source, vertices: Any, edges: Description | None, column: str | None, comm: Communicator
) -> None:
    """Put the vertices of a file or a table before the source's batches. `column` has their ids, if the user said."""
    if source.nodes is not None:
        raise GrapeError(f"{source.name}: its nodes are Python objects. Add further ones to the graph itself")
    listed = _opened(source, vertices, column, comm)
    data = ", ".join(listed.data_columns)
    source.notes.append(f"vertices from {listed.where}, with {data}" if data else f"vertices from {listed.where}")
    if data and column is None:
        source.guessed_vertex_column = listed.where
    source.batches = chain(listed.batches(edges), source.batches)


def listed_ids(vertices: Any) -> tuple[list[Any], bool]:
    """All ids of a file or a table, as one process reads them, and whether the first may be a header instead."""
    source = Source("the list of vertices", "list", iter(()), False, False)
    listed = _opened(source, vertices, None, Communicator())
    ids = [vertex for batch in listed.batches(None) for vertex in batch.ids.tolist()]
    if len(ids) == 1 and listed.first_row:  # all ids stand in one line
        return listed.first_row, False
    return ids, source.doubtful_vertex is not None


def _opened(source: Source, vertices: Any, column: str | None, comm: Communicator) -> "_VertexList":
    if columnar.is_table(vertices):
        return _typed(source, columnar.TableInMemory(columnar.as_arrow(vertices), "the vertex table"), column, comm)
    if not isinstance(vertices, str | os.PathLike):
        raise GrapeError(f"cannot read vertices from a {type(vertices).__name__}. Pass a path or a table")
    path = path_of(vertices)
    if files.is_delta_table(path) or format_of(files.parts_of(path)[0]) == "parquet":
        from grape.loading.readers.parquet import ParquetFiles

        return _typed(source, ParquetFiles(path, comm), column, comm)
    return _text(source, path, files.parts_of(path), column, comm)


@dataclass
class _VertexList:
    where: str
    names: list[str]
    id_column: int
    blocks: Iterable[Block]
    is_result: bool = False  # one of our own in CSV, whose text is guarded against formulas
    first_row: list[str] | None = None  # of text without a header

    @property
    def data_columns(self) -> dict[str, int]:
        names = unguarded(text_of(self.names)).to_pylist() if self.is_result else self.names
        named = enumerate(distinct_names(names))
        return {name: column for column, name in named if name and column != self.id_column and not is_ignored(name)}

    def batches(self, edges: Description | None) -> Iterator[VertexBatch]:
        """The ids are read as those of the edges are."""
        columns = self.data_columns
        for block in self.blocks:
            ids, cells = block.ids(self.id_column, "id"), {name: block.cells(at) for name, at in columns.items()}
            if self.is_result:
                ids, cells = unguarded(ids), {name: unguarded(text) for name, text in cells.items()}
            if edges is not None:
                ids = as_meant(ids, edges.untyped_ids)
                ids = self._with_kinds(block, ids, edges.prefixes) if edges.bipartite else ids
            yield VertexBatch(ids, cells)

    def _with_kinds(self, block: Block, ids: Ids, prefixes: tuple[str, str]) -> Ids:
        """In a bipartite graph an id starts with its kind, or else its column's name says which that is."""
        import pyarrow.compute as pc

        text, name = as_text(ids), self.names[self.id_column]
        has_kind = mask_of(pc.starts_with(text, prefixes[0])) | mask_of(pc.starts_with(text, prefixes[1]))
        if has_kind.all():
            return text
        if (prefix := f"{stated_kind(name) or suggested_kind(name)}:") in prefixes:
            return as_text(text, prefix)
        fix = "Start it with {!r} or {!r}, or pass --no-bipartite".format(*prefixes)
        raise block.fault(
            int(has_kind.argmin()), f"the graph has two kinds of vertex, and this id is of neither. {fix}"
        )


def _typed(source: Source, table: columnar.TypedTable, flagged: str | None, comm: Communicator) -> _VertexList:
    sample = columnar.sample_of(table)
    if not sample.columns:
        raise GrapeError(f"{table.name}: it has no column of ids")
    id_column = vertex_id_column(sample.names)
    if flagged is not None:
        id_column = find_column(sample.names, flagged, table.name)
    elif not names_vertices(sample.names):
        # A frame keeps its ids in its index, unless that has only the numbers of the rows that were kept.
        keys = (at for at, c in enumerate(sample.columns) if c.is_index and (c.name or not c.is_numeric))
        id_column = next(keys, id_column)
    source.text_ids |= columnar.is_text_type(table.schema[id_column].type)
    return _VertexList(table.name, sample.names, id_column, columnar.blocks_of(table, range(len(sample.columns)), comm))


def _text(
    source: Source, path: Location, parts: list[Location], flagged: str | None, comm: Communicator
) -> _VertexList:
    """Without a header the second column is `label`, and later ones are `column3`, `column4`, ..."""

    def is_header(cells: list[str]) -> bool:
        if flagged is None or flagged.isdecimal():
            return names_vertices(cells)
        return flagged.casefold() in map(str.casefold, cells)

    layout = detect(parts[0], is_header, None, narrowest=1)
    if layout.names and not is_header(layout.names):
        source.notes.append(f"took {' '.join(layout.names)!r} in {path} for a header")
    names = layout.names or ["id", "label", *(f"column{c + 1}" for c in range(2, layout.width))][: layout.width]
    id_column = vertex_id_column(names) if flagged is None else find_column(names, flagged, path)
    if layout.may_be_headed and len(layout.sample) > 1 and flagged is None:
        source.doubtful_vertex = path, layout.sample[0][0]
    blocks = (TextBlock(rows, NumberColumn("value")) for rows in table_rows(parts, layout, comm))
    first_row = None if layout.names else next(iter(layout.sample), None)
    return _VertexList(str(path), names, id_column, blocks, names[:1] == [_RESULT_IDS], first_row)
