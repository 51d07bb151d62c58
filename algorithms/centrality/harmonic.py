"""Harmonic centrality as NetworkX defines it: the sum of 1 / distance from every other vertex to this one.

A vertex that cannot reach it adds nothing, and nor does one at distance zero. The searches are those of `closeness`.
From a sample of sources, the sum is scaled up to all vertices, which makes it an unbiased estimate.
"""

import numpy as np

import grape

from .closeness import Closeness


class Harmonic(Closeness, version=2):
    """The sum of the inverse distances to each vertex, exact or sampled.

    >>> grape.run("harmonic", nx.path_graph(3)).to_dict()
    {0: 1.5, 1: 2.0, 2: 1.5}
    """

    _inverts = True

    def table(self, g: grape.Fragment) -> dict[str, np.ndarray]:
        return {"harmonic": self._sums[: g.inner, 1] * ((g.vertices - 1) / self.other_sources(g))}
