"""A vertex map that takes new vertices without renumbering the others.

Indices keep the order of the ids, but are spaced out, so that a new id gets an index between its neighbours'.
A vertex's *position* is its place among all ids: the index that it would have in a graph that was loaded now.
"""

from typing import Any, NamedTuple

import numpy as np

from grape.arrays import Array, read_only
from grape.graph.cells import text_of
from grape.graph.directory import pack, unpack
from grape.graph.ids import NodeNumber, VertexIds
from grape.graph.partition import Partition
from grape.graph.ranges import Ranges
from grape.graph.values import Values, concatenate, stored_text, take
from grape.graph.vertex_map import VertexMap
from grape.kernels.kernel import compiled
from grape.mpi.communicator import Communicator

INDEX_LIMIT = 1 << 46  # times the most fragments, this fits the address of a message
FIRST_LOADED = INDEX_LIMIT // 4  # the loaded vertices take the second quarter of the indices
MOST_NEWCOMERS = 1 << 20  # every rank lists them all, until the fragments are built anew


class NamedVertices(NamedTuple):
    """Distinct vertices, in the order of their ids."""

    ids: Values
    loaded_before: Array  # how many of the loaded vertices have a smaller id
    indices: Array
    addresses: Array  # as in the directory, or -1 for a vertex that the graph does not have

    def at(self, picks: Array) -> "NamedVertices":
        return NamedVertices(*(take(column, picks) for column in self))

    def joined(self, others: "NamedVertices") -> "NamedVertices":
        if not len(self.ids):
            return others
        at = _search(self.ids, others.ids)[0] + np.arange(len(others.ids))
        return NamedVertices(*(merged_in(mine, theirs, at) for mine, theirs in zip(self, others, strict=True)))


class GrowingVertexMap(VertexMap):
    """The loaded vertices stay with their homes. The *newcomers* are on every rank. It serves as the directory too."""

    def __init__(self, partition: Partition, comm: Communicator) -> None:
        self.loaded = loaded = partition.vertex_map
        self._directory, self._share = partition.directory, loaded.share(comm.rank)
        firsts = comm.allgather(take(self._share, np.arange(min(1, len(self._share)))))
        self._splitters = concatenate(firsts)[1:]  # the ids at which the ranks with a share start, but for the first
        self._turn = sum(map(len, firsts[: comm.rank])), sum(map(len, firsts[: comm.rank + 1]))  # among those
        self._spacing = FIRST_LOADED >> len(loaded).bit_length()
        starts = self.spaced(loaded.ranges.starts)
        starts[0], starts[-1] = 0, INDEX_LIMIT
        nodes = None if loaded.nodes is None else list(loaded.nodes)
        super().__init__(Ranges(starts), VertexIds(loaded.ids.sorted, nodes))
        self.newcomers = NamedVertices(_as_values([], loaded.are_text), *np.empty((3, 0), np.int64))
        self.gained: dict[int, Any] = {}  # by index, the id of each vertex that a fragment has gained
        self.named: dict[Any, int] = {}  # the index of each of those, by its id or its node

    @property
    def count(self) -> int:
        return len(self.loaded) + len(self.newcomers.ids)

    @property
    def is_consecutive(self) -> bool:
        return False

    def spaced(self, loaded_indices: Array) -> Array:
        return FIRST_LOADED + loaded_indices.astype(np.int64) * self._spacing

    def positions_of(self, indices: Array) -> Array:
        loaded_before = np.clip(-((FIRST_LOADED - indices) // self._spacing), 0, len(self.loaded))
        return loaded_before + self.newcomers.indices.searchsorted(indices)

    def indices_at(self, positions: Array) -> Array:
        newcomers = self.newcomers
        before, is_newcomer = _search(newcomers.loaded_before + np.arange(len(newcomers.ids)), positions)
        indices = self.spaced(positions - before)
        indices[is_newcomer] = newcomers.indices[before[is_newcomer]]
        return indices

    def values_of(self, indices: Array, comm: Communicator) -> Values:
        places, is_newcomer = _search(self.newcomers.indices, indices)
        found = self.loaded.values_of(self.loaded_indices(indices[~is_newcomer]), comm)
        return merged_in(found, take(self.newcomers.ids, places[is_newcomer]), np.flatnonzero(is_newcomer))

    def gathered(self, comm: Communicator) -> VertexIds:
        return self.subset(self.indices_at(np.arange(self.count)), comm)

    def owners_of(self, indices: Array, comm: Communicator) -> Array:
        return self.locate(indices, comm)[0]

    def locate(self, indices: Array, comm: Communicator) -> tuple[Array, Array]:
        places, is_newcomer = _search(self.newcomers.indices, indices)
        addresses = np.empty(len(indices), np.int64)
        addresses[~is_newcomer] = pack(*self._directory.locate(self.loaded_indices(indices[~is_newcomer]), comm))
        addresses[is_newcomer] = self.newcomers.addresses[places[is_newcomer]]
        return unpack(addresses)

    def positions_among(self, arrivals: NamedVertices) -> Array:
        """For each of some new vertices, how many of the present ones have a smaller id."""
        return arrivals.loaded_before + _search(self.newcomers.ids, arrivals.ids)[0]

    def copied(self, vertices: NamedVertices, comm: Communicator) -> dict[str, tuple[dict[int, str], Array]]:
        """These vertices get new copies. Gives each column's values for them, with the words that those stand for."""
        self._note(vertices, [] if self.nodes else vertices.ids.tolist())
        columns, is_newcomer = {}, _search(self.newcomers.indices, vertices.indices)[1]
        for name, (kind, share) in self.loaded.columns.items():
            held = self.loaded.ranges.fetch(share, self.loaded_indices(vertices.indices), comm)
            held = np.where(is_newcomer, kind.missing, held) if is_newcomer.any() else held
            columns[name] = kind.decoder(held, comm).words(), held
        return columns

    def look_up(self, ids: Values, comm: Communicator) -> NamedVertices:
        """Distinct ids in order, which all ranks ask for alike. Each answers from its own first id on."""
        cuts = [0, *_search(ids, self._splitters)[0].tolist(), len(ids)]
        before, is_here = _search(self._share, ids[cuts[self._turn[0]] : cuts[self._turn[1]]])
        mine = np.full((len(before), 2), -1)
        mine[:, 0] = before + self.loaded.ranges.starts[comm.rank]
        mine[is_here, 1] = pack(*self._directory.locate_share(before[is_here], comm.rank))
        before, addresses = comm.allgatherv(mine).T.copy()
        found = NamedVertices(ids, before, self.spaced(before), addresses)
        if len(self.newcomers.ids):
            places, is_newcomer = _search(self.newcomers.ids, ids)
            found.indices[is_newcomer] = self.newcomers.indices[places[is_newcomer]]
            found.addresses[is_newcomer] = self.newcomers.addresses[places[is_newcomer]]
        return found

    def free_indices(self, arrivals: NamedVertices) -> Array | None:
        """An index for each of some new vertices, or None if there is no room for them all."""
        newcomers, before = self.newcomers, arrivals.loaded_before
        if len(newcomers.ids) + len(before) > MOST_NEWCOMERS:
            return None
        loaded_below = np.where(before > 0, self.spaced(before - 1), 0)
        loaded_above = np.where(before < len(self.loaded), self.spaced(before), INDEX_LIMIT)
        below, above, places = loaded_below.copy(), loaded_above.copy(), _search(newcomers.ids, arrivals.ids)[0]
        has_earlier, has_later = places > 0, places < len(newcomers.ids)
        below[has_earlier] = np.maximum(below[has_earlier], newcomers.indices[places[has_earlier] - 1])
        above[has_later] = np.minimum(above[has_later], newcomers.indices[places[has_later]])
        first, last = below.searchsorted(below), below.searchsorted(below, "right")  # of the arrivals in each one's gap
        step = (above - below) // (last - first + 1)
        # Ids that come in order go on in one direction, so they take small steps and leave the rest of the gap free.
        rising = (above == loaded_above) & ((below > loaded_below) | (above == INDEX_LIMIT))
        falling = (below == loaded_below) & ((above < loaded_above) | (below == 0))
        step = np.where(rising | falling, np.minimum(step, np.cbrt(above - below).astype(np.int64)), step)
        number = np.arange(len(before))
        indices = np.where(falling, above - step * (last - number), below + step * (number - first + 1))
        return indices if step.all() else None

    def add(self, arrivals: NamedVertices, nodes: list[Any]) -> None:
        self.newcomers = self.newcomers.joined(arrivals)
        self._note(arrivals, nodes or arrivals.ids.tolist())
        if self.nodes is not None:
            self.nodes.extend(nodes)

    def _note(self, vertices: NamedVertices, names: list[Any]) -> None:
        self.gained.update(zip(vertices.indices.tolist(), vertices.ids.tolist(), strict=True))
        self.named.update(zip(names, vertices.indices.tolist(), strict=False))

    def loaded_indices(self, indices: Array) -> Array:
        return np.minimum(np.maximum(indices - FIRST_LOADED, 0) // self._spacing, len(self.loaded) - 1)


class SpacedIds(VertexIds):
    """The ids that a fragment with room has at hand: those that it was loaded with, and those that it has gained."""

    def __init__(self, loaded: VertexIds, vertex_map: GrowingVertexMap) -> None:
        super().__init__(loaded.sorted, vertex_map.nodes, loaded.indices)
        self._vertex_map = vertex_map

    def find(self, vertex: Any) -> int | None:
        if isinstance(vertex, NodeNumber):
            return int(self._vertex_map.indices_at(np.array([vertex.index]))[0])
        if (gained := self._vertex_map.named.get(vertex)) is not None:
            return gained
        loaded = super().find(vertex)
        return None if loaded is None else int(self._vertex_map.spaced(np.array(loaded)))

    def values(self, indices: Array) -> Values:
        """A spare vertex has no id, and is given 0 or the empty text."""
        gained, none = self._vertex_map.gained, "" if self.are_text else 0
        is_loaded = (indices >= 0) & ~np.isin(indices, list(gained))
        others = _as_values([gained.get(index, none) for index in indices[~is_loaded].tolist()], self.are_text)
        loaded = super().values(self._vertex_map.loaded_indices(indices[is_loaded]))
        return merged_in(loaded, others, np.flatnonzero(~is_loaded))


def merged_in(values: Values, others: Values, at: Array) -> Values:
    """The values with the others among them, which come to stand `at` these rising places."""
    if not len(others):
        return values
    picks = np.full(len(values) + len(others), -1)
    picks[at] = np.arange(len(values), len(picks))
    picks[picks < 0] = np.arange(len(values))
    return take(concatenate([values, others]), picks)


def _as_values(ids: list[Any], are_text: bool) -> Values:
    return text_of(ids) if are_text else np.array(ids, np.int64)


def _search(ordered: Values, keys: Values) -> tuple[Array, Array]:
    """For each key, how many of the ordered values are smaller, and whether it is among them."""
    if not isinstance(ordered, np.ndarray):
        return _search_text(*map(read_only, (*stored_text(ordered), *stored_text(keys))))
    before: Array = ordered.searchsorted(np.asarray(keys))
    if not len(ordered):
        return before, np.zeros(keys.shape, np.bool_)
    return before, ordered.take(before, mode="clip") == keys


@compiled
def _search_text(data: Array, starts: Array, key_data: Array, key_starts: Array) -> tuple[Array, Array]:
    """`_search` for UTF-8 strings, whose bytes are in the order of their code points."""
    before, is_there = np.empty(len(key_starts) - 1, np.int64), np.zeros(len(key_starts) - 1, np.bool_)
    for i in range(len(before)):
        key = key_data[key_starts[i] : key_starts[i + 1]]
        low, high = 0, len(starts) - 1
        while low < high:
            middle = (low + high) // 2
            text, common = data[starts[middle] : starts[middle + 1]], 0
            while common < len(text) and common < len(key) and text[common] == key[common]:
                common += 1
            if common < len(key) and (common == len(text) or text[common] < key[common]):
                low = middle + 1
            else:
                high = middle
                is_there[i] |= common == len(key) and common == len(text)
        before[i] = low
    return before, is_there
