"""Bringing an assignment within the capacity, for the partitioners that may overshoot it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

import grape

OFFERS = 1 << 16  # about how many vertices all ranks together offer in a round
Array = NDArray[Any]


def within_capacity(owner: Array, g: grape.Unpartitioned) -> NDArray[np.int32]:
    """Move vertices from overfull fragments to the lightest one, heaviest first, as far as their weights allow.

    `owner` and the result are for the own vertices. In a round, each rank offers the head of its queue, and all
    ranks make the same moves, up to the first point where some rank's queue might have more to offer.
    """
    owner, weights = np.array(owner, np.int32), g.own_weights
    loads = g.total(np.bincount(owner, weights, g.fragments).astype(np.int64))
    queue = np.flatnonzero((loads > g.capacity)[owner])
    queue = queue[np.argsort(-weights[queue], kind="stable")]
    share = 16 + OFFERS * len(owner) // g.vertices
    while loads.max() > g.capacity:
        queue = queue[(loads[owner[queue]] > g.capacity) & (weights[queue] <= g.capacity - loads.min())]
        head = queue[:share]
        has_more = (np.arange(len(head)) == share - 1) & (len(queue) > share)
        offers = g.join(np.column_stack([g.first + head, weights[head], owner[head], has_more]))
        if not len(offers):
            break
        offers = offers[np.argsort(-offers[:, 1], kind="stable")]
        vertices, offered_weights, fragments, has_more = offers.T.copy()
        settled = has_more.argmax() + 1 if has_more.any() else len(offers)
        shed(fragments[:settled], offered_weights[:settled], loads, g.capacity)
        own = np.flatnonzero((g.first <= vertices[:settled]) & (vertices[:settled] < g.last))
        owner[vertices[own] - g.first] = fragments[own]
        queue = queue[len(own) :]
    return owner


@grape.kernel(boundscheck=False)
def shed(fragments: Array, weights: Array, loads: Array, capacity: int) -> None:
    """Move each vertex in turn to the lightest fragment, if its own is overfull and it fits there."""
    lightest = loads.argmin()
    for v in range(len(fragments)):
        if loads[fragments[v]] > capacity and loads[lightest] + weights[v] <= capacity:
            loads[fragments[v]] -= weights[v]
            loads[lightest] += weights[v]
            fragments[v] = lightest
            lightest = loads.argmin()
