"""Triangles under updates, ignoring direction and loops.

A triangle comes if it has an added edge and no removed one, and goes in the opposite case. For each edited edge, the
end of lower degree sends its neighbours, former and present, to the other end, which looks for them among its own.
A triangle with several edited edges is found from each, so counts are kept in sixths, and each find adds its share.
A batch takes at most three supersteps, and a pass over the edges of each edited edge's ends.
"""

import numpy as np

import grape

from ..arcs import NO_VERTICES
from ..unsigned import u32

KEPT, ADDED, REMOVED = 1, 2, 3  # an edge's state, in the two low bits of an item, below the index of its far end
ITEMS = 32  # in a message: the edited edge, and then some of the sender's edges, filled up with zeros

Edited = tuple[np.ndarray, np.ndarray, np.ndarray]  # sources in order, targets and states


@grape.kernel(boundscheck=False, allocates=False)
def measure(g: grape.Fragment, vertices: np.ndarray, degree: np.ndarray) -> None:
    for v in vertices:
        if v < g.inner:
            degree[v] = len(g.neighbors(v))


@grape.kernel(boundscheck=False)
def edited_at(edited: Edited, u: int) -> tuple[np.ndarray, np.ndarray]:
    first, last = np.searchsorted(edited[0], u), np.searchsorted(edited[0], u, side="right")
    return edited[1][first:last], edited[2][first:last]


@grape.kernel(boundscheck=False)
def mark(g: grape.Fragment, edited: Edited, u: int, states: np.ndarray, clearing: bool) -> None:
    """Set each former or present neighbour's entry to the state of its edge, or back to 0."""
    for w in g.neighbors(u):
        states[w] = 0 if clearing else KEPT
    targets, their_states = edited_at(edited, u)
    for w, state in zip(targets, their_states):
        states[w] = 0 if clearing else state
    states[u] = 0


@grape.kernel(boundscheck=False)
def choose_senders(g: grape.Fragment, edited: Edited, degree: np.ndarray) -> np.ndarray:
    """For each edited arc, how many messages its source sends."""
    counts = np.zeros(len(edited[0]), np.int64)
    for at, (u, v) in enumerate(zip(edited[0], edited[1])):
        if u < g.inner and (degree[u], g.index[u]) < (degree[v], g.index[v]):
            counts[at] = (len(g.neighbors(u)) + len(edited_at(edited, u)[0])) // (ITEMS - 1) + 1
    return counts


@grape.kernel(boundscheck=False)
def write_lists(g: grape.Fragment, edited: Edited, counts: np.ndarray, states: np.ndarray) -> np.ndarray:
    messages, first = np.zeros((counts.sum(), ITEMS), np.int64), 0
    for at in np.flatnonzero(counts):
        u, written = edited[0][at], 0
        messages[first : first + counts[at], 0] = g.index[u] << 2 | edited[2][at]
        targets, their_states = edited_at(edited, u)
        for w, state in zip(targets, their_states):
            states[w] = state
            messages[first + written // (ITEMS - 1), 1 + written % (ITEMS - 1)] = g.index[w] << 2 | state
            written += 1
        for w in g.neighbors(u):
            if not states[w] and w != u:
                messages[first + written // (ITEMS - 1), 1 + written % (ITEMS - 1)] = g.index[w] << 2 | KEPT
                written += 1
        for w in targets:
            states[w] = 0
        first += counts[at]
    return messages


@grape.kernel(boundscheck=False)
def close(
    g: grape.Fragment, edited: Edited, receivers: np.ndarray, messages: np.ndarray, local: np.ndarray,
    states: np.ndarray, sixths: np.ndarray, touched: grape.Frontier,
) -> int:  # fmt: skip
    """`local` has the local vertex of each item, or -1. Gives the edges scanned."""
    scanned = 0
    for at, v in enumerate(receivers):
        if at == 0 or receivers[at - 1] != v:
            mark(g, edited, v, states, False)
            scanned += len(g.neighbors(v))
        u, change = local[at, 0], messages[at, 0] & 3
        for j in range(1, ITEMS):
            w = local[at, j]
            if w >= 0 and states[u32(w)]:
                near, far = messages[at, j] & 3, states[u32(w)]
                if (near == KEPT or near == change) and (far == KEPT or far == change):  # noqa: SIM109
                    share = (6 if change == ADDED else -6) // (1 + (near == change) + (far == change))
                    for corner in (u, v, w):
                        sixths[u32(corner)] += share
                        touched.add(corner)
        if at + 1 == len(receivers) or receivers[at + 1] != v:
            mark(g, edited, v, states, True)
    return scanned


class TrianglesRepair(grape.Repair, edges="undirected", loops=True):
    _degree = grape.Variable(np.int32, 0, grape.OWNER)  # as it was before the batch, so that both ends choose alike
    _sixths = grape.Variable(np.int64, 0, grape.SUM)
    _lists = grape.Messages(np.int64, shape=ITEMS)

    def take_over(self, g: grape.Fragment, table: dict[str, np.ndarray], variables: dict[str, np.ndarray]) -> None:
        self._count = np.zeros(g.size, np.int64)
        self._count[: g.inner] = table["triangles"]
        self._sixths[:] = 6 * self._count
        self._corners = int(self._count.sum())
        self._states, self._touched = np.zeros(g.size, np.uint8), grape.Frontier(g.size)
        measure(g, np.arange(g.inner, dtype=np.int32), self._degree)

    def repair(self, g: grape.Fragment, edits: grape.Edits) -> None:
        sources, targets = (np.concatenate((edits.added[end], edits.removed[end])) for end in (0, 1))
        states = np.where(np.arange(len(sources)) < len(edits.added[0]), ADDED, REMOVED)
        order = np.flatnonzero(sources != targets)
        order = order[np.argsort(sources[order])]
        self._edited = sources[order], targets[order], states[order]
        self._touched.clear()
        counts = choose_senders(g, self._edited, self._degree)
        if self.spend(g, ITEMS * counts.sum()) and counts.any():
            messages = write_lists(g, self._edited, counts, self._states)
            self._lists.send(np.repeat(g.index[targets[order]], counts), messages)
        measure(g, sources, self._degree)
        g.report(sources)

    def inceval(self, g: grape.Fragment, changed: np.ndarray) -> None:
        receivers, messages = self._lists.received
        if len(receivers):
            local = g.local(messages >> 2)
            self.spend(g, close(g, self._edited, receivers, messages, local, self._states, self._sixths, self._touched))
            g.report(self._touched.vertices())
        else:
            g.report(NO_VERTICES)
        self._touched.add_all(g.changed(self._sixths))

    def partial(self, g: grape.Fragment) -> int:
        touched = self.altered(g)
        counts = self._sixths[touched] // 6
        self._corners += int((counts - self._count[touched]).sum())
        self._count[touched] = counts
        return self._corners

    def assemble(self, partials: list[int]) -> int:
        return sum(partials) // 3

    def altered(self, g: grape.Fragment) -> np.ndarray:
        touched = self._touched.vertices()
        return touched[touched < g.inner]

    def table(self, g: grape.Fragment) -> dict[str, np.ndarray]:
        self.partial(g)
        return {"triangles": self._count}
