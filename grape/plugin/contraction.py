"""What a fragment asks for with `g.contract`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from grape.arrays import Array
from grape.plugin.column import Column
from grape.plugin.narrowing import exactly


@dataclass
class Contraction:
    """Plain data, so that a checkpoint can hold it."""

    labels: Array  # of each local vertex
    weights: Array | None  # of each out-edge, in place of the graph's
    summed: dict[str, Array]  # columns of numbers, for each inner vertex
    named: dict[str, Array]  # columns of labels, likewise
    repeats: str  # how parallel edges are merged: "sum", "min" or "max"
    loops: bool
    fragments: int | None
    partitioner: str


def checked_labels(given: Any, count: int, vertices: int) -> Array:
    labels = np.array(exactly(given, np.dtype(np.int64), "a label"))
    if labels.shape != (count,) or (count and not -1 <= labels.min() <= labels.max() < vertices):
        raise ValueError(f"contract needs {count} labels here, each an index of the graph or -1")
    return labels


def checked_weights(given: Any, count: int) -> Array:
    weights = np.array(given, np.float64)
    if weights.shape != (count,) or not np.isfinite(weights).all():
        raise ValueError(f"contract needs a finite weight for each of this fragment's {count} out-edges")
    return weights


def checked_columns(columns: Mapping[str, Any], inner: int, vertices: int) -> tuple[dict[str, Array], dict[str, Array]]:
    """The columns that are added up, and those that hold labels."""
    summed, named = {}, {}
    for name, given in columns.items():
        column = given if isinstance(given, Column) else Column(given)
        values = np.asarray(column.values)
        if values.ndim != 1 or len(values) < inner or values.dtype.kind not in "biuf":
            raise ValueError(f"contract's column {name!r} needs a number for each of the {inner} inner vertices")
        if column.ids:
            named[name] = checked_labels(values[:inner], inner, vertices)
        else:
            dtype = np.dtype(np.float64 if values.dtype.kind == "f" else np.int64)
            summed[name] = exactly(values[:inner], dtype, f"contract's column {name!r}").copy()
    return summed, named
