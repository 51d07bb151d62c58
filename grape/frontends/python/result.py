"""What `grape.run` gives."""

import html
from typing import Any

import numpy as np

from grape.arrays import Array
from grape.display import aligned, html_table, shown
from grape.errors import GrapeError
from grape.graph.ids import VertexIds
from grape.jobs.run import Report
from grape.plugin.column import Column
from grape.results.answer import Gathered
from grape.results.batches import Batch, flat, python_values, row_count, rows_at

SHOWN_ROWS = 8
SHOWN_CHARACTERS = 400


class Result:
    """A run's answer: rows with a value for each vertex or edge, or an assembled value, or both.

    Under mpirun every rank has all rows, or with `gather=False` its own. No method waits for another rank.

    >>> result = grape.run("bfs", nx.path_graph("abc"), source="a")
    >>> result.to_dict()
    {'a': 0, 'b': 1, 'c': 2}
    >>> result.stats["vertices"]
    3
    """

    stats: dict[str, Any]
    """Counts, bytes, memory and seconds by stage, as `--stats` writes them."""

    notes: list[str]
    """How the graph was read, and what the run chose by default."""

    def __init__(self, report: Report, answer: Gathered) -> None:
        self.stats, self.notes = report.stats, report.facts.notes + report.notes
        self._facts, self._answer = report.facts, answer
        self._can_list = report.answer.listing is not None
        self._rows_stayed_behind = report.answer.table is not None and answer.table is None

    @property
    def value(self) -> Any:
        """What the plugin assembled, such as a count. None if its answer is only rows.

        >>> grape.run("triangles", nx.complete_graph(4)).value
        4
        """
        return self._answer.value

    def to_dict(self, column: str | None = None) -> dict[Any, Any]:
        """Each vertex's value, or each edge's by `(source, target)`.

        With several columns, a value is a dictionary of them, unless `column` names one.

        >>> grape.run("bfs", nx.path_graph(2), source=0, predecessors=True).to_dict("hops")
        {0: 0, 1: 1}
        """
        self._check_rows_are_here()
        return self._answer.to_dict(column)

    def to_numpy(self) -> dict[str, Array]:
        """The rows as an array for each column, in the order of the ids.

        Ids that are not all integers are objects, with None for no vertex. Integers with an infinity become floats.

        >>> grape.run("bfs", nx.path_graph(3), source=0).to_numpy()["vertex"]
        array([0, 1, 2])
        """
        return {name: _as_array(column, self._answer.ids) for name, column in flat(self._rows()).items()}

    def to_pandas(self) -> Any:
        """A DataFrame with a row for each vertex or edge in the order of the ids, or for each item of a listing.

        >>> grape.run("bfs", nx.path_graph("ab"), source="a").to_pandas()
          vertex  hops
        0      a     0
        1      b     1
        """
        import pandas as pd

        ids, columns = self._answer.ids, self.to_numpy()
        if ids.nodes is None and not ids.are_text:
            # As floats with NaN for no vertex, large ids would be rounded.
            columns = {name: pd.array(it, "Int64") if it.dtype == object else it for name, it in columns.items()}
        return pd.DataFrame(columns).infer_objects()

    def __repr__(self) -> str:
        lines = [self._headline(), *map(shown, self._reading())]
        if self._answer.raw_value is not None:
            lines.append(f"value: {self.value!r}"[:SHOWN_CHARACTERS])
        return "\n".join(lines + aligned(self._first_rows()))

    def _repr_html_(self) -> str:
        value = ""
        if self._answer.raw_value is not None:
            value = f"<pre>{html.escape(repr(self.value)[:SHOWN_CHARACTERS])}</pre>"
        lines = "<br>".join(map(html.escape, [self._headline(), *self._reading()]))
        return f"<p>{lines}</p>{value}{html_table(self._first_rows())}"

    def _rows(self) -> Batch:
        batch = self._answer.table if self._answer.listing is None else self._answer.listing
        if batch is None:
            self._check_rows_are_here()
            hint = "Run it with listing=True" if self._can_list else "See its `value`"
            raise GrapeError(f"this result has no rows. {hint}")
        return batch

    def _check_rows_are_here(self) -> None:
        if self._rows_stayed_behind:
            raise GrapeError("with gather=False the rows stayed on the started ranks. Leave it out, or give output=")

    def _headline(self) -> str:
        return (
            "{algorithm} on {edges:,} edges: {supersteps:,} superstep(s) on {ranks} rank(s), "
            "evaluated in {seconds[evaluate]:.3f} s"
        ).format(**self.stats)

    def _reading(self) -> list[str]:
        return [f"{self._facts.name}: {self._facts.summary}", *self.notes]

    def _first_rows(self) -> list[Any]:
        batch = flat(self._answer.listing or self._answer.table or {})
        if not batch:
            return []
        columns = [python_values(column, self._answer.ids) for column in rows_at(batch, slice(SHOWN_ROWS)).values()]
        rows = [list(batch), *zip(*columns, strict=True)]
        if row_count(batch) > SHOWN_ROWS:
            rows.append(["..."] * len(batch))
        return rows


def _as_array(column: Column, ids: VertexIds) -> Array:
    values = column.values
    if column.ids:
        if ids.nodes is None and not ids.are_text and np.all(values >= 0):
            return ids.values(values)
        return np.fromiter(python_values(column, ids), object, len(values))
    if column.infinite is not None and np.any(values == column.infinite):
        return np.where(values == column.infinite, np.inf, values)
    return values.astype(np.int64) if column.infinite is not None and values.dtype.kind == "i" else values.copy()
