"""Graph500's Kronecker generator."""

import numpy as np
from numpy.typing import NDArray

import grape

EDGE_FACTOR = 16
MAX_SCALE = 42  # that of Graph500's largest class
BLOCK_EDGES = 1 << 18
QUADRANTS = np.cumsum([0.57, 0.19, 0.19])  # the last has the remaining 0.05


def kron(scale: int, seed: int) -> grape.Generated:
    """A skewed, small-world graph of 2^SCALE vertices and 16 edges drawn for each, with weights 1 to 255."""
    if scale > MAX_SCALE:
        raise grape.GrapeError(f"kron:{scale} would have 2^{scale} vertices. The largest scale is {MAX_SCALE}")
    edges, mask = EDGE_FACTOR << scale, (1 << scale) - 1
    multipliers = np.random.default_rng(seed).integers(0, 1 << 30, 3) * 2 + 1

    def shuffled(ids: NDArray[np.int64]) -> NDArray[np.int64]:
        """A permutation that needs no table: each step can be undone."""
        for multiplier in multipliers:
            ids = (ids * multiplier + 1) & mask
            ids ^= ids >> (scale + 1) // 2
        return ids

    def block(number: int) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.int64]]:
        random, count = np.random.default_rng([seed, number]), min(BLOCK_EDGES, edges)
        sources, targets = np.zeros((2, count), np.int32 if scale < 32 else np.int64)
        for _ in range(scale):
            draw = random.random(count, np.float32)
            past_first, past_second, past_third = (draw >= np.float32(bound) for bound in QUADRANTS)
            # The quadrant gives each end one more bit: the lower two for a source, the second and last for a target.
            sources += sources + past_second
            targets += targets + (past_first ^ past_second ^ past_third)
        no_loop = sources != targets
        weights = random.integers(1, 256, np.count_nonzero(no_loop))
        return shuffled(sources[no_loop].astype(np.int64)), shuffled(targets[no_loop].astype(np.int64)), weights

    return grape.Generated(1 << scale, edges, -(-edges // BLOCK_EDGES), block)
