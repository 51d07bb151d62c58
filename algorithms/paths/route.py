"""The k shortest simple paths from a source to a target. Weights must not be negative.

A first search measures the distances from the source, as far as the target's. Routes are then found backwards from the
target, as in "Finding the K Shortest Loopless Paths in a Network": each later one keeps an end of an earlier one, and
leaves it at a *spur* by another edge. These searches add up *detours*, which is how much longer an edge makes the way
from the source, so they head straight for it. A spur is searched only when its best edge promises the shortest route.

So a route costs about the edges within its length of the source, and at worst that for each of its vertices. Every
fragment keeps the routes and the spurs, and takes the same decisions. Of equal ways, that with the fewest edges wins.
"""

import bisect
import heapq
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

import grape

from ..arcs import NO_VERTICES, inner_vertices
from ..unsigned import u32
from .bounded_search import shorten

# A vertex's best offer of a way to the spur: its edges, the index of its next vertex, and the weight up to that.
LINK = np.dtype([("edges", np.int64), ("next", np.int64), ("weight", np.float64)])
NO_LINK = np.iinfo(np.int64).max, -1, 0.0
VERTEX, NEXT, WEIGHT, DETOUR = range(4)  # the columns of a route's steps, which are listed from the target back
BLOCKED = -1.0  # the detour of a vertex that the route has passed already


class Spur(NamedTuple):
    """The routes that end as one does, and come to that end from none of the banned vertices."""

    detour: float  # of the best of them, or while it is open a lower bound
    is_open: bool  # whether it has yet to be searched
    number: int  # which settles ties
    steps: np.ndarray  # of that one route, or of the best of them
    at: int  # the spur's place in the steps
    banned: tuple[float, ...]
    others: np.ndarray  # the bound and the place of that route's spurs that are to follow it, from the best


@grape.kernel(boundscheck=False)
def better(a: Any, b: Any) -> Any:
    return a if (a["edges"], a["next"]) <= (b["edges"], b["next"]) else b


@grape.kernel(boundscheck=False, allocates=False, forceinline=True)
def detour_of(distance: np.ndarray, u: int, weight: float, v: int) -> float:
    """Of the edge from u to v. It is exactly 0 on a shortest path, and never less."""
    return distance[u32(u)] + weight - distance[u32(v)]


@grape.kernel(boundscheck=False, allocates=False)
def search_back(
    g: grape.Fragment, seeds: np.ndarray, distance: np.ndarray, detour: np.ndarray, queue: grape.Waiting,
    reached: grape.Frontier, limit: float, source: np.ndarray,
) -> None:  # fmt: skip
    """Dijkstra's search against the edges, up to the limit or the detour of the source, if that is an inner vertex."""
    queue.push_all(seeds)
    while queue:
        v = queue.pop()
        reached.add(v)
        if len(source):
            limit = min(limit, detour[source[0]])
        for u, weight in zip(g.in_neighbors(v), g.in_weights(v)):
            offer = detour[u32(v)] + detour_of(distance, u, weight, v)
            if offer < detour[u] and offer <= limit:
                detour[u] = offer
                queue.push(u)
                reached.add(u)


@grape.kernel(boundscheck=False)
def link_back(
    g: grape.Fragment, seeds: np.ndarray, distance: np.ndarray, detour: np.ndarray, links: np.ndarray, limit: float
) -> None:
    """Search breadth first over the edges that gave the detours."""
    queue = [v for v in seeds if v < g.inner]
    for v in queue:  # it grows as it is read
        edges = links[v]["edges"] + 1
        for u, weight in zip(g.in_neighbors(v), g.in_weights(v)):
            link, is_tight = links[u], detour[v] + detour_of(distance, u, weight, v) == detour[u] <= limit
            if is_tight and (edges, g.index[v]) < (link["edges"], link["next"]):
                if u < g.inner and edges < link["edges"]:
                    queue.append(u)
                link["edges"], link["next"], link["weight"] = edges, g.index[v], weight


@grape.kernel(boundscheck=False)
def least_detours(g: grape.Fragment, route: np.ndarray, distance: np.ndarray, passed: grape.Frontier) -> np.ndarray:
    """For each inner vertex of a route, the least detour of an edge by which another simple path may come to it."""
    least = np.full(len(route), np.inf)
    for at, v in enumerate(route[:-1]):
        for step in (v, route[at + 1]):
            if step >= 0:
                passed.add(step)
        if 0 <= v < g.inner:
            for u, weight in zip(g.in_neighbors(v), g.in_weights(v)):
                if u not in passed:
                    least[at] = min(least[at], detour_of(distance, u, weight, v))
    passed.clear()
    return least


class Route(
    grape.Algorithm, edges="both", repeats="min", weights="narrow", negative_weights=False, bounded=True, version=1
):
    """The shortest route between two vertices, or the k shortest, step by step.

    >>> grape.run("route", nx.cycle_graph(5), source=0, target=2, k=2).value
    {'lengths': [2.0, 3.0], 'routes': [[0, 1, 2], [0, 4, 3, 2]]}
    """

    source: grape.Vertex = grape.parameter(help="where the routes start")
    target: grape.Vertex = grape.parameter(help="where they end")
    k: int = grape.parameter(1, "how many routes, from the shortest on", low=1)

    _distance = grape.Variable(np.float64, np.inf, grape.MIN)
    _by_distance = grape.Queue(_distance)
    _detour = grape.Variable(np.float64, np.inf, grape.MIN)
    _by_detour = grape.Queue(_detour)
    _link = grape.Variable(LINK, NO_LINK, better, one_way=True, idempotent=True)
    _arrival = grape.Aggregate(np.float64, merge=grape.MIN)  # the value at the vertex that the present search seeks
    _piece = grape.Aggregate(np.float64, shape=None)  # some steps, from the one fragment that walks
    _least = grape.Aggregate(np.float64, merge=grape.MIN, shape=None)

    def peval(self, g: grape.Fragment) -> None:
        self._source, self._target = inner_vertices(g, [self.source]), inner_vertices(g, [self.target])
        self._reached = grape.Frontier(g.size)
        self._routes: list[np.ndarray] = []
        self._spurs: list[Spur] = []  # a heap
        self._known: list[float] = []  # the detours of all routes that have been found, in order
        self._numbered = 0
        for target in self._target:
            self._piece.add([[g.index[target], -1, 0, 0]])
        self._distance[self._source] = 0
        self._measure(g, self._source)
        g.converge(self._measure, then=self._leave_target)

    def _measure(self, g: grape.Fragment, changed: np.ndarray) -> None:
        shorten(g, self._distance, changed, self._by_distance, self._reached, self._arrival.value, self._target)
        for target in self._target:
            self._arrival.add(self._distance[target])

    def _leave_target(self, g: grape.Fragment) -> None:
        """What lies beyond the target counts as just as far, so it does not matter how much of it was measured."""
        self._reached.clear()
        self._near = np.minimum(self._distance, self._arrival.value)
        if self._arrival.value < np.inf:
            self._add_spur(0.0, self.source != self.target, self._piece.value, 0, ())
            self._take_spur(g)

    def _add_spur(
        self, detour: float, is_open: bool, steps: np.ndarray, at: int, banned: tuple[float, ...], others: Any = ()
    ) -> None:
        self._numbered += 1
        heapq.heappush(self._spurs, Spur(detour, is_open, self._numbered, steps, at, banned, others))

    def _add_best_of(self, steps: np.ndarray, spurs: np.ndarray) -> None:
        if len(spurs):
            bound, at = spurs[0, 0], int(spurs[0, 1])
            self._add_spur(bound, True, steps, at, (steps[at + 1, VERTEX],), spurs[1:])

    def _take_spur(self, g: grape.Fragment) -> None:
        """Search the most promising one. If its route is known already, that is the next shortest."""
        if not self._spurs or len(self._routes) == self.k:
            g.stop()
            return
        spur = self._spur = heapq.heappop(self._spurs)
        if spur.is_open:
            self._add_best_of(spur.steps, spur.others)
            self._leave_spur(g)
        else:
            self._routes.append(spur.steps)
            self._least.add(least_detours(g, local_vertices(g, spur.steps), self._near, self._reached))
            g.then(self._branch)

    def _branch(self, g: grape.Fragment) -> None:
        """Share out what is left of the spur's routes, now that the best is taken."""
        detour, _, _, steps, at, banned, _ = self._spur
        if len(steps) > 1:
            self._add_spur(detour, True, steps, at, (*banned, steps[at + 1, VERTEX]))
        bounds = steps[:, DETOUR] + self._least.value
        places = np.argsort(bounds, kind="stable")
        places = places[(places > at) & (bounds[places] < np.inf)]
        self._add_best_of(steps, np.column_stack((bounds[places], places)))
        self._take_spur(g)

    def _leave_spur(self, g: grape.Fragment) -> None:
        _, _, _, steps, at, banned, _ = self._spur
        end = local_vertices(g, steps[: at + 1])
        self._detour[end[end >= 0]] = BLOCKED
        self._reached.add_all(end[end >= 0])
        self._limit = self._known[self.k - 1] if len(self._known) >= self.k else np.inf
        self._entries = NO_VERTICES, np.empty(0), np.empty(0)  # the edges to the spur: near ends, weights and detours
        if 0 <= (spur := end[-1]) < g.inner:
            near, weights = g.in_neighbors(spur), g.in_weights(spur).astype(np.float64)
            offers = steps[at, DETOUR] + (self._near[near] + weights - self._near[spur])
            is_free = (self._detour[near] != BLOCKED) & ~np.isin(g.index[near], banned) & (offers <= self._limit)
            self._entries = near[is_free], weights[is_free], offers[is_free]
            self._detour[near[is_free]] = offers[is_free]
        self._search(g, self._entries[0], self._limit)
        g.converge(self._search_on, then=self._link_spur)

    def _search_on(self, g: grape.Fragment, changed: np.ndarray) -> None:
        self._search(g, changed, min(self._limit, self._arrival.value))

    def _search(self, g: grape.Fragment, seeds: np.ndarray, limit: float) -> None:
        self._reached.add_all(seeds)
        search_back(g, seeds, self._near, self._detour, self._by_detour, self._reached, limit, self._source)
        for source in self._source:
            self._arrival.add(self._detour[source])

    def _link_spur(self, g: grape.Fragment) -> None:
        if self._arrival.value == np.inf:
            self._close_search(g)
            return
        near, weights, offers = self._entries
        is_tight = (self._detour[near] == offers) & (offers <= self._arrival.value)
        for u, weight in zip(near[is_tight], weights[is_tight], strict=True):
            self._link[u] = 1, int(self._spur.steps[self._spur.at, VERTEX]), weight
        self._link_back(g, near[is_tight])
        g.converge(self._link_back, then=self._leave_source)

    def _link_back(self, g: grape.Fragment, changed: np.ndarray) -> None:
        link_back(g, changed, self._near, self._detour, self._link, self._arrival.value)

    def _leave_source(self, g: grape.Fragment) -> None:
        self._pieces: list[np.ndarray] = []
        self._walk(g, self._source)

    def _walk(self, g: grape.Fragment, at: np.ndarray) -> None:
        """Follow the links from the local vertex in `at`, if it has one, for as long as they stay in this fragment."""
        steps = []
        while len(at) and 0 <= at[0] < g.inner and self._detour[at[0]] != BLOCKED:
            _, following, weight = self._link[at[0]].item()
            steps.append((g.index[at[0]], following, weight, self._detour[at[0]]))
            at = g.local(np.array([following]))
        if steps:
            self._piece.add(np.array(steps, np.float64))
        g.report(NO_VERTICES)
        g.then(self._walk_on)

    def _walk_on(self, g: grape.Fragment) -> None:
        _, _, _, steps, at, banned, _ = self._spur
        self._pieces.append(self._piece.value)
        following = self._piece.value[-1, NEXT]
        if following != steps[at, VERTEX]:
            self._walk(g, g.local(np.array([following], np.int64)))
            return
        steps = np.concatenate((steps[: at + 1], np.concatenate(self._pieces)[::-1]))
        self._add_spur(self._arrival.value, False, steps, at, banned)
        bisect.insort(self._known, self._arrival.value)
        self._close_search(g)

    def _close_search(self, g: grape.Fragment) -> None:
        """The next begins a superstep later, when all copies are reset."""
        reached = self._reached.vertices()
        self._detour[reached], self._link[reached] = np.inf, NO_LINK
        self._reached.clear()
        g.then(self._take_spur)

    def assemble(self, partials: list[Any]) -> dict[str, Any]:
        routes = self._from_source()
        lengths = [float(distances[-1]) for _, distances in routes]
        return {"lengths": lengths, "routes": [vertices for vertices, _ in routes]}

    def listing(self, g: grape.Fragment) -> Iterator[dict[str, Any]]:
        routes = self._from_source() if g.number == 0 else []
        for number, (vertices, distances) in enumerate(routes or [(grape.Column(NO_VERTICES, ids=True), np.empty(0))]):
            steps = np.arange(len(distances))
            yield {"route": np.full_like(steps, number), "step": steps, "vertex": vertices, "distance": distances}

    def _from_source(self) -> list[tuple[grape.Column, np.ndarray]]:
        """Each route's vertices and their distances. Detours round otherwise than lengths, so these are sorted."""
        routes = [
            (grape.Column(steps[::-1, VERTEX].astype(np.int64), ids=True), np.append(0, steps[:0:-1, WEIGHT].cumsum()))
            for steps in self._routes
        ]
        return sorted(routes, key=lambda route: route[1][-1])


def local_vertices(g: grape.Fragment, steps: np.ndarray) -> np.ndarray:
    """That of each step, or -1."""
    return g.local(steps[:, VERTEX].astype(np.int64))
