"""Triangles, exactly, by the join of edges with wedges in "Mapreduce With Parallelizable Reduce".

Each edge (x, z) and each wedge x - v - z sends a message to the key (x, z). A key that got both has as
many triangles as wedges. Only wedges whose centre has the lowest degree of the three are made, so each
triangle counts once and a hub makes few. A pass takes the keys whose x falls in one residue class,
which bounds the memory.
"""

from collections.abc import Iterator

import numpy as np

import grape

PASS_MESSAGES = 1 << 21  # what one rank maps in a pass
EDGE = 1 << 40  # an edge's message, above any count of wedges


@grape.kernel
def join_keys(
    standing: np.ndarray, offsets: np.ndarray, neighbors: np.ndarray, turn: int, turns: int, keys: np.ndarray
) -> tuple[int, int]:
    """Fill `keys`, if it has room, with the wedges and then the edges. Gives how many wedges, and how many in all."""
    count = wedges = 0
    for is_edge in range(2):
        wedges = count
        for v in range(len(standing)):
            for at in range(offsets[v] - is_edge, offsets[v] if is_edge else offsets[v + 1]):
                x = np.int64(standing[v] if is_edge else neighbors[at])
                if x % turns == turn:
                    for later in range(at + 1, offsets[v + 1] if len(keys) else 0):
                        keys[count + later - at - 1] = x << 32 | neighbors[later]
                    count += offsets[v + 1] - at - 1
    return wedges, count


class WedgeTriangles(grape.Reducer, batched=True, keyed=True, summed=True, neighbors=True, weights="ignored"):
    """The number of triangles, by a join of edges with wedges. `triangles` is much faster."""

    over = "vertices"
    merge = grape.SUM

    def passes(self, vertices: grape.Vertices) -> float:
        lengths = np.diff(vertices.upward[1])
        return float((lengths * (lengths + 1) // 2).sum() / PASS_MESSAGES)

    def map(self, vertices: grape.Vertices, turn: int = 0, turns: int = 1) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        wedges, count = join_keys(*vertices.upward, turn, turns, np.empty(0, np.int64))
        keys, messages = np.empty(count, np.int64), np.ones(count, np.int64)
        join_keys(*vertices.upward, turn, turns, keys)
        messages[wedges:] = EDGE
        yield keys, messages

    def finish(self, messages: np.ndarray) -> np.ndarray:
        return np.where(messages >= EDGE, messages - EDGE, 0)
