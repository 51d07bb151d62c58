"""Who owns each vertex, and its local number there."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from grape.arrays import Array, grouped, starts_of

SKEWED = 16  # a graph whose largest degree is this many times the mean has hubs


@dataclass
class Ownership:
    """All vertices in one order: fragment by fragment, and within each by local number."""

    order: Array
    starts: Array  # where each fragment begins in `order`

    @classmethod
    def of(cls, owner: Array, fragments: int, degrees: Array) -> "Ownership":
        """Hubs come first, so that the values that most edges lead to share the cache.

        A graph without hubs keeps the order of its ids, in which neighbours are often close.
        """
        if degrees.max() > SKEWED * max(degrees.mean(), 1):
            order, _ = grouped(0xFFFF - np.minimum(degrees, 0xFFFF), 1 << 16)
            within, counts = grouped(owner[order], fragments)
            return cls(order[within].astype(np.int32), starts_of(counts))
        order, counts = grouped(owner, fragments)
        return cls(order.astype(np.int32), starts_of(counts))

    @property
    def fragments(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def position(self) -> Array:
        """Each vertex's place in `order`."""
        position = np.empty(len(self.order), np.int32)
        position[self.order] = np.arange(len(self.order), dtype=np.int32)
        return position

    @cached_property
    def owner(self) -> Array:
        return np.repeat(np.arange(self.fragments, dtype=np.int32), np.diff(self.starts))[self.position]

    def inner(self, fragment: int) -> Array:
        return self.order[self.starts[fragment] : self.starts[fragment + 1]]

    def locate(self, indices: Array) -> tuple[Array, Array]:
        """The fragment that owns each vertex, and the vertex's local number in it."""
        position = self.position[indices]
        fragments = np.searchsorted(self.starts, position, side="right") - 1
        return fragments, position - self.starts[fragments]
