"""A batch of updates as the user gave it, and what its rows come to for each edge."""

import math
import re
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any

import numpy as np

from grape.arrays import Array
from grape.compiling.kernel import compiled
from grape.errors import GrapeError

ABSENT = math.nan  # as the weight of an edge that is not there
_WHOLE_NUMBER = re.compile(r"(0|-?[1-9][0-9]*)(\.0*)?")


@dataclass
class Batch:
    """Rows that apply in order. Every rank has them all."""

    ends: Array  # each row's source and target: int64 ids, or Python strings
    weights: Array  # NaN where none is given
    removes: Array
    file: str | None = None
    lines: Array | None = None  # of the rows, in that file
    label: str = ""
    nodes: list[Any] = field(default_factory=list)  # the Python objects that the new ids stand for, if they only number

    def __len__(self) -> int:
        return len(self.ends)

    def fault(self, row: int, cause: str) -> "BadRow":
        return BadRow(f"{self.place_of(row)}: {cause}. Nothing of this batch was applied")

    def place_of(self, row: int) -> str:
        if self.lines is not None:
            return f"{self.file}, line {self.lines[row]}"
        is_removal = bool(self.removes[row])
        return f"{'remove' if is_removal else 'add'}[{np.count_nonzero(self.removes[:row] == is_removal)}]"


class BadRow(GrapeError):
    """A row that cannot be applied, so that its batch is not."""


def id_of(given: Any, are_text: bool) -> int | str:
    """An id in the type of the graph's. Raises ValueError with the cause."""
    if given is None or given == "" or given != given:
        raise ValueError("an end of the edge is missing")
    if are_text:
        return str(given)
    if isinstance(given, str) and (whole := _WHOLE_NUMBER.fullmatch(given)):
        given = int(whole[1])
    is_whole = isinstance(given, Integral) or (isinstance(given, Real) and float(given).is_integer())
    if not is_whole or not -(2**63) <= given < 2**63:
        raise ValueError(f"the graph's ids are 64-bit integers, and {given!r} is not one")
    return int(given)


def weight_of(given: Any) -> float:
    """NaN if none is given. Raises ValueError with the cause."""
    if given is None or given == "":
        return math.nan
    try:
        weight = float(given)
    except (TypeError, ValueError, OverflowError):
        raise ValueError(f"the weight {given!r} is not a number") from None
    if math.isinf(weight) or (math.isnan(weight) and isinstance(given, str)):
        raise ValueError(f"the weight {given!r} is not a finite number")
    return weight


@compiled
def play(edge_of_row: Array, removes: Array, given: Array, weights: Array, renewed: Array) -> int:
    """Apply the rows to the edges' `weights`. Gives the first row that removes an edge that is not there, or -1.

    `renewed` marks the edges that were removed, even if they came back. One that is added without a weight keeps the
    weight that it has, or else weighs 1.
    """
    for row, edge in enumerate(edge_of_row):
        if removes[row]:
            if np.isnan(weights[edge]):
                return row
            weights[edge], renewed[edge] = ABSENT, True
        elif not np.isnan(given[row]):
            weights[edge] = given[row]
        elif np.isnan(weights[edge]):
            weights[edge] = 1.0
    return -1
