"""Subgraph isomorphism: the injective maps of a pattern that keep labels and edges, induced or not.

First `candidates` prunes by label and simulation. The pattern's vertices are then put in an order,
and each candidate lists its candidate neighbours for each pattern edge to a later vertex. A match
belongs to the fragment that owns the image of the first vertex, which fetches the lists that it can
reach from there, and backtracks over them.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

import grape

from .candidates import Candidates

BATCH_CELLS = 1 << 20
PRUNING, COUNTING, FETCHING = range(3)


class Space(NamedTuple):
    """The known lists. An item is a pattern edge's number in the upper half, and an index in the lower."""

    vertices: np.ndarray  # indices, sorted
    begins: np.ndarray
    ends: np.ndarray
    items: np.ndarray


@grape.kernel
def make_lists(g: grape.Fragment, pairs: np.ndarray, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A row of `edges` is (earlier pattern vertex, later one, whether the arc points at the earlier)."""
    starts, items = np.zeros(g.inner + 1, np.int64), [np.int64(item) for item in range(0)]
    for u in range(g.inner):
        for edge in range(len(edges)):
            if pairs[u, edges[edge, 0]]:
                for v in g.in_neighbors(u) if edges[edge, 2] else g.neighbors(u):
                    if pairs[v, edges[edge, 1]] and v != u:
                        items.append(edge << 32 | g.index[v])
        starts[u + 1] = len(items)
    return starts, np.array(items, np.int64)


@grape.kernel
def has_loop(g: grape.Fragment) -> np.ndarray:
    looped = np.zeros(g.inner, np.bool_)
    for u in range(g.inner):
        for v in g.neighbors(u):
            looped[u] |= v == u
    return looped


@grape.kernel
def bisect(items: np.ndarray, low: int, high: int, item: int) -> int:
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if items[middle] < item else (low, middle)
    return low


@grape.kernel
def backtrack(
    space: Space, edges: np.ndarray, first_edges: np.ndarray, roots: np.ndarray, stack: np.ndarray, out: np.ndarray
) -> int:
    """Give the number of further matches. If `out` has rows, stop when they are full, and go on in the next call.

    The edges into position i of the order are first_edges[i]:first_edges[i + 1], with their ends as positions.
    `stack` has each position's image, its next and last item to try, and its list, then the depth in a corner.
    """
    image, following, last, begin, end = stack[0], stack[1], stack[2], stack[3], stack[4]
    depth, final, found = stack[5, 0], len(first_edges) - 2, 0
    while depth >= 0 and not 0 < len(out) == found:
        if following[depth] == last[depth]:
            depth -= 1
            continue
        v = space.items[following[depth]] & 0xFFFFFFFF if depth else roots[following[depth]]
        following[depth] += 1
        fits = True
        for earlier in range(depth):
            fits &= image[earlier] != v
        for edge in range(first_edges[depth] + 1, first_edges[depth + 1] if fits else 0):
            at = bisect(space.items, begin[edges[edge, 0]], end[edges[edge, 0]], edge << 32 | v)
            if at == end[edges[edge, 0]] or space.items[at] != edge << 32 | v:
                fits = False
                break
        if not fits:
            continue
        image[depth] = v
        if depth == final:
            for position in range(final + 1 if len(out) else 0):
                out[found, position] = image[position]
            found += 1
            continue
        row = bisect(space.vertices, 0, len(space.vertices), v)
        known = row < len(space.vertices) and space.vertices[row] == v
        begin[depth], end[depth] = (space.begins[row], space.ends[row]) if known else (0, 0)
        depth += 1
        edge = first_edges[depth]
        following[depth] = bisect(space.items, begin[edges[edge, 0]], end[edges[edge, 0]], edge << 32)
        last[depth] = bisect(space.items, following[depth], end[edges[edge, 0]], (edge + 1) << 32)
    stack[5, 0] = depth
    return found


@grape.kernel
def far_ends(space: Space, vertices: np.ndarray, edge: int) -> np.ndarray:
    found = [np.int64(item) for item in range(0)]
    for v in vertices:
        row = bisect(space.vertices, 0, len(space.vertices), v)
        low = bisect(space.items, space.begins[row], space.ends[row], edge << 32)
        for at in range(low, bisect(space.items, low, space.ends[row], (edge + 1) << 32)):
            found.append(space.items[at] & 0xFFFFFFFF)
    return np.array(found, np.int64)


class Subgraph(Candidates, edges="both", version=1):
    """The matches of a pattern in the graph, symmetric ones counted separately."""

    _sizes = grape.Aggregate(np.int64, shape=lambda self: len(self.pattern))
    _lists = grape.Lists(np.int64)
    _phase = PRUNING

    def inceval(self, g: grape.Fragment, changed: np.ndarray) -> None:
        if self._phase == FETCHING:
            self._take_lists(g)
        else:
            super().inceval(g, changed)

    def next_phase(self, g: grape.Fragment) -> bool:
        self._phase += 1
        if self._phase == COUNTING:
            self._pairs[: g.inner] &= has_loop(g)[:, None] | ~self._arcs.diagonal()
            self._sizes.add(self._pairs[: g.inner].sum(axis=0))
        elif self._phase == FETCHING:
            self._choose_order(g.directed)
            by_vertex = np.c_[self._order[self._edges[:, :2]], self._edges[:, 2]]
            self._lists.offer(*make_lists(g, self._pairs, by_vertex))
            self._space = Space(*np.empty((4, 0), np.int64))
            self._images = [np.sort(g.index[: g.inner][self._pairs[: g.inner, self._order[0]]])]
            self._ask()
        return self._phase <= FETCHING

    def _choose_order(self, directed: bool) -> None:
        """Next is the vertex with the most edges to those before it, and then with the fewest candidates."""
        arcs, sizes = self._arcs, self._sizes.value
        linked = arcs | arcs.T
        order = [int(np.argmin(sizes / np.maximum(linked.sum(axis=1), 1)))]
        while left := [p for p in range(len(arcs)) if p not in order]:
            order.append(min(left, key=lambda p: (-linked[p, order].sum(), sizes[p])))
        edges = [
            (i, j, backwards)
            for j in range(len(order))
            for i in reversed(range(j))
            for backwards in range(1 + directed)
            if (arcs.T if backwards else arcs)[order[i], order[j]]
        ]
        self._order, self._edges = np.array(order), np.array(edges, np.int64).reshape(-1, 3)
        self._first_edges = self._edges[:, 1].searchsorted(np.arange(len(order) + 1))

    def _ask(self) -> None:
        """Fetch the lists of the newest position's possible images, if a later position needs them."""
        needed = (self._edges[:, 0] == len(self._images) - 1).any()
        self._wanted = np.setdiff1d(self._images[-1] if needed else [], self._space.vertices).astype(np.int64)
        self._lists.fetch(self._wanted)

    def _take_lists(self, g: grape.Fragment) -> None:
        (starts, items), old = self._lists.fetched, self._space
        new = self._wanted, starts[:-1] + len(old.items), starts[1:] + len(old.items), items
        vertices, begins, ends, items = (np.concatenate(pair) for pair in zip(old, new))
        order = vertices.argsort()
        self._space = Space(vertices[order], begins[order], ends[order], items)
        if len(self._images) < len(self._order) - 1:
            edge = self._first_edges[len(self._images)]
            self._images.append(np.unique(far_ends(self._space, self._images[self._edges[edge, 0]], edge)))
            self._ask()

    def _matches(self, rows: int) -> Iterator[tuple[int, np.ndarray]]:
        stack = np.zeros((6, len(self._order)), np.int64)
        stack[2, 0] = len(self._images[0])
        while stack[5, 0] >= 0:
            out = np.empty((rows, len(self._order)), np.int64)
            yield backtrack(self._space, self._edges, self._first_edges, self._images[0], stack, out), out

    def partial(self, g: grape.Fragment) -> int:
        return sum(found for found, _ in self._matches(0))

    def assemble(self, partials: list[int]) -> int:
        return sum(partials)

    def listing(self, g: grape.Fragment) -> Iterator[dict[str, grape.Column]]:
        positions = dict(zip(self.pattern, self._order.argsort()))
        for found, out in self._matches(BATCH_CELLS // len(self._order)):
            yield {f"p{p}": grape.Column(out[:found, at], ids=True) for p, at in positions.items()}
