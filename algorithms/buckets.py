"""A bucket queue for shortest paths, and the search that empties it up to a limit.

A window of equally wide buckets holds the near entries, as chains of small blocks in one pool.
Entries beyond the window wait in a binary heap, so no spread of weights makes the search slow. An entry is never
removed early: it is dropped when its turn comes and its vertex has come nearer since.
"""

from typing import Any, NamedTuple

import numpy as np

import grape

from .unsigned import u32

BUCKETS = 1024
BLOCK = 32  # entries; a chain of single ones took a cache miss for each
# Entries of `Queue.counts` and `Queue.bounds`
CURSOR, FREE, NEAR, FAR, TOUCHED, WORK, LATE_WORK = range(7)
BASE, WIDTH, NEAREST = range(3)


class Queue(NamedTuple):
    counts: np.ndarray
    bounds: np.ndarray
    ends: np.ndarray  # where each bucket's newest block is filled to, or 0
    links: np.ndarray  # for a block in use, the end of the one before it; for a free one, the next
    keys: np.ndarray  # rows: the pool, the heap, and the bucket being searched
    vertices: np.ndarray  # the same rows, then the outer vertices that came nearer

    def __reduce__(self) -> tuple[Any, ...]:
        """A checkpoint keeps the entries, and not the room around them."""
        return requeued, (self.bounds[BASE], self.bounds[WIDTH], *entries(self))


POOL, HEAP, BATCH, OUTER = range(4)
RESERVE = (BUCKETS + 1) * BLOCK  # of the pool: each bucket may have a block that is nearly empty, and block 0 is unused


def new_queue(width: float) -> Queue:
    counts, bounds = np.zeros(7, np.int64), np.array([0, width, np.inf])
    ends, links = np.zeros(BUCKETS, np.int32), np.zeros(1, np.int32)
    return grown(Queue(counts, bounds, ends, links, np.empty((3, BLOCK)), np.empty((4, BLOCK), np.int32)), 2 * RESERVE)


def requeued(base: float, width: float, keys: np.ndarray, vertices: np.ndarray) -> Queue:
    queue = grown(new_queue(width), len(keys))
    queue.bounds[BASE] = base
    push_all(queue, keys, vertices)
    return queue


def room(queue: Queue) -> int:
    return int(queue.keys.shape[1]) - RESERVE


def grown(queue: Queue, extra: int) -> Queue:
    counts, old, blocks = queue.counts, len(queue.links), len(queue.links) + extra // BLOCK + 1
    keys, vertices = np.empty((3, blocks * BLOCK)), np.empty((4, blocks * BLOCK), np.int32)
    for row, used in ((POOL, old * BLOCK), (HEAP, counts[FAR])):
        keys[row, :used], vertices[row, :used] = queue.keys[row, :used], queue.vertices[row, :used]
    vertices[OUTER, : counts[TOUCHED]] = queue.vertices[OUTER, : counts[TOUCHED]]
    links = np.concatenate((queue.links, np.arange(old + 1, blocks + 1, dtype=np.int32)))
    links[-1], counts[FREE] = counts[FREE], old
    return queue._replace(links=links, keys=keys, vertices=vertices)


@grape.kernel(forceinline=True)
def push(queue: Queue, key: float, vertex: int) -> None:
    counts, bounds, ends, links, keys, vertices = queue
    place = (key - bounds[BASE]) / bounds[WIDTH]
    if place < BUCKETS:
        bucket = u32(max(place, 0.0))
        end = ends[bucket]
        if end % BLOCK == 0:
            block = counts[FREE]
            counts[FREE], links[block], end = links[block], end, block * BLOCK
        keys[POOL, u32(end)], vertices[POOL, u32(end)], ends[bucket] = key, vertex, end + 1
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
def push_all(queue: Queue, keys: np.ndarray, vertices: np.ndarray) -> None:
    for key, vertex in zip(keys, vertices):
        push(queue, key, vertex)


@grape.kernel
def entries(queue: Queue) -> tuple[np.ndarray, np.ndarray]:
    """Keys and vertices, in an order in which pushing them makes the same queue."""
    at, far = queue.counts[NEAR], queue.counts[FAR]
    keys, vertices = np.empty(at + far), np.empty(at + far, np.int32)
    for entry in range(far):
        keys[at + entry], vertices[at + entry] = queue.keys[HEAP, entry], queue.vertices[HEAP, entry]
    for end in queue.ends:
        while end:
            end, at = end - 1, at - 1
            keys[at], vertices[at] = queue.keys[POOL, end], queue.vertices[POOL, end]
            end = end if end % BLOCK else queue.links[end // BLOCK]
    return keys, vertices


@grape.kernel
def move_window(queue: Queue) -> None:
    """Start the empty window at the heap's least key, and fill it from the heap."""
    counts, bounds, _, _, keys, vertices = queue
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


@grape.kernel(error_model="numpy", allocates=False)
def search(
    g: grape.Fragment, distance: np.ndarray, queue: Queue, seeds: np.ndarray, late: float, limit: float, budget: int
) -> int:
    """Add the seeds, then search the buckets that start before `limit`, until `budget` edges have been scanned.

    Gives 0, or how many more entries the queue must have room for before the search can go on.
    """
    counts, bounds, ends, links, keys, vertices = queue
    offsets = g.offsets
    for u in seeds:
        push(queue, distance[u], u)
    while counts[NEAR] or counts[FAR]:
        if not counts[NEAR] and keys[HEAP, 0] <= limit:
            move_window(queue)
        while counts[NEAR] and not ends[counts[CURSOR]]:
            counts[CURSOR] += 1
        start = bounds[BASE] + counts[CURSOR] * bounds[WIDTH] if counts[NEAR] else keys[HEAP, 0]
        if start > limit or counts[WORK] > budget:
            bounds[NEAREST] = min(bounds[NEAREST], start)
            break
        end, ends[counts[CURSOR]], count = ends[counts[CURSOR]], 0, 0
        while end:
            block = (end - 1) // BLOCK
            for entry in range(block * BLOCK, end):
                key, u = keys[POOL, u32(entry)], vertices[POOL, u32(entry)]
                keys[BATCH, u32(count)], vertices[BATCH, u32(count)] = key, u
                count += key == distance[u32(u)]
            counts[NEAR] -= end - block * BLOCK
            end, links[block], counts[FREE] = links[block], counts[FREE], block
        for i in range(count):
            grape.prefetch(offsets, vertices[BATCH, min(i + 8, count - 1)])
            soon = u32(vertices[BATCH, min(i + 4, count - 1)])
            grape.prefetch(g.neighbors(soon), 0)
            grape.prefetch(g.weights(soon), 0)
            reached, u = keys[BATCH, i], u32(vertices[BATCH, i])
            neighbors = g.neighbors(u)
            needed = counts[NEAR] + counts[FAR] + counts[TOUCHED] + count + len(neighbors)
            if needed > keys.shape[1] - RESERVE:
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
