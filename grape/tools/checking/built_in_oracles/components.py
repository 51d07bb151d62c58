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
