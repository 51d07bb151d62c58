"""A batch of updates as the user gave it."""

import math
from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import Any

import numpy as np

from grape.arrays import Array, distinct
from grape.errors import GrapeError
from grape.graph.cells import Ids, text_of
from grape.graph.sorting import ranked
from grape.graph.values import Values, concatenate, take

# What a row does. APPEND is one more row of the graph's file. Whether ADD means that or SET depends on the graph.
# ADD_VERTEX has one id at both ends, and brings no edge.
ADD, REMOVE, SET, APPEND, ADD_VERTEX = range(5)
ACTIONS = {"add": ADD, "remove": REMOVE, "set": SET}
_FEW = 1024  # ids, which a sort and a search rank in a fifth of the time that a table takes to set up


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

    sources: Ids
    targets: Ids
    weights: Array  # NaN where none is given
    actions: Array
    numbers: Array  # each row's line in its file, or its position in its list
    origins: dict[int, str]  # and that file or list, as `bad_row` takes it, by the first row that is from it
    columns: dict[str, Values] = field(default_factory=dict)  # as text, which is empty where a row gives none
    is_table: bool = False  # whether the added rows came as a table, as a graph does
    default_weight: float = math.nan  # of a new edge that is given none
    label: str = ""
    nodes: list[Any] = field(default_factory=list)  # the Python objects that the new ids stand for, if they only number

    @classmethod
    def of(cls, ends: Array, weights: Array, actions: Array, origin: str = "row %d") -> "UpdateBatch":
        """`ends` has each row's source and target, as int64 ids or as Python strings."""
        sources, targets = (text_of(ids.tolist()) if ends.dtype.hasobject else ids.copy() for ids in ends.T)
        return cls(sources, targets, weights, actions, np.arange(len(ends)), {0: origin})

    def __len__(self) -> int:
        return len(self.actions)

    def pairs(self) -> list[tuple[Any, Any]]:
        return list(zip(self.sources.tolist(), self.targets.tolist(), strict=True))

    def numbered_ends(self) -> tuple[Ids, Array]:
        """The distinct ids in order, and the sources and the targets as numbers among them."""
        ends = concatenate([self.sources, self.targets])
        if isinstance(ends, np.ndarray) and len(ends) <= _FEW:
            ids = distinct(ends)
            return ids, ids.searchsorted(ends).astype(np.int32).reshape(2, -1)
        ids, numbers = ranked(ends)
        return ids, numbers.reshape(2, -1)

    def fault(self, row: int, cause: str) -> BadRow:
        return bad_row(self.origins[max(first for first in self.origins if first <= row)], self.numbers[row], cause)

    def missing_weight(self) -> BadRow:
        row = int(np.argmax(np.isnan(self.weights) & ~np.isin(self.actions, (REMOVE, ADD_VERTEX))))
        return self.fault(row, "the weight is missing, and the graph's other edges have one. Give it")

    def rows_at(self, rows: Array) -> "UpdateBatch":
        """The rows must not fall."""
        columns = {name: take(cells, rows) for name, cells in self.columns.items()}
        origins = {int(rows.searchsorted(first)): origin for first, origin in self.origins.items()}
        arrays: dict[str, Any] = {name: take(getattr(self, name), rows) for name in _ARRAYS}
        return replace(self, columns=columns, origins=origins, **arrays)


_ARRAYS = ("sources", "targets", "weights", "actions", "numbers")


def joined(batches: list[UpdateBatch]) -> UpdateBatch:
    """One after another. What is said of the whole batch is taken from the last."""
    if len(batches) == 1:
        return batches[0]
    columns = {
        name: concatenate([b.columns[name] if name in b.columns else text_of([""] * len(b)) for b in batches])
        for name in {name: None for batch in batches for name in batch.columns}
    }
    starts = zip(accumulate(map(len, batches), initial=0), batches, strict=False)
    origins = {start + first: origin for start, batch in starts for first, origin in batch.origins.items()}
    arrays: dict[str, Any] = {name: concatenate([getattr(batch, name) for batch in batches]) for name in _ARRAYS}
    return replace(batches[-1], columns=columns, origins=origins, **arrays)
