"""Weakly connected components, each named by its smallest id.

PEval finds the fragment's own pieces by union-find. IncEval passes a smaller label that reached one
border vertex of a piece to its others. Labels only fall, and stop when all of a component agree.
"""

import numpy as np

import grape

from .unsigned import u32


@grape.kernel(forceinline=True)
def find(parent: np.ndarray, v: int) -> int:
    while parent[u32(v)] != v:
        parent[u32(v)] = parent[u32(parent[u32(v)])]
        v = parent[u32(v)]
    return v


@grape.kernel(allocates=False)
def unite(g: grape.Fragment, piece: np.ndarray, smallest: np.ndarray) -> None:
    """Fill `piece` with each vertex's first piece-mate, and `smallest` with the least index of each piece."""
    for v in range(g.size):
        piece[v] = v
    for u in range(g.inner):
        root = find(piece, u)
        for v in g.neighbors(u):
            if piece[v] != root:
                other = find(piece, v)
                piece[u32(max(root, other))] = root = min(root, other)
    for v in range(g.size):
        root = piece[v] = piece[u32(piece[v])]
        smallest[u32(root)] = g.index[v] if root == v else min(smallest[u32(root)], g.index[v])


@grape.kernel
def chain(border: np.ndarray, piece: np.ndarray, first: np.ndarray, following: np.ndarray) -> None:
    """Link the border vertices of each piece, by their places in `border`."""
    for at in range(len(border) - 1, -1, -1):
        following[at] = first[piece[border[at]]]
        first[piece[border[at]]] = at


@grape.kernel
def spread(
    changed: np.ndarray, label: np.ndarray, piece: np.ndarray, smallest: np.ndarray, links: tuple[np.ndarray, ...]
) -> np.ndarray:
    border, first, following = links
    for v in changed:
        smallest[piece[v]] = min(smallest[piece[v]], label[v])
    touched, count = np.empty(len(border), np.int32), 0
    for v in changed:
        root = piece[v]
        at = first[root]
        if at >= 0:
            first[root] = -2 - at  # done for this call
        while at >= 0:
            touched[count] = border[at]
            count += label[border[at]] != smallest[root]
            label[border[at]], at = smallest[root], following[at]
    for v in changed:
        first[piece[v]] = max(first[piece[v]], -2 - first[piece[v]])
    return touched[:count]


class Wcc(grape.Algorithm, weights="ignored", bounded=True, version=1):
    """Each vertex's weakly connected component, named by its smallest id."""

    _label = grape.Variable(np.int32, merge=grape.MIN)  # kept up to date on the border only

    def peval(self, g: grape.Fragment) -> None:
        self._piece, self._smallest = np.empty((2, g.size), np.int32)
        unite(g, self._piece, self._smallest)
        first, following = np.full(g.size, -1, np.int32), np.empty(len(g.border), np.int32)
        self._links = g.border.copy(), first, following
        chain(g.border, self._piece, first, following)
        self._label[g.border] = self._smallest[self._piece[g.border]]

    def inceval(self, g: grape.Fragment, changed: np.ndarray) -> None:
        g.report(spread(changed, self._label, self._piece, self._smallest, self._links))

    def table(self, g: grape.Fragment) -> dict[str, grape.Column]:
        return {"component": grape.Column(self._smallest.take(self._piece[: g.inner]), ids=True)}
