"""Katz centrality as NetworkX defines it: the walks that end at a vertex, each counting alpha ** length, of length 1.

Iteration k adds the walks of k edges, in one pass over the edges: score = 1 + alpha * (the in-neighbours' scores). The
number of walks grows by the adjacency matrix's largest eigenvalue with each edge, so the sum converges just when alpha
is below 1 over that eigenvalue. Otherwise the run ends with an estimate of the largest alpha that would do.
"""

import math

import numpy as np

import grape

from .adjacency_product import multiply
from .power_iteration import Normalised

LARGEST_TOTAL = 1e300
ITERATIONS_TO_ESTIMATE = 30  # growth is plain to see sooner, but its rate is not yet a useful guide to alpha


class Katz(Normalised, version=1):
    """The walks that end at each vertex, the longer ones counting less.

    >>> scores = grape.run("katz", nx.DiGraph([(1, 2), (2, 3)]), alpha=0.5).to_dict()
    >>> [round(scores[v] / scores[1], 4) for v in (1, 2, 3)]
    [1.0, 1.5, 1.75]
    """

    alpha: float = grape.parameter(0.1, "what each edge of a walk multiplies its count by", low=0)

    def peval(self, g: grape.Fragment) -> None:
        self._score = np.ones(g.inner)
        self._half_scale = math.sqrt(self.alpha)  # alpha is applied half before a product, and half after
        self._added = [float(g.vertices)]  # what the last three iterations added to the total
        self.publish(g)

    def inceval(self, g: grape.Fragment, changed: np.ndarray) -> None:
        iterations = self.iterations_done(g)
        if iterations > 0 and math.isfinite(self._moved.value):
            self._added = [*self._added[-2:], self._moved.value]
        if not self.total() < LARGEST_TOTAL or self._must_diverge(g, iterations):
            raise grape.NoConvergence(f"the scores grow without end at --alpha {self.alpha:g}. {self.advice()}")
        super().inceval(g, changed)

    def step(self, g: grape.Fragment) -> float:
        return multiply(g, self._share, self._score, 0.0, 1.0, self._half_scale, self.weighted)

    def publish(self, g: grape.Fragment) -> None:
        with np.errstate(over="ignore"):  # inceval reports it
            super().publish(g)

    def advice(self) -> str:
        if len(self._added) == 1:
            return "Lower --alpha"
        return (
            f"Each further edge multiplies the weight of the walks by about {self._growth():.4g}. "
            f"Pass an --alpha well below {self.alpha / self._growth():.3g}"
        )

    def table(self, g: grape.Fragment) -> dict[str, np.ndarray]:
        return {"katz": self.unit_scores()}

    def _growth(self) -> float:
        """An estimate of alpha times the largest eigenvalue, over two iterations since a bipartite graph alternates."""
        return math.exp((math.log(self._added[-1]) - math.log(self._added[0])) / (len(self._added) - 1))

    def _must_diverge(self, g: grape.Fragment, iterations: int) -> bool:
        """Without direction, the estimate after an even number of iterations is a lower bound.

        With direction, walks may multiply for a long time and then die out, so only an overflow ends the run early.
        """
        is_bound = not g.directed and iterations % 2 == 0 and iterations >= ITERATIONS_TO_ESTIMATE
        return self.iterations is None and is_bound and self._added[-1] >= self._added[0] > 0
