"""The fragment as a plugin sees it."""

import ctypes
import struct
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np

from grape.arrays import Array, read_only
from grape.errors import GrapeError, UnclearWeights, unknown
from grape.graph.columns import TIMES
from grape.graph.editable_rows import EditableRows
from grape.graph.partition import FragmentArrays, Partition
from grape.graph.rows import Adjacency
from grape.plugin.contraction import Contraction, checked_columns, checked_labels, checked_weights
from grape.plugin.merges import MAX, MIN, SUM, Merge
from grape.plugin.needs import Needs
from grape.plugin.steps import Steps
from grape.random import mix, uniform

_REPEAT_RULES = {SUM: "sum", MIN: "min", MAX: "max"}


class Controls(Protocol):
    """What the engine lets a fragment's plugin know of the run, and ask of it."""

    seed: int
    level: int

    @property
    def superstep(self) -> int: ...
    @property
    def steps(self) -> Steps | None: ...
    def name_step(self, when: str, method: Callable[..., None] | None) -> None: ...
    def again(self) -> None: ...
    def stop(self) -> None: ...
    def contract(self, contraction: Contraction) -> None: ...
    def report(self, vertices: Array) -> None: ...
    def changed(self, variable: Array) -> Array: ...
    def border(self) -> Array: ...


class _Edges(NamedTuple):
    """Read-only rows: u's is at begins[u]:ends[u]. Without weights, every row's are a slice of the same ones."""

    begins: Array
    ends: Array
    targets: Array
    weights: Array


class Fragment:
    """The `g` of a plugin's methods. Local vertices are 0 to size - 1. The first `inner` are owned here, and the rest
    are outer copies.

    Kernels can use `size`, `inner`, `vertices`, `directed`, `index`, `offsets`, `neighbors`, `weights`,
    `in_neighbors` and `in_weights`. The other members are for plain Python.

    Attributes:
        size (int): How many local vertices there are.
        inner (int): How many of them are owned here.
        vertices (int): How many the whole graph has.
        directed (bool): Whether the whole graph is.
        index (Array): Each local vertex's place among all vertices in the order of the ids, as int64.
        facts (grape.Facts): What is known of the whole graph.
        number (int): This fragment's, from 0.
        fragments (int): How many there are.

    >>> class Look(grape.Algorithm):
    ...     def peval(self, g):
    ...         print(g.number, g.index[: g.inner].tolist(), g.index[g.inner :].tolist())
    >>> _ = grape.run(Look, nx.path_graph(4), fragments=2)
    0 [0, 1] [2]
    1 [2, 3] [1]
    """

    def __init__(self, arrays: FragmentArrays, partition: Partition, needs: Needs, controls: Controls) -> None:
        self._arrays, self._partition, self._needs, self._controls = arrays, partition, needs, controls
        self.number = arrays.number
        self.fragments = partition.count
        self.size = len(arrays.indices)
        self.directed = partition.facts.directed
        self.index = read_only(arrays.indices)
        self._is_symmetric = not self.directed or needs.traits.edges == "undirected"
        self._weights_at = needs.weights_at(partition.facts)
        self._weighted = self._weights_at is not None
        _require_numbers(partition, needs.weight_column or "")
        self._dtype = weight_type(partition, needs)
        self._ones = np.ones(0, self._dtype)
        self._pools: tuple[object, ...] = ()
        self._refresh()

    def _refresh(self) -> None:
        """Catch up with the arrays, which an update may have edited."""
        arrays, self.facts = self._arrays, self._partition.facts
        self.inner, self.vertices = arrays.inner, self.facts.vertices
        self._weights_are_unclear = self._weights_at == 0 and self._needs.are_unclear("weight", self.facts)
        for name in ("offsets", "targets", "border", "_numba_type_"):
            vars(self).pop(name, None)
        rows = [arrays.out_rows] if self._is_symmetric or arrays.in_rows is None else [arrays.out_rows, arrays.in_rows]
        if not self._weighted and (bound := max(some.length_bound for some in rows)) > len(self._ones):
            self._ones = np.ones(bound + bound // 8, self._dtype)
        pools = (self._ones, *(some.targets for some in rows))
        if list(map(id, pools)) != list(map(id, self._pools)):
            self._pools = pools
            self._take_rows(*rows)
        counts = (self.size, self.inner, self.vertices, self.directed, self._weighted)
        self._words = struct.pack("15q", *counts, *self._addresses)  # what a kernel gets: see kernels/native.py

    def _take_rows(self, out: Adjacency | EditableRows, into: Adjacency | EditableRows | None = None) -> None:
        self._out = self._edges(out)
        self._in = self._out if self._is_symmetric else None if into is None else self._edges(into)
        self._addresses = [array.ctypes.data for array in (self.index, *self._out, *(self._in or ()))]
        self._addresses += [0] * (10 - len(self._addresses))
        if isinstance(out, EditableRows):
            self._tighten = ctypes.CFUNCTYPE(ctypes.c_int64)(lambda: out.tight().offsets.ctypes.data)
            self._addresses[-1] = ctypes.cast(self._tighten, ctypes.c_void_p).value

    @cached_property
    def offsets(self) -> Array:
        """u's out-edges are `offsets[u]:offsets[u + 1]` of `targets` and of an edge column."""
        return read_only(self._arrays.rows.offsets)

    @cached_property
    def targets(self) -> Array:
        """The far ends of all out-edges, row after row."""
        return read_only(self._arrays.rows.targets)

    def __repr__(self) -> str:
        return f"<Fragment {self.number} of {self.fragments}: {self.inner} inner, {self.size - self.inner} outer>"

    def neighbors(self, u: int) -> Array:
        """The far ends of u's out-edges, in the order of their ids, as a read-only slice of int32.

        An outer vertex has none, unless it is within the plugin's halo.
        """
        return self._out.targets[self._row(self._out, u)]

    def weights(self, u: int) -> Array:
        """The weights of u's out-edges, in the same order. They are float64 unless the class line says otherwise."""
        return self._row_weights(self._out, u)

    def in_neighbors(self, u: int) -> Array:
        """The near ends of u's in-edges. On a directed graph the plugin must declare edges="both"."""
        edges = self._in_edges()
        return edges.targets[self._row(edges, u)]

    def in_weights(self, u: int) -> Array:
        """The weights of u's in-edges, in the same order."""
        return self._row_weights(self._in_edges(), u)

    @property
    def sources(self) -> Array:
        """The near ends of all in-edges, row after row, as `targets` has the far ends of all out-edges."""
        self._in_edges()
        return read_only((self._arrays.in_rows or self._arrays.out_rows).tight().targets)

    def find(self, vertex: object) -> Array:
        """The local vertex with this id, inner or outer, as an array of one or none."""
        return self._arrays.find(vertex)

    def local(self, indices: Array) -> Array:
        """The local vertex with each of these indices, or -1."""
        return self._arrays.local(indices)

    def ids(self, vertices: Array) -> list[Any]:
        """The ids of these local vertices, as for a message. In a result, `grape.Column` is much quicker."""
        return self._arrays.ids.objects(self.index[vertices])

    def column(self, name: str) -> Array:
        """A column of the vertex file, for each local vertex: integers, floats, times or Python strings."""
        if name not in self.facts.vertex_columns:
            raise unknown("vertex column", name, self.facts.vertex_columns)
        return self._arrays.column(name)

    def edge_column(self, name: str) -> Array:
        """A column of the edge file. u's out-edges are at `offsets[u]:offsets[u + 1]`."""
        if name not in self.facts.edge_columns:
            raise GrapeError(f"no edge column {name!r} was read. Declare edge_columns=({name!r},) in the class line")
        return self._arrays.edge_column(name)

    def to_networkx(self) -> Any:
        """The fragment on local numbers, with `weight` on the edges: a DiGraph if the plugin sees direction.

        With parallel edges it is a MultiGraph or a MultiDiGraph.
        """
        import networkx as nx

        if self.facts.multigraph:
            graph = nx.MultiGraph() if self._is_symmetric else nx.MultiDiGraph()
        else:
            graph = nx.Graph() if self._is_symmetric else nx.DiGraph()
        graph.add_nodes_from(range(self.size))
        sources = np.repeat(np.arange(self.size), np.diff(self.offsets))
        arcs = [sources, self.targets, self._all_weights()]
        if self._is_symmetric and self.facts.multigraph:  # an edge is in the rows of both ends, if both have rows
            is_first = (sources <= self.targets) | (np.diff(self.offsets)[self.targets] == 0)
            arcs = [column[is_first] for column in arcs]
        edges = zip(*(column.tolist() for column in arcs), strict=True)
        graph.add_weighted_edges_from(edges)
        return graph

    def to_scipy(self) -> Any:
        """A `csr_array` of float64, with a row and a column for each local vertex. It is a copy, in the edges' order.

        An outer vertex's row is empty, so on an undirected graph pass `directed=False` to `scipy.sparse.csgraph`.
        """
        import scipy.sparse

        offsets = self.offsets.astype(np.int32 if len(self.targets) < 2**31 else np.int64)
        return scipy.sparse.csr_array((self._all_weights(), self.targets.copy(), offsets), (self.size, self.size))

    @cached_property
    def border(self) -> Array:
        """The local vertices that some other fragment has too, in order."""
        return read_only(self._controls.border())

    @property
    def superstep(self) -> int:
        """0 in PEval, also on a contracted graph, and then 1, 2, ..."""
        return self._controls.superstep

    @property
    def level(self) -> int:
        """0 on the user's graph, and one more on each graph that `contract` made."""
        return self._controls.level

    @property
    def seed(self) -> int:
        """The run's `--seed`."""
        return self._controls.seed

    def uniform(self, vertices: Array | slice = slice(None), draw: int = 0) -> Array:
        """A random number from 0 up to 1 for each of these local vertices, or for all. Another `draw` gives others.

        It follows from the seed and the vertex's id, so it is the same on any fragment and whatever else the graph has.
        """
        from grape.plugin.id_keys import id_keys

        return uniform(mix(self.seed, draw), id_keys(self._arrays.ids, np.atleast_1d(self.index[vertices])))

    def then(self, step: Callable[["Fragment"], None]) -> None:
        """Have a method of the plugin called in the next superstep, as `step(g)`, in place of IncEval.

        A fragment that names none has its IncEval called, as after `again`.
        """
        self._controls.name_step("following", step)

    def converge(
        self, inceval: Callable[["Fragment", Array], None], then: Callable[["Fragment"], None] | None = None
    ) -> None:
        """Begin a phase that lasts until the next fixpoint.

        Args:
            inceval: The method of the plugin that is this fragment's IncEval until then.
            then: The one that is called there, as `then(g)`, in place of `next_phase`.
        """
        self._controls.name_step("inceval", inceval)
        self._controls.name_step("at_fixpoint", then)

    def again(self) -> None:
        """Have IncEval called on every fragment in the next superstep, with news or without."""
        self._controls.again()

    def stop(self) -> None:
        """End the run on this level after this superstep's exchange."""
        self._controls.stop()

    def report(self, vertices: Array) -> None:
        """Promise that this superstep wrote to no other border vertex.

        The exchange then costs only what changed, and not a pass over the border.
        """
        self._controls.report(vertices)

    def changed(self, variable: Array) -> Array:
        """The part of IncEval's `changed` that is due to one variable, as in `g.changed(self.distance)`."""
        return self._controls.changed(variable)

    def contract(
        self,
        labels: Array,
        weights: Array | None = None,
        merge: Merge = SUM,
        columns: Mapping[str, Any] | None = None,
        loops: bool = True,
        fragments: int | None = None,
        partitioner: str = "range",
    ) -> None:
        """After this superstep, run the plugin on the graph of the labels, and then call its `expand` here.

        Every fragment must call this in the same superstep.

        Args:
            labels: For each local vertex an index, or -1 to leave it out. A vertex's copies must agree. The coarse
                vertices are in the order of their labels.
            weights: One for each out-edge, in place of the graph's.
            merge: `grape.SUM`, `MIN` or `MAX`, for the weights of edges that become parallel. Whole numbers add up
                alike on any partition.
            columns: By name, a number for each inner vertex. They are added up by label, for `g.column` above.
                A `grape.Column(labels, ids=True)` is not added, and comes as indices of the graph above.
            loops: Whether the edges within a label become a loop, in which each counts once, or are dropped.
            fragments: Of the graph above. The default is as many as here, and 1 finishes a small graph in one place.
            partitioner: The name of the one that cuts the graph above.
        """
        if merge not in _REPEAT_RULES:
            raise ValueError(f"contract merges weights by grape.SUM, MIN or MAX, not by {merge!r}")
        if fragments is not None and not 1 <= fragments <= self.fragments:
            raise ValueError(f"contract can make from 1 to {self.fragments} fragments, not {fragments}")
        indices = len(self._partition.vertex_map)
        summed, named = checked_columns(columns or {}, self.inner, indices)
        labels = checked_labels(labels, self.size, indices)
        weights = None if weights is None else checked_weights(weights, len(self.targets))
        rule = _REPEAT_RULES[merge]
        self._controls.contract(Contraction(labels, weights, summed, named, rule, loops, fragments, partitioner))

    @cached_property
    def _numba_type_(self) -> Any:
        from grape.kernels.native import fragment_type

        return fragment_type(None if self._weights_are_unclear else self._dtype)

    def _edges(self, rows: Adjacency | EditableRows) -> _Edges:
        weights = (
            self._ones if self._weights_at is None else _weights(rows, self._weights_at, self._dtype, self._partition)
        )
        return _Edges(*map(read_only, (rows.begins, rows.ends, rows.targets, weights)))

    def _in_edges(self) -> _Edges:
        if self._in is None:
            raise ValueError('in-edges need class MyPlugin(grape.Algorithm, edges="both")')
        return self._in

    def _row(self, edges: _Edges, u: int) -> slice:
        if not 0 <= u < self.size:
            raise IndexError(f"{u} is not a local vertex: this fragment has {self.size}")
        return slice(edges.begins[u], edges.ends[u])

    def _row_weights(self, edges: _Edges, u: int) -> Array:
        row = self._row(edges, u)
        if self._weights_are_unclear:
            raise UnclearWeights(self.facts.name)
        return edges.weights[row] if self._weighted else edges.weights[: row.stop - row.start]

    def _all_weights(self) -> Array:
        return edge_weights(self).astype(np.float64) if self._weighted else np.ones(len(self.targets))


def arrays_of(g: Fragment) -> dict[str, Array]:
    """The arrays that a fragment's slices are views of, under the names by which checkpoints refer to them."""
    arrays = {"g.index": g.index, "g.offsets": g.offsets, "g.targets": g.targets, "g.weights": g._out.weights}
    if g._in:
        offsets = read_only((g._arrays.in_rows or g._arrays.out_rows).tight().offsets)
        arrays |= {"g.in_offsets": offsets, "g.in_targets": g._in.targets, "g.in_weights": g._in.weights}
    return arrays


def out_rows(g: Fragment) -> tuple[Array, Array, Array, Array | None]:
    """The begins, the ends, the targets and any weights of the rows that kernels read."""
    return *g._out[:3], g._out.weights if g._weighted else None


def has_named_steps(g: Fragment) -> bool:
    return g._controls.steps is not None


def edge_weights(g: Fragment) -> Array:
    """The weight of each out-edge, or no weights at all if the plugin sees each as 1."""
    if g._weights_are_unclear:
        raise UnclearWeights(g.facts.name)
    if g._weighted and isinstance(g._arrays.out_rows, EditableRows):
        return np.ascontiguousarray(g._arrays.rows.data[:, g._weights_at])
    return g._out.weights if g._weighted else g._ones[:0]


def prepare_weights(partition: Partition, needs: Needs) -> None:
    """Give the weights the type in which the plugin reads them, as the last step of building its fragments."""
    if (at := needs.weights_at(partition.facts)) is not None:
        for arrays in partition.fragments:
            for rows in filter(None, (arrays.out_rows, arrays.in_rows)):
                _weights(rows, at, weight_type(partition, needs), partition)


def _require_numbers(partition: Partition, column: str) -> None:
    """A column that is held as places in a dictionary cannot stand in for the weights."""
    if column in partition.edge_columns and partition.edge_columns[column].dictionary is not None:
        named = f"the column {column!r} of {partition.facts.name}"
        if partition.edge_columns[column].kind == TIMES:
            raise GrapeError(f"{named} has a date before 1685 or after 2255. Correct it, or leave it empty")
        raise GrapeError(
            f"{named} has text. It needs dates such as 2024-05-31 or 2024-05-31 09:30, or numbers of up to 15 digits"
        )


def _weights(rows: Adjacency | EditableRows, at: int, dtype: np.dtype[Any], partition: Partition) -> Array:
    """A copy is kept for later runs: making it takes a third of the time of a search."""
    if isinstance(rows, EditableRows):
        return np.ascontiguousarray(rows.data[:, at], dtype)
    key = id(rows.data), at, dtype
    if key not in partition.derived:
        partition.derived[key] = rows.data, np.ascontiguousarray(rows.data[:, at], dtype)
    return partition.derived[key][1]


def weight_type(partition: Partition, needs: Needs) -> np.dtype[Any]:
    if needs.traits.weights == "float64":
        return np.dtype(np.float64)
    return np.dtype(np.uint8) if needs.weights_at(partition.facts) is None else partition.empty.dtype
