"""`sssp`, `bfs` and `wcc` under updates. Each answer is the best value that a path brings, so the engine repairs it."""

import numpy as np

import grape

from .dijkstra import further
from .routes import UNREACHED


@grape.kernel(boundscheck=False)
def one_more(hops: int, weight: float) -> int:
    return hops + 1


@grape.kernel(boundscheck=False)
def unchanged(label: int, weight: float) -> int:
    return label


class FromSources(grape.Repair, bounded=True):
    source: grape.Vertex
    sources: list[grape.Vertex] | None

    def are_sources(self, g: grape.Fragment, vertices: np.ndarray) -> np.ndarray:
        return np.isin(vertices, np.concatenate([g.find(source) for source in self.sources or [self.source]]))


class SsspRepair(FromSources):
    distance = grape.Variable(np.float64, np.inf, grape.MIN, along=further)

    def alone(self, g: grape.Fragment, vertices: np.ndarray) -> np.ndarray:
        return np.where(self.are_sources(g, vertices), 0, np.inf)


class BfsRepair(FromSources, weights="ignored"):
    hops = grape.Variable(np.int32, UNREACHED, grape.MIN, along=one_more)

    def alone(self, g: grape.Fragment, vertices: np.ndarray) -> np.ndarray:
        return np.where(self.are_sources(g, vertices), 0, UNREACHED)

    def table(self, g: grape.Fragment) -> dict[str, grape.Column]:
        return {"hops": grape.Column(self.hops, infinite=UNREACHED)}


class WccRepair(grape.Repair, edges="undirected", loops=True, weights="ignored", bounded=True):
    component = grape.Variable(grape.Vertex, merge=grape.MIN, along=unchanged)

    def alone(self, g: grape.Fragment, vertices: np.ndarray) -> np.ndarray:
        return g.index[vertices]
