"""Tables with typed columns: those of Arrow, pandas, Polars and DuckDB, and through `readers/parquet.py` files."""

import sys
from collections.abc import Collection, Iterator
from functools import partial
from typing import Any, Protocol

import numpy as np

from grape.errors import GrapeError
from grape.graph.cells import arrow, arrow_text
from grape.graph.ranges import share_of
from grape.graph.values import text_buffers
from grape.loading.blocks import ArrayBlock, is_number_type, numbered_faults
from grape.loading.describing.names import distinct_names
from grape.loading.describing.roles import describe_columns
from grape.loading.describing.samples import Column, Sample
from grape.loading.description import Description
from grape.loading.options import ReadOptions
from grape.loading.text.layout import SAMPLE_ROWS
from grape.mpi.communicator import Communicator

BATCH_ROWS = 1 << 18
_UNNAMED_INDEX = "__index_level_"  # how Arrow names a pandas index that has no name
_HEX_DIGITS = np.frombuffer(bytes(range(256)).hex().encode(), np.uint8).reshape(256, 2)
_UUID_DASHES = [8, 12, 16, 20]


class TypedTable(Protocol):
    name: str
    format: str
    schema: Any  # Arrow's

    def head(self, column: int) -> Any:
        """The first values of a column."""

    def pieces(self, columns: Collection[int], comm: Communicator) -> Iterator[ArrayBlock]:
        """This rank's share of the rows, with the types that they are stored in."""


class TableInMemory:
    """Every rank has the same table, and takes its share of the rows."""

    format = "edge table"

    def __init__(self, table: Any, name: str) -> None:
        for index, values in range_indexes(table.schema, len(table)).items():
            table = table.append_column(index, arrow(np.arange(values.start, values.stop, values.step)))
        self.name, self.schema, self._table = name, table.schema, table

    def head(self, column: int) -> Any:
        return self._table.column(column)[:SAMPLE_ROWS].combine_chunks()

    def pieces(self, columns: Collection[int], comm: Communicator) -> Iterator[ArrayBlock]:
        share = share_of(len(self._table), comm)
        row = share.start + 1
        for batch in self._table[share].to_batches(BATCH_ROWS):
            yield ArrayBlock({at: batch.column(at) for at in columns}, numbered_faults(self.name, "row", row))
            row += len(batch)


def is_table(value: Any) -> bool:
    """Whether it is a table of pandas, Arrow, Polars, DuckDB or another library with Arrow's interface."""
    return hasattr(value, "__arrow_c_stream__")


def as_arrow(table: Any) -> Any:
    """Such a table as an Arrow table, which can be pickled and read more than once."""
    import pyarrow as pa

    try:
        if (
            "pandas" in sys.modules
            and isinstance(table, sys.modules["pandas"].DataFrame)
            and not table.columns.is_unique
        ):
            names = [str(name) for name in table.columns]  # Arrow can hold a name twice, but not convert it
            converted = pa.table(table.set_axis(distinct_names(names), axis="columns"))
            renamed = converted.rename_columns(names + converted.column_names[len(names) :])
            return renamed.replace_schema_metadata(converted.schema.metadata)
        return pa.table(table)
    except (ValueError, TypeError, OverflowError, NotImplementedError) as error:
        raise GrapeError(f"the table: it must have columns, each of one type: {error}") from None


def describe_edges(table: TypedTable, options: ReadOptions, comm: Communicator) -> Description:
    description = Description(name=table.name, format=table.format, scan=partial(blocks_of, table, comm=comm))
    describe_columns(description, sample_of(table), options)
    ends = (description.roles.source, description.roles.target)
    description.text_ids = any(is_text_type(table.schema[column].type) for column in ends)
    return description


def sample_of(table: TypedTable) -> Sample:
    indexes = [index["name"] if isinstance(index, dict) else index for index in _pandas_indexes(table.schema)]
    columns = [
        Column(
            name="" if field.name.startswith(_UNNAMED_INDEX) else field.name,
            read_sample=partial(_first_cells, table, number),
            typed_as_number=is_number_type(field.type) or str(field.type).startswith("duration"),
            is_index=field.name in indexes,
        )
        for number, field in enumerate(table.schema)
    ]
    return Sample(table.name, columns)


def blocks_of(table: TypedTable, columns: Collection[int], comm: Communicator) -> Iterator[ArrayBlock]:
    """This rank's share of these columns."""
    as_hex = {column: _needs_hex(table, column) for column in columns}
    for piece in table.pieces(columns, comm):
        try:
            decoded = {column: _decoded(values, as_hex[column]) for column, values in piece.columns.items()}
        except ValueError:
            cause = "a binary column starts as text, and goes on as other bytes. Save it as text"
            raise piece.fault(0, cause) from None
        yield ArrayBlock(decoded, piece.fault)


def range_indexes(schema: Any, rows: int) -> dict[str, range]:
    """A named pandas index that happens to be evenly spaced is saved as a range, and not as a column."""
    ranges = {
        str(index["name"]): range(index["start"], index["stop"], index["step"])
        for index in _pandas_indexes(schema)
        if isinstance(index, dict) and index["name"] is not None
    }
    return {name: values for name, values in ranges.items() if len(values) == rows and name not in schema.names}


def is_text_type(kind: Any) -> bool:
    """Whether ids of this Arrow type are text."""
    return _is_binary(kind) or "string" in str(_storage(kind))


def _pandas_indexes(schema: Any) -> list[Any]:
    return list((schema.pandas_metadata or {}).get("index_columns", ()))


def _first_cells(table: TypedTable, column: int) -> list[str]:
    values = _decoded(table.head(column), _needs_hex(table, column))
    return list(ArrayBlock({column: values}, numbered_faults(table.name, "row", 1)).text(column).to_pylist())


def _storage(kind: Any) -> Any:
    """The type of the values behind a dictionary or an extension type."""
    import pyarrow as pa

    return kind.value_type if pa.types.is_dictionary(kind) else getattr(kind, "storage_type", kind)


def _is_binary(kind: Any) -> bool:
    import pyarrow as pa

    return "binary" in str(_storage(kind)) and not pa.types.is_nested(_storage(kind))


def _needs_hex(table: TypedTable, column: int) -> bool:
    """Whether a column is binary and no text. Older writers of Parquet save text as binary."""
    if not _is_binary(table.schema[column].type):
        return False
    values = _unwrapped(table.head(column)).to_pylist()
    return not all(value.decode(errors="surrogateescape").isprintable() for value in values if value)


def _unwrapped(values: Any) -> Any:
    """The values behind a dictionary or an extension type."""
    import pyarrow as pa

    if pa.types.is_dictionary(values.type):
        words = values.dictionary  # Polars keeps them as views, which Arrow cannot take from
        return (words.cast("large_string") if pa.types.is_string_view(words.type) else words).take(values.indices)
    return values.storage if isinstance(values.type, pa.BaseExtensionType) else values


def _decoded(values: Any, as_hex: bool) -> Any:
    """The values as plain numbers, times or text. A UUID is spelled as usual, and other bytes in hexadecimal."""
    is_uuid = getattr(values.type, "extension_name", None) == "arrow.uuid"
    values = _unwrapped(values)
    if _is_binary(values.type) and (is_uuid or as_hex):
        return _hexadecimal(values, is_uuid)
    return values.cast("large_string") if _is_binary(values.type) or str(values.type) == "string_view" else values


def _hexadecimal(values: Any, is_uuid: bool) -> Any:
    import pyarrow as pa
    import pyarrow.compute as pc

    filled = values.cast("large_binary").fill_null(bytes(16))
    data, starts = text_buffers(filled)
    digits = _HEX_DIGITS[data]
    if is_uuid:
        spelled = np.insert(digits.reshape(-1, 32), _UUID_DASHES, ord("-"), axis=1)
        text = arrow_text(spelled.ravel(), np.arange(len(filled) + 1) * spelled.shape[1])
    else:
        text = arrow_text(digits.ravel(), 2 * starts)
    return pc.if_else(values.is_valid(), text, pa.nulls(len(text), text.type))
