"""Dijkstra's search on the engine's queue, for plugins that search often: it costs what it reaches.

It goes no further than a limit. Once each target has some distance, the limit falls to the greatest of those.
"""

import numpy as np

import grape

from ..unsigned import u32

POPS_BETWEEN_LOOKS = 64  # at the targets, and eight more for each of them


@grape.kernel(boundscheck=False, allocates=False)
def farthest(distance: np.ndarray, targets: np.ndarray) -> float:
    most = 0.0
    for target in targets:
        most = max(most, distance[u32(target)])
    return most


@grape.kernel(boundscheck=False, allocates=False)
def shorten(
    g: grape.Fragment, distance: np.ndarray, seeds: np.ndarray, queue: grape.Waiting, reached: grape.Frontier,
    limit: float, targets: np.ndarray,
) -> bool:  # fmt: skip
    """Says whether any vertex was due. `targets` has all of the search's, as inner vertices, or else none."""
    queue.push_all(seeds)
    pops, next_look = 0, 1 if len(targets) else -1
    while queue:
        u = queue.pop()
        reached.add(u)
        here = distance[u32(u)]
        for v, weight in zip(g.neighbors(u), g.weights(u)):
            if here + weight < distance[v] and here + weight <= limit:
                distance[v] = here + weight
                queue.push(v)
        pops += 1
        if pops == next_look:
            limit = min(limit, farthest(distance, targets))
            next_look += POPS_BETWEEN_LOOKS + 8 * len(targets)
    return pops > 0


def inner_vertices(g: grape.Fragment, ids: list[grape.Vertex]) -> np.ndarray:
    """Those of the vertices that this fragment owns, each once."""
    found = np.unique(np.concatenate([g.find(vertex) for vertex in ids]))
    return found[found < g.inner]


class TowardsTargets(grape.Algorithm):
    """The fragments tell each other how far their targets are, if no single one has them all."""

    _located = grape.Aggregate(np.int64)  # how many targets `_farthest` speaks for
    _farthest = grape.Aggregate(np.float64, merge=grape.MAX)

    def search_towards(
        self, g: grape.Fragment, distance: np.ndarray, seeds: np.ndarray, queue: grape.Waiting,
        reached: grape.Frontier, limit: float, targets: np.ndarray, count: int,
    ) -> None:  # fmt: skip
        """One superstep. `targets` has the inner ones, of `count` in all."""
        if self._located.value == count:
            limit = min(limit, self._farthest.value)
        has_all = len(targets) == count
        has_worked = shorten(g, distance, seeds, queue, reached, limit, targets if has_all else targets[:0])
        if g.fragments > 1:
            self._located.add(len(targets))
            self._farthest.add(float(distance[targets].max(initial=0)))
            if has_worked:
                g.again()
