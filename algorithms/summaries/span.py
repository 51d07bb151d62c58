"""The largest weight less the smallest. A message is (weight, -weight), and messages merge by maximum."""

import numpy as np

import grape


class Span(grape.Reducer, batched=True, multigraph=True):
    """The span of the edge weights."""

    merge = grape.MAX

    def map(self, edges: grape.Edges) -> np.ndarray:
        return np.array([[edges.weight.max(), -edges.weight.min()]])

    def finish(self, message: np.ndarray) -> float:
        return float(message.sum())
