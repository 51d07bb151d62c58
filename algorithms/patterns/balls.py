"""The rows that a search near some roots needs, with those of other fragments, fetched for a batch of roots at a time.

Each vertex has a *key*: its tier, which follows its degree, and then its index. A search only goes to keys below its
root's, and rows are sorted by key, so it reads only the start of each.
"""

from typing import Any, NamedTuple

import numpy as np

import grape

from ..unsigned import u32, u64
from ..weights import NO_DATE

INDEX_BITS = 56
INDEX_MASK = (1 << INDEX_BITS) - 1
TIERS = 64
CHOSEN = 32  # added to the tier of a vertex that is to be above all others
LOW_DEGREE = 16  # all below it are in tier 0, so a road network's rows need no sorting
BATCH_ARCS = 1 << 22  # are fetched for one batch, or twice the fragment's own if that is more


class Rows(NamedTuple):
    """Distinct arcs without loops. v's out-arcs are from bounds[v, 0] up to bounds[v, 1], and its in-arcs follow."""

    keys: np.ndarray
    bounds: np.ndarray
    ends: np.ndarray  # each arc's other end
    times: np.ndarray  # for each arc those of its parallel edges, rising, and then infinity. Empty without times
    time_starts: np.ndarray
    inwards: int  # the column of `bounds` at which in-arcs start: 1, or without direction 0


def tiers_of(degrees: np.ndarray) -> np.ndarray:
    return np.minimum(np.frexp(degrees // LOW_DEGREE)[1], CHOSEN - 1)


@grape.kernel(boundscheck=False, allocates=False, forceinline=True)
def sort_by_tier(row: np.ndarray, tiers: np.ndarray, places: np.ndarray, order: np.ndarray) -> None:
    """Fill `order` with the row's places, stably. `places` is for counting."""
    highest = 0
    for at, v in enumerate(row):
        order[at], highest = at, max(highest, tiers[v])
    if highest:
        places[: highest + 2] = 0
        for v in row:
            places[tiers[v] + 1] += 1
        for tier in range(highest):
            places[tier + 1] += places[tier]
        for at, v in enumerate(row):
            order[u32(places[tiers[v]])] = at
            places[tiers[v]] += 1


@grape.kernel(boundscheck=False)
def sorted_rows(g: grape.Fragment, tiers: np.ndarray, degrees: np.ndarray, is_timed: bool) -> tuple[Any, ...]:
    """`bounds`, `ends` and `times` of the inner vertices, and whether each has a loop. The weights are the times."""
    bounds, ends = np.zeros((g.size, 3), np.int64), np.empty(degrees.sum(), np.int32)
    times, has_loop = np.empty(2 * len(ends) * is_timed), np.zeros(g.inner, np.bool_)
    places, order = np.empty(TIERS + 1, np.int32), np.empty(degrees.max() if g.inner else 0, np.int32)
    arcs = filled = 0
    for u in range(g.inner):
        bounds[u, 0] = arcs
        for side in range(1 + g.directed):
            row, weights = (g.in_neighbors(u), g.in_weights(u)) if side else (g.neighbors(u), g.weights(u))
            sort_by_tier(row, tiers, places, order)
            last = -1
            for at in order[: len(row)]:
                v = row[u32(at)]
                if is_timed and not NO_DATE < weights[at] < np.inf:
                    continue
                if v == u:
                    has_loop[u] = True
                    continue
                if is_timed:
                    filled -= v == last
                    times[filled], times[filled + 1] = weights[at], np.inf
                    filled += 2
                ends[u64(arcs)] = v
                arcs, last = arcs + (v != last), v
            bounds[u, 1 + side] = bounds[u, 2] = arcs
    begin = np.intp(0)
    for end in np.flatnonzero(times[:filled] == np.inf):  # parallel edges may be in the order of another column
        if end > begin + 1:
            times[begin:end].sort()
        begin = end + 1
    return bounds, ends[:arcs], times[:filled], has_loop


@grape.kernel(boundscheck=False, allocates=False, forceinline=True)
def below(rows: Rows, v: int, side: int, key: int) -> slice:
    """The range of v's out-arcs, or with `rows.inwards` in-arcs, whose other ends have smaller keys than this."""
    begin = low = rows.bounds[u32(v), side]
    high = rows.bounds[u32(v), side + 1]
    while low < high:
        middle = (low + high) >> 1
        if rows.keys[u32(rows.ends[u64(middle)])] < key:
            low = middle + 1
        else:
            high = middle
    return slice(begin, low)


@grape.kernel(boundscheck=False)
def next_ring(rows: Rows, ring: np.ndarray, highest: int, is_seen: np.ndarray) -> np.ndarray:
    """The unseen neighbours with keys below `highest`, or if that is 0, below those of their neighbours in the ring."""
    found, count = np.empty(len(rows.keys), np.int32), 0
    for u in ring:
        for side in range(1 + rows.inwards):
            for v in rows.ends[below(rows, u, side, highest or rows.keys[u])]:
                if not is_seen[u32(v)]:
                    is_seen[u32(v)], found[count] = True, v
                    count += 1
    return found[:count]


def time_starts(times: np.ndarray) -> np.ndarray:
    return np.concatenate(([0], np.flatnonzero(times == np.inf) + 1))


class Balls(grape.Algorithm):
    """Goes through some roots. When `gather` gives True, `_rows` has all within a radius of those in `_batch`."""

    _far_keys = grape.Lists(np.int64)
    _out_degrees = grape.Lists(np.int64)
    _times = grape.Lists(np.float64)

    def offer_rows(self, g: grape.Fragment, own: Rows, is_timed: bool) -> None:
        self._own, self._is_timed, self._most_arcs = own, is_timed, max(BATCH_ARCS, 2 * len(own.ends))
        if g.fragments > 1:
            offsets = np.append(own.bounds[: g.inner, 0], len(own.ends))
            self._far_keys.offer(offsets, own.keys[own.ends])
            self._out_degrees.offer(np.arange(g.inner + 1), own.bounds[: g.inner, 1] - offsets[:-1])
            if is_timed:
                self._times.offer(own.time_starts[offsets], own.times)

    def first_batch(self, g: grape.Fragment, roots: np.ndarray, radius: int) -> None:
        self._roots_left, self._radius = roots, radius if g.size > g.inner else 0
        self._start_batch(len(roots))

    def next_batch(self) -> None:
        self._roots_left = self._roots_left[len(self._batch) :]
        self._start_batch(len(self._batch) * (2 if 2 * self._arcs < self._most_arcs else 1))

    def _start_batch(self, roots: int) -> None:
        self._rows, self._hops, self._arcs = self._own, 0, 0
        self._batch = self._ring = self._roots_left[:roots]
        self._wanted, self._is_seen = self._batch[:0], np.zeros(0, np.bool_)

    def gather(self, g: grape.Fragment) -> bool:
        """With False a fetch is on its way, and this must be called again when it has come."""
        if len(self._wanted):
            self._hold(g)
        while self._hops < self._radius and len(self._ring):
            keys = self._rows.keys
            self._is_seen = np.pad(self._is_seen, (0, len(keys) - len(self._is_seen)))
            self._ring = next_ring(self._rows, self._ring, keys[self._batch].max() * bool(self._hops), self._is_seen)
            self._hops, self._wanted = self._hops + 1, self._ring[self._ring >= g.inner]
            self._arcs += np.sum(LOW_DEGREE // 2 << (keys[self._wanted] >> INDEX_BITS) % CHOSEN)
            if self._arcs > self._most_arcs and len(self._batch) > 1:
                self._start_batch(len(self._batch) // 2)
            elif len(self._wanted):
                for lists in (self._far_keys, self._out_degrees, self._times)[: 2 + self._is_timed]:
                    lists.fetch(keys[self._wanted] & INDEX_MASK)
                return False
        return True

    def _hold(self, g: grape.Fragment) -> None:
        """Add the rows that have come. Vertices that the fragment does not have are numbered after its own."""
        rows, (offsets, keys) = self._rows, self._far_keys.fetched
        ends = g.local(keys & INDEX_MASK)
        strangers = keys[ends < 0]
        numbered = np.concatenate((rows.keys[g.size :], np.setdiff1d(strangers, rows.keys[g.size :])))
        order = np.argsort(numbered)
        ends[ends < 0] = g.size + order[numbered[order].searchsorted(strangers)]
        bounds = np.pad(rows.bounds, ((0, g.size + len(numbered) - len(rows.keys)), (0, 0)))
        offsets = offsets + len(rows.ends)
        middles = offsets[:-1] + self._out_degrees.fetched[1]
        bounds[self._wanted] = np.column_stack((offsets[:-1], middles, offsets[1:]))
        times = np.concatenate((rows.times, self._times.fetched[1])) if self._is_timed else rows.times
        all_keys, all_ends = np.concatenate((rows.keys[: g.size], numbered)), np.concatenate((rows.ends, ends))
        self._rows = Rows(all_keys, bounds, all_ends, times, time_starts(times), rows.inwards)
        self._wanted = self._wanted[:0]
