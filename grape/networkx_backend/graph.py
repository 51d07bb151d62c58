"""A NetworkX graph as the backend holds it, which NetworkX caches between calls."""

from collections.abc import Hashable, Iterable, Iterator
from functools import cached_property
from itertools import chain, compress
from typing import Any

import networkx as nx
import numpy as np

from grape.arrays import Array
from grape.networkx_backend.fragments import InProcess, OnRanks
from grape.reading.shipment import Shipment
from grape.reading.source import EdgeBatch, Source, VertexBatch
from grape.transport.launcher import in_mpi_job

Node = Any
Columns = dict[str, Array]

SPARSEST = 16  # integer nodes index an array if that has at most so many entries for each


class Graph:
    """Arrays of a NetworkX graph, and the fragments cut from them, each made when it is first needed.

    Nodes are numbered in NetworkX's own order, so results come out in that order too.
    """

    __networkx_backend__ = "grape"

    def __init__(self, original: Any) -> None:
        self.original = original
        self._weights: dict[Any, Array] = {}
        self._loaded: dict[Hashable, InProcess | OnRanks] = {}

    def __getstate__(self) -> dict[str, Any]:
        """NetworkX pickles and copies its cache with the graph. Ranks cannot go along, so a copy starts afresh."""
        return vars(Graph(self.original))

    def is_directed(self) -> bool:
        return bool(self.original.is_directed())

    def is_multigraph(self) -> bool:
        return False

    def __len__(self) -> int:
        return len(self.nodes)

    def __contains__(self, node: Node) -> bool:
        return node in self.original

    @cached_property
    def nodes(self) -> list[Node]:
        return list(self.original)

    @cached_property
    def numbers(self) -> dict[Node, int]:
        return dict(zip(self.nodes, range(len(self)), strict=True))

    @cached_property
    def ends(self) -> tuple[Array, Array]:
        """The numbers of each edge's two ends, in the order of NetworkX's `edges`."""
        sources, targets, is_listed = self._arcs
        return sources[is_listed], targets[is_listed]

    @cached_property
    def has_loops(self) -> bool:
        sources, targets = self.ends
        return bool(np.any(sources == targets))

    def weights(self, key: Any) -> Array:
        """Each edge's attribute `key`, or 1, as integers or floats. Declines those that the engine cannot add up."""
        if callable(key):
            raise NotImplementedError("a weight function is not supported")
        if key is None or not self._has_edge_attributes:
            return np.ones(len(self.ends[0]), np.int64)
        if key not in self._weights:
            listed = compress(self._attributes(), self._arcs[2].tolist())
            self._weights[key] = _as_numbers([attributes.get(key, 1) for attributes in listed])
        return self._weights[key]

    def nonnegative_weights(self, key: Any) -> Array:
        weights = self.weights(key)
        if weights.min(initial=0) < 0:
            raise NotImplementedError("negative weights are not supported")
        return weights

    def is_weighted(self, key: Any) -> bool:
        """Whether any edge's weight is other than 1."""
        return key is not None and bool(np.any(self.weights(key) != 1))

    def run(self, algorithm: str, weight: Any = None, reverse: bool = False, **parameters: Any) -> Columns:
        """Run a built-in, with the attribute `weight` as the weights, and with `reverse` against the edges."""
        key = weight if self.is_weighted(weight) else None, reverse and self.is_directed()
        ranks = nx.config.backends.grape.ranks
        if (key, ranks) not in self._loaded:
            weights = None if key[0] is None else self.nonnegative_weights(weight)
            self._loaded[key, ranks] = self._load(weights, reverse, {})
        return self._loaded[key, ranks].run(algorithm, **parameters)

    def run_once(self, algorithm: str, weights: Array, vertex_columns: Columns, **parameters: Any) -> Columns:
        """Run a built-in on weights or columns that were made for this call, and so are not worth keeping."""
        return self._load(weights, False, vertex_columns).run(algorithm, **parameters)

    def nodes_at(self, numbers: Array) -> list[Node]:
        return list(map(self.nodes.__getitem__, numbers.tolist()))

    def numbers_of(self, nodes: Iterable[Node]) -> list[int]:
        return [self.numbers[node] for node in nodes]

    def by_node(self, values: Array) -> dict[Node, Any]:
        return dict(zip(self.nodes, values.tolist(), strict=True))

    def groups(self, labels: Array) -> list[set[Node]]:
        """The nodes with each label, in the order of the labels."""
        if not len(labels):
            return []
        order = np.argsort(labels, kind="stable")
        cuts = [0, *(np.flatnonzero(np.diff(labels[order])) + 1).tolist(), len(self)]
        nodes = self.nodes_at(order)
        return [set(nodes[begin:end]) for begin, end in zip(cuts[:-1], cuts[1:], strict=True)]

    def _rows(self) -> list[Any]:
        return list(map(self.original._adj.__getitem__, self.nodes))

    def _attributes(self) -> Iterator[Any]:
        """The dictionary of each entry of the adjacency."""
        return chain.from_iterable(row.values() for row in self._rows())

    @cached_property
    def _has_edge_attributes(self) -> bool:
        return any(self._attributes())

    def _numbered(self, nodes: Iterable[Node], count: int) -> Array:
        """As `numbers_of`, for many. Small integers go through an array, which is four times as fast as the dict."""
        if set(map(type, self.nodes)) != {int} or min(self.nodes) < 0 or max(self.nodes) > SPARSEST * len(self):
            return np.fromiter(map(self.numbers.__getitem__, nodes), np.int64, count)
        table = np.empty(max(self.nodes) + 1, np.int64)
        table[self.nodes] = np.arange(len(self))
        return table[np.fromiter(nodes, np.int64, count)]

    @cached_property
    def _arcs(self) -> tuple[Array, Array, Array]:
        """The ends of each entry of the adjacency, and whether `edges` lists it: an undirected edge has two."""
        rows = self._rows()
        sources = np.repeat(np.arange(len(rows)), np.fromiter(map(len, rows), np.int64, len(rows)))
        targets = self._numbered(chain.from_iterable(rows), len(sources))
        return sources, targets, np.full(len(sources), True) if self.is_directed() else sources <= targets

    def _load(self, weights: Array | None, reverse: bool, vertex_columns: Columns) -> InProcess | OnRanks:
        sources, targets = reversed(self.ends) if reverse else self.ends
        edges = EdgeBatch(sources, targets, None if weights is None else weights.astype(np.float64))
        source = Source("the NetworkX graph", "NetworkX graph", iter(()), weights is not None, self.is_directed())
        shipment = Shipment(source, [VertexBatch(np.arange(len(self)), dict(vertex_columns)), edges])
        ranks = nx.config.backends.grape.ranks
        # A NetworkX call is not collective: each rank of the user's own MPI program may have another graph.
        return InProcess(shipment) if ranks == 1 or in_mpi_job() else OnRanks(shipment, ranks)


def _as_numbers(values: list[Any]) -> Array:
    """Integers or floats, as NetworkX would add them up. Declines values whose sums could differ from Python's."""
    unfit = NotImplementedError("weights must be finite ints or floats, and ints must add up to less than 2**53")
    kinds = set(map(type, values))
    if not all(issubclass(kind, int | float | np.integer) for kind in kinds):
        raise unfit
    try:
        weights = np.array(values, np.float64)
    except OverflowError:
        raise unfit from None
    if not np.isfinite(weights).all():
        raise unfit
    if any(issubclass(kind, float) for kind in kinds):
        return weights
    if np.abs(weights).sum() >= 2**53:
        raise unfit
    return weights.astype(np.int64)
