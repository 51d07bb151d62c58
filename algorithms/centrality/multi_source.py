"""What `closeness`, `harmonic` and `betweenness` share: a score from the shortest paths of all sources, or of some."""

import math

import numpy as np

import grape

from ..weights import refuse_negative


class MultiSource(grape.Search, repeats="min", weights="narrow", tolerance=1e-9, bounded=True):
    samples: int | None = grape.parameter(None, "estimate from this many sources; default: all, exact", low=2)
    sources: list[grape.Vertex] | None = grape.parameter(None, "estimate from these sources", low=1)
    weighted: bool = grape.parameter(False, "take the weights as the edges' lengths")

    def uses_weights(self) -> bool:
        return self.weighted

    def validate(self, graph: grape.Facts) -> None:
        if self.weighted:
            refuse_negative(graph)
        if self.weighted and math.isinf(graph.heaviest * graph.vertices**2):
            raise grape.GrapeError(f"weights as large as {graph.heaviest:g} overflow when added up. Scale them down")

    def other_sources(self, g: grape.Fragment) -> np.ndarray:
        """For each inner vertex, the number of sources besides itself, but at least 1, as it serves to divide by."""
        others = np.full(g.inner, float(self.searched))
        others[self.seeds] -= 1
        return np.maximum(others, 1)
