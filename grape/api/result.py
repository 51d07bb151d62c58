"""What `grape.run` gives."""

import html
from dataclasses import replace
from typing import Any

from grape.errors import GrapeError
from grape.fragments.ids import VertexIds
from grape.jobs.run import Report
from grape.runtime.answer import Batch, flat, joined, python_values, resolved
from grape.transport.communicator import Communicator

SHOWN_ROWS = 8


class Result:
    """A run's answer, complete on every rank."""

    stats: dict[str, Any]
    """Counts, bytes, memory and seconds by stage, as `--stats` writes them."""

    notes: list[str]
    """How the graph was read, and what the run chose by default."""

    def __init__(self, report: Report, comm: Communicator, listing: bool) -> None:
        answer = report.answer
        self.stats, self.notes = report.stats, report.facts.notes + report.notes
        self._ids: VertexIds = answer.ids
        self._value, self._can_list = answer.value, answer.listing is not None
        self._table: Batch | None = None
        self._listing: Batch | None = None
        if answer.table:
            self._table = joined([batch for mine in answer.table.batches() for batch in comm.gather(mine)])
        if listing and answer.listing:
            self._listing = joined([batch for theirs in comm.gather(list(answer.listing())) for batch in theirs])

    @property
    def value(self) -> Any:
        """What the plugin assembled, such as a count. None if its answer is only a value for each vertex."""
        return resolved(self._value, self._ids)

    def to_dict(self, column: str | None = None) -> dict[Any, Any]:
        """Each vertex's value. With several columns and none named, a dictionary of them for each vertex."""
        if self._table is None:
            raise GrapeError("this result has no value for each vertex. See its `value`")
        vertices, *names = self._table
        if column is not None and column not in names:
            raise GrapeError(f"this result has no column {column!r}. It has: {', '.join(names)}")
        keys = python_values(self._table[vertices], self._ids)
        columns = [python_values(self._table[name], self._ids) for name in ([column] if column else names)]
        rows = (
            columns[0]
            if len(columns) == 1
            else (dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True))
        )
        return dict(zip(keys, rows, strict=True))

    def to_pandas(self) -> Any:
        """A DataFrame with a row for each vertex in the order of the ids, or for each item of a listing."""
        import pandas as pd

        batch = self._table if self._listing is None else self._listing
        if batch is None:
            hint = "Run it with listing=True" if self._can_list else "See its `value`"
            raise GrapeError(f"this result has no rows. {hint}")
        plain = {
            n: c.values if not c.ids and c.infinite is None else python_values(c, self._ids)
            for n, c in flat(batch).items()
        }
        return pd.DataFrame(plain)

    def __repr__(self) -> str:
        lines = [self._headline(), *([] if self._value is None else [f"value: {self.value!r}"[:400]])]
        return "\n".join(lines + ["  ".join(map(str, row)) for row in self._first_rows()])

    def _repr_html_(self) -> str:
        def cells(row: Any, tag: str) -> str:
            return "<tr>" + "".join(f"<{tag}>{html.escape(str(cell))}</{tag}>" for cell in row) + "</tr>"

        value = "" if self._value is None else f"<pre>{html.escape(repr(self.value)[:400])}</pre>"
        rows = "".join(cells(row, "td" if number else "th") for number, row in enumerate(self._first_rows()))
        return f"<p>{html.escape(self._headline())}</p>{value}" + (rows and f"<table>{rows}</table>")

    def _headline(self) -> str:
        return (
            "{algorithm} on {edges:,} edges: {supersteps:,} superstep(s) on {ranks} rank(s), "
            "evaluated in {seconds[evaluate]:.3f} s"
        ).format(**self.stats)

    def _first_rows(self) -> list[Any]:
        batch = flat(self._listing or self._table or {})
        columns = [python_values(replace(c, values=c.values[:SHOWN_ROWS]), self._ids) for c in batch.values()]
        more = [["..."] * len(batch)] * any(len(c.values) > SHOWN_ROWS for c in batch.values())
        return [list(batch), *zip(*columns, strict=True), *more] if batch else []
