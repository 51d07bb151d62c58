"""Connected communities of high modularity, each named by its smallest id, using weights and ignoring direction.

The method is that of "From Louvain to Leiden: guaranteeing well-connected communities", with a greedy refinement.
Vertices move between communities as in `louvain`. Each community is then refined into parts: all its
vertices start alone, and one that is still alone joins the neighbouring part that raises modularity most. No vertex
leaves a part that another has joined, so parts are connected. The parts are contracted, and start the next level in
their communities, between which they can move as wholes. Every level has fewer vertices than the one below. The last
is that on which no two form a part, and its vertices, which are connected, are the answer.
Each further pass starts from that answer, and climbs through new levels. A pass costs about twice what `louvain` does.
"""

from typing import Any

import numpy as np

import grape

from .louvain import Louvain


class Leiden(Louvain, version=2):
    """Connected communities by the Leiden method, their number and their modularity."""

    passes: int = grape.parameter(2, "times through the levels, each starting from the last answer", low=1, high=1000)

    _is_refining = False
    _passes_done = 0

    def _start_alone(self, g: grape.Fragment) -> None:
        self.move_vertices(g, g.column("community") if g.level else g.index)

    def choose_moves(self, g: grape.Fragment, vertices: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
        if not self._is_refining:
            return super().choose_moves(g, vertices)
        is_alone = self._slots.volume[vertices] == self._degree[vertices]
        movers, targets, _ = super().choose_moves(g, vertices[is_alone & (self._slot[vertices] == vertices)])
        # A part whose first vertex has this turn too may be about to lose it, so joining it waits for the next sweep.
        waits = self.has_this_turn(g, self._slots.name[targets])
        self._is_awake[movers[waits]] = True
        # Counting those that wait as the gain keeps the sweeps going until few do.
        return movers[~waits], targets[~waits], int(np.count_nonzero(waits))

    def wake_around(self, g: grape.Fragment, moved: np.ndarray) -> None:
        if not self._is_refining:
            super().wake_around(g, moved)

    def after_moves(self, g: grape.Fragment, **columns: Any) -> None:
        self._is_refining = not self._is_refining
        if self._is_refining:
            self.move_vertices(g, g.index, within=self._smallest)
        else:
            super().after_moves(g, community=grape.Column(self._within[: g.inner], ids=True))

    def expand(self, g: grape.Fragment, above: Any) -> None:
        super().expand(g, above)
        self._passes_done += 1
        if g.level == 0 and self._passes_done < self.passes:
            g.then(self._start_pass)

    def _start_pass(self, g: grape.Fragment) -> None:
        self.move_vertices(g, self._community)
