"""Choosing vertices and edges for a subgraph: by a condition on their columns, by id, or as the largest group.

A choice of vertices is a boolean for each vertex of this rank's share of the vertex map.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np

from grape.arrays import Array
from grape.errors import GrapeError, unknown
from grape.graph.cells import text_of
from grape.graph.partition import FragmentArrays, Partition
from grape.graph.ranges import batches, share_of
from grape.graph.rows import Arcs
from grape.graph.sorting import sample_sort
from grape.mpi.communicator import Communicator

Condition: TypeAlias = Callable[[Mapping[str, Array]], Any]
"""From the columns of a batch of vertices or edges to a boolean for each."""


class _Columns(Mapping[str, Array]):
    """What a condition is given. A column is decoded only when it is read."""

    def __init__(self, of: str, makers: dict[str, Callable[[], Array]]) -> None:
        self._of, self._makers = of, makers

    def __getitem__(self, name: str) -> Array:
        if name not in self._makers:
            raise unknown(f"{self._of} column", str(name), self._makers)
        return self._makers[name]()

    def __contains__(self, name: object) -> bool:
        return name in self._makers

    def __iter__(self) -> Iterator[str]:
        return iter(self._makers)

    def __len__(self) -> int:
        return len(self._makers)


def edges_meeting(condition: Condition, arcs: Arcs, fragment: FragmentArrays, weighted: bool) -> Array:
    """Which of these arcs of a fragment meet the condition. Not collective."""
    makers: dict[str, Callable[[], Array]] = {
        name: partial(decoder.decoded, arcs.data[:, column])
        for column, (name, decoder) in enumerate(fragment.edge_columns.items(), int(weighted))
    }
    makers |= {"source": partial(_ids, fragment, arcs.sources), "target": partial(_ids, fragment, arcs.targets)}
    if weighted:
        makers["weight"] = partial(arcs.data[:, 0].astype, np.float64)
    return _meeting(condition, _Columns("edge", makers), len(arcs.sources), "edges")


def vertices_meeting(condition: Condition, partition: Partition, comm: Communicator) -> Array:
    chosen = [np.empty(0, np.int64)]
    for fragment in partition.fragments:
        for batch in batches(fragment.inner):
            makers: dict[str, Callable[[], Array]] = {
                name: partial(decoder.decoded, held[batch]) for name, (decoder, held) in fragment.columns.items()
            }
            makers["vertex"] = partial(_ids, fragment, batch)
            indices = fragment.indices[batch]
            chosen.append(indices[_meeting(condition, _Columns("vertex", makers), len(indices), "vertices")])
    return _marked(np.concatenate(chosen), partition, comm)


def vertices_listed(vertices: Sequence[Any], partition: Partition, comm: Communicator) -> Array:
    """Every rank is given the same ids, and looks up a part of them."""
    vertex_map, mine = partition.vertex_map, vertices[share_of(len(vertices), comm)]
    if vertex_map.nodes is not None:
        found = map(vertex_map.ids.find, mine)
        indices = np.array([-1 if index is None else index for index in found], np.int64)
    elif comm.any(not all(isinstance(vertex, Integral) and abs(int(vertex)) < 2**63 for vertex in mine)):
        indices = vertex_map.indices_of(text_of([str(vertex) for vertex in mine]), comm)
    else:
        indices = vertex_map.indices_of(np.array(mine, np.int64), comm)
    if len(absent := np.flatnonzero(indices < 0)):
        raise GrapeError(f"{mine[absent[0]]!r} is not a vertex of {partition.facts.name}")
    return _marked(indices, partition, comm)


def largest_group(column: str, among: Array, partition: Partition, comm: Communicator) -> Array:
    """Those of the vertices `among` that have the column's most frequent value. On a tie the smallest value wins."""
    if column not in partition.vertex_map.columns:
        raise unknown("vertex column", str(column), partition.vertex_map.columns)
    kind, held = partition.vertex_map.columns[column]
    values, counts = np.unique(held[among & ~kind.is_missing(held)], return_counts=True)
    (homes, share), indices = sample_sort(values, comm)
    sizes = homes.add_up(indices, counts, comm)
    mine = [(-int(sizes.max()), share[sizes.argmax()])] if len(sizes) else []
    best = [candidate for theirs in comm.allgather(mine) for candidate in theirs]
    return among & (held == min(best)[1]) if best else np.zeros_like(among)


def _ids(fragment: FragmentArrays, vertices: Array | slice) -> Array:
    """Integers, or else Python strings, as a file of results would have them."""
    ids, indices = fragment.ids, fragment.indices[vertices]
    if ids.nodes is None and not ids.are_text:
        return ids.values(indices)
    return ids.column(indices).to_numpy(zero_copy_only=False)


def _meeting(condition: Condition, columns: _Columns, count: int, keyword: str) -> Array:
    try:
        met = np.asarray(condition(columns))
    except GrapeError:
        raise
    except Exception as error:
        raise GrapeError(f"the condition in {keyword}= raised {type(error).__name__}: {error}") from error
    if met.shape != (count,) or (count and met.dtype != np.bool_):
        raise GrapeError(
            f"the condition in {keyword}= must give a boolean for each row, as a comparison of a column does. "
            f"For {count:,} rows it gave {met.size:,} of type {met.dtype}"
        )
    return met.astype(np.bool_)


def _marked(indices: Array, partition: Partition, comm: Communicator) -> Array:
    return partition.vertex_map.ranges.add_up(indices, np.ones(len(indices), np.bool_), comm)
