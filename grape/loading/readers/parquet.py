"""Parquet: one file, a folder of parts, a Delta table, or Hive's folders, whose names such as `day=mon` are columns."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

import numpy as np

from grape.arrays import Array
from grape.errors import GrapeError
from grape.graph.cells import arrow, text_of
from grape.graph.ranges import share_of
from grape.graph.values import take
from grape.loading.blocks import ArrayBlock, numbered_faults
from grape.loading.columnar import BATCH_ROWS, describe_edges, is_text_type, range_indexes
from grape.loading.describing.names import distinct_names
from grape.loading.description import Description
from grape.loading.options import ReadOptions
from grape.loading.readers.delta import DataFile, snapshot_of
from grape.loading.text import files
from grape.loading.text.layout import SAMPLE_ROWS
from grape.mpi.communicator import Communicator
from grape.places import Location

_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
_PAGE_BUFFER = 1 << 16


def describe(path: Location, options: ReadOptions, comm: Communicator) -> Description:
    return describe_edges(ParquetFiles(path, comm), options, comm)


@dataclass
class _Part:
    path: Location
    schema: Any
    group_rows: list[int]  # how many rows each row group has
    indexes: dict[str, range]  # pandas' indexes that are saved as a range
    folder_values: dict[str, str]
    deleted: Array  # the numbers of the rows that do not count, rising


class ParquetFiles:
    """A `TypedTable` with the columns of all parts. In a part that lacks a column, its values are missing."""

    def __init__(self, path: Location, comm: Communicator) -> None:
        """Collective. Each rank reads the footers of some of the parts."""
        self.name, self.format = str(path), "Delta table" if files.is_delta_table(path) else "Parquet"
        if self.format == "Parquet":
            self._parts = _parts([_in_folders(file, path) for file in files.parts_of(path)], comm)
            self.schema, self._keys = _joint_schema(self._parts)
            self._stored_names = self.schema.names
        else:
            snapshot = comm.bcast(snapshot_of(path) if comm.rank == 0 else None)
            self._parts, self.schema = _parts(snapshot.files, comm), snapshot.schema
            self._keys = self._stored_names = snapshot.stored_names

    def head(self, column: int) -> Any:
        import pyarrow as pa

        for part in self._parts:
            for piece in self._read(part, range(len(part.group_rows)), [column], SAMPLE_ROWS):
                if piece.columns[column].null_count < len(piece.columns[column]):
                    return piece.columns[column]
                break
        return pa.nulls(0, self.schema[column].type)

    def pieces(self, columns: Collection[int], comm: Communicator) -> Iterator[ArrayBlock]:
        """Ranks take the row groups in turn."""
        before = 0
        for part in self._parts:
            groups = range((comm.rank - before) % comm.size, len(part.group_rows), comm.size)
            if groups:
                yield from self._read(part, groups, columns, BATCH_ROWS)
            before += len(part.group_rows)

    def _read(self, part: _Part, groups: range, columns: Collection[int], batch_rows: int) -> Iterator[ArrayBlock]:
        stored = list({self._stored_names[column] for column in columns} & set(part.schema.names))
        starts = np.cumsum([0, *part.group_rows]).tolist()
        where = f"{part.path} without its deleted rows" if len(part.deleted) else str(part.path)
        with _opened(part.path, by_page=batch_rows == SAMPLE_ROWS) as file:
            for group in groups:
                row = starts[group]
                for batch in file.iter_batches(batch_rows, [group], stored, use_threads=False):
                    arrays = dict(zip(distinct_names(batch.schema.names), batch.columns, strict=True))
                    rows = range(row, row + len(batch))
                    values = {column: self._values(column, part, arrays, rows) for column in columns}
                    before, through = part.deleted.searchsorted([rows.start, rows.stop]).tolist()
                    if before < through:
                        kept = np.delete(np.arange(len(rows)), part.deleted[before:through] - row)
                        values = {column: take(cells, kept) for column, cells in values.items()}
                    if through - before < len(rows):
                        yield ArrayBlock(values, numbered_faults(where, "row", row - before + 1))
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


def _in_folders(file: Location, folder: Location) -> DataFile:
    folders = (name.split("=", 1) for name in file.relative_to(folder).parts[:-1])
    return DataFile(file, {unquote(name): unquote(value) for name, value in folders}, np.empty(0, np.int64))


def _parts(listed: list[DataFile], comm: Communicator) -> list[_Part]:
    if len(listed) == 1:
        return [_part(listed[0])]
    mine = [_part(file) for file in listed[share_of(len(listed), comm)]]
    return [part for theirs in comm.allgather(mine) for part in theirs]


def _part(listed: DataFile) -> _Part:
    with _opened(listed.path) as file:
        schema, metadata = file.schema_arrow, file.metadata
    group_rows = [metadata.row_group(group).num_rows for group in range(metadata.num_row_groups)]
    indexes = range_indexes(schema, metadata.num_rows)
    return _Part(listed.path, schema, group_rows, indexes, listed.partition_values, listed.deleted)


def _joint_schema(parts: list[_Part]) -> tuple[Any, list[str]]:
    """The columns of all parts, and a distinct name for each."""
    import pyarrow as pa

    fields: dict[str, Any] = {}
    for part in parts:
        for key, field in zip(distinct_names(part.schema.names), part.schema, strict=True):
            # Where parts disagree, text holds any value, and the null type none.
            if key not in fields or is_text_type(field.type) or pa.types.is_null(fields[key].type):
                fields[key] = field
        for name in part.indexes:
            fields.setdefault(name, pa.field(name, pa.int64()))
    for name in dict.fromkeys(name for part in parts for name in part.folder_values):
        values = {part.folder_values.get(name, _HIVE_NULL) for part in parts} - {_HIVE_NULL}
        are_integers = all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", value) for value in values)
        fields.setdefault(name, pa.field(name, pa.int64() if are_integers else pa.large_string()))
    return pa.schema(fields.values(), parts[0].schema.metadata), list(fields)


@contextmanager
def _opened(path: Location, by_page: bool = False) -> Iterator[Any]:
    """A row group's column is downloaded in one go, unless it is `by_page`. Arrow's threads read only local files."""
    import pyarrow.parquet as pq

    try:
        with (
            files.for_arrow(path) as source,
            pq.ParquetFile(source, buffer_size=by_page * _PAGE_BUFFER, pre_buffer=isinstance(source, str)) as file,
        ):
            yield file
    except (OSError, ValueError) as error:
        raise GrapeError(f"{path}: not a readable Parquet file: {' '.join(str(error).split())}") from None
