"""Entries in the rough order of their keys, on which both kinds of queue stand.

A window of equally wide buckets holds the entries with near keys. Each bucket is a chain of blocks from one pool.
Entries outside the window wait in a binary heap, so no spread of keys makes it slow.

An entry is a vertex, and stays until it is taken. A queue that moves a vertex up enters it again, and drops the old
entry when that comes out.
"""

from typing import Any

import numpy as np

from grape.arrays import Array
from grape.kernels.kernel import method
from grape.kernels.primitives import u32, u64
from grape.kernels.structs import Struct, record

BUCKETS = 1024
BEHIND = 128  # buckets before the best key when the window is laid out, for what other fragments send late
BLOCK = 32  # entries; a chain of single ones took a cache miss for each

_STATE = np.dtype(
    [
        ("width", np.float64),
        ("per_key", np.float64),  # buckets, since a division takes several times as long
        ("origin", np.float64),  # the key at which the window starts
        ("first_bucket", np.int64),  # those before it are empty
        ("open", np.int64),  # the end of what is left of the bucket that is being taken, or 0
        ("open_bucket", np.int64),
        ("open_start", np.float64),  # the key at which it starts
        ("in_window", np.int64),
        ("in_heap", np.int64),
        ("free_block", np.int64),  # the first of a chain of blocks that were given back, or 0
        ("last_block", np.int64),  # the blocks after it have never been used
    ]
)


class Buckets(Struct):
    """`len` counts the entries. Whoever enters more than there is room for must first `clear` them."""

    _pool: Array  # vertices, in blocks; block 0 is unused, so that position 0 can mean none
    _ends: Array  # for each bucket, the position after its newest entry
    _links: Array  # for a block in use, the end of the block before it; for a free one, the next free one
    _heap_keys: Array
    _heap_vertices: Array
    state: Any

    def __init__(self, room: int, width: float) -> None:
        blocks = room // BLOCK + BUCKETS + 3  # the system commits only the pages that are used
        self._pool, self._links = np.empty(blocks * BLOCK, np.int32), np.empty(blocks, np.int64)
        self._ends = np.zeros(BUCKETS, np.int64)
        self._heap_keys, self._heap_vertices = np.empty(room), np.empty(room, np.int32)
        self.state = record(_STATE)
        self.state.width, self.state.per_key = width, 1 / width

    @method(inline=True)
    def __len__(self) -> int:
        return self.state.in_window + self.state.in_heap

    @method(inline=True)
    def enter(self, key: float, vertex: int) -> None:
        state = self.state
        place = (key - state.origin) * state.per_key
        if not 0 <= place < BUCKETS:
            self._push_heap(key, vertex)
            return
        bucket = u32(place)
        end = self._ends[bucket]
        if end % BLOCK == 0:
            block = state.free_block
            if block:
                state.free_block = self._links[block]
            else:
                state.last_block += 1
                block = state.last_block
            self._links[block] = end
            end = block * BLOCK
        self._pool[u64(end)] = vertex
        self._ends[bucket] = end + 1
        state.first_bucket = min(state.first_bucket, np.int64(bucket))
        state.in_window += 1

    @method(inline=True)
    def least(self) -> float:
        """The key at which the next entries start, or infinity if there are none."""
        state = self.state
        start = min(state.open_start, self._window_start()) if state.open else self._window_start()
        return min(start, self._heap_keys[0]) if state.in_heap else start

    @method(inline=True)
    def take(self, out: Array, room: int) -> int:
        """Move some of the next bucket's entries to `out`, and give their number. `room` is a block or more.

        Those that enter a bucket while it is being taken come after all that it had.
        """
        state, start, count = self.state, self.least(), 0
        if state.open and start < state.open_start:
            self._close()
        if not state.in_window and np.isfinite(start):
            state.origin = start - BEHIND * state.width
        elif not state.open and state.in_window and self._window_start() == start:
            state.open, state.open_bucket, state.open_start = self._ends[state.first_bucket], state.first_bucket, start
            self._ends[state.first_bucket] = 0
        while state.open and count + BLOCK <= room:
            block = (state.open - 1) // BLOCK
            for at in range(block * BLOCK, state.open):
                out[u64(count)] = self._pool[u64(at)]
                count += 1
            state.in_window -= state.open - block * BLOCK
            state.open = self._links[block]
            self._links[block], state.free_block = state.free_block, block
        last = start + state.width
        while state.in_heap and count < room and (self._heap_keys[0] == start or self._heap_keys[0] < last):
            out[u64(count)] = self._pop_heap()
            count += 1
        return count

    @method()
    def clear(self, origin: float, width: float) -> None:
        """Drop all entries, and lay the window out anew from the key `origin` on."""
        state = self.state
        state.in_window = state.in_heap = state.free_block = state.last_block = state.open = 0
        state.origin = origin if np.isfinite(origin) else 0.0
        state.width, state.per_key = width, 1 / width
        for bucket in range(BUCKETS):
            self._ends[bucket] = 0
        state.first_bucket = BUCKETS

    @method()
    def _close(self) -> None:
        """Better entries have come, so what is left of the open bucket goes back, behind any that have entered it."""
        state, bucket = self.state, self.state.open_bucket
        if self._ends[bucket]:
            block = (self._ends[bucket] - 1) // BLOCK
            while self._links[block]:
                block = (self._links[block] - 1) // BLOCK
            self._links[block] = state.open
        else:
            self._ends[bucket] = state.open
        state.open, state.first_bucket = 0, min(state.first_bucket, bucket)

    @method(inline=True)
    def _window_start(self) -> float:
        """The key at which the first bucket with an entry starts."""
        state = self.state
        bucket = state.first_bucket if state.in_window else BUCKETS
        while bucket < BUCKETS and not self._ends[u64(bucket)]:
            bucket += 1
        state.first_bucket = bucket
        return state.origin + bucket * state.width if bucket < BUCKETS else np.inf

    @method()
    def _push_heap(self, key: float, vertex: int) -> None:
        keys, vertices, at = self._heap_keys, self._heap_vertices, self.state.in_heap
        self.state.in_heap += 1
        while at and keys[(at - 1) // 2] > key:
            parent = (at - 1) // 2
            keys[at], vertices[at] = keys[parent], vertices[parent]
            at = parent
        keys[at], vertices[at] = key, vertex

    @method()
    def _pop_heap(self) -> int:
        keys, vertices = self._heap_keys, self._heap_vertices
        self.state.in_heap -= 1
        top, last, at = vertices[0], self.state.in_heap, 0
        while 2 * at + 1 < last:
            child = 2 * at + 1
            if child + 1 < last and keys[child + 1] < keys[child]:
                child += 1
            if keys[child] >= keys[last]:
                break
            keys[at], vertices[at] = keys[child], vertices[child]
            at = child
        keys[at], vertices[at] = keys[last], vertices[last]
        return top
