"""Contiguous runs of ids, with the heaviest fragment as light as it can be.

The method is that of "Automated Input Data Distribution In a Multinode Workflow": a search for the smallest cap
under which filling the fragments greedily needs no more of them than there are. Filling goes from rank to rank,
so many caps are tried in each pass.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

import grape

CAPS_A_PASS = 256
Array = NDArray[Any]


class Range(grape.Partitioner):
    """Contiguous runs of ids, balanced. Free, and good where neighbours have close ids."""

    distributed = True

    def assign(self, g: grape.Unpartitioned) -> NDArray[np.int32]:
        if g.fragments == 1:
            return np.zeros(g.last - g.first, np.int32)
        before = np.concatenate([[0], np.cumsum(g.own_weights)])  # the own weight before each vertex, then all of it
        low = max(g.heaviest, -(-g.total_weight // g.fragments))
        high = low + g.heaviest  # under this cap, each full fragment holds more than the mean
        while True:
            step = -(-(high - low + 1) // CAPS_A_PASS)
            caps = np.arange(high, low - 1, -step)
            fragment, room, needed = fill(g, before, caps)
            best = np.flatnonzero(needed <= g.fragments)[-1]
            if step == 1:
                break
            low, high = max(low, caps[best] - step + 1), caps[best]
        starts = [start[0] for _, start in openings(before, caps[[best]], room[[best]])]
        sizes = np.diff([0, *starts, len(g.own_weights)])
        return np.repeat(np.arange(fragment[best], fragment[best] + len(sizes), dtype=np.int32), sizes)


def fill(g: grape.Unpartitioned, before: Array, caps: Array) -> tuple[Array, Array, Array]:
    """For each cap: the fragment that is open as this rank's turn comes, its room, and the fragments needed in all."""
    arrived = np.stack([np.zeros_like(caps), caps])

    def take_turn(state: Array) -> Array:
        arrived[:] = state
        fragment, room = state[0].copy(), state[1] - before[-1]
        for opened, start in openings(before, caps, state[1]):
            fragment += opened
            room = np.where(opened, caps - (before[-1] - before[start]), room)
        return np.stack([fragment, room])

    last_fragment = g.in_turn(take_turn, arrived.copy())[0]
    return arrived[0], arrived[1], last_fragment + 1


def openings(before: Array, caps: Array, room: Array) -> Iterator[tuple[Array, Array]]:
    """Fill greedily with the own vertices. Each step gives the caps that open a new fragment, and at which vertex."""
    full_at = room
    while np.any(full_at < before[-1]):
        opened = full_at < before[-1]
        start = before.searchsorted(full_at, side="right") - 1
        yield opened, start
        full_at = np.where(opened, before[start] + caps, full_at)
