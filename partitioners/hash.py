"""Fragments by a seeded hash of the vertex."""

import numpy as np
from numpy.typing import NDArray

import grape

from .balancing import within_capacity


class Hash(grape.Partitioner):
    """A seeded hash of each vertex. Spreads the work evenly, and cuts nearly every edge."""

    distributed = True

    def assign(self, g: grape.Unpartitioned) -> NDArray[np.int32]:
        return within_capacity(grape.uniform(g.seed, np.arange(g.first, g.last)) * g.fragments, g)
