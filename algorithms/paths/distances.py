"""The distance of each pair of a source and a target that it reaches. Weights must not be negative.

It is Dijkstra's search from each source, which ends at the cutoff or at the farthest target. So a source costs the
edges within that distance. For only the nearest of the sources, `sssp --sources` takes one search in all.
"""

import numpy as np

import grape

from ..arcs import NO_VERTICES, inner_vertices
from .bounded_search import shorten


class Distances(
    grape.Search, repeats="min", multigraph=True, weights="narrow", negative_weights=False, bounded=True, version=1
):
    """A table of the distances from many sources to many targets.

    >>> grape.run("distances", nx.path_graph(4), sources=[0, 1], targets=[2, 3], cutoff=2).to_dict()
    {(0, 2): 2.0, (1, 2): 1.0, (1, 3): 2.0}
    """

    targets: list[grape.Vertex] | None = grape.parameter(
        None, "give the distances to these vertices; default: all", low=1
    )
    cutoff: float | None = grape.parameter(None, "leave out the pairs that are further apart", low=0)

    _distance = grape.Variable(np.float64, np.inf, grape.MIN, one_way=True)
    _queue = grape.Queue(_distance)
    _located = grape.Aggregate(np.int64)  # how many targets `_farthest` speaks for
    _farthest = grape.Aggregate(np.float64, merge=grape.MAX)

    def prepare(self, g: grape.Fragment) -> None:
        self._limit = np.inf if self.cutoff is None else self.cutoff
        if self.targets:
            self._targets, self._count = inner_vertices(g, self.targets), len(set(self.targets))
            self._is_target = np.zeros(g.inner, np.bool_)
            self._is_target[self._targets] = True

    def peval(self, g: grape.Fragment) -> None:
        self._distance[self.seeds] = 0
        self.inceval(g, self.seeds)

    def inceval(self, g: grape.Fragment, changed: np.ndarray) -> None:
        """The fragments tell each other how far their targets are, as no single one need have them all."""
        limit, targets = self._limit, NO_VERTICES
        if self.targets and self._located.value == self._count:
            limit = min(limit, self._farthest.value)
        if self.targets and len(self._targets) == self._count:
            targets = self._targets
        has_worked = shorten(g, self._distance, changed, self._queue, self.reached, limit, targets)
        if self.targets and g.fragments > 1:
            self._located.add(len(self._targets))
            self._farthest.add(float(self._distance[self._targets].max(initial=0)))
            if has_worked:
                g.again()

    def finish(self, g: grape.Fragment) -> dict[str, np.ndarray]:
        found = self.reached.vertices()
        if self.targets and len(self._targets) < len(found):
            found = self._targets[self._distance[self._targets] < np.inf]
        elif self.targets:
            found = found[self._is_target[found]]
        return {"target": g.index[found], "distance": self._distance[found]}
