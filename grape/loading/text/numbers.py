"""Reading a column of numbers, with one decision for the whole file on whether its decimal mark is a point or a comma.

The other mark, a space or an apostrophe may group thousands. Only a number like 1,234 or 1.234 can be read both ways.
"""

import re
from typing import Any

import numpy as np

from grape.arrays import Array
from grape.graph.cells import mask_of, numbers_of, text_of
from grape.loading.text import tokens
from grape.loading.text.rows import Rows
from grape.mpi.communicator import Communicator

POINT, COMMA = "point", "comma"
SPACERS = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{RIGHT SINGLE QUOTATION MARK}"

_MARKS = {POINT: ".", COMMA: ","}
_GROUPERS = {POINT: f"[,{SPACERS}]", COMMA: f"[.{SPACERS}]"}
_FORM = r"^[-+]?((WHOLE)(MARK[0-9]*)?|MARK[0-9]+)([eE][-+]?[0-9]+)?$"
_WHOLE = "[0-9]+|[1-9][0-9]{0,2}(GROUPER[0-9]{2,3})*GROUPER[0-9]{3}"  # in India the upper groups have two digits
_FORMS = {
    name: _FORM.replace("WHOLE", _WHOLE).replace("MARK", f"[{mark}]").replace("GROUPER", _GROUPERS[name])
    for name, mark in _MARKS.items()
}
_PLAIN = _FORM.replace("WHOLE", "[0-9]+").replace("MARK", "[.]")


class NumberColumn:
    """`role` names the column in messages. With `fortran`, an exponent may start with D, as in 1.5D+01.

    Where `decimal` is None, each number must show its own mark, or else have the `usual` one.
    """

    def __init__(
        self, role: str, decimal: str | None = POINT, usual: str = POINT, negative: bool = True, fortran: bool = False
    ) -> None:
        self.role, self.decimal, self.usual, self.negative, self.fortran = role, decimal, usual, negative, fortran
        self._first: dict[str, tuple[Rows, int]] = {}  # the first row that showed each mark

    @classmethod
    def like(
        cls, role: str, sample: list[str], separator: int, decimal: str | None = None, negative: bool = True
    ) -> "NumberColumn":
        """For a table's column that starts with these cells. `decimal` is what the user said, if anything."""
        usual = COMMA if separator == ord(";") else POINT
        fits = {name: {cell for cell in sample if re.match(form, cell)} for name, form in _FORMS.items()}
        shown = [name for name in fits if fits[name] - (fits[POINT] & fits[COMMA])]
        used = [name for name, mark in _MARKS.items() if any(mark in cell for cell in fits[name])]
        if decimal is None and (len(shown) == 1 or used == [usual]):
            decimal = (shown or used)[0]
        return cls(role, decimal, usual, negative)

    def read(self, rows: Rows, spans: Array, row_of: Array | None = None) -> Array:
        """Finite numbers. `row_of` gives each span's row, unless there is one a row."""
        row_of = np.arange(len(spans)) if row_of is None else row_of
        values = np.empty(len(spans))
        # The kernel takes 6 ns a number. Arrow takes 45 to check and cast one, and 50 ms for each rank to import.
        tokens.decimals(rows.data, spans, self.decimal == POINT, values)
        unread = np.flatnonzero(np.isnan(values))
        if len(unread):
            values[unread] = self._read_with_arrow(rows, rows.text(spans[unread]), row_of[unread])
        if not self.negative and len(values) and values.min() < 0:
            cause = f"the {self.role} is negative, and it must be zero or more here"
            raise rows.fault(row_of[np.argmax(values < 0)], cause)
        return values

    def finish(self, comm: Communicator) -> None:
        """Refuse a column in which both marks were taken for decimal ones. Collective."""
        if self.decimal is not None or len(set().union(*comm.allgather(set(self._first)))) < 2:
            return
        if COMMA in self._first:
            rows, row = self._first[COMMA]
            raise rows.fault(row, f"this {self.role} has a comma, and others have a decimal point. {self._on_marks}")
        comm.barrier()  # the other ranks wait here for the one that has the line

    @property
    def _on_marks(self) -> str:
        flag = ", or pass --decimal point or --decimal comma" if self.role == "weight" else ""
        return f"Write the numbers with a decimal point and no thousands separator{flag}"

    def _read_with_arrow(self, rows: Rows, text: Any, row_of: Array) -> Array:
        """The numbers that the kernel leaves: those with an exponent, many digits, or marks that it does not know."""
        import pyarrow.compute as pc

        plain = text
        if self.decimal != POINT or pc.match_substring_regex(text, _PLAIN).false_count:
            plain = self._respelled(rows, text, row_of)
        values = numbers_of(plain.cast("float64"))
        if not np.isfinite(values).all():
            bad = int(np.argmin(np.isfinite(values)))
            found = text[bad].as_py()
            if any(re.match(form, found) for form in _FORMS.values()) and np.isnan(values[bad]):
                raise rows.fault(row_of[bad], f"the {self.role} must have a decimal {self.decimal}. {self._on_marks}")
            cause = f"must be a finite number, not {found!r}" if found else "is missing"
            flag = ", or pass --unweighted" if self.role == "weight" else ""
            raise rows.fault(row_of[bad], f"the {self.role} {cause}. Correct or remove the line{flag}")
        return values

    def _respelled(self, rows: Rows, text: Any, row_of: Array) -> Any:
        """The numbers as Arrow reads them, and "nan" for each cell that is none."""
        import pyarrow as pa
        import pyarrow.compute as pc

        text = pc.replace_substring(text, "\N{MINUS SIGN}", "-")
        if self.fortran:
            text = pc.replace_substring(pc.ascii_lower(text), "d", "e")
        respelled = pa.repeat(text_of(["nan"])[0], len(text))
        for name in [self.decimal] if self.decimal else self._marks_in(rows, text, row_of):
            bare = pc.replace_substring(pc.replace_substring_regex(text, _GROUPERS[name], ""), ",", ".")
            respelled = pc.if_else(pc.match_substring_regex(text, _FORMS[name]), bare, respelled)
        return respelled

    def _marks_in(self, rows: Rows, text: Any, row_of: Array) -> list[str]:
        """Both marks, with the usual one last, since that decides. Notes which of them these numbers show."""
        import pyarrow.compute as pc

        other = COMMA if self.usual == POINT else POINT
        fits = {name: mask_of(pc.match_substring_regex(text, form)) for name, form in _FORMS.items()}
        has = {name: mask_of(pc.match_substring(text, mark)) for name, mark in _MARKS.items()}
        both = fits[POINT] & fits[COMMA]
        if (unclear := both & has[other]).any():
            cause = f"the {other} in this {self.role} may be a decimal one or group thousands. {self._on_marks}"
            raise rows.fault(row_of[unclear.argmax()], cause)
        for name in _MARKS:
            if (shows := fits[name] & (has[name] | ~both)).any():
                self._first.setdefault(name, (rows, int(row_of[shows.argmax()])))
        return [other, self.usual]
