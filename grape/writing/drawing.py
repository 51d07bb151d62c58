"""Where to draw a small graph's vertices, and in which colours."""

import numpy as np

from grape.arrays import Array

DRAWN_VERTICES, DRAWN_EDGES = 400, 3000
_COLOURS = ("#6b3fb5", "#e69f00", "#009e73", "#0072b2", "#d55e00", "#cc79a7", "#56b4e9", "#8c8c2a")


def colour(number: int) -> str:
    return _COLOURS[number] if number < len(_COLOURS) else f"hsl({number * 137.5 % 360:.0f} 55% 50%)"


def positions(vertices: int, edges: list[tuple[int, int]]) -> Array:
    """A point in the unit square for each vertex."""
    import networkx as nx

    graph = nx.empty_graph(vertices)
    graph.add_edges_from(edges)
    lengths = dict(nx.all_pairs_shortest_path_length(graph))
    apart = 1 + max(max(row.values()) for row in lengths.values())  # else separate parts would be flung far off
    layout = nx.kamada_kawai_layout(graph, dist={u: dict.fromkeys(graph, apart) | row for u, row in lengths.items()})
    points = np.array([layout[v] for v in range(vertices)])
    points -= points.min(axis=0)
    return points / np.maximum(points.max(axis=0), 1e-9)
