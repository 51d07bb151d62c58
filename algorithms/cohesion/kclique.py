"""Cliques of k vertices, in all and at each vertex, ignoring direction and loops.

A clique is found by the fragment of its lowest vertex u, in the order of `orientation`. The edges among
u's upward list go into a bit matrix, in which a depth-first search picks the other k - 1 vertices.
Inner vertices are taken in runs whose fetched lists fit a batch, a superstep each. A vertex with d edges upward costs
up to d ** (k - 1) / 64 steps.
"""

import numpy as np

import grape

from ..unsigned import count_bits, u64
from .orientation import BATCH_ITEMS, Oriented, Orienting, UpwardLists

ONE = np.uint64(1)


@grape.kernel(boundscheck=False, forceinline=True)
def lowest_bit(x: np.uint64) -> int:
    return count_bits(~x & (x - ONE))


@grape.kernel(boundscheck=False)
def count_pairs(adjacent: np.ndarray, allowed: np.ndarray, counts: np.ndarray) -> int:
    """The edges among the allowed vertices, each also counted at its two ends."""
    ends = 0
    for word in range(len(allowed)):
        left = allowed[word]
        while left:
            x = 64 * word + lowest_bit(left)
            left &= left - ONE
            degree = 0
            for other in range(len(allowed)):
                degree += count_bits(adjacent[x, other] & allowed[other])
            counts[x] += degree
            ends += degree
    return ends // 2


@grape.kernel(boundscheck=False)
def count_cliques(adjacent: np.ndarray, size: int, counts: np.ndarray) -> int:
    """The cliques of `size` vertices, two or more, in a symmetric bit matrix."""
    allowed = np.zeros((size - 1, adjacent.shape[1]), np.uint64)  # at each depth, the vertices not yet tried
    for x in range(len(adjacent)):
        allowed[0, x // 64] |= ONE << u64(x % 64)
    chosen, depth, total = np.empty(size, np.int64), 0, 0
    while depth >= 0:
        left, word = 0, 0
        for at in range(allowed.shape[1]):
            left += count_bits(allowed[depth, at])
            word = at if allowed[depth, at] else word
        if left < size - depth:
            depth -= 1
        elif depth == size - 2:
            found = count_pairs(adjacent, allowed[depth], counts)
            total += found
            for above in range(depth):
                counts[chosen[above]] += found
            depth -= 1
        else:
            bits = allowed[depth, word]
            chosen[depth] = 64 * word + lowest_bit(bits)
            allowed[depth, word] = bits & (bits - ONE)
            for at in range(allowed.shape[1]):
                allowed[depth + 1, at] = allowed[depth, at] & adjacent[chosen[depth], at]
            depth += 1
    return total


@grape.kernel(boundscheck=False)
def count_from(
    edges: Oriented, first: int, last: int, k: int, row_of: np.ndarray, lists: UpwardLists, tally: np.ndarray
) -> None:
    """Count the cliques whose lowest vertex is at a position in first:last. `row_of` finds a list in `lists`."""
    place = np.full(len(tally) + 1, -1, np.int32)
    for u in range(first, last):
        members = edges.up[edges.starts[u] : edges.starts[u + 1]]
        if len(members) < k - 1:
            continue
        if k == 2:
            counts, total = np.ones(len(members), np.int64), len(members)
        else:
            counts = np.zeros(len(members), np.int64)
            adjacent = np.zeros((len(members), (len(members) + 63) // 64), np.uint64)
            for x, v in enumerate(members):  # the list is sorted, so v's upward neighbours in it have a place by now
                row = row_of[v]
                if row < 0:
                    above = edges.up[edges.starts[v] : edges.starts[v + 1]]
                else:
                    above = lists.items[lists.starts[row] : lists.starts[row + 1]]
                for w in above:
                    y = place[w]
                    if y >= 0:
                        adjacent[x, y // 64] |= ONE << u64(y % 64)
                        adjacent[y, x // 64] |= ONE << u64(x % 64)
                place[v] = x
            total = count_cliques(adjacent, k - 1, counts)
        tally[u] += total
        for x, v in enumerate(members):
            tally[v] += counts[x]
            place[v] = -1


@grape.kernel(boundscheck=False)
def plan(edges: Oriented, first: int, k: int, most: int, cost: np.ndarray, wanted: np.ndarray) -> int:
    """Mark the lists that the vertices from `first` on need, until they fill a batch. Gives where that is."""
    items = 0
    for u in range(first, len(cost)):
        if items > most:
            return u
        if k > 2 and edges.starts[u + 1] - edges.starts[u] >= k - 1:
            for v in edges.up[edges.starts[u] : edges.starts[u + 1]]:
                if cost[v] and not wanted[v]:
                    wanted[v] = True
                    items += cost[v]
    return len(cost)


class KClique(Orienting, version=3):
    """The number of cliques of k vertices, in all and at each vertex."""

    k: int = grape.parameter(4, "how many vertices a clique has", low=2, high=10_000)

    def first_batch(self, g: grape.Fragment) -> None:
        self._last = 0
        self._ask(g)

    def next_batch(self, g: grape.Fragment) -> None:
        self._count_run(g, self._batch, self.fetched(g))
        self._ask(g)

    def _ask(self, g: grape.Fragment) -> None:
        cost = np.where(self._order >= g.inner, self.longest_lists(np.arange(g.size)), 0).astype(np.int64)
        wanted = np.zeros(g.size, np.bool_)
        self._first, self._last = self._last, plan(self._edges, self._last, self.k, BATCH_ITEMS, cost, wanted)
        batch = np.flatnonzero(wanted)
        if not len(batch):  # so this run is the last, and needs nothing from others
            self._count_run(g, batch, self.own_lists())
        self.fetch(g, batch)

    def _count_run(self, g: grape.Fragment, batch: np.ndarray, lists: UpwardLists) -> None:
        row_of = np.full(g.size, -1, np.int32)
        row_of[batch] = np.arange(len(batch))
        count_from(self._edges, self._first, self._last, self.k, row_of, lists, self._tally)

    def assemble(self, partials: list[int]) -> int:
        return sum(partials) // self.k

    def table(self, g: grape.Fragment) -> dict[str, np.ndarray]:
        return {"cliques": self._count}
