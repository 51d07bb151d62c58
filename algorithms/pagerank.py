"""PageRank as LDBC Graphalytics defines it: power iteration, with the rank of sinks shared evenly.

Each superstep is one iteration. An owner tells its copies the share of its rank that goes down each
out-edge, and every vertex adds up the shares on its in-edges. The error shrinks by the damping
factor each time.
"""

import numpy as np

import grape


@grape.kernel(fastmath={"reassoc"})
def iterate(
    g: grape.Fragment, share: np.ndarray, rank: np.ndarray, base: float, damping: float, weighted: bool
) -> float:
    """Gives how far the ranks moved, in all."""
    moved = 0.0
    for v in range(g.inner):
        total = 0.0
        if weighted:
            for u, weight in zip(g.in_neighbors(v), g.in_weights(v)):
                total += share[u] * weight
        else:
            for u in g.in_neighbors(v):
                total += share[u]
        new = base + damping * total
        moved += abs(new - rank[v])
        rank[v] = new
    return moved


@grape.kernel(fastmath={"reassoc"})
def share_out(rank: np.ndarray, portion: np.ndarray, share: np.ndarray) -> float:
    """Gives the rank of the sinks."""
    sunk = 0.0
    for u in range(len(rank)):
        share[u] = rank[u] * portion[u]
        sunk += rank[u] * (portion[u] == 0)
    return sunk


@grape.kernel
def portions(g: grape.Fragment, weighted: bool, portion: np.ndarray) -> None:
    for u in range(g.inner):
        total = float(len(g.neighbors(u)))
        if weighted:
            total = 0.0
            for weight in g.weights(u):
                total += weight
        portion[u] = 1 / total if total else 0.0


class PageRank(grape.Algorithm, edges="both", weights="narrow", tolerance=1e-6, version=1):
    """PageRank, to a tolerance or for a number of iterations."""

    damping: float = grape.parameter(0.85, "the chance of following an edge", low=0, high=1)
    iterations: int | None = grape.parameter(None, "run exactly this many, whatever the tolerance", low=0)
    tolerance: float = grape.parameter(1e-10, "stop when the ranks move by less than this in all", low=1e-15)
    weighted: bool = grape.parameter(False, "follow edges in proportion to their weights")

    _share = grape.Variable(np.float64, 0, grape.OWNER)
    _sunk = grape.Aggregate(np.float64)
    _moved = grape.Aggregate(np.float64)

    def validate(self, graph: grape.Facts) -> None:
        if self.weighted and graph.lightest < 0:
            raise grape.GrapeError(f"--weighted needs weights of zero or more, and {graph.name} has a negative one")

    def peval(self, g: grape.Fragment) -> None:
        self._rank, self._portion = np.full(g.inner, 1 / g.vertices), np.empty(g.inner)
        portions(g, self.weighted, self._portion)
        self._pass_on(g)

    def inceval(self, g: grape.Fragment, changed: np.ndarray) -> None:
        if self.iterations is None and g.superstep > 1 and self._moved.value < self.tolerance:
            g.stop()
            return
        base = (1 - self.damping + self.damping * self._sunk.value) / g.vertices
        self._moved.add(iterate(g, self._share, self._rank, base, self.damping, self.weighted))
        self._pass_on(g)

    def _pass_on(self, g: grape.Fragment) -> None:
        if g.superstep != self.iterations:
            self._sunk.add(share_out(self._rank, self._portion, self._share))
            g.again()

    def table(self, g: grape.Fragment) -> dict[str, np.ndarray]:
        return {"rank": self._rank}
