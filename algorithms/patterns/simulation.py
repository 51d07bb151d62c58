"""Graph simulation: the largest set of pairs (p, v) with equal labels in which every out-neighbour of p
is paired with some out-neighbour of v. It is empty if some pattern vertex has no pair.

`candidates` has the method.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

import grape

from .candidates import Candidates

BATCH_VERTICES = 1 << 16


class Simulation(Candidates, version=1):
    """The pairs of a pattern's largest simulation in the graph. The result is their number.

    >>> grape.run("simulation", nx.DiGraph([(1, 2), (2, 3)]), pattern=nx.DiGraph([("a", "b")])).value
    5
    """

    _sizes = grape.Aggregate(np.int64, shape=lambda self: len(self.pattern))
    _counted = False

    def next_phase(self, g: grape.Fragment) -> bool:
        if self._counted:
            return False
        self._sizes.add(self._pairs[: g.inner].sum(axis=0))
        self._counted = True
        return True

    def assemble(self, partials: list[None]) -> int:
        return int(self._sizes.value.sum()) if self._sizes.value.all() else 0

    def listing(self, g: grape.Fragment) -> Iterator[dict[str, np.ndarray | grape.Column]]:
        return listed_pairs(g, self.pattern, self._pairs[: g.inner if self._sizes.value.all() else 0])

    def repairer(self) -> type[grape.Repair] | None:
        from .simulation_repair import SimulationRepair

        return SimulationRepair


def listed_pairs(g: grape.Fragment, pattern: Any, pairs: np.ndarray) -> Iterator[dict[str, np.ndarray | grape.Column]]:
    are_numbers = all(type(p) is int for p in pattern)
    names = np.array([p if are_numbers else str(p) for p in pattern])
    # There is always a batch, so that an empty listing still has its columns.
    for begin in range(0, len(pairs) + 1, BATCH_VERTICES):
        vertices, positions = np.nonzero(pairs[begin : begin + BATCH_VERTICES])
        yield {"pattern": names[positions], "vertex": grape.Column(g.index[begin + vertices], ids=True)}
