"""Betweenness centrality of vertices or edges as NetworkX defines it: normalised, and following direction.

The method is that of "A Faster Algorithm for Betweenness Centrality", from a batch of sources at a time, one in each
lane. First the shortest paths to each vertex are counted, and each superstep notes which vertices it finished. Those
supersteps are then gone through backwards. A vertex is *owed* (1 + its dependency) / its paths for each path that ends
at a predecessor, so a vertex's dependency is its paths times what its successors are owed.

Without weights, counting is a breadth-first search, one level a superstep. With weights the distances come first, and
a vertex is finished when all its edges on shortest paths have brought their counts. Those edges form no cycle unless
one has a length of zero, and that is refused. From a sample of sources, the answer is an unbiased estimate.
"""

import enum
from typing import NamedTuple

import numpy as np

import grape

from ..arcs import arc_ends
from ..unsigned import u32
from .multi_source import MultiSource, shorten_distances

# Only ratios of counts matter, so they start near the bottom of a float's range: a lattice of side 1,400 needs more
# than its upper half. This leaves room for a dependency of 2^63 over one path.
ONE_PATH = 2.0**-960
UNREACHED = -1
SEVERAL, NONE = -1, -2  # in place of a lane
AHEAD = 8  # a vertex's rows are fetched this many vertices before they are needed
SCORED_ARC = np.dtype([("source", np.int64), ("score", np.float64)])


class Stage(enum.Enum):
    """What the fragments are doing for the present batch."""

    IDLE = enum.auto()
    MEASURING = enum.auto()
    COUNTING = enum.auto()
    GOING_BACK = enum.auto()
    PAIRING_ARCS = enum.auto()


class Scores(NamedTuple):
    of_vertices: np.ndarray
    of_arcs: np.ndarray  # for each out-edge; empty unless edges are asked for


@grape.kernel(boundscheck=False, allocates=False, forceinline=True)
def only_lane(depth: np.ndarray, u: int, level: int) -> int:
    """The lane in which u is on this level, or SEVERAL. On a graph of large diameter the searches seldom meet."""
    count = total = 0
    for lane in range(depth.shape[1]):
        is_on_level = depth[u32(u), lane] == level
        count += is_on_level
        total += is_on_level * lane
    return total if count == 1 else SEVERAL


@grape.kernel(boundscheck=False, allocates=False, forceinline=True)
def prefetch_around(g: grape.Fragment, table: np.ndarray, lanes: int, u: int, lane: int) -> None:
    """Fetch one lane of u's neighbours from a flattened table. Their rows are far apart in memory."""
    if lane != SEVERAL:
        for v in g.neighbors(u):
            grape.prefetch(table, v * lanes + lane)


@grape.kernel(boundscheck=False, allocates=False, forceinline=True)
def finish(v: int, level: int, arriving: np.ndarray, depth: np.ndarray, paths: np.ndarray) -> int:
    """Take in the paths that reach v for the first time. Gives their lane, or SEVERAL or NONE."""
    lanes, count, total = depth.shape[1], 0, 0
    for lane in range(lanes):
        has_paths = arriving[v, lane] != 0
        count += has_paths
        total += has_paths * lane
    first, end = (total, total + 1) if count == 1 else (0, lanes)
    found = NONE
    for lane in range(first, end):
        if arriving[v, lane] and depth[v, lane] == UNREACHED:
            depth[v, lane], paths[v, lane] = level, arriving[v, lane]
            found = lane if found == NONE else SEVERAL
        arriving[v, lane] = 0
    return found


@grape.kernel(boundscheck=False)
def count_level(
    g: grape.Fragment, candidates: np.ndarray, level: int, arriving: np.ndarray, depth: np.ndarray, paths: np.ndarray,
    touched: grape.Frontier,
) -> np.ndarray:  # fmt: skip
    """Finish the candidates in the lanes that reach them for the first time, and send their paths down the edges.

    Gives the finished vertices. Those that paths were sent to are added to `touched`.
    """
    lanes, flat_arriving, flat_depth = depth.shape[1], arriving.reshape(-1), depth.reshape(-1)
    frontier, lane_of, width = np.empty(len(candidates), np.int32), np.empty(len(candidates), np.int64), 0
    for at, v in enumerate(candidates):
        later = candidates[min(at + AHEAD, len(candidates) - 1)]
        grape.prefetch(flat_arriving, later * lanes)
        grape.prefetch(flat_arriving, later * lanes + lanes - 1)
        grape.prefetch(flat_depth, later * lanes)
        grape.prefetch(g.offsets, later)
        if v < g.inner:
            frontier[width], lane_of[width] = v, finish(u32(v), level, arriving, depth, paths)
            width += lane_of[width] != NONE
    leaving = np.empty(lanes)
    for at in range(width):
        u, own, later = u32(frontier[at]), lane_of[at], min(at + AHEAD, width - 1)
        grape.prefetch(g.neighbors(frontier[min(later + AHEAD, width - 1)]), 0)
        prefetch_around(g, flat_depth, lanes, frontier[later], lane_of[later])
        prefetch_around(g, flat_arriving, lanes, frontier[later], lane_of[later])
        if own != SEVERAL:
            for v in g.neighbors(u):
                if v >= g.inner or depth[v, own] == UNREACHED:
                    arriving[v, own] += paths[u, own]
                    touched.add(v)
            continue
        for lane in range(lanes):
            leaving[lane] = paths[u, lane] if depth[u, lane] == level else 0.0
        for v in g.neighbors(u):
            for lane in range(lanes):
                arriving[v, lane] += leaving[lane]
            touched.add(v)
    return frontier[:width].copy()


@grape.kernel(boundscheck=False)
def score_level(
    g: grape.Fragment, frontier: np.ndarray, level: int, owed: np.ndarray, depth: np.ndarray, paths: np.ndarray,
    scores: Scores,
) -> None:  # fmt: skip
    """Add one level's dependencies to the scores. `owed` is set for the deeper levels, and still 0 for the others."""
    lanes, width = depth.shape[1], len(frontier)
    flat_owed, flat_depth, flat_paths = owed.reshape(-1), depth.reshape(-1), paths.reshape(-1)
    lane_of, sums = np.empty(width, np.int64), np.empty((width, lanes))
    for at, u in enumerate(frontier):
        later = frontier[min(at + AHEAD, width - 1)]
        grape.prefetch(flat_depth, later * lanes)
        grape.prefetch(flat_depth, later * lanes + lanes - 1)
        grape.prefetch(g.offsets, later)
        lane_of[at] = only_lane(depth, u, level)
    for at, u in enumerate(frontier):
        own, later = lane_of[at], min(at + AHEAD, width - 1)
        grape.prefetch(g.neighbors(frontier[min(later + AHEAD, width - 1)]), 0)
        prefetch_around(g, flat_owed, lanes, frontier[later], lane_of[later])
        if own != SEVERAL:
            total = 0.0
            for v in g.neighbors(u):
                total += owed[v, own]
            sums[at, own] = total
        else:
            for lane in range(lanes):
                sums[at, lane] = 0.0
            for v in g.neighbors(u):
                for lane in range(lanes):
                    sums[at, lane] += owed[v, lane]
        if len(scores.of_arcs):
            for lane in range(lanes):
                if depth[u, lane] == level:
                    for j, v in enumerate(g.neighbors(u)):
                        scores.of_arcs[g.offsets[u] + j] += paths[u, lane] * owed[v, lane]
    for at, u in enumerate(frontier):
        own, later = lane_of[at], min(at + AHEAD, width - 1)
        grape.prefetch(flat_paths, frontier[later] * lanes + lane_of[later])
        grape.prefetch(flat_owed, frontier[later] * lanes + lane_of[later])
        first, end = (0, lanes) if own == SEVERAL else (own, own + 1)
        for lane in range(first, end):
            if own != SEVERAL or depth[u, lane] == level:
                owed[u, lane] = 1 / paths[u, lane] + sums[at, lane]
                if level > 0:
                    scores.of_vertices[u] += paths[u, lane] * sums[at, lane]


@grape.kernel(boundscheck=False, allocates=False)
def expect_paths(g: grape.Fragment, distance: np.ndarray, awaited: np.ndarray) -> None:
    """Count at each vertex the edges into it that lie on a shortest path."""
    for u in range(g.inner):
        for v, weight in zip(g.neighbors(u), g.weights(u)):
            for lane in range(distance.shape[1]):
                if v != u and distance[u, lane] + weight == distance[v, lane] < np.inf:
                    awaited[v, lane] += 1


@grape.kernel(boundscheck=False)
def count_weighted(
    g: grape.Fragment, candidates: np.ndarray, arriving: np.ndarray, awaited: np.ndarray, distance: np.ndarray,
    paths: np.ndarray, touched: grape.Frontier,
) -> np.ndarray:  # fmt: skip
    """Finish the candidates that await nothing more, and whatever that frees.

    Gives what was finished, in order, as vertex * lanes + lane. Outer vertices that got paths are added to `touched`.
    """
    lanes = distance.shape[1]
    finished = [np.int64(pair) for pair in range(0)]
    for v in candidates:
        for lane in range(lanes):
            if arriving[v, lane] and not awaited[v, lane]:
                finished.append(v * lanes + lane)
    for pair in finished:  # it grows as it is read
        u, lane = pair // lanes, pair % lanes
        paths[u, lane], arriving[u, lane] = arriving[u, lane], 0
        for v, weight in zip(g.neighbors(u), g.weights(u)):
            if v != u and distance[u, lane] + weight == distance[v, lane]:
                arriving[v, lane] += paths[u, lane]
                awaited[v, lane] -= 1
                if v >= g.inner:
                    touched.add(v)
                elif not awaited[v, lane]:
                    finished.append(v * lanes + lane)
    return np.array(finished, np.int64)


@grape.kernel(boundscheck=False, allocates=False)
def score_weighted(
    g: grape.Fragment, finished: np.ndarray, sources: np.ndarray, owed: np.ndarray, distance: np.ndarray,
    paths: np.ndarray, scores: Scores,
) -> None:  # fmt: skip
    """Add to the scores the dependencies of what one superstep finished. `sources` has each lane's, if it is inner."""
    lanes = distance.shape[1]
    for at in range(len(finished) - 1, -1, -1):
        u, lane = finished[at] // lanes, finished[at] % lanes
        total = 0.0
        for j, v in enumerate(g.neighbors(u)):
            if v != u and distance[u, lane] + g.weights(u)[j] == distance[v, lane]:
                total += owed[v, lane]
                if len(scores.of_arcs):
                    scores.of_arcs[g.offsets[u] + j] += paths[u, lane] * owed[v, lane]
        owed[u, lane] = 1 / paths[u, lane] + total
        if u != sources[lane]:
            scores.of_vertices[u] += paths[u, lane] * total


class Betweenness(MultiSource, tolerance=1e-9, version=2):
    """Each vertex's or edge's share of the shortest paths, exact or sampled.

    >>> grape.run("betweenness", nx.path_graph(3)).to_dict()
    {0: 0.0, 1: 1.0, 2: 0.0}
    >>> grape.run("betweenness", nx.path_graph(2), edges=True).to_dict()
    {(0, 1): 1.0}
    """

    edges: bool = grape.parameter(False, "score the edges, and not the vertices")

    _arriving = grape.Variable(np.float64, 0, grape.SUM, shape=lambda self: self.lanes)
    _owed = grape.Variable(np.float64, 0, grape.OWNER, shape=lambda self: self.lanes)
    _distance = grape.Variable(np.float64, np.inf, grape.MIN, shape=lambda self: self.lanes)
    _awaited = grape.Variable(np.int32, 0, grape.SUM, shape=lambda self: self.lanes)
    _opposite_arcs = grape.Messages(SCORED_ARC)
    _lane_sources: np.ndarray  # with weights, each lane's source if it is inner, or else -1

    def start(self, g: grape.Fragment) -> None:
        self._stage = Stage.IDLE
        self._scores = Scores(np.zeros(g.inner), np.zeros(g.offsets[g.inner] if self.edges else 0))
        grape.require_memory(28 * g.size * self.lanes, "the searches", "Lower --lanes")  # three floats and an int32
        self._paths, self._touched = np.zeros((g.inner, self.lanes)), grape.Frontier(g.size)
        self._finished: list[np.ndarray] = []  # by each superstep of counting that is yet to be gone back through
        self._scored = [np.empty(0, np.int32)]  # the vertices of the supersteps that have been
        if self.weighted:
            self._keys = np.full(g.size, np.inf)
        else:
            self._depth = np.full((g.inner, self.lanes), UNREACHED, np.int32)

    def next_phase(self, g: grape.Fragment) -> bool:
        if self._stage is Stage.PAIRING_ARCS:
            return False
        if self._stage is Stage.MEASURING:
            expect_paths(g, self._distance, self._awaited)
            self._stage, self._seeds = Stage.COUNTING, np.sort(self._lane_sources[self._lane_sources >= 0])
        elif self._stage is Stage.COUNTING:
            self._refuse_cycles(g)
            self._stage = Stage.GOING_BACK
            g.report(np.empty(0, np.int32))
        elif not self._open_batch(g):
            if g.directed or not self.edges:
                return False
            self._send_opposite_arcs(g)
        g.again()
        return True

    def search(self, g: grape.Fragment, changed: np.ndarray) -> None:
        if self._stage is Stage.MEASURING:
            g.report(shorten_distances(g, self._distance, self._take_seeds(changed), self._keys))
        elif self._stage is Stage.COUNTING:
            self._count(g, changed)
        elif self._stage is Stage.GOING_BACK and self._finished:
            self._go_back(g)
        elif self._stage is Stage.PAIRING_ARCS:
            self._add_opposite_arcs(g)

    def table(self, g: grape.Fragment) -> dict[str, np.ndarray] | None:
        if self.edges:
            return None
        pairs = self.other_sources(g) * max(g.vertices - 2, 1)
        return {"betweenness": finite(self._scores.of_vertices) / pairs}

    def edge_table(self, g: grape.Fragment) -> dict[str, np.ndarray] | None:
        if not self.edges:
            return None
        assert self._sources is not None
        sources, targets = arc_ends(g)
        shown = slice(None) if g.directed else sources <= targets
        scores = finite(self._scores.of_arcs[shown]) / (len(self._sources) * max(g.vertices - 1.0, 1.0))
        return {"source": sources[shown], "target": targets[shown], "betweenness": scores}

    def _open_batch(self, g: grape.Fragment) -> bool:
        """Clear what the last batch left, and seed the next, if there is one."""
        batch = self.next_batch(g, self.lanes)
        if batch is None:
            return False
        self._seeds, lanes = batch
        reached, self._scored = np.concatenate(self._scored), [np.empty(0, np.int32)]
        self._owed[reached] = 0
        self._arriving[self._seeds, lanes] = ONE_PATH
        if self.weighted:
            self._stage, self._distance = Stage.MEASURING, np.inf
            self._distance[self._seeds, lanes] = 0
            self._lane_sources = np.full(self.lanes, -1, np.int32)
            self._lane_sources[lanes] = self._seeds
        else:
            self._stage, self._depth[reached] = Stage.COUNTING, UNREACHED
            g.report(reached)
        return True

    def _take_seeds(self, changed: np.ndarray) -> np.ndarray:
        seeds, self._seeds = self._seeds, changed[:0]
        return np.concatenate((seeds, changed))

    def _count(self, g: grape.Fragment, changed: np.ndarray) -> None:
        """Every fragment takes part in every superstep of this stage, so that all can go back through them in step."""
        candidates = self._take_seeds(changed[changed < g.inner])
        self._touched.clear()
        if self.weighted:
            finished = count_weighted(
                g, np.unique(candidates), self._arriving, self._awaited, self._distance, self._paths, self._touched
            )
        else:
            finished = count_level(
                g, candidates, len(self._finished), self._arriving, self._depth, self._paths, self._touched
            )
            self._seeds = self._touched.vertices()
        self._finished.append(finished)
        g.report(self._touched.vertices())
        if len(finished):
            g.again()

    def _refuse_cycles(self, g: grape.Fragment) -> None:
        if self.weighted and self._awaited[: g.inner].any():
            raise grape.GrapeError(
                "an undirected edge or a directed cycle has a length of zero, or one too small to change a distance, "
                "so there is no end of shortest paths. Give those edges a larger weight, or leave out --weighted"
            )

    def _go_back(self, g: grape.Fragment) -> None:
        finished = self._finished.pop()
        if self.weighted:
            score_weighted(g, finished, self._lane_sources, self._owed, self._distance, self._paths, self._scores)
            finished = (finished // self.lanes).astype(np.int32)
        else:
            score_level(g, finished, len(self._finished), self._owed, self._depth, self._paths, self._scores)
        self._scored.append(finished)
        g.report(finished)
        if self._finished:
            g.again()

    def _send_opposite_arcs(self, g: grape.Fragment) -> None:
        """An undirected edge has an arc at each end. The larger end hands its score to the smaller."""
        sources, targets = arc_ends(g)
        falling = sources > targets
        arcs = np.empty(np.count_nonzero(falling), SCORED_ARC)
        arcs["source"], arcs["score"] = sources[falling], self._scores.of_arcs[falling]
        self._opposite_arcs.send(targets[falling], arcs)
        self._stage = Stage.PAIRING_ARCS

    def _add_opposite_arcs(self, g: grape.Fragment) -> None:
        sources, targets = arc_ends(g)
        vertices, arcs = self._opposite_arcs.received
        self._scores.of_arcs[sources < targets] += arcs["score"][np.lexsort((arcs["source"], vertices))]


def finite(scores: np.ndarray) -> np.ndarray:
    """The scores, if no count of paths overflowed."""
    if not np.isfinite(scores).all():
        raise grape.GrapeError("the graph has more shortest paths between two vertices than a float can count")
    return scores
