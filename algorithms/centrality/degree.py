"""Each vertex's edges, counted and weighed as NetworkX does: a loop counts twice.

Repeats of an edge are one edge with their total weight, or with `--repeats keep` an edge each. An owner has all the
edges of its vertices, so it is one pass and no exchange. After a batch of updates, the ends of the edited edges are
counted again. Adding the differences would be quicker at a hub, but would leave other roundings than a fresh run has.
"""

import numpy as np

import grape

from ..weights import total_of

OUT, IN, BOTH = range(3)  # the rows of a tally


@grape.kernel(boundscheck=False, allocates=False)
def count(g: grape.Fragment, vertices: np.ndarray, degree: np.ndarray, strength: np.ndarray) -> None:
    """Without direction a loop is on its vertex's list once, and its second end is tallied as an in-edge."""
    for u in vertices:
        degree[OUT, u], strength[OUT, u] = len(g.neighbors(u)), total_of(g.weights(u))
        if g.directed:
            degree[IN, u], strength[IN, u] = len(g.in_neighbors(u)), total_of(g.in_weights(u))
        else:
            degree[IN, u], strength[IN, u] = 0, 0.0
            for v, weight in zip(g.neighbors(u), g.weights(u)):
                if v == u:
                    degree[IN, u] += 1
                    strength[IN, u] += weight
        degree[BOTH, u], strength[BOTH, u] = degree[OUT, u] + degree[IN, u], strength[OUT, u] + strength[IN, u]


class Degree(grape.Algorithm, edges="both", weights="narrow", repeats="sum", multigraph=True, bounded=True, version=1):
    """How many edges each vertex has, and their total weight.

    >>> grape.run("degree", nx.Graph([(1, 2, {"weight": 5}), (2, 3, {"weight": 2})])).to_dict()[2]
    {'degree': 2, 'strength': 7.0}
    """

    def peval(self, g: grape.Fragment) -> None:
        self._degree, self._strength = np.zeros((3, g.size), np.int64), np.zeros((3, g.size))
        count(g, np.arange(g.inner, dtype=np.int32), self._degree, self._strength)

    def repairer(self) -> type[grape.Repair]:
        return DegreeRepair

    def table(self, g: grape.Fragment) -> dict[str, np.ndarray]:
        columns = {"degree": self._degree[BOTH], "strength": self._strength[BOTH]}
        if g.directed:
            columns |= {"in_degree": self._degree[IN], "out_degree": self._degree[OUT]}
            columns |= {"in_strength": self._strength[IN], "out_strength": self._strength[OUT]}
        return columns


class DegreeRepair(grape.Repair, Degree):
    def take_over(self, g: grape.Fragment, table: dict[str, np.ndarray], variables: dict[str, np.ndarray]) -> None:
        self.peval(g)

    def repair(self, g: grape.Fragment, edits: grape.Edits) -> None:
        ends = np.unique(np.concatenate([*edits.removed[:2], *edits.added[:2]]))
        self._edited = ends[ends < g.inner]
        count(g, self._edited, self._degree, self._strength)

    def altered(self, g: grape.Fragment) -> np.ndarray:
        return self._edited
