"""Oracles for paths."""

import math
from typing import Any

import networkx as nx

from grape.tools.checking.built_in_oracles.registering import is_close, oracle_of
from grape.tools.checking.findings import OracleAnswer


@oracle_of("dijkstra")
def dijkstra(graph: Any, source: Any) -> Any:
    return dict.fromkeys(graph, math.inf) | nx.single_source_dijkstra_path_length(graph, source)


@oracle_of("sssp")
def sssp(graph: Any, answer: OracleAnswer, source: Any, sources: Any, target: Any, predecessors: bool, **_: Any) -> Any:
    starts = sources or [source]
    length = dict.fromkeys(graph, math.inf) | nx.multi_source_dijkstra_path_length(graph, starts)
    tight = nx.empty_graph(graph, nx.DiGraph)
    for u, v, weight in graph.to_directed().edges(data="weight", default=1):
        if length[u] + weight == length[v] < math.inf:
            tight.add_edge(u, v)
    hops = nx.multi_source_dijkstra_path_length(tight, starts)
    before = {v: min((u for u in tight.pred[v] if hops[u] + 1 == hops[v]), default=None) for v in graph}
    if target is not None:
        path = [target] if target in hops else []
        while path and before[path[0]] is not None:
            path.insert(0, before[path[0]])
        assert is_close(answer.value["length"], length[target]) and list(answer.value["path"]) == path
    if not predecessors:
        return length
    return {v: dict(zip(answer.table[v], (length[v], before[v]), strict=True)) for v in graph}


@oracle_of("bfs")
def bfs(graph: Any, answer: OracleAnswer, **parameters: Any) -> Any:
    nx.set_edge_attributes(graph, 1, "weight")
    return sssp(graph, answer, **parameters)
