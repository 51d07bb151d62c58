"""Oracles for components."""

import math
from typing import Any

import networkx as nx

from grape.tools.checking.built_in_oracles.registering import named_by_smallest, oracle_of, simple_graph
from grape.tools.checking.findings import OracleAnswer


@oracle_of("wcc")
def wcc(graph: Any) -> Any:
    return named_by_smallest(nx.connected_components(simple_graph(graph)))


@oracle_of("scc")
def scc(graph: Any) -> Any:
    return named_by_smallest(nx.strongly_connected_components(graph.to_directed()))


@oracle_of("msf")
def msf(graph: Any, answer: OracleAnswer) -> Any:
    edges = sorted((weight, min(u, v), max(u, v)) for u, v, weight in graph.edges(data="weight", default=1))
    trees, forest = nx.utils.UnionFind(), {}
    for weight, u, v in edges:
        if trees[u] != trees[v]:
            trees.union(u, v)
            forest[u, v] = weight
    assert answer.value == {"weight": math.fsum(forest.values()), "edges": len(forest)}
    return forest


@oracle_of("bridges")
def bridges(graph: Any, answer: OracleAnswer) -> Any:
    found = sorted((min(edge), max(edge)) for edge in nx.bridges(simple_graph(graph)))
    assert list(answer.table) == found
    return len(found)


@oracle_of("articulation")
def articulation(graph: Any, answer: OracleAnswer) -> Any:
    found = sorted(nx.articulation_points(simple_graph(graph)))
    assert list(answer.table) == found
    return len(found)


@oracle_of("toposort")
def toposort(graph: Any, answer: OracleAnswer, weighted: bool) -> Any:
    assert nx.is_directed_acyclic_graph(graph)
    level: dict[Any, float] = {}
    for v in nx.topological_sort(graph):
        arcs = graph.in_edges(v, data="weight", default=1)
        level[v] = max([0, *(level[u] + (weight if weighted else 1) for u, _, weight in arcs)])
    assert answer.value == max(level.values())
    return level
