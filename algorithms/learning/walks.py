"""The biased random walks of "node2vec: Scalable Feature Learning for Networks", following weights and direction.

A walk that came from t to v goes on to x with odds of the edge's weight times a bias: 1 / p if x is t, 1 if t has an
edge to x, and 1 / q otherwise. It ends after `length` edges, or at a vertex with no edge of positive weight.

A step is drawn by rejection, as in "KnightKing: A Fast Distributed Graph Random Walk Engine", so no table is kept for
pairs of edges. The way back is proposed with its exact odds, and any other edge as if it had the larger of the two
other biases, so on average one in max(q, 1 / q) proposals is accepted, or more. A walker is a message that moves to the
owner of its vertex. If neither t nor x is inner, it goes to x on trial, and is sent back if x turns it down. It carries
its own random state, so its path does not depend on the partition. The fragment where it began keeps the path.
A step costs a search in a row or two, and a superstep where it crosses a border.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

import grape

from ..indices import indices_are_narrow
from ..unsigned import u32, u64
from ..weights import heaviest_of

BATCH_STEPS = 1 << 20  # a fragment starts walks of this many steps in all in one superstep
NONE = -1

WALKER = np.dtype(
    [
        ("walk", np.int64),  # its start's index times the walks from each vertex, plus its number among those
        ("random", np.uint64),
        ("previous", np.int64),  # the index of the vertex before the last that it has taken, or NONE
        ("trial_from", np.int64),  # the index of the last, if it is at the next on trial, or NONE
        ("start", np.int32),  # the local number of its start, at that vertex's owner
        ("step", np.int32),
    ]
)


class Rules(NamedTuple):
    length: int
    walks: int
    back_bias: float  # in units of the larger of the two other biases
    lesser_bias: float  # and the smaller of those
    favours_near: bool  # whether the larger is that of the vertices that t has an edge to


class Outbox(NamedTuple):
    destinations: np.ndarray  # for each walker, the index that it moves to, or NONE if its walk is over
    starts: np.ndarray  # for each step of a walk that began on another fragment, the index of its start
    visits: np.ndarray  # and its cell among that start's paths, times g.vertices, plus the index that it visits


@grape.kernel(boundscheck=False)
def accumulate_weights(g: grape.Fragment) -> np.ndarray:
    """Each out-edge's weight plus those before it in its row, in units of the row's heaviest, so none overflows."""
    cumulative = np.zeros(g.offsets[g.inner])
    for u in range(g.inner):
        heaviest, total = heaviest_of(g.weights(u)), 0.0
        if heaviest > 0:
            for j, weight in enumerate(g.weights(u)):
                total += weight / heaviest
                cumulative[g.offsets[u] + j] = total
    return cumulative


@grape.kernel(boundscheck=False, allocates=False, forceinline=True)
def draw(walker: np.void) -> float:
    """The walker's next number from 0 up to 1, by SplitMix64."""
    walker["random"] += np.uint64(0x9E3779B97F4A7C15)
    bits = walker["random"]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53


@grape.kernel(boundscheck=False, allocates=False, forceinline=True)
def place_of(g: grape.Fragment, neighbors: np.ndarray, index: int) -> int:
    """Where the vertex with this index is among the neighbours, or NONE."""
    place, width = 0, len(neighbors)
    while width > 1:
        half = width >> 1
        place += half if g.index[u32(neighbors[u64(place + half)])] <= index else 0
        width -= half
    return place if width and g.index[u32(neighbors[u64(place)])] == index else NONE


@grape.kernel(boundscheck=False, allocates=False, forceinline=True)
def weight_before(cumulative: np.ndarray, first: int, place: int) -> float:
    """The weight of a row's edges before a place. `cumulative` is empty if all weights are equal."""
    if len(cumulative) == 0 or place == 0:
        return float(place)
    return cumulative[u64(first + place - 1)]


@grape.kernel(boundscheck=False, allocates=False, forceinline=True)
def place_at(cumulative: np.ndarray, first: int, width: int, weight: float) -> int:
    """The last of a row's `width` places that has at most this weight before it."""
    if len(cumulative) == 0:
        return min(int(weight), width - 1)
    place = 0
    while width > 1:
        half = width >> 1
        place += half if cumulative[u64(first + place + half - 1)] <= weight else 0
        width -= half
    return place


@grape.kernel(boundscheck=False, allocates=False, forceinline=True)
def propose(g: grape.Fragment, cumulative: np.ndarray, back_bias: float, walker: np.void, v: int) -> int:
    """A neighbour of v by the edges' weights, with that of the way back times `back_bias`; or NONE at a sink.

    A dart falls on the row's weights, or below 0 on an extra part for the way back. That part is at first as large as
    the heaviest edge could need. Once a dart has hit the way back in vain, the part is exact, and the row skips it.
    """
    neighbors, first, previous = g.neighbors(v), g.offsets[u64(v)], walker["previous"]
    total = weight_before(cumulative, first, len(neighbors))
    if total == 0:
        return NONE
    extra = 0.0 if previous == NONE else max(back_bias - 1, 0.0)
    dart = draw(walker) * (extra + total) - extra
    if dart < 0:
        back = place_of(g, neighbors, previous)
    else:
        back = place_at(cumulative, first, len(neighbors), dart)
        if g.index[u32(neighbors[u64(back)])] != previous:
            return neighbors[u64(back)]
    skip_from, skipped = total, 0.0
    if back != NONE:
        skip_from = weight_before(cumulative, first, back)
        skipped = weight_before(cumulative, first, back + 1) - skip_from
        if draw(walker) < (skipped if dart < 0 else back_bias):
            return neighbors[back]
    extra = skipped * back_bias
    while True:
        dart = draw(walker) * (extra + (total - skipped)) - extra
        if dart < 0:
            return neighbors[back]
        if dart >= skip_from:
            dart += skipped
        place = place_at(cumulative, first, len(neighbors), dart)
        if dart < total and place != back:  # which only rounding can prevent
            return neighbors[place]


@grape.kernel(boundscheck=False, allocates=False)
def advance(
    g: grape.Fragment, cumulative: np.ndarray, rules: Rules, vertices: np.ndarray, walkers: np.ndarray,
    paths: np.ndarray, outbox: Outbox,
) -> int:  # fmt: skip
    """Move each walker on from its vertex until its walk ends or leaves. Gives the number of visits in the outbox.

    A walker is at v, and came from t, which is NONE unless it is known to be inner.
    """
    count = 0
    for i in range(len(walkers)):
        walker, t, v = walkers[i], NONE, int(vertices[i])
        start, first_cell = walker["walk"] // rules.walks, walker["walk"] % rules.walks * (rules.length + 1)
        is_home = walker["start"] < g.inner and g.index[walker["start"]] == start
        came_from, walker["trial_from"] = walker["trial_from"], NONE
        if came_from != NONE and (place_of(g, g.in_neighbors(v), walker["previous"]) != NONE) != rules.favours_near:
            outbox.destinations[i] = came_from
            continue
        while True:
            if came_from != NONE:  # the step to v is taken
                walker["previous"], came_from = came_from, NONE
                walker["step"] += 1
                cell = first_cell + walker["step"]
                if is_home:
                    paths[walker["start"], cell] = g.index[v]
                else:
                    outbox.starts[count], outbox.visits[count] = start, cell * g.vertices + g.index[v]
                    count += 1
            if walker["step"] == rules.length or v >= g.inner:
                outbox.destinations[i] = NONE if walker["step"] == rules.length else g.index[v]
                break
            x, previous = propose(g, cumulative, rules.back_bias, walker, v), walker["previous"]
            if x == NONE:
                outbox.destinations[i] = NONE
                break
            if previous != NONE and g.index[x] != previous and draw(walker) >= rules.lesser_bias:
                # x is taken only if it has the larger bias.
                if t == NONE and x >= g.inner:
                    outbox.destinations[i], walker["trial_from"] = g.index[x], g.index[v]
                    break
                around, other = (g.in_neighbors(x), previous) if t == NONE else (g.neighbors(t), g.index[x])
                if (place_of(g, around, other) != NONE) != rules.favours_near:
                    continue
            came_from, t, v = g.index[v], v, x
    return count


class Walks(
    grape.Algorithm, repeats="sum", edges="both", weights="narrow", negative_weights=False, bounded=True, version=1
):
    """node2vec's random walks, as rows of walk, step and vertex. The result counts the walks and their steps.

    >>> grape.run("walks", nx.DiGraph([("a", "b"), ("b", "c")]), walks=1).value
    {'walks': 3, 'steps': 3}
    """

    length: int = grape.parameter(80, "edges in a walk", low=0, high=2**31 - 1)
    walks: int = grape.parameter(10, "walks from each vertex", low=1)
    p: float = grape.parameter(1.0, "the return parameter: the odds of going back are 1 / p", low=1e-12, high=1e12)
    q: float = grape.parameter(1.0, "the in-out parameter: the odds of moving away are 1 / q", low=1e-4, high=1e4)

    _walkers = grape.Messages(WALKER)
    _visits = grape.Messages(np.int64)

    def validate(self, graph: grape.Facts) -> None:
        rows = graph.vertices * self.walks * (self.length + 1)
        if rows >= 2**63:
            raise grape.GrapeError(f"these walks could have {rows:.1e} steps in all. Lower --walks or --length")

    def peval(self, g: grape.Fragment) -> None:
        self._cumulative = np.empty(0) if g.facts.lightest == g.facts.heaviest > 0 else accumulate_weights(g)
        index_type = np.int32 if indices_are_narrow(g) else np.int64
        path_bytes = np.dtype(index_type).itemsize * g.inner * self.walks * (self.length + 1)
        outbox_bytes = 16 * self.length  # those of one walk, which matter only where that is longer than a batch
        grape.require_memory(path_bytes + outbox_bytes, "these walks", "Lower --walks or --length")
        self._paths = np.full((g.inner * self.walks, self.length + 1), NONE, index_type)
        self._started = 0
        self._start_batch(g)

    def inceval(self, g: grape.Fragment, changed: np.ndarray) -> None:
        starts, visits = self._visits.received
        cells = visits // g.vertices
        self._paths_by_start(g)[starts, cells] = visits - cells * g.vertices
        vertices, walkers = self._walkers.received
        for first in range(0, len(walkers), self._batch_walks()):
            batch = slice(first, first + self._batch_walks())
            self._advance(g, vertices[batch], walkers[batch].copy())
        self._start_batch(g)

    def partial(self, g: grape.Fragment) -> tuple[int, int]:
        visits = sum(np.count_nonzero(self._paths[rows] != NONE) for rows in self._row_batches())
        return len(self._paths), int(visits) - len(self._paths)

    def assemble(self, partials: list[tuple[int, int]]) -> dict[str, int]:
        return {"walks": sum(walks for walks, _ in partials), "steps": sum(steps for _, steps in partials)}

    def listing(self, g: grape.Fragment) -> Iterator[dict[str, np.ndarray | grape.Column]]:
        for batch in self._row_batches():
            paths = self._paths[batch]
            rows, steps = np.nonzero(paths != NONE)
            vertices = grape.Column(paths[rows, steps].astype(np.int64), ids=True)
            yield {"walk": self._walk_numbers(g, batch.start + rows), "step": steps, "vertex": vertices}

    def _paths_by_start(self, g: grape.Fragment) -> np.ndarray:
        return self._paths.reshape(g.inner, self.walks * (self.length + 1))

    def _batch_walks(self) -> int:
        return max(BATCH_STEPS // (self.length + 1), 1)

    def _row_batches(self) -> Iterator[slice]:
        for first in range(0, len(self._paths), self._batch_walks()):
            yield slice(first, first + self._batch_walks())

    def _walk_numbers(self, g: grape.Fragment, rows: np.ndarray) -> np.ndarray:
        return g.index[rows // self.walks] * self.walks + rows % self.walks

    def _start_batch(self, g: grape.Fragment) -> None:
        rows = np.arange(self._started, min(self._started + self._batch_walks(), len(self._paths)))
        self._started += len(rows)
        starts = (rows // self.walks).astype(np.int32)
        self._paths[rows, 0] = g.index[starts]
        walkers = np.zeros(len(rows), WALKER)
        walkers["walk"], walkers["start"] = self._walk_numbers(g, rows), starts
        walkers["random"] = grape.uniform(g.seed, walkers["walk"]) * 2.0**64
        walkers["previous"] = walkers["trial_from"] = NONE
        self._advance(g, starts, walkers)
        if self._started < len(self._paths):
            g.again()

    def _advance(self, g: grape.Fragment, vertices: np.ndarray, walkers: np.ndarray) -> None:
        room = len(walkers) * self.length
        outbox = Outbox(np.empty(len(walkers), np.int64), np.empty(room, np.int64), np.empty(room, np.int64))
        rules = Rules(self.length, self.walks, min(self.q, 1) / self.p, min(self.q, 1 / self.q), self.q > 1)
        count = advance(g, self._cumulative, rules, vertices, walkers, self._paths_by_start(g), outbox)
        moving = outbox.destinations != NONE
        self._walkers.send(outbox.destinations[moving], walkers[moving])
        self._visits.send(outbox.starts[:count], outbox.visits[:count])
