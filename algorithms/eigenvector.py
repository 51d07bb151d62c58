"""Eigenvector centrality as NetworkX defines it: the dominant left eigenvector of the adjacency matrix, of length 1.

Power iteration from equal scores. Each product shrinks the other eigenvectors' parts by the ratio of their eigenvalue
to the largest. On a bipartite or periodic graph some of those ratios have a size of 1, and the scores would go round
for ever. Every second iteration therefore averages the product with the present scores, which cancels those parts.
The iterations in between leave no score on a vertex that no cycle leads to, so a graph without a cycle is found out.
"""

import numpy as np

import grape

from .power_iteration import Normalised, has_edges


class Eigenvector(Normalised, version=1):
    """Each vertex's score is in proportion to the scores of those that point at it.

    >>> scores = grape.run("eigenvector", nx.star_graph(4)).to_dict()
    >>> round(scores[0], 4), round(scores[1], 4)
    (0.7071, 0.3536)
    """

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
        return self.multiply(g, keep=0.5 if g.superstep % 2 == 0 else 0.0)

    def table(self, g: grape.Fragment) -> dict[str, np.ndarray]:
        return {"eigenvector": self.unit_scores()}
