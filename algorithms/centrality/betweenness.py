"""Betweenness centrality of vertices or edges as NetworkX defines it: normalised, and following direction.

The method is that of "A Faster Algorithm for Betweenness Centrality", and each source costs a few passes over the
edges. First come the distances. Then the shortest paths to each vertex are counted: it is finished when all its edges
on shortest paths have brought their counts. Those edges form no cycle unless one has a length of zero, and that is
refused. Each superstep notes which vertices it finished, and those supersteps are then gone through backwards.

A vertex is *owed* (1 + its dependency) / its paths for each path that ends at a predecessor, so a vertex's dependency
is its paths times what its successors are owed. From a sample of sources, the answer is an unbiased estimate.
"""

import numpy as np

import grape

from ..arcs import NO_VERTICES, arc_ends
from ..paths.bounded_search import shorten
from .brandes import ONE_PATH, UNREACHED, Paths, go_back, score_edges, score_from
from .multi_source import MultiSource

SOURCES_IN_A_CALL = 16  # on a small graph, a call takes as long as a search


@grape.kernel(boundscheck=False, allocates=False)
def expect_paths(g: grape.Fragment, reached: np.ndarray, distance: np.ndarray, awaited: np.ndarray) -> None:
    """Count at each vertex the edges into it that lie on a shortest path."""
    for u in reached:
        for v, weight in zip(g.neighbors(u), g.weights(u)):
            awaited[v] += (v != u) & (distance[u] + weight == distance[v])


@grape.kernel(boundscheck=False)
def finish_counts(
    g: grape.Fragment, candidates: np.ndarray, arriving: np.ndarray, awaited: np.ndarray, paths: Paths
) -> tuple[np.ndarray, np.ndarray]:
    """Finish the candidates that await nothing more, and whatever that frees.

    Gives what was finished, in order, and the outer vertices that got paths.
    """
    distance, count, _ = paths
    finished = [u for u in candidates if u < g.inner and arriving[u] and not awaited[u]]
    told = finished[:0]
    for u in finished:  # it grows as it is read
        count[u], arriving[u] = arriving[u], 0
        for v, weight in zip(g.neighbors(u), g.weights(u)):
            if v != u and distance[u] + weight == distance[v]:
                arriving[v] += count[u]
                awaited[v] -= 1
                if v >= g.inner:
                    told.append(np.int32(v))
                elif not awaited[v]:
                    finished.append(np.int32(v))
    return np.array(finished, np.int32), np.array(told, np.int32)


class Betweenness(MultiSource, version=3):
    """Each vertex's or edge's share of the shortest paths, exact or sampled.

    >>> grape.run("betweenness", nx.path_graph(3)).to_dict()
    {0: 0.0, 1: 1.0, 2: 0.0}
    >>> grape.run("betweenness", nx.path_graph(2), edges=True).to_dict()
    {(0, 1): 1.0}
    """

    edges: bool = grape.parameter(False, "score the edges, and not the vertices")

    _scores = grape.Accumulator(np.float64)
    _edge_scores = grape.Accumulator(np.float64, edges=True)
    _distance = grape.Variable(np.float64, np.inf, grape.MIN)
    _queue = grape.Queue(_distance)
    _awaited = grape.Variable(np.int32, 0, grape.SUM)
    _arriving = grape.Variable(np.float64, 0, grape.SUM)
    _count = grape.Variable(np.float64, 0, grape.OWNER)
    _owed = grape.Variable(np.float64, 0, grape.OWNER)

    def sources_at_once(self, graph: grape.Facts, is_whole: bool) -> int:
        return SOURCES_IN_A_CALL if is_whole and not self.weighted else 1

    def prepare(self, g: grape.Fragment) -> None:
        self._is_by_level = g.fragments == 1 and not self.weighted  # the order of the search is that of the counts
        if self._is_by_level:
            self._paths = Paths(np.full(g.size, UNREACHED, np.int32), np.zeros(g.size), np.zeros(g.size))
            self._order = np.zeros(g.size + 1, np.int32)
        else:
            self._paths = Paths(*map(np.asarray, (self._distance, self._count, self._owed)))

    def peval(self, g: grape.Fragment) -> None:
        if self._is_by_level:
            of_edges = self._edge_scores if self.edges else np.zeros(0)
            score_from(g, self.seeds, self._paths, self._order, self._scores, of_edges)
            return
        self._distance[self.seeds] = 0
        self._measure(g, self.seeds)
        g.converge(self._measure, then=self._expect)

    def _measure(self, g: grape.Fragment, changed: np.ndarray) -> None:
        shorten(g, self._distance, changed, self._queue, self.reached, np.inf, NO_VERTICES)

    def _expect(self, g: grape.Fragment) -> None:
        expect_paths(g, self.reached.vertices(), self._distance, self._awaited)
        g.then(self._leave_source)

    def _leave_source(self, g: grape.Fragment) -> None:
        self._arriving[self.seeds] = ONE_PATH
        self._finished: list[np.ndarray] = []  # by each superstep of counting that is yet to be gone back through
        self._count_paths(g, self.seeds)
        g.converge(self._count_paths, then=self._turn_back)

    def _count_paths(self, g: grape.Fragment, changed: np.ndarray) -> None:
        """Every fragment takes part in every superstep of this phase, so that all can go back through them in step."""
        finished, told = finish_counts(g, changed, self._arriving, self._awaited, self._paths)
        self._finished.append(finished)
        g.report(np.concatenate((finished, told)))
        if len(finished) and g.fragments > 1:
            g.again()

    def _turn_back(self, g: grape.Fragment) -> None:
        if sum(map(len, self._finished)) < len(self.reached):
            raise grape.GrapeError(
                "an undirected edge or a directed cycle has a length of zero, or one too small to change a distance, "
                "so there is no end of shortest paths. Give those edges a larger weight, or leave out --weighted"
            )
        self._go_back(g, NO_VERTICES)
        g.converge(self._go_back)

    def _go_back(self, g: grape.Fragment, changed: np.ndarray) -> None:
        finished = self._finished.pop() if self._finished else NO_VERTICES
        go_back(g, finished, int(self.seeds[0]) if len(self.seeds) else -1, self._paths, self._scores, False)
        g.report(finished)
        if self._finished:
            g.again()

    def finish(self, g: grape.Fragment) -> None:
        if self.edges and not self._is_by_level:
            score_edges(g, self.reached.vertices(), self._paths, self._edge_scores)

    def table(self, g: grape.Fragment) -> dict[str, np.ndarray] | None:
        if self.edges:
            return None
        pairs = self.other_sources(g) * max(g.vertices - 2, 1)
        return {"betweenness": finite(self._scores[: g.inner]) / pairs}

    def edge_table(self, g: grape.Fragment) -> dict[str, np.ndarray] | None:
        if not self.edges:
            return None
        sources, targets = arc_ends(g)
        shown = slice(None) if g.directed else sources <= targets
        scores = finite(self._edge_scores[shown]) / (self.searched * max(g.vertices - 1.0, 1.0))
        return {"source": sources[shown], "target": targets[shown], "betweenness": scores}


def finite(scores: np.ndarray) -> np.ndarray:
    """The scores, if no count of paths overflowed."""
    if not np.isfinite(scores).all():
        raise grape.GrapeError("the graph has more shortest paths between two vertices than a float can count")
    return scores
