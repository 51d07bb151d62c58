"""A bucket queue for shortest paths, and the search that empties it up to a limit.

A window of equally wide buckets holds the near entries, as linked lists in one pool. Entries beyond
the window wait in a binary heap, so no spread of weights makes the search slow. An entry is never
removed early: it is dropped when its turn comes and its vertex has come nearer since.
"""

from typing import NamedTuple

import numpy as np

import grape

BUCKETS = 1024
# Entries of `Queue.counts` and `Queue.bounds`
CURSOR, FREE, NEAR, FAR, TOUCHED, WORK, LATE_WORK = range(7)
BASE, WIDTH, NEAREST = range(3)
u32 = np.uint32  # an unsigned index needs no check for wrapping around


class Queue(NamedTuple):
    counts: np.ndarray
    bounds: np.ndarray
    heads: np.ndarray  # each bucket's first entry, or -1
    keys: np.ndarray  # rows: the pool, the heap, and the bucket being searched
    vertices: np.ndarray  # the same rows, then the pool's links, then the outer vertices that came nearer


POOL, HEAP, BATCH, LINKS, OUTER = range(5)


def new_queue(width: float) -> Queue:
    counts, bounds = np.array([0, -1, 0, 0, 0, 0, 0]), np.array([0, width, np.inf])
    return grown(
        Queue(counts, bounds, np.full(BUCKETS, -1, np.int32), np.empty((3, 0)), np.empty((5, 0), np.int32)), 4096
    )


def grown(queue: Queue, extra: int) -> Queue:
    old = queue.keys.shape[1]
    keys, vertices = np.empty((3, old + extra)), np.empty((5, old + extra), np.int32)
    for row, used in ((POOL, old), (HEAP, queue.counts[FAR])):
        keys[row, :used], vertices[row, :used] = queue.keys[row, :used], queue.vertices[row, :used]
    vertices[OUTER, : queue.counts[TOUCHED]] = queue.vertices[OUTER, : queue.counts[TOUCHED]]
    vertices[LINKS, :old], vertices[LINKS, old:] = queue.vertices[LINKS, :old], np.arange(old + 1, old + extra + 1)
    vertices[LINKS, -1], queue.counts[FREE] = queue.counts[FREE], old
    return queue._replace(keys=keys, vertices=vertices)


@grape.kernel(forceinline=True)
def push(queue: Queue, key: float, vertex: int) -> None:
    counts, bounds, heads, keys, vertices = queue
    place = (key - bounds[BASE]) / bounds[WIDTH]
    if place < BUCKETS:
        bucket, entry = u32(max(place, 0.0)), u32(counts[FREE])
        counts[FREE] = vertices[LINKS, entry]
        keys[POOL, entry], vertices[POOL, entry], vertices[LINKS, entry] = key, vertex, heads[bucket]
        heads[bucket] = entry
        counts[CURSOR] = min(counts[CURSOR], bucket)
        counts[NEAR] += 1
    else:
        at = counts[FAR]
        counts[FAR] += 1
        while at and keys[HEAP, (at - 1) // 2] > key:
            keys[HEAP, at], vertices[HEAP, at] = keys[HEAP, (at - 1) // 2], vertices[HEAP, (at - 1) // 2]
            at = (at - 1) // 2
        keys[HEAP, at], vertices[HEAP, at] = key, vertex


@grape.kernel
def move_window(queue: Queue) -> None:
    """Start the empty window at the heap's least key, and fill it from the heap."""
    counts, bounds, _, keys, vertices = queue
    bounds[BASE] = keys[HEAP, 0]
    while counts[FAR] and (keys[HEAP, 0] - bounds[BASE]) / bounds[WIDTH] < BUCKETS:
        push(queue, keys[HEAP, 0], vertices[HEAP, 0])
        counts[FAR] -= 1
        last, at = counts[FAR], 0
        while 2 * at + 1 < last:
            child = 2 * at + 1
            child += child + 1 < last and keys[HEAP, child + 1] < keys[HEAP, child]
            if keys[HEAP, child] >= keys[HEAP, last]:
                break
            keys[HEAP, at], vertices[HEAP, at] = keys[HEAP, child], vertices[HEAP, child]
            at = child
        keys[HEAP, at], vertices[HEAP, at] = keys[HEAP, last], vertices[HEAP, last]


@grape.kernel(error_model="numpy", _nrt=False)
def search(
    g: grape.Fragment, distance: np.ndarray, queue: Queue, seeds: np.ndarray, late: float, limit: float, budget: int
) -> int:
    """Add the seeds, then search the buckets that start before `limit`, until `budget` edges have been scanned.

    Gives 0, or how many more entries the queue must have room for before the search can go on.
    """
    counts, bounds, heads, keys, vertices = queue
    offsets, room = g.offsets, keys.shape[1]
    for u in seeds:
        push(queue, distance[u], u)
    while counts[NEAR] or counts[FAR]:
        if not counts[NEAR] and keys[HEAP, 0] <= limit:
            move_window(queue)
        while counts[NEAR] and heads[counts[CURSOR]] < 0:
            counts[CURSOR] += 1
        start = bounds[BASE] + counts[CURSOR] * bounds[WIDTH] if counts[NEAR] else keys[HEAP, 0]
        if start > limit or counts[WORK] > budget:
            bounds[NEAREST] = min(bounds[NEAREST], start)
            break
        entry, heads[counts[CURSOR]], count = heads[counts[CURSOR]], -1, 0
        while entry >= 0:
            key, u, following = keys[POOL, u32(entry)], vertices[POOL, u32(entry)], vertices[LINKS, u32(entry)]
            grape.prefetch(offsets, u)
            keys[BATCH, u32(count)], vertices[BATCH, u32(count)] = key, u
            count += key == distance[u32(u)]
            vertices[LINKS, u32(entry)], counts[FREE] = counts[FREE], entry
            counts[NEAR] -= 1
            entry = following
        for i in range(count):
            soon = u32(vertices[BATCH, min(i + 4, count - 1)])
            grape.prefetch(g.neighbors(soon), 0)
            grape.prefetch(g.weights(soon), 0)
            reached, u = keys[BATCH, i], u32(vertices[BATCH, i])
            neighbors = g.neighbors(u)
            needed = counts[NEAR] + counts[FAR] + counts[TOUCHED] + count + len(neighbors)
            if needed > room:
                for j in range(i, count):
                    push(queue, keys[BATCH, j], vertices[BATCH, j])
                return int(needed)
            counts[WORK] += len(neighbors)
            counts[LATE_WORK] += len(neighbors) * (reached < late)
            for v, weight in zip(neighbors, g.weights(u)):
                through = reached + weight
                if through < distance[v]:
                    distance[v] = through
                    if v < g.inner:
                        push(queue, through, v)
                    else:
                        vertices[OUTER, u32(counts[TOUCHED])] = v
                        counts[TOUCHED] += 1
                        bounds[NEAREST] = min(bounds[NEAREST], through)
    return 0
