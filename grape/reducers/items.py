"""A reducer's items, from this rank's share of a loaded graph."""

import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from grape.arrays import Array, spans, starts_of
from grape.compiling.kernel import compiled
from grape.fragments.graph import Graph
from grape.fragments.ids import VertexIds
from grape.fragments.ranges import ROUND_ITEMS as ROUND_ARCS
from grape.fragments.rows import Adjacency
from grape.fragments.views import simple_block
from grape.plugin.reducer import Edges, Vertices
from grape.reading.source import share_of
from grape.reducers.hashes import edge_hashes, id_hashes
from grape.transport.communicator import Communicator


class Packed(NamedTuple):
    """Items as plain arrays, which can be sent: a row of `columns` each, and for some a list as well."""

    columns: tuple[Array, ...]
    lists: Adjacency | None = None


class GraphItems:
    def __init__(self, graph: Graph, over: str, neighbors: bool, seed: int, comm: Communicator) -> None:
        self._graph, self._over, self._seed, self._comm = graph, over, seed, comm
        self._ids = graph.catalog.ids
        if neighbors:
            self._standing = np.empty(len(self._ids), np.int32)
            self._standing[np.argsort(graph.degrees, kind="stable")] = np.arange(len(self._ids))
        self._block = simple_block(graph, comm) if neighbors else None

    def packed(self) -> Iterator[Packed]:
        if self._block is not None:
            for rows in self._block.rows.rounds():
                yield self._with_lists(rows)
        elif self._over == "vertices":
            mine = np.arange(len(self._ids))[share_of(len(self._ids), self._comm)]
            yield from (Packed((mine[begin : begin + ROUND_ARCS],)) for begin in range(0, len(mine), ROUND_ARCS))
        else:
            yield from map(self._edges, self._graph.block.rows.rounds())

    def nothing(self) -> Packed:
        """No items, in the same types."""
        if self._block is not None:
            return self._with_lists(slice(0, 0))
        return Packed((np.arange(0),)) if self._over == "vertices" else self._edges(slice(0, 0))

    def unpacked(self, packed: Packed) -> Edges | Vertices:
        first = packed.columns[0]
        if self._over == "vertices":
            makers: dict[str, Any] = {}
            if packed.lists is not None:
                makers["upward"] = lambda: (self._standing[first], *packed.lists[:2])
            return Vertices(
                len(first),
                id=lambda: self._objects[first],
                degree=lambda: self._graph.degrees[first],
                hash=lambda: self._hashes[first],
                **makers,
            )
        _, second, weights = packed.columns
        return Edges(
            len(first),
            source=lambda: self._objects[first],
            target=lambda: self._objects[second],
            weight=lambda: weights.astype(np.float64),
            hash=lambda: edge_hashes(self._hashes[first], self._hashes[second], self._graph.catalog.facts.directed),
        )

    @functools.cached_property
    def _objects(self) -> Array:
        return _objects(self._ids)

    @functools.cached_property
    def _hashes(self) -> Array:
        return id_hashes(self._ids.values(np.arange(len(self._ids))), self._seed)

    def _edges(self, span: slice) -> Packed:
        facts, (first, rows) = self._graph.catalog.facts, self._graph.block
        sources, arcs = _each_once(rows.offsets, rows.targets, first, span.start, span.stop, facts.directed)
        weights = (
            rows.data.reshape(-1).take(arcs * rows.data.shape[1]) if facts.weighted else np.ones(len(arcs), np.uint8)
        )
        return Packed((sources, rows.targets.take(arcs), weights))

    def _with_lists(self, rows: slice) -> Packed:
        assert self._block is not None
        offsets, targets, _ = self._block.rows
        vertices, lengths = self._block.vertices[rows], np.diff(offsets[rows.start : rows.stop + 1])
        owners, standings = (
            np.repeat(np.arange(len(vertices)), lengths),
            self._standing[targets[spans(offsets[rows], lengths)]],
        )
        keys = np.sort((owners << 32 | standings)[standings > self._standing[vertices][owners]])
        starts = starts_of(np.bincount(keys >> 32, minlength=len(vertices)))
        return Packed((vertices,), Adjacency(starts, keys.astype(np.int32), np.empty((len(keys), 0), np.uint8)))


def _objects(ids: VertexIds) -> Array:
    if ids.nodes is None and not ids.are_text:
        return ids.values(np.arange(len(ids)))
    return np.fromiter(ids.objects(np.arange(len(ids))), object, len(ids))


@compiled
def _each_once(offsets: Array, targets: Array, first: int, begin: int, end: int, directed: bool) -> tuple[Array, Array]:
    """The sources and positions of the rows' arcs, an undirected edge only from its smaller end."""
    most = offsets[end] - offsets[begin] + 1
    sources, arcs, count = np.empty(most, np.int32), np.empty(most, np.int64), 0
    for row in range(begin, end):
        for arc in range(offsets[row], offsets[row + 1]):
            sources[np.uint64(count)], arcs[np.uint64(count)] = first + row, arc
            count += directed or targets[np.uint64(arc)] >= first + row
    return sources[:count], arcs[:count]
