"""One level of `labelprop`: a weighted graph, of which each rank holds the rows of consecutive vertices.

Local numbers are the own vertices in order, and then the outer ones: their neighbours on other ranks.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import grape

Array = NDArray[Any]


class Rows(NamedTuple):
    """Own vertex u has the arcs offsets[u] up to offsets[u + 1]. Without `edge_weights`, each weighs 1."""

    offsets: Array
    targets: Array
    edge_weights: Array


class Level:
    """`weights` are those of the own vertices, and `outer` has the outer vertices' indices."""

    def __init__(self, g: grape.Unpartitioned, weights: Array, rows: Rows, outer: Array) -> None:
        self.g, self.weights, self.rows, self.outer = g, weights, rows, outer
        self.own, self.size = len(weights), len(weights) + len(outer)
        self.starts = starts_of(g.join(np.array([self.own])))  # where each rank's vertices start
        self.first, self.vertices = int(g.total_before(self.own)), int(self.starts[-1])
        # A slot joins an own vertex to its copy on one other rank.
        self._outer_homes = homes(outer, self.starts)
        self._border = g.route(self._outer_homes)
        copied, self._copies = self._border.send_together(outer, np.arange(self.own, self.size, dtype=np.int32))
        self._copied = (copied - self.first).astype(np.int32)
        self._copy_ranks = np.repeat(np.arange(len(self.starts) - 1, dtype=np.int32), self._border.received)

    def indices(self) -> Array:
        return np.arange(self.first, self.first + self.own)

    def with_outer(self, values: Array) -> Array:
        """The own vertices' values, followed by those that other ranks have for the outer vertices."""
        return np.concatenate([values, self._border.reply(values[self._copied])])

    def update_outer(self, values: Array, changed: Array) -> Array:
        """Send the values of the `changed` own vertices to their copies. Gives the outer vertices that got one."""
        is_changed = np.zeros(self.own, np.bool_)
        is_changed[changed] = True
        slots = np.flatnonzero(is_changed[self._copied])
        route = self.g.route(self._copy_ranks[slots])
        copies, arrived = route.send_together(self._copies[slots], values[self._copied[slots]])
        values[copies] = arrived
        return copies

    def flag_at_home(self, flags: Array) -> None:
        """Move the flags of outer vertices to the vertices that they are copies of."""
        flagged = np.flatnonzero(flags[self.own :])
        flags[self.g.route(self._outer_homes[flagged]).send(self.outer[flagged]) - self.first] = True
        flags[self.own :] = False

    def ask(self, indices: Array, answer: Callable[..., Array], *columns: Array) -> Array:
        """Have `answer(own vertices, *columns)` called at the homes of `indices`, and give its answers.

        A home gets its requests by rank. If each rank makes them in the order of its vertices, they therefore
        come in one order for any number of ranks.
        """
        route = self.g.route(homes(indices, self.starts))
        vertices, *arrived = route.send_together(indices, *columns)
        return route.reply(answer(vertices - self.first, *arrived))


def finest_level(g: grape.Unpartitioned) -> Level:
    targets, outer = g.localise(g.targets, range(g.first, g.last))
    return Level(g, g.own_weights, Rows(g.offsets, targets, np.empty(0, np.int32)), outer)


def starts_of(counts: Array) -> Array:
    """Where each of consecutive runs of these lengths starts, and last where they all end."""
    return np.concatenate([[0], np.cumsum(counts, dtype=np.int64)])


def homes(indices: Array, starts: Array) -> Array:
    """The rank that holds each vertex."""
    return starts[1:].searchsorted(indices, side="right")
