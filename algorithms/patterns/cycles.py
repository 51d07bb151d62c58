"""The simple cycles of at most so many edges, each once, or those that can be walked in rising time.

A cycle is a sequence of distinct vertices, so parallel edges add none. A loop is one, and so are two opposite arcs, but
an undirected edge is not. With times, any one of its parallel edges may serve for a step, and one without a time for
none.

A cycle belongs to its *root*, its vertex of the highest degree, as in "Arboricity and Subgraph Listing Algorithms", so
no search passes through a hub greater than its root. The root's owner fetches the rows within half the length, for as
many roots at a time as fit a batch (`balls`), and ends when it has been through its roots.

Cycles of up to four edges are counted without being visited, at a cost for each edge of the smaller of its ends'
degrees. Longer ones, those in time and the listing take two breadth-first searches of half the length from each root,
and then a step for each closed walk. Where time is to rise, a walk is given up when it falls for the second time.
"""

from collections.abc import Generator, Iterator
from typing import Any

import numpy as np

import grape

from ..arcs import count_degrees, inner_vertices
from .balls import CHOSEN, INDEX_BITS, Balls, Rows, sorted_rows, tiers_of, time_starts
from .cycle_search import LONGEST_COUNTED, count_short, search

BATCH_ROWS = 1 << 18  # of the listing
NO_ROWS = np.empty((3, 0), np.int64)


class Cycles(Balls, edges="both", multigraph=True, needs_direction=True, bounded=True, version=1):
    """The number of simple cycles of at most `length` edges. The listing has each from its smallest vertex.

    >>> graph = nx.DiGraph([(1, 2, {"day": 5}), (2, 3, {"day": 3}), (3, 1, {"day": 4}), (2, 1, {"day": 5})])
    >>> grape.run("cycles", graph).value
    2
    >>> grape.run("cycles", graph, time_column="day", listing=True).to_numpy()["vertex"]
    array([2, 3, 1])
    """

    length: int = grape.parameter(4, "the most edges that a cycle may have", low=1)
    through: list[grape.Vertex] | None = grape.parameter(None, "only the cycles through one of these vertices", low=1)
    time_column: str | None = grape.parameter(None, "only those along which this edge column rises, from some vertex")

    _tier = grape.Variable(np.uint8)
    _counted = grape.Lists(np.int64)

    def uses_weights(self) -> bool | str:
        return self.time_column or False

    def validate(self, graph: grape.Facts) -> None:
        if self.time_column and graph.repeats_rule == "sum":
            raise grape.GrapeError("--time-column needs the time of every edge, which --repeats sum drops")

    def peval(self, g: grape.Fragment) -> None:
        self._degrees, self._roots = count_degrees(g, np.empty(g.inner, np.int64)), np.arange(g.inner, dtype=np.int32)
        self._tier[: g.inner] = tiers_of(self._degrees)
        if self.through:
            self._roots = inner_vertices(g, self.through)
            self._tier[self._roots] += CHOSEN
        g.then(self._start)

    def _start(self, g: grape.Fragment) -> None:
        bounds, ends, times, has_loop = sorted_rows(g, self._tier, self._degrees, bool(self.time_column))
        keys = np.asarray(self._tier, np.int64) << INDEX_BITS | g.index
        own = Rows(keys, bounds, ends, times, time_starts(times), int(g.directed))
        self.offer_rows(g, own, bool(self.time_column))
        self._loops, self._counts = self._roots[has_loop[self._roots]], np.zeros(g.inner, np.int64)
        self._counts[self._loops] = 1
        self._steps, self._longest = len(self._loops), min(self.length, g.vertices)
        self._search_from(g, self._roots)
        self.inceval(g, self._roots[:0])

    def inceval(self, g: grape.Fragment, changed: np.ndarray) -> None:
        g.report(changed[:0])
        while len(self._batch) and self.gather(g):
            if self._longest <= LONGEST_COUNTED and not self.time_column:
                self._steps += count_short(self._rows, self._batch, self._longest, self._counts)
            else:
                self._steps += sum(search(self._rows, self._batch, self._longest, self._counts, NO_ROWS))
            self.next_batch()

    def _search_from(self, g: grape.Fragment, roots: np.ndarray) -> None:
        self.first_batch(g, roots if self._longest > 1 else roots[:0], (self._longest - 1) // 2)

    def partial(self, g: grape.Fragment) -> int:
        return int(self._counts.sum())

    def assemble(self, partials: list[int]) -> int:
        return sum(partials)

    def listing_bytes(self, g: grape.Fragment) -> int:
        return self._steps * 3 * 8

    def listing(self, g: grape.Fragment) -> Iterator[dict[str, Any]]:
        """The cycles were not kept, so they are searched for again."""
        numbers = yield from self._first_numbers(g)
        yield _columns(np.stack((numbers[self._loops], np.zeros_like(self._loops), g.index[self._loops])))
        numbers[self._loops] += 1
        self._search_from(g, self._roots[self._counts[self._roots] > 0])
        out = np.empty((3, BATCH_ROWS + self._longest), np.int64)
        while len(self._batch):
            while not self.gather(g):
                yield _columns(NO_ROWS)
            for steps in search(self._rows, self._batch, self._longest, numbers, out):
                yield _columns(out[:, :steps].copy())
            self.next_batch()

    def _first_numbers(self, g: grape.Fragment) -> Generator[dict[str, Any], None, np.ndarray]:
        """The number of each root's first cycle, where all are in the order of their roots' ids. It yields to fetch."""
        self._counted.offer(np.arange(g.inner + 1), self._counts)
        numbers, total = np.empty(g.inner, np.int64), 0
        for begin in range(0, g.vertices, BATCH_ROWS):
            indices = np.arange(begin, min(begin + BATCH_ROWS, g.vertices))
            self._counted.fetch(indices)
            yield _columns(NO_ROWS)
            sums, local = total + self._counted.fetched[1].cumsum(), g.local(indices)
            is_inner = (local >= 0) & (local < g.inner)
            numbers[local[is_inner]], total = sums[is_inner], sums[-1]
        return numbers - self._counts


def _columns(rows: np.ndarray) -> dict[str, Any]:
    return {"cycle": rows[0], "step": rows[1], "vertex": grape.Column(rows[2], ids=True)}
