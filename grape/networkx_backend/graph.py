"""A NetworkX graph as the backend holds it, which NetworkX caches between calls."""

from functools import cached_property
from typing import Any

import networkx as nx
import numpy as np

import grape
from grape.api.shipping import Shipment
from grape.arrays import Array
from grape.reading.source import EdgeBatch, Source, VertexBatch
from grape.transport.mpi import world


class Graph:
    """Nodes are numbered in NetworkX's own order, so results come out in that order too."""

    __networkx_backend__ = "grape"

    def __init__(self, graph: Any, attributes: dict[Any, Any] | None) -> None:
        """`attributes` maps the edge attributes to keep to their defaults. None keeps all."""
        self.nodes = list(graph)
        self.numbers = {node: number for number, node in enumerate(self.nodes)}
        self._directed = bool(graph.is_directed())
        rows = [graph._adj[node] for node in self.nodes]
        sources = np.repeat(np.arange(len(rows)), [len(row) for row in rows])
        targets = np.fromiter((self.numbers[v] for row in rows for v in row), np.int64, len(sources))
        self._once = np.full(len(sources), True) if self._directed else sources <= targets
        self._ends = sources[self._once], targets[self._once]
        if attributes is None:
            attributes = {key: 1 for row in rows for data in row.values() for key in data}
        self._attributes = {
            key: [data.get(key, 1 if default is None else default) for row in rows for data in row.values()]
            for key, default in attributes.items()
        }
        self._weights: dict[Any, Array | None] = {}
        self._loaded: dict[tuple[Any, int], grape.LoadedGraph] = {}

    def is_directed(self) -> bool:
        return self._directed

    def is_multigraph(self) -> bool:
        return False

    def __len__(self) -> int:
        return len(self.nodes)

    def __contains__(self, node: Any) -> bool:
        return node.__hash__ is not None and node in self.numbers

    @cached_property
    def has_loops(self) -> bool:
        return bool(np.any(self._ends[0] == self._ends[1]))

    def weights(self, key: Any) -> Array | None:
        """Integers or floats, as NetworkX would add them up. None if the engine's sums could differ from Python's."""
        if key not in self._weights:
            values = self._attributes.get(key) if key is not None else None
            self._weights[key] = np.ones(len(self._ends[0]), np.int64) if values is None else _exact(values, self._once)
        return self._weights[key]

    def run(self, algorithm: str, weight: Any = None, **parameters: Any) -> grape.Result:
        ranks = nx.config.backends.grape.ranks
        if weight not in self._attributes:
            weight = None
        if (weight, ranks) not in self._loaded:
            self._loaded[weight, ranks] = grape.load(self._shipment(weight), ranks=ranks if world().size == 1 else None)
        return grape.run(algorithm, self._loaded[weight, ranks], **parameters)

    def to_networkx(self) -> Any:
        graph = nx.DiGraph() if self._directed else nx.Graph()
        graph.add_nodes_from(self.nodes)
        for (u, v), at in zip(zip(*self._ends, strict=True), np.flatnonzero(self._once), strict=True):
            data = {key: values[at] for key, values in self._attributes.items()}
            graph.add_edges_from([(self.nodes[u], self.nodes[v], data)])
        return graph

    def _shipment(self, weight: Any) -> Shipment:
        weights = None if weight is None else self.weights(weight)
        source = Source("the NetworkX graph", "NetworkX graph", iter(()), weights is not None, self._directed)
        return Shipment(source, [VertexBatch(np.arange(len(self.nodes))), EdgeBatch(*self._ends, weights)])


def _exact(values: list[Any], keep: Array) -> Array | None:
    kinds = set(map(type, values))
    if not all(issubclass(kind, int | float | np.integer) for kind in kinds):
        return None
    try:
        weights = np.array(values, np.float64)[keep]
    except OverflowError:
        return None
    if not np.isfinite(weights).all() or weights.min(initial=0) < 0:
        return None
    if any(issubclass(kind, float) for kind in kinds):
        return weights
    return weights.astype(np.int64) if weights.sum() < 2**53 else None
