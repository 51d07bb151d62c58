"""Communities by label propagation, as LDBC Graphalytics defines it.

In each iteration, all vertices at once take the most frequent label among their neighbours, and the
smallest of those on a tie. A neighbour in both directions counts twice. It ends after the given number.
"""

import numpy as np

import grape

from .unsigned import u32


@grape.kernel(forceinline=True)
def count(neighbors: np.ndarray, label: np.ndarray, tally: np.ndarray, seen: np.ndarray, kinds: int) -> int:
    for v in neighbors:
        theirs = u32(label[v])
        seen[u32(kinds)] = theirs
        kinds += tally[theirs] == 0
        tally[theirs] += 1
    return kinds


@grape.kernel(allocates=False)
def vote(g: grape.Fragment, label: np.ndarray, new: np.ndarray, tally: np.ndarray, seen: np.ndarray) -> None:
    """`tally` has a count for each label of the whole graph, and is all zero between vertices."""
    for u in range(g.inner):
        kinds = count(g.neighbors(u), label, tally, seen, 0)
        if g.directed:
            kinds = count(g.in_neighbors(u), label, tally, seen, kinds)
        best = -np.int64(label[u])  # the count in the upper half, less the label
        for at in range(kinds):
            theirs = u32(seen[at])
            best = max(best, (np.int64(tally[theirs]) << 32) - np.int64(theirs))
            tally[theirs] = 0
        new[u] = -best & 0xFFFFFFFF


class Cdlp(grape.Algorithm, edges="both", weights="ignored", bounded=True, version=1):
    """Communities by synchronous label propagation."""

    iterations: int = grape.parameter(10, "how many times labels are passed on", low=0)

    _label = grape.Variable(np.int32, -1, grape.OWNER)

    def peval(self, g: grape.Fragment) -> None:
        self._label = g.index
        self._scratch = np.empty(g.inner, np.int32), np.zeros(g.vertices, np.int32), np.empty(g.size + 1, np.int32)
        self.inceval(g, np.empty(0, np.int32))

    def inceval(self, g: grape.Fragment, changed: np.ndarray) -> None:
        if g.superstep:
            vote(g, self._label, *self._scratch)
            self._label[: g.inner] = self._scratch[0]
        if g.superstep < self.iterations:
            g.again()
        else:
            g.stop()

    def table(self, g: grape.Fragment) -> dict[str, grape.Column]:
        return {"community": grape.Column(self._label, ids=True)}
