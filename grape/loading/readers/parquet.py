"""Parquet: one file, a folder of parts, or Hive's folders, whose names such as `day=mon` are further columns."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from grape.errors import GrapeError
from grape.graph.cells import arrow, text_of
from grape.loading.columnar import BATCH_ROWS, Piece, describe_edges, is_text_type, range_indexes
from grape.loading.describing.names import distinct_names
from grape.loading.description import Description
from grape.loading.options import ReadOptions
from grape.loading.text import files
from grape.loading.text.layout import SAMPLE_ROWS
from grape.mpi.communicator import Communicator

_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


def describe(path: Path, options: ReadOptions, comm: Communicator) -> Description:
    return describe_edges(ParquetFiles(path), options)


@dataclass
class _Part:
    path: Path
    schema: Any
    group_rows: list[int]  # how many rows each row group has
    indexes: dict[str, range]  # pandas' indexes that are saved as a range
    folder_values: dict[str, str]


class ParquetFiles:
    """A `TypedTable` with the columns of all parts. In a part that lacks a column, its values are missing."""

    format = "Parquet"

    def __init__(self, path: Path) -> None:
        import pyarrow as pa

        self.name = str(path)
        self._parts = [_part(file, path) for file in files.parts_of(path)]
        fields: dict[str, Any] = {}
        for part in self._parts:
            for key, field in zip(distinct_names(part.schema.names), part.schema, strict=True):
                # Where parts disagree, text holds any value, and the null type none.
                if key not in fields or is_text_type(field.type) or pa.types.is_null(fields[key].type):
                    fields[key] = field
            for name in part.indexes:
                fields.setdefault(name, pa.field(name, pa.int64()))
        for name in dict.fromkeys(name for part in self._parts for name in part.folder_values):
            values = {part.folder_values.get(name, _HIVE_NULL) for part in self._parts} - {_HIVE_NULL}
            are_integers = all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", value) for value in values)
            fields.setdefault(name, pa.field(name, pa.int64() if are_integers else pa.large_string()))
        self._keys = list(fields)
        self.schema = pa.schema(fields.values(), self._parts[0].schema.metadata)

    def head(self, column: int) -> Any:
        import pyarrow as pa

        for part in self._parts:
            for piece in self._read(part, range(len(part.group_rows)), [column], SAMPLE_ROWS):
                if piece.columns[column].null_count < len(piece.columns[column]):
                    return piece.columns[column]
                break
        return pa.nulls(0, self.schema[column].type)

    def pieces(self, columns: Collection[int], comm: Communicator) -> Iterator[Piece]:
        """Ranks take the row groups in turn."""
        before = 0
        for part in self._parts:
            groups = range((comm.rank - before) % comm.size, len(part.group_rows), comm.size)
            if groups:
                yield from self._read(part, groups, columns, BATCH_ROWS)
            before += len(part.group_rows)

    def _read(self, part: _Part, groups: range, columns: Collection[int], batch_rows: int) -> Iterator[Piece]:
        import pyarrow.parquet as pq

        stored = list({self.schema[column].name for column in columns} & set(part.schema.names))
        starts = np.cumsum([0, *part.group_rows]).tolist()
        with _parquet_faults(part.path), pq.ParquetFile(part.path) as file:
            for group in groups:
                row = starts[group]
                for batch in file.iter_batches(batch_rows, [group], stored, use_threads=False):
                    arrays = dict(zip(distinct_names(batch.schema.names), batch.columns, strict=True))
                    rows = range(row, row + len(batch))
                    yield Piece(str(part.path), row + 1, {c: self._values(c, part, arrays, rows) for c in columns})
                    row = rows.stop

    def _values(self, column: int, part: _Part, stored: dict[str, Any], rows: range) -> Any:
        import pyarrow as pa

        key, kind = self._keys[column], self.schema[column].type
        if key in stored and not pa.types.is_null(stored[key].type):
            return stored[key]
        if key in part.indexes:
            index = part.indexes[key][rows.start : rows.stop]
            return arrow(np.arange(index.start, index.stop, index.step))
        if part.folder_values.get(key, _HIVE_NULL) != _HIVE_NULL:
            return pa.repeat(text_of([part.folder_values[key]]).cast(kind)[0], len(rows))
        return pa.nulls(len(rows), kind)


def _part(file: Path, folder: Path) -> _Part:
    import pyarrow.parquet as pq

    with _parquet_faults(file), pq.ParquetFile(file) as opened:
        schema, metadata = opened.schema_arrow, opened.metadata
    group_rows = [metadata.row_group(group).num_rows for group in range(metadata.num_row_groups)]
    folders = (name.split("=", 1) for name in file.relative_to(folder).parts[:-1])
    folder_values = {unquote(name): unquote(value) for name, value in folders}
    return _Part(file, schema, group_rows, range_indexes(schema, metadata.num_rows), folder_values)


@contextmanager
def _parquet_faults(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        raise GrapeError(f"{path}: not a readable Parquet file: {' '.join(str(error).split())}") from None
