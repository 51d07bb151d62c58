"""Random numbers that depend on a seed and a key alone, so they are the same on any rank."""

import numpy as np

from grape.arrays import Array


def mix(seed: int | Array, keys: int | Array) -> Array:
    """A well-mixed uint64 for each key: SplitMix64's output function, applied to the seed and then the key."""
    seeds = np.array(seed % 2**64, np.uint64) if isinstance(seed, int) else seed.astype(np.uint64)
    return _scrambled(_scrambled(np.atleast_1d(seeds)) ^ np.asarray(keys).astype(np.uint64))


def uniform(seed: int | Array, keys: int | Array) -> Array:
    """A number from 0 up to 1 for each key. A seed and a key give the same number on any rank, in any order.

    Args:
        seed: An integer such as `g.seed`, or an array with one for each key.
        keys: Integers. For vertices use `g.uniform`: an index changes when a vertex is added before it.

    >>> bool(grape.uniform(0, np.arange(10))[7] == grape.uniform(0, np.array([7]))[0])
    True
    """
    return (mix(seed, keys) >> np.uint64(11)) * 2.0**-53


def _scrambled(x: Array) -> Array:
    x = x + np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))
