"""An editable fragment as a `grape.Repair` sees it."""

import struct
from typing import Any, NoReturn

import numpy as np

from grape.arrays import Array
from grape.errors import GrapeError
from grape.fragments.facts import Facts
from grape.plugin.algorithm import Traits
from grape.plugin.fragment import Controls, Fragment, read_only
from grape.plugin.repair import Edits
from grape.updates.fragment import IN, OUT, SIMPLE, UNDIRECTED, EditableFragment, EditedArcs
from grape.updates.partition import EditablePartition
from grape.updates.rows import EditableRows


def rows_for(traits: Traits, facts: Facts) -> str:
    """The name of the rows that a plugin with these traits sees as its out-edges."""
    if traits.edges != "undirected":
        return OUT
    if not traits.loops:
        return SIMPLE
    return UNDIRECTED if facts.directed else OUT


class RepairedFragment(Fragment):
    """`size` includes the spare vertices and stays as it is, while `inner` grows."""

    def __init__(
        self, arrays: EditableFragment, partition: EditablePartition, traits: Traits, controls: Controls, weighted: bool
    ) -> None:
        self._arrays: Any = arrays
        self._controls, self._partition = controls, partition
        self.number, self.fragments, self.size = arrays.number, partition.count, len(arrays.indices)
        self.directed = partition.facts.directed
        self.index = read_only(arrays.indices)
        self._weighted = weighted and partition.facts.weighted and traits.weights != "ignored"
        self._dtype = np.dtype(np.float64)
        self._view = rows_for(traits, partition.facts)
        self._out_rows: EditableRows = arrays.rows[self._view]
        self._in_rows: EditableRows = arrays.rows[IN] if self.directed and self._view == OUT else self._out_rows
        self._ones = np.ones(0 if self._weighted else self.size)
        self._index_address, self._ones_address = self.index.ctypes.data, self._ones.ctypes.data
        self.refresh()

    def refresh(self) -> None:
        """Catch up with a batch."""
        self.facts = self._partition.facts
        self.inner, self.vertices = self._arrays.inner, self.facts.vertices
        words = [self.size, self.inner, self.vertices, self.directed, self._weighted, self._index_address]
        for rows in (self._out_rows, self._in_rows):
            begins, ends, targets, weights = rows.addresses
            words += [begins, ends, targets, weights if self._weighted else self._ones_address]
        self._words = struct.pack("14q", *words)

    def edits_of(self, arcs: dict[str, EditedArcs], vertices: Array, copies: Array) -> Edits:
        sources, targets, former, weights = arcs[self._view]
        was_there, is_there = former == former, weights == weights
        if not self._weighted:
            former, weights = was_there.astype(np.float64), is_there.astype(np.float64)
        differs = former != weights
        removed, added = (differs & was_there).nonzero(), (differs & is_there).nonzero()
        return Edits(
            (sources[removed], targets[removed], former[removed]),
            (sources[added], targets[added], weights[added]),
            vertices,
            copies,
        )

    def neighbors(self, u: int) -> Array:
        return read_only(self._out_rows.pool.targets[self._span(self._out_rows, u)])

    def weights(self, u: int) -> Array:
        return self._weights_in(self._out_rows, u)

    def in_neighbors(self, u: int) -> Array:
        return read_only(self._in_rows.pool.targets[self._span(self._in_rows, u)])

    def in_weights(self, u: int) -> Array:
        return self._weights_in(self._in_rows, u)

    @property
    def border(self) -> Array:
        return read_only(self._controls.border())

    def _lacking(self, *arguments: Any, **keywords: Any) -> NoReturn:
        raise GrapeError("a grape.Repair reaches edges only by g.neighbors, g.weights, g.in_neighbors and g.in_weights")

    offsets = targets = sources = property(_lacking)
    edge_column = to_networkx = to_scipy = contract = _lacking

    def uniform(self, *arguments: Any, **keywords: Any) -> NoReturn:
        raise GrapeError("a grape.Repair lacks g.uniform. Leave the repair out, and the plugin runs after each batch")

    def _span(self, rows: EditableRows, u: int) -> slice:
        if not 0 <= u < self.size:
            raise IndexError(f"{u} is not a local vertex: this fragment has {self.size}")
        return slice(rows.begins[u], rows.ends[u])

    def _weights_in(self, rows: EditableRows, u: int) -> Array:
        span = self._span(rows, u)
        return read_only(rows.pool.weights[span] if self._weighted else self._ones[: span.stop - span.start])
