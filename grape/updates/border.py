"""A border that takes new links. Each neighbour's slots are followed by spare ones."""

from typing import NamedTuple

import numpy as np

from grape.arrays import Array, spans, starts_of
from grape.graph.bundle import Side
from grape.kernels.kernel import compiled

SLOT_ROOM = 8  # a neighbour has a spare slot for each so many that it uses
LEAST_SLOT_ROOM = 64


class Links(NamedTuple):
    """The slots that a batch added to the two sides of one bundle's border."""

    copies: Array
    owners: Array


class GrowingSide:
    """Spare slots lead to the bundle's last vertex, which is in no fragment, so its values never change."""

    def __init__(self, vertices: Array, counts: Array, size: int) -> None:
        self._used, self._size = counts.copy(), size
        self._lay_out(vertices, counts)

    def add(self, peers: Array, vertices: Array) -> Array:
        """Gives the new slots. Both ends must add their common links in one order. `side` may become another."""
        needed, starts = self._used + np.bincount(peers, minlength=len(self._used)), self.side.starts
        if np.any(needed > starts[1:] - starts[:-1]):
            self._lay_out(self.side.vertices[spans(starts[:-1], self._used)], needed)
        return _append(*self.side, self._used, peers, vertices)

    def _lay_out(self, vertices: Array, needed: Array) -> None:
        room = np.where(needed > 0, needed + needed // SLOT_ROOM + LEAST_SLOT_ROOM, 0)
        slots = np.full(room.sum(), self._size - 1, np.int32)
        slots[spans(starts_of(room)[:-1], self._used)] = vertices
        self.side = Side.of(slots, room, self._size)


@compiled
def _append(
    starts: Array, vertices: Array, first: Array, next_slot: Array, used: Array, peers: Array, new: Array
) -> Array:
    slots = np.empty(len(new), np.int64)
    for i, vertex in enumerate(new):
        slot = slots[i] = starts[peers[i]] + used[peers[i]]
        used[peers[i]] += 1
        vertices[slot], next_slot[slot] = vertex, first[vertex]
        first[vertex] = slot
    return slots
