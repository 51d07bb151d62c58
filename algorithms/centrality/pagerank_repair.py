"""PageRank under updates, by passing on residuals.

The ranks are proportional to the scores x that solve x = odds + damping * (what the in-edges bring of x), in which a
sink passes nothing on. A vertex's *residual* is what its score lacks of that. Edits give residuals to the far ends of
the edited vertices' edges. In each superstep, every vertex whose residual is above its share of the tolerance adds it
to its score, and passes it on, damped. So the residuals shrink, and the work stays near the edits for as long as they
do. A repair ends with residuals that add up to less than the tolerance, as a fresh run does.

Residuals of both signs cancel quickly on a graph that mixes well, but their sum shrinks only by the damping factor. So
once they have spread everywhere, the sum is taken out by scaling all the odds, which changes no rank.
"""

import math

import numpy as np

import grape

from ..unsigned import u32
from ..weights import total_of
from .surfer import HEAVIEST_ORDINARY, jump_odds

SWEEP_FROM_SHARE = 4  # once the active vertices have an edge for each so many local ones, they are not listed
MARGIN = 1.1  # the scores' sum can shrink, or the graph grow, by this much before old residuals are too large
MIXING_DEGREE = 4  # a graph with fewer arcs for each vertex is taken to mix slowly


@grape.kernel(boundscheck=False, allocates=False)
def add_up(g: grape.Fragment, totals: np.ndarray) -> None:
    for u in range(g.inner):
        totals[u] = total_of(g.weights(u))


@grape.kernel(boundscheck=False, allocates=False)
def follow_edits(
    g: grape.Fragment, score: np.ndarray, residual: np.ndarray, totals: np.ndarray, damping: float,
    removed: tuple[np.ndarray, np.ndarray, np.ndarray], added: tuple[np.ndarray, np.ndarray, np.ndarray],
    active: grape.Frontier, is_added: np.ndarray,
) -> None:  # fmt: skip
    """Move each edited vertex's score from its former edges to its present ones. `added` is sorted by source."""
    for u, v, weight in zip(removed[0], removed[1], removed[2]):
        if u < g.inner and weight > 0:
            residual[v] -= damping * score[u] * (weight / totals[u])
    for u in removed[0]:
        active.add(u)
    active.add_all(added[0])
    for u in active.vertices():
        if u < g.inner:
            new_targets = added[1][np.searchsorted(added[0], u) : np.searchsorted(added[0], u, side="right")]
            for v in new_targets:
                is_added[v] = True
            total = total_of(g.weights(u))
            for v, weight in zip(g.neighbors(u), g.weights(u)):
                if weight > 0:
                    former_share = 0.0 if is_added[v] else weight / totals[u]
                    residual[v] += damping * score[u] * (weight / total - former_share)
                active.add(v)
            totals[u] = total
            for v in new_targets:
                is_added[v] = False
    active.add_all(removed[1])


@grape.kernel(boundscheck=False, allocates=False)
def take_up(
    g: grape.Fragment, candidates: np.ndarray, score: np.ndarray, residual: np.ndarray, totals: np.ndarray,
    threshold: float, vertices: np.ndarray, amounts: np.ndarray,
) -> tuple[int, int]:  # fmt: skip
    """Add the large residuals to the scores, and list those to pass on. Gives their number, and that of their edges."""
    count = edges = 0
    for u in candidates:
        if u < g.inner and abs(residual[u32(u)]) > threshold * (1 + len(g.neighbors(u))):
            vertices[count], amounts[count] = u, residual[u32(u)]
            score[u32(u)] += residual[u32(u)]
            residual[u32(u)] = 0
            count += totals[u32(u)] > 0
            edges += len(g.neighbors(u))
    return count, edges


@grape.kernel(boundscheck=False, allocates=False)
def pass_on(
    g: grape.Fragment, vertices: np.ndarray, amounts: np.ndarray, residual: np.ndarray, totals: np.ndarray,
    damping: float, weighted: bool,
) -> None:  # fmt: skip
    for u, amount in zip(vertices, amounts):
        if weighted:
            for v, weight in zip(g.neighbors(u), g.weights(u)):
                residual[v] += damping * amount * (weight / totals[u32(u)])
        else:
            share = damping * amount / totals[u32(u)]
            for v in g.neighbors(u):
                residual[v] += share


@grape.kernel(boundscheck=False, allocates=False)
def list_neighbors(g: grape.Fragment, vertices: np.ndarray, active: grape.Frontier) -> None:
    for u in vertices:
        for v in g.neighbors(u):
            active.add(v)


class PageRankRepair(grape.Repair):
    damping: float
    tolerance: float
    max_iterations: int
    weighted: bool
    personalize: list[grape.Vertex] | None
    personalize_by: str | None

    _residual = grape.Variable(np.float64, 0, grape.SUM)
    _total = grape.Aggregate(np.float64)  # of the scores
    _all_odds = grape.Aggregate(np.float64)
    _busy_edges = grape.Aggregate(np.int64)  # down which the last superstep passed residuals
    _excess = grape.Aggregate(np.float64)  # the sum of the residuals after the last superstep, or 0 if it is not taken
    _sunk = grape.Aggregate(np.float64)  # the rank that lay on sinks

    def take_over(self, g: grape.Fragment, table: dict[str, np.ndarray], variables: dict[str, np.ndarray]) -> None:
        self._score, self._totals, self._amounts = np.zeros((3, g.size))
        self._everyone, self._vertices = np.arange(g.size, dtype=np.int32), np.empty(g.size, np.int32)
        self._active, self._is_added = grape.Frontier(g.size), np.zeros(g.size, np.bool_)
        self._score[: g.inner] = table["rank"]
        add_up(g, self._totals)
        self._favoured, self._odds = self._everyone[: g.inner], np.ones(g.inner)
        if self._is_personalised():
            self._favoured, self._odds = jump_odds(g, self.personalize, self.personalize_by)
        self._all_odds.add(self._odds.sum())
        self._sunk.add(self._score[self._totals == 0].sum())
        self._loosest, self._odds_scale = 0.0, 1.0
        self._give_up_on_extremes(g)
        g.then(self._scale)

    def repair(self, g: grape.Fragment, edits: grape.Edits) -> None:
        if len(edits.vertices) and self.personalize_by is not None:
            self.spend(g, math.inf)  # the fresh run says that the column lacks a value
        self._give_up_on_extremes(g)
        self._residual[edits.vertices] = 0 if self._is_personalised() else self._odds_scale
        order = np.argsort(edits.added[0])
        added = edits.added[0][order], edits.added[1][order], edits.added[2][order]
        state = self._score, self._residual, self._totals, self.damping
        follow_edits(g, *state, edits.removed, added, self._active, self._is_added)
        self._active.add_all(edits.vertices)
        self._sweeps = False
        g.report(self._active.vertices())
        g.again()
        g.converge(self.inceval, then=self._add_up)

    def inceval(self, g: grape.Fragment, changed: np.ndarray) -> None:
        if g.superstep > self.max_iterations:
            self.spend(g, math.inf)
        self._active.add_all(changed)
        if self._excess.value:
            self._take_out_excess(g)
        candidates = self._everyone[: g.inner] if self._sweeps else self._active.vertices()
        threshold = self._allowed_residual(g) / MARGIN
        self._loosest = max(self._loosest, threshold)
        state = self._score, self._residual, self._totals
        count, edges = take_up(g, candidates, *state, threshold, self._vertices, self._amounts)
        pass_on(g, self._vertices[:count], self._amounts, self._residual, self._totals, self.damping, self.weighted)
        self._active.clear()
        is_everywhere = self._busy_edges.value > max(g.facts.edges / 2, MIXING_DEGREE * g.vertices)
        self._sweeps = SWEEP_FROM_SHARE * edges > g.size or is_everywhere
        self._busy_edges.add(edges)
        self._excess.add(float(self._residual.sum()) if is_everywhere else 0.0)
        if not self._sweeps:
            list_neighbors(g, self._vertices[:count], self._active)
            g.report(self._active.vertices())
        if count or is_everywhere:
            g.again()

    def _add_up(self, g: grape.Fragment) -> None:
        self._total.add(self._score[: g.inner].sum())
        g.report(self._vertices[:0])
        g.then(self._check_threshold)

    def _check_threshold(self, g: grape.Fragment) -> None:
        g.report(self._vertices[:0])
        if self._loosest > self._allowed_residual(g):
            self._sweep(g)

    def table(self, g: grape.Fragment) -> dict[str, np.ndarray]:
        return {"rank": self._score[: g.inner] / self._total.value}

    def _scale(self, g: grape.Fragment) -> None:
        """Turn the ranks into scores, and find their residuals."""
        total = self._all_odds.value / (1 - self.damping + self.damping * self._sunk.value)
        self._total.add(total if g.number == 0 else 0.0)
        self._score *= total
        self._residual[:] = -self._score
        self._residual[self._favoured] += self._odds
        passing = np.flatnonzero(self._totals).astype(np.int32)
        pass_on(g, passing, self._score[passing], self._residual, self._totals, self.damping, self.weighted)
        self._sweep(g)

    def _take_out_excess(self, g: grape.Fragment) -> None:
        if self._is_personalised():
            share = self._excess.value / self._all_odds.value
            self._residual[self._favoured] -= share * self._odds
        else:
            share = self._excess.value / g.vertices
            self._residual[: g.inner] -= share
        self._odds_scale -= share
        self._sweeps = True

    def _sweep(self, g: grape.Fragment) -> None:
        """Have every vertex looked at. `_loosest` is the highest threshold by which a residual has been left since."""
        self._sweeps, self._loosest = True, 0.0
        g.again()
        g.converge(self.inceval, then=self._add_up)

    def _allowed_residual(self, g: grape.Fragment) -> float:
        """For a vertex, and again for each of its edges."""
        return self.tolerance * self._total.value / (g.vertices + g.facts.edges * (1 if g.directed else 2))

    def _is_personalised(self) -> bool:
        return self.personalize is not None or self.personalize_by is not None

    def _give_up_on_extremes(self, g: grape.Fragment) -> None:
        if self.weighted and g.facts.heaviest > HEAVIEST_ORDINARY:
            self.spend(g, math.inf)
