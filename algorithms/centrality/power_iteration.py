"""Power iteration, on which `pagerank`, `katz`, `eigenvector` and `hits` stand.

Each superstep multiplies a vector of scores by the adjacency matrix, in one pass over the edges. An owner publishes the
share of its score that goes down each edge, the exchange brings it to the vertex's copies, and every inner vertex adds
up the shares on its edges. The run ends when an iteration moves the scores by less than a tolerance. Each algorithm
says why it will.
"""

import math

import numpy as np

import grape

from ..weights import refuse_negative
from .adjacency_product import multiply


class PowerIteration(
    grape.Algorithm, multigraph=True, repeats="sum", edges="both", weights="narrow", tolerance=1e-6, bounded=True
):
    """The loop and its stopping rule. A subclass starts the scores in `peval`, and then calls `publish`."""

    iterations: int | None = grape.parameter(None, "run exactly this many, whatever the tolerance", low=0)
    tolerance: float = grape.parameter(1e-10, "stop when the scores move by less than this share in all", low=1e-15)
    max_iterations: int = grape.parameter(100_000, "give up if the tolerance is not met after this many", low=1)
    weighted: bool = grape.parameter(False, "count each edge by its weight")

    _share = grape.Variable(np.float64, 0, grape.OWNER)
    _moved = grape.Aggregate(np.float64)

    def step(self, g: grape.Fragment) -> float:
        """Compute the inner vertices' next scores from the shares, and give how far they moved."""
        raise NotImplementedError

    def publish(self, g: grape.Fragment) -> None:
        """Write the inner vertices' shares, and ask for the next superstep."""
        raise NotImplementedError

    def total(self) -> float:
        """The sum of all the scores that were last published."""
        raise NotImplementedError

    def advice(self) -> str:
        """Why the scores have not settled, and what the user can do."""
        raise NotImplementedError

    def finish(self, g: grape.Fragment) -> None:
        """Called in the last superstep."""

    def iterations_done(self, g: grape.Fragment) -> int:
        return g.superstep - 1

    def uses_weights(self) -> bool:
        return self.weighted

    def validate(self, graph: grape.Facts) -> None:
        if self.weighted:
            refuse_negative(graph)

    def inceval(self, g: grape.Fragment, changed: np.ndarray) -> None:
        if self._is_over(self.iterations_done(g)):
            self.finish(g)
            g.stop()
        else:
            self._moved.add(self.step(g))
            self.publish(g)

    def _is_over(self, iterations: int) -> bool:
        if self.iterations is not None:
            return iterations == self.iterations
        if iterations == 0:
            return False
        movement = self._moved.value / self.total()
        if movement >= self.tolerance and iterations >= self.max_iterations:
            raise grape.NoConvergence(
                f"the scores still move by {movement:.1e} of their sum after {iterations:,} iterations. {self.advice()}"
            )
        return bool(movement < self.tolerance)


class Normalised(PowerIteration):
    """An iteration whose scores matter only up to a factor. `unit_scores` gives them with a Euclidean length of 1."""

    _total = grape.Aggregate(np.float64)
    _squares = grape.Aggregate(np.float64)

    def peval(self, g: grape.Fragment) -> None:
        self._score = np.ones(g.inner)
        # A product is divided by the heaviest weight, half before it and half after, so no term overflows or vanishes.
        self._half_scale = 1 / math.sqrt(g.facts.heaviest) if self.weighted and g.facts.heaviest > 0 else 1.0
        self.publish(g)

    def publish(self, g: grape.Fragment) -> None:
        np.multiply(self._score, self._half_scale, out=self._share[: g.inner])
        self._total.add(self._score.sum())
        g.again()

    def total(self) -> float:
        return float(self._total.value)

    def finish(self, g: grape.Fragment) -> None:
        self._score /= self.total()
        self._squares.add(np.square(self._score).sum())

    def unit_scores(self) -> np.ndarray:
        """The inner vertices' scores, once the run has ended."""
        return self._score / math.sqrt(self._squares.value)

    def multiply(self, g: grape.Fragment, keep: float = 0.0, backwards: bool = False) -> float:
        """Multiply the published scores, scaled to a sum of 1, and mix in the share `keep` of the present ones."""
        factor = (1 - keep) * self._half_scale / self.total()
        return multiply(g, self._share, self._score, keep, 0.0, factor, self.weighted, backwards)

    def advice(self) -> str:
        return "The graph's two largest eigenvalues are nearly equal. Raise --tolerance or --max-iterations"


def has_edges(g: grape.Fragment, weighted: bool) -> bool:
    """Whether the adjacency matrix has an entry that is not zero."""
    return g.facts.edges > 0 and (g.facts.heaviest > 0 or not weighted)
