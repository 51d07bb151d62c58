"""What `ldg` and `fennel` share: vertices arrive one by one, and each joins the fragment that scores best.

They arrive in breadth-first order from a seeded start, so that most find a neighbour already placed.
The stream is then repeated, with the last pass's places standing for the vertices yet to come.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

import grape

from .balancing import within_capacity

PASSES = 3
LOOKED_AT = 64  # fragments that one search for the lightest looks at, so that many fragments stay cheap
Array = NDArray[Any]


def streamed(g: grape.Unpartitioned, fennel_cost: float) -> NDArray[np.int32]:
    """A `fennel_cost` of 0 means LDG's score."""
    order = np.empty(g.vertices, np.int32)
    breadth_first(g.offsets, g.targets, int(grape.uniform(g.seed, 0)[0] * g.vertices), order)
    owner = np.full(g.vertices, g.fragments, np.int32)  # one past the fragments: not placed yet
    for _ in range(PASSES):
        stream(g.offsets, g.targets, order, g.weights, g.fragments, g.capacity, fennel_cost, owner)
    return within_capacity(owner, g)


@grape.kernel(boundscheck=False)
def breadth_first(offsets: Array, targets: Array, start: int, order: Array) -> None:
    """Fill `order` with all vertices, one component after another."""
    seen, head, tail = np.zeros(len(order), np.bool_), 0, 0
    for step in range(len(order)):
        root = (start + step) % len(order)
        if not seen[root]:
            seen[root], order[tail] = True, root
            tail += 1
        while head < tail:
            for v in targets[offsets[order[head]] : offsets[order[head] + 1]]:
                if not seen[v]:
                    seen[v], order[tail] = True, v
                    tail += 1
            head += 1


@grape.kernel(boundscheck=False)
def stream(
    offsets: Array,
    targets: Array,
    order: Array,
    weights: Array,
    fragments: int,
    capacity: int,
    fennel_cost: float,
    owner: Array,
) -> None:
    """One pass. `owner` has the last pass's fragments, and gets the new ones."""
    loads, shared = np.zeros(fragments, np.int64), np.zeros(fragments + 1, np.int64)
    choices, lightest = np.empty(fragments + 2, np.int64), 0
    for u in order:
        # The choices are the neighbours' fragments, each listed once without a branch, and then the lightest.
        count = 0
        for v in targets[offsets[u] : offsets[u + 1]]:
            theirs = np.uint32(owner[np.uint32(v)])
            choices[count] = theirs
            count += shared[theirs] == 0
            shared[theirs] += 1
        choices[count] = lightest
        best, best_score = lightest, -np.inf
        for f in choices[: count + 1]:
            if f == fragments or loads[f] + weights[u] > capacity:
                continue
            fennel_score = shared[f] - fennel_cost * weights[u] * np.sqrt(loads[f])
            score = fennel_score if fennel_cost else shared[f] * (1 - loads[f] / capacity)
            if score > best_score or (score == best_score and loads[f] < loads[best]):
                best, best_score = f, score
        for f in choices[:count]:
            shared[f] = 0
        owner[u] = best
        loads[best] += weights[u]
        if best == lightest:
            for step in range(1, min(fragments, LOOKED_AT)):
                if loads[(best + step) % fragments] < loads[lightest]:
                    lightest = (best + step) % fragments
