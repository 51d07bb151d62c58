"""Balanced label propagation. Each rank looks at its own edges only, and all keep every vertex's fragment.

In a round, a seeded share of the vertices each propose the fragment that holds most of their neighbours.
All ranks then accept the same proposals, best gain first, while the fragment has room. Nothing depends on
which rank has which edges, so any number of ranks gives the same partition.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

import grape

from .hash import Hash
from .range import Range

SWEEPS = 12
SHARES = 3  # neighbours that move in the same round may swap places for ever, so they take turns
Array = NDArray[Any]


class LabelPropagation(grape.Partitioner):
    """Balanced label propagation, distributed: for graphs whose edges no single rank can hold."""

    distributed = True

    def assign(self, g: grape.Unpartitioned) -> NDArray[np.int32]:
        def cut_of(owner: Array) -> int:
            return int(g.join(np.array([cut(g.offsets, g.targets, g.first, owner)])).sum())

        owner = min((Range().assign(g), Hash().assign(g)), key=cut_of)
        loads = np.bincount(owner, g.weights, g.fragments).astype(np.int64)
        mine = np.arange(g.first, g.last)
        for sweep in range(SWEEPS):
            turn = (grape.uniform(g.seed + sweep + 1, mine) * SHARES).astype(np.int8)
            for share in range(SHARES):
                moves = g.join(propose(g.offsets, g.targets, g.first, mine[turn == share], owner, g.fragments))
                by_gain = np.argsort(-moves[:, 2] / g.weights[moves[:, 0]], kind="stable")
                accept(moves[by_gain], owner, g.weights, loads, g.capacity)
        return owner


@grape.kernel
def cut(offsets: Array, targets: Array, first: int, owner: Array) -> int:
    arcs = 0
    for row in range(len(offsets) - 1):
        for v in targets[offsets[row] : offsets[row + 1]]:
            arcs += owner[v] != owner[first + row]
    return arcs


@grape.kernel
def propose(offsets: Array, targets: Array, first: int, vertices: Array, owner: Array, fragments: int) -> Array:
    """Rows of (vertex, fragment, gain). A move without gain is proposed too: it lets a border drift straight."""
    moves, count = np.empty((len(vertices), 3), np.int32), 0
    shared, choices = np.zeros(fragments, np.int64), np.empty(fragments + 1, np.int64)
    for u in vertices:
        kinds = 0
        for v in targets[offsets[u - first] : offsets[u - first + 1]]:
            theirs = np.uint32(owner[np.uint32(v)])
            choices[kinds] = theirs
            kinds += shared[theirs] == 0
            shared[theirs] += 1
        here, best, most = shared[owner[u]], -1, 0
        for f in choices[:kinds]:
            if f != owner[u] and shared[f] > most:
                best, most = f, shared[f]
            shared[f] = 0
        if best >= 0 and most >= here:
            moves[count, 0], moves[count, 1], moves[count, 2] = u, best, most - here
            count += 1
    return moves[:count]


@grape.kernel
def accept(moves: Array, owner: Array, weights: Array, loads: Array, capacity: int) -> None:
    for _ in range(3):  # a move that was refused may fit once others have left
        for at in range(len(moves)):
            u, f = moves[at, 0], moves[at, 1]
            if owner[u] != f and loads[f] + weights[u] <= capacity:
                loads[owner[u]] -= weights[u]
                loads[f] += weights[u]
                owner[u] = f
