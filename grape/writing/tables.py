"""Tables as CSV, LDBC text, JSON or Parquet. All ranks format their batches, and the first writes them."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from grape.errors import GrapeError
from grape.options import Place
from grape.reading.source import arrow, text_of
from grape.transport.communicator import Communicator
from grape.writing.atomic import atomic_file

if TYPE_CHECKING:
    from grape.fragments.ids import VertexIds
    from grape.plugin.algorithm import Column

SUFFIXES = (".csv", ".txt", ".json", ".parquet")
_INFINITE_INTEGER = {".csv": "inf", ".txt": str(2**63 - 1), ".json": '"inf"'}
_FORMULA = r"^[=+\-@\t\r]"
_NUMBER = r"^[-+]?[0-9]+(\.[0-9]+)?$"


def table_format(place: Place) -> str:
    suffix = Path(place).suffix.lower()
    if suffix not in SUFFIXES:
        raise GrapeError(f"{place}: cannot be written: the name must end in {', '.join(SUFFIXES)}")
    return suffix


def arrow_column(column: Column, ids: VertexIds | None) -> Any:
    """An infinite integer becomes null."""
    values = column.values
    if column.ids and ids is not None:
        return ids.column(np.where(values < len(ids), values, -1))
    if not isinstance(values, np.ndarray):
        return values
    if values.dtype.kind == "c":
        values = values.astype(str)
    if column.infinite is None:
        return arrow(values)
    import pyarrow as pa

    plain = arrow(values)
    valid = pa.py_buffer(np.packbits(values != column.infinite, bitorder="little"))
    return pa.Array.from_buffers(plain.type, len(plain), [valid, plain.buffers()[1]])


def write_table(
    place: Place,
    batches: Iterator[dict[str, Column]],
    ids: VertexIds | None,
    comm: Communicator,
    exact: bool = False,
    suffix: str | None = None,
) -> list[str]:
    """Rows are written round by round, and within a round by rank. Gives notes for the user."""
    import pyarrow as pa

    suffix = suffix or table_format(place)
    formatter, started, parquet = _Formatter(suffix, exact), False, None
    with ExitStack() as stack:
        file: Any = stack.enter_context(atomic_file(place)) if comm.rank == 0 else None
        while comm.any((batch := next(batches, None)) is not None):
            columns = {name: arrow_column(column, ids) for name, column in (batch or {}).items()}
            if suffix == ".parquet":
                for table in comm.gather(pa.table(columns) if columns else None, root=0):
                    if table is not None and (len(table) or not started):
                        parquet, started = parquet or stack.enter_context(_parquet_writer(file, table)), True
                        parquet.write_table(table)
                continue
            text = formatter.lines(columns, batch) if batch else np.empty(0, np.uint8)
            names = next(filter(None, comm.allgather(list(columns))))
            text = comm.gatherv(text, root=0)
            if file and suffix == ".json" and len(text):
                file.write(text.data if started else b"[" + text[1:].tobytes())
                started = True
            elif file and suffix != ".json":
                file.write(formatter.header(names) * (not started))
                file.write(text.data)
                started = True
        if file and suffix == ".json":
            file.write(b"\n]\n" if started else b"[]\n")
        if file and suffix == ".parquet" and not started:
            _parquet_writer(file, pa.table({})).close()
    if escaped := comm.sum(formatter.escaped):
        return [
            f"{escaped:,} text value(s) that a spreadsheet would run as a formula start with ' in {place}. "
            "Pass --exact-ids to write them as they are"
        ]
    return []


def _parquet_writer(file: Any, table: Any) -> Any:
    import pyarrow.parquet as pq

    return pq.ParquetWriter(file, table.schema)


def _scalar(text: str) -> Any:
    return text_of([text])[0]


def _joined(*parts: Any) -> Any:
    import pyarrow.compute as pc

    return pc.binary_join_element_wise(*(_scalar(p) if isinstance(p, str) else p for p in (*parts, "")))


class _Formatter:
    def __init__(self, suffix: str, exact: bool) -> None:
        self._suffix, self._exact = suffix, exact
        self.escaped = 0

    def header(self, names: list[str]) -> bytes:
        return (",".join(self._quoted(text_of(names)).to_pylist()) + "\n").encode() * (self._suffix == ".csv")

    def lines(self, columns: dict[str, Any], batch: dict[str, Column]) -> Any:
        """The rows as bytes. In JSON each starts with the comma that parts it from the one before."""
        parts: list[Any] = []
        for name, values in columns.items():
            if self._suffix == ".json":
                parts += [", " if parts else ",\n{", self._quoted(text_of([name]))[0], ": "]
            elif parts:
                parts.append("," if self._suffix == ".csv" else " ")
            parts.append(self._cells(values, batch[name]))
        lines = _joined(*parts, "}" if self._suffix == ".json" else "\n")
        if not len(lines):
            return np.empty(0, np.uint8)
        _, starts, text = lines.buffers()
        return np.frombuffer(text, np.uint8)[: np.frombuffer(starts, np.int64)[len(lines)]]

    def _cells(self, values: Any, column: Column) -> Any:
        import pyarrow as pa
        import pyarrow.compute as pc

        if pa.types.is_boolean(values.type) and self._suffix != ".json":
            values = values.cast("uint8")
        cells = values.cast("large_string")
        if pa.types.is_string(values.type) or pa.types.is_large_string(values.type):
            cells = self._quoted(cells)
        elif pa.types.is_floating(values.type) and pc.is_finite(values).false_count:
            if self._suffix == ".txt":
                cells = pc.replace_substring(pc.replace_substring(cells, "inf", "Infinity"), "nan", "NaN")
            elif self._suffix == ".json":
                cells = pc.if_else(pc.is_finite(values), cells, _joined('"', cells, '"'))
        absent = {".csv": "", ".txt": "-", ".json": "null"} if column.infinite is None else _INFINITE_INTEGER
        return pc.coalesce(cells, _scalar(absent[self._suffix])) if cells.null_count else cells

    def _quoted(self, text: Any) -> Any:
        import pyarrow.compute as pc

        if self._suffix == ".json":
            text = pc.replace_substring_regex(text, r'(["\\])', r"\\\1")
            if pc.match_substring_regex(text, r"[\x00-\x1f]").true_count:
                for code in range(32):
                    text = pc.replace_substring(text, chr(code), f"\\u{code:04x}")
            return _joined('"', text, '"')
        if self._suffix == ".csv" and not self._exact:
            risky = pc.and_not(pc.match_substring_regex(text, _FORMULA), pc.match_substring_regex(text, _NUMBER))
            self.escaped += risky.true_count
            text = pc.if_else(risky, _joined("'", text), text) if risky.true_count else text
        special = r'[",;|\t\r\n]|^[ #%\x{a0}]|[ \x{a0}]$' if self._suffix == ".csv" else r'[\s",;|]|^[#%{]|^$'
        needy = pc.match_substring_regex(text, special)
        return pc.if_else(needy, _joined('"', pc.replace_substring(text, '"', '""'), '"'), text)
