"""Hubs and authorities as NetworkX defines them: the adjacency matrix's first singular vectors, each with a sum of 1.

An iteration takes two supersteps. A vertex's authority becomes the sum of the hub scores that point at it, and then
its hub score becomes the sum of the authorities that it points at. That is power iteration on a symmetric matrix with
no negative eigenvalue, so it converges on every graph. Where the largest eigenvalue is repeated, as in an undirected
bipartite graph, the answer is the one that equal hub scores lead to.
"""

import numpy as np

import grape

from .power_iteration import Normalised, has_edges


class Hits(Normalised, needs_direction=True, version=1):
    """Good hubs point at good authorities, and good authorities are pointed at by good hubs.

    >>> grape.run("hits", nx.DiGraph([("a", "b"), ("a", "c")])).to_dict()["b"]
    {'hub': 0.0, 'authority': 0.5}
    """

    supersteps_per_iteration = 2

    def peval(self, g: grape.Fragment) -> None:
        super().peval(g)
        self._hub, self._authority = self._score, np.ones(g.inner)
        self._authority_total = float(g.vertices)

    def step(self, g: grape.Fragment) -> float:
        if not has_edges(g, self.weighted):
            return 0.0  # the scores stay equal
        if g.superstep % 2 == 1:
            self._score = self._authority
            return self.multiply(g)
        self._score, self._authority_total = self._hub, self.total()
        return self.multiply(g, backwards=True)

    def finish(self, g: grape.Fragment) -> None:
        self._hub /= self.total()
        self._authority /= self._authority_total

    def table(self, g: grape.Fragment) -> dict[str, np.ndarray]:
        return {"hub": self._hub, "authority": self._authority}
