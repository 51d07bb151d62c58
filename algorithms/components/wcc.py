"""Weakly connected components, each named by its smallest id.

PEval finds the fragment's own pieces by union-find, and labels each with its smallest index. IncEval
passes a smaller label that reached one border vertex of a piece to its others. Labels only fall, and
stop when all of a component agree.

That takes a superstep for each border that a label must cross. If the first few do not suffice, pieces
also take the shortcuts of "FastSV: A Distributed-Memory Connected Component Algorithm with Fast
Convergence". A label names a vertex of the same component, so a piece may take that vertex's label, and
when its own label falls it may tell the vertex that the old one named. The distance that a label has
come then doubles with each superstep, so a path takes a logarithmic number. The work is one pass over the edges,
and one over the border in each superstep.
"""

import numpy as np

import grape

from ..unsigned import u32
from .union_find import find, link

SHORTCUTS_FROM = 7  # the superstep: each costs a pass over the fragment, and a good partition is done before


@grape.kernel(boundscheck=False, allocates=False)
def unite(g: grape.Fragment, piece: np.ndarray, label: np.ndarray) -> None:
    """Fill `piece` with the root of each vertex's piece, and give each root the piece's smallest index as its label."""
    for v in range(g.size):
        piece[v] = v
    for u in range(g.inner):
        root = find(piece, u)
        for v in g.neighbors(u):
            if piece[v] != root:
                root = link(piece, root, find(piece, v))
    for v in range(g.size):
        root = piece[u32(piece[v])]
        piece[v] = root
        label[u32(root)] = min(label[u32(root)], g.index[v])


@grape.kernel(boundscheck=False, allocates=False)
def lower(vertices: np.ndarray, offers: np.ndarray, piece: np.ndarray, label: np.ndarray) -> None:
    """Offer a label to the piece of each of the vertices."""
    for v, offer in zip(vertices, offers):
        root = u32(piece[u32(v)])
        label[root] = min(label[root], offer)


@grape.kernel(boundscheck=False, allocates=False)
def spread(border: np.ndarray, piece: np.ndarray, label: np.ndarray) -> None:
    """Give each border vertex the label of its piece."""
    for v in border:
        label[u32(v)] = label[u32(piece[u32(v)])]


@grape.kernel(boundscheck=False, allocates=False)
def look_up(piece: np.ndarray, label: np.ndarray, components: np.ndarray) -> None:
    for v in range(len(components)):
        components[v] = label[u32(piece[v])]


class Wcc(grape.Algorithm, multigraph=True, weights="ignored", bounded=True, version=3):
    """Each vertex's weakly connected component, named by its smallest id."""

    _label = grape.Variable(np.int64, merge=grape.MIN)  # kept up to date on the border and at the roots only
    _fallen = grape.Aggregate(np.int64)  # how many labels fell in the last superstep
    _offered = grape.Lists(np.int64)
    _told = grape.Messages(np.int64, merge=grape.MIN)

    def peval(self, g: grape.Fragment) -> None:
        self._piece, self._components = np.empty(g.size, np.int32), np.empty(g.inner, np.int64)
        unite(g, self._piece, self._label)
        spread(g.border, self._piece, self._label)

    def inceval(self, g: grape.Fragment, changed: np.ndarray) -> None:
        lower(changed, self._label[changed], self._piece, self._label)
        spread(g.border, self._piece, self._label)
        if g.superstep == SHORTCUTS_FROM:
            g.again()  # so that all fragments begin them together
        elif g.superstep > SHORTCUTS_FROM:
            self._roots = np.unique(self._piece[g.border])  # of the pieces that reach the border
            self._last_labels = self._label[self._roots]
            self._offered.offer(np.arange(g.inner + 1), self._components)
            self._fallen.add(1)
            g.then(self._take_shortcuts)

    def _take_shortcuts(self, g: grape.Fragment) -> None:
        """Take what the last superstep's shortcuts brought, and start the next."""
        if not self._fallen.value:
            return
        changed = g.changed(self._label)
        lower(changed, self._label[changed], self._piece, self._label)
        lower(*self._told.received, self._piece, self._label)
        lower(self._roots, self._offered.fetched[1], self._piece, self._label)
        spread(g.border, self._piece, self._label)
        labels = self._label[self._roots]
        fell = labels < self._last_labels
        self._told.send(self._last_labels[fell], labels[fell])
        look_up(self._piece, self._label, self._components)
        self._offered.fetch(labels)
        self._last_labels = labels
        self._fallen.add(np.count_nonzero(fell))
        g.then(self._take_shortcuts)

    def repairer(self) -> type[grape.Repair] | None:
        return WccRepair

    def table(self, g: grape.Fragment) -> dict[str, grape.Column]:
        look_up(self._piece, self._label, self._components)
        return {"component": grape.Column(self._components, ids=True)}


class WccRepair(grape.Repair, edges="undirected", loops=True):
    """A label is the best value that a path brings, so the engine repairs it."""

    component = grape.Variable(grape.Vertex, merge=grape.MIN, along=lambda label, weight: label)

    def alone(self, g: grape.Fragment, vertices: np.ndarray) -> np.ndarray:
        return g.index[vertices]
