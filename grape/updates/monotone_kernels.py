"""The two phases of `monotone`, compiled for one rule. A vertex's record has its `value` and its `level`."""

import functools
import heapq
from typing import Any, NamedTuple

import numpy as np

from grape.arrays import Array
from grape.errors import PluginError
from grape.kernels.frontier import Frontier
from grape.kernels.kernel import kernel
from grape.kernels.primitives import u32
from grape.plugin.fragment import Fragment


class Kernels(NamedTuple):
    trim: Any
    regrow: Any


@kernel(boundscheck=False)
def drained(frontier: Frontier) -> Array:
    vertices = frontier.vertices().copy()
    frontier.clear()
    return vertices


@functools.cache
def kernels_for(along: Any, falls: bool, kind: Any, initial: Any) -> Kernels:
    """`falls` says that a smaller value is better. A vertex with the initial value has nothing to offer."""
    nothing, is_integer = kind(initial), issubclass(kind, np.integer)
    least, most = (np.iinfo(kind).min, np.iinfo(kind).max) if is_integer else (0, 0)

    @kernel(boundscheck=False, forceinline=True)
    def better(a: Any, b: Any) -> bool:
        return a < b if falls else a > b

    @kernel(boundscheck=False, forceinline=True)
    def offered(value: Any, weight: float) -> Any:
        if value == nothing:
            return nothing
        result = along(value, weight)
        if is_integer and not least <= result <= most:
            raise PluginError("`along` gave a value that does not fit the variable's type. Declare a wider one")
        offer = kind(result)
        if better(offer, value):
            raise PluginError("`along` made a value better on its way down an edge, so removals cannot be repaired")
        return offer

    @kernel(boundscheck=False, forceinline=True)
    def leans(far: Any, value: Any, level: int, weight: float) -> bool:
        """Whether the record `far` may lean on an in-neighbour that has this value and level."""
        is_earlier = value != far["value"] or level < far["level"]
        return is_earlier and not better(far["value"], offered(value, weight))

    @kernel(boundscheck=False)
    def doubt_dependents(g: Fragment, records: Array, u: int, value: Any, level: int, doubted: Frontier) -> int:
        for v, weight in zip(g.neighbors(u), g.weights(u)):  # noqa: B905
            if v < g.inner and leans(records[v], value, level, weight):
                doubted.add(v)
        return len(g.neighbors(u))

    @kernel(boundscheck=False)
    def trim(
        g: Fragment, records: Array, seen: Array, alone: Array, doubted: Frontier, trimmed: Frontier, written: Frontier,
        changed: Array, new: Array, near: Array, far: Array, weights: Array,
        added_near: Array, added_far: Array, added_weights: Array,
    ) -> tuple[Array, int, bool]:  # fmt: skip
        """Gives the vertices that were trimmed, the edges scanned, and whether an added edge offers better."""
        scanned = 0
        for v in new:
            trimmed.add(v)
            written.add(v)
        for i in range(len(near)):
            if far[i] < g.inner and leans(
                records[far[i]], records[near[i]]["value"], records[near[i]]["level"], weights[i]
            ):
                doubted.add(far[i])
        for u in changed:
            scanned += doubt_dependents(g, records, u, seen[u]["value"], seen[u]["level"], doubted)
            seen[u] = records[u]
        while len(doubted):
            for v in drained(doubted):
                record = records[u32(v)]
                is_held = record["value"] == alone[v]
                for at, u in enumerate(g.in_neighbors(v)):
                    if is_held:
                        break
                    is_held = leans(record, records[u]["value"], records[u]["level"], g.in_weights(v)[at])
                    scanned += 1
                if not is_held:
                    value, level = record["value"], record["level"]
                    record["value"], record["level"] = alone[v], 0
                    trimmed.add(v)
                    written.add(v)
                    scanned += doubt_dependents(g, records, v, value, level, doubted)
        improves = False
        for i in range(len(added_near)):
            offer = offered(records[added_near[i]]["value"], added_weights[i])
            improves |= better(offer, records[added_far[i]]["value"])
        return drained(written), scanned, improves

    @kernel(boundscheck=False, forceinline=True)
    def entry(record: Any, vertex: int) -> tuple[Any, Any, Any]:
        key = np.float64(record["value"])
        return key if falls else -key, np.int64(record["level"]), np.int64(vertex)

    @kernel(boundscheck=False, forceinline=True)
    def take(far: Any, near: Any, offer: Any) -> None:
        far["value"], far["level"] = offer, near["level"] + 1 if offer == near["value"] else 0

    @kernel(boundscheck=False)
    def regrow(
        g: Fragment, records: Array, seen: Array, goal: Array, trimmed: Frontier, written: Frontier, touched: Frontier,
        seeds: Array, near: Array, far: Array, weights: Array,
    ) -> tuple[Array, int]:  # fmt: skip
        """Gives the vertices that were written, and the edges scanned.

        With a `goal` no worse value is taken, so any order does each vertex once, and the heap is a plain queue.
        """
        scanned = 0
        for v in trimmed.vertices():
            record = records[u32(v)]
            for u, weight in zip(g.in_neighbors(v), g.in_weights(v)):  # noqa: B905
                if u not in trimmed:
                    offer = offered(records[u]["value"], weight)
                    is_lower = offer == record["value"] and records[u]["level"] + 1 < record["level"]
                    if better(offer, record["value"]) or is_lower:
                        take(record, records[u], offer)
            scanned += len(g.in_neighbors(v))
            written.add(v)
        trimmed.clear()
        for i in range(len(near)):
            offer = offered(records[near[i]]["value"], weights[i])
            if far[i] < g.inner and better(offer, records[far[i]]["value"]):
                take(records[far[i]], records[near[i]], offer)
                written.add(far[i])
        heap = [entry(records[v], v) for v in written.vertices() if records[v]["value"] != nothing]
        for u in seeds:
            seen[u] = records[u]
            if records[u]["value"] != nothing:
                heap.append(entry(records[u], u))
        heapq.heapify(heap)
        head = 0
        while head < len(heap):
            popped = heap[head] if len(goal) else heapq.heappop(heap)
            head += len(goal) > 0
            record = records[popped[2]]
            if popped != entry(record, popped[2]):
                continue
            for v, weight in zip(g.neighbors(popped[2]), g.weights(popped[2])):  # noqa: B905
                offer = offered(record["value"], weight)
                if better(offer, records[v]["value"]) and v < g.inner and not (len(goal) and better(goal[v], offer)):
                    take(records[v], record, offer)
                    written.add(v)
                    if len(goal):
                        heap.append(entry(records[v], v))
                    else:
                        heapq.heappush(heap, entry(records[v], v))
            scanned += 1 + len(g.neighbors(popped[2]))
        if not len(goal):
            touched.add_all(written.vertices())
        return drained(written), scanned

    return Kernels(trim, regrow)
