"""A stand-in for a road network: low degree and a large diameter."""

import numpy as np
from numpy.typing import NDArray

import grape

KEPT = 0.7
BLOCK_VERTICES = 1 << 17


def road(side: int, seed: int) -> grape.Generated:
    """A SIDE by SIDE lattice less 30% of its edges, with ids in row order and weights 1 to 255."""
    vertices = side * side

    def block(number: int) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.int64]]:
        random = np.random.default_rng([seed, number])
        sources = np.repeat(np.arange(number * BLOCK_VERTICES, min((number + 1) * BLOCK_VERTICES, vertices)), 2)
        down = np.arange(len(sources)) % 2 == 1
        targets = sources + np.where(down, side, 1)
        inside = np.where(down, targets < vertices, targets % side != 0)
        # The first row stays whole, which puts vertex 0 in the largest component.
        keep = inside & ((random.random(len(sources)) < KEPT) | (sources < side))
        return sources[keep], targets[keep], random.integers(1, 256, np.count_nonzero(keep))

    return grape.Generated(vertices, round(2 * KEPT * vertices), -(-vertices // BLOCK_VERTICES), block)
