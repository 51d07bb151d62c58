"""What the page pictures: a small graph itself, and a large one's fragments and the distribution of its values."""

import math
from typing import Any, NamedTuple

import numpy as np

from grape.arrays import Array
from grape.fragments.partition import Partition
from grape.plugin.algorithm import Column
from grape.results.answer import Answer
from grape.results.batches import flat
from grape.results.tables import VERTEX_KEYS
from grape.transport.communicator import Communicator
from grape.writing.drawing import DRAWN_EDGES, DRAWN_VERTICES, colour, positions

HISTOGRAM_BARS = 30
LISTED_FRAGMENTS = 256


class Outline(NamedTuple):
    """A graph that is small enough to draw, with its vertices by index."""

    names: list[Any]
    owners: list[int]
    edges: list[tuple[int, int]]


class _ShownColumn(NamedTuple):
    """This rank's rows of the result's first column."""

    name: str
    indices: Array
    values: Array
    are_ids: bool


def outline_of(partition: Partition, comm: Communicator) -> Outline | None:
    """Collective. None if the graph is too large to draw."""
    if partition.facts.vertices > DRAWN_VERTICES or partition.facts.edges > DRAWN_EDGES:
        return None
    mine = set()
    for fragment in partition.fragments:
        indices, offsets, targets = fragment.indices.tolist(), fragment.rows.offsets, fragment.rows.targets
        for u in range(fragment.inner):
            for v in targets[offsets[u] : offsets[u + 1]]:
                if u != v:
                    mine.add((min(indices[u], indices[v]), max(indices[u], indices[v])))
    everyone = np.arange(partition.facts.vertices)
    return Outline(
        names=partition.vertex_map.ids_of(everyone, comm),
        owners=partition.owners_of(everyone, comm).tolist(),
        edges=sorted(set().union(*comm.allgather(mine))),
    )


def drawing_of(outline: Outline, answer: Answer, comm: Communicator) -> dict[str, Any] | None:
    """Collective. Gives the first rank the graph's picture, with the result's first column if it has one."""
    result = None
    if shown := _shown_column(answer):
        result = np.full(len(outline.names), np.nan)
        result[comm.allgatherv(shown.indices)] = comm.allgatherv(shown.values)
    if comm.rank > 0:
        return None
    return {
        "names": [str(name) for name in outline.names],
        "points": positions(len(outline.names), outline.edges),
        "edges": outline.edges,
        "owner": outline.owners,
        "colours": [colour(fragment) for fragment in range(max(outline.owners) + 1)],
        "labels": shown is not None and shown.are_ids,
        "result": result,
    }


def fragment_sizes(partition: Partition, comm: Communicator) -> list[tuple[int, int, int, int]]:
    """Collective. Gives the first rank each fragment's number, inner vertices, arcs and outer vertices."""
    mine = [
        (f.number, f.inner, int(f.rows.offsets[f.inner]), len(f.indices) - f.inner)
        for f in partition.fragments
        if f.number < LISTED_FRAGMENTS
    ]
    return sorted(row for theirs in comm.gather(mine) for row in theirs)


def histogram_of(answer: Answer, comm: Communicator) -> dict[str, Any] | None:
    """Collective. Of the result's first column, if that has a finite number for some vertex. Ids are no numbers."""
    shown = _shown_column(answer)
    if shown is None or shown.are_ids:
        return None
    values = shown.values
    finite = values[np.isfinite(values)]
    low = min(comm.allgather(float(finite.min(initial=math.inf))))
    high = max(comm.allgather(float(finite.max(initial=-math.inf))))
    if not math.isfinite(high - low):
        return None
    bounds = np.linspace(low, high, HISTOGRAM_BARS + 1 if high > low else 2)
    counts = comm.allreduce(np.histogram(finite, bounds)[0])
    return {"column": shown.name, "bounds": bounds, "counts": counts, "not_finite": comm.sum(len(values) - len(finite))}


def numbers_in(column: Column) -> Array:
    values = column.values.astype(np.float64)
    values[column.values == column.infinite] = np.inf
    return values


def _shown_column(answer: Answer) -> _ShownColumn | None:
    """None unless the result has a row for each vertex, and its first column holds numbers or ids."""
    if answer.table is None or answer.table.keys != VERTEX_KEYS:
        return None
    name, column = list(flat(answer.table.own).items())[len(VERTEX_KEYS)]
    if column.values.dtype.kind not in "biuf":
        return None
    return _ShownColumn(name, answer.table.own["vertex"].values, numbers_in(column), column.ids)
