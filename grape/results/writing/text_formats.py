"""Rows as CSV, LDBC's text and JSON. Arrow formats a whole column at a time."""

from typing import Any

from grape.arrays import Array
from grape.graph.cells import text_of
from grape.loading.spellings import NEEDS_GUARD
from grape.results.writing.blocks import (
    OutputBlock,
    OutputColumn,
    bytes_of,
    concatenated,
    is_number,
    spelled_out_floats,
    text_scalar,
)

_NUMBER = r"^[-+]?[0-9]+(\.[0-9]+)?$"


class TextFormat:
    """A file is its head, the rows with a separator between each two, and its tail."""

    row_separator = b""  # `rows` puts it before every row, and the writer leaves out the first
    tail = b""
    separator = ","
    missing = ""
    infinite_integer = "inf"
    booleans_as = "uint8"  # the Arrow type whose spelling they take

    def __init__(self, exact_ids: bool) -> None:
        self.exact_ids = exact_ids
        self.escaped_formulas = 0

    def head(self, names: list[str]) -> bytes:
        return b""

    def rows(self, block: OutputBlock) -> Array:
        return bytes_of(concatenated(*self._row({name: self._text(cells) for name, cells in block.items()})))

    def _row(self, columns: dict[str, Any]) -> list[Any]:
        """The pieces of a row: its columns, and the strings around them."""
        pieces = [piece for text in columns.values() for piece in (self.separator, text)]
        return [*pieces[1:], "\n"]

    def _quoted(self, text: Any) -> Any:
        raise NotImplementedError

    def _with_infinities(self, values: Any, text: Any) -> Any:
        """The text of a column of floats of which some are infinite or NaN."""
        return text

    def _text(self, cells: OutputColumn) -> Any:
        import pyarrow as pa
        import pyarrow.compute as pc

        values = cells.values
        if pa.types.is_boolean(values.type):
            text = values.cast(self.booleans_as).cast("large_string")
        elif is_number(values):
            text = values.cast("large_string")
            if pa.types.is_floating(values.type) and pc.is_finite(values).false_count:
                text = self._with_infinities(values, text)
        else:
            text = self._quoted(values.cast("large_string"))
        if text.null_count:
            return pc.coalesce(text, text_scalar(self.infinite_integer if cells.null_is_infinite else self.missing))
        return text


class Csv(TextFormat):
    def head(self, names: list[str]) -> bytes:
        return (",".join(self._quoted(text_of(names)).to_pylist()) + "\n").encode() if names else b""

    def _quoted(self, text: Any) -> Any:
        import pyarrow.compute as pc

        if not self.exact_ids:
            is_formula = pc.and_not(
                pc.match_substring_regex(text, NEEDS_GUARD), pc.match_substring_regex(text, _NUMBER)
            )
            if is_formula.true_count:
                self.escaped_formulas += is_formula.true_count
                text = pc.if_else(is_formula, concatenated("'", text), text)
        return _quoted_where(text, r'[",;|\t\r\n]|^[ #%\x{a0}]|[ \x{a0}]$')


class Ldbc(TextFormat):
    """As LDBC Graphalytics' reference outputs: no header, and a space between the columns."""

    separator = " "
    missing = "-"
    infinite_integer = str(2**63 - 1)

    def _quoted(self, text: Any) -> Any:
        return _quoted_where(text, r'[\s",;|]|^[#%{]|^$')

    def _with_infinities(self, values: Any, text: Any) -> Any:
        return spelled_out_floats(text)


class Json(TextFormat):
    """A list of objects. JSON has no infinity or NaN, so those are strings."""

    row_separator = b","
    tail = b"\n]\n"
    missing = "null"
    infinite_integer = '"inf"'
    booleans_as = "bool"

    def head(self, names: list[str]) -> bytes:
        return b"["

    def _row(self, columns: dict[str, Any]) -> list[Any]:
        pieces: list[Any] = []
        for name, text in columns.items():
            pieces += [", " if pieces else ",\n{", self._quoted(text_of([name]))[0], ": ", text]
        return [*pieces, "}"]

    def _quoted(self, text: Any) -> Any:
        import pyarrow.compute as pc

        text = pc.replace_substring_regex(text, r'(["\\])', r"\\\1")
        if pc.match_substring_regex(text, r"[\x00-\x1f]").true_count:
            for code in range(32):
                text = pc.replace_substring(text, chr(code), f"\\u{code:04x}")
        return concatenated('"', text, '"')

    def _with_infinities(self, values: Any, text: Any) -> Any:
        import pyarrow.compute as pc

        return pc.if_else(pc.is_finite(values), text, concatenated('"', text, '"'))


TEXT_FORMATS: dict[str, type[TextFormat]] = {".csv": Csv, ".txt": Ldbc, ".json": Json}


def _quoted_where(text: Any, pattern: str) -> Any:
    import pyarrow.compute as pc

    needs_quotes = pc.match_substring_regex(text, pattern)
    return pc.if_else(needs_quotes, concatenated('"', pc.replace_substring(text, '"', '""'), '"'), text)
