"""The two kinds of `Block`, which is some consecutive rows of a table. Both have the same methods."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np

from grape.arrays import Array
from grape.errors import GrapeError
from grape.graph.cells import Cells, Ids, arrow, mask_of, numbers_of, text_of, times_of
from grape.graph.values import rows_where
from grape.loading.text import tokens
from grape.loading.text.numbers import NumberColumn
from grape.loading.text.rows import Rows

Faults: TypeAlias = Callable[[int, str], GrapeError]  # from a row and a cause to an error


@dataclass
class TextBlock:
    """Rows of a text file."""

    rows: Rows
    numbers: NumberColumn  # reads the weights of the whole file
    id_ranges: dict[int, range] = field(default_factory=dict)  # by column, where ids must be within a header's count
    weight_key: str = "weight"  # where the weight's column holds NetworkX's dictionaries

    def ids(self, column: int, role: str) -> Ids:
        """The column as ids. A row that has none is refused, with `role` in the message."""
        if column not in self.id_ranges:
            return self.rows.ids(column, role)
        allowed = self.id_ranges[column]
        return self.rows.integers(self.rows.column(column), role, allowed.start, allowed.stop - 1)

    def weights(self, column: int) -> Array:
        """The column as finite floats. A row that has none is refused."""
        rows, spans = self.rows, self.rows.column(column)
        if not len(rows) or rows.data[spans[0, 0]] != tokens.BRACE:
            return self.numbers.read(rows, spans)
        absent = tokens.dictionary_weights(rows.data, spans, np.frombuffer(self.weight_key.encode(), np.uint8))
        present = np.flatnonzero(~absent)
        weights = np.ones(len(rows))
        weights[present] = self.numbers.read(rows, spans[present], present)
        return weights

    def cells(self, column: int) -> Cells:
        """The column as further data."""
        return self.text(column)

    def text(self, column: int) -> Any:
        """The column as an Arrow array of text, which is empty where a value is missing."""
        return self.rows.text(self.rows.column(column))

    def where(self, keep: Array) -> "TextBlock":
        return replace(self, rows=self.rows.where(keep))

    def fault(self, row: int, cause: str) -> GrapeError:
        """An error that points at this row in the input."""
        return self.rows.fault(row, cause)


@dataclass
class ArrayBlock:
    """Columns that are arrays already."""

    columns: dict[int, Any]  # Arrow arrays, or NumPy arrays of numbers
    fault: Faults

    def ids(self, column: int, role: str) -> Ids:
        values = self.columns[column]
        if isinstance(values, np.ndarray):
            return values.astype(np.int64, copy=False)
        if _is_plain(values) and np.can_cast(numbers_of(values).dtype, np.int64):
            return numbers_of(values).astype(np.int64, copy=False)
        missing = values.is_null(nan_is_null=True)
        if missing.true_count:
            fix = "Fill it in or remove the row" if role == "id" else "Fill it in, or pass --missing-id ''"
            raise self.fault(int(mask_of(missing).argmax()), f"the {role} is missing. {fix}")
        if is_number_type(values.type):
            try:
                return numbers_of(values.cast("int64"))
            except ValueError:  # Arrow neither rounds nor wraps around, so such numbers become text
                pass
        try:
            return values.cast("large_string")
        except (ValueError, NotImplementedError):
            raise self.fault(0, f"the {role} must be integers or text, not {values.type}") from None

    def weights(self, column: int) -> Array:
        weights = self.columns[column]
        if not isinstance(weights, np.ndarray):
            try:
                weights = _floats(weights)
            except (ValueError, NotImplementedError) as error:
                cause = f"the weights from here on must be numbers: {error}. Pass --weight-column NAME or --unweighted"
                raise self.fault(0, cause) from None
        finite = np.isfinite(weights)
        if not finite.all():
            row = int(finite.argmin())
            raise self.fault(row, f"the weight {weights[row]} is not a finite number. Correct it, or pass --unweighted")
        return weights.astype(np.float64, copy=False)

    def cells(self, column: int) -> Cells:
        values = self.columns[column]
        if isinstance(values, np.ndarray):
            return values
        import pyarrow as pa

        kind = values.type
        if pa.types.is_integer(kind) and not values.null_count:
            return numbers_of(values)
        if is_number_type(kind) or pa.types.is_boolean(kind) or pa.types.is_duration(kind):
            return _floats(values)
        if is_time_type(kind):
            return times_of(values)
        return self.text(column)

    def text(self, column: int) -> Any:
        import pyarrow as pa

        values = self.columns[column]
        if isinstance(values, np.ndarray):
            return arrow(values).cast("large_string")
        if values.is_null(nan_is_null=True).true_count > values.null_count:  # NaN is how pandas leaves a number out
            values = pa.array(_floats(values), from_pandas=True)
        try:
            text = values.cast("large_string")
        except NotImplementedError:  # lists and records
            return text_of(["" if value is None else str(value) for value in values.to_pylist()])
        return text.fill_null("") if text.null_count else text

    def where(self, keep: Array) -> "ArrayBlock":
        columns = {number: rows_where(values, keep) for number, values in self.columns.items()}
        return ArrayBlock(columns, faults_at(np.flatnonzero(keep), self.fault))


def faults_at(places: Array, fault: Faults) -> Faults:
    """Errors for rows that came from these places, which `fault` can point at."""
    return lambda row, cause: fault(int(places[row]), cause)


def numbered_faults(where: str, noun: str, first: int) -> Faults:
    """Errors for a block whose rows have numbers and no lines, as in "the table, row 7: ..."."""
    return lambda row, cause: GrapeError(f"{where}, {noun} {first + row}: {cause}")


def is_number_type(kind: Any) -> bool:
    import pyarrow as pa

    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind))


def is_time_type(kind: Any) -> bool:
    import pyarrow as pa

    return bool(pa.types.is_timestamp(kind) or pa.types.is_date(kind))


def _is_plain(values: Any) -> bool:
    """Whether NumPy can convert these numbers, which spares a rank the import of `pyarrow.compute`."""
    import pyarrow as pa

    return (pa.types.is_integer(values.type) or pa.types.is_floating(values.type)) and not values.null_count


def _floats(values: Any) -> Array:
    """An Arrow array as floats, with NaN for null. A duration is in seconds."""
    import pyarrow as pa

    if pa.types.is_duration(values.type):
        ticks_in_a_second = np.timedelta64(1, "s") / np.timedelta64(1, values.type.unit)
        return _floats(values.cast("int64")) / ticks_in_a_second
    if _is_plain(values):
        return numbers_of(values).astype(np.float64, copy=False)
    floats = values.cast("float64", safe=False)
    return numbers_of(floats.fill_null(np.nan) if floats.null_count else floats)
