"""Choosing between `range` and `labelprop` from two samples of the graph.

`range` is free, so it stays unless it cuts many edges and another partition would cut few. That is so where the
ball around a vertex has a small surface for its size, as in roads and meshes, and not in social graphs.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

import grape

from .labelprop import LabelPropagation
from .range import Range

SAMPLED_VERTICES = 2048
SMALL_CUT = 0.05  # a share of cut edges that is not worth the time to lower it
BALLS = 8
MOST_HOPS = 16
BALL_ARCS = 1 << 19  # the balls stop growing before they have looked at more arcs than this
SMALL_SURFACE = 0.4  # the last hop's share of the balls: 2 / hops on a plane, and a half or more on a random graph
Array = NDArray[Any]


class Auto(grape.Partitioner):
    """Samples the graph, and takes labelprop for a road or mesh whose ids are in no useful order, else range."""

    distributed = True

    def assign(self, g: grape.Unpartitioned) -> NDArray[np.int32]:
        ranges = Range().assign(g)
        rows, degrees, neighbors = sampled_edges(g)
        is_cut = g.fetch(ranges, neighbors) != ranges[rows]
        if g.total(degrees[is_cut].sum()) > SMALL_CUT * g.total(degrees.sum()):
            ends = g.join(neighbors)
            if surface_share(g, ends[:: -(-len(ends) // BALLS)]) <= SMALL_SURFACE:
                self.note = "labelprop"
                return LabelPropagation().assign(g)
        self.note = "range"
        return ranges


def sampled_edges(g: grape.Unpartitioned) -> tuple[Array, Array, Array]:
    """The rows of the own vertices in a sample, their degrees, and a random neighbour of each."""
    sample = (grape.uniform(g.seed, np.arange(SAMPLED_VERTICES)) * g.vertices).astype(np.int64)
    rows = own_rows(g, np.unique(sample))
    rows = rows[g.offsets[rows + 1] > g.offsets[rows]]
    degrees = g.offsets[rows + 1] - g.offsets[rows]
    arcs = g.offsets[rows] + (grape.uniform(g.seed + 1, g.first + rows) * degrees).astype(np.int64)
    return rows, degrees, g.targets[arcs].astype(np.int64)


def surface_share(g: grape.Unpartitioned, centres: Array) -> float:
    """Grow balls around the centres, and give the share of their vertices that the last hop added."""
    ball = surface = np.unique(centres)
    looked_at = 0
    for _ in range(MOST_HOPS):
        rows = own_rows(g, surface)
        degrees = g.offsets[rows + 1] - g.offsets[rows]
        looked_at += g.total(degrees.sum())
        if looked_at > BALL_ARCS:
            break
        arcs = np.repeat(g.offsets[rows + 1] - np.cumsum(degrees), degrees) + np.arange(degrees.sum())
        surface = np.setdiff1d(g.join(g.targets[arcs].astype(np.int64)), ball)
        ball = np.concatenate([ball, surface])
        if len(ball) > g.vertices // 8 or not len(surface):  # beyond this, the graph's size slows the growth
            break
    return len(surface) / len(ball)


def own_rows(g: grape.Unpartitioned, vertices: Array) -> Array:
    return vertices[(g.first <= vertices) & (vertices < g.last)] - g.first
