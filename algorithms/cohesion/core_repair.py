"""Core numbers under updates, ignoring direction and loops.

Each vertex has a *place* in an order of peeling: its core number k, and a level within that shell. Two counts prove
the numbers right. A vertex has at least k neighbours with the core number k or more, so none is too high. And it has
at most k neighbours at its place or later, so none is too low. A batch is repaired in rounds of two phases:

1. Raise. A vertex with too many later neighbours slides past some of them, which may overload those. If that
   cannot help, or keeps being needed, it goes to the start of the next shell.
2. Lower. A vertex with too few supporting neighbours falls to the largest k that they support, and there to the
   earliest level that is allowed. That never overloads another.

A raised vertex that has not fallen back belongs in its new shell or a higher one, so the rounds end. The order keeps
the work near the edits, as in "A Fast Order-Based Approach for Core Maintenance".
"""

from typing import NamedTuple

import numpy as np

import grape

from ..arcs import NO_VERTICES
from ..unsigned import u32

LEVEL_BITS = 40  # a place has the level in these, and the core number above them
MOST_SLIDES = 4  # within its shell and in one round. Vertices of a new core would pass each other for ever
RAISED = -1


class Counts(NamedTuple):
    known: np.ndarray  # each vertex's place, as its neighbours' counts have it
    later: np.ndarray  # how many neighbours are at its place or later
    support: np.ndarray  # how many have at least its core number


@grape.kernel(boundscheck=False, allocates=False, forceinline=True)
def is_overloaded(counts: Counts, v: int) -> bool:
    return counts.later[u32(v)] > counts.known[u32(v)] >> LEVEL_BITS


@grape.kernel(boundscheck=False, allocates=False, forceinline=True)
def is_unsupported(counts: Counts, v: int) -> bool:
    return counts.support[u32(v)] < counts.known[u32(v)] >> LEVEL_BITS


@grape.kernel(boundscheck=False, allocates=False)
def count(g: grape.Fragment, counts: Counts, v: int) -> None:
    place, later, support = counts.known[v], 0, 0
    shell = place >> LEVEL_BITS << LEVEL_BITS
    for u in g.neighbors(v):
        later += u != v and counts.known[u] >= place
        support += u != v and counts.known[u] >= shell
    counts.later[v], counts.support[v] = later, support


@grape.kernel(boundscheck=False, allocates=False)
def move(g: grape.Fragment, counts: Counts, v: int, new: int, overloaded: grape.Frontier, weak: grape.Frontier) -> int:
    """Give a vertex a new place, and correct the counts. Gives the edges scanned."""
    known, later, support = counts
    old, known[v] = known[v], new
    for u in g.neighbors(v):
        if u < g.inner and u != v:
            place = known[u]
            shell = place >> LEVEL_BITS << LEVEL_BITS
            if old < place <= new:
                later[u] += 1
                if is_overloaded(counts, u):
                    overloaded.add(u)
            elif new < place <= old:
                later[u] -= 1
            if old < shell <= new:
                support[u] += 1
            elif new < shell <= old:
                support[u] -= 1
                if is_unsupported(counts, u):
                    weak.add(u)
    if v < g.inner:
        count(g, counts, v)
    return len(g.neighbors(v))


@grape.kernel(boundscheck=False, allocates=False)
def follow_edits(
    g: grape.Fragment, counts: Counts, removed: tuple[np.ndarray, np.ndarray], added: tuple[np.ndarray, np.ndarray],
    overloaded: grape.Frontier, weak: grape.Frontier,
) -> None:  # fmt: skip
    for arcs, change in ((removed, -1), (added, 1)):
        for v, u in zip(arcs[0], arcs[1]):
            if v < g.inner and u != v:
                counts.later[v] += change * (counts.known[u] >= counts.known[v])
                counts.support[v] += change * (counts.known[u] >> LEVEL_BITS >= counts.known[v] >> LEVEL_BITS)
    for v in removed[0]:
        if v < g.inner and is_unsupported(counts, v):
            weak.add(v)
    for v in added[0]:
        if v < g.inner and is_overloaded(counts, v):
            overloaded.add(v)


@grape.kernel(boundscheck=False)
def earliest_place(g: grape.Fragment, known: np.ndarray, v: int, core: int, levels: np.ndarray) -> int:
    """In this shell, the earliest at which v is not overloaded. If there is none, the start of the next shell."""
    above = peers = 0
    for u in g.neighbors(v):
        levels[peers] = known[u]
        peers += u != v and known[u] >> LEVEL_BITS == core
        above += u != v and known[u] >> LEVEL_BITS > core
    if above > core:
        return core + 1 << LEVEL_BITS
    passed = above + peers - core  # how many peers it must come after
    if passed <= 0:
        return core << LEVEL_BITS
    return (levels[:peers].min() if passed == 1 else np.partition(levels[:peers], passed - 1)[passed - 1]) + 1


@grape.kernel(boundscheck=False, allocates=False)
def supported_core(g: grape.Fragment, known: np.ndarray, v: int, bins: np.ndarray) -> int:
    """The largest k up to v's own such that k neighbours have the core number k or more."""
    core = known[v] >> LEVEL_BITS
    for k in range(core + 1):
        bins[k] = 0
    for u in g.neighbors(v):
        bins[min(known[u] >> LEVEL_BITS, core)] += u != v
    support = bins[core]
    while support < core:
        core -= 1
        support += bins[core]
    return core


@grape.kernel(boundscheck=False)
def settle(
    g: grape.Fragment, places: np.ndarray, counts: Counts, changed: np.ndarray, is_raising: bool, scratch: np.ndarray,
    slides: np.ndarray, overloaded: grape.Frontier, weak: grape.Frontier, written: grape.Frontier,
) -> int:  # fmt: skip
    """Move the overloaded vertices on, but for those in a new shell already, or else lower the unsupported ones.

    Lists them in `written`, and gives the edges scanned.
    """
    due, scanned = overloaded if is_raising else weak, 0
    for v in changed:
        scanned += move(g, counts, v, places[v], overloaded, weak)
    written.clear()
    while len(due):
        wave = due.vertices().copy()
        due.clear()
        for v in wave:
            if is_raising and is_overloaded(counts, v) and slides[v] != RAISED:
                core = counts.known[v] >> LEVEL_BITS
                places[v] = core + 1 << LEVEL_BITS
                if slides[v] < MOST_SLIDES:
                    places[v] = earliest_place(g, counts.known, v, core, scratch)
                    slides[v] += 1
                if places[v] >> LEVEL_BITS > core:
                    slides[v] = RAISED
                    weak.add(v)
            elif not is_raising and is_unsupported(counts, v):
                places[v] = earliest_place(g, counts.known, v, supported_core(g, counts.known, v, scratch), scratch)
            else:
                continue
            scanned += move(g, counts, v, places[v], overloaded, weak)
            written.add(v)
    return scanned


@grape.kernel(boundscheck=False, allocates=False)
def count_all(g: grape.Fragment, counts: Counts, weak: grape.Frontier) -> None:
    for v in range(g.inner):
        count(g, counts, v)
        weak.add(v)


class CoreRepair(grape.Repair, edges="undirected", loops=True):
    _place = grape.Variable(np.int64, 0, grape.OWNER)

    def take_over(self, g: grape.Fragment, table: dict[str, np.ndarray], variables: dict[str, np.ndarray]) -> None:
        """Every vertex starts one shell too high, so that falling puts it in the order."""
        self._core = np.zeros(g.size, np.int32)
        self._core[: g.inner] = table["core"]
        self._place[: g.inner] = table["core"].astype(np.int64) + 1 << LEVEL_BITS
        self._overloaded, self._weak, self._written, self._moved = (grape.Frontier(g.size) for _ in range(4))
        self._scratch = np.empty(g.size + 2, np.int64)
        self._slides = np.zeros(g.size, np.int8)  # in this round, or RAISED
        self._counts = Counts(np.zeros(g.size, np.int64), *np.zeros((2, g.size), np.int32))
        g.then(self._count)

    def _count(self, g: grape.Fragment) -> None:
        self._counts.known[:] = self._place
        count_all(g, self._counts, self._weak)
        self._start_phase(g, is_raising=False)

    def repair(self, g: grape.Fragment, edits: grape.Edits) -> None:
        self._slides[self._moved.vertices()] = 0
        self._moved.clear()
        self._counts.known[edits.copies] = self._place[edits.copies]
        follow_edits(g, self._counts, edits.removed[:2], edits.added[:2], self._overloaded, self._weak)
        self._start_phase(g, is_raising=True)

    def next_phase(self, g: grape.Fragment) -> bool:
        """The phases take turns, until one finds no work on any fragment."""
        return self._start_phase(g, not self._is_raising)

    def _start_phase(self, g: grape.Fragment, is_raising: bool) -> bool:
        if is_raising:
            moved = self._moved.vertices()
            self._slides[moved] = 0
            self._overloaded.add_all(moved[self._counts.later[moved] > self._counts.known[moved] >> LEVEL_BITS])
        self._is_raising, has_work = is_raising, len(self._overloaded if is_raising else self._weak) > 0
        self.inceval(g, NO_VERTICES)
        return has_work

    def inceval(self, g: grape.Fragment, changed: np.ndarray) -> None:
        room = self._scratch, self._slides, self._overloaded, self._weak, self._written
        self.spend(g, settle(g, self._place, self._counts, changed, self._is_raising, *room))
        written = self._written.vertices()
        g.report(written)
        self._moved.add_all(written)
        self._core[written] = self._place[written] >> LEVEL_BITS

    def altered(self, g: grape.Fragment) -> np.ndarray:
        return self._moved.vertices()

    def table(self, g: grape.Fragment) -> dict[str, np.ndarray]:
        return {"core": self._core}
