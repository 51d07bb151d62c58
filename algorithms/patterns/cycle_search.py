"""The cycles in which a root has the highest key: a count of the short ones, and a search for all."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

import grape

from ..arcs import bisect
from ..unsigned import u32
from .balls import INDEX_MASK, Rows, below

NONE = -1
FAR = 1 << 30
LONGEST_COUNTED = 4
AHEAD, BEHIND = 0, 1


class Ways(NamedTuple):
    """The arcs near one root, as two linked lists for each vertex.

    [AHEAD, v] has the arcs by which the search from the root came to v. [BEHIND, v] has those that lead on from v to
    close a cycle within the length, the nearest to the root first.
    """

    hops: np.ndarray  # from the root and to it, or FAR
    first: np.ndarray  # the lists' entries
    last: np.ndarray
    reached: np.ndarray  # by each of the two searches, in order
    entries: np.ndarray  # rows of the arc's other end, the arc, and the next entry


@grape.kernel(boundscheck=False)
def count_short(rows: Rows, roots: np.ndarray, length: int, counts: np.ndarray) -> int:
    """Add each root's cycles of two to four edges to `counts`, and give the sum of their lengths.

    Those of four are pairs of a way out to some vertex and a way back from it, through different neighbours.
    """
    ways_back = np.zeros(len(rows.keys), np.int64)  # of two edges, plus `zero`, which rises to clear them
    closes, leads_to = np.full(len(rows.keys), NONE, np.int32), np.full(len(rows.keys), NONE, np.int32)
    ends, zero, steps = rows.ends, 0, 0
    for root in roots:
        key = rows.keys[root]
        firsts = ends[below(rows, root, 0, key)]
        lasts = ends[below(rows, root, 1, key)] if rows.inwards else firsts
        if len(firsts) == 0 or len(lasts) < 2 - rows.inwards:
            continue
        twos = threes = fours = pairs = 0
        for last in lasts:
            closes[u32(last)] = root
            if length >= 3:
                for v in ends[below(rows, last, rows.inwards, key)]:
                    before = max(ways_back[u32(v)], zero)
                    ways_back[u32(v)], pairs = before + 1, pairs + before - zero
        for first in firsts:
            twos += closes[u32(first)] == root
            threes += max(ways_back[u32(first)] - zero, 0)
        if not rows.inwards:  # the ways out are the ways back
            twos, threes, fours = 0, threes // 2, pairs * (length == 4)
        elif length == 4:
            for first in firsts:
                is_last = closes[u32(first)] == root
                if is_last:
                    for v in ends[below(rows, first, 1, key)]:
                        leads_to[u32(v)] = first
                for v in ends[below(rows, first, 0, key)]:
                    fours += max(ways_back[u32(v)] - zero, 0) - (is_last & (leads_to[u32(v)] == first))
        counts[root] += twos + threes + fours
        steps, zero = steps + 2 * twos + 3 * threes + 4 * fours, zero + len(lasts)
    return steps


@grape.kernel(boundscheck=False, allocates=False, forceinline=True)
def enter(ways: Ways, side: int, v: int, other: int, arc: int, entry: int, reached: int) -> int:
    """Append an entry to a list of v's, which is one hop further than the other end. Gives how many are reached."""
    ways.entries[entry, 0], ways.entries[entry, 1], ways.entries[entry, 2] = other, arc, NONE
    if ways.first[side, v] == NONE:
        ways.first[side, v] = entry
    else:
        ways.entries[ways.last[side, v], 2] = entry
    ways.last[side, v] = entry
    if ways.hops[side, v] != FAR:
        return reached
    ways.hops[side, v], ways.reached[side, reached] = ways.hops[side, other] + 1, v
    return reached + 1


@grape.kernel(boundscheck=False, allocates=False)
def find_ways(rows: Rows, root: int, length: int, ways: Ways) -> tuple[int, int]:
    """Search breadth first, half of the length ahead, and then backwards. Gives how many vertices each has reached.

    Past its own half, the second search follows only the arcs that the first has seen.
    """
    hops, reached, key, back = ways.hops, ways.reached, rows.keys[root], length // 2
    hops[AHEAD, root] = hops[BEHIND, root] = 0
    reached[AHEAD, 0] = reached[BEHIND, 0] = root
    ahead, behind, entries, done = 1, 1, 0, 0
    while done < ahead and hops[AHEAD, reached[AHEAD, done]] < length - back:
        u = reached[AHEAD, done]
        arcs = below(rows, u, 0, key)
        for arc in range(arcs.start, arcs.stop):
            ahead = enter(ways, AHEAD, rows.ends[arc], u, arc, entries, ahead)
            entries += 1
        done += 1
    done = 0
    while done < behind:
        v = reached[BEHIND, done]
        left = length - 1 - hops[BEHIND, v]  # for the way from the root to an arc into v
        if hops[BEHIND, v] < back:
            arcs = below(rows, v, rows.inwards, key + 1)
            for arc in range(arcs.start, arcs.stop):
                if min(hops[AHEAD, rows.ends[arc]], length - back + 1) <= left:
                    behind = enter(ways, BEHIND, rows.ends[arc], v, arc, entries, behind)
                    entries += 1
        else:
            entry = ways.first[AHEAD, v]
            while entry != NONE and hops[AHEAD, ways.entries[entry, 0]] <= left:
                behind = enter(ways, BEHIND, ways.entries[entry, 0], v, ways.entries[entry, 1], entries, behind)
                entries, entry = entries + 1, ways.entries[entry, 2]
        done += 1
    return ahead, behind


@grape.kernel(boundscheck=False, allocates=False, forceinline=True)
def time_after(rows: Rows, arc: int, time: float) -> float:
    """The arc's first time that is later than this one, or infinity."""
    begin, end = rows.time_starts[arc], rows.time_starts[arc + 1] - 1
    return rows.times[bisect(rows.times, begin, end, np.nextafter(time, np.inf))]


@grape.kernel(boundscheck=False, allocates=False, forceinline=True)
def index_at(rows: Rows, path: np.ndarray, place: int) -> int:
    return rows.keys[u32(path[place])] & INDEX_MASK


@grape.kernel(boundscheck=False, allocates=False)
def first_step(rows: Rows, path: np.ndarray, arcs: np.ndarray, stride: int) -> int:
    """The place of the smallest vertex from which the cycle can be walked in rising time, or NONE.

    arcs[i] leaves path[i]. A `stride` of -1 walks against them.
    """
    best, size = NONE, len(path)
    for start in range(size):
        if best == NONE or index_at(rows, path, start) < index_at(rows, path, best):
            time = -np.inf
            for step in range(size if len(rows.times) else 0):
                time = time_after(rows, arcs[(start + stride * step + min(stride, 0)) % size], time)
                if time == np.inf:
                    break
            best = start if time < np.inf else best
    return best


@grape.kernel(boundscheck=False, allocates=False, forceinline=True)
def listed_from(rows: Rows, path: np.ndarray, arcs: np.ndarray) -> int:
    """As `first_step`. Without direction a cycle is found both ways round, and is listed as the smaller walk."""
    start, size = first_step(rows, path, arcs, 1), len(path)
    if rows.inwards or start == NONE:
        return start
    other = first_step(rows, path, arcs, -1) if len(rows.times) else start
    if other == start:  # an edge, walked there and back, is no smaller than itself
        return start if index_at(rows, path, (start + 1) % size) < index_at(rows, path, start - 1) else NONE
    is_smaller = other == NONE or index_at(rows, path, start) < index_at(rows, path, other)
    return start if is_smaller and size > 2 else NONE


@grape.kernel(boundscheck=False)
def search(rows: Rows, roots: np.ndarray, length: int, numbers: np.ndarray, out: np.ndarray) -> Iterator[int]:
    """Find the cycles of two edges or more, and yield how many steps they have. Each adds 1 to its root's number.

    If `out` has room, it gets a column of a number, a step and an index for each step, and a yield empties it.
    """
    size = len(rows.keys)
    hops, first = np.full((2, size), FAR, np.int32), np.full((2, size), NONE)
    entries = np.empty((3 * len(rows.ends), 3), np.int64)  # only the pages that a root needs are ever touched
    ways = Ways(hops, first, np.empty_like(first), np.empty_like(hops), entries)
    path, arcs, cursor = np.empty(length, np.int32), np.empty(length, np.int64), np.empty(length, np.int64)
    # The root may lie anywhere on the walk, so time may start over once. These are its earliest before that and after.
    rising, restarted = np.full(length + 1, -np.inf), np.full(length + 1, np.inf if len(rows.times) else -np.inf)
    is_on_path, steps = np.zeros(size, np.bool_), 0
    for root in roots:
        reached = find_ways(rows, root, length, ways)
        depth, path[0], cursor[0] = 0, root, first[BEHIND, root]
        while depth >= 0:
            entry = cursor[depth]
            if entry == NONE or depth + 1 + hops[BEHIND, entries[entry, 0]] > length:
                is_on_path[path[depth]] = False
                depth -= 1
                continue
            v, arcs[depth], cursor[depth] = entries[entry, 0], entries[entry, 1], entries[entry, 2]
            if v != root:
                if len(rows.times):
                    rising[depth + 1] = time_after(rows, arcs[depth], rising[depth])
                    since = -np.inf if rising[depth] < np.inf else restarted[depth]
                    restarted[depth + 1] = time_after(rows, arcs[depth], since)
                if not is_on_path[v] and restarted[depth + 1] < np.inf:
                    depth += 1
                    path[depth], cursor[depth], is_on_path[v] = v, first[BEHIND, v], True
                continue
            edges = depth + 1
            start = listed_from(rows, path[:edges], arcs)
            if start == NONE:
                continue
            for step in range(edges if out.shape[1] else 0):
                index = index_at(rows, path, (start + step) % edges)
                out[0, steps + step], out[1, steps + step], out[2, steps + step] = numbers[root], step, index
            numbers[root] += 1
            steps += edges
            if 0 < out.shape[1] < steps + length:
                yield steps
                steps = 0
        for side in (AHEAD, BEHIND):
            for v in ways.reached[side, : reached[side]]:
                hops[side, v], first[side, v] = FAR, NONE
    yield steps
