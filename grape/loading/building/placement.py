"""Which rank holds which fragment."""

import heapq

import numpy as np

from grape.arrays import Array

_IMPROVEMENTS = 1000


def place(weights: Array, ranks: int) -> Array:
    """A rank for each fragment, keeping the heaviest rank light.

    Heaviest first onto the lightest rank, which is within 4/3 of the best. Then fragments are moved
    or swapped off the heaviest rank for as long as that helps.
    """
    if len(weights) <= ranks:
        return np.arange(len(weights))
    holder = np.empty(len(weights), np.int64)
    lightest = [(0, rank) for rank in range(ranks)]
    for fragment in np.argsort(-weights, kind="stable"):
        load, rank = lightest[0]
        holder[fragment] = rank
        heapq.heapreplace(lightest, (load + int(weights[fragment]), rank))
    for _ in range(_IMPROVEMENTS):
        if not _relieve(weights, holder, ranks):
            break
    return holder


def _relieve(weights: Array, holder: Array, ranks: int) -> bool:
    loads = np.bincount(holder, weights, ranks)
    top = int(loads.argmax())
    # Each rank also offers a fragment of no weight: a swap with that is a move.
    offers, offered_by = np.r_[weights, np.zeros(ranks)], np.r_[holder, np.arange(ranks)]
    best, choice = loads[top], None
    mine = np.flatnonzero(holder == top)
    for fragment in mine[np.unique(weights[mine], return_index=True)[1]][:64]:
        gain = weights[fragment] - offers
        after = np.maximum(loads[top] - gain, loads[offered_by] + gain)
        if after.min() < best:
            best, choice = after.min(), (fragment, int(after.argmin()))
    if choice is not None:
        fragment, other = choice
        holder[fragment] = offered_by[other]
        if other < len(weights):
            holder[other] = top
    return choice is not None
