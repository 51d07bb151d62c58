"""The readings of a graph that several oracles share."""

import math
from typing import Any

import networkx as nx


def simple_graph(graph: Any) -> Any:
    """Without direction, loops, repeats or data."""
    simple = nx.empty_graph(graph)
    simple.add_edges_from((u, v) for u, v in graph.edges() if u != v)
    return simple


def summed_graph(graph: Any) -> Any:
    """Without direction. An edge weighs what its arcs weigh together."""
    summed = nx.empty_graph(graph)
    for u, v, weight in graph.edges(data="weight", default=1):
        summed.add_edge(u, v, weight=weight + summed.get_edge_data(u, v, {"weight": 0})["weight"])
    return summed


def weight_key(weighted: bool) -> str | None:
    return "weight" if weighted else None


def named_by_smallest(groups: Any) -> dict[Any, Any]:
    return {v: smallest for group in groups for smallest in [min(group)] for v in group}


def is_close(a: float, b: float) -> bool:
    return math.isclose(a, b, rel_tol=1e-6, abs_tol=1e-6)
