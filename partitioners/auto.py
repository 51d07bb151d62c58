"""The default partitioner: fragments and local numbers that follow the graph's structure, where its ids do not.

A sample (`sampling`) shows whether there is anything to gain. If so, the graph is covered with small regions on all
ranks (`regions`). The graph of those regions has a bounded size, and is cut and ordered whole (`bisection`).
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

import grape

from .balancing import within_capacity
from .range import Range
from .sampling import has_hubs, leaving_share, sampled_arcs

FEWEST_TO_CUT = 1000  # vertices
FEWEST_TO_ORDER = 1 << 16  # the values of fewer vertices fit the cache in any order
NEAR = 1 / 32  # an arc is short if its ends are within this share of all vertices of each other
MOSTLY = 0.75
BAND = 1 / 8  # if no arc is longer than this share of a fragment, runs of ids are slices with two neighbours each
MOST_LEAVING = 0.4
MOST_SEEDS = 1 << 14
SEEDS_A_FRAGMENT = 32  # at least, so that whole regions can balance the fragments
DEGREE_CLASSES = 16
Array = NDArray[Any]


class Auto(grape.Partitioner):
    """Compact fragments of small regions for roads and meshes, and range where the ids are good or there are hubs."""

    distributed = True

    def assign(self, g: grape.Unpartitioned) -> NDArray[np.int32]:
        self.note = "range"
        self._order: Array | None = None
        if g.vertices >= FEWEST_TO_CUT and self._regions_would_pay(g):
            owner = self._by_regions(g)
            if owner is not None:
                self.note = "regions"
                return owner
        return Range().assign(g)

    def local_order(self, g: grape.Unpartitioned) -> Array | None:
        return self._order

    def _regions_would_pay(self, g: grape.Unpartitioned) -> bool:
        sources, targets = sampled_arcs(g)
        if not len(sources):
            return False
        lengths = np.abs(sources - targets) / g.vertices
        ids_are_near = np.mean(lengths <= NEAR) >= MOSTLY
        if has_hubs(g):
            if ids_are_near:
                self._order = np.zeros(g.last - g.first, np.int32)
            return False
        if g.fragments == 1 and (ids_are_near or g.vertices < FEWEST_TO_ORDER):
            return False
        if ids_are_near and lengths.max() <= BAND / g.fragments:
            return False
        return leaving_share(g, sources) <= MOST_LEAVING

    def _by_regions(self, g: grape.Unpartitioned) -> NDArray[np.int32] | None:
        from .bisection import bisected, positions
        from .regions import graph_of_regions, grown_regions

        seeds = max(min(16 * math.isqrt(g.vertices), MOST_SEEDS), SEEDS_A_FRAGMENT * g.fragments)
        regions = grown_regions(g, min(seeds, g.vertices // 2))
        graph = graph_of_regions(g, regions)
        if graph is None:
            return None
        # Rows of equal length follow one another, so that the processor predicts where a loop over a row ends.
        self._order = (positions(graph, g.seed) * DEGREE_CLASSES).astype(np.int32)[regions.region]
        self._order += np.minimum(g.own_degrees, DEGREE_CLASSES - 1)
        return within_capacity(bisected(graph, g.fragments, g.capacity, g.seed)[regions.region], g)
