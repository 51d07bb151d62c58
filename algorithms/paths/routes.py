"""The sources of `sssp` and `bfs`, and what both can add to their lengths: nearest sources, predecessors and a path.

An edge is tight if it lies on some shortest path. A vertex's predecessor is the near end of a tight
edge: of those with the fewest edges back to a source, the one with the smallest id. Counting edges
makes the predecessors a forest even where weights of zero close a cycle of tight edges.

A vertex's nearest source is the smallest from which tight edges lead to it. If that is asked for, its
predecessors lead there.
"""

from typing import Any

import numpy as np

import grape

from ..arcs import NO_VERTICES, inner_vertices

# The best offer that a vertex has had: the length and the edges of a path, and the index of its last vertex but one.
LINK = np.dtype([("length", np.float64), ("edges", np.int64), ("predecessor", np.int64)])
NO_PATH = np.iinfo(np.int64).max


@grape.kernel(boundscheck=False)
def better(a: Any, b: Any) -> Any:
    return a if (a["length"], a["edges"], a["predecessor"]) <= (b["length"], b["edges"], b["predecessor"]) else b


@grape.kernel(boundscheck=False)
def hand_on(g: grape.Fragment, lengths: np.ndarray, nearest: np.ndarray, seeds: np.ndarray) -> None:
    """Hand the seeds' sources on over tight edges. With the smallest first, no vertex is written to twice."""
    stack = list(seeds[::-1])
    while stack:
        u = stack.pop()
        for v, weight in zip(g.neighbors(u), g.weights(u)):
            if lengths[u] + np.float64(weight) == lengths[v] < np.inf and nearest[u] < nearest[v]:
                nearest[v] = nearest[u]
                stack.append(v)


@grape.kernel(boundscheck=False)
def link_up(
    g: grape.Fragment, lengths: np.ndarray, nearest: np.ndarray, links: np.ndarray, seeds: np.ndarray, cutoff: float
) -> np.ndarray:
    """Search breadth first over tight edges, and give the outer vertices that were offered a link.

    `nearest` is empty unless it is asked for.
    """
    queue = [u for u in seeds if u < g.inner and links[u]["length"] == lengths[u]]
    offered = queue[:0]
    for u in queue:  # it grows as it is read
        edges = links[u]["edges"] + 1
        for v, weight in zip(g.neighbors(u), g.weights(u)):
            length, link = lengths[u] + np.float64(weight), links[v]
            is_better = (length, edges, g.index[u]) < (link["length"], link["edges"], link["predecessor"])
            # A copy's length may be too high. Its owner then ignores the offer, and prefers any tight one.
            if length <= min(lengths[v], cutoff) and is_better and (not len(nearest) or nearest[u] == nearest[v]):
                if v >= g.inner:
                    offered.append(v)
                elif length < link["length"] or edges < link["edges"]:
                    queue.append(v)
                link["length"], link["edges"], link["predecessor"] = length, edges, g.index[u]
    return np.array(offered, np.int32)


class Routes(grape.Algorithm, repeats="min", multigraph=True):
    """A subclass measures the lengths. Then each vertex finds its source and its link, and a walk follows the links."""

    source: grape.Vertex = grape.parameter(help="where paths start")
    sources: list[grape.Vertex] | None = grape.parameter(None, "start from all of these", low=1, instead_of="source")
    target: grape.Vertex | None = grape.parameter(None, "also give a shortest path to this vertex")
    predecessors: bool = grape.parameter(False, "add a column with each vertex's predecessor")
    nearest: bool = grape.parameter(False, "add a column with each vertex's nearest source")
    cutoff: float | None = grape.parameter(None, "search no further than this; the rest is unreachable", low=0)

    _final = grape.Variable(np.float64)  # the lengths once more, so that the copies have them too
    _nearest = grape.Variable(grape.Vertex, merge=grape.MIN)
    _link = grape.Variable(LINK, (np.inf, NO_PATH, -1), better, one_way=True, idempotent=True)
    _walker = grape.Aggregate(np.int64, -1, grape.MAX)  # the vertex at which the walk from the target goes on

    def lengths(self) -> np.ndarray:
        """The variable with each vertex's length so far."""
        raise NotImplementedError

    def gives_only_lengths(self) -> bool:
        return not (self.predecessors or self.nearest) and self.target is None

    def can_be_repaired(self) -> bool:
        return self.gives_only_lengths() and self.cutoff is None

    def limit(self) -> float:
        return np.inf if self.cutoff is None else self.cutoff

    def inner_sources(self, g: grape.Fragment) -> np.ndarray:
        return inner_vertices(g, self.sources or [self.source])

    def link_afterwards(self, g: grape.Fragment) -> None:
        """For PEval to call. The subclass's IncEval measures the lengths."""
        if not self.gives_only_lengths():
            g.converge(self.inceval, then=self._share_lengths if self.nearest else self._link_sources)

    def _share_lengths(self, g: grape.Fragment) -> None:
        self._final[: g.inner] = self.lengths()[: g.inner]
        g.then(self._name_sources)

    def _name_sources(self, g: grape.Fragment) -> None:
        seeds = self.inner_sources(g)
        self._nearest[seeds] = g.index[seeds]
        self._hand_on(g, seeds)
        g.converge(self._hand_on, then=self._link_sources if self.predecessors or self.target is not None else None)

    def _hand_on(self, g: grape.Fragment, changed: np.ndarray) -> None:
        hand_on(g, self._final, self._nearest, changed[np.argsort(self._nearest[changed])])

    def _link_sources(self, g: grape.Fragment) -> None:
        seeds = self.inner_sources(g)
        self._link[seeds] = (0, 0, -1)
        self._link_up(g, seeds)
        g.converge(self._link_up, then=None if self.target is None else self._leave_target)

    def _link_up(self, g: grape.Fragment, changed: np.ndarray) -> None:
        nearest = self._nearest if self.nearest else np.empty(0, np.int64)
        g.report(link_up(g, self.lengths(), nearest, self._link, changed, self.limit()))

    def _leave_target(self, g: grape.Fragment) -> None:
        self._steps: list[tuple[int, int, float]] = []
        self._walk(g, g.find(self.target))
        g.converge(self._walk_on)

    def _walk_on(self, g: grape.Fragment, changed: np.ndarray) -> None:
        self._walk(g, g.local(np.array([self._walker.value])))

    def _walk(self, g: grape.Fragment, at: np.ndarray) -> None:
        """Follow the links from the local vertex in `at`, if it has one, for as long as they stay in this fragment."""
        g.report(NO_VERTICES)
        while len(at) and 0 <= at[0] < g.inner and self._link[at[0]]["edges"] != NO_PATH:
            length, edges, predecessor = self._link[at[0]].item()
            self._steps.append((edges, int(g.index[at[0]]), length))
            if predecessor < 0:
                break
            at = g.local(np.array([predecessor]))
            if not 0 <= at[0] < g.inner:
                self._walker.add(predecessor)
                g.again()

    def further_columns(self) -> dict[str, grape.Column]:
        columns = {"predecessor": grape.Column(self._link["predecessor"], ids=True)} if self.predecessors else {}
        return columns | ({"nearest": grape.Column(self._nearest, ids=True)} if self.nearest else {})

    def partial(self, g: grape.Fragment) -> Any:
        return None if self.target is None else self._steps

    def assemble(self, partials: list[Any]) -> dict[str, Any] | None:
        if self.target is None:
            return None
        steps = sorted(step for partial in partials for step in partial)
        path = grape.Column(np.array([index for _, index, _ in steps], np.int64), ids=True)
        return {"length": self.lengths().dtype.type(steps[-1][2]) if steps else np.inf, "path": path}


class RoutesRepair(grape.Repair):
    """A length is the best value that a path brings, so the engine repairs the variable of a subclass."""

    source: grape.Vertex
    sources: list[grape.Vertex] | None
    _unreached = np.inf

    def alone(self, g: grape.Fragment, vertices: np.ndarray) -> np.ndarray:
        return np.where(np.isin(vertices, inner_vertices(g, self.sources or [self.source])), 0, self._unreached)
