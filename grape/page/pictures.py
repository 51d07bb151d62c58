"""What the page pictures: a small graph itself, and a large one's fragments and the distribution of its values."""

import math
from collections.abc import Iterator
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from grape.arrays import Array
from grape.fragments.partition import Partition
from grape.transport.communicator import Communicator
from grape.writing.drawing import DRAWN_EDGES, DRAWN_VERTICES, colour, positions

HISTOGRAM_BARS = 30
LISTED_FRAGMENTS = 256


class Outline(NamedTuple):
    """A graph that is small enough to draw, with its vertices by index."""

    names: list[Any]
    owners: list[int]
    edges: list[tuple[int, int]]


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


def drawing_of(outline: Outline, rows: list[Any], are_labels: bool) -> dict[str, Any]:
    """`rows` are the result's, one for each vertex. With `are_labels`, their first values are ids."""
    values = [row[1] for row in rows]
    if are_labels:
        indices = {name: index for index, name in enumerate(outline.names)}
        values = [indices.get(label, math.inf) for label in values]
    return {
        "names": [str(name) for name in outline.names],
        "points": positions(len(outline.names), outline.edges),
        "edges": outline.edges,
        "owner": outline.owners,
        "colours": [colour(fragment) for fragment in range(max(outline.owners) + 1)],
        "labels": are_labels,
        "result": [float(value) for value in values] if values and isinstance(values[0], Real) else None,
    }


def fragment_sizes(partition: Partition, comm: Communicator) -> list[tuple[int, int, int, int]]:
    """Collective. Gives the first rank each fragment's number, inner vertices, arcs and outer vertices."""
    mine = [
        (f.number, f.inner, int(f.rows.offsets[f.inner]), len(f.indices) - f.inner)
        for f in partition.fragments
        if f.number < LISTED_FRAGMENTS
    ]
    return sorted(row for theirs in comm.gather(mine) for row in theirs)


def histogram_of(result: Path) -> dict[str, Any] | None:
    """Of the second column of a CSV file, read twice in blocks. None unless it has a finite number."""
    import pyarrow
    from pyarrow import csv

    name = csv.open_csv(result).schema.names[1]

    def blocks() -> Iterator[Array]:
        only = csv.ConvertOptions(include_columns=[name], column_types={name: pyarrow.float64()})
        for batch in csv.open_csv(result, convert_options=only):
            yield batch[0].to_numpy(zero_copy_only=False)

    low, high, rows = math.inf, -math.inf, 0
    try:
        for values in blocks():
            low = values.min(where=np.isfinite(values), initial=low)
            high = values.max(where=np.isfinite(values), initial=high)
            rows += len(values)
    except pyarrow.ArrowInvalid:  # it holds text
        return None
    if not math.isfinite(high - low):
        return None
    bounds = np.linspace(low, high, HISTOGRAM_BARS + 1 if high > low else 2)
    counts = sum(np.histogram(values[np.isfinite(values)], bounds)[0] for values in blocks())
    return {"column": name, "bounds": bounds, "counts": counts, "not_finite": rows - int(np.sum(counts))}
