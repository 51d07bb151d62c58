"""Choosing the coding groups. Only traffic inside a group is coded, so those that talk most go together."""

import numpy as np

from grape.arrays import Array


def choose_groups(traffic: Array, size: int) -> list[list[int]]:
    """Groups of `size` ranks, and a smaller one of those left over. Grown greedily, then improved by swaps."""
    both = (traffic + traffic.T).astype(float)
    np.fill_diagonal(both, 0)
    group_of = np.full(len(both), -1)
    for group in range(-(-len(both) // size)):
        for member in range(min(size, int(np.sum(group_of < 0)))):
            free = np.flatnonzero(group_of < 0)
            pull = both[np.ix_(free, group_of == group)].sum(1) if member else both[np.ix_(free, free)].max(1)
            group_of[free[pull.argmax()]] = group
    for _ in range(10 * len(both)):
        toward = (both @ np.eye(group_of.max() + 1)[group_of])[:, group_of]  # from a rank to another's group
        moving = toward - toward.diagonal()[:, None]
        gain = np.where(group_of[:, None] == group_of, 0, moving + moving.T - 2 * both)
        a, b = np.unravel_index(gain.argmax(), gain.shape)
        if gain[a, b] <= 0:
            break
        group_of[[a, b]] = group_of[[b, a]]
    return [np.flatnonzero(group_of == group).tolist() for group in range(group_of.max() + 1)]
