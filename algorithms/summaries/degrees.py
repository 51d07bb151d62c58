"""The degree distribution. Each vertex sends a 1 to the key of its degree, and messages merge by sum."""

import numpy as np

import grape


class Degrees(grape.Reducer, batched=True, keyed=True, multigraph=True, weights="ignored"):
    """How many vertices have each degree."""

    over = "vertices"
    merge = grape.SUM

    def map(self, vertices: grape.Vertices) -> tuple[np.ndarray, np.ndarray]:
        return vertices.degree, np.ones(len(vertices), np.int64)
