"""Finding the border values that changed.

Each slot has a shadow: the value that the other end of its link is known to hold. A value is sent when it differs.
The kernels treat a value as a row of words, so they are compiled for three sizes of word and not for each type.
"""

import functools

import numpy as np

from grape.arrays import Array
from grape.errors import GrapeError
from grape.graph.bundle import Side
from grape.kernels.kernel import compiled
from grape.kernels.primitives import lowest_bit, u32, u64

SCAN_FROM_SHARE = 4  # looking up a reported vertex costs about as much as scanning this many slots
_lean = functools.partial(compiled, allocates=False)  # without reference counts a call takes half as long


class ShadowedSide:
    """One variable on one side of the border. `values` and `shadow` have a row of words for each vertex and slot."""

    def __init__(self, side: Side, neighbors: list[int], values: Array, shadow: Array) -> None:
        self.side, self.values, self.shadow = side, values, shadow
        self.bounds = np.append(side.starts[neighbors], side.starts[-1])  # each neighbour's first slot
        self._slots = np.empty(len(side.vertices) + 1, np.int64)
        self._listed = np.zeros(len(side.vertices), np.bool_)

    def changed_slots(self, written: Array | None) -> Array:
        """The slots whose value is not their shadow, in order. Only `written` vertices are tried, if it is given."""
        side = self.side
        if written is None or SCAN_FROM_SHARE * len(written) > len(side.vertices):
            return self._slots[: _scan(self.values, self.shadow, side.vertices, self._slots)]
        count = _look_up(self.values, self.shadow, written, side.first, side.next_slot, self._listed, self._slots)
        slots = self._slots[:count]
        slots.sort()
        return slots

    def take(self, slots: Array, resets: bool) -> Array:
        """The slots' values, as uint64 words. Each becomes its shadow or, with `resets`, goes back to its shadow."""
        words = np.empty((len(slots), self.values.shape[1]), np.uint64)
        _take(self.values, self.shadow, self.side.vertices, slots, resets, words)
        return words

    def overwrite(self, slots: Array, words: Array) -> Array:
        """Put arrived values in the slots and their shadows. Gives the vertices whose value that alters."""
        altered = np.empty(len(slots), np.int32)
        return altered[: _overwrite(self.values, self.shadow, self.side.vertices, slots, words, altered)]


@_lean
def _scan(values: Array, shadow: Array, vertices: Array, slots: Array) -> int:
    width, found = values.shape[1], 0
    for slot in range(len(vertices)):
        vertex = u32(vertices[slot])
        differs = values[vertex, 0] != shadow[slot, 0]
        for j in range(1, width):
            differs |= values[vertex, j] != shadow[slot, j]
        slots[u64(found)] = slot
        found += differs
    return found


@_lean
def _look_up(
    values: Array, shadow: Array, written: Array, first: Array, next_slot: Array, listed: Array, slots: Array
) -> int:
    """`listed` has a mark for each slot, and is all false between calls."""
    found = 0
    for vertex in written:
        if not 0 <= vertex < len(first):
            raise GrapeError("g.report was given a number that is not a local vertex")
        slot = first[u32(vertex)]
        while slot >= 0:
            differs = False
            for j in range(values.shape[1]):
                differs |= values[u32(vertex), j] != shadow[u32(slot), j]
            if differs and not listed[u32(slot)]:
                listed[u32(slot)] = True
                slots[u64(found)] = slot
                found += 1
            slot = next_slot[u32(slot)]
    for i in range(found):
        listed[u64(slots[i])] = False
    return found


@_lean
def _take(values: Array, shadow: Array, vertices: Array, slots: Array, resets: bool, words: Array) -> None:
    if values.shape[1] == 1 and not resets:  # the common case, which the general loop makes twice as slow
        for i in range(len(slots)):
            slot = u64(slots[i])
            words[i, 0] = shadow[slot, 0] = values[u32(vertices[slot]), 0]
        return
    for i in range(len(slots)):
        slot = u64(slots[i])
        vertex = u32(vertices[slot])
        for j in range(values.shape[1]):
            words[i, j] = values[vertex, j]
            if resets:
                values[vertex, j] = shadow[slot, j]
            else:
                shadow[slot, j] = values[vertex, j]


@_lean
def _overwrite(values: Array, shadow: Array, vertices: Array, slots: Array, words: Array, altered: Array) -> int:
    width, found = values.shape[1], 0
    for i in range(len(slots)):
        slot = u64(slots[i])
        vertex = u32(vertices[slot])
        differs = values[vertex, 0] != words[i, 0]
        values[vertex, 0] = shadow[slot, 0] = words[i, 0]
        for j in range(1, width):
            differs |= values[vertex, j] != words[i, j]
            values[vertex, j] = shadow[slot, j] = words[i, j]
        altered[u64(found)] = vertex
        found += differs
    return found


class VertexSorter:
    """Sorts vertices and drops their repeats, at a cost that follows their number and not the bundle's."""

    def __init__(self, size: int) -> None:
        groups = size // 4096 + 1
        self._marks = np.zeros(64 * groups, np.uint64)  # a bit for each vertex, all zero between calls
        self._summary = np.zeros(groups, np.uint64)  # a bit for each word of those

    def distinct(self, vertices: Array) -> Array:
        if len(vertices) < 2:
            return vertices
        found = np.empty(len(vertices), np.int32)
        return found[: _distinct(vertices, self._marks, self._summary, found)]

    def load_kernels(self) -> None:
        self.distinct(np.zeros(2, np.int32))


@_lean
def _distinct(vertices: Array, marks: Array, summary: Array, found: Array) -> int:
    rising = True
    for i in range(1, len(vertices)):
        rising &= vertices[i - 1] < vertices[i]
    if rising:
        for i in range(len(vertices)):
            found[i] = vertices[i]
        return len(vertices)
    for vertex in vertices:
        word = u32(vertex) >> u32(6)
        marks[word] |= u64(1) << u64(vertex & 63)
        summary[word >> u32(6)] |= u64(1) << u64(word & u32(63))
    count = 0
    for group in range(len(summary)):
        while summary[group]:
            word = group * 64 + lowest_bit(summary[group])
            summary[group] &= summary[group] - u64(1)
            bits, marks[word] = marks[word], 0
            while bits:
                found[u64(count)] = word * 64 + lowest_bit(bits)
                bits &= bits - u64(1)
                count += 1
    return count
