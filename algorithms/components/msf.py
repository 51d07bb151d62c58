"""A minimum spanning forest, ignoring direction and loops, by Borůvka's method.

Edges are ordered by weight, then by their smaller end, then by their larger. No two tie, so there is one
such forest, and the lightest edge that leaves any tree is in it. In a round every tree takes that edge,
which at least halves the number of trees that have one.

A tree without a border vertex has all its edges in one fragment, so PEval grows those alone. Each tree
that is left is named by a vertex, its root. In a round, fragments send their lightest edge for each tree
to its root, which adopts the tree at the other end as its parent. Pointer jumping then finds the new
roots, in a logarithmic number of supersteps. A round costs a pass over the edges that still join two trees.
"""

import math
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

import grape

from ..unsigned import u32
from .union_find import find, link

NONE = -1
# An edge with its ends as indices, and the root of the tree that it leads to.
CANDIDATE = np.dtype([("weight", np.float64), ("source", np.int64), ("target", np.int64), ("leads_to", np.int64)])


class Edges(NamedTuple):
    """Edges between local vertices, in the order that breaks ties. Each is kept by the owner of its smaller end."""

    source: np.ndarray
    target: np.ndarray
    weight: np.ndarray


@grape.kernel(boundscheck=False)
def lighter(a: Any, b: Any) -> Any:
    return a if (a["weight"], a["source"], a["target"]) <= (b["weight"], b["source"], b["target"]) else b


@grape.kernel(boundscheck=False, allocates=False)
def list_edges(g: grape.Fragment, by_index: np.ndarray, edges: Edges) -> int:
    count = 0
    for u in by_index:
        for v, weight in zip(g.neighbors(u), g.weights(u)):
            if g.index[v] > g.index[u]:
                edges.source[count], edges.target[count], edges.weight[count] = u, v, weight
                count += 1
    return count


@grape.kernel(boundscheck=False, allocates=False)
def find_lightest(edges: Edges, tree: np.ndarray, lightest: np.ndarray, least: np.ndarray) -> int:
    """Move the edges between two trees to the front and count them. Note each tree's lightest, and its weight."""
    count = 0
    for at in range(len(edges.source)):
        u, v, weight = edges.source[at], edges.target[at], edges.weight[at]
        a, b = u32(tree[u32(u)]), u32(tree[u32(v)])
        if a != b:
            edges.source[count], edges.target[count], edges.weight[count] = u, v, weight
            for end in (a, b):
                if weight < least[end]:
                    lightest[end], least[end] = count, weight
            count += 1
    return count


@grape.kernel(boundscheck=False, allocates=False)
def join(edges: Edges, tree: np.ndarray, taken: np.ndarray, parent: np.ndarray) -> int:
    """Join trees by the `taken` edges, and blank those taken twice. `parent` ends as each tree's new number."""
    for at, edge in enumerate(taken):
        a, b = find(parent, tree[edges.source[edge]]), find(parent, tree[edges.target[edge]])
        if a == b:
            taken[at] = NONE
        link(parent, a, b)
    count = 0
    for old in range(len(parent)):
        if parent[old] == old:
            parent[old] = count
            count += 1
        else:
            parent[old] = parent[parent[old]]
    return count


def exact_sum(values: np.ndarray) -> Fraction:
    """The sum without rounding, which does not depend on how the values are shared among fragments."""
    total = Fraction(0)
    while len(values):
        # Whole multiples of the unit are below 2^31, so int64 holds their sum. The remainders go round again.
        unit = math.ldexp(1, max(math.frexp(np.abs(values).max())[1] - 31, -1074))
        multiples = np.trunc(values / unit)
        total += int(multiples.astype(np.int64).sum()) * Fraction(unit)
        values = values - multiples * unit
        values = values[values != 0]
    return total


class Msf(grape.Algorithm, repeats="min", edges="undirected", weights="narrow", bounded=True, version=2):
    """The edges of a minimum spanning forest, their number and their weight."""

    _candidates = grape.Messages(CANDIDATE, merge=lighter)
    _values = grape.Lists(np.int64)  # each inner vertex offers its parent
    _unfinished = grape.Aggregate(np.int64)  # trees with an edge, or in pointer jumping the pointers that moved

    def peval(self, g: grape.Fragment) -> None:
        arcs = g.offsets[g.inner]
        edges = Edges(np.empty(arcs, np.int32), np.empty(arcs, np.int32), np.empty(arcs))
        self._edges = _first(edges, list_edges(g, np.argsort(g.index[: g.inner], kind="stable"), edges))
        self._forest = [Edges(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))]  # with indices as ends
        self._tree = np.arange(g.size, dtype=np.int32)  # each local vertex's tree, as this fragment numbers them
        self._root = np.full(g.size, NONE)  # each tree's root, as an index
        self._root[g.border] = g.index[g.border]
        self._parent = g.index[: g.inner].copy()
        self._values.offer(np.arange(g.inner + 1), self._parent)
        self._propose(g, self._grow_inside(g))

    def _grow_inside(self, g: grape.Fragment) -> np.ndarray:
        """Grow the trees without a border vertex until none has an edge left. Gives each tree's lightest edge."""
        while True:
            lightest = self._find_lightest()
            taken = lightest[(self._root == NONE) & (lightest != NONE)]
            if not len(taken):
                return lightest
            renumbered = np.arange(len(self._root), dtype=np.int32)
            root = np.full(join(self._edges, self._tree, taken, renumbered), NONE)
            rooted = np.flatnonzero(self._root != NONE)  # these took no edge, so no two of them were joined
            root[renumbered[rooted]] = self._root[rooted]
            self._tree, self._root = renumbered.take(self._tree), root
            self._forest.append(self._with_indices(g, taken[taken != NONE]))

    def _propose(self, g: grape.Fragment, lightest: np.ndarray) -> None:
        self._growing = np.flatnonzero(lightest != NONE)
        taken = lightest[self._growing]
        candidates = np.empty(len(taken), CANDIDATE)
        candidates["source"], candidates["target"], candidates["weight"] = self._with_indices(g, taken)
        a, b = self._tree[self._edges.source[taken]], self._tree[self._edges.target[taken]]
        candidates["leads_to"] = self._root[np.where(a == self._growing, b, a)]
        self._candidates.send(self._root[self._growing], candidates)
        self._unfinished.add(len(taken))
        g.then(self._adopt_parents)

    def _adopt_parents(self, g: grape.Fragment) -> None:
        if self._unfinished.value:
            self._children, self._chosen = self._candidates.received
            self._parent[self._children] = self._chosen["leads_to"]
            self._values.fetch(self._parent[self._children])
            g.then(self._break_pairs)

    def _break_pairs(self, g: grape.Fragment) -> None:
        """Two trees that chose the same edge are each other's parent. The smaller stays a root, without the edge."""
        own, parent, grandparent = g.index[self._children], self._parent[self._children], self._values.fetched[1]
        is_paired = grandparent == own
        stays_root = is_paired & (own < parent)
        self._forest.append(Edges(*(self._chosen[field][~stays_root] for field in Edges._fields)))
        self._parent[self._children] = np.where(is_paired, np.minimum(own, parent), grandparent)
        self._jump_again(g, self._children[~is_paired])

    def _jump(self, g: grape.Fragment) -> None:
        grandparent = self._values.fetched[1]
        moved = grandparent != self._parent[self._children]
        self._parent[self._children] = grandparent
        self._jump_again(g, self._children[moved])

    def _jump_again(self, g: grape.Fragment, children: np.ndarray) -> None:
        if self._unfinished.value:
            self._children = children
            self._unfinished.add(len(children))
            self._values.fetch(self._parent[children])
            g.then(self._jump)
        else:
            self._values.fetch(self._root[self._growing])
            g.then(self._merge_trees)

    def _merge_trees(self, g: grape.Fragment) -> None:
        renumbered = np.zeros(max(len(self._root), 1), np.int32)  # a tree with no edge here needs no number of its own
        self._root, renumbered[self._growing] = np.unique(self._values.fetched[1], return_inverse=True)
        self._tree = renumbered.take(self._tree)
        self._propose(g, self._find_lightest())

    def _find_lightest(self) -> np.ndarray:
        lightest, least = np.full(len(self._root), NONE), np.full(len(self._root), np.inf)
        self._edges = _first(self._edges, find_lightest(self._edges, self._tree, lightest, least))
        return lightest

    def _with_indices(self, g: grape.Fragment, taken: np.ndarray) -> Edges:
        source, target, weight = self._edges
        return Edges(g.index[source[taken]], g.index[target[taken]], weight[taken])

    def edge_table(self, g: grape.Fragment) -> dict[str, np.ndarray]:
        return {field: np.concatenate([getattr(edges, field) for edges in self._forest]) for field in Edges._fields}

    def partial(self, g: grape.Fragment) -> tuple[Fraction, int]:
        weights = np.concatenate([edges.weight for edges in self._forest])
        return exact_sum(weights), len(weights)

    def assemble(self, partials: list[tuple[Fraction, int]]) -> dict[str, Any]:
        weights, counts = zip(*partials)
        try:
            return {"weight": float(sum(weights)), "edges": sum(counts)}
        except OverflowError:
            raise grape.GrapeError("the forest weighs more than a float can hold. Scale the weights down") from None


def _first(edges: Edges, count: int) -> Edges:
    return Edges(*(column[:count] for column in edges))
