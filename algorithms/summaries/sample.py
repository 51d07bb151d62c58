"""A uniform sample of distinct items, by min-wise hashing.

A message holds the items with the smallest seeded hashes so far. A repeat has the same hash, so it
gains no chance, and neither the order of the items nor their rank matters.
"""

from typing import Any, Literal

import numpy as np

import grape

Message = dict[int, Any]  # items by their hash


class Sample(grape.Reducer, batched=True, weights="ignored"):
    """A seeded, uniform sample of the distinct edges or vertices."""

    size: int = grape.parameter(10, "how many items", low=1)
    over: Literal["edges", "vertices"] = grape.parameter("edges", "edges or vertices")  # type: ignore[misc]

    def map(self, items: Any) -> list[Message]:
        hashes, places = np.unique(items.hash, return_index=True)
        places = places[: self.size]
        if self.over == "vertices":
            return [dict(zip(hashes.tolist(), items.id[places].tolist()))]
        return [dict(zip(hashes.tolist(), zip(items.source[places].tolist(), items.target[places].tolist())))]

    def merge(self, a: Message, b: Message) -> Message:
        both = a | b
        return {key: both[key] for key in sorted(both)[: self.size]}

    def finish(self, message: Message) -> list[Any]:
        return [message[key] for key in sorted(message)]
