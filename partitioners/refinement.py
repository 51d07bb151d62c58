"""The way up of `labelprop`: improve a level's assignment by moving vertices on the fragments' borders.

The method is that of "Jet: Multilevel Graph Partitioning on Graphics Processing Units". In a round, every border
vertex proposes the other fragment that it is most tied to, even at a small loss. It then moves if that loses nothing
once the neighbours with better proposals have moved. Overfull fragments shed vertices afterwards, and the best
assignment of all rounds is kept. All vertices decide on the same state, so the ranks make no difference.
"""

from typing import NamedTuple

import numpy as np

import grape

from .level import Array, Level, starts_of

SHEDDING_ROUNDS = 4
LOSS_CLASSES = 32
PROPOSAL = np.dtype([("fragment", np.int32), ("priority", np.float32)])


class Effort(NamedTuple):
    tolerated_loss: float  # a move is proposed if it loses at most this share of the vertex's ties to its fragment
    progress: float  # a round makes progress if it brings the best cut below this share of what it was
    patience: int  # rounds without progress before the level is given up


# Where much is cut, as in a social graph, a round looks at nearly every edge and gains little.
THOROUGH, BRIEF, MUCH_CUT = Effort(0.5, 0.998, 12), Effort(0.1, 0.99, 2), 0.2


class Moves(NamedTuple):
    """Own vertices, each with the best other fragment (or -1), and the weight of its edges by where they lead."""

    vertices: Array
    fragments: Array
    ties_there: Array
    ties_here: Array

    def where(self, chosen: Array) -> "Moves":
        return Moves(*(column[chosen] for column in self))

    @property
    def gains(self) -> Array:
        return self.ties_there - self.ties_here


class Refinement:
    """An assignment of one level's own vertices, as it is being improved."""

    def __init__(self, level: Level, owner: Array) -> None:
        self.level, self.g = level, level.g
        self.owner = level.with_outer(owner)
        self.loads = self.g.total(self._weight_by_fragment(owner, level.weights))
        self.near_border = np.arange(level.size) < level.own  # a superset of the own vertices with a cut edge
        self.proposals = np.zeros(level.size, PROPOSAL)
        self.proposals["priority"] = -np.inf  # no proposal

    def run(self, rounds: int) -> Array:
        """The best assignment within so many rounds: the least overfull, and among those the smallest cut."""
        level, g = self.level, self.g
        edge_weight = g.total(level.rows.edge_weights.sum(dtype=np.int64) or np.int64(len(level.rows.targets)))
        everywhere, just_moved = np.ones(g.fragments, np.bool_), np.empty(0, np.int64)
        best, best_owner, idle = (np.inf, np.inf), self.owner[: level.own], 0
        for number in range(rounds + 1):
            moves, own_cut = self._best_moves(self.near_border, everywhere, inside_too=False)
            excess, cut = int(np.maximum(self.loads - g.capacity, 0).sum()), int(g.total(own_cut))
            effort = BRIEF if cut > MUCH_CUT * edge_weight else THOROUGH
            idle = 0 if (excess, cut) < (best[0], effort.progress * best[1]) else idle + 1
            if (excess, cut) < best:
                best, best_owner = (excess, cut), self.owner[: level.own].copy()
            if number == rounds or idle >= effort.patience or best == (0, 0):
                break
            resting = np.isin(moves.vertices, just_moved)  # else neighbours could swap places for ever
            tolerable = moves.gains >= -effort.tolerated_loss * moves.ties_here
            just_moved = self._improve(moves.where(tolerable & ~resting), g.seed + number)
            self._rebalance(g.seed + number)
        return best_owner

    def _improve(self, moves: Moves, seed: int) -> Array:
        """Propose moves, make those that are still worth it, and give their vertices."""
        self.proposals["fragment"][moves.vertices] = moves.fragments
        tie_breaks = grape.uniform(seed, self.level.first + moves.vertices)
        self.proposals["priority"][moves.vertices] = moves.gains + tie_breaks
        outer = self.level.update_outer(self.proposals, moves.vertices)
        confirmed = moves.where(gains_in_order(*self.level.rows, self.owner, self.proposals, moves.vertices) >= 0)
        self.proposals["priority"][moves.vertices] = self.proposals["priority"][outer] = -np.inf
        self._make(confirmed)
        return confirmed.vertices

    def _rebalance(self, seed: int) -> None:
        """Move the vertices that lose least out of overfull fragments, and into fragments with room for them."""
        level, g = self.level, self.g
        for number in range(SHEDDING_ROUNDS):
            room = g.capacity - self.loads
            if room.min() >= 0:
                break
            last_chance = number == SHEDDING_ROUNDS - 1
            movable = np.arange(level.own) if last_chance else np.flatnonzero(self.near_border)
            flags = np.zeros(level.own, np.bool_)
            flags[movable] = room[self.owner[movable]] < 0
            moves, _ = self._best_moves(flags, room > g.total_weight // level.vertices, last_chance)
            # A vertex with no such fragment beside it draws one, each with a chance in proportion to its room.
            stranded, rooms = moves.fragments < 0, np.cumsum(np.maximum(room, 0))
            draws = grape.uniform(seed + number, level.first + moves.vertices[stranded]) * rooms[-1]
            moves.fragments[stranded] = rooms.searchsorted(draws, side="right")
            moves = moves.where(level.weights[moves.vertices] <= room[moves.fragments])
            sources = self.owner[moves.vertices]
            moves = moves.where(self._weight_ahead(moves, sources, -room) < -room[sources])
            ahead = self._weight_ahead(moves, moves.fragments, room)
            self._make(moves.where(ahead + level.weights[moves.vertices] <= room[moves.fragments]))

    def _weight_ahead(self, moves: Moves, queues: Array, limits: Array) -> Array:
        """All ranks' moves queue at fragments, by their loss for their weight, and then by index.

        Gives the weight ahead of each move. Losses are rounded into classes. Only in the class where a queue passes
        its limit does the order matter, so only there are the other ranks' moves of the same class counted.
        """
        g, weights = self.g, self.level.weights[moves.vertices]
        loss = -moves.gains * (g.total_weight / self.level.vertices) / weights
        classes = np.minimum(3 * np.log2(np.maximum(loss + 2, 1)), LOSS_CLASSES - 1).astype(np.int64)
        own = np.bincount(queues.astype(np.int64) * LOSS_CLASSES + classes, weights, g.fragments * LOSS_CLASSES)
        by_class = g.total(own.astype(np.int64)).reshape(g.fragments, LOSS_CLASSES)
        through_class = by_class.cumsum(axis=1)
        ahead = (through_class - by_class)[queues, classes]
        tied = np.flatnonzero(classes == (through_class < limits[:, None]).sum(axis=1)[queues])
        tied = tied[np.argsort(queues[tied], kind="stable")]
        own_tied = self._weight_by_fragment(queues[tied], weights[tied])
        offsets = g.total_before(own_tied) - starts_of(own_tied)[:-1]
        ahead[tied] += starts_of(weights[tied])[:-1] + offsets[queues[tied]]
        return ahead

    def _best_moves(self, flags: Array, allowed: Array, inside_too: bool) -> tuple[Moves, int]:
        *columns, cut = best_moves(*self.level.rows, self.owner, flags, allowed, inside_too)
        return Moves(*columns), cut

    def _make(self, moves: Moves) -> None:
        level, weights = self.level, self.level.weights[moves.vertices]
        leaving = self._weight_by_fragment(self.owner[moves.vertices], weights)
        self.loads += self.g.total(self._weight_by_fragment(moves.fragments, weights) - leaving)
        self.owner[moves.vertices] = moves.fragments
        level.update_outer(self.owner, moves.vertices)
        flag_around(level.rows.offsets, level.rows.targets, moves.vertices, self.near_border)
        level.flag_at_home(self.near_border)

    def _weight_by_fragment(self, fragments: Array, weights: Array) -> Array:
        return np.bincount(fragments, weights, self.g.fragments).astype(np.int64)


@grape.kernel(boundscheck=False)
def best_moves(
    offsets: Array, targets: Array, edge_weights: Array, owner: Array, flags: Array, allowed: Array, inside_too: bool
) -> tuple[Array, Array, Array, Array, int]:
    """The columns of `Moves` to the allowed fragments, for the flagged vertices, and the weight of their cut arcs.

    A vertex without a cut arc loses its flag, and is left out unless `inside_too`.
    """
    own = len(offsets) - 1
    vertices, fragments = np.empty(own, np.int64), np.empty(own, np.int32)
    there, here = np.empty(own, np.int64), np.empty(own, np.int64)
    ties, beside = np.zeros(len(allowed), np.int64), np.empty(len(allowed) + 1, np.int32)
    count = cut = 0
    for u in range(own):
        if not flags[u]:
            continue
        found = 0
        for arc in range(offsets[u], offsets[u + 1]):
            fragment = np.uint32(owner[np.uint32(targets[arc])])
            beside[found] = fragment
            found += ties[fragment] == 0
            ties[fragment] += edge_weights[arc] if len(edge_weights) else 1
        vertices[count], fragments[count], there[count], here[count] = u, -1, 0, ties[owner[u]]
        flags[u] = False
        for at in range(found):
            other = beside[at]
            if other != owner[u]:
                flags[u] = True
                cut += ties[other]
                if allowed[other] and ties[other] > there[count]:
                    fragments[count], there[count] = other, ties[other]
            ties[other] = 0
        if flags[u] or inside_too:
            count += 1
    return vertices[:count], fragments[:count], there[:count], here[:count], cut


@grape.kernel(boundscheck=False)
def gains_in_order(
    offsets: Array, targets: Array, edge_weights: Array, owner: Array, proposals: Array, vertices: Array
) -> Array:
    """What each vertex's proposal gains if the neighbours whose proposals have a higher priority move first."""
    gains = np.zeros(len(vertices), np.int64)
    for at, u in enumerate(vertices):
        here, there, priority = owner[u], proposals[u]["fragment"], proposals[u]["priority"]
        gain = 0
        for arc in range(offsets[u], offsets[u + 1]):
            # Arithmetic in place of branches, which no processor can predict here.
            v = np.uint32(targets[arc])
            moves_first = proposals[v]["priority"] > priority
            fragment = owner[v] + moves_first * (proposals[v]["fragment"] - owner[v])
            weight = edge_weights[arc] if len(edge_weights) else 1
            gain += weight * (fragment == there) - weight * (fragment == here)
        gains[at] = gain
    return gains


@grape.kernel(boundscheck=False)
def flag_around(offsets: Array, targets: Array, vertices: Array, flags: Array) -> None:
    for u in vertices:
        flags[u] = True
        for arc in range(offsets[u], offsets[u + 1]):
            flags[targets[arc]] = True
