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
