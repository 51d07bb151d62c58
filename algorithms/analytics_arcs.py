"""A fragment's out-edges as flat arrays, and searching in sorted ones."""

import numpy as np

import grape


@grape.kernel(boundscheck=False, allocates=False, forceinline=True)
def bisect(items: np.ndarray, low: int, high: int, item: float) -> int:
    """The first place from `low` up to `high` that holds `item` or more, or else `high`."""
    while low < high:
        middle = (low + high) >> 1
        if items[np.uint64(middle)] < item:
            low = middle + 1
        else:
            high = middle
    return low


def arc_ends(g: grape.Fragment) -> tuple[np.ndarray, np.ndarray]:
    """The indices of each out-edge's source and target. Those of u's edges are at g.offsets[u]:g.offsets[u + 1]."""
    return np.repeat(g.index[: g.inner], np.diff(g.offsets[: g.inner + 1])), g.index[g.targets]
