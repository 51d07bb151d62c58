"""Reading a column of numbers, with one decision for the whole file on what a comma in them means."""

import math
from typing import Any

import numpy as np

from grape.arrays import Array
from grape.reading import tokens
from grape.reading.rows import Rows
from grape.reading.source import mask_of, numbers_of
from grape.transport.communicator import Communicator

_GROUPED = r"^[-+]?[1-9]\d{0,2},\d{3}$"  # 1,234 is either above a thousand or just above one


class NumberColumn:
    """`role` names the column in messages. With `fortran`, an exponent may start with D, as in 1.5D+01."""

    def __init__(self, role: str, negative: bool = True, separator: int = tokens.BLANKS, fortran: bool = False) -> None:
        self.role, self.negative, self.separator, self.fortran = role, negative, separator, fortran
        self._first: dict[str, tuple[Rows, int]] = {}  # the first row with each way of spelling

    def read(self, rows: Rows, spans: Array, row_of: Array | None = None) -> Array:
        """Finite numbers. `row_of` gives each span's row, unless there is one a row."""
        row_of = np.arange(len(spans)) if row_of is None else row_of
        values = np.empty(len(spans))
        tokens.decimals(rows.data, spans, values)
        unread = np.flatnonzero(np.isnan(values))
        if len(unread):
            values[unread] = self._read_with_arrow(rows, rows.text(spans[unread]), row_of[unread])
        if "point" not in self._first and tokens.DOT in rows.data:
            points = np.r_[0, np.cumsum(rows.data == tokens.DOT)]
            self._saw("point", rows, row_of[points[spans[:, 1]] > points[spans[:, 0]]])
        if not self.negative and len(values) and values.min() < 0:
            cause = f"the {self.role} is negative, and it must be zero or more here"
            raise rows.fault(row_of[np.argmax(values < 0)], cause)
        return values

    def finish(self, comm: Communicator) -> None:
        """Refuse a column whose commas, read as decimal ones, might have grouped thousands. Collective."""
        seen = set().union(*comm.allgather(set(self._first)))
        fix = "Write the numbers with a decimal point and no thousands separator"
        cause = None
        if "point" in seen and seen & {"comma", "grouped"}:
            cause = f"this {self.role} has a comma, and others have a decimal point. {fix}"
        elif seen == {"grouped"} and self.separator != ord(";"):
            cause = f"the comma in this {self.role} may be a decimal one or group thousands. {fix}"
        first = self._first.get("comma") or self._first.get("grouped")
        if cause and first:
            raise first[0].fault(first[1], cause)
        if cause:
            comm.barrier()  # the other ranks wait here for the one that has the line

    def _read_with_arrow(self, rows: Rows, text: Any, row_of: Array) -> Array:
        """The numbers that the kernel leaves: those with an exponent, a comma or many digits."""
        import pyarrow.compute as pc

        comma = mask_of(pc.match_substring(text, ","))
        grouped = mask_of(pc.match_substring_regex(text, _GROUPED)) if comma.any() else comma
        self._saw("grouped", rows, row_of[grouped])
        self._saw("comma", rows, row_of[comma & ~grouped])
        pointed = pc.replace_substring(text, ",", ".")
        if self.fortran:
            pointed = pc.replace_substring(pc.ascii_lower(pointed), "d", "e")
        try:
            values = numbers_of(pointed.cast("float64"))
        except ValueError:
            values = np.array([_number(cell) for cell in pointed.to_pylist()])
        if not np.isfinite(values).all():
            bad = int(np.argmin(np.isfinite(values)))
            found = text[bad].as_py()
            cause = f"must be a finite number, not {found!r}" if found else "is missing"
            flag = ", or pass --unweighted" if self.role == "weight" else ""
            raise rows.fault(row_of[bad], f"the {self.role} {cause}. Correct or remove the line{flag}")
        return values

    def _saw(self, spelling: str, rows: Rows, found: Array) -> None:
        if len(found):
            self._first.setdefault(spelling, (rows, int(found[0])))


def _number(cell: str) -> float:
    try:
        return math.nan if "_" in cell else float(cell.replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return math.nan
