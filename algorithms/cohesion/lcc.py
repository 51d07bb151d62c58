"""The local clustering coefficient, as LDBC Graphalytics defines it.

For a vertex with d distinct in- and out-neighbours, it is the number of arcs among them over d(d - 1).
Each triangle is found as in `triangles`, at its cost, and gives each corner the arcs of the opposite side.
"""

import numpy as np

import grape

from .orientation import Oriented, UpwardLists
from .triangles import Triangles


@grape.kernel(boundscheck=False)
def close_directed_wedges(edges: Oriented, middles: np.ndarray, lists: UpwardLists, tally: np.ndarray) -> None:
    starts, up, mutual, down_starts, down = edges
    list_starts, items, list_mutual = lists
    arcs = np.zeros(len(tally) + 1, np.uint8)  # between the middle and each vertex
    for i, v in enumerate(middles):
        for at in range(list_starts[i], list_starts[i + 1]):
            arcs[items[at]] = 1 + list_mutual[at]
        for edge in range(down_starts[v], down_starts[v + 1]):
            u = down[edge, 0]
            to_middle = starts[u] + down[edge, 1]
            for at in range(starts[u], to_middle):
                w = np.uint32(up[at])
                if arcs[w]:
                    tally[u] += arcs[w]
                    tally[v] += 1 + mutual[at]
                    tally[w] += 1 + mutual[to_middle]
        for at in range(list_starts[i], list_starts[i + 1]):
            arcs[items[at]] = 0


@grape.kernel(boundscheck=False)
def coefficients(g: grape.Fragment, count: np.ndarray, out: np.ndarray) -> None:
    """`count` has the arcs among each vertex's neighbours or, without direction, the edges."""
    last_source = np.full(g.size if g.directed else 0, -1, np.int32)  # the latest vertex that had an arc to each
    for u in range(g.inner):
        if not count[u]:
            continue
        d = 0
        for v in g.neighbors(u):
            d += v != u
        if g.directed:
            for v in g.neighbors(u):
                last_source[v] = u
            for v in g.in_neighbors(u):
                d += last_source[v] != u
        out[u] = (1 if g.directed else 2) * count[u] / (d * (d - 1))


class Lcc(Triangles, version=3):
    """Each vertex's local clustering coefficient."""

    def close(self, g: grape.Fragment, middles: np.ndarray, lists: UpwardLists) -> None:
        if g.directed:
            close_directed_wedges(self._edges, middles, lists, self._tally)
        else:
            super().close(g, middles, lists)

    def assemble(self, partials: list[int]) -> None:
        return None

    def table(self, g: grape.Fragment) -> dict[str, np.ndarray]:
        clustering = np.zeros(g.inner)
        coefficients(g, self._count, clustering)
        return {"clustering": clustering}
