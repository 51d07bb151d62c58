"""Lists of vertices: an id a row, and further columns as the vertices' data."""

import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from grape.errors import GrapeError
from grape.reading import columnar, files
from grape.reading.blocks import TextBlock
from grape.reading.describing.names import distinct_names, is_ignored, names_vertices, stated_kind, vertex_id_column
from grape.reading.describing.signatures import refuse_if_no_graph
from grape.reading.description import Block
from grape.reading.layout import detect
from grape.reading.numbers import NumberColumn
from grape.reading.source import Source, VertexBatch, as_text
from grape.reading.table import table_rows
from grape.transport.communicator import Communicator


def add_vertices(source: Source, vertices: Any, prefixes: Sequence[str], comm: Communicator) -> None:
    """Put the vertices of a file or a table before the source's batches. `prefixes` are a bipartite graph's."""
    if source.nodes is not None:
        raise GrapeError(f"{source.name}: its nodes are Python objects. Add further ones to the graph itself")
    if columnar.is_table(vertices):
        _add_typed(source, columnar.TableInMemory(columnar.as_arrow(vertices), "the vertex table"), prefixes, comm)
    elif isinstance(vertices, str | os.PathLike):
        path = Path(vertices)
        parts = files.parts_of(path)
        start = files.first_bytes(parts[0], 1024)
        refuse_if_no_graph(parts[0], start)
        if start.startswith(b"PAR1"):
            from grape.reading.readers.parquet import ParquetFiles

            _add_typed(source, ParquetFiles(path), prefixes, comm)
        else:
            _add_text(source, path, parts, prefixes, comm)
    else:
        raise GrapeError(f"cannot read vertices from a {type(vertices).__name__}. Pass a path or a table")


def _add_typed(source: Source, table: columnar.TypedTable, prefixes: Sequence[str], comm: Communicator) -> None:
    sample = columnar.sample_of(table)
    if not sample.columns:
        raise GrapeError(f"{table.name}: it has no column of ids")
    id_column = vertex_id_column(sample.names)
    if not names_vertices(sample.names):
        # A frame keeps its ids in its index, unless that has only the numbers of the rows that were kept.
        keys = (at for at, c in enumerate(sample.columns) if c.is_index and (c.name or not c.is_numeric))
        id_column = next(keys, id_column)
    source.text_ids |= columnar.is_text_type(table.schema[id_column].type)
    blocks = columnar.blocks_of(table, range(len(sample.columns)), comm)
    _add(source, table.name, sample.names, id_column, blocks, prefixes)


def _add_text(source: Source, path: Path, parts: list[Path], prefixes: Sequence[str], comm: Communicator) -> None:
    """Without a header the second column is `label`, and later ones are `column3`, `column4`, ..."""
    layout = detect(parts[0], names_vertices, None, narrowest=1)
    if layout.names and not names_vertices(layout.names):
        source.notes.append(f"took {' '.join(layout.names)!r} in {path} for a header")
    if layout.may_be_headed and len(layout.sample) > 1:
        source.doubtful_vertex = path, layout.sample[0][0]
    names = layout.names or ["id", "label", *(f"column{c + 1}" for c in range(2, layout.width))][: layout.width]
    blocks = (TextBlock(rows, NumberColumn("value")) for rows in table_rows(parts, layout, comm))
    _add(source, str(path), names, vertex_id_column(names), blocks, prefixes)


def _add(
    source: Source, where: str, names: list[str], id_column: int, blocks: Iterable[Block], prefixes: Sequence[str]
) -> None:
    spelled = distinct_names(names)
    kept = [column for column, name in enumerate(names) if name and column != id_column and not is_ignored(name)]
    columns = {spelled[column]: column for column in kept}
    source.notes.append(f"vertices from {where}, with {', '.join(columns)}" if columns else f"vertices from {where}")
    prefix = f"{stated_kind(names[id_column])}:" if names else None

    def batches() -> Iterator[VertexBatch]:
        for block in blocks:
            ids = block.ids(id_column, "id")
            if prefix is not None and prefix in prefixes:
                ids = as_text(ids, prefix)
            yield VertexBatch(ids, {name: block.cells(column) for name, column in columns.items()})

    source.batches = chain(batches(), source.batches)
