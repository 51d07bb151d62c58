"""A reducer's items, from this rank's share of a loaded graph."""

import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from grape.arrays import Array, starts_of
from grape.extensions.reducers.hashes import edge_hashes, id_hashes
from grape.graph.ids import as_objects
from grape.graph.numbering import Numbering
from grape.graph.ranges import batches
from grape.graph.routing import Route
from grape.graph.rows import Adjacency, picked_rows, send_rows
from grape.graph.sorting import indexed
from grape.graph.vertex_map import VertexMap
from grape.kernels.kernel import compiled
from grape.loading.building.graph import Graph
from grape.loading.building.views import simple_block
from grape.mpi.communicator import Communicator
from grape.plugin.reducer import Edges, Vertices


class Packed(NamedTuple):
    """Items as plain arrays, which can be sent: a row of `columns` each, and for some a list as well.

    An edge has the indices of its ends and its weight. A vertex has its index, its degree and perhaps its standing.
    """

    columns: tuple[Array, ...]
    lists: Adjacency | None = None

    def picked(self, picks: Array) -> "Packed":
        columns = tuple(column[picks] for column in self.columns)
        return Packed(columns, None if self.lists is None else picked_rows(self.lists, picks))

    def sent(self, route: Route, comm: Communicator) -> "Packed":
        """The items that arrive."""
        lists = None if self.lists is None else send_rows(picked_rows(self.lists, route.order), route.counts, comm)
        return Packed(tuple(map(route.send, self.columns)), lists)


class _ItemIds:
    """The ids of the vertices that some items name. They are fetched beforehand, since `map` is not collective."""

    def __init__(self, named: list[Array], vertex_map: VertexMap, seed: int, comm: Communicator) -> None:
        self._numbering, self._nodes, self._seed = Numbering(named), vertex_map.nodes, seed
        for indices in named:
            for batch in batches(len(indices)):
                self._numbering.add(indices[batch])
        self._ids = vertex_map.values_of(self._numbering.keys, comm)

    def objects(self, indices: Array) -> Array:
        return self._objects[self._numbering.find(indices)]

    def hashes(self, indices: Array) -> Array:
        return self._hashes[self._numbering.find(indices)]

    @functools.cached_property
    def _objects(self) -> Array:
        if self._nodes is None and isinstance(self._ids, np.ndarray):
            return self._ids
        count = len(self._ids)
        return np.fromiter(as_objects(self._ids, np.ones(count, np.bool_), self._nodes), object, count)

    @functools.cached_property
    def _hashes(self) -> Array:
        return id_hashes(self._ids, self._seed)


class GraphItems:
    """The edges or the vertices of this rank's block. Making one is collective."""

    def __init__(self, graph: Graph, over: str, neighbors: bool, seed: int, comm: Communicator) -> None:
        self._graph, self._over, self._seed, self._comm = graph, over, seed, comm
        named = [graph.block.vertices, graph.block.rows.targets] if over == "edges" else [graph.block.vertices]
        self._ids = _ItemIds(named, graph.vertex_map, seed, comm)
        self._standings: Array | None = None
        if neighbors:
            self._standings, rows = _standings(graph, comm), simple_block(graph, comm).rows
            self._neighbors = rows._replace(targets=graph.vertex_map.ranges.fetch(self._standings, rows.targets, comm))

    def packed(self) -> Iterator[Packed]:
        rows = self._graph.block.rows if self._standings is None else self._neighbors
        return map(self._packed, rows.rounds())

    def nothing(self) -> Packed:
        """No items, in the same types."""
        return self._packed(slice(0, 0))

    def fetch_ids(self, arrived: list[Packed]) -> None:
        """From now on unpack these items, which came from other ranks, and not the block's. Collective."""
        ends = 2 if self._over == "edges" else 1
        named = [column for packed in arrived for column in packed.columns[:ends]]
        self._ids = _ItemIds(named, self._graph.vertex_map, self._seed, self._comm)

    def unpacked(self, packed: Packed) -> Edges | Vertices:
        ids, lists = self._ids, packed.lists
        if self._over == "vertices":
            indices, degrees, *standings = packed.columns
            makers: dict[str, Any] = {}
            if lists is not None:
                makers["upward"] = lambda: (*standings, lists.offsets, lists.targets)
            return Vertices(
                len(indices),
                id=lambda: ids.objects(indices),
                degree=lambda: degrees.astype(np.int64),
                hash=lambda: ids.hashes(indices),
                **makers,
            )
        sources, targets, weights = packed.columns
        return Edges(
            len(sources),
            source=lambda: ids.objects(sources),
            target=lambda: ids.objects(targets),
            weight=lambda: weights.astype(np.float64),
            hash=lambda: edge_hashes(ids.hashes(sources), ids.hashes(targets), self._graph.facts.directed),
        )

    def _packed(self, rows: slice) -> Packed:
        if self._over == "edges":
            return self._edges(rows)
        columns = self._graph.block.first + np.arange(rows.start, rows.stop), self._graph.block_degrees[rows]
        if self._standings is None:
            return Packed(columns)
        return Packed((*columns, self._standings[rows]), _upward(self._neighbors, rows, self._standings[rows]))

    def _edges(self, span: slice) -> Packed:
        facts, (first, rows) = self._graph.facts, self._graph.block
        sources, arcs = _each_once(rows.offsets, rows.targets, first, span.start, span.stop, facts.directed)
        if facts.weighted:
            weights = rows.data.reshape(-1).take(arcs * rows.data.shape[1])
        else:
            weights = np.ones(len(arcs), np.uint8)
        return Packed((sources, rows.targets.take(arcs), weights))


def _standings(graph: Graph, comm: Communicator) -> Array:
    """The place of each vertex of the block among all vertices, by rising degree and then by id."""
    keys = graph.block_degrees.astype(np.int64) * graph.facts.vertices + graph.block.vertices
    return indexed(keys, comm)[1]


def _upward(neighbors: Adjacency, rows: slice, standings: Array) -> Adjacency:
    """Of some rows of neighbours' standings, those above the row's own, in order."""
    offsets = neighbors.offsets[rows.start : rows.stop + 1]
    row_of, theirs = np.repeat(np.arange(len(standings)), np.diff(offsets)), neighbors.targets[offsets[0] : offsets[-1]]
    shift = 63 - len(standings).bit_length()
    keys = np.sort((row_of << shift | theirs)[theirs > standings[row_of]])
    starts = starts_of(np.bincount(keys >> shift, minlength=len(standings)))
    return Adjacency.without_data(starts, (keys & ((1 << shift) - 1)).astype(theirs.dtype))


@compiled
def _each_once(offsets: Array, targets: Array, first: int, begin: int, end: int, directed: bool) -> tuple[Array, Array]:
    """The sources and positions of the rows' arcs, an undirected edge only from its smaller end."""
    most = offsets[end] - offsets[begin] + 1
    sources, arcs, count = np.empty(most, targets.dtype), np.empty(most, np.int64), 0
    for row in range(begin, end):
        for arc in range(offsets[row], offsets[row + 1]):
            sources[np.uint64(count)], arcs[np.uint64(count)] = first + row, arc
            count += directed or targets[np.uint64(arc)] >= first + row  # an `if` here would be mispredicted
    return sources[:count], arcs[:count]
