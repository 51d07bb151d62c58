"""Subgraph isomorphism: the injective maps of a pattern that keep labels and edges, induced or not.

First `candidates` prunes by label, degree and simulation. The pattern's vertices are then put in an order, and each
candidate lists its candidate neighbours for each pattern edge to a later *position* in that order. A match belongs to
the fragment that owns the image of the first position, which finds it by backtracking over the lists. That costs a step
for each match of the first few positions. Of symmetric matches one is counted, by the conditions of `symmetry`.

The lists of other fragments are fetched in batches, as in a block nested-loop join. A position's possible images are
cut into ranges of indices whose lists fit a batch. A *block* is one range for each position, and every match lies in
exactly one block. A fragment holds one block's lists at a time, and ends when it has been through all blocks.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

import grape

from ..arcs import bisect
from .candidates import Candidates
from .symmetry import symmetry_conditions

BATCH_ITEMS = 1 << 20  # fetched for one position, or a quarter of the fragment's own lists if that is more
BATCH_CELLS = 1 << 20  # of the listing
INDEX_BITS = 43  # an item of a list has an index in these, and a pattern edge's number in the 20 above
NO_LIMIT = 1 << INDEX_BITS
NO_VERTICES = np.empty(0, np.int64)


class Plan(NamedTuple):
    """The pattern's edges by position, in the order of their later ends."""

    earlier: np.ndarray  # each edge's earlier end
    first_edges: np.ndarray  # the edges into position i are first_edges[i]:first_edges[i + 1]


class Held(NamedTuple):
    """The lists that a fragment holds. That of vertices[i] is items[begins[i]:ends[i]], and is sorted."""

    vertices: np.ndarray  # indices, sorted
    begins: np.ndarray
    ends: np.ndarray
    items: np.ndarray


class Cursor(NamedTuple):
    """Where backtracking stands, with an entry for each position."""

    low: np.ndarray  # the block's range of indices
    high: np.ndarray
    image: np.ndarray
    following: np.ndarray  # the items that are yet to be tried as its image
    last: np.ndarray
    begin: np.ndarray  # the image's list
    end: np.ndarray


@grape.kernel(boundscheck=False)
def make_lists(
    g: grape.Fragment, pairs: np.ndarray, earlier: np.ndarray, later: np.ndarray, backwards: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The inner vertices' lists, as (starts, items), for the edges between these pattern vertices."""
    starts, items = np.zeros(g.inner + 1, np.int64), [np.int64(item) for item in range(0)]
    for u in range(g.inner):
        for edge in range(len(earlier)):
            if pairs[u, earlier[edge]]:
                for v in g.in_neighbors(u) if backwards[edge] else g.neighbors(u):
                    if pairs[v, later[edge]] and v != u:
                        items.append((edge << INDEX_BITS) + g.index[v])
        starts[u + 1] = len(items)
    return starts, np.array(items, np.int64)


@grape.kernel(boundscheck=False, allocates=False)
def drop_unfit(g: grape.Fragment, arcs: np.ndarray, pairs: np.ndarray) -> None:
    """Drop the inner vertices' pairs that lack the degrees or the loop of their pattern vertex."""
    for p in range(len(arcs)):
        out_degree, in_degree = arcs[p].sum(), arcs[:, p].sum()
        for u in range(g.inner):
            has_degrees = len(g.neighbors(u)) >= out_degree and len(g.in_neighbors(u)) >= in_degree
            pairs[u, p] = pairs[u, p] and has_degrees and (not arcs[p, p] or u in g.neighbors(u))


@grape.kernel(boundscheck=False, allocates=False)
def neighbors_along(items: np.ndarray, begin: int, end: int, edge: int, low: int, high: int) -> tuple[int, int]:
    """The part of the list items[begin:end] that is for one pattern edge, and has indices from `low` up to `high`."""
    first = bisect(items, begin, end, (edge << INDEX_BITS) + low)
    return first, bisect(items, first, end, (edge << INDEX_BITS) + high)


@grape.kernel(boundscheck=False, allocates=False, forceinline=True)
def narrowest_edge(plan: Plan, cursor: Cursor, position: int) -> int:
    """Of the edges into a position, the one whose other end has the shortest list. A hub's would make it quadratic."""
    narrowest, shortest = 0, NO_LIMIT
    for edge in range(plan.first_edges[position], plan.first_edges[position + 1]):
        length = cursor.end[plan.earlier[edge]] - cursor.begin[plan.earlier[edge]]
        if length < shortest:
            narrowest, shortest = edge, length
    return narrowest


@grape.kernel(boundscheck=False, allocates=False, forceinline=True)
def fits(items: np.ndarray, plan: Plan, cursor: Cursor, position: int, v: int, found_along: int) -> bool:
    """Whether v is unused, and has the position's edges. The one that it was found along needs no check."""
    for earlier in range(position):
        if cursor.image[earlier] == v:
            return False
    for edge in range(plan.first_edges[position], plan.first_edges[position + 1]):
        if edge == found_along:
            continue
        item, end = (edge << INDEX_BITS) + v, cursor.end[plan.earlier[edge]]
        at = bisect(items, cursor.begin[plan.earlier[edge]], end, item)
        if at == end or items[at] != item:
            return False
    return True


@grape.kernel(boundscheck=False, allocates=False)
def backtrack(
    held: Held, plan: Plan, is_less: np.ndarray, roots: np.ndarray, cursor: Cursor, position: int, out: np.ndarray
) -> tuple[int, int]:
    """Count a block's matches, or if `out` has rows, write them until those are full.

    `is_less[i, j]` says that position i must have a smaller image than j.
    Gives the number found, and the position to go on from, which is -1 at the end of the block.
    """
    low, high, image, following, last, begin, end = cursor
    found = 0
    while position >= 0:
        if following[position] == last[position]:
            position -= 1
            continue
        item = held.items[following[position]] if position else roots[following[position]]
        v = item % NO_LIMIT
        following[position] += 1
        if not fits(held.items, plan, cursor, position, v, item >> INDEX_BITS):
            continue
        image[position] = v
        if position < len(image) - 1:
            row = bisect(held.vertices, 0, len(held.vertices), v)
            if row < len(held.vertices):  # if v's list is not held, no later position reads it
                begin[position], end[position] = held.begins[row], held.ends[row]
            position += 1
            edge = narrowest_edge(plan, cursor, position)
            parent = plan.earlier[edge]
            least, limit = low[position], high[position]
            for earlier in range(position):
                least = max(least, image[earlier] + 1) if is_less[earlier, position] else least
                limit = min(limit, image[earlier]) if is_less[position, earlier] else limit
            following[position], last[position] = neighbors_along(
                held.items, begin[parent], end[parent], edge, least, limit
            )
            continue
        if len(out):
            for column in range(len(image)):
                out[found, column] = image[column]
        found += 1
        if found == len(out):
            break
    return found, position


@grape.kernel(boundscheck=False)
def reached_along(held: Held, rows: np.ndarray, edge: int) -> np.ndarray:
    """The indices that these held lists have for one pattern edge, with repeats."""
    found = [np.int64(item) for item in range(0)]
    for row in rows:
        first, last = neighbors_along(held.items, held.begins[row], held.ends[row], edge, 0, NO_LIMIT)
        for item in held.items[first:last]:
            found.append(item % NO_LIMIT)
    return np.array(found, np.int64)


@dataclass
class Ranges:
    """One position's possible images, and how far the search has come through them."""

    images: np.ndarray  # sorted indices
    low: int = 0
    high: int = NO_LIMIT
    batches: list[np.ndarray] = field(default_factory=list)  # the images whose lists each later range must fetch
    fetched: np.ndarray = field(default_factory=NO_VERTICES.copy)  # those of the present range


class Blocks:
    """Goes through a fragment's blocks. While `is_waiting`, a fetch is on its way, and `take` must be called next."""

    def __init__(self, plan: Plan, own: Held, roots: np.ndarray, lengths: Any, lists: Any) -> None:
        """`lengths` and `lists` are the plugin's `grape.Lists` of those names."""
        self._plan, self._held, self._lengths, self._lists = plan, own, lengths, lists
        self._batch_items = max(BATCH_ITEMS, len(own.items) // 4)
        self._positions = [Ranges(roots)]
        self._missing = NO_VERTICES  # the images whose lists' lengths were asked for
        self._descend()

    @property
    def is_over(self) -> bool:
        return not self._positions

    def take(self) -> None:
        """Take in what was fetched, and ask for whatever else the block needs."""
        ranges = self._positions[-1]
        if len(self._missing):
            batch_numbers = self._lengths.fetched[1].cumsum() // self._batch_items
            ranges.batches = np.split(self._missing, np.flatnonzero(np.diff(batch_numbers)) + 1)
            self._missing, ranges.high = NO_VERTICES, 0
            self._fetch_next_range(ranges)
        else:
            self._hold(ranges.fetched, *self._lists.fetched)
            self._descend()

    def matches(self, is_less: np.ndarray, rows: int) -> Iterator[tuple[int, np.ndarray]]:
        """Yield the block's matches as (count, an array of `rows` rows that begins with them), then leave the block."""
        size, roots = len(self._plan.first_edges) - 1, self._positions[0].images
        cursor, position = Cursor(*np.zeros((len(Cursor._fields), size), np.int64)), 0
        cursor.last[0], cursor.high[-1] = len(roots), NO_LIMIT
        for at, ranges in enumerate(self._positions):
            cursor.low[at], cursor.high[at] = ranges.low, ranges.high
        while position >= 0:
            out = np.empty((rows, size), np.int64)
            found, position = backtrack(self._held, self._plan, is_less, roots, cursor, position, out)
            yield found, out
        self._leave_block()

    def _descend(self) -> None:
        """Find the possible images of the next positions, up to the first that needs a list that is not held."""
        self.is_waiting = False
        while not self.is_waiting and len(self._positions) < len(self._plan.first_edges) - 2:
            position = len(self._positions)
            edge = self._plan.first_edges[position]
            parent = self._positions[self._plan.earlier[edge]]
            parents = parent.images[(parent.low <= parent.images) & (parent.images < parent.high)]
            images = np.unique(reached_along(self._held, self._held.vertices.searchsorted(parents), edge))
            self._positions.append(Ranges(images))
            if position in self._plan.earlier:
                self._missing = np.setdiff1d(images, self._held.vertices, assume_unique=True)
                self.is_waiting = len(self._missing) > 0
        if self.is_waiting:
            self._lengths.fetch(self._missing)

    def _leave_block(self) -> None:
        while self._positions:
            ranges = self._positions[-1]
            self._drop(ranges.fetched)
            if ranges.batches:
                self._fetch_next_range(ranges)
                return
            self._positions.pop()

    def _fetch_next_range(self, ranges: Ranges) -> None:
        ranges.fetched = ranges.batches.pop(0)
        ranges.low, ranges.high = ranges.high, int(ranges.batches[0][0]) if ranges.batches else NO_LIMIT
        self._lists.fetch(ranges.fetched)
        self.is_waiting = True

    def _hold(self, vertices: np.ndarray, starts: np.ndarray, items: np.ndarray) -> None:
        held = self._held
        places, starts = held.vertices.searchsorted(vertices), starts + len(held.items)
        self._held = Held(
            np.insert(held.vertices, places, vertices),
            np.insert(held.begins, places, starts[:-1]),
            np.insert(held.ends, places, starts[1:]),
            np.concatenate((held.items, items)),
        )

    def _drop(self, vertices: np.ndarray) -> None:
        """Let go of the lists that were fetched last."""
        if len(vertices):
            held, rows = self._held, self._held.vertices.searchsorted(vertices)
            self._held = Held(
                np.delete(held.vertices, rows),
                np.delete(held.begins, rows),
                np.delete(held.ends, rows),
                held.items[: held.begins[rows[0]]],
            )


class Subgraph(Candidates, edges="both", version=3):
    """The matches of a pattern in the graph. Symmetric ones count separately, or with `once` as one.

    >>> grape.run("subgraph", nx.complete_graph(4), pattern=nx.cycle_graph(3)).value
    24
    >>> grape.run("subgraph", nx.complete_graph(4), pattern=nx.cycle_graph(3), once=True).value
    4
    """

    once: bool = grape.parameter(False, "of matches that differ only by a symmetry of the pattern, take the least")

    _lengths = grape.Lists(np.int64)
    _lists = grape.Lists(np.int64)

    def peval(self, g: grape.Fragment) -> None:
        super().peval(g)
        g.converge(self.inceval, then=self._count_candidates)

    def eligible_pairs(self, g: grape.Fragment) -> np.ndarray:
        pairs = super().eligible_pairs(g)
        drop_unfit(g, self._arcs, pairs)
        return pairs

    def _count_candidates(self, g: grape.Fragment) -> None:
        self._sizes.add(self._pairs[: g.inner].sum(axis=0))
        g.then(self._start_search)

    def _start_search(self, g: grape.Fragment) -> None:
        self._offer_lists(g)
        is_less, self._symmetries = symmetry_conditions(self._arcs, self.pattern_labels())
        self._is_less = is_less[np.ix_(self._order, self._order)]
        self._count, self._blocks = 0, self._first_block(g)
        self._count_block(g)
        g.converge(self._take_lists)

    def _take_lists(self, g: grape.Fragment, changed: np.ndarray) -> None:
        self._blocks.take()
        self._count_block(g)

    def _count_block(self, g: grape.Fragment) -> None:
        if not self._blocks.is_waiting:
            self._count += sum(found for found, _ in self._blocks.matches(self._is_less, rows=0))
        g.report(NO_VERTICES)

    def partial(self, g: grape.Fragment) -> int:
        return self._count

    def assemble(self, partials: list[int]) -> int:
        return sum(partials) * (1 if self.once else self._symmetries)

    def listing(self, g: grape.Fragment) -> Iterator[dict[str, grape.Column]]:
        """The matches were counted and not kept, so this goes through the blocks once more."""
        positions = dict(zip(self.pattern, self._order.argsort()))

        def columns(matches: np.ndarray) -> dict[str, grape.Column]:
            return {f"p{p}": grape.Column(matches[:, at], ids=True) for p, at in positions.items()}

        blocks = self._first_block(g)
        while not blocks.is_over:
            if blocks.is_waiting:
                yield columns(np.empty((0, len(positions)), np.int64))  # the fetch is served before this resumes
                blocks.take()
            else:
                for found, out in blocks.matches(self._is_less & self.once, BATCH_CELLS // len(positions)):
                    yield columns(out[:found])

    def _choose_order(self) -> np.ndarray:
        """Next is the vertex with the most edges to those before it, and then with the fewest candidates."""
        linked, sizes = self._arcs | self._arcs.T, self._sizes.value
        order = [int(np.argmin(sizes / np.maximum(linked.sum(axis=1), 1)))]
        while left := [p for p in range(len(linked)) if p not in order]:
            order.append(min(left, key=lambda p: (-linked[p, order].sum(), sizes[p])))
        return np.array(order)

    def _offer_lists(self, g: grape.Fragment) -> None:
        self._order = order = self._choose_order()
        edges = []
        for j in range(len(order)):
            for i in reversed(range(j)):
                if self._arcs[order[i], order[j]]:
                    edges.append((i, j, False))
                if g.directed and self._arcs[order[j], order[i]]:
                    edges.append((i, j, True))
        earlier, later, backwards = np.array(edges, np.int64).reshape(-1, 3).T.copy()
        self._plan = Plan(earlier, later.searchsorted(np.arange(len(order) + 1)))
        starts, items = make_lists(g, self._pairs, order[earlier], order[later], backwards)
        self._lists.offer(starts, items)
        self._lengths.offer(np.arange(g.inner + 1), np.diff(starts))
        candidates = np.flatnonzero(self._pairs[: g.inner].any(axis=1))
        candidates = candidates[g.index[candidates].argsort()]
        self._own = Held(g.index[candidates], starts[candidates], starts[candidates + 1], items)

    def _first_block(self, g: grape.Fragment) -> Blocks:
        roots = np.sort(g.index[: g.inner][self._pairs[: g.inner, self._order[0]]])
        return Blocks(self._plan, self._own, roots, self._lengths, self._lists)
