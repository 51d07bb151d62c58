"""Eigenvector centrality as NetworkX defines it: the dominant left eigenvector of the adjacency matrix, of length 1.

Power iteration from equal scores. Each product is a pass over the edges, and shrinks the other eigenvectors' parts by
the ratio of their eigenvalue to the largest. On a bipartite or periodic graph some of those ratios have a size of 1,
and the scores would go round for ever. Every second iteration therefore averages the product with the present scores,
which cancels those parts. The iterations in between leave no score on a vertex that no cycle leads to, so a graph
without a cycle is found out.

With direction, one part of the graph may lead to another with the same largest eigenvalue, as where an arc joins two
cycles. The first part's share then drains away only as 1 / k after k iterations, and that of a part j such links from
the end as 1 / k ** j. The movement shows it, by falling as 1 / k ** 2, and the scores then jump to where that leads.
They stay positive, so the iteration still tends to a dominant eigenvector. From then on it ends only when no score is
growing, which by Collatz and Wielandt's bound proves that no part with a larger eigenvalue was pushed aside.
"""

import numpy as np

import grape

from .power_iteration import Normalised, has_edges

FIRST_LOOK = 128  # the iteration at which the pace is first noted. It is noted again each time their number doubles
NEGLIGIBLE = 1e-290  # a score this small has too few digits to tell whether it grows


class Eigenvector(Normalised, version=1):
    """Each vertex's score is in proportion to the scores of those that point at it.

    >>> scores = grape.run("eigenvector", nx.star_graph(4)).to_dict()
    >>> round(scores[0], 4), round(scores[1], 4)
    (0.7071, 0.3536)
    """

    _movements: tuple[float, ...] = ()  # at each look
    _has_jumped = False

    def inceval(self, g: grape.Fragment, changed: np.ndarray) -> None:
        if self.total() == 0:
            raise grape.NoConvergence(
                f"{g.facts.name} has no cycle, so the scores drain away along its edges and no eigenvector is "
                "dominant. Use katz, which is defined on such a graph"
            )
        super().inceval(g, changed)

    def step(self, g: grape.Fragment) -> float:
        if not has_edges(g, self.weighted):
            return 0.0  # equal scores are an eigenvector already
        before = self._score.copy() if self._has_jumped else None
        moved = self.multiply(g, keep=0.5 if g.superstep % 2 == 0 else 0.0)
        if before is not None:
            growth = np.max(self._score / np.maximum(before, NEGLIGIBLE), initial=1, where=before > NEGLIGIBLE) - 1
            return moved + self.total() * min(growth, 1) if growth > max(self.tolerance, 1e-13) else moved
        if g.directed and self.iterations is None and g.superstep >= FIRST_LOOK and g.superstep.bit_count() == 1:
            return moved + self._look_at_pace()
        return moved

    def _look_at_pace(self) -> float:
        """Jump if the movement has twice fallen to a quarter while the iterations doubled. Gives how far."""
        self._movements += (self._moved.value / self.total(),)
        falls = np.divide(self._movements[-3:-1], self._movements[-2:]) if len(self._movements) > 2 else [0]
        if not np.allclose(falls, 4, rtol=0.1):
            self._at_last_look = self._score / self.total()
            return 0.0
        shares, earlier = self._score / self.total(), self._at_last_look
        links = np.log2(np.maximum(earlier, NEGLIGIBLE) / np.maximum(shares, NEGLIGIBLE)).round().clip(0)
        lasting = 2 * shares - earlier  # without the part that falls as 1 / k
        self._score = self.total() * np.where(links == 0, lasting, shares * min(self.tolerance, 1e-10) ** links)
        self._has_jumped = True
        return self.total()

    def table(self, g: grape.Fragment) -> dict[str, np.ndarray]:
        return {"eigenvector": self.unit_scores()}
