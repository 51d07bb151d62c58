"""A reducer's items, from a file as it streams by."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

from grape.arrays import Array
from grape.extensions.reducers.degrees import DegreeCounter
from grape.extensions.reducers.hashes import edge_hashes, id_hashes
from grape.graph.cells import Ids, as_text, text_of
from grape.graph.ids import id_numbers
from grape.loading.source import EdgeBatch, Source
from grape.mpi.communicator import Communicator
from grape.plugin.reducer import Edges, Vertices


class Stream:
    """One pass over a source. Vertices can only be mapped at its end, when their degrees are known."""

    def __init__(
        self, source: Source, directed: bool, over: str, seed: int, sought: list[Any], comm: Communicator
    ) -> None:
        self._source, self._directed, self._over, self._seed, self._comm = source, directed, over, seed, comm
        self._is_mirrored = source.symmetric and directed  # each line stands for two arcs
        self._sought = id_hashes(text_of([str(vertex) for vertex in sought]), seed) if sought else None
        self.seen = np.zeros(len(sought), np.bool_)  # whether this rank has met each of the sought ids
        self.edges = 0
        self.is_empty = True

    def __iter__(self) -> Iterator[Edges | Vertices]:
        degrees = DegreeCounter()
        for batch in self._source.batches:
            if isinstance(batch, EdgeBatch):
                self.edges += len(batch.sources)
                ends, arcs_each = [batch.sources, batch.targets], 2 if self._is_mirrored else 1
            else:
                ends, arcs_each = [batch.ids], 0
            for ids in ends:
                self._notice(ids)
                if self._over == "vertices":
                    degrees.add(ids, arcs_each)
            if self._over == "edges" and isinstance(batch, EdgeBatch):
                yield self._edges(batch.sources, batch.targets, batch.weights)
                if self._is_mirrored:
                    yield self._edges(batch.targets, batch.sources, batch.weights)
        if self._over == "vertices":
            for ids, counts in degrees.totals(self._comm):
                yield self._vertices(ids, counts)

    def _notice(self, ids: Ids) -> None:
        self.is_empty = self.is_empty and not len(ids)
        if self._sought is not None and not self.seen.all():
            self.seen |= np.isin(self._sought, id_hashes(ids, self._seed))

    def _edges(self, sources: Ids, targets: Ids, weights: Array | None) -> Edges:
        @functools.cache
        def ends() -> tuple[Array, Array]:
            """An undirected edge has its smaller id first, as in a loaded graph."""
            a, b = stream_ids(sources, self._source), stream_ids(targets, self._source)
            if self._directed:
                return a, b
            if a.dtype == b.dtype == np.int64:
                return np.minimum(a, b), np.maximum(a, b)
            swap = list(map(_is_greater, a.tolist(), b.tolist()))
            return np.where(swap, b, a), np.where(swap, a, b)

        return Edges(
            len(sources),
            source=lambda: ends()[0],
            target=lambda: ends()[1],
            weight=lambda: np.ones(len(sources)) if weights is None else weights.astype(np.float64),
            hash=lambda: edge_hashes(id_hashes(sources, self._seed), id_hashes(targets, self._seed), self._directed),
        )

    def _vertices(self, ids: Ids, degrees: Array) -> Vertices:
        return Vertices(
            len(ids),
            id=lambda: stream_ids(ids, self._source),
            degree=lambda: degrees,
            hash=lambda: id_hashes(ids, self._seed),
        )


def stream_ids(ids: Ids, source: Source) -> Array:
    """The ids as a reducer gets them. A stream cannot know whether a later id is text, so a plain integer is one."""
    if isinstance(ids, np.ndarray) and not source.text_ids:
        return ids
    found = np.array(as_text(ids).to_pylist(), object)
    if not source.text_ids:
        values, is_integer = id_numbers(ids)
        found[is_integer] = values[is_integer]
    return found


def _is_greater(a: int | str, b: int | str) -> bool:
    if isinstance(a, int) and isinstance(b, int):
        return a > b
    return str(a) > str(b)
