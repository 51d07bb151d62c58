"""Kernels that find the border values that changed, pack them into messages and merge them on arrival.

Each slot has a shadow: the value that the other end is known to hold. A value is sent when it differs.

A message is a row of sections, one for each channel that has news. A section is 8-byte aligned:
(tag, count) as int32, then `count` slot numbers as int32 and their values; or, where that is
shorter, (tag, DENSE) and the values of all slots.
"""

import functools
from typing import Any, NamedTuple

import numpy as np

from grape.arrays import Array
from grape.compiling.kernel import compiled
from grape.compiling.primitives import lowest_bit, same, u32, u64
from grape.errors import GrapeError

DENSE = -1


class BorderKernels(NamedTuple):
    collect: Any
    pack: Any
    unpack: Any
    restore: Any


@compiled
def _padded(size: int) -> int:
    return (size + 7) & ~7


@compiled
def _is_dense(count: int, slots: int, item: int) -> bool:
    return count * (4 + item) >= slots * item


@functools.cache
def border_kernels(merge: Any, width: int, resets: bool) -> BorderKernels:
    """`values` and `shadow` are flat, with `width` entries for each vertex or slot.

    With `resets`, a value that was sent goes back to its shadow, which stays as it is.
    """
    # Without reference counts a call takes half as long. A user's merge may need them.
    foreign = not merge.of_engine
    lean: Any = functools.partial(compiled, allocates=foreign)

    @compiled
    def differs(values: Array, vertex: int, shadow: Array, slot: int) -> bool:
        for j in range(width):  # noqa: SIM110
            if not same(values[u64(vertex * width + j)], shadow[u64(slot * width + j)]):
                return True
        return False

    @lean
    def collect(
        values: Array, shadow: Array, side: Any, touched: Array, scan: bool, dirty: Array, counts: Array, sizes: Array
    ) -> int:
        """List in `dirty` the slots with news, of all or of the touched vertices, and add up the messages."""
        starts, vertices, peers, first, following, listed, _ = side
        found = 0
        for peer in range(len(counts)):
            before = found
            for slot in range(starts[peer], starts[peer + 1] if scan else 0):
                dirty[u64(found)] = slot
                found += differs(values, vertices[u64(slot)], shadow, slot)
            counts[peer] = found - before
        if not scan:
            for vertex in touched:
                if not 0 <= vertex < len(first):
                    raise GrapeError("g.report was given a number that is not a local vertex")
                slot = first[u32(vertex)]
                while slot >= 0:
                    if not listed[u32(slot)] and differs(values, vertex, shadow, slot):
                        listed[u32(slot)] = True
                        dirty[u64(found)] = slot
                        counts[u32(peers[u32(slot)])] += 1
                        found += 1
                    slot = following[u32(slot)]
            for i in range(found):
                listed[u32(dirty[i])] = False
        item = values.itemsize * width
        for peer, count in enumerate(counts):
            slots = starts[peer + 1] - starts[peer]
            if count and _is_dense(count, slots, item):
                sizes[peer + 1] += 8 + _padded(slots * item)
            elif count:
                sizes[peer + 1] += 8 + _padded(4 * count) + _padded(count * item)
        return found

    @lean
    def pack(
        values: Array, shadow: Array, side: Any, dirty: Array, counts: Array, tag: int, out: Array, cursors: Array
    ) -> None:
        starts, vertices, peers, _, _, _, bodies = side
        item, words, any_sparse = values.itemsize * width, out.view(np.int32), False
        for peer, count in enumerate(counts):
            if count:
                at, slots = cursors[peer], starts[peer + 1] - starts[peer]
                dense = _is_dense(count, slots, item)
                words[at // 4], words[at // 4 + 1] = tag, DENSE if dense else count
                bodies[peer] = 0 if dense else at // 4 + 2
                any_sparse |= not dense
                cursors[peer] = (
                    at + 8 + (_padded(slots * item) if dense else _padded(4 * count) + _padded(count * item))
                )
        if any_sparse:
            for slot in dirty:
                peer = u32(peers[u32(slot)])
                if bodies[peer]:
                    words[u64(bodies[peer])] = slot - starts[peer]
                    bodies[peer] += 1
        for peer, count in enumerate(counts):
            if count:
                dense = not bodies[peer]
                sent = starts[peer + 1] - starts[peer] if dense else count
                begin, listing = cursors[peer] - _padded(sent * item), bodies[peer] - count
                body = out[begin : begin + sent * item].view(values.dtype)
                for i in range(sent):
                    slot = starts[peer] + (i if dense else words[u64(listing + i)])
                    vertex = vertices[u64(slot)]
                    for j in range(width):
                        here, there = u64(vertex * width + j), u64(slot * width + j)
                        body[u64(i * width + j)] = values[here]
                        if resets:
                            values[here] = shadow[there]
                        else:
                            shadow[there] = values[here]

    @lean
    def unpack(
        values: Array, shadow: Array, side: Any, tag: int, data: Array, cursors: Array, ends: Array, altered: Array
    ) -> tuple[int, int]:
        """Merge this channel's sections, and list in `altered` the vertices whose value that changes.

        Gives how many those are, and how many values arrived.
        """
        starts, vertices = side[:2]
        item, words, found, arrived = values.itemsize * width, data.view(np.int32), 0, 0
        spare = values[:1].copy() if foreign else values  # a user's merge may write to the record that it is given
        for peer in range(len(ends)):
            at = cursors[peer]
            if at == ends[peer] or words[at // 4] != tag:
                continue
            count, listing = words[at // 4 + 1], at // 4 + 2
            dense = count == DENSE
            sent = starts[peer + 1] - starts[peer] if dense else count
            begin = at + 8 + (0 if dense else _padded(4 * count))
            body = data[begin : begin + sent * item].view(values.dtype)
            cursors[peer] = begin + _padded(sent * item)
            arrived += sent
            for i in range(sent):
                slot = starts[peer] + (i if dense else words[u64(listing + i)])
                vertex, moved = vertices[u64(slot)], False
                for j in range(width):
                    here, new = u64(vertex * width + j), body[u64(i * width + j)]
                    if not resets:
                        shadow[u64(slot * width + j)] = new
                    if foreign:
                        spare[0] = values[here]
                    merged = merge(spare[0] if foreign else values[here], new)
                    moved |= not same(merged, values[here])
                    values[here] = merged
                altered[u64(found)] = vertex
                found += moved
        return found, arrived

    @compiled
    def restore(values: Array, shadow: Array, side: Any, dirty: Array) -> None:
        """Put the shadows back, and replace each slot in `dirty` by its vertex."""
        for i, slot in enumerate(dirty):
            dirty[i] = side[1][slot]
            for j in range(width):
                values[dirty[i] * width + j] = shadow[slot * width + j]

    return BorderKernels(collect, pack, unpack, restore)


@compiled
def in_order(vertices: Array, marks: Array) -> Array:
    """The distinct vertices, sorted. `marks` has a bit for each vertex, and a second level with one for
    each word of those, so few vertices cost little. It is all zero between calls."""
    rising = True
    for i in range(1, len(vertices)):
        rising &= vertices[i - 1] < vertices[i]
    if rising:
        return vertices.copy()
    words = (len(marks) * 64) // 65
    count = 0
    for vertex in vertices:
        word, bit = u32(vertex) >> u32(6), u64(1) << u64(vertex & 63)
        count += not marks[word] & bit
        marks[word] |= bit
        marks[u64(words) + u64(word >> u32(6))] |= u64(1) << u64(word & u32(63))
    found, at = np.empty(count, np.int32), 0
    for upper in range(words, len(marks) if count else 0):
        while marks[upper]:
            word = (upper - words) * 64 + lowest_bit(marks[upper])
            marks[upper] &= marks[upper] - u64(1)
            bits, marks[word] = marks[word], 0
            while bits:
                found[at] = word * 64 + lowest_bit(bits)
                bits &= bits - u64(1)
                at += 1
    return found


def marks_for(size: int) -> Array:
    return np.zeros(65 * (size // 4096 + 1), np.uint64)
