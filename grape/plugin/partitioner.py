"""The base class of partitioners, and the graph as they see it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from grape.arrays import Array
from grape.fragments.adjacency import Block


@dataclass
class Unpartitioned:
    """A graph to divide. Vertices are indices, and edges have no direction, weight or loop.

    This rank has the rows of vertices `first` up to `last`: all of them, for a serial partitioner.
    """

    vertices: int
    fragments: int
    weights: Array  # of all vertices, as --balance defines them
    capacity: int  # the weight that --imbalance allows a fragment
    imbalance: float
    seed: int
    _block: Callable[[], Block]
    join: Callable[[Array], Array]
    """Concatenate one array from each rank, in the order of their rows. All ranks must call it together."""

    @property
    def first(self) -> int:
        return self._block().first

    @property
    def last(self) -> int:
        return self.first + len(self.offsets) - 1

    @property
    def offsets(self) -> Array:
        """Vertex first + r has the neighbours targets[offsets[r]:offsets[r + 1]]."""
        return self._block().rows.offsets

    @property
    def targets(self) -> Array:
        return self._block().rows.targets

    def to_networkx(self) -> Any:
        import networkx as nx

        graph = nx.empty_graph(self.vertices)
        sources = np.repeat(np.arange(self.first, self.last), np.diff(self.offsets))
        graph.add_edges_from(zip(sources.tolist(), self.targets.tolist(), strict=True))
        return graph


class Partitioner:
    """Decides which fragment owns each vertex."""

    distributed: ClassVar[bool] = False
    """A serial partitioner runs on one rank, with all edges. A distributed one runs on all, with some each."""

    bytes_per_edge: ClassVar[int] = 16
    """Roughly what a serial partitioner needs, so that a graph that would not fit is refused beforehand."""

    def assign(self, g: Unpartitioned) -> Any:
        """A fragment, from 0 up to g.fragments, for every vertex of the graph."""
        raise NotImplementedError(f"{type(self).__name__} must define assign(self, g)")
