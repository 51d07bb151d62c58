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
    """`weights` are those of the own vertices, and `outer` has the outer vertices' indices in order."""

    def __init__(self, g: grape.Unpartitioned, weights: Array, rows: Rows, outer: Array) -> None:
        self.g, self.weights, self.rows, self.outer = g, weights, rows, outer
        self.own, self.size = len(weights), len(weights) + len(outer)
        self.starts = starts_of(g.join(np.array([self.own])))  # where each rank's vertices start
        self.first, self.vertices = int(g.total_before(self.own)), int(self.starts[-1])
        # A slot joins an own vertex to its copy on one other rank. Both ends keep their slots in the same order.
        self._outer_starts = outer.searchsorted(self.starts)
        copied, counts = g.exchange(outer, np.diff(self._outer_starts))
        self._copied, self._copied_starts = (copied - self.first).astype(np.int32), starts_of(counts)

    def indices(self) -> Array:
        return np.arange(self.first, self.first + self.own)

    def with_outer(self, values: Array) -> Array:
        """The own vertices' values, followed by those that other ranks have for the outer vertices."""
        copies, _ = self.g.exchange(values[self._copied], np.diff(self._copied_starts))
        return np.concatenate([values, copies])

    def update_outer(self, values: Array, changed: Array) -> Array:
        """Send the values of the `changed` own vertices to their copies. Gives the outer vertices that got one."""
        is_changed = np.zeros(self.own, np.bool_)
        is_changed[changed] = True
        slots = np.flatnonzero(is_changed[self._copied])
        arrived, copies = self._send(slots, values[self._copied[slots]], self._copied_starts, self._outer_starts)
        values[self.own + arrived] = copies
        return self.own + arrived

    def flag_at_home(self, flags: Array) -> None:
        """Move the flags of outer vertices to the vertices that they are copies of."""
        slots = np.flatnonzero(flags[self.own :])
        arrived, their_flags = self._send(slots, flags[self.own + slots], self._outer_starts, self._copied_starts)
        flags[self._copied[arrived]] = their_flags
        flags[self.own :] = False

    def ask(self, indices: Array, answer: Callable[..., Array], *columns: Array) -> Array:
        """Have `answer(own vertices, *columns)` called at the homes of `indices`, and give its answers.

        A home gets its requests by rank. If each rank makes them in the order of its vertices, they therefore
        come in one order for any number of ranks.
        """
        order, counts = by_home(indices, self.starts)
        vertices, received = self.g.exchange(indices[order], counts)
        arrived = [self.g.exchange(column[order], counts)[0] for column in columns]
        answers, _ = self.g.exchange(answer(vertices - self.first, *arrived), received)
        in_order = np.empty_like(answers)
        in_order[order] = answers
        return in_order

    def _send(self, slots: Array, values: Array, starts_here: Array, starts_there: Array) -> tuple[Array, Array]:
        """Send values to the other ends of their slots. Gives the slots here that got one, and those values."""
        counts = np.diff(slots.searchsorted(starts_here))
        messages = np.empty(len(slots), [("slot", np.int32), ("value", values.dtype)])
        messages["slot"], messages["value"] = slots - np.repeat(starts_here[:-1], counts), values
        arrived, received = self.g.exchange(messages, counts)
        return arrived["slot"] + np.repeat(starts_there[:-1], received), arrived["value"]


def finest_level(g: grape.Unpartitioned) -> Level:
    targets, outer = localised(g.targets, g.first, g.last, g.vertices)
    return Level(g, g.own_weights, Rows(g.offsets, targets, np.empty(0, np.int32)), outer)


def starts_of(counts: Array) -> Array:
    """Where each of consecutive runs of these lengths starts, and last where they all end."""
    return np.concatenate([[0], np.cumsum(counts, dtype=np.int64)])


def by_home(indices: Array, starts: Array) -> tuple[Array, Array]:
    """The stable order that groups vertices by the rank that holds them, and each rank's count."""
    homes = starts[1:].searchsorted(indices, side="right")
    narrow = homes.astype(np.min_scalar_type(len(starts)))  # NumPy sorts up to 16 bits by radix
    return np.argsort(narrow, kind="stable"), np.bincount(homes, minlength=len(starts) - 1)


def localised(targets: Array, first: int, last: int, vertices: int) -> tuple[Array, Array]:
    """The local numbers of these indices, and the outer vertices among them."""
    outer = np.sort(targets[(targets < first) | (targets >= last)]).astype(np.int64, copy=False)
    outer = outer[np.diff(outer, prepend=-1) > 0]
    # The upper bits of an index lead to a short run of `outer`, which spares most of a binary search's cache misses.
    shift = (vertices // (len(outer) + 1)).bit_length()
    runs = starts_of(np.bincount(outer >> shift, minlength=(vertices >> shift) + 1))
    return local_numbers(targets, first, last, outer, runs, shift), outer


@grape.kernel(boundscheck=False)
def local_numbers(targets: Array, first: int, last: int, outer: Array, runs: Array, shift: int) -> Array:
    local = np.empty(len(targets), np.int32)
    for arc, target in enumerate(targets):
        if first <= target < last:
            local[arc] = target - first
            continue
        low, high = runs[target >> shift], runs[(target >> shift) + 1] - 1
        while low < high:
            middle = (low + high) // 2
            if outer[middle] < target:
                low = middle + 1
            else:
                high = middle
        local[arc] = last - first + low
    return local
