"""A batch of updates as the user gave it."""

import math
import re
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any

import numpy as np

from grape.arrays import Array
from grape.errors import GrapeError
from grape.graph.cells import Cells

# What a row does. APPEND is one more row of the graph's file. Whether ADD means that or SET depends on the graph.
ADD, REMOVE, SET, APPEND = range(4)
ACTIONS = {"add": ADD, "remove": REMOVE, "set": SET}
_WHOLE_NUMBER = re.compile(r"(0|-?[1-9][0-9]*)(\.0*)?")


@dataclass
class UpdateBatch:
    """Rows that apply in order. Every rank has them all."""

    ends: Array  # each row's source and target: int64 ids, or Python strings
    weights: Array  # NaN where none is given
    actions: Array
    columns: dict[str, Cells] = field(default_factory=dict)
    is_table: bool = False  # whether the added rows came as a table, as a graph does
    default_weight: float = math.nan  # of a new edge that is given none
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
        action = self.actions[row]
        name = next((name for name, known in ACTIONS.items() if known == action), "add")
        return f"{name}[{np.count_nonzero(self.actions[:row] == action)}]"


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
