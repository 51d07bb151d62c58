"""Oracles for patterns."""

import math
from collections import Counter, defaultdict
from itertools import pairwise
from typing import Any

import networkx as nx

from grape.tools.checking.findings import OracleAnswer


def _fits(graph: Any, v: Any, pattern: Any, p: Any, label: str) -> bool:
    return label not in pattern.nodes[p] or str(pattern.nodes[p][label]) == str(graph.nodes[v].get(label))


def subgraph(graph: Any, answer: OracleAnswer, pattern: Any, label: str, once: bool) -> Any:
    matcher = nx.isomorphism.DiGraphMatcher if graph.is_directed() else nx.isomorphism.GraphMatcher
    maps = matcher(graph, pattern).subgraph_monomorphisms_iter()
    matches = [tuple(sorted(m, key=m.get)) for m in maps if all(_fits(graph, v, pattern, m[v], label) for v in m)]
    if once:
        symmetries = list(matcher(pattern, pattern, lambda a, b: a.get(label) == b.get(label)).isomorphisms_iter())
        place = {p: at for at, p in enumerate(sorted(pattern))}
        matches = list({min(tuple(m[place[s[p]]] for p in place) for s in symmetries) for m in matches})
    assert Counter(answer.listing) == Counter(matches)
    return len(matches)


def simulation(graph: Any, answer: OracleAnswer, pattern: Any, label: str) -> Any:
    pairs = {(p, v) for p in pattern for v in graph if _fits(graph, v, pattern, p, label)}
    while fallen := {(p, v) for p, v in pairs for q in pattern[p] if not any((q, w) in pairs for w in graph[v])}:
        pairs -= fallen
    pairs = pairs if {p for p, _ in pairs} == set(pattern) else set()
    assert Counter(answer.listing) == Counter(pairs)
    return len(pairs)


def _walks_round(graph: Any, cycle: list[Any]) -> list[list[Any]]:
    """From each of its vertices, and in each direction that the graph allows."""
    ways = [cycle] if graph.is_directed() else [cycle, cycle[::-1]]
    return [way[start:] + way[:start] for way in ways for start in range(len(way))]


def _rises(graph: Any, walk: list[Any], column: str) -> bool:
    time = -math.inf
    for u, v in pairwise([*walk, walk[0]]):
        times = [later for _, end, later in graph.edges(u, data=column, default=math.nan) if end == v and later > time]
        time = min(times, default=math.inf)
    return time < math.inf


def cycles(graph: Any, answer: OracleAnswer, length: int, through: Any, time_column: str | None) -> Any:
    def may_be_listed(walk: list[Any]) -> bool:
        return not time_column or _rises(graph, walk, time_column)

    expected = [
        min(_walks_round(graph, cycle))
        for cycle in nx.simple_cycles(nx.DiGraph(graph) if graph.is_directed() else nx.Graph(graph), length)
        if (not through or set(cycle) & set(through)) and any(map(may_be_listed, _walks_round(graph, cycle)))
    ]
    listed = defaultdict(list)
    for number, _step, vertex in sorted(answer.listing):
        listed[number].append(vertex)
    assert sorted(min(_walks_round(graph, walk)) for walk in listed.values()) == sorted(expected)
    assert list(listed) == list(range(len(expected)))
    for walk in listed.values():
        assert walk == min(filter(may_be_listed, _walks_round(graph, walk)))
    return len(expected)
