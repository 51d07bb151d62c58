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
from grape.kernels.structs import Struct, entry_point

SCAN_FROM_SHARE = 4  # looking up a reported vertex costs about as much as scanning this many slots
_lean = functools.partial(compiled, allocates=False)  # without reference counts a call takes half as long


class ShadowedSide(Struct):
    """One variable on one side of the border. `values` and `shadow` have a row of words for each vertex and slot."""

    values: Array
    shadow: Array
    vertices: Array
    first: Array
    next_slot: Array
    slots: Array  # room for those that have changed
    listed: Array  # a mark for each slot, and all false between calls

    def __init__(self, side: Side, neighbors: list[int], values: Array, shadow: Array) -> None:
        self.values, self.shadow = values, shadow
        self.vertices, self.first, self.next_slot = side.vertices, side.first, side.next_slot
        self.bounds = np.append(side.starts[neighbors], side.starts[-1])  # each neighbour's first slot
        self.slots = np.empty(len(side.vertices) + 1, np.int64)
        self.listed = np.zeros(len(side.vertices), np.bool_)
        self._most_written, self._width = len(side.vertices) // SCAN_FROM_SHARE, values.shape[1]
        words = np.empty((0, self._width), np.uint64)
        self._scan, self._look_up = entry_point(_scan, self), entry_point(_look_up, self, side.vertices)
        self._take = entry_point(_take, self, self.slots, False, words)
        self._overwrite = entry_point(_overwrite, self, self.slots, words, side.vertices)

    def changed_slots(self, written: Array | None) -> Array:
        """The slots whose value is not their shadow, in order. Only the int32 `written` are tried, if given."""
        if written is None or len(written) > self._most_written:
            return self.slots[: self._scan(self)]
        slots = self.slots[: self._look_up(self, written)]
        if len(slots) > 1:
            slots.sort()
        return slots

    def take(self, slots: Array, resets: bool) -> Array:
        """The slots' values, as uint64 words. Each becomes its shadow or, with `resets`, goes back to its shadow."""
        words = np.empty((len(slots), self._width), np.uint64)
        self._take(self, slots, resets, words)
        return words

    def overwrite(self, slots: Array, words: Array) -> Array:
        """Put arrived values in the slots and their shadows. Gives the vertices whose value that alters."""
        altered = np.empty(len(slots), np.int32)
        return altered[: self._overwrite(self, slots, words, altered)]


@_lean
def _scan(side: ShadowedSide) -> int:
    values, shadow, vertices, slots = side.values, side.shadow, side.vertices, side.slots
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
def _look_up(side: ShadowedSide, written: Array) -> int:
    values, shadow, first, listed, slots = side.values, side.shadow, side.first, side.listed, side.slots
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
            slot = side.next_slot[u32(slot)]
    for i in range(found):
        listed[u64(slots[i])] = False
    return found


@_lean
def _take(side: ShadowedSide, slots: Array, resets: bool, words: Array) -> None:
    values, shadow, vertices = side.values, side.shadow, side.vertices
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
def _overwrite(side: ShadowedSide, slots: Array, words: Array, altered: Array) -> int:
    values, shadow, vertices = side.values, side.shadow, side.vertices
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
