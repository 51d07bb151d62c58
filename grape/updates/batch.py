"""A batch of updates as the user gave it."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from grape.arrays import Array
from grape.errors import GrapeError
from grape.graph.cells import arrow, text_of
from grape.graph.values import Values, concatenate

# What a row does. APPEND is one more row of the graph's file. Whether ADD means that or SET depends on the graph.
# ADD_VERTEX has one id at both ends, and brings no edge.
ADD, REMOVE, SET, APPEND, ADD_VERTEX = range(5)
ACTIONS = {"add": ADD, "remove": REMOVE, "set": SET}


class BadRow(GrapeError):
    """A row that cannot be applied, so that its batch is not."""

    def __init__(self, message: str, number: int = 0) -> None:
        super().__init__(message)
        self.number = number


def bad_row(origin: str, number: int, cause: str) -> BadRow:
    """`origin` has a place for the number, as `add[%d]` has."""
    return BadRow(f"{origin % number}: {cause}. Nothing of this batch was applied", number)


@dataclass
class UpdateBatch:
    """Rows that apply in order. Every rank has them all."""

    ends: Array  # each row's source and target: int64 ids, or Python strings
    weights: Array  # NaN where none is given
    actions: Array
    numbers: Array  # each row's line in its file, or its position in its list
    origins: Array  # and that file or list, as `bad_row` takes it
    columns: dict[str, Values] = field(default_factory=dict)  # as text, which is empty where a row gives none
    is_table: bool = False  # whether the added rows came as a table, as a graph does
    default_weight: float = math.nan  # of a new edge that is given none
    label: str = ""
    nodes: list[Any] = field(default_factory=list)  # the Python objects that the new ids stand for, if they only number

    @classmethod
    def of(cls, ends: Array, weights: Array, actions: Array, origin: str = "row %d") -> "UpdateBatch":
        return cls(ends, weights, actions, np.arange(len(ends)), np.array([origin], object).repeat(len(ends)))

    def __len__(self) -> int:
        return len(self.ends)

    def fault(self, row: int, cause: str) -> BadRow:
        return bad_row(self.origins[row], int(self.numbers[row]), cause)

    def rows_at(self, rows: Array) -> "UpdateBatch":
        columns = {name: cells.take(arrow(rows)) for name, cells in self.columns.items()}
        return replace(self, columns=columns, **{name: getattr(self, name)[rows] for name in _ARRAYS})


_ARRAYS = ("ends", "weights", "actions", "numbers", "origins")


def joined(batches: list[UpdateBatch]) -> UpdateBatch:
    """One after another. What is said of the whole batch is taken from the last."""
    if len(batches) == 1:
        return batches[0]
    columns = {
        name: concatenate([b.columns[name] if name in b.columns else text_of([""] * len(b)) for b in batches])
        for name in {name: None for batch in batches for name in batch.columns}
    }
    arrays: dict[str, Any] = {name: np.concatenate([getattr(batch, name) for batch in batches]) for name in _ARRAYS}
    return replace(batches[-1], columns=columns, **arrays)
