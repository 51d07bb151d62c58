"""Oracles for components."""

import math
from typing import Any

import networkx as nx

from grape.tools.checking.built_in_oracles.readings import named_by_smallest, simple_graph
from grape.tools.checking.findings import OracleAnswer


def wcc(graph: Any) -> Any:
    return named_by_smallest(nx.connected_components(simple_graph(graph)))


def scc(graph: Any) -> Any:
    return named_by_smallest(nx.strongly_connected_components(graph.to_directed()))


def msf(graph: Any, answer: OracleAnswer) -> Any:
    edges = sorted((weight, min(u, v), max(u, v)) for u, v, weight in graph.edges(data="weight", default=1))
    trees, forest = nx.utils.UnionFind(), {}
    for weight, u, v in edges:
        if trees[u] != trees[v]:
            trees.union(u, v)
            forest[u, v] = weight
    assert answer.value == {"weight": math.fsum(forest.values()), "edges": len(forest)}
    return forest


def bridges(graph: Any, answer: OracleAnswer) -> Any:
    found = sorted((min(edge), max(edge)) for edge in nx.bridges(simple_graph(graph)))
    assert list(answer.table) == found
    return len(found)


def articulation(graph: Any, answer: OracleAnswer) -> Any:
    found = sorted(nx.articulation_points(simple_graph(graph)))
    assert list(answer.table) == found
    return len(found)
