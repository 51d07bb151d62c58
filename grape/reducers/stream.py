"""A reducer's items, from a file as it streams by."""

import functools
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from grape.arrays import Array
from grape.fragments.ranges import ROUND_ITEMS as ROUND_ARCS
from grape.plugin.reducer import Edges, Vertices
from grape.plugin.state import SUM
from grape.reading.source import EdgeBatch, Ids, Source, numbers_of, share_of, text_of
from grape.reducers.bags import merged_by_key
from grape.reducers.hashes import as_read, edge_hashes, id_hashes
from grape.transport.communicator import Communicator


class Stream:
    """One pass over a source. Vertices can only be mapped at its end, when their degrees are known."""

    def __init__(
        self, source: Source, directed: bool, over: str, seed: int, sought: list[Any], comm: Communicator
    ) -> None:
        self._source, self._directed, self._over, self._seed, self._comm = source, directed, over, seed, comm
        self.lines = self.listed = 0
        self._sought = [id_hashes(text_of([str(vertex)]), seed)[0] for vertex in sought]
        self.seen = [False] * len(sought)  # whether this rank has met each of those ids

    def __iter__(self) -> Iterator[Edges | Vertices]:
        counted: list[tuple[Array, Array]] = [(np.empty(0, np.int64), np.empty((0, 1), np.int64))]
        named = Counter[Any]()
        for batch in self._source.batches:
            is_edges = isinstance(batch, EdgeBatch)
            ends = (batch.sources, batch.targets) if isinstance(batch, EdgeBatch) else (batch.ids,)
            self.lines += is_edges * len(ends[0])
            self.listed += len(ends[0])
            for number, sought in enumerate(self._sought):
                self.seen[number] = self.seen[number] or any(sought in id_hashes(ids, self._seed) for ids in ends)
            if self._over == "edges":
                if isinstance(batch, EdgeBatch):
                    yield self._edges(batch.sources, batch.targets, batch.weights)
                    if self._mirrored:
                        yield self._edges(batch.targets, batch.sources, batch.weights)
                continue
            for ids in ends:
                if isinstance(ids, np.ndarray):
                    counted.append((ids, np.full((len(ids), 1), is_edges, np.int64)))
                else:
                    words, counts = ids.value_counts().flatten()
                    named.update(
                        dict(zip(as_read(words).tolist(), (numbers_of(counts) * is_edges).tolist(), strict=True))
                    )
            if sum(len(keys) for keys, _ in counted[1:]) > max(len(counted[0][0]), 4 * ROUND_ARCS):
                counted = [merged_by_key(counted, SUM)]
        if self._over == "vertices":
            yield self._vertices(merged_by_key(counted, SUM), named)

    def _edges(self, sources: Ids, targets: Ids, weights: Array | None) -> Edges:
        @functools.cache
        def ends() -> tuple[Array, Array]:
            """An undirected edge has its smaller id first, as in a loaded graph."""
            a, b = as_read(sources), as_read(targets)
            if self._directed:
                return a, b
            if a.dtype == b.dtype == np.int64:
                return np.minimum(a, b), np.maximum(a, b)
            swap = [
                x > y if type(x) is type(y) else str(x) > str(y) for x, y in zip(a.tolist(), b.tolist(), strict=True)
            ]
            return np.where(swap, b, a), np.where(swap, a, b)

        return Edges(
            len(sources),
            source=lambda: ends()[0],
            target=lambda: ends()[1],
            weight=lambda: np.ones(len(sources)) if weights is None else weights.astype(np.float64),
            hash=lambda: edge_hashes(id_hashes(sources, self._seed), id_hashes(targets, self._seed), self._directed),
        )

    @property
    def _mirrored(self) -> bool:
        return self._source.symmetric and self._directed

    def _vertices(self, counted: tuple[Array, Array], named: Counter[Any]) -> Vertices:
        totals = Counter[Any]()
        for theirs in self._comm.allgather(named):
            totals.update(theirs)
        numbers = [(key, count) for key, count in totals.items() if isinstance(key, int)]
        extra = np.array(numbers, np.int64).reshape(-1, 2)
        everyone = (self._comm.allgatherv(counted[0]), self._comm.allgatherv(counted[1]))
        ids, degrees = merged_by_key([everyone, (extra[:, 0], extra[:, 1:])], SUM)
        words = sorted(key for key in totals if isinstance(key, str))
        hashes = np.concatenate(
            [id_hashes(ids, self._seed), *([id_hashes(text_of(words), self._seed)] if words else [])]
        )
        degrees = np.concatenate([degrees[:, 0], np.array([totals[word] for word in words], np.int64)]) * (
            1 + self._mirrored
        )
        ids = np.array([*ids.tolist(), *words], object) if words else ids
        mine = share_of(len(ids), self._comm)
        return Vertices(len(ids[mine]), id=lambda: ids[mine], degree=lambda: degrees[mine], hash=lambda: hashes[mine])
