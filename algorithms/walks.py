"""The biased random walks of "node2vec: Scalable Feature Learning for Networks", following weights and direction.

A walk that came from t to v goes on to x with odds of the edge's weight times a bias: 1 / p if x is t, 1 if t has an
edge to x, and 1 / q otherwise. It ends after `length` edges, or at a vertex with no edge of positive weight.

A step is drawn by rejection, as in "KnightKing: A Fast Distributed Graph Random Walk Engine", so no table is kept for
pairs of edges. The way back gets its exact odds. Any other edge is proposed as if it had the larger of the two other
biases, and so is accepted at least once in max(q, 1 / q) tries, on average. A walker is a message that moves to the
owner of its vertex. If neither t nor x is inner, it goes to x on trial, and is sent back if x turns it down. It carries
its own random state, so its path does not depend on the partition. The fragment where it began keeps the path.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

import grape

from .analytics_arcs import bisect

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
VISIT = np.dtype([("cell", np.int64), ("vertex", np.int64)])  # a cell of `Walks._paths`, counted row by row


class Rules(NamedTuple):
    length: int
    walks: int
    p: float
    q: float


class Outbox(NamedTuple):
    destinations: np.ndarray  # for each walker, the index that it moves to, or NONE if its walk is over
    starts: np.ndarray  # for each step of a walk that began on another fragment, the index of its start
    visits: np.ndarray  # and the step


@grape.kernel
def accumulate_weights(g: grape.Fragment) -> np.ndarray:
    """Each out-edge's weight plus those before it in its row, in units of the row's heaviest, so none overflows."""
    cumulative = np.zeros(g.offsets[g.inner])
    for u in range(g.inner):
        heaviest = total = 0.0
        for weight in g.weights(u):
            heaviest = max(heaviest, weight)
        if heaviest > 0:
            for j, weight in enumerate(g.weights(u)):
                total += weight / heaviest
                cumulative[g.offsets[u] + j] = total
    return cumulative


@grape.kernel(allocates=False, forceinline=True)
def draw(walker: np.void) -> float:
    """The walker's next number from 0 up to 1, by SplitMix64."""
    walker["random"] += np.uint64(0x9E3779B97F4A7C15)
    bits = walker["random"]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53


@grape.kernel(allocates=False)
def place_of(g: grape.Fragment, neighbors: np.ndarray, index: int) -> int:
    """Where the vertex with this index is among the neighbours, or NONE."""
    low, high = 0, len(neighbors)
    while low < high:
        middle = (low + high) >> 1
        found = g.index[np.uint32(neighbors[np.uint64(middle)])]
        if found == index:
            return middle
        if found < index:
            low = middle + 1
        else:
            high = middle
    return NONE


@grape.kernel(allocates=False, forceinline=True)
def weight_before(cumulative: np.ndarray, first: int, place: int) -> float:
    """The weight of a row's edges before a place. `cumulative` is empty if all weights are equal."""
    if len(cumulative) == 0 or place == 0:
        return float(place)
    return cumulative[np.uint64(first + place - 1)]


@grape.kernel(allocates=False)
def choose(
    g: grape.Fragment, cumulative: np.ndarray, rules: Rules, walker: np.void, t: int, v: int
) -> tuple[int, bool]:
    """The vertex after v, or NONE at a sink, and whether it is only on trial. t is the one before v, if it is inner."""
    neighbors, first, previous = g.neighbors(v), g.offsets[v], walker["previous"]
    total = weight_before(cumulative, first, len(neighbors))
    if total == 0:
        return NONE, False
    is_biased = previous != NONE and not rules.p == rules.q == 1
    back = place_of(g, neighbors, previous) if is_biased else NONE
    gap_begins, gap = total, 0.0  # the way back's part of the row's weight, which other proposals skip
    if back != NONE:
        gap_begins = weight_before(cumulative, first, back)
        gap = weight_before(cumulative, first, back + 1) - gap_begins
    back_odds = gap / rules.p * min(rules.q, 1.0)  # in units of the larger of the other two biases
    while True:
        dart = draw(walker) * (back_odds + (total - gap)) - back_odds
        if dart < 0:
            return neighbors[back], False
        if dart >= gap_begins:
            dart += gap
        place = int(dart)
        if len(cumulative):
            place = bisect(cumulative, first, first + len(neighbors), np.nextafter(dart, np.inf)) - first
        if place == back or place >= len(neighbors):  # only by rounding
            continue
        x = neighbors[place]
        if not is_biased or draw(walker) < min(rules.q, 1 / rules.q):
            return x, False
        if t != NONE:
            is_near = place_of(g, g.neighbors(t), g.index[x]) != NONE
        elif x < g.inner:
            is_near = place_of(g, g.in_neighbors(x), previous) != NONE
        else:
            return x, True
        if is_near == (rules.q > 1):  # x has the larger bias
            return x, False


@grape.kernel(allocates=False)
def advance(
    g: grape.Fragment, cumulative: np.ndarray, rules: Rules, vertices: np.ndarray, walkers: np.ndarray,
    paths: np.ndarray, outbox: Outbox,
) -> int:  # fmt: skip
    """Move each walker on from its vertex until its walk ends or leaves. Gives the number of visits in the outbox."""
    count = 0
    for i in range(len(walkers)):
        walker, t, v = walkers[i], NONE, np.int64(vertices[i])
        start, row = walker["walk"] // rules.walks, walker["start"] * rules.walks + walker["walk"] % rules.walks
        is_home = walker["start"] < g.inner and g.index[walker["start"]] == start
        came_from, walker["trial_from"] = walker["trial_from"], NONE
        if came_from != NONE and (place_of(g, g.in_neighbors(v), walker["previous"]) != NONE) != (rules.q > 1):
            outbox.destinations[i] = came_from
            continue
        while True:
            if came_from != NONE:  # the step to v is taken
                walker["previous"] = came_from
                walker["step"] += 1
                cell = row * (rules.length + 1) + walker["step"]
                if is_home:
                    paths[cell] = g.index[v]
                else:
                    outbox.starts[count] = start
                    outbox.visits[count]["cell"], outbox.visits[count]["vertex"] = cell, g.index[v]
                    count += 1
            if walker["step"] == rules.length or v >= g.inner:
                outbox.destinations[i] = NONE if walker["step"] == rules.length else g.index[v]
                break
            x, on_trial = choose(g, cumulative, rules, walker, t, v)
            if x == NONE:
                outbox.destinations[i] = NONE
                break
            if on_trial:
                outbox.destinations[i], walker["trial_from"] = g.index[x], g.index[v]
                break
            came_from, t, v = g.index[v], v, x
    return count


class Walks(grape.Algorithm, edges="both", weights="narrow", negative_weights=False, bounded=True, version=1):
    """node2vec's random walks, as rows of walk, step and vertex. The result counts the walks and their steps.

    >>> grape.run("walks", nx.DiGraph([("a", "b"), ("b", "c")]), walks=1).value
    {'walks': 3, 'steps': 3}
    """

    length: int = grape.parameter(80, "edges in a walk", low=0, high=2**31 - 1)
    walks: int = grape.parameter(10, "walks from each vertex", low=1)
    p: float = grape.parameter(1.0, "the return parameter: the odds of going back are 1 / p", low=1e-12, high=1e12)
    q: float = grape.parameter(1.0, "the in-out parameter: the odds of moving away are 1 / q", low=1e-4, high=1e4)

    _walkers = grape.Messages(WALKER)
    _visits = grape.Messages(VISIT)

    def peval(self, g: grape.Fragment) -> None:
        self._cumulative = np.empty(0) if g.facts.lightest == g.facts.heaviest > 0 else accumulate_weights(g)
        index_type = np.int32 if g.vertices <= 2**31 else np.int64
        self._paths = np.full((g.inner * self.walks, self.length + 1), NONE, index_type)
        self._started = 0
        self._start_batch(g)

    def inceval(self, g: grape.Fragment, changed: np.ndarray) -> None:
        visits = self._visits.received[1]
        self._paths.reshape(-1)[visits["cell"]] = visits["vertex"]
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
        outbox = Outbox(np.empty(len(walkers), np.int64), np.empty(room, np.int64), np.empty(room, VISIT))
        rules = Rules(self.length, self.walks, self.p, self.q)
        count = advance(g, self._cumulative, rules, vertices, walkers, self._paths.reshape(-1), outbox)
        moving = outbox.destinations != NONE
        self._walkers.send(outbox.destinations[moving], walkers[moving])
        self._visits.send(outbox.starts[:count], outbox.visits[:count])
