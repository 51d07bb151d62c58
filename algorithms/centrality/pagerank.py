"""PageRank as LDBC Graphalytics and NetworkX define it: how often a random surfer is at each vertex.

The surfer follows an out-edge with the chance `damping`. Otherwise, and always at a sink, it jumps: to any vertex
evenly, or to those that the user favours. The method is power iteration from equal ranks. Each iteration shrinks the
error by the damping factor, so it converges whenever that is below 1. Each is a superstep and a pass over the edges.
"""

import math

import numpy as np

import grape

from ..weights import heaviest_of
from .adjacency_product import multiply
from .pagerank_repair import PageRankRepair
from .power_iteration import PowerIteration
from .surfer import HEAVIEST_ORDINARY, LIGHTEST_ORDINARY, jump_odds


@grape.kernel(boundscheck=False, allocates=False)
def add_up_weights(g: grape.Fragment, unit: np.ndarray, totals: np.ndarray) -> int:
    """Add up each vertex's out-weights. Where they are extreme, the heaviest becomes their unit. Counts those."""
    extreme = 0
    for u in range(g.inner):
        heaviest = heaviest_of(g.weights(u))
        if heaviest > 0 and not LIGHTEST_ORDINARY < heaviest < HEAVIEST_ORDINARY:
            unit[u] = heaviest
            extreme += 1
        for weight in g.weights(u):
            totals[u] += weight / unit[u]
    return extreme


@grape.kernel(boundscheck=False, allocates=False)
def multiply_in_units(
    g: grape.Fragment, share: np.ndarray, unit: np.ndarray, rank: np.ndarray, base: float, damping: float
) -> float:
    """As `multiply`, with each weight in its source's unit. That costs a second scattered read for each edge."""
    moved = 0.0
    for v in range(g.inner):
        received = 0.0
        for u, weight in zip(g.in_neighbors(v), g.in_weights(v)):
            received += share[u] * (weight / unit[u])
        new = base + damping * received
        moved += abs(new - rank[v])
        rank[v] = new
    return moved


@grape.kernel(boundscheck=False, fastmath={"reassoc"}, allocates=False)
def share_out(rank: np.ndarray, portion: np.ndarray, share: np.ndarray) -> float:
    """Write the shares, and give the rank that lies on sinks."""
    on_sinks = 0.0
    for u in range(len(rank)):
        share[u] = rank[u] * portion[u]
        on_sinks += rank[u] if portion[u] == 0 else 0.0
    return on_sinks


class PageRank(PowerIteration, version=1):
    """PageRank, to a tolerance or for a number of iterations, and perhaps personalised.

    >>> grape.run("pagerank", nx.DiGraph([(1, 2)]), damping=0.5, iterations=1).to_dict()
    {1: 0.375, 2: 0.625}
    """

    damping: float = grape.parameter(0.85, "the chance of following an edge", low=0, high=1)
    personalize: list[grape.Vertex] | None = grape.parameter(
        None, "jump evenly to these vertices, and to no others", low=1
    )
    personalize_by: str | None = grape.parameter(None, "jump to vertices in proportion to this vertex column")

    _unit = grape.Variable(np.float64, 1, grape.OWNER)
    _extreme_vertices = grape.Aggregate(np.int64)
    _sunk = grape.Aggregate(np.float64)
    _all_odds = grape.Aggregate(np.float64)

    def validate(self, graph: grape.Facts) -> None:
        super().validate(graph)
        if self.personalize is not None and self.personalize_by is not None:
            raise grape.GrapeError("--personalize and --personalize-by both say where to jump. Pass one of them")
        if self.personalize_by is not None and self.personalize_by not in graph.vertex_columns:
            raise grape.GrapeError(f"{graph.name} has no vertex column {self.personalize_by!r}. Pass --vertices FILE")

    def peval(self, g: grape.Fragment) -> None:
        if self.weighted:
            out_weights = np.zeros(g.inner)
            self._extreme_vertices.add(add_up_weights(g, self._unit, out_weights))
        else:
            out_weights = np.diff(g.offsets[: g.inner + 1])
        self._portion = np.divide(1, out_weights, out=np.zeros(g.inner), where=out_weights > 0)
        self._rank = np.full(g.inner, 1 / g.vertices)
        if self._is_personalised():
            self._favoured, self._odds = jump_odds(g, self.personalize, self.personalize_by)
            self._all_odds.add(self._odds.sum())
        self.publish(g)

    def step(self, g: grape.Fragment) -> float:
        jumping = 1 - self.damping + self.damping * self._sunk.value
        if not self._is_personalised():
            return self._follow_edges(g, jumping / g.vertices)
        if not 0 < self._all_odds.value < math.inf:
            raise grape.GrapeError(f"the column {self.personalize_by!r} must have a finite sum above zero")
        landing = jumping * (self._odds / self._all_odds.value)
        self._rank[self._favoured] -= landing  # so that the kernel measures the movement of the whole rank
        moved = self._follow_edges(g, 0.0)
        self._rank[self._favoured] += landing
        return moved

    def publish(self, g: grape.Fragment) -> None:
        if g.superstep != self.iterations:
            self._sunk.add(share_out(self._rank, self._portion, self._share))
            g.again()

    def total(self) -> float:
        return 1.0

    def advice(self) -> str:
        if self.damping == 1:
            return "With --damping 1 the surfer never jumps, and the ranks may go round for ever. Lower --damping"
        needed = math.ceil(math.log(self.tolerance / 2) / math.log(max(self.damping, self.tolerance / 2)))
        if needed < self.max_iterations:
            return "Rounding keeps them moving. Raise --tolerance"
        return (
            f"--damping {self.damping} can need {needed:,}. Lower --damping, or raise --tolerance or --max-iterations"
        )

    def repairer(self) -> type[grape.Repair] | None:
        return PageRankRepair if self.iterations is None and self.damping < 1 else None

    def table(self, g: grape.Fragment) -> dict[str, np.ndarray]:
        return {"rank": self._rank}

    def _is_personalised(self) -> bool:
        return self.personalize is not None or self.personalize_by is not None

    def _follow_edges(self, g: grape.Fragment, base: float) -> float:
        if self._extreme_vertices.value:
            return multiply_in_units(g, self._share, self._unit, self._rank, base, self.damping)
        return multiply(g, self._share, self._rank, 0.0, base, self.damping, self.weighted)
