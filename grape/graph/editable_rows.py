"""Rows with spare room, so that they can be edited: each is a sorted run in one pool.

A row that outgrows its room moves to the pool's end. When the pool is used up, all rows are laid out anew, which drops
the holes. So an edit costs at most its row, and a share of that pass.
"""

import numpy as np

from grape.arrays import Array, starts_of
from grape.graph.rows import Adjacency
from grape.kernels.kernel import compiled
from grape.kernels.primitives import move, u32, u64

ROW_ROOM = 16  # a row has room for one more arc for each so many that it has
POOL_ROOM = 4  # and so has the pool
LEAST_POOL_ROOM = 1024


class EditableRows:
    """Row u is at begins[u]:ends[u] of `targets` and `data`, in the order of the targets' indices.

    The data are float64, and are held column by column, so that a kernel can read one as the weights.
    """

    targets: Array
    data: Array
    longest: int  # no row has been longer
    _used: int  # of the pool
    _tight: Adjacency | None

    def __init__(self, own: Adjacency, opposite: Adjacency, local: Array, indices: Array, inner: int) -> None:
        """From a fragment's rows, whose vertices `local` renumbers. The outer vertices get `opposite`, reversed."""
        lengths = np.zeros(len(indices), np.int64)
        lengths[:inner] = np.diff(own.offsets[: inner + 1])
        _count_outer(opposite.targets, local, inner, lengths)
        self._lay_out(lengths, own.data.shape[1], 0)
        columns, pool = _columns_of(own), (self.targets, self.data.T)
        _copy_rows(own.begins[:inner], own.ends, own.targets, columns, local, self.begins, *pool)
        columns = columns if opposite is own else _columns_of(opposite)
        in_order = np.argsort(indices[:inner], kind="stable")
        _fill_outer(opposite.offsets, opposite.targets, columns, local, in_order, self.begins.copy(), *pool)

    @property
    def length_bound(self) -> int:
        return self.longest

    def tight(self) -> Adjacency:
        """A copy of the rows, one after another. It is kept until the next edit."""
        if self._tight is None:
            offsets = starts_of(self.ends - self.begins)
            targets, columns = np.empty(offsets[-1], np.int32), np.empty((self.data.shape[1], offsets[-1]))
            _copy_rows(self.begins, self.ends, self.targets, self.data.T, self._same(), offsets, targets, columns)
            self._tight = Adjacency(offsets, targets, np.ascontiguousarray(columns.T))
        return self._tight

    def replace(self, indices: Array, sources: Array, targets: Array, picks: Array, groups: Adjacency) -> None:
        """Put the arcs of the group picks[i] in the place of all those from sources[i] to targets[i]."""
        self._tight, done = None, 0
        while True:
            done, self._used, self.longest = _replace(
                self.begins, self.ends, self._limits, self.targets, self.data.T, self._used, self.longest,
                indices, sources, targets, picks, groups.offsets, groups.data, done,
            )  # fmt: skip
            if done == len(sources):
                return
            former = self.begins, self.ends, self.targets, self.data.T
            self._lay_out(self.ends - self.begins, self.data.shape[1], 2 * (self.longest + len(groups.data)))
            _copy_rows(*former, self._same(), self.begins, self.targets, self.data.T)

    def _lay_out(self, lengths: Array, width: int, needed: int) -> None:
        starts = starts_of(lengths + lengths // ROW_ROOM)
        self.begins, self.ends, self._limits = starts[:-1].copy(), starts[:-1] + lengths, starts[1:]
        self._used, self.longest = int(starts[-1]), int(lengths.max(initial=0))
        room = self._used + (self._used + len(lengths)) // POOL_ROOM + LEAST_POOL_ROOM + needed
        self.targets, self.data = np.empty(room, np.int32), np.empty((width, room)).T
        self._tight = None

    def _same(self) -> Array:
        return np.arange(len(self.begins), dtype=np.int32)


def _columns_of(rows: Adjacency) -> Array:
    return np.ascontiguousarray(rows.data.T, np.float64)


@compiled
def place_in_row(begin: int, end: int, targets: Array, indices: Array, wanted: int) -> tuple[int, int]:
    """Where the arcs to the vertex with the wanted index begin and end, or would. `indices` has each local vertex's."""
    low, high = begin, end
    while low < high:
        middle = (low + high) // 2
        if indices[u32(targets[u64(middle)])] < wanted:
            low = middle + 1
        else:
            high = middle
    while high < end and indices[u32(targets[u64(high)])] == wanted:
        high += 1
    return low, high


@compiled
def _copy_rows(
    begins: Array, ends: Array, targets: Array, columns: Array, renumbered: Array,
    to_begins: Array, to_targets: Array, to_columns: Array,
) -> None:  # fmt: skip
    for u in range(len(begins)):
        begin, to, length = begins[u], to_begins[u], ends[u] - begins[u]
        for k in range(length):
            to_targets[u64(to + k)] = renumbered[u32(targets[u64(begin + k)])]
        for c in range(len(columns)):
            for k in range(length):
                to_columns[c, u64(to + k)] = columns[c, u64(begin + k)]


@compiled
def _count_outer(targets: Array, local: Array, inner: int, lengths: Array) -> None:
    for v in targets:
        if v >= inner:
            lengths[u32(local[u32(v)])] += 1


@compiled
def _fill_outer(
    offsets: Array, targets: Array, columns: Array, local: Array, inner_in_order: Array,
    cursors: Array, to_targets: Array, to_columns: Array,
) -> None:  # fmt: skip
    for u in inner_in_order:
        for arc in range(offsets[u], offsets[u + 1]):
            if targets[u64(arc)] >= len(inner_in_order):
                v = u32(local[u32(targets[u64(arc)])])
                to_targets[u64(cursors[v])] = u
                for c in range(len(columns)):
                    to_columns[c, u64(cursors[v])] = columns[c, u64(arc)]
                cursors[v] += 1


@compiled
def _move_arcs(targets: Array, columns: Array, begin: int, end: int, to: int) -> None:
    move(targets, begin, end, to)
    for c in range(len(columns)):
        move(columns[c], begin, end, to)


@compiled
def _replace(
    begins: Array, ends: Array, limits: Array, targets: Array, columns: Array, used: int, longest: int,
    indices: Array, near: Array, far: Array, picks: Array, offsets: Array, data: Array, first: int,
) -> tuple[int, int, int]:  # fmt: skip
    """Gives the first arc for which the pool has no room, how much of the pool is used, and the longest row so far."""
    for i in range(first, len(near)):
        u, group = near[i], data[offsets[picks[i]] : offsets[picks[i] + 1]]
        low, high = place_in_row(begins[u], ends[u], targets, indices, indices[far[i]])
        length = ends[u] - begins[u] + len(group) - (high - low)
        if begins[u] + length > limits[u]:
            room, shift = length + length // 4 + 1, used - begins[u]
            if used + room > len(targets):
                return i, used, longest
            _move_arcs(targets, columns, begins[u], ends[u], used)
            begins[u], ends[u], limits[u] = used, ends[u] + shift, used + room
            low, high, used = low + shift, high + shift, used + room
        _move_arcs(targets, columns, high, ends[u], low + len(group))
        ends[u], longest = begins[u] + length, max(longest, length)
        for k in range(len(group)):
            targets[low + k] = far[i]
            for c in range(len(columns)):
                columns[c, low + k] = group[k, c]
    return len(near), used, longest
