"""The priority queue of delta-stepping, for a plugin that keeps the order of its work itself."""

from types import SimpleNamespace
from typing import Any

import numpy as np

from grape.arrays import Array
from grape.errors import GrapeError
from grape.kernels.buckets import BLOCK, Buckets
from grape.kernels.kernel import method
from grape.kernels.primitives import check_vertex, u32, u64
from grape.kernels.structs import Struct, record

WAITING, POPPED_BEFORE = 1, 2  # the bits of a vertex's status
_STATE = np.dtype([("waiting", np.int64), ("repeats", np.int64)])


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
    _buckets: Buckets
    _state: Any

    def __init__(self, keys: Array, width: float) -> None:
        if keys.ndim != 1 or keys.dtype.kind not in "iuf":
            raise GrapeError("a BucketQueue needs one number for each vertex as its keys")
        if not 0 < width < np.inf:
            raise GrapeError(f"a BucketQueue needs a positive, finite width, not {width}")
        room = 2 * len(keys) + 1  # so that filling it anew frees half. The system commits only the pages in use
        self._keys, self._status = np.asarray(keys), np.zeros(len(keys), np.uint8)
        self._popped, self._buckets = np.empty(room + BLOCK, np.int32), Buckets(room, width)
        self._state = record(_STATE)

    def __getstate__(self) -> dict[str, Any]:
        state = SimpleNamespace(width=self._buckets.state.width, repeats=self._state.repeats)
        return {"keys": self._keys, "state": state, "arrays": {"_status": self._status}}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        """The vertices that wait are entered by the first call that needs them, when their keys are back too."""
        BucketQueue.__init__(self, saved["keys"], saved["state"].width)
        self._status[:] = saved["arrays"]["_status"]
        self._state.waiting, self._state.repeats = np.count_nonzero(self._status & WAITING), saved["state"].repeats

    @method(inline=True)
    def __len__(self) -> int:
        return self._state.waiting

    @method(inline=True)
    def push(self, vertex: int) -> None:
        """Have a vertex wait with the key that it has now. If it waits already, it moves up."""
        check_vertex(vertex, len(self._status))
        state, status = self._state, self._status[u32(vertex)]
        has_room = state.waiting <= len(self._buckets) < len(self._popped) - BLOCK
        state.waiting += 1 - (status & WAITING)
        self._status[u32(vertex)] = status | WAITING
        if has_room:
            self._buckets.enter(np.float64(self._keys[u32(vertex)]), vertex)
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
        if self._state.waiting > len(self._buckets):
            self._refill()
        return self._buckets.least() if self._state.waiting else np.inf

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
        self.least()
        state, count = self._state, 0
        for vertex in self._popped[: self._buckets.take(self._popped, len(self._popped))]:
            status = self._status[u32(vertex)]  # whether it still waits cannot be predicted, so nothing here branches
            state.repeats += status == WAITING | POPPED_BEFORE
            self._status[u32(vertex)], self._popped[u64(count)] = POPPED_BEFORE, vertex
            count += int(np.int64(status & WAITING))
        state.waiting -= count
        return count

    @method()
    def _refill(self) -> None:
        """Enter just the vertices that wait, once outdated entries have used up the room."""
        self._buckets.clear(self._buckets.state.origin, self._buckets.state.width)
        for vertex in range(len(self._status)):
            if self._status[vertex] & WAITING:
                self._buckets.enter(np.float64(self._keys[vertex]), vertex)
