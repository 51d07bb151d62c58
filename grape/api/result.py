"""What `grape.run` gives."""

import html
from dataclasses import replace
from typing import Any

from grape.errors import GrapeError
from grape.jobs.run import Report
from grape.runtime.answer import flat, python_values, resolved
from grape.transport.communicator import Communicator
from grape.writing.display import aligned, html_table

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
        self._answer, self._can_list = answer.gathered(comm, listing), answer.listing is not None

    @property
    def value(self) -> Any:
        """What the plugin assembled, such as a count. None if its answer is only a value for each vertex."""
        return resolved(self._answer.value, self._answer.ids)

    def to_dict(self, column: str | None = None) -> dict[Any, Any]:
        """Each vertex's value. With several columns and none named, a dictionary of them for each vertex."""
        return self._answer.to_dict(column)

    def to_pandas(self) -> Any:
        """A DataFrame with a row for each vertex in the order of the ids, or for each item of a listing."""
        import pandas as pd

        batch = self._answer.table if self._answer.listing is None else self._answer.listing
        if batch is None:
            hint = "Run it with listing=True" if self._can_list else "See its `value`"
            raise GrapeError(f"this result has no rows. {hint}")
        plain = {
            n: c.values if not c.ids and c.infinite is None else python_values(c, self._answer.ids)
            for n, c in flat(batch).items()
        }
        return pd.DataFrame(plain)

    def __repr__(self) -> str:
        lines = [self._headline(), *([] if self._answer.value is None else [f"value: {self.value!r}"[:400]])]
        return "\n".join(lines + aligned(self._first_rows()))

    def _repr_html_(self) -> str:
        value = "" if self._answer.value is None else f"<pre>{html.escape(repr(self.value)[:400])}</pre>"
        return f"<p>{html.escape(self._headline())}</p>{value}{html_table(self._first_rows())}"

    def _headline(self) -> str:
        return (
            "{algorithm} on {edges:,} edges: {supersteps:,} superstep(s) on {ranks} rank(s), "
            "evaluated in {seconds[evaluate]:.3f} s"
        ).format(**self.stats)

    def _first_rows(self) -> list[Any]:
        batch = flat(self._answer.listing or self._answer.table or {})
        columns = [python_values(replace(c, values=c.values[:SHOWN_ROWS]), self._answer.ids) for c in batch.values()]
        more = [["..."] * len(batch)] * any(len(c.values) > SHOWN_ROWS for c in batch.values())
        return [list(batch), *zip(*columns, strict=True), *more] if batch else []
