"""The fragment as a plugin sees it."""

import struct
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from grape.arrays import Array
from grape.errors import GrapeError, unknown
from grape.fragments.adjacency import Adjacency
from grape.fragments.cutting import FragmentArrays, Partition


class Controls(Protocol):
    """What the engine lets a fragment's plugin know of the run, and ask of it."""

    seed: int

    @property
    def superstep(self) -> int: ...
    def again(self) -> None: ...
    def stop(self) -> None: ...
    def report(self, vertices: Array) -> None: ...
    def changed(self, variable: Array) -> Array: ...
    def border(self) -> Array: ...


class Fragment:
    """Local vertices are 0 to size - 1. The first `inner` are owned here, and the rest are outer copies.

    Kernels can use `size`, `inner`, `vertices`, `directed`, `index`, `offsets`, `neighbors`, `weights`,
    `in_neighbors` and `in_weights`. The other members are for plain Python.
    """

    def __init__(self, arrays: FragmentArrays, partition: Partition, weights: str, controls: Controls) -> None:
        self._arrays, self._partition, self._controls = arrays, partition, controls
        self._catalog = partition.catalog
        self.number = arrays.number
        self.fragments = partition.ownership.fragments
        self.size = len(arrays.indices)
        self.inner = arrays.inner
        self.vertices = self._catalog.facts.vertices
        self.directed = self._catalog.facts.directed
        self.index = _frozen(arrays.indices)
        self.offsets = _frozen(arrays.rows.offsets)
        self._weighted = self._catalog.facts.weighted and weights != "ignored"
        self._dtype = weight_type(partition, weights)
        self._out = self._edges(arrays.rows)
        self._in = self._out if not self.directed else arrays.in_rows and self._edges(arrays.in_rows)
        addresses = [array.ctypes.data for array in (self.index, *self._out, *(self._in or ()))] + [0] * 3
        counts = (self.size, self.inner, self.vertices, self.directed, self._weighted)
        self._words = struct.pack("12q", *counts, *addresses[:7])  # what a kernel gets: see compiling.native

    def __repr__(self) -> str:
        return f"<Fragment {self.number} of {self.fragments}: {self.inner} inner, {self.size - self.inner} outer>"

    def neighbors(self, u: int) -> Array:
        """The far ends of u's out-edges, in the order of their ids. An outer vertex has none, short of a halo."""
        return self._row(self._out, u, 1)

    def weights(self, u: int) -> Array:
        """The weights of u's out-edges, in the same order."""
        return self._row(self._out, u, 2)

    def in_neighbors(self, u: int) -> Array:
        """The near ends of u's in-edges. On a directed graph the plugin must declare edges="both"."""
        return self._row(self._in, u, 1)

    def in_weights(self, u: int) -> Array:
        return self._row(self._in, u, 2)

    def find(self, vertex: object) -> Array:
        """The local vertex with this id, inner or outer, as an array of one or none."""
        index = self._catalog.ids.find(vertex)
        found = self.local(np.array([] if index is None else [index], np.int64))
        return found[found >= 0]

    def local(self, indices: Array) -> Array:
        """The local vertex with each of these indices, or -1."""
        ownership = self._partition.ownership
        if 8 * len(indices) > self.vertices:
            table = np.full(self.vertices, -1, np.int32)
            table[self.index] = np.arange(self.size)
            return table[indices]
        position = ownership.position[indices]
        found = position - ownership.starts[self.number]
        elsewhere = np.flatnonzero((found < 0) | (found >= self.inner))
        if len(elsewhere):
            at = np.searchsorted(self._outer_positions, position[elsewhere])
            found[elsewhere] = np.where(self._outer_positions[at] == position[elsewhere], self.inner + at, -1)
        return found.astype(np.int32)

    def column(self, name: str) -> Array:
        """A column of the vertex file, for each local vertex: integers, floats or Python strings."""
        if name not in self._catalog.vertex_columns:
            raise unknown("vertex column", name, self._catalog.vertex_columns)
        kind, held = self._catalog.vertex_columns[name]
        return kind.decoded(held[self.index])

    def edge_column(self, name: str) -> Array:
        """A column of the edge file. u's out-edges are at offsets[u]:offsets[u + 1]."""
        if name not in self._catalog.edge_columns:
            raise GrapeError(f"no edge column {name!r} was read. Declare edge_columns=({name!r},) in the class line")
        number = self._catalog.facts.weighted + list(self._catalog.edge_columns).index(name)
        return self._catalog.edge_columns[name].decoded(self._arrays.rows.data[:, number])

    def to_networkx(self) -> Any:
        """The fragment as a NetworkX Graph or DiGraph on local numbers, with `weight` on the edges."""
        import networkx as nx

        graph = nx.DiGraph() if self.directed else nx.Graph()
        graph.add_nodes_from(range(self.size))
        offsets, targets, weights = self._out
        sources = np.repeat(np.arange(self.size), np.diff(offsets))
        weights = weights.astype(float) if self._weighted else np.ones(len(targets))
        graph.add_weighted_edges_from(zip(sources.tolist(), targets.tolist(), weights.tolist(), strict=True))
        return graph

    @cached_property
    def border(self) -> Array:
        """The local vertices that some other fragment has too, in order."""
        return _frozen(self._controls.border())

    @property
    def superstep(self) -> int:
        """0 in PEval, then 1, 2, ..."""
        return self._controls.superstep

    @property
    def seed(self) -> int:
        return self._controls.seed

    def again(self) -> None:
        """Have IncEval called on every fragment in the next superstep, with news or without."""
        self._controls.again()

    def stop(self) -> None:
        """End the run after this superstep's exchange."""
        self._controls.stop()

    def report(self, vertices: Array) -> None:
        """Promise that this superstep wrote to no other border vertex, which spares a pass over the border."""
        self._controls.report(vertices)

    def changed(self, variable: Array) -> Array:
        """The part of IncEval's `changed` that is due to one variable, as in `g.changed(self.distance)`."""
        return self._controls.changed(variable)

    @cached_property
    def _numba_type_(self) -> Any:
        from grape.compiling.native import fragment_type

        return fragment_type(self._dtype)

    @cached_property
    def _outer_positions(self) -> Array:
        return np.r_[self._partition.ownership.position[self.index[self.inner :]], self.vertices]

    def _edges(self, rows: Adjacency) -> tuple[Array, Array, Array]:
        if self._weighted:
            weights = np.ascontiguousarray(rows.data[:, 0], self._dtype)
        else:  # no row is longer than this
            weights = np.ones(min(self.size, len(rows.targets)), self._dtype)
        return _frozen(rows.offsets), _frozen(rows.targets), _frozen(weights)

    def _row(self, edges: tuple[Array, Array, Array] | None, u: int, column: int) -> Array:
        if edges is None:
            raise ValueError('in-edges need class MyPlugin(grape.Algorithm, edges="both")')
        if not 0 <= u < self.size:
            raise IndexError(f"{u} is not a local vertex: this fragment has {self.size}")
        begin, end = edges[0][u], edges[0][u + 1]
        return edges[column][begin:end] if column == 1 or self._weighted else edges[column][: end - begin]


def weight_type(partition: Partition, weights: str) -> np.dtype[Any]:
    if weights == "float64":
        return np.dtype(np.float64)
    return partition.empty.dtype if weights == "narrow" and partition.catalog.facts.weighted else np.dtype(np.uint8)


def _frozen(array: Array) -> Array:
    view = np.asarray(array).view()
    view.flags.writeable = False
    return view
