"""Oracles for paths."""

import math
from itertools import islice
from numbers import Real
from typing import Any

import networkx as nx

from grape.tools.checking.built_in_oracles.readings import is_close
from grape.tools.checking.findings import OracleAnswer


def dijkstra(graph: Any, source: Any) -> Any:
    return dict.fromkeys(graph, math.inf) | nx.single_source_dijkstra_path_length(graph, source)


def sssp(
    graph: Any, answer: OracleAnswer, source: Any, sources: Any, target: Any, predecessors: bool, nearest: bool,
    cutoff: float | None, **_: Any,
) -> Any:  # fmt: skip
    starts = sources or [source]
    length = dict.fromkeys(graph, math.inf) | nx.multi_source_dijkstra_path_length(graph, starts, cutoff)
    tight = nx.empty_graph(graph, nx.DiGraph)
    for u, v, weight in graph.to_directed().edges(data="weight", default=1):
        if length[u] + weight == length[v] < math.inf:
            tight.add_edge(u, v)
    origin = {v: start for start in sorted(starts, reverse=True) for v in (start, *nx.descendants(tight, start))}
    if nearest:
        tight.remove_edges_from([(u, v) for u, v in tight.edges if origin[u] != origin[v]])
    hops = nx.multi_source_dijkstra_path_length(tight, starts)
    before = {v: min((u for u in tight.pred[v] if hops[u] + 1 == hops[v]), default=None) for v in graph}
    if target is not None:
        path = [target] if target in hops else []
        while path and before[path[0]] is not None:
            path.insert(0, before[path[0]])
        assert is_close(answer.value["length"], length[target]) and list(answer.value["path"]) == path
    columns = [length, *[before] * predecessors, *[origin] * nearest]
    if len(columns) == 1:
        return length
    return {v: dict(zip(answer.table[v], (column.get(v) for column in columns), strict=True)) for v in graph}


def bfs(graph: Any, answer: OracleAnswer, **parameters: Any) -> Any:
    nx.set_edge_attributes(graph, 1, "weight")
    return sssp(graph, answer, **parameters)


def distances(graph: Any, sources: Any, targets: Any, cutoff: float | None, samples: int | None) -> Any:
    if samples:
        return NotImplemented
    lengths = {u: nx.single_source_dijkstra_path_length(graph, u, cutoff) for u in sources or graph}
    return {(u, v): lengths[u][v] for u in lengths for v in targets or graph if v in lengths[u]}


def route(graph: Any, answer: OracleAnswer, source: Any, target: Any, k: int) -> None:
    """Which of equally long routes are given is left open."""
    paths = nx.shortest_simple_paths(graph, source, target, "weight") if nx.has_path(graph, source, target) else []
    expected, routes = list(islice(paths, k)), answer.value["routes"]
    assert len({tuple(route) for route in routes}) == len(routes) == len(expected)
    for route, length, path in zip(routes, answer.value["lengths"], expected, strict=True):
        assert nx.is_simple_path(graph, route) and (route[0], route[-1]) == (source, target)
        assert is_close(length, _length(graph, route)) and is_close(length, _length(graph, path))


def arrival(graph: Any, source: Any, time_column: str, start: str | None) -> Any:
    """Go through the edges until none brings an earlier arrival. Dates are not judged."""
    arcs = list(graph.to_directed().edges(data=time_column, default=math.nan))
    if not all(isinstance(time, Real) for _, _, time in arcs):
        return NotImplemented
    first = min((time for _, _, time in arcs if not math.isnan(time)), default=math.inf)
    found = dict.fromkeys(graph, math.inf) | {source: first if start is None else float(start)}
    while earlier := {v: time for u, v, time in arcs if found[u] <= time < found[v]}:
        found |= earlier
    return found


def toposort(graph: Any, answer: OracleAnswer, weighted: bool) -> Any:
    assert nx.is_directed_acyclic_graph(graph)
    level: dict[Any, float] = {}
    for v in nx.topological_sort(graph):
        arcs = graph.in_edges(v, data="weight", default=1)
        level[v] = max([0, *(level[u] + (weight if weighted else 1) for u, _, weight in arcs)])
    assert answer.value == max(level.values())
    return level


def _length(graph: Any, path: list[Any]) -> Any:
    return sum(graph.edges[edge].get("weight", 1) for edge in nx.utils.pairwise(path))
