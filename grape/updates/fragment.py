"""One fragment that can be edited. Its local vertices keep their numbers:

    inner vertices | spare | outer vertices | spare

Every vertex at the other end of an inner vertex's edge is there, whichever way the edge points. An outer vertex's rows
have its edges with inner vertices, so that a change to it can be followed inwards.
"""

from typing import Any, NamedTuple

import numpy as np

from grape.arrays import Array
from grape.compiling.kernel import compiled
from grape.fragments.facts import Facts
from grape.fragments.numbering import Numbering
from grape.fragments.partition import FragmentArrays
from grape.updates.plan import Plan
from grape.updates.rows import EditableRows, weight_of_arc
from grape.updates.vertex_map import INDEX_LIMIT, GrowingVertexMap, Vertices

VERTEX_ROOM = 8  # there is a spare inner and a spare outer vertex for each so many local ones
LEAST_VERTEX_ROOM = 256
NO_COLUMNS = np.empty(0)
OUT, IN = "out", "in"
UNDIRECTED, SIMPLE = "undirected", "undirected without loops"


class EditedArcs(NamedTuple):
    """A weight is ABSENT where the arc was not there, or is no longer."""

    sources: Array
    targets: Array
    former: Array
    weights: Array


def spare_vertices(local: int) -> int:
    return local // VERTEX_ROOM + LEAST_VERTEX_ROOM


class EditableFragment:
    """No method is collective. It stands where a bundle has `FragmentArrays`, so some members have their names."""

    def __init__(self, loaded: FragmentArrays, facts: Facts, vertex_map: GrowingVertexMap, no_columns: Array) -> None:
        """`loaded` has the edges in both directions."""
        self.number, self.inner, self.ids = loaded.number, loaded.inner, loaded.ids
        self._vertex_map, self._directed, self._weighted = vertex_map, facts.directed, facts.weighted
        spare = spare_vertices(len(loaded.indices))
        self.indices = np.full(len(loaded.indices) + 2 * spare, -1, np.int64)
        self._owners, self._numbers = np.zeros((2, len(self.indices)), np.int32)  # of the outer vertices
        self._numbering = Numbering([np.array([0, INDEX_LIMIT])])
        self._local_by_code = np.full(len(self.indices) + 1, -1, np.int32)  # the last is for the code -1
        self.renumbered = np.arange(len(loaded.indices), dtype=np.int32)  # the loaded local vertices
        self.renumbered[self.inner :] += spare
        self._next_outer = len(loaded.indices) + spare
        self._enter(self.renumbered, vertex_map.spaced(loaded.indices))
        outer = self.renumbered[self.inner :]
        self._owners[outer], self._numbers[outer] = loaded.outer_owners, loaded.outer_numbers
        self._columns = loaded.columns
        self.rows = {OUT: self._editable(loaded.rows, loaded.in_rows or loaded.rows, self.renumbered, no_columns)}
        if loaded.in_rows:
            self.rows[IN] = self._editable(loaded.in_rows, loaded.rows, self.renumbered, NO_COLUMNS)

    @property
    def outer_owners(self) -> Array:
        return self._owners[self.inner :]

    @property
    def outer_numbers(self) -> Array:
        return self._numbers[self.inner :]

    def local(self, indices: Array) -> Array:
        """The local vertex with each of these indices, or -1."""
        indices = np.asarray(indices)
        return self._local_by_code[self._numbering.find(indices.reshape(-1))].reshape(indices.shape)

    def find(self, vertex: Any) -> Array:
        index = self._vertex_map.index_among(self.ids, vertex)
        found = self.local(np.array([] if index is None else [index], np.int64))
        return found[found >= 0]

    def column(self, name: str) -> Array:
        """A vertex that came after the loading has no value, so integers are given as floats."""
        decoder, held = self._columns[name]
        values = decoder.decoded(held)
        missing = {"O": "", "M": "NaT"}.get(values.dtype.kind, np.nan)
        column = np.full(len(self.indices), missing, values.dtype if values.dtype.kind in "OM" else np.float64)
        column[self.renumbered] = values
        return column

    def add_view(self, name: str, view: FragmentArrays) -> None:
        """Also keep undirected rows. `view` has them for this fragment as it is now, with positions for indices."""
        local = self.local(self._vertex_map.indices_at(view.indices))
        self.rows[name] = self._editable(view.rows, view.rows, local, NO_COLUMNS)

    def add_inner(self, indices: Array) -> Array:
        vertices = np.arange(self.inner, self.inner + len(indices), dtype=np.int32)
        self.inner += len(indices)
        self._enter(vertices, indices)
        return vertices

    def add_outer(self, indices: Array, owners: Array, numbers: Array) -> Array:
        vertices = np.arange(self._next_outer, self._next_outer + len(indices), dtype=np.int32)
        self._next_outer += len(indices)
        self._enter(vertices, indices)
        self._owners[vertices], self._numbers[vertices] = owners, numbers
        return vertices

    def survey(self, vertices: Vertices, ends: Array, found: Array) -> int:
        """Fill in `found` for this fragment's edges: the weight, and for each end whether it lacks a copy of the other.

        Gives about how many arcs their rows have, in all views.
        """
        rows = self.rows[OUT]
        arrays = rows.begins, rows.ends, rows.pool.targets, rows.pool.weights, self.indices
        return len(self.rows) * _survey(
            *arrays, self.number, self.local(vertices.indices), vertices.addresses, ends, found
        )

    def edit(self, plan: Plan) -> dict[str, EditedArcs]:
        """Give the plan's edges their weights, in all rows. Gives what that did to the out-rows and to each view."""
        local, addresses = self.local(plan.vertices.indices), plan.vertices.addresses
        both_ways = _own_arcs(self.number, local, addresses, plan.ends, plan.weights, plan.renewed)
        if self._directed:
            edited = {OUT: self._set(OUT, *(column[::2].copy() for column in both_ways))}
            self._set(IN, *(column[1::2].copy() for column in both_ways))
        else:
            edited = {OUT: self._set(OUT, *both_ways)}
        for name in self.rows.keys() - {OUT, IN}:
            near, far, lighter, marks = both_ways
            if self._directed:
                lighter = np.fmin(*(self.rows[way].weights_of(self.indices, near, far) for way in (OUT, IN)))
            kept = near != far if name == SIMPLE else slice(None)
            edited[name] = self._set(name, near[kept], far[kept], lighter[kept], marks[kept])
        return edited

    def _set(self, name: str, sources: Array, targets: Array, weights: Array, renewed: Array) -> EditedArcs:
        former = self.rows[name].set(self.indices, sources, targets, weights, renewed)
        return EditedArcs(sources, targets, former, weights)

    def _enter(self, vertices: Array, indices: Array) -> None:
        self.indices[vertices] = indices
        self._local_by_code[self._numbering.add(indices)] = vertices

    def _editable(self, own: Any, opposite: Any, local: Array, no_columns: Array) -> EditableRows:
        return EditableRows.of(own, opposite, local, self.indices, self.inner, self._weighted, no_columns)


@compiled
def _survey(
    begins: Array, row_ends: Array, targets: Array, weights: Array, indices: Array,
    number: int, local: Array, addresses: Array, ends: Array, found: Array,
) -> int:  # fmt: skip
    arcs = 0
    for edge in range(len(ends)):
        for end in range(2):
            near, far = ends[edge, end], ends[edge, 1 - end]
            if addresses[near] >> 32 == number:
                if local[far] < 0 and addresses[far] >> 32 != number:
                    found[edge, 1 + end] = 1
                if local[near] >= 0:
                    arcs += row_ends[local[near]] - begins[local[near]]
                if end == 0:
                    found[edge, 0] = weight_of_arc(begins, row_ends, targets, weights, indices, local[near], local[far])
    return arcs


@compiled
def _own_arcs(
    number: int, local: Array, addresses: Array, ends: Array, weights: Array, renewed: Array
) -> tuple[Array, Array, Array, Array]:
    """Of each edge with an end in this fragment, the arc forwards and then the one backwards."""
    sources, targets = np.empty(2 * len(ends), np.int32), np.empty(2 * len(ends), np.int32)
    their_weights, are_renewed, count = np.empty(2 * len(ends)), np.empty(2 * len(ends), np.bool_), 0
    for edge in range(len(ends)):
        near, far = ends[edge, 0], ends[edge, 1]
        if (addresses[near] >> 32 == number or addresses[far] >> 32 == number) and min(local[near], local[far]) >= 0:
            for end in range(2):
                sources[count], targets[count] = local[ends[edge, end]], local[ends[edge, 1 - end]]
                their_weights[count], are_renewed[count] = weights[edge], renewed[edge]
                count += 1
    return sources[:count], targets[:count], their_weights[:count], are_renewed[:count]
