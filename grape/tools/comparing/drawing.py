"""A graph that is small enough to draw, and where to draw its vertices."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from grape.arrays import Array
from grape.graph.facts import Facts
from grape.loading.building.graph import Graph
from grape.mpi.communicator import Communicator

DRAWN_VERTICES, DRAWN_EDGES = 400, 3000


@dataclass
class Drawing:
    """Its vertices are by index. A comparison adds each vertex's fragment, for each partitioner and count."""

    names: list[str]
    edges: list[tuple[int, int]]
    owners: dict[tuple[str, int], list[int]] = field(default_factory=dict)

    @staticmethod
    def fits(facts: Facts) -> bool:
        return facts.vertices <= DRAWN_VERTICES and facts.edges <= DRAWN_EDGES

    @classmethod
    def of(cls, graph: Graph, comm: Communicator) -> Self:
        """Collective."""
        rows = graph.block.rows
        arcs = comm.allgatherv(np.column_stack([np.repeat(graph.block.vertices, np.diff(rows.offsets)), rows.targets]))
        ids = graph.vertex_map.ids_of(np.arange(graph.facts.vertices), comm)
        return cls(list(map(str, ids)), sorted({(u, v) for u, v in arcs.tolist() if graph.facts.directed or u <= v}))

    def positions(self) -> Array:
        """A point in the unit square for each vertex."""
        import networkx as nx

        graph = nx.empty_graph(len(self.names))
        graph.add_edges_from(self.edges)
        lengths = dict(nx.all_pairs_shortest_path_length(graph))
        apart = 1 + max(max(row.values()) for row in lengths.values())  # else separate parts would be flung far off
        distances = {u: dict.fromkeys(graph, apart) | row for u, row in lengths.items()}
        points = np.array(list(nx.kamada_kawai_layout(graph, dist=distances).values()))
        points -= points.min(axis=0)
        return points / np.maximum(points.max(axis=0), 1e-9)
