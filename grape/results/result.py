"""What `grape.run` gives: the part of an answer that one process holds, with the ids that it names."""

import html
from dataclasses import dataclass
from typing import Any

import numpy as np

from grape.arrays import Array
from grape.display import aligned, html_table, shown
from grape.errors import GrapeError
from grape.graph.facts import Facts
from grape.graph.ids import VertexIds
from grape.plugin.column import Column
from grape.results.rows import ResultRows, flat, python_values, row_count, rows_at, with_infinities
from grape.results.values import resolved

SHOWN_ROWS = 8
SHOWN_CHARACTERS = 400


@dataclass(eq=False)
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

    _facts: Facts
    _ids: VertexIds
    _raw_value: Any  # with indices for vertices, as the rows have
    _keys: tuple[str, ...]  # of the answer's table. There are none if it has none
    _table: ResultRows | None
    _listing: ResultRows | None
    _can_list: bool

    @property
    def value(self) -> Any:
        """What the plugin assembled, such as a count. None if its answer is only rows.

        >>> grape.run("triangles", nx.complete_graph(4)).value
        4
        """
        return resolved(self._raw_value, self._ids)

    def to_dict(self, column: str | None = None) -> dict[Any, Any]:
        """Each vertex's value, or each edge's by `(source, target)`.

        With several columns, a value is a dictionary of them, unless `column` names one.

        >>> grape.run("bfs", nx.path_graph(2), source=0, predecessors=True).to_dict("hops")
        {0: 0, 1: 1}
        """
        self._check_rows_are_here()
        if self._table is None:
            raise GrapeError("this result has no value for each vertex. See its `value`")
        names = [name for name in self._table if name not in self._keys]
        if column is not None and column not in names:
            raise GrapeError(f"this result has no column {column!r}. It has: {', '.join(names)}")
        ends = [python_values(self._table[key], self._ids) for key in self._keys]
        keys = ends[0] if len(ends) == 1 else zip(*ends, strict=True)
        names = [column] if column else [name for name in names if not self._table[name].is_old]
        columns = [python_values(self._table[name], self._ids) for name in names]
        if len(columns) == 1:
            return dict(zip(keys, columns[0], strict=True))
        return {key: dict(zip(names, row, strict=True)) for key, *row in zip(keys, *columns, strict=True)}

    def to_numpy(self) -> dict[str, Array]:
        """The rows as an array for each column, in the order of the ids.

        Ids that are not all integers are objects, with None for no vertex. Integers with an infinity become floats.
        A column of vectors is one array, with a row for each.

        >>> grape.run("bfs", nx.path_graph(3), source=0).to_numpy()["vertex"]
        array([0, 1, 2])
        """
        arrays: dict[str, Array] = {}
        for name, column in self._rows().items():
            is_whole = not column.ids and not column.values.dtype.names
            parts = {name: column} if is_whole else flat({name: column})
            arrays |= {key: _as_array(part, self._ids) for key, part in parts.items()}
        return arrays

    def to_pandas(self) -> Any:
        """A DataFrame with a row for each vertex or edge in the order of the ids, or for each item of a listing.

        >>> grape.run("bfs", nx.path_graph("ab"), source="a").to_pandas()
          vertex  hops
        0      a     0
        1      b     1
        """
        import pandas as pd

        ids = self._ids
        columns = {name: _as_array(column, ids) for name, column in flat(self._rows()).items()}
        if ids.nodes is None and not ids.are_text:
            # As floats with NaN for no vertex, large ids would be rounded.
            columns = {name: pd.array(it, "Int64") if it.dtype == object else it for name, it in columns.items()}
        return pd.DataFrame(columns).infer_objects()

    def __repr__(self) -> str:
        value = [] if self._raw_value is None else [f"value: {self.value!r}"[:SHOWN_CHARACTERS]]
        return "\n".join([*map(shown, self._heading()), *value, *aligned(self._first_rows())])

    def _repr_html_(self) -> str:
        value = "" if self._raw_value is None else f"<pre>{html.escape(repr(self.value)[:SHOWN_CHARACTERS])}</pre>"
        return f"<p>{'<br>'.join(map(html.escape, self._heading()))}</p>{value}{html_table(self._first_rows())}"

    def _rows(self) -> ResultRows:
        batch = self._table if self._listing is None else self._listing
        if batch is None:
            self._check_rows_are_here()
            hint = "Run it with listing=True" if self._can_list else "See its `value`"
            raise GrapeError(f"this result has no rows. {hint}")
        return batch

    def _check_rows_are_here(self) -> None:
        if self._keys and self._table is None:
            raise GrapeError("with gather=False the rows stayed on the started ranks. Leave it out, or give output=")

    def _heading(self) -> list[str]:
        headline = (
            "{algorithm} on {edges:,} edges: {supersteps:,} superstep(s) on {ranks} rank(s), "
            "evaluated in {seconds[evaluate]:.3f} s"
        )
        return [headline.format(**self.stats), f"{self._facts.name}: {self._facts.summary}", *self.notes]

    def _first_rows(self) -> list[Any]:
        batch = flat(self._listing or self._table or {})
        if not batch:
            return []
        columns = [python_values(column, self._ids) for column in rows_at(batch, slice(SHOWN_ROWS)).values()]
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
        return with_infinities(column)
    return values.astype(np.int64) if column.infinite is not None and values.dtype.kind == "i" else values.copy()
