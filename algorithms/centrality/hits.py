"""Hubs and authorities as NetworkX defines them: the adjacency matrix's first singular vectors, each with a sum of 1.

An iteration takes two supersteps. A vertex's authority becomes the sum of the hub scores that point at it, and then
its hub score becomes the sum of the authorities that it points at. That is power iteration on a symmetric matrix with
no negative eigenvalue, so it converges on every graph. Where the largest eigenvalue is repeated, as in an undirected
bipartite graph, the answer is the one that equal hub scores lead to. Each superstep is a pass over the edges.
"""

import numpy as np

import grape

from .power_iteration import Normalised, has_edges


class Hits(Normalised, needs_direction=True, version=2):
    """Good hubs point at good authorities, and good authorities are pointed at by good hubs.

    >>> grape.run("hits", nx.DiGraph([("a", "b"), ("a", "c")])).to_dict()["b"]
    {'hub': 0.0, 'authority': 0.5}
    """

    def peval(self, g: grape.Fragment) -> None:
        super().peval(g)
        self._hub, self._authority = self._score, np.ones(g.inner)
        self._authority_total = float(g.vertices)

    def iterations_done(self, g: grape.Fragment) -> int:
        return g.superstep // 2

    def step(self, g: grape.Fragment) -> float:
        g.then(self._score_hubs)
        self._score = self._authority
        return self.multiply(g) if has_edges(g, self.weighted) else 0.0  # without any, the scores stay equal

    def _score_hubs(self, g: grape.Fragment) -> None:
        self._score, self._authority_total = self._hub, self.total()
        self._moved.add(self.multiply(g, backwards=True) if has_edges(g, self.weighted) else 0.0)
        self.publish(g)

    def finish(self, g: grape.Fragment) -> None:
        self._hub /= self.total()
        self._authority /= self._authority_total

    def table(self, g: grape.Fragment) -> dict[str, np.ndarray]:
        return {"hub": self._hub, "authority": self._authority}
