"""KaHIP's kaffpa, from the optional `kahip` package."""

import numpy as np
from numpy.typing import NDArray

import grape

from .balancing import within_capacity
from .metis import is_trivial
from .range import Range

ECO, FAST_SOCIAL = 1, 3  # kaffpa's presets
SKEWED = 16  # a graph whose largest degree is this many times the mean gets the preset for social graphs


class Kahip(grape.Partitioner):
    """KaHIP: multilevel with flows, often the smallest cuts. Needs the kahip extra."""

    bytes_per_edge = 300

    def assign(self, g: grape.Unpartitioned) -> NDArray[np.int32]:
        try:
            import kahip
        except ImportError:
            raise grape.GrapeError("the partitioner kahip is not installed. Run: pip install kahip") from None
        if is_trivial(g):
            return Range().assign(g)
        if g.weights.sum() + len(g.targets) >= 2**31:
            raise grape.GrapeError("the graph is too large for kahip's 32-bit counts. Use labelprop or fennel")
        degrees = np.diff(g.offsets)
        preset = FAST_SOCIAL if degrees.max() > SKEWED * degrees.mean() else ECO
        ones = np.ones(len(g.targets), np.int32)
        graph = (array.astype(np.int32) for array in (g.weights, g.offsets, ones, g.targets))
        quiet = True
        _cut, parts = kahip.kaffpa(*graph, g.fragments, g.imbalance, quiet, g.seed % 2**31, preset)
        return within_capacity(np.asarray(parts), g)
