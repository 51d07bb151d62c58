"""Edges in typed columns: Parquet files, and Arrow and pandas tables."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from grape.errors import GrapeError
from grape.reading.names import vertex_id_column
from grape.reading.numbers import check_weights
from grape.reading.options import ReadOptions
from grape.reading.roles import edge_roles
from grape.reading.source import Batches, Cells, EdgeBatch, Ids, Source, VertexBatch, numbers_of, share_of
from grape.transport.communicator import Communicator

BATCH_ROWS = 1 << 18
_Piece = tuple[str, int, Any]  # a record batch, with the name of its file and its first row's number there


def is_table(value: Any) -> bool:
    """Whether it is a table of pandas, Arrow, Polars, DuckDB or another library with Arrow's interface."""
    return hasattr(value, "__arrow_c_stream__")


def as_arrow(table: Any) -> Any:
    """Such a table as an Arrow table, which can be pickled and read more than once."""
    import pyarrow as pa

    try:
        return pa.table(table)
    except (ValueError, TypeError) as error:
        raise GrapeError(f"the table: each column must have one type: {error}") from None


def read_parquet(path: Path, parts: list[Path], options: ReadOptions, comm: Communicator) -> Source:
    import pyarrow.parquet as pq

    with _parquet_faults(parts[0]):
        schema = pq.read_schema(parts[0])
    return _source(str(path), "Parquet", schema, options, lambda names: _pieces(parts, names, comm))


def parquet_vertices(parts: list[Path], comm: Communicator) -> Batches:
    for where, row, batch in _pieces(parts, None, comm):
        first = vertex_id_column(batch.schema.names)
        columns = {name: _cells(batch[name]) for c, name in enumerate(batch.schema.names) if c != first}
        yield VertexBatch(_ids(batch[first], "id", where, row), columns)


def read_table(table: Any, options: ReadOptions, comm: Communicator) -> Source:
    """Every rank has the same table, and takes its share of the rows."""

    def pieces(names: list[str]) -> Iterator[_Piece]:
        share = share_of(len(table), comm)
        row = share.start + 1
        for batch in table[share].select(names).to_batches(BATCH_ROWS):
            yield "the table", row, batch
            row += len(batch)

    return _source("the table", "edge table", table.schema, options, pieces)


def _source(name: str, kind: str, schema: Any, options: ReadOptions, pieces: Any) -> Source:
    names = ["" if column.startswith("__index_level_") else column for column in schema.names]
    roles = edge_roles(names, list(range(len(names))), lambda c: _is_number(schema[c].type), options, name)
    needed = {roles.source, roles.target, roles.weight, *roles.extras.values()}

    def batches(mine: Iterable[_Piece]) -> Batches:
        for where, row, batch in mine:
            edges = EdgeBatch(
                _ids(batch[names[roles.source]], "source", where, row),
                _ids(batch[names[roles.target]], "target", where, row),
                columns={key: _cells(batch[names[column]]) for key, column in roles.extras.items()},
            )
            if roles.weight is not None:
                try:
                    weights = batch[names[roles.weight]].cast("float64", safe=False).fill_null(np.nan)
                except (ValueError, NotImplementedError) as error:
                    raise GrapeError(f"{where}: the weights must be numbers: {error}") from None
                edges.weights = check_weights(numbers_of(weights), options.negative_weights, where, row)
            yield edges

    mine = pieces([column for number, column in enumerate(names) if number in needed])
    return Source(name, kind, batches(mine), roles.weight is not None, notes=[roles.described(names)])


def _pieces(parts: list[Path], names: list[str] | None, comm: Communicator) -> Iterator[_Piece]:
    """Ranks take the row groups in turn."""
    import pyarrow.parquet as pq

    turn = 0
    for path in parts:
        with _parquet_faults(path), pq.ParquetFile(path) as file:
            if missing := set(names or ()) - set(file.schema_arrow.names):
                raise GrapeError(f"{path}: no column {missing.pop()!r}, which the other parts have")
            row = 1
            for group in range(file.num_row_groups):
                if (turn := turn + 1) % comm.size == comm.rank:
                    first = row
                    for batch in file.iter_batches(BATCH_ROWS, [group], names, use_threads=False):
                        yield str(path), first, batch
                        first += len(batch)
                row += file.metadata.row_group(group).num_rows


@contextmanager
def _parquet_faults(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        raise GrapeError(f"{path}: not a readable Parquet file: {' '.join(str(error).split())}") from None


def _is_number(kind: Any) -> bool:
    import pyarrow as pa

    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind))


def _ids(column: Any, role: str, where: str, first_row: int) -> Ids:
    import pyarrow as pa

    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    missing = column.is_null(nan_is_null=True)
    if missing.true_count:
        row = first_row + missing.index(True).as_py()
        raise GrapeError(f"{where}, row {row}: the {role} is missing. Fill it in or remove the row")
    try:
        if _is_number(column.type):
            return numbers_of(column.cast("int64"))  # refuses to round or to wrap around
    except ValueError:
        pass
    try:
        return column.cast("large_string")
    except (ValueError, NotImplementedError):
        raise GrapeError(f"{where}: the {role} must be integers or text, not {column.type}") from None


def _cells(column: Any) -> Cells:
    import pyarrow as pa

    if pa.types.is_integer(column.type) and not column.null_count:
        return numbers_of(column)
    if _is_number(column.type) or pa.types.is_boolean(column.type):
        return numbers_of(column.cast("float64", safe=False).fill_null(np.nan))
    if pa.types.is_nested(column.type) or pa.types.is_binary(column.type):
        return pa.array(map(str, column.to_pylist()), pa.large_string())
    return column.cast("large_string").fill_null("")
