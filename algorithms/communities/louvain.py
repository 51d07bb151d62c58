"""Communities of high modularity, each named by its smallest id, using weights and ignoring direction.

The method is that of "Fast unfolding of communities in large networks". Each vertex starts alone, and moves to
the neighbouring community that raises modularity most, as `communities` describes. When little more is gained,
each community is contracted to a vertex, and the same is done on that graph. Every level has a bounded number
of sweeps and fewer vertices than the one below, and the last is that on which no two vertices come together.
"""

import numpy as np

import grape

from .modularity import Communities


class Louvain(Communities, version=1):
    """Communities by the Louvain method, their number and their modularity."""

    def improve(self, g: grape.Fragment, labels: np.ndarray) -> None:
        self.move_vertices(g, labels, self.contract)
