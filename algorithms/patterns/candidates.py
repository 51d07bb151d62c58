"""The largest simulation of a pattern, on which `simulation` and `subgraph` both stand.

At first each vertex is a candidate for every pattern vertex with its label. A pair (p, u) falls when
some out-neighbour of p has no candidate left among u's out-neighbours. Each pair keeps those counts,
so IncEval touches only the edges into the pairs that fell. Pairs only fall, so the loop ends, and an edge
costs two steps for each of the pattern's vertices.
"""

from typing import Any, NamedTuple

import networkx as nx
import numpy as np

import grape

from ..arcs import reverse


class State(NamedTuple):
    """Checkpoints name this class and hold its fields in this order."""

    arcs: np.ndarray  # the pattern, as a matrix
    counted: np.ndarray  # the pairs, as the counts have them
    row_of: np.ndarray  # each inner candidate's row of counts, or -1
    counts: np.ndarray  # for each pattern vertex, its candidates among the out-neighbours
    starts: np.ndarray  # the edges into each candidate
    sources: np.ndarray


@grape.kernel(boundscheck=False)
def count_up(g: grape.Fragment, pairs: np.ndarray, state: State) -> None:
    """Fill in the counts, and drop the pairs that lack a count."""
    for v in range(g.size):
        for q in range(pairs.shape[1]):
            if state.counted[v, q]:
                for u in state.sources[state.starts[v] : state.starts[v + 1]]:
                    if state.row_of[u] >= 0:
                        state.counts[state.row_of[u], q] += 1
    for u in range(g.inner):
        for p in range(pairs.shape[1]):
            if pairs[u, p]:
                for q in range(pairs.shape[1]):
                    if state.arcs[p, q] and state.counts[state.row_of[u], q] == 0:
                        pairs[u, p] = False


@grape.kernel(boundscheck=False)
def withdraw(pairs: np.ndarray, changed: np.ndarray, state: State) -> np.ndarray:
    """Take the fallen pairs of `changed` out of the counts, and so on. Gives all vertices that lost a pair."""
    queue = [np.int32(v) for v in changed]
    for v in queue:  # it grows as it is read
        for q in range(pairs.shape[1]):
            if state.counted[v, q] and not pairs[v, q]:
                state.counted[v, q] = False
                for u in state.sources[state.starts[v] : state.starts[v + 1]]:
                    row = state.row_of[u]
                    if row < 0:
                        continue
                    state.counts[row, q] -= 1
                    if state.counts[row, q] == 0:
                        for p in range(pairs.shape[1]):
                            if state.arcs[p, q] and pairs[u, p]:
                                pairs[u, p] = False
                                queue.append(u)
    return np.array(queue, np.int32)


class Candidates(grape.Algorithm, weights="ignored", bounded=True):
    """At its fixpoint, `_pairs[v, p]` says whether vertex v is a candidate for the pattern's vertex p."""

    pattern: grape.Pattern = grape.parameter(help="a small connected graph, in any format, perhaps with labels")
    label: str = grape.parameter("label", "the vertex column that holds the labels")

    _pairs = grape.Variable(np.bool_, False, grape.OWNER, shape=lambda self: len(self.pattern))
    _sizes = grape.Aggregate(np.int64, shape=lambda self: len(self.pattern))  # how many candidates each p has

    def validate(self, graph: grape.Facts) -> None:
        if not nx.is_connected(self.pattern.to_undirected()):
            raise grape.GrapeError("the pattern is disconnected. Match each of its parts in a run of its own")
        labels = self.pattern_labels()
        if labels and self.label not in graph.vertex_columns:
            raise grape.GrapeError(
                f"the pattern has labels, and {graph.name} has no vertex column {self.label!r}. Pass --vertices FILE"
            )
        columns = {name for data in self.pattern.nodes.values() for name in data}
        if columns and not labels:
            raise grape.GrapeError(f"the pattern has no column {self.label!r}. Pass --label {min(columns)}")

    def peval(self, g: grape.Fragment) -> None:
        self._arcs = nx.to_numpy_array(self.pattern, dtype=np.bool_, weight=None)
        self._pairs[:] = self.eligible_pairs(g)
        self.prune(g)

    def eligible_pairs(self, g: grape.Fragment) -> np.ndarray:
        """For each local vertex and each of the pattern's, whether their labels match."""
        matches = np.ones((g.size, len(self.pattern)), np.bool_)
        if labels := self.pattern_labels():
            column = g.column(self.label)
            for p, label in enumerate(labels):
                matches[:, p] = column == comparable(label, column)
        return matches

    def pattern_labels(self) -> list[Any]:
        """Empty for a pattern without labels, which any vertex can match."""
        return list(nx.get_node_attributes(self.pattern, self.label).values())

    def prune(self, g: grape.Fragment) -> None:
        """Count from the pairs as they stand, and drop all that this fragment can see to be unsupported."""
        pairs = self._pairs
        counted, kept = pairs.copy(), np.asarray(pairs.any(axis=1))
        row_of = np.where(kept[: g.inner], kept[: g.inner].cumsum() - 1, -1)
        counts = np.zeros((np.count_nonzero(row_of >= 0), len(self.pattern)), np.int32)
        self._state = State(self._arcs, counted, row_of, counts, *reverse(g, kept))
        count_up(g, pairs, self._state)
        withdraw(pairs, np.flatnonzero(kept).astype(np.int32), self._state)

    def inceval(self, g: grape.Fragment, changed: np.ndarray) -> None:
        g.report(withdraw(self._pairs, changed, self._state))


def comparable(label: Any, column: np.ndarray) -> Any:
    """Labels are numbers in a file that has only such, so the pattern's may have another type than the graph's."""
    if column.dtype.hasobject:
        return str(label)
    try:
        return float(label) if isinstance(label, str) else label
    except ValueError:
        return np.nan
