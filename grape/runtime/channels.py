"""A bundle's variables and aggregates, each as a channel that writes its news into messages and reads others'."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from grape.arrays import Array
from grape.fragments.bundle import Bundle, Side
from grape.plugin.state import MAX, MIN, OR, OWNER, SUM, Aggregate, Merge, Variable
from grape.runtime.border import border_kernels
from grape.runtime.merging import counts_twice

TO_OWNERS, TO_COPIES = 0, 1  # the two shuffles of a superstep
NO_VERTICES = np.empty(0, np.int32)
SCAN_FROM_SHARE = 4  # looking up a reported vertex costs about as much as scanning this many slots
_QUICK_MERGES: dict[Merge, Any] = {MIN: min, MAX: max, SUM: lambda a, b: a + b, OR: lambda a, b: a | b}


class Channel:
    directions: tuple[int, ...] = ()
    is_news = True  # whether a message on this channel calls for another superstep
    settles = False  # whether it needs `settle` to be called
    altered = NO_VERTICES  # by the latest exchange, in no order and perhaps repeated

    def measure(self, direction: int, touched: Array | None, sizes: Array) -> bool:
        """Add to sizes[peer + 1] the bytes for each peer. `touched` is None if any vertex may have been written."""
        raise NotImplementedError

    def write(self, direction: int, out: Array, cursors: Array) -> None:
        raise NotImplementedError

    def read(self, direction: int, data: Array, cursors: Array, ends: Array) -> None:
        raise NotImplementedError

    def settle(self, touched: Array | None) -> None:
        """Called when the exchange is over."""

    def warm_up(self) -> None:
        """Have the kernels compiled or loaded now, so that no superstep waits for that."""


class _End(NamedTuple):
    """One side of the border, with what a channel keeps for it."""

    side: tuple[Array, ...]  # the Side, then scratch space: a mark for each slot, and a cursor for each peer
    shadow: Array
    slots: Array  # room to list slots or vertices
    counts: Array

    @classmethod
    def of(cls, side: Side, held: Array) -> "_End":
        """`held` has each slot's value."""
        room = np.empty(len(side.vertices) + 1, np.int32)
        listed = np.zeros(len(side.vertices), np.bool_)
        counts, bodies = np.zeros((2, len(side.starts) - 1), np.int64)
        return cls((*side, listed, bodies), held.reshape(-1), room, counts)


class VariableChannel(Channel):
    """Its memory is taken at the first use, so a variable that a run does not need costs nothing."""

    def __init__(self, variable: Variable, shape: tuple[int, ...], tag: int, bundle: Bundle) -> None:
        self.variable, self._shape, self._tag, self._bundle = variable, shape, tag, bundle
        self.resets = counts_twice(variable)
        one_way = self.resets or variable.one_way
        self.directions = (TO_COPIES,) if variable.merge is OWNER else (TO_OWNERS,) if one_way else (0, 1)
        self._merging = variable.merge, OWNER  # in each direction
        self.in_use, self.settles = False, variable.merge is OWNER
        self._arrived = 0  # values, in the latest exchange

    @cached_property
    def values(self) -> Array:
        def filled(count: int, value: Any) -> Array:
            array = np.empty((count, *self._shape), self.variable.dtype)
            array[...] = value
            return array

        copies, owners, initial = self._bundle.copies, self._bundle.owners, self.variable.initial
        values = filled(self._bundle.bases[-1], initial)
        if self.variable.merge is SUM and np.any(initial):
            values[copies.vertices] = initial = 0  # the owner's start counts once
        self._flat, self.in_use = values.reshape(-1), True
        self._ends = [_End.of(side, filled(len(side.vertices), initial)) for side in (copies, owners)]
        return values

    def agree(self, values: Array) -> None:
        """Take it that nothing is left to send."""
        self._ends = [_End.of(side, values[side.vertices]) for side in (self._bundle.copies, self._bundle.owners)]

    @cached_property
    def _kernels(self) -> list[Any]:
        return [border_kernels(merge.function, int(np.prod(self._shape)), self.resets) for merge in self._merging]

    def measure(self, direction: int, touched: Array | None, sizes: Array) -> bool:
        if direction == self.directions[0]:
            self.altered, self._arrived = NO_VERTICES, 0
        elif touched is not None and len(self.altered):
            touched = np.concatenate((touched, self.altered))
        return self.in_use and self._collect(direction, touched, sizes) > 0

    def write(self, direction: int, out: Array, cursors: Array) -> None:
        side, shadow, slots, counts = self._ends[direction]
        self._kernels[1].pack(self._flat, shadow, side, slots[: self._found], counts, self._tag, out, cursors)

    def read(self, direction: int, data: Array, cursors: Array, ends: Array) -> None:
        flat = self._flat if self.in_use else self.values.reshape(-1)
        side, shadow, altered, _ = self._ends[1 - direction]
        unpack = self._kernels[direction].unpack
        found, self._arrived = unpack(flat, shadow, side, self._tag, data, cursors, ends, altered)
        self.altered = np.concatenate((self.altered, altered[:found])) if len(self.altered) else altered[:found].copy()

    def settle(self, touched: Array | None) -> None:
        """The owner's value overwrites what a plugin wrote to a copy, also when the owner has no news."""
        if self.in_use and self._arrived < len(self._bundle.copies.vertices):
            side, shadow, slots, counts = self._ends[TO_OWNERS]
            if found := self._collect(TO_OWNERS, touched, np.zeros(len(counts) + 1, np.int64)):
                self._kernels[1].restore(self._flat, shadow, side, slots[:found])
                self.altered = np.concatenate((self.altered, slots[:found]))

    def warm_up(self) -> None:
        for direction in self.directions:
            _exercise(self._kernels[1], self._kernels[direction], self.variable.dtype)

    def _collect(self, direction: int, touched: Array | None, sizes: Array) -> int:
        side, shadow, slots, counts = self._ends[direction]
        scan = touched is None or SCAN_FROM_SHARE * len(touched) > len(slots)
        self._found: int = self._kernels[1].collect(
            self._flat, shadow, side, NO_VERTICES if scan else touched, scan, slots, counts, sizes
        )
        return self._found


class AggregateChannel(Channel):
    """A border of its own: vertex 0 is the bundle's part, with a link to vertex 1, the total, of every bundle."""

    is_news = False

    def __init__(self, aggregate: Aggregate, shape: tuple[int, ...], tag: int, peers: int, direction: int) -> None:
        self.directions, self._tag, self._scalar = (direction,), tag, not shape
        self._quick = _QUICK_MERGES.get(aggregate.merge) if self._scalar else None
        self._initial = np.empty(shape, aggregate.dtype)
        self._initial[...] = aggregate.initial
        self._pair = np.stack([self._initial] * 2)
        self._flat, self._merge = self._pair.reshape(-1), aggregate.merge
        ones = np.ones(peers, np.int64)
        self._out, self._in = (_End.of(Side.of(ones * v, ones, 2), self._pair[ones]) for v in (0, 1))
        self._every = np.arange(peers, dtype=np.int32)
        self._sizes = np.r_[0, ones] * (8 + -(-self._initial.nbytes // 8) * 8)
        self._out.counts[:] = 1
        self._kernels = border_kernels(aggregate.merge.function, self._initial.size, False)
        self._added = False
        self.value = self._exposed(self._initial)

    def add(self, value: Any) -> None:
        if not self._added:
            self._pair[0], self._added = value, True
        elif self._quick:
            held, self._pair[0] = self._flat.item(0), value
            self._pair[0] = self._quick(held, self._flat.item(0))
        else:
            for j, new in enumerate(self._filled(value).reshape(-1)):
                self._flat[j] = self._merge.function(self._flat[j], new)

    def measure(self, direction: int, touched: Array | None, sizes: Array) -> bool:
        if not self._added:
            return False
        self._added = False
        sizes += self._sizes
        return True

    def write(self, direction: int, out: Array, cursors: Array) -> None:
        side, shadow, _, counts = self._out
        self._kernels.pack(self._flat, shadow, side, self._every, counts, self._tag, out, cursors)

    def read(self, direction: int, data: Array, cursors: Array, ends: Array) -> None:
        side, shadow, altered, _ = self._in
        self._pair[1] = self._initial
        self._kernels.unpack(self._flat, shadow, side, self._tag, data, cursors, ends, altered)
        self.value = self._flat.item(1) if self._quick else self._exposed(self._pair[1])

    def warm_up(self) -> None:
        _exercise(self._kernels, self._kernels, self._initial.dtype)

    def _filled(self, value: Any) -> Array:
        filled = self._initial.copy()
        filled[...] = value
        return filled

    def _exposed(self, value: Any) -> Any:
        return value.item() if self._scalar and not value.dtype.names else value.copy()


def _exercise(sending: Any, receiving: Any, dtype: np.dtype[Any]) -> None:
    values, data, numbers = np.empty(0, dtype), np.empty(0, np.uint8), np.zeros(0, np.int64)
    side, shadow, slots, counts = _End.of(Side.of(NO_VERTICES, numbers, 0), values)
    sending.collect(values, shadow, side, NO_VERTICES, True, slots, counts, numbers)
    sending.pack(values, shadow, side, NO_VERTICES, counts, 0, data, numbers)
    receiving.unpack(values, shadow, side, 0, data, numbers, numbers, slots)
