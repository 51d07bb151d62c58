"""A vector for each vertex, by "Fast and Accurate Network Embeddings via Very Sparse Random Projection".

Direction and loops are ignored. Each vertex draws a vector whose entries are 1 or -1, each one time in six, and else 0.
It is scaled by the vertex's degree to the power `normalization`. An iteration replaces each vector by the mean of its
neighbours'. The embedding is the sum of the iterations' vectors, each scaled to the length of its weight.

A draw follows from the seed and the id, and neighbours are added in the order of their ids, so every partition gives
the same bits. An iteration is one superstep, one pass over the edges, and a vector sent for each copy.
"""

import math
from contextlib import suppress

import numpy as np

import grape

from ..unsigned import u64
from ..weights import refuse_negative, total_of

ENTRIES_PER_DRAW = 16  # digits to base 6, of a number that has 53 bits
AHEAD = 4  # a vector is fetched from memory this many edges before it is needed
CACHE_LINE = 16  # entries
LONGEST = 1e30  # of an iteration's vectors, so that their sum fits a float32


@grape.kernel(boundscheck=False, allocates=False)
def spell_out(draws: np.ndarray, scale: np.ndarray, vectors: np.ndarray, first: int) -> None:
    """Each vertex's entries from `first` on, from the digits of its draw."""
    for u, draw in enumerate(draws):
        digits = u64(draw * 6**ENTRIES_PER_DRAW)
        for j in range(first, min(first + ENTRIES_PER_DRAW, vectors.shape[1])):
            digit = digits % u64(6)
            vectors[u, j] = scale[u] * (int(digit == 0) - int(digit == 1))
            digits //= u64(6)


@grape.kernel(boundscheck=False, allocates=False)
def average(g: grape.Fragment, targets: np.ndarray, vectors: np.ndarray, means: np.ndarray) -> None:
    entries, width, ahead = vectors.reshape(-1), vectors.shape[1], AHEAD
    for u in range(g.inner):
        mean, strength = means[u], total_of(g.weights(u))
        mean[:] = 0
        for v, weight in zip(g.neighbors(u), g.weights(u)):
            for j in range(0, width, CACHE_LINE):
                grape.prefetch(entries, targets[min(ahead, len(targets) - 1)] * width + j)
            ahead += 1
            vector, share = vectors[v], np.float32(weight / strength if strength else 0.0)
            for j in range(width):
                mean[j] += share * vector[j]


@grape.kernel(boundscheck=False, allocates=False, fastmath={"reassoc"})
def add_scaled(vectors: np.ndarray, length: float, embedding: np.ndarray) -> None:
    for u in range(len(vectors)):
        squares = 0.0
        for j in range(vectors.shape[1]):
            squares += np.float64(vectors[u, j]) ** 2
        scale = length / math.sqrt(squares) if squares else 0.0
        for j in range(vectors.shape[1]):
            embedding[u, j] += scale * vectors[u, j]


def lengths_of(text: str) -> list[float]:
    """The numbers in `0,1,1`, or in a list as Python writes it."""
    with suppress(ValueError):
        lengths = [float(word) for word in text.strip("[()]").replace(",", " ").split()]
        if any(lengths) and all(abs(length) < LONGEST for length in lengths):
            return lengths
    raise grape.GrapeError(f"--iteration-weights must be numbers that are not all 0, as in 0,1,1, and not {text!r}")


class FastRP(grape.Algorithm, edges="undirected", weights="narrow", repeats="sum", bounded=True, version=1):
    """A vector for each vertex, which is close to those of the vertices around it.

    >>> grape.run("fastrp", "karate", dimensions=16).to_pandas().shape
    (34, 17)
    """

    dimensions: int = grape.parameter(128, "the length of a vector", low=1, high=4096)
    weighted: bool = grape.parameter(False, "count each neighbour by its edge's weight")
    iteration_weights: str = grape.parameter("0,1,1", "a weight for the vertices 1, 2, ... edges away")
    normalization: float = grape.parameter(0.0, "a vertex counts by its degree to this power", low=-1, high=1)

    _vectors = grape.Variable(np.float32, 0, grape.OWNER, shape=lambda self: self.dimensions)

    def uses_weights(self) -> bool:
        return self.weighted

    def validate(self, graph: grape.Facts) -> None:
        if self.weighted:
            refuse_negative(graph)
        lengths_of(self.iteration_weights)

    def peval(self, g: grape.Fragment) -> None:
        size = 2 * g.inner * self.dimensions * self._vectors.itemsize
        grape.require_memory(size, "the embedding", "Lower --dimensions")
        scale = np.maximum(np.diff(g.offsets[: g.inner + 1]), 1) ** self.normalization
        for draw, first in enumerate(range(0, self.dimensions, ENTRIES_PER_DRAW)):
            spell_out(g.uniform(slice(g.inner), draw), scale, self._vectors, first)
        self._embedding, self._means = (np.zeros((g.inner, self.dimensions), np.float32) for _ in range(2))
        self._lengths = lengths_of(self.iteration_weights)
        g.again()

    def inceval(self, g: grape.Fragment, changed: np.ndarray) -> None:
        average(g, g.targets, self._vectors, self._means)
        if length := self._lengths[g.superstep - 1]:
            add_scaled(self._means, length, self._embedding)
        if g.superstep < len(self._lengths):
            self._vectors[: g.inner] = self._means
            g.again()
        else:
            del self._means

    def table(self, g: grape.Fragment) -> dict[str, np.ndarray]:
        return {"embedding": self._embedding}
