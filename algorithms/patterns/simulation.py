"""Graph simulation: the largest set of pairs (p, v) with equal labels in which every out-neighbour of p
is paired with some out-neighbour of v. It is empty if some pattern vertex has no pair.

`candidates` has the method and its cost.
"""

from collections.abc import Iterator

import numpy as np

import grape

from .candidates import Candidates, count_of_pairs, listed_pairs
from .simulation_repair import SimulationRepair


class Simulation(Candidates, version=2):
    """The pairs of a pattern's largest simulation in the graph. The result is their number.

    >>> grape.run("simulation", nx.DiGraph([(1, 2), (2, 3)]), pattern=nx.DiGraph([("a", "b")])).value
    5
    """

    _sizes = grape.Aggregate(np.int64, shape=lambda self: len(self.pattern))

    def peval(self, g: grape.Fragment) -> None:
        super().peval(g)
        g.converge(self.inceval, then=self._count)

    def _count(self, g: grape.Fragment) -> None:
        self._sizes.add(self._pairs[: g.inner].sum(axis=0))

    def assemble(self, partials: list[None]) -> int:
        return count_of_pairs(self._sizes.value)

    def listing(self, g: grape.Fragment) -> Iterator[dict[str, np.ndarray | grape.Column]]:
        return listed_pairs(g, self.pattern, self._pairs[: g.inner if self._sizes.value.all() else 0])

    def repairer(self) -> type[grape.Repair] | None:
        return SimulationRepair
