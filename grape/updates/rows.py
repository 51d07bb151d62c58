"""Rows that can be edited: each is a sorted run in one pool, with some room after it.

A row that outgrows its room moves to the pool's end. When the pool is used up, all rows are laid out anew, which drops
the holes. So an edit costs at most its row, and a share of that pass.
"""

from typing import NamedTuple

import numpy as np

from grape.arrays import Array, starts_of
from grape.compiling.kernel import compiled
from grape.compiling.primitives import u32, u64
from grape.fragments.rows import Adjacency
from grape.updates.batch import ABSENT

ROW_ROOM = 16  # a row has room for one more arc for each so many that it has
POOL_ROOM = 4  # and so has the pool
LEAST_POOL_ROOM = 1024


class Pool(NamedTuple):
    targets: Array
    weights: Array  # float64, or none at all in a graph without weights
    columns: Array  # float64, with a row for each arc

    @classmethod
    def empty(cls, arcs: int, weighted: bool, width: int, dtype: np.dtype | type = np.int32) -> "Pool":
        return cls(np.empty(arcs, dtype), np.empty(arcs if weighted else 0), np.empty((arcs, width)))


class EditableRows:
    """Row u is at begins[u]:ends[u] of the pool, in the order of the targets' indices, and may grow to limits[u]."""

    pool: Pool
    _used: int  # of the pool

    def __init__(self, lengths: Array, weighted: bool, no_columns: Array) -> None:
        """Unfilled rows of these lengths. `no_columns` has the further columns of an arc that is added."""
        self.weighted, self.no_columns = weighted, no_columns
        self._lay_out(lengths, 0)

    @classmethod
    def of(
        cls, own: Adjacency, opposite: Adjacency, local: Array, indices: Array, inner: int,
        weighted: bool, no_columns: Array,
    ) -> "EditableRows":  # fmt: skip
        """From a fragment's rows, whose vertices `local` renumbers. The outer vertices get `opposite`, reversed."""
        lengths = np.zeros(len(indices), np.int64)
        lengths[:inner] = np.diff(own.offsets[: inner + 1])
        _count_outer(opposite.targets, local, inner, lengths)
        rows = cls(lengths, weighted, no_columns)
        given = _as_pool(own, weighted, len(no_columns))
        _copy_rows(own.offsets[:inner], own.offsets[1:], *given, local, rows.begins, *rows.pool)
        weights = given.weights if opposite is own else _as_pool(opposite, weighted, 0).weights
        reversed_arcs = opposite.offsets, opposite.targets, weights, local, np.argsort(indices[:inner], kind="stable")
        _fill_outer(*reversed_arcs, rows.begins.copy(), rows.pool.targets, rows.pool.weights)
        return rows

    def places_of(self, indices: Array, rows: Array, wanted: Array) -> Array:
        """Where in its row each wanted index stands, or would stand. `indices` has each local vertex's."""
        return _places(self.begins, self.ends, self.pool.targets, indices, rows, wanted)

    def weights_of(self, indices: Array, sources: Array, targets: Array) -> Array:
        weights = np.empty(len(sources))
        _weights_of(self.begins, self.ends, self.pool.targets, self.pool.weights, indices, sources, targets, weights)
        return weights

    def set(self, indices: Array, sources: Array, targets: Array, weights: Array, renewed: Array) -> Array:
        """Give each arc its weight, or remove it if that is ABSENT. Gives the weights that they had.

        An arc that is `renewed` loses its further columns.
        """
        former, done = np.empty(len(sources)), 0
        while True:
            pool = self.pool
            done, self._used = _set(
                self.begins, self.ends, self.limits, pool.targets, pool.weights, pool.columns, self._used,
                self.no_columns, indices, sources, targets, weights, renewed, former, done,
            )  # fmt: skip
            if done == len(sources):
                return former
            self._compact(2 * int(self.ends[sources[done]] - self.begins[sources[done]]))

    def tight(self, count: int, renumbered: Array) -> tuple[Array, Pool]:
        """The first rows one after another, as offsets and a pool, with renumbered targets."""
        offsets = starts_of(self.ends[:count] - self.begins[:count])
        pool = Pool.empty(offsets[-1], self.weighted, len(self.no_columns), renumbered.dtype)
        _copy_rows(self.begins[:count], self.ends, *self.pool, renumbered, offsets, *pool)
        return offsets, pool

    def _compact(self, needed: int) -> None:
        begins, ends, pool = self.begins, self.ends, self.pool
        self._lay_out(ends - begins, needed)
        _copy_rows(begins, ends, *pool, np.arange(len(begins), dtype=np.int32), self.begins, *self.pool)

    def _lay_out(self, lengths: Array, needed: int) -> None:
        starts = starts_of(lengths + lengths // ROW_ROOM)
        self.begins, self.ends, self.limits = starts[:-1].copy(), starts[:-1] + lengths, starts[1:]
        self._used = int(starts[-1])
        room = (self._used + len(lengths)) // POOL_ROOM + LEAST_POOL_ROOM + needed
        self.pool = Pool.empty(self._used + room, self.weighted, len(self.no_columns))
        self.addresses = [array.ctypes.data for array in (self.begins, self.ends, *self.pool[:2])]


def _as_pool(rows: Adjacency, weighted: bool, width: int) -> Pool:
    weights = np.ascontiguousarray(rows.data[:, 0], np.float64) if weighted else np.empty(0)
    columns = np.ascontiguousarray(rows.data[:, rows.data.shape[1] - width :], np.float64)
    return Pool(rows.targets, weights, columns)


@compiled
def _copy_rows(
    begins: Array, ends: Array, targets: Array, weights: Array, columns: Array, renumbered: Array,
    to_begins: Array, to_targets: Array, to_weights: Array, to_columns: Array,
) -> None:  # fmt: skip
    for u in range(len(begins)):
        begin, to, length = begins[u], to_begins[u], ends[u] - begins[u]
        for k in range(length):
            to_targets[u64(to + k)] = renumbered[u32(targets[u64(begin + k)])]
        for k in range(length if len(weights) else 0):
            to_weights[u64(to + k)] = weights[u64(begin + k)]
        for j in range(columns.shape[1]):
            for k in range(length):
                to_columns[to + k, j] = columns[begin + k, j]


@compiled
def _count_outer(targets: Array, local: Array, inner: int, lengths: Array) -> None:
    for v in targets:
        if v >= inner:
            lengths[u32(local[u32(v)])] += 1


@compiled
def _fill_outer(
    offsets: Array, targets: Array, weights: Array, local: Array, inner_in_order: Array,
    cursors: Array, to_targets: Array, to_weights: Array,
) -> None:  # fmt: skip
    for u in inner_in_order:
        for arc in range(offsets[u], offsets[u + 1]):
            if targets[u64(arc)] >= len(inner_in_order):
                v = u32(local[u32(targets[u64(arc)])])
                to_targets[u64(cursors[v])] = u
                if len(weights):
                    to_weights[u64(cursors[v])] = weights[u64(arc)]
                cursors[v] += 1


@compiled
def _place(low: int, high: int, targets: Array, indices: Array, wanted: int) -> int:
    while low < high:
        middle = (low + high) // 2
        if indices[u32(targets[u64(middle)])] < wanted:
            low = middle + 1
        else:
            high = middle
    return low


@compiled
def _places(begins: Array, ends: Array, targets: Array, indices: Array, rows: Array, wanted: Array) -> Array:
    places = np.empty(len(rows), np.int64)
    for i, u in enumerate(rows):
        places[i] = _place(begins[u], ends[u], targets, indices, wanted[i]) - begins[u]
    return places


@compiled
def weight_of_arc(begins: Array, ends: Array, targets: Array, weights: Array, indices: Array, u: int, v: int) -> float:
    """An arc with the end -1 is absent."""
    if u >= 0 and v >= 0:
        at = _place(begins[u], ends[u], targets, indices, indices[v])
        if at < ends[u] and targets[at] == v:
            return weights[at] if len(weights) else 1.0
    return ABSENT


@compiled
def _weights_of(
    begins: Array, ends: Array, targets: Array, weights: Array, indices: Array, near: Array, far: Array, found: Array
) -> None:
    for i in range(len(near)):
        found[i] = weight_of_arc(begins, ends, targets, weights, indices, near[i], far[i])


@compiled
def _move(items: Array, begin: int, end: int, to: int) -> None:
    """Move items[begin:end] so that it starts at `to`. LLVM makes a memmove of each of the first two loops."""
    if to == begin - 1:
        for at in range(begin, end):
            items[u64(at - 1)] = items[u64(at)]
    elif to == begin + 1:
        for at in range(end, begin, -1):
            items[u64(at)] = items[u64(at - 1)]
    else:
        for k in range(end - begin):
            items[u64(to + k)] = items[u64(begin + k)]


@compiled
def _move_arcs(targets: Array, weights: Array, columns: Array, begin: int, end: int, to: int) -> None:
    _move(targets, begin, end, to)
    if len(weights):
        _move(weights, begin, end, to)
    for j in range(columns.shape[1]):
        _move(columns[:, j], begin, end, to)


@compiled
def _set(
    begins: Array, ends: Array, limits: Array, targets: Array, weights: Array, columns: Array, used: int,
    no_columns: Array, indices: Array, near: Array, far: Array, new: Array, renewed: Array, former: Array, first: int,
) -> tuple[int, int]:  # fmt: skip
    """Gives the first arc for which the pool has no room, and how much of the pool is used."""
    for i in range(first, len(near)):
        u, v = near[i], far[i]
        at = _place(begins[u], ends[u], targets, indices, indices[v])
        is_there = at < ends[u] and targets[at] == v
        former[i] = ABSENT
        if is_there:
            former[i] = weights[at] if len(weights) else 1.0
        if np.isnan(new[i]):
            if is_there:
                _move_arcs(targets, weights, columns, at + 1, ends[u], at)
                ends[u] -= 1
            continue
        if not is_there:
            if ends[u] == limits[u]:
                length = ends[u] - begins[u]
                room = length + length // 4 + 2
                if used + room > len(targets):
                    return i, used
                _move_arcs(targets, weights, columns, begins[u], ends[u], used)
                at += used - begins[u]
                begins[u], ends[u], limits[u] = used, used + length, used + room
                used += room
            _move_arcs(targets, weights, columns, at, ends[u], at + 1)
            ends[u] += 1
            targets[at] = v
        if len(weights):
            weights[at] = new[i]
        for j in range(len(no_columns) if renewed[i] or not is_there else 0):
            columns[at, j] = no_columns[j]
    return len(near), used
