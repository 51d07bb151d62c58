"""Bringing an assignment within the capacity, for the partitioners that may overshoot it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

import grape


def within_capacity(owner: NDArray[Any], g: grape.Unpartitioned) -> NDArray[np.int32]:
    """Move vertices from overfull fragments to the lightest one, as far as their weights allow."""
    owner = np.array(owner, np.int32)
    loads = np.bincount(owner, g.weights, g.fragments).astype(np.int64)
    if loads.max() > g.capacity:
        movable = np.flatnonzero(loads[owner] > g.capacity)
        shed(movable[np.argsort(-g.weights[movable], kind="stable")], owner, g.weights, loads, g.capacity)
    return owner


@grape.kernel
def shed(
    heaviest_first: NDArray[Any], owner: NDArray[Any], weights: NDArray[Any], loads: NDArray[Any], capacity: int
) -> None:
    lightest = loads.argmin()
    for v in heaviest_first:
        if loads[owner[v]] > capacity and loads[lightest] + weights[v] <= capacity:
            loads[owner[v]] -= weights[v]
            loads[lightest] += weights[v]
            owner[v] = lightest
            lightest = loads.argmin()
