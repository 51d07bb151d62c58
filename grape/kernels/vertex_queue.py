"""One fragment's part of a `grape.Queue`: delta-stepping, behind the push and pop of a textbook's heap.

A push only notes its vertex, and a pop takes the next of a *chunk*, so that little code stands in the plugin's loop.
Between two chunks the noted vertices enter their buckets, and the next chunk is taken from the best one. A *key* is a
vertex's value, negated under `grape.MAX`. *Work* is the popped vertices and their edges.

The width of the buckets follows the search: it halves where vertices are popped again because a bucket has no order
within it, and doubles where the buckets hold too little to be worth their cost.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from grape.arrays import Array, read_only
from grape.kernels.buckets import BEHIND, BLOCK, BUCKETS, Buckets
from grape.kernels.kernel import method
from grape.kernels.primitives import check_vertex, prefetch, u32, u64
from grape.kernels.structs import Struct, record

CHUNK = 8 * BLOCK  # vertices
NOTED = 1024  # vertices that are pushed before they must enter
AHEAD = 6  # vertices: a pop fetches the edges of the one so far ahead
TRIAL_WORK, TRIAL_CHUNKS = 8192, 64  # a width is judged after either
CHUNK_COST = 16  # the work that takes as long as to begin a chunk
WIDEST, NARROWEST = 1e300, 1e-300
NEAREST, BAND, BUDGET = range(3)  # the entries of `pace`
WAITING = 1  # the lowest bit of a vertex's status. The others say in which superstep it was last popped, or are 0

_STATE = np.dtype(
    [
        *[(name, np.int64) for name in ("at", "in_chunk", "noted", "waiting", "inner", "weight_bytes")],
        ("sign", np.float64),
        # Of the superstep:
        ("stamp", np.int64),  # the status of a vertex that is popped in it
        ("horizon", np.float64),  # a bucket is due if it starts at this key or before. NaN until one is asked for
        ("work", np.int64),
        ("redone", np.int64),  # the work of vertices that an earlier superstep had popped
        # Since the width was last judged:
        *[(name, np.int64) for name in ("trial_chunks", "trial_work", "trial_repeats", "trial_heap")],
    ]
)


class VertexQueue(Struct):
    """What `grape.Queue` is on a plugin's instance, for plain Python and kernels."""

    _values: Array
    _status: Array
    _chunk: Array  # with room for a pop to look past its end
    _noted: Array
    _spare: Array  # for all entries, when the buckets are laid out anew
    _pace: Array  # how far a superstep goes: a band of keys beyond the nearest of all fragments, and a budget of work
    _begins: Array  # the fragment's rows, to count and to fetch their edges
    _ends: Array
    _targets: Array
    _weights: Array  # as bytes
    _buckets: Buckets
    state: Any

    def __init__(self, values: Array, falls: bool, width: float, pace: Array) -> None:
        room = 2 * len(values) + NOTED
        self._values, self._status = np.asarray(values), np.zeros(len(values), np.uint8)
        self._chunk, self._noted = np.zeros(CHUNK + AHEAD, np.int32), np.empty(NOTED, np.int32)
        self._spare, self._pace = np.empty(room + BLOCK, np.int32), pace
        self._buckets, self.state = Buckets(room, width), record(_STATE)
        self.state.sign, self.state.stamp, self.state.horizon = 1 if falls else -1, 2, np.nan

    def follow(self, inner: int, begins: Array, ends: Array, targets: Array, weights: Array | None) -> None:
        """Take the fragment's rows as they are now."""
        rows = begins, ends, targets, (targets if weights is None else weights).view(np.uint8)
        self._begins, self._ends, self._targets, self._weights = map(read_only, rows)
        self.state.inner, self.state.weight_bytes = inner, 0 if weights is None else weights.itemsize
        vars(self).pop("_unboxed", None)

    def saved(self) -> dict[str, Array]:
        """What a checkpoint holds, between two supersteps."""
        status = self._status.copy()
        status[self._chunk[self.state.at : self.state.in_chunk]] |= WAITING
        return {"status": status, "stamp": np.array(self.state.stamp), "width": np.array(self._buckets.state.width)}

    def restore(self, saved: Mapping[str, Array]) -> bool:
        """Says whether a vertex waits."""
        waiting = np.flatnonzero(saved["status"] & WAITING).astype(np.int32)
        self._status[:], self.state.stamp = saved["status"] & ~np.uint8(WAITING), saved["stamp"]
        self.push_all(waiting)
        self._enter_noted()
        self._lay_out(float(saved["width"]))
        return len(waiting) > 0

    @method(inline=True)
    def push(self, vertex: int) -> None:
        """Have a local vertex wait with the value that it has. If it waits already, it moves up.

        An outer vertex does not wait: its value goes to its owner.
        """
        check_vertex(vertex, len(self._status))
        count = self.state.noted
        self._noted[u64(count)], self.state.noted = vertex, count + 1
        if count + 1 == NOTED:
            self._enter_noted()

    @method()
    def push_all(self, vertices: Array) -> None:
        """Push each of an array of vertices."""
        for vertex in vertices:
            check_vertex(vertex, len(self._status))
            self.push(vertex)

    @method(inline=True)
    def __bool__(self) -> bool:
        """Whether a vertex is due in this superstep."""
        return bool(self.state.at < self.state.in_chunk or self._next_chunk(True))

    @method(inline=True, problem="pop from a queue in which no vertex waits")
    def pop(self) -> int:
        """Remove a vertex that is due, and among the best."""
        state = self.state
        if state.at == state.in_chunk:
            check_vertex(0, 1 if self._next_chunk(False) else 0)
        at = u64(state.at)
        state.at += 1
        begin = self._begins[u32(self._chunk[at + u64(AHEAD)])]
        prefetch(self._targets, begin)
        prefetch(self._weights, begin * state.weight_bytes)
        return self._chunk[at]

    @method()
    def reaches(self, value: float, work: int, redone: int) -> bool:
        """Count work that was done outside the queue, and say whether a vertex with this value would be due."""
        state = self.state
        state.work, state.redone = state.work + work, state.redone + redone
        return state.sign * value <= state.horizon and state.work < self._pace[BUDGET]

    @method()
    def end_superstep(self, altered: Array, base: int) -> tuple[float, float, int, int, int, int, int]:
        """Gives its `Progress`. `altered` has vertices of the bundle, in which this fragment's start at `base`."""
        state = self.state
        self._enter_noted()
        best = self._buckets.least() if state.waiting else np.inf
        for vertex in altered:
            if 0 <= vertex - base < state.inner:
                best = min(best, self._key(vertex - base))
        for at in range(state.at, state.in_chunk):
            best = min(best, self._key(self._chunk[at]))
        work, redone, state.work, state.redone = state.work, state.redone, 0, 0
        state.stamp, state.horizon = state.stamp % 254 + 2, np.nan
        holds = 1 if state.waiting > 0 or state.at < state.in_chunk else 0
        return best, self._buckets.state.width, len(self._status) - state.inner, holds, work, work, redone

    @method(inline=True)
    def _key(self, vertex: int) -> float:
        key = self.state.sign * np.float64(self._values[u32(vertex)])
        return key if key == key else np.inf

    @method()
    def _enter_noted(self) -> None:
        state, inner = self.state, 0
        if len(self._buckets) + 2 * NOTED > len(self._spare):
            self._lay_out(self._buckets.state.width)
        for at in range(state.noted):  # no processor predicts which are inner, so nothing here branches
            vertex = self._noted[u64(at)]
            self._noted[u64(inner)] = vertex
            inner += vertex < state.inner
        waiting = state.waiting
        for at in range(inner):
            vertex = self._noted[u64(at)]
            status = self._status[u32(vertex)]
            waiting += 1 - (status & WAITING)
            self._status[u32(vertex)] = status | WAITING
            self._buckets.enter(self._key(vertex), vertex)
        state.noted, state.waiting = 0, waiting

    @method()
    def _next_chunk(self, must_be_due: bool) -> bool:
        state, buckets = self.state, self._buckets
        self._enter_noted()
        state.at = state.in_chunk = 0
        while state.waiting and not state.in_chunk:
            if state.trial_work >= TRIAL_WORK or state.trial_chunks >= TRIAL_CHUNKS:
                self._judge_width()
            start, in_heap = buckets.least(), buckets.state.in_heap
            if np.isnan(state.horizon):
                state.horizon = self._horizon(start)
            if must_be_due and (start > state.horizon or state.work >= self._pace[BUDGET]):
                return False
            self._hand_out(buckets.take(self._chunk, CHUNK))
            state.trial_heap += in_heap - buckets.state.in_heap
        return state.in_chunk > 0

    @method(inline=True)
    def _horizon(self, start: float) -> float:
        """Before any fragment has told of a vertex, the band is beyond this one's first."""
        nearest, band = self._pace[NEAREST], self._pace[BAND]
        return np.inf if band == np.inf else (start if nearest == np.inf else nearest) + band

    @method(inline=True)
    def _hand_out(self, taken: int) -> None:
        """Keep those of the chunk's entries whose vertices still wait, and count their work."""
        state, chunk, stamp, count = self.state, self._chunk, self.state.stamp, 0
        work = again = repeats = 0
        for at in range(taken):
            vertex = u32(chunk[u64(at)])
            status = np.int64(self._status[vertex])
            waits = int(status & WAITING)
            size = waits * (1 + self._ends[vertex] - self._begins[vertex])
            prefetch(self._values, vertex)
            work += size
            again += size * (status > WAITING)
            repeats += size * (status == stamp | WAITING)
            self._status[vertex], chunk[u64(count)] = stamp if waits else status, vertex
            count += waits
        for at in range(min(count, AHEAD)):
            prefetch(self._targets, self._begins[u32(chunk[at])])
        state.in_chunk, state.waiting = count, state.waiting - count
        state.work, state.redone = state.work + work, state.redone + again - repeats
        state.trial_work, state.trial_repeats = state.trial_work + work, state.trial_repeats + repeats
        state.trial_chunks += 1

    @method()
    def _judge_width(self) -> None:
        state, width = self.state, self._buckets.state.width
        if state.trial_work < len(self._buckets):  # laying them out would cost more than has been done
            return
        work, repeats, overhead = state.trial_work, state.trial_repeats, CHUNK_COST * state.trial_chunks
        if 16 * repeats > work and (repeats > overhead or 4 * repeats > work):
            self._lay_out(max(width / (2 if 3 * repeats < work else 16), NARROWEST))
        elif 16 * overhead > work and 4 * repeats < overhead and 12 * repeats < work and self._may_widen(width):
            self._lay_out(2 * width)
        elif width > self._pace[BAND] > 0:
            self._lay_out(self._pace[BAND])
        elif 16 * state.trial_heap > work or 4 * self._buckets.state.first_bucket > 3 * BUCKETS:
            self._lay_out(width)  # the search is leaving the window
        state.trial_chunks = state.trial_work = state.trial_repeats = state.trial_heap = 0

    @method(inline=True)
    def _may_widen(self, width: float) -> bool:
        return self.state.waiting > 4 and 2 * width <= min(self._pace[BAND], WIDEST)  # on a path no width helps

    @method()
    def _lay_out(self, width: float) -> None:
        """Enter each waiting vertex once, in buckets of this width from the best key on."""
        count, best = 0, np.inf
        while len(self._buckets):
            rest = self._spare[count:]
            for vertex in rest[: self._buckets.take(rest, len(rest))]:
                if self._status[u32(vertex)] & WAITING:
                    self._status[u32(vertex)] -= WAITING
                    self._spare[count], best = vertex, min(best, self._key(vertex))
                    count += 1
        self._buckets.clear(best - BEHIND * width, width)
        for vertex in self._spare[:count]:
            self._status[u32(vertex)] += WAITING
            self._buckets.enter(self._key(vertex), vertex)
