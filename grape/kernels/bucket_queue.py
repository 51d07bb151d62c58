"""The priority queue of delta-stepping.

A window of equally wide buckets holds the entries with near keys. Each bucket is a chain of blocks from one pool.
Entries outside the window wait in a binary heap, so no spread of keys makes the queue slow.

Pushing a vertex again leaves its old entry in place. That entry comes out later, when the vertex no longer waits, and
is dropped. If such entries use up the room, the queue is filled anew from the waiting vertices, so it never grows.
"""

from typing import Any

import numpy as np

from grape.arrays import Array
from grape.errors import GrapeError
from grape.kernels.kernel import method
from grape.kernels.primitives import check_vertex, u32, u64
from grape.kernels.structs import Struct, record

BUCKETS = 1024
BLOCK = 32  # entries; a chain of single ones took a cache miss for each
WAITING, POPPED_BEFORE = 1, 2  # the bits of a vertex's status

_STATE = np.dtype(
    [
        ("width", np.float64),
        ("origin", np.float64),  # the key at which the window starts
        ("first_bucket", np.int64),  # those before it are empty
        ("in_window", np.int64),  # entries, the outdated ones included
        ("in_heap", np.int64),
        ("waiting", np.int64),  # vertices
        ("free_block", np.int64),  # the first of a chain of blocks that were given back, or 0
        ("last_block", np.int64),  # the blocks after it have never been used
        ("repeats", np.int64),
    ]
)


class BucketQueue(Struct):
    """Local vertices that wait in the order of their keys, and leave a bucket at a time.

    Make it in plain Python, and use it there or in kernels. `len(queue)` counts the waiting vertices.

    Parameters
    ----------
    keys
        A number for each vertex, such as a variable with distances. The array is not copied. To lower a vertex's key,
        write the new one there and `push` the vertex. A vertex whose key has ever risen may leave too early.
    width
        How far apart the keys in one bucket may be. Wider buckets are faster to fill and empty, and less well ordered.

    Examples
    --------
    >>> distance = np.array([0.5, 7.0, 0.25, 3.0])
    >>> queue = grape.BucketQueue(distance, width=1.0)
    >>> queue.push_all(np.arange(4))
    >>> distance[1] = 2.0
    >>> queue.push(1)
    >>> while queue:
    ...     print(queue.pop().tolist())
    [0, 2]
    [1]
    [3]
    """

    _keys: Array
    _status: Array
    _popped: Array
    _pool: Array  # vertices, in blocks; block 0 is unused, so that position 0 can mean none
    _ends: Array  # for each bucket, the position after its newest entry
    _links: Array  # for a block in use, the end of the block before it; for a free one, the next free one
    _heap_keys: Array
    _heap_vertices: Array
    _state: Any

    def __init__(self, keys: Array, width: float) -> None:
        if keys.ndim != 1 or keys.dtype.kind not in "iuf":
            raise GrapeError("a BucketQueue needs one number for each vertex as its keys")
        if not 0 < width < np.inf:
            raise GrapeError(f"a BucketQueue needs a positive, finite width, not {width}")
        room = 2 * len(keys) + 1  # so that filling it anew frees half. The system commits only the pages in use
        blocks = room // BLOCK + BUCKETS + 2
        self._keys = np.asarray(keys)
        self._status = np.zeros(len(keys), np.uint8)
        self._popped = np.empty(len(keys) + 1, np.int32)
        self._pool = np.empty(blocks * BLOCK, np.int32)
        self._ends = np.zeros(BUCKETS, np.int64)
        self._links = np.empty(blocks, np.int64)
        self._heap_keys, self._heap_vertices = np.empty(room), np.empty(room, np.int32)
        self._state = record(_STATE)
        self._state.width = width

    def __getstate__(self) -> dict[str, Any]:
        """A checkpoint keeps the entries, and not the room after them."""
        blocks, in_heap = self._state.last_block + 1, self._state.in_heap
        used = {"_pool": blocks * BLOCK, "_links": blocks, "_heap_keys": in_heap, "_heap_vertices": in_heap}
        used |= {"_status": len(self._status), "_ends": BUCKETS}
        arrays = {name: getattr(self, name)[:length].copy() for name, length in used.items()}
        return {"keys": self._keys, "state": self._state, "arrays": arrays}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        BucketQueue.__init__(self, saved["keys"], saved["state"].width)
        super().__setstate__({"_state": saved["state"]})
        for name, array in saved["arrays"].items():
            getattr(self, name)[: len(array)] = array

    @method(inline=True)
    def __len__(self) -> int:
        return self._state.waiting

    @method(inline=True)
    def push(self, vertex: int) -> None:
        """Have a vertex wait with the key that it has now. If it waits already, it moves up."""
        check_vertex(vertex, len(self._status))
        state, status = self._state, self._status[u32(vertex)]
        state.waiting += 1 - (status & WAITING)
        self._status[u32(vertex)] = status | WAITING
        if state.in_window + state.in_heap < len(self._heap_keys):
            self._enter(vertex)
        else:
            self._refill()

    @method()
    def push_all(self, vertices: Array) -> None:
        """Push each of an array of vertices."""
        for vertex in vertices:
            check_vertex(vertex, len(self._status))
            self.push(vertex)

    @method()
    def least(self) -> float:
        """The key at which the next bucket starts, or infinity if no vertex waits. No waiting key is smaller."""
        state = self._state
        if not state.waiting:
            return np.inf
        return min(self._window_start(), self._heap_keys[0]) if state.in_heap else self._window_start()

    @method(inline=True, returns_array=True)
    def pop(self) -> Array:
        """Remove the vertices of the next bucket, and give them as int32. The array is valid until the next `pop`.

        It is empty if all of the bucket's vertices had moved up.
        """
        return self._popped[: self._empty_next_bucket()]

    @method(inline=True)
    def repeats(self) -> int:
        """How often `pop` has given a vertex that it had given before. In a search, that is the work done in vain."""
        return self._state.repeats

    @method()
    def _empty_next_bucket(self) -> int:
        state, start, count = self._state, self.least(), 0
        if not state.in_window:
            state.origin = start
        elif self._window_start() == start:
            end = self._ends[state.first_bucket]
            self._ends[state.first_bucket] = 0
            while end:
                block = (end - 1) // BLOCK
                for at in range(block * BLOCK, end):
                    count = self._hand_out(self._pool[u64(at)], count)
                state.in_window -= end - block * BLOCK
                end = self._links[block]
                self._links[block] = state.free_block
                state.free_block = block
        while state.in_heap and (self._heap_keys[0] == start or self._heap_keys[0] < start + state.width):
            count = self._hand_out(self._pop_heap(), count)
        state.waiting -= count
        return count

    @method(inline=True)
    def _hand_out(self, vertex: int, count: int) -> int:
        """Put a vertex after the `count` that are popped, if it still waits. Gives their new count."""
        status = self._status[u32(vertex)]  # whether it waits cannot be predicted, so nothing here branches
        self._state.repeats += status == WAITING | POPPED_BEFORE
        self._status[u32(vertex)] = POPPED_BEFORE
        self._popped[u64(count)] = vertex
        return count + int(np.int64(status & WAITING))

    @method(inline=True)
    def _window_start(self) -> float:
        """The key at which the first bucket with an entry starts."""
        state = self._state
        if not state.in_window:
            return np.inf
        while not self._ends[u64(state.first_bucket)]:
            state.first_bucket += 1
        return state.origin + state.first_bucket * state.width

    @method(inline=True)
    def _enter(self, vertex: int) -> None:
        state, key = self._state, np.float64(self._keys[u32(vertex)])
        place = (key - state.origin) / state.width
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

    @method()
    def _refill(self) -> None:
        state = self._state
        state.in_window = state.in_heap = state.free_block = state.last_block = 0
        for bucket in range(BUCKETS):
            self._ends[bucket] = 0
        for vertex in range(len(self._status)):
            if self._status[vertex] & WAITING:
                self._enter(vertex)

    @method()
    def _push_heap(self, key: float, vertex: int) -> None:
        keys, vertices, at = self._heap_keys, self._heap_vertices, self._state.in_heap
        self._state.in_heap += 1
        while at and keys[(at - 1) // 2] > key:
            parent = (at - 1) // 2
            keys[at], vertices[at] = keys[parent], vertices[parent]
            at = parent
        keys[at], vertices[at] = key, vertex

    @method()
    def _pop_heap(self) -> int:
        keys, vertices = self._heap_keys, self._heap_vertices
        self._state.in_heap -= 1
        top, last, at = vertices[0], self._state.in_heap, 0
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
