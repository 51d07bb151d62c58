"""Communities by label propagation, as LDBC Graphalytics defines it.

In each iteration, all vertices at once take the most frequent label among their neighbours, and the
smallest of those on a tie. A neighbour in both directions counts twice. It ends after the given number,
each of which takes a superstep and a pass over the edges.
"""

from typing import Any, NamedTuple

import numpy as np

import grape

from ..arcs import count_degrees, degree_of
from ..indices import indices_are_narrow
from ..unsigned import u32, u64

FEW_NEIGHBORS = 4
DIRECT_SLOTS_PER_VERTEX = 3
SLOTS_PER_LABEL = 8  # so that labels seldom collide: each collision is a mispredicted branch
MIN_SLOTS = 1024
GOLDEN_RATIO = np.uint64(0x9E3779B9)  # Fibonacci hashing of a label's low half, whose product cannot overflow
LOW_HALF = np.uint64(0xFFFFFFFF)


class Tally(NamedTuple):
    """One vertex's votes, with a slot for each label.

    In a fragment that has a good share of the graph, a label is its own slot. Elsewhere that table would dwarf the
    fragment, so labels are hashed into as many slots as the vertex's degree needs. That takes a quarter longer.
    """

    is_hashed: bool
    labels: np.ndarray
    votes: np.ndarray  # 0 in a free slot
    used: np.ndarray  # the slots that are not free


@grape.kernel(boundscheck=False, allocates=False, forceinline=True)
def slots_for(labels: int) -> int:
    slots = MIN_SLOTS
    while slots < SLOTS_PER_LABEL * labels and slots < 1 << 31:
        slots *= 2
    return slots


@grape.kernel(boundscheck=False, allocates=False, forceinline=True)
def claim_slot(tally: Tally, slots: int, label: int) -> np.uint64:
    """The label's slot among the first `slots`, by linear probing."""
    scattered = (u64(label) & LOW_HALF) * GOLDEN_RATIO & LOW_HALF
    slot = scattered * u64(slots) >> u64(32)
    while (tally.votes[slot] != 0) & (tally.labels[slot] != label):
        slot = (slot + u64(1)) & u64(slots - 1)
    tally.labels[slot] = label
    return slot


@grape.kernel(boundscheck=False, allocates=False, forceinline=True)
def add_votes(neighbors: np.ndarray, label: np.ndarray, tally: Tally, slots: int, used: int) -> int:
    """Gives the number of slots in use, which was `used` before."""
    for v in neighbors:
        slot = claim_slot(tally, slots, label[v]) if tally.is_hashed else u64(label[v])
        tally.used[u32(used)] = slot
        used += tally.votes[slot] == 0
        tally.votes[slot] += 1
    return used


@grape.kernel(boundscheck=False, allocates=False, forceinline=True)
def winner_of_few(neighbors: np.ndarray, label: np.ndarray) -> int:
    """Compare all pairs. Loops of a fixed length become code without a branch, where a tally's are mispredicted."""
    last = len(neighbors) - 1
    winner, most = label[u32(neighbors[0])], 0
    for i in range(FEW_NEIGHBORS):
        candidate, votes = label[u32(neighbors[u32(min(i, last))])], 0
        for j in range(FEW_NEIGHBORS):
            votes += (j <= last) & (label[u32(neighbors[u32(min(j, last))])] == candidate)
        wins = (votes > most) | ((votes == most) & (candidate < winner))
        winner = candidate if wins else winner
        most = max(most, votes)
    return winner


@grape.kernel(boundscheck=False, allocates=False)
def vote(g: grape.Fragment, label: np.ndarray, new_label: np.ndarray, tally: Tally) -> None:
    for u in range(g.inner):
        if not g.directed and 0 < degree_of(g, u) <= FEW_NEIGHBORS:
            new_label[u] = winner_of_few(g.neighbors(u), label)
            continue
        slots = slots_for(min(degree_of(g, u), g.size)) if tally.is_hashed else 0
        used = add_votes(g.neighbors(u), label, tally, slots, 0)
        if g.directed:
            used = add_votes(g.in_neighbors(u), label, tally, slots, used)
        winner, most = np.int64(label[u]), u32(0)
        for at in range(used):
            slot = tally.used[at]
            votes = tally.votes[slot]
            candidate = np.int64(tally.labels[slot]) if tally.is_hashed else np.int64(slot)
            wins = (votes > most) | ((votes == most) & (candidate < winner))
            winner = candidate if wins else winner
            most = max(most, votes)
            tally.votes[slot] = 0
        new_label[u] = winner


def empty_tally(g: grape.Fragment, dtype: np.dtype[Any]) -> Tally:
    is_hashed = g.vertices > min(DIRECT_SLOTS_PER_VERTEX * g.size, 1 << 31)
    slots = g.vertices
    if is_hashed:
        slots = slots_for(min(int(count_degrees(g, np.empty(g.inner, np.int32)).max(initial=0)), g.size))
    labels = np.empty(slots if is_hashed else 0, dtype)
    return Tally(is_hashed, labels, np.zeros(slots, np.uint32), np.zeros(g.size + 1, np.uint32))


class Cdlp(grape.Algorithm, edges="both", weights="ignored", bounded=True, version=2):
    """Communities by synchronous label propagation."""

    iterations: int = grape.parameter(10, "how many times labels are passed on", low=0)

    _narrow_label = grape.Variable(np.int32, -1, grape.OWNER)
    _wide_label = grape.Variable(np.int64, -1, grape.OWNER)

    def peval(self, g: grape.Fragment) -> None:
        self._labels(g)[:] = g.index
        self._new_label = np.empty(g.inner, self._labels(g).dtype)
        self._tally = empty_tally(g, self._new_label.dtype)
        self._stop_or_go_on(g)

    def inceval(self, g: grape.Fragment, changed: np.ndarray) -> None:
        vote(g, self._labels(g), self._new_label, self._tally)
        self._labels(g)[: g.inner] = self._new_label
        self._stop_or_go_on(g)

    def table(self, g: grape.Fragment) -> dict[str, grape.Column]:
        return {"community": grape.Column(self._labels(g), ids=True)}

    def _labels(self, g: grape.Fragment) -> np.ndarray:
        return self._narrow_label if indices_are_narrow(g) else self._wide_label

    def _stop_or_go_on(self, g: grape.Fragment) -> None:
        if g.superstep < self.iterations:
            g.again()
        else:
            g.stop()
