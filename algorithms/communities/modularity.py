"""The kernels by which `louvain` and `leiden` move vertices to the community that raises modularity most."""

import math
from typing import Any, NamedTuple

import numpy as np

import grape

from ..unsigned import u32, u64
from ..weights import heaviest_of

TURN_BITS = 2  # 16 turns in place of 4 gained 0.004 of modularity at most, for four times the supersteps
TURNS = 1 << TURN_BITS


class Slots(NamedTuple):
    """The communities that a fragment knows. Local vertex v names the one in slot v, and further slots follow."""

    name: np.ndarray
    volume: np.ndarray  # kept here for the slots of inner vertices, and copied before each turn for the others
    unsent: np.ndarray  # the change of volume that the owner has yet to be told
    members: np.ndarray  # among the local vertices
    tally: np.ndarray  # the weight from one vertex to each community, and zero between vertices


@grape.kernel(boundscheck=False, allocates=False)
def heaviest(g: grape.Fragment) -> float:
    most = 0.0
    for u in range(g.inner):
        most = max(most, heaviest_of(g.weights(u)))
    return most


@grape.kernel(boundscheck=False, allocates=False)
def weigh(g: grape.Fragment, unit: float, weights: np.ndarray, degree: np.ndarray) -> None:
    """Each arc's weight in whole units, and each inner vertex's degree, in which a loop counts twice."""
    for u in range(g.inner):
        at, total = g.offsets[u], 0.0
        for v, weight in zip(g.neighbors(u), g.weights(u)):
            weights[at] = np.ceil(weight / unit)
            total += 2 * weights[at] if v == u else weights[at]
            at += 1
        degree[u] = total


@grape.kernel(boundscheck=False, allocates=False)
def weight_between(g: grape.Fragment, weights: np.ndarray, community: np.ndarray) -> float:
    total = 0.0
    for u in range(g.inner):
        for at, v in enumerate(g.neighbors(u)):
            total += weights[g.offsets[u] + at] if community[v] != community[u] else 0.0
    return total


class Turn(NamedTuple):
    """The vertices that choose in one turn, and their choices."""

    vertices: np.ndarray  # those that move are left at the front
    targets: np.ndarray  # with the slots that they move to
    within: np.ndarray  # unless it is empty, a vertex sees only the neighbours with the same value here
    seen: np.ndarray  # room for the slots around one vertex


@grape.kernel(boundscheck=False, allocates=False)
def choose(
    g: grape.Fragment, weights: np.ndarray, degree: np.ndarray, slot: np.ndarray, slots: Slots, turn: Turn, price: float
) -> tuple[int, int]:
    """Find each vertex's best community. Gives how many move, and what they gain in all.

    `price` is the resolution over the total volume. A vertex stays on a tie, and else takes the community of the
    neighbour with the smaller id. No processor predicts these choices, so they are written without branches.
    """
    volume, tally, within, seen = slots.volume, slots.tally, turn.within, turn.seen
    movers = gain = 0
    for u in turn.vertices:
        count, first = 0, g.offsets[u32(u)]
        for at, v in enumerate(g.neighbors(u)):
            if v != u and (len(within) == 0 or within[v] == within[u32(u)]):
                theirs = u32(slot[v])
                seen[u32(count)] = theirs
                count += tally[theirs] == 0
                tally[theirs] += weights[u64(first + at)]
        own, cost = u32(slot[u32(u)]), price * degree[u32(u)]
        staying = tally[own] - cost * (volume[own] - degree[u32(u)])
        target, best = own, staying
        for at in range(count):
            theirs = u32(seen[at])
            joining = tally[theirs] - cost * volume[theirs]
            target ^= (target ^ theirs) * u32(joining > best)
            best = max(best, joining)
            tally[theirs] = 0
        turn.vertices[u32(movers)], turn.targets[u32(movers)] = u, target
        movers += target != own
        gain += math.ceil(best - staying)
    return movers, gain


@grape.kernel(boundscheck=False, allocates=False)
def deal_turns(is_awake: np.ndarray, draws: np.ndarray, sweep: int, dealt: np.ndarray, counts: np.ndarray) -> None:
    """List in row t of `dealt` the inner vertices that are awake and have turn t in this sweep.

    Each sweep reads other bits of the number that a vertex has drawn.
    """
    for u, draw in enumerate(draws):
        turn = u32((draw >> TURN_BITS * sweep) % TURNS)
        dealt[turn, u32(counts[turn])] = u
        counts[turn] += is_awake[u]


@grape.kernel(boundscheck=False, allocates=False)
def move(vertices: np.ndarray, targets: np.ndarray, degree: np.ndarray, slot: np.ndarray, slots: Slots) -> None:
    """Put vertices into other slots. An outer vertex takes no volume along, since its owner has seen to that."""
    inner = len(degree)
    for u, target in zip(vertices, targets):
        volume = degree[u] if u < inner else 0
        for place, sign in ((slot[u], -1), (target, 1)):
            slots.members[place] += sign
            if place < inner:
                slots.volume[place] += sign * volume
            else:
                slots.unsent[place] += sign * volume
        slot[u] = target


@grape.kernel(boundscheck=False, allocates=False)
def wake(g: grape.Fragment, moved: np.ndarray, slot: np.ndarray, inward: Any, is_awake: np.ndarray) -> None:
    """Mark the neighbours that the moved vertices did not join. `inward` has the arcs of the outer vertices."""
    starts, sources = inward
    for u in moved:
        own = slot[u]
        for v in g.neighbors(u):
            is_awake[v] |= slot[v] != own
        for at in range(starts[u], starts[u + 1]):
            is_awake[sources[at]] |= slot[sources[at]] != own
