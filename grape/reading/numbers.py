"""Reading a column of numbers, with one decision for the whole file on what a comma in them means."""

import math
from typing import Any

import numpy as np

from grape.arrays import Array
from grape.errors import GrapeError
from grape.reading import tokens
from grape.reading.rows import Rows
from grape.reading.source import numbers_of
from grape.transport.communicator import Communicator

_GROUPED = r"^[-+]?[1-9]\d{0,2},\d{3}$"  # 1,234 is either above a thousand or just above one


class NumberColumn:
    def __init__(self, role: str, negative: bool = True, separator: int = tokens.BLANKS) -> None:
        self.role, self.negative, self.separator = role, negative, separator
        self._first: dict[str, tuple[Rows, int]] = {}  # the first row with each way of spelling

    def read(self, rows: Rows, spans: Array, row_of: Array | None = None) -> Array:
        """Finite numbers. `row_of` gives each span's row, unless there is one a row."""
        row_of = np.arange(len(spans)) if row_of is None else row_of
        values = np.empty(len(spans))
        tokens.decimals(rows.data, spans, values)
        hard = np.flatnonzero(np.isnan(values))
        if len(hard):
            values[hard] = self._read_hard(rows, rows.text(spans[hard]), row_of[hard])
        if "point" not in self._first and tokens.DOT in rows.data:
            points = np.r_[0, np.cumsum(rows.data == tokens.DOT)]
            self._saw("point", rows, row_of[points[spans[:, 1]] > points[spans[:, 0]]])
        if not self.negative and len(values) and values.min() < 0:
            cause = f"the {self.role} is negative, and it must be zero or more here"
            raise rows.fault(row_of[np.argmax(values < 0)], cause)
        return values

    def finish(self, comm: Communicator) -> None:
        """Refuse a column whose commas, read as decimal ones, might have grouped thousands."""
        seen = set().union(*comm.allgather(set(self._first)))
        fix = "Write the numbers with a decimal point and no thousands separator"
        doubt = None
        if "point" in seen and seen & {"comma", "grouped"}:
            doubt = f"this {self.role} has a comma, and others have a decimal point. {fix}"
        elif seen == {"grouped"} and self.separator != ord(";"):
            doubt = f"the comma in this {self.role} may be a decimal one or group thousands. {fix}"
        first = self._first.get("comma") or self._first.get("grouped")
        if doubt and first:
            raise first[0].fault(first[1], doubt)
        comm.barrier()

    def _read_hard(self, rows: Rows, text: Any, row_of: Array) -> Array:
        import pyarrow.compute as pc

        comma, grouped = (
            numbers_of(pc.match_substring_regex(text, pattern).cast("uint8")) > 0 for pattern in (",", _GROUPED)
        )
        self._saw("grouped", rows, row_of[grouped])
        self._saw("comma", rows, row_of[comma & ~grouped])
        pointed = pc.replace_substring(text, ",", ".")
        try:
            values = numbers_of(pointed.cast("float64"))
        except ValueError:
            values = np.array([_number(cell) for cell in pointed.to_pylist()])
        if not np.isfinite(values).all():
            bad = int(np.argmin(np.isfinite(values)))
            found = text[bad].as_py()
            cause = f"must be a finite number, not {found!r}" if found else "is missing"
            raise rows.fault(row_of[bad], f"the {self.role} {cause}. Correct or remove the line")
        return values

    def _saw(self, spelling: str, rows: Rows, found: Array) -> None:
        if len(found):
            self._first.setdefault(spelling, (rows, int(found[0])))


def check_weights(weights: Array, negative: bool, name: str, first_row: int = 1) -> Array:
    """Weights that did not come from text, refused by their row."""
    bad = ~np.isfinite(weights) | (False if negative else weights < 0)
    if bad.any():
        row = int(bad.argmax())
        cause = "negative, and it must be zero or more here" if weights[row] < 0 else "not a finite number"
        raise GrapeError(f"{name}, edge {first_row + row}: the weight {weights[row]} is {cause}")
    return weights


def _number(cell: str) -> float:
    try:
        return math.nan if "_" in cell else float(cell.replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return math.nan
