"""What a glance at a graph tells: whether its ids follow its edges, whether it has hubs, and how fast its balls grow.

Nothing here makes the graph's undirected rows, and every rank gets the same answer on any number of ranks.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

import grape

SAMPLED_ARCS = 1 << 13
HUB = 16  # times the mean degree
HUBS_SHARE = 0.01  # of the edges' ends. A road network with one depot has no hubs in this sense
BALLS = 4
BALL_HOPS = 12
BALL_ARCS = 1 << 16  # the balls stop growing before they have more
Array = NDArray[Any]


def sampled_arcs(g: grape.Unpartitioned) -> tuple[Array, Array]:
    """The sources and the targets of some random arcs, as indices."""
    offsets, targets = g.raw_rows
    arcs = np.sort(grape.uniform(g.seed, np.arange(SAMPLED_ARCS)) * g.total(len(targets))).astype(np.int64)
    arcs -= g.total_before(len(targets))
    arcs = arcs[(arcs >= 0) & (arcs < len(targets))]
    return g.join(g.first + offsets.searchsorted(arcs, side="right") - 1), g.join(targets[arcs].astype(np.int64))


def has_hubs(g: grape.Unpartitioned) -> bool:
    degrees = g.own_degrees
    ends = g.total(degrees.sum(dtype=np.int64))
    at_hubs = degrees[degrees > HUB * max(ends // g.vertices, 1)]
    return bool(g.total(at_hubs.sum(dtype=np.int64)) > HUBS_SHARE * ends)


def leaving_share(g: grape.Unpartitioned, vertices: Array) -> float:
    """Grow balls around a few of these vertices, and give the share of the balls' arcs that lead out of them.

    It is under 0.15 on roads and meshes, and about (d - 2) / d on a random graph of degree d.
    """
    offsets, targets = g.raw_rows
    ball = surface = np.unique(vertices[len(vertices) // (2 * BALLS) :: -(-len(vertices) // BALLS)])
    arcs_of_ball, share = 0, 1.0
    for _ in range(BALL_HOPS):
        rows = surface[(g.first <= surface) & (surface < g.last)] - g.first
        degrees = offsets[rows + 1] - offsets[rows]
        arcs_of_ball += g.total(degrees.sum())
        if arcs_of_ball > BALL_ARCS or len(ball) > g.vertices // 4:  # beyond this, the graph's size slows the growth
            break
        arcs = np.repeat(offsets[rows + 1] - np.cumsum(degrees), degrees) + np.arange(degrees.sum())
        reached = g.join(targets[arcs].astype(np.int64))
        outside = reached[~np.isin(reached, ball)]
        surface, share = np.unique(outside), len(outside) / arcs_of_ball
        ball = np.concatenate([ball, surface])
    return share
