"""A NetworkX graph as the backend holds it, which NetworkX caches between calls."""

import operator
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain, compress, pairwise, repeat
from typing import Any, NamedTuple

import networkx as nx
import numpy as np

from grape.arrays import Array, starts_of
from grape.errors import GrapeError
from grape.frontends.networkx_backend.fragments import InProcess, OnRanks
from grape.loading.shipment import Shipment
from grape.loading.source import EdgeBatch, Source, VertexBatch
from grape.mpi.launcher import in_mpi_job

Node = Any
Columns = dict[str, Array]

SPARSEST = 16  # integer nodes index an array if that has at most so many entries for each


class Rows(NamedTuple):
    """The arcs in the order of NetworkX's adjacency."""

    offsets: Array
    targets: Array


class _Weights(NamedTuple):
    objects: list[Any]  # as the edges held them
    numbers: Array


class Graph:
    """Arrays of a NetworkX graph, and the fragments cut from them, each made when it is first needed.

    Nodes are numbered in NetworkX's own order, so results come out in that order too.
    """

    __networkx_backend__ = "grape"

    def __init__(self, original: Any) -> None:
        self.original = original
        self._weights: dict[Any, _Weights] = {}  # by attribute
        self._trusted: set[Any] = set()  # the attributes that were read during the present call
        self._loaded: dict[tuple[Any, bool, int], InProcess | OnRanks] = {}  # by attribute, direction and ranks
        self._rows: dict[bool, Rows] = {}

    def __getstate__(self) -> dict[str, Any]:
        """NetworkX pickles and copies its cache with the graph. Ranks cannot go along, so a copy starts afresh."""
        return vars(Graph(self.original))

    def is_directed(self) -> bool:
        return bool(self.original.is_directed())

    def is_multigraph(self) -> bool:
        return False

    def decline_if_directed(self) -> None:
        """For the functions whose directed definition is not the built-in's."""
        if self.is_directed():
            raise NotImplementedError("directed graphs are not supported")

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

    def doubt_weights(self) -> None:
        """A call begins. NetworkX drops this object when nodes or edges change, but not on `G[u][v]["weight"] = 9`."""
        self._trusted.clear()

    def weights(self, key: Any) -> Array:
        """Each edge's attribute `key`, or 1, as integers or floats. Declines those that the engine cannot add up."""
        if callable(key):
            raise NotImplementedError("a weight function is not supported")
        if key is None:
            return np.ones(len(self.ends[0]), np.int64)
        if key not in self._trusted:
            self._read_weights(key)
            self._trusted.add(key)
        return self._weights[key].numbers

    def rows(self, reverse: bool = False) -> Rows:
        reverse = reverse and self.is_directed()
        if reverse not in self._rows:
            rows = list(map((self.original._pred if reverse else self.original._adj).__getitem__, self.nodes))
            offsets = starts_of(np.fromiter(map(len, rows), np.int64, len(rows)))
            self._rows[reverse] = Rows(offsets, self._numbered(chain.from_iterable(rows), offsets[-1]))
        return self._rows[reverse]

    def row_weights(self, key: Any, reverse: bool) -> Array:
        """The weight of each arc of `rows`, as a float."""
        weights = self.weights(key).astype(np.float64)
        return weights if self.is_directed() and not reverse else weights[self._edges_of_arcs]

    def nonnegative_weights(self, key: Any) -> Array:
        weights = self.weights(key)
        if weights.min(initial=0) < 0:
            raise NotImplementedError("negative weights are not supported")
        return weights

    def is_weighted(self, key: Any) -> bool:
        """Whether any edge's weight is other than 1."""
        return key is not None and bool(np.any(self.weights(key) != 1))

    def run(self, algorithm: Any, weight: Any = None, reverse: bool = False, **parameters: Any) -> Columns:
        """Run a plugin, with the attribute `weight` as the weights, and with `reverse` against the edges."""
        if not len(self):  # the engine refuses a graph without vertices
            return defaultdict(lambda: np.empty(0, np.int64))
        weight = weight if self.is_weighted(weight) else None
        key = weight, reverse and self.is_directed(), nx.config.backends.grape.ranks
        if key not in self._loaded:
            self._loaded[key] = self._load(None if weight is None else self.nonnegative_weights(weight), reverse, {})
        return _declining_refusals(self._loaded[key], algorithm, parameters)

    def run_once(self, algorithm: str, weights: Array, vertex_columns: Columns, **parameters: Any) -> Columns:
        """Run a built-in on weights or columns that were made for this call, and so are not worth keeping."""
        return _declining_refusals(self._load(weights, False, vertex_columns), algorithm, parameters)

    def nodes_at(self, numbers: Array) -> list[Node]:
        return list(map(self.nodes.__getitem__, numbers.tolist()))

    def edges_at(self, sources: Array, targets: Array) -> Iterator[tuple[Node, Node]]:
        return zip(self.nodes_at(sources), self.nodes_at(targets), strict=True)

    def numbers_of(self, nodes: Iterable[Node]) -> list[int]:
        return [self.numbers[node] for node in nodes]

    def by_node(self, values: Array) -> dict[Node, Any]:
        return dict(zip(self.nodes, values.tolist(), strict=True))

    def groups(self, labels: Array) -> list[set[Node]]:
        """The nodes with each label, in the order of the labels."""
        order = np.argsort(labels, kind="stable")
        return list(map(set, self.lists_at(order, np.diff(labels[order], prepend=-1) != 0)))

    def lists_at(self, numbers: Array, is_first: Array) -> Iterator[list[Node]]:
        """These nodes, cut into lists."""
        nodes = self.nodes_at(numbers)
        return (nodes[begin:end] for begin, end in pairwise([*np.flatnonzero(is_first).tolist(), len(nodes)]))

    def _read_weights(self, key: Any) -> None:
        get = dict.get if self.original.edge_attr_dict_factory is dict else lambda held, *given: held.get(*given)
        objects, former = list(map(get, self._attributes, repeat(key), repeat(1))), self._weights.get(key)
        if former and all(map(operator.is_, objects, former.objects)):
            return
        self._weights[key] = _Weights(objects, _as_numbers(objects))
        self._loaded = {loaded_as: loaded for loaded_as, loaded in self._loaded.items() if loaded_as[0] != key}

    @cached_property
    def _attributes(self) -> list[Any]:
        """Each edge's dictionary."""
        rows = map(self.original._adj.__getitem__, self.nodes)
        return list(compress(chain.from_iterable(row.values() for row in rows), self._arcs[2].tolist()))

    @cached_property
    def _edges_of_arcs(self) -> Array:
        """The edge of each arc of `rows(reverse=True)`, which without direction are all rows."""
        offsets, sources = self.rows(reverse=True)
        targets = np.repeat(np.arange(len(self)), np.diff(offsets))
        if not self.is_directed():
            sources, targets = np.minimum(sources, targets), np.maximum(sources, targets)
        edges = self.ends[0] * len(self) + self.ends[1]
        arcs = np.argsort(sources * len(self) + targets)
        order = np.argsort(edges)
        found = np.empty(len(arcs), np.int64)
        found[arcs] = order if self.is_directed() else np.repeat(order, 2 - np.equal(*self.ends)[order])
        return found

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
        offsets, targets = self.rows()
        sources = np.repeat(np.arange(len(self)), np.diff(offsets))
        return sources, targets, np.full(len(sources), True) if self.is_directed() else sources <= targets

    def _load(self, weights: Array | None, reverse: bool, vertex_columns: Columns) -> InProcess | OnRanks:
        sources, targets = reversed(self.ends) if reverse else self.ends
        edges = EdgeBatch(sources, targets, None if weights is None else weights.astype(np.float64))
        source = Source("the NetworkX graph", "NetworkX graph", iter(()), weights is not None, self.is_directed())
        shipment = Shipment(source, [VertexBatch(np.arange(len(self)), dict(vertex_columns)), edges])
        ranks = nx.config.backends.grape.ranks
        # A NetworkX call is not collective: each rank of the user's own MPI program may have another graph.
        reading = {"directed": self.is_directed(), "repeats": "refuse"}  # a NetworkX graph has none
        return InProcess(shipment, reading) if ranks == 1 or in_mpi_job() else OnRanks(shipment, reading, ranks)


def _declining_refusals(fragments: InProcess | OnRanks, algorithm: Any, parameters: dict[str, Any]) -> Columns:
    """What a built-in refuses, NetworkX may answer."""
    try:
        return fragments.run(algorithm, **parameters)
    except GrapeError as error:
        if type(error) is not GrapeError:  # the plugin or a rank has failed, or the caller has a word of its own
            raise
        raise NotImplementedError(str(error)) from None


def _as_numbers(values: list[Any]) -> Array:
    """Integers or floats, as NetworkX would add them up. Declines values whose sums could differ from Python's."""
    unfit = NotImplementedError("weights must be ints or floats with a finite sum, which with ints is below 2**53")
    kinds = set(map(type, values))
    if not all(issubclass(kind, int | float | np.integer) for kind in kinds):
        raise unfit
    try:
        weights = np.array(values, np.float64)
    except OverflowError:
        raise unfit from None
    with np.errstate(over="ignore"):
        total = np.abs(weights).sum()
    has_floats = [issubclass(kind, float) for kind in kinds]
    if not total < (1e300 if all(has_floats) else 2**53):
        raise unfit
    return weights if any(has_floats) else weights.astype(np.int64)
