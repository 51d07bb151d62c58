"""The default partitioner: `regions` where samples show that it pays in one run, and else `range`, which is free."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

import grape

from .range import Range
from .regions import Regions
from .sampling import has_hubs, leaving_share, sampled_arcs

FEWEST_TO_CUT = 1000  # vertices
FEWEST_TO_ORDER = 1 << 16  # the values of fewer vertices fit the cache in any order
NEAR = 1 / 32  # two ids are near if at most this share of all vertices lies between them
MOSTLY = 0.75  # of the arcs: 0.9 or more join near ids in published roads, meshes and crawls, and 0.06 by chance
BAND = 1 / 8  # if no arc spans more than this share of a fragment, runs of ids are slices with two neighbours each
MOST_LEAVING = 0.35  # of a ball's arcs
Array = NDArray[Any]


class Auto(grape.Partitioner):
    """Compact fragments by regions for roads and meshes, and range where the ids are good or there are hubs."""

    distributed = True
    _order: Array | None = None

    def assign(self, g: grape.Unpartitioned) -> NDArray[np.int32]:
        self.note = "range"
        if g.vertices < FEWEST_TO_CUT or not g.total(len(g.raw_rows[1])):
            return Range().assign(g)
        sources, targets = sampled_arcs(g)
        spans = np.abs(sources - targets) / g.vertices
        ids_are_near = np.mean(spans <= NEAR) >= MOSTLY
        if has_hubs(g):
            if ids_are_near:  # a crawl's order is worth more than having its hubs first
                self._order = np.zeros(g.last - g.first, np.int32)
            return Range().assign(g)
        if g.fragments == 1:
            ids_will_do = ids_are_near or g.vertices < FEWEST_TO_ORDER
        else:
            ids_will_do = ids_are_near and spans.max() <= BAND / g.fragments
        if ids_will_do or leaving_share(g, sources) > MOST_LEAVING:
            return Range().assign(g)
        regions = Regions()
        owner = regions.assign(g)
        self.note, self._order = regions.note or "regions", regions.local_order(g)
        return owner

    def local_order(self, g: grape.Unpartitioned) -> Array | None:
        return self._order
