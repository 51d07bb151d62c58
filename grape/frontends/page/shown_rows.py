"""The start of an answer in words: its value, and the first rows of its table or listing."""

import dataclasses
import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from grape.display import shown
from grape.mpi.communicator import Communicator
from grape.results.answer import Answer
from grape.results.rows import ResultRows, flat, joined, python_values, row_count, rows_at, with_valid_ids

SHOWN_ROWS = 100
SHOWN_ENTRIES = 3  # of a vector in a cell
SAMPLED_ROWS = 20_000


class ListingSample:
    """What is seen of a listing as it is written, since it may be too large to keep and too slow to make twice.

    On a graph of `drawn` vertices, it also counts the rows that name each vertex, and each step of a path. A listing
    has paths if it has the columns `step` and `vertex`. If it has `cycle` too, each leads back to its start.
    """

    def __init__(self, drawn: int) -> None:
        self.visits, self.steps = np.zeros(drawn, np.int64), np.zeros((drawn, drawn), np.int64)
        self._first: ResultRows = {}
        self._last_vertex = -1

    def tapping(self, answer: Answer) -> Answer:
        def listing() -> Iterator[ResultRows]:
            for batch in answer.listing() if answer.listing else ():
                self._note(with_valid_ids(batch, len(answer.vertex_map)))
                yield batch

        return dataclasses.replace(answer, listing=listing) if answer.listing else answer

    def first_rows(self, count: int, comm: Communicator) -> ResultRows:
        """Collective."""
        return rows_at(joined(comm.allgather(rows_at(self._first, slice(count)))), slice(count))

    def _note(self, batch: ResultRows) -> None:
        if (room := SAMPLED_ROWS - row_count(self._first)) > 0:
            self._first = joined([self._first, rows_at(batch, np.arange(min(room, row_count(batch))))])
        if not len(self.visits) or not row_count(batch):
            return
        for column in batch.values():
            if column.ids:
                np.add.at(self.visits, column.values[column.values >= 0], 1)
        if has_paths(batch):
            vertices, goes_on = batch["vertex"].values, batch["step"].values > 0
            np.add.at(self.steps, (np.r_[self._last_vertex, vertices[:-1]][goes_on], vertices[goes_on]), 1)
            self._last_vertex = vertices[-1]
            if "cycle" in batch and not goes_on[0]:
                np.add.at(self.steps, (vertices[np.roll(~goes_on, -1)], vertices[~goes_on]), 1)


def has_paths(rows: ResultRows) -> bool:
    return "step" in rows and "vertex" in rows and rows["vertex"].ids


def first_rows(answer: Answer, sample: ListingSample, count: int, comm: Communicator) -> ResultRows:
    """Collective. Those of the download: the listing's, or else the table's."""
    if answer.listing:
        return sample.first_rows(count, comm)
    return with_valid_ids(answer.table.gathered(comm, first=count), len(answer.vertex_map)) if answer.table else {}


def shown_answer(answer: Answer, sample: ListingSample, comm: Communicator) -> dict[str, Any]:
    """Collective. A vector stays in one cell."""
    batch: ResultRows = {}
    for name, column in first_rows(answer, sample, SHOWN_ROWS + 1, comm).items():
        batch |= flat({name: column}) if column.values.dtype.names else {name: column}
    ids = answer.with_rows(batch, None, comm)._ids
    cells = zip(*(python_values(column, ids) for column in batch.values()), strict=True)
    rows = [[_in_words(cell, SHOWN_ENTRIES) for cell in row] for row in cells]
    value = _plain(answer.value)
    entries = list(value.items()) if isinstance(value, dict) else [] if value is None else [("value", value)]
    return {
        "value": [[_in_words(part, SHOWN_ROWS) for part in entry] for entry in entries[:SHOWN_ROWS]],
        "rows": [list(batch), *rows[:SHOWN_ROWS]] if batch else [],
        "has_more_rows": max(len(rows), len(entries)) > SHOWN_ROWS,
    }


def _plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def _in_words(value: Any, most: int, is_nested: bool = False) -> str:
    value = _plain(value)
    if not isinstance(value, dict | list | tuple | set | frozenset):
        return shown(value)[:2000]
    if isinstance(value, dict):
        parts = (f"{_in_words(key, most, True)}: {_in_words(item, most, True)}" for key, item in value.items())
    else:
        parts = (_in_words(item, most, True) for item in value)
    text = ", ".join(itertools.islice(parts, most)) + (f", … {len(value):,} in all" if len(value) > most else "")
    return f"({text})" if is_nested else text or "none"
