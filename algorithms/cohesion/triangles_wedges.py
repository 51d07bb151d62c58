"""Triangles, exactly, by the join of edges with wedges in "Mapreduce With Parallelizable Reduce".

Each edge (x, z) and each wedge x - v - z sends a message to the key (x, z). A key that got both has as
many triangles as wedges. Only wedges whose centre has the lowest degree of the three are made, so each
triangle counts once and a hub makes few. A pass takes the keys whose x falls in one residue class,
which bounds the memory. With m edges there are at most m ** 1.5 messages.
"""

from collections.abc import Iterator

import numpy as np

import grape

PASS_MESSAGES = 1 << 21  # what one rank maps in a pass
EDGE = 1 << 40  # an edge's message, above any count of wedges
END_BITS = 32  # for each end in a key


@grape.kernel(boundscheck=False)
def wedge_keys(offsets: np.ndarray, upward: np.ndarray, turn: int, turns: int) -> np.ndarray:
    """The keys of this pass for the pairs of each vertex's upward neighbours."""
    count = 0
    for v in range(len(offsets) - 1):
        for at in range(offsets[v], offsets[v + 1]):
            if upward[at] % turns == turn:
                count += offsets[v + 1] - at - 1
    keys, count = np.empty(count, np.int64), 0
    for v in range(len(offsets) - 1):
        for at in range(offsets[v], offsets[v + 1]):
            if upward[at] % turns == turn:
                for later in range(at + 1, offsets[v + 1]):
                    keys[count] = np.int64(upward[at]) << END_BITS | upward[later]
                    count += 1
    return keys


def edge_keys(vertices: np.ndarray, offsets: np.ndarray, upward: np.ndarray, turn: int, turns: int) -> np.ndarray:
    """The keys of this pass for each vertex's upward edges."""
    is_due, lengths = vertices % turns == turn, np.diff(offsets)
    lower_ends = np.repeat(vertices[is_due].astype(np.int64), lengths[is_due])
    return lower_ends << END_BITS | upward[offsets[0] : offsets[-1]][np.repeat(is_due, lengths)]


class WedgeTriangles(grape.Reducer, batched=True, keyed=True, summed=True, neighbors=True, weights="ignored"):
    """The number of triangles, by a join of edges with wedges. `triangles` is much faster."""

    over = "vertices"
    merge = grape.SUM

    def validate(self, graph: grape.Facts) -> None:
        if graph.vertices > 1 << END_BITS:
            raise grape.GrapeError(f"triangles-wedges takes up to 2^{END_BITS} vertices. Use triangles")

    def passes(self, vertices: grape.Vertices) -> float:
        lengths = np.diff(vertices.upward[1])
        return float((lengths * (lengths + 1) // 2).sum() / PASS_MESSAGES)

    def map(self, vertices: grape.Vertices, turn: int = 0, turns: int = 1) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        by_degree, offsets, upward = vertices.upward
        wedges, edges = wedge_keys(offsets, upward, turn, turns), edge_keys(by_degree, offsets, upward, turn, turns)
        yield np.concatenate((wedges, edges)), np.repeat([1, EDGE], [len(wedges), len(edges)])

    def finish(self, messages: np.ndarray) -> np.ndarray:
        return np.where(messages >= EDGE, messages - EDGE, 0)
