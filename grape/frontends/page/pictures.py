"""What the page pictures: a small graph itself, and a large one's fragments and the distribution of its values."""

import itertools
import math
from typing import Any

import numpy as np

from grape.arrays import Array
from grape.frontends.page.shown_rows import SAMPLED_ROWS, ListingSample, first_rows, has_paths
from grape.graph.partition import Partition
from grape.mpi.communicator import Communicator
from grape.plugin.column import Column
from grape.results.answer import Answer
from grape.results.rows import ResultRows, flat, row_count, rows_at, with_infinities, with_valid_indices
from grape.results.tables import EDGE_KEYS, VERTEX_KEYS
from grape.tools.comparing.drawing import DRAWN_EDGES, Drawing

HISTOGRAM_BARS = 30
LISTED_FRAGMENTS = 256
MOST_VIEWS, MOST_ITEMS = 20, 200

# A view colours the vertices by its `values`. If it has `edges`, each a pair of indices, it colours those.
View = dict[str, Any]


def drawing_of(
    drawing: Drawing, partition: Partition, answer: Answer, sample: ListingSample, comm: Communicator
) -> dict[str, Any] | None:
    """Collective. Gives the first rank the graph's picture, the views of the result, and its paths or matches."""
    names, rows = drawing.names, flat(first_rows(answer, sample, SAMPLED_ROWS, comm))
    owner = partition.owners_of(np.arange(len(names)), comm)
    visits, steps = comm.allreduce(sample.visits), comm.allreduce(sample.steps.ravel()).reshape(sample.steps.shape)
    if comm.rank > 0:
        return None
    items = _path_in(answer.value, names)
    if all(key in rows and rows[key].ids for key in EDGE_KEYS):
        views = _edge_views(rows, names)
    elif answer.listing:
        views, items = _listing_views(visits, steps, partition.facts.directed), items + _items(rows)
    elif answer.table and not answer.table.has_every_vertex:
        values = np.full(len(names), None)
        values[rows["vertex"].values] = "in the result"
        views = [{"name": "vertices", "values": values, "are_labels": True}]
    else:
        views = [view_of(name, column, names) for name, column in rows.items() if name not in VERTEX_KEYS]
    return {
        "names": names,
        "points": drawing.positions(),
        "edges": drawing.edges,
        "is_directed": partition.facts.directed,
        "owner": owner,
        "views": views[:MOST_VIEWS],
        "items": items,
    }


def view_of(name: str, column: Column, names: list[str]) -> View:
    """Ids, text and truth values are labels, which have no order."""
    if column.ids:
        values = [names[v] if v >= 0 else None for v in with_valid_indices(column, len(names)).values.tolist()]
    elif column.values.dtype.kind in "iuf":
        return {"name": name, "values": with_infinities(column).astype(np.float64).tolist(), "are_labels": False}
    else:
        values = [str(value) for value in column.values.tolist()]
    return {"name": name, "values": values, "are_labels": True}


def _edge_views(rows: ResultRows, names: list[str]) -> list[View]:
    part = f", in the first {DRAWN_EDGES:,} rows" if row_count(rows) > DRAWN_EDGES else ""
    rows = rows_at(rows, slice(DRAWN_EDGES))
    edges = np.column_stack([rows.pop(key).values for key in EDGE_KEYS])
    columns = rows or {"edges": Column(np.full(len(edges), "in the result"))}
    return [view_of(name + part, column, names) | {"edges": edges} for name, column in columns.items()]


def _listing_views(visits: Array, steps: Array, is_directed: bool) -> list[View]:
    steps = steps if is_directed else np.triu(steps + np.tril(steps, -1).T)
    along = {"name": "steps along an edge", "values": steps[steps > 0], "edges": np.argwhere(steps)}
    return [along] * bool(steps.any()) + [{"name": "rows at a vertex", "values": np.where(visits, visits, np.nan)}]


def _items(rows: ResultRows) -> list[dict[str, Any]]:
    """A listing's first paths, or else the vertices of each of its first rows."""
    if has_paths(rows):
        label, starts = next(iter(rows)), np.flatnonzero(rows["step"].values == 0)[: MOST_ITEMS + 1].tolist()
        ends = [row_count(rows)] * (len(starts) <= MOST_ITEMS and row_count(rows) < SAMPLED_ROWS)
        vertices, closing = rows["vertex"].values, int(label == "cycle")
        return [
            {
                "name": f"{label} {rows[label].values[start]}",
                "path": np.resize(vertices[start:end], end - start + closing),
            }
            for start, end in itertools.pairwise(starts + ends)
        ]
    matches = zip(*(column.values[:MOST_ITEMS] for column in rows.values() if column.ids), strict=True)
    return [{"name": f"row {number}", "vertices": match} for number, match in enumerate(matches, 1)]


def _path_in(value: Any, names: list[str]) -> list[dict[str, Any]]:
    path = value.get("path") if isinstance(value, dict) else None
    is_path = isinstance(path, list) and path and set(map(str, path)) <= set(names)
    return [{"name": "the path", "path": [names.index(str(v)) for v in path or ()]}] if is_path else []


def fragment_sizes(partition: Partition, comm: Communicator) -> list[tuple[int, int, int, int]]:
    """Collective. Gives the first rank each fragment's number, inner vertices, arcs and outer vertices."""
    mine = [
        (f.number, f.inner, int(f.rows.offsets[f.inner]), len(f.indices) - f.inner)
        for f in partition.fragments
        if f.number < LISTED_FRAGMENTS
    ]
    return sorted(row for theirs in comm.gather(mine) for row in theirs)


def histogram_of(answer: Answer, comm: Communicator) -> dict[str, Any] | None:
    """Collective. Of the result's first column, if that has a finite number in some row. Ids are no numbers."""
    if answer.table is None or len(columns := flat(answer.table.own)) <= len(answer.table.keys):
        return None
    name, column = list(columns.items())[len(answer.table.keys)]
    if column.ids or column.values.dtype.kind not in "biuf":
        return None
    values = with_infinities(column).astype(np.float64)
    finite = values[np.isfinite(values)]
    low = min(comm.allgather(float(finite.min(initial=math.inf))))
    high = max(comm.allgather(float(finite.max(initial=-math.inf))))
    if not math.isfinite(high - low):
        return None
    bounds = np.linspace(low, high, HISTOGRAM_BARS + 1 if high > low else 2)
    counts = comm.allreduce(np.histogram(finite, bounds)[0])
    return {"column": name, "bounds": bounds, "counts": counts, "not_finite": comm.sum(len(values) - len(finite))}
