"""Vertex files: an id a line, and further columns as the vertices' data."""

from pathlib import Path

from grape.reading import files
from grape.reading.columnar import parquet_vertices
from grape.reading.layout import detect
from grape.reading.names import names_vertices, vertex_id_column
from grape.reading.source import Batches, Source, VertexBatch
from grape.reading.table import table_rows
from grape.transport.communicator import Communicator


def read_vertices(path: Path, source: Source, comm: Communicator) -> Batches:
    """Without a header the second column is `label`, and later ones are `column3`, `column4`, ..."""
    parts, notes = files.parts_of(path), source.notes
    if parts[0].suffix.lower() == ".parquet":
        notes.append(f"vertices from {path}")
        yield from parquet_vertices(parts, comm)
        return
    layout = detect(parts[0], names_vertices, None, narrowest=1)
    if layout.names and not names_vertices(layout.names):
        notes.append(f"took {' '.join(layout.names)!r} in {path} for a header")
    source.doubtful_vertex = (path, layout.sample[0][0]) if layout.doubtful and len(layout.sample) > 1 else None
    names = layout.names or ["id", "label", *(f"column{c + 1}" for c in range(2, layout.width))][: layout.width]
    first = vertex_id_column(names)
    columns = {name: column for column, name in enumerate(names) if name and column != first}
    notes.append(f"vertices from {path}" + (f", with {', '.join(columns)}" if columns else ""))
    for rows in table_rows(parts, layout, comm):
        yield VertexBatch(rows.ids(first, "id"), {name: rows.text(rows.column(c)) for name, c in columns.items()})
