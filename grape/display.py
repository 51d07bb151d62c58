"""Small tables for a person to read, in a terminal or as HTML. A user's text stays text in both."""

import html
from collections.abc import Iterable, Sequence
from typing import Any


def shown(value: Any) -> str:
    """A value on one line, without control characters."""
    if value is None:
        return "-"
    text = f"{value:.6g}" if isinstance(value, float) else str(value)
    return text if text.isprintable() else repr(text)


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def aligned(rows: Iterable[Sequence[Any]]) -> list[str]:
    cells = [[shown(value) for value in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip() for row in cells]


def html_table(rows: Sequence[Sequence[Any]]) -> str:
    """The first row has the headings."""

    def line(row: Sequence[Any], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{html.escape(shown(cell))}</{tag}>" for cell in row) + "</tr>"

    return f"<table>{line(rows[0], 'th')}{''.join(line(row, 'td') for row in rows[1:])}</table>" if rows else ""
