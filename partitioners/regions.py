"""Fragments made of small regions, with local numbers that keep each region together.

The regions grow on all ranks (`growing`). Their graph has a bounded size, so every rank cuts and orders all of it
(`bisection`). The cost is about one breadth-first search, and on roads and meshes the cut is 1 to 2 times METIS's.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

import grape

from .balancing import within_capacity
from .bisection import bisected, positions
from .growing import Cover, graph_of_regions, grown_regions
from .range import Range

SEEDS_A_ROOT = 16  # for the square root of the number of vertices, so that small graphs get fine regions
MOST_SEEDS = 1 << 14
SEEDS_A_FRAGMENT = 32  # at least, so that whole regions can balance the fragments
DEGREE_CLASSES = 16
Array = NDArray[Any]


class Regions(grape.Partitioner):
    """Regions grown breadth first, in compact fragments. Quick, and good on roads, meshes and web crawls."""

    distributed = True
    _order: Array | None = None

    def assign(self, g: grape.Unpartitioned) -> NDArray[np.int32]:
        seeds = max(min(SEEDS_A_ROOT * math.isqrt(g.vertices), MOST_SEEDS), SEEDS_A_FRAGMENT * g.fragments)
        cover = grown_regions(g, min(seeds, -(-g.vertices // 2)))
        graph = graph_of_regions(g, cover)
        if graph is None:
            self.note = "range"
            return Range().assign(g)
        self._order = order_keys(cover, positions(graph, g.seed), g.own_degrees)
        return within_capacity(bisected(graph, g.fragments, g.capacity, g.seed)[cover.region], g)

    def local_order(self, g: grape.Unpartitioned) -> Array | None:
        return self._order


def order_keys(cover: Cover, places: Array, degrees: Array) -> Array:
    """By the region's place, then by degree, and then by level.

    Where rows of one length follow each other, the processor predicts the end of a loop over a row. That takes a
    third off `pagerank` on a road network.
    """
    levels = (2**31 - 1) // (cover.size * DEGREE_CLASSES)
    keys = places.astype(np.int32)[cover.region] * DEGREE_CLASSES + np.minimum(degrees, DEGREE_CLASSES - 1)
    return keys * levels + np.minimum(cover.level, levels - 1)
