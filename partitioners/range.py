"""Contiguous runs of ids, with the heaviest fragment as light as it can be.

The method is that of "Automated Input Data Distribution In a Multinode Workflow": a binary search
for the smallest cap under which filling the fragments greedily needs no more of them than there are.
"""

import numpy as np
from numpy.typing import NDArray

import grape


class Range(grape.Partitioner):
    """Contiguous runs of ids, balanced. Free, and good where neighbours have close ids."""

    distributed = True

    def assign(self, g: grape.Unpartitioned) -> NDArray[np.int32]:
        ends = np.cumsum(g.weights)
        low = max(int(g.weights.max()), -(-int(ends[-1]) // g.fragments))
        high = low + int(g.weights.max())  # under this cap, each full fragment holds more than the mean
        while low < high:
            middle = (low + high) // 2
            low, high = (low, middle) if fill(ends, middle, g.fragments)[-1] == g.vertices else (middle + 1, high)
        return np.repeat(np.arange(g.fragments, dtype=np.int32), np.diff(fill(ends, low, g.fragments)))


def fill(ends: NDArray[np.int64], cap: int, fragments: int) -> list[int]:
    """Where each fragment starts, and where the last ends, if each takes all that fits under the cap."""
    cuts = [0]
    for _ in range(fragments):
        before = ends[cuts[-1] - 1] if cuts[-1] else 0
        cuts.append(int(ends.searchsorted(before + cap, side="right")))
    return cuts
