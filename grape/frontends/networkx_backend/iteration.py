"""NetworkX's own iteration for `katz_centrality` and `eigenvector_centrality`, as a plugin.

The built-ins start elsewhere and stop by another rule. They would answer where NetworkX gives up, and the reverse.
"""

import math

import numpy as np

import grape
from grape.arrays import Array


@grape.kernel(boundscheck=False, allocates=False)
def _multiply(g: grape.Fragment, score: Array, keep: float, factor: float, base: float, product: Array) -> float:
    """Gives the sum of the product's squares."""
    squares = 0.0
    for v in range(g.inner):
        received = 0.0
        for u, weight in zip(g.in_neighbors(v), g.in_weights(v)):  # noqa: B905 (Numba's zip has no `strict`)
            received += score[u] * weight
        product[v] = keep * score[v] + factor * received + base
        squares += product[v] ** 2
    return squares


@grape.kernel(boundscheck=False, allocates=False)
def _take(product: Array, divisor: float, score: Array) -> float:
    """Gives how far the scores moved."""
    moved = 0.0
    for v in range(len(product)):
        moved += abs(product[v] / divisor - score[v])
        score[v] = product[v] / divisor
    return moved


class Iteration(grape.Algorithm, edges="both", weights="narrow", bounded=True):
    """score ← keep * score + factor * (the scores on the in-edges) + base. A superstep multiplies, and the next takes
    the product, once its length is known."""

    start: float
    keep: float
    factor: float
    base: float
    normalises: bool  # each product, to a Euclidean length of 1
    tolerance: float  # of the movement in all
    max_iterations: int

    score = grape.Variable(np.float64)
    _squares = grape.Aggregate(np.float64)
    _moved = grape.Aggregate(np.float64)

    def peval(self, g: grape.Fragment) -> None:
        self.score[:] = self.start
        self._product = np.empty(g.inner)
        self.inceval(g, np.empty(0, np.int32))

    def inceval(self, g: grape.Fragment, changed: Array) -> None:
        iterations, takes = divmod(g.superstep, 2)
        if takes:
            length = math.sqrt(self._squares.value) if self.normalises else 1.0
            self._moved.add(_take(self._product, length or 1.0, self.score))
        elif iterations and self._moved.value < self.tolerance:
            return g.stop()
        elif iterations >= self.max_iterations:
            raise grape.NoConvergence(f"the scores still move after {iterations} iterations")
        else:
            self._squares.add(_multiply(g, self.score, self.keep, self.factor, self.base, self._product))
        return g.again()
