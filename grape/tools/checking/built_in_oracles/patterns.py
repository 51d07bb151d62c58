"""Oracles for patterns."""

from collections import Counter
from typing import Any

import networkx as nx

from grape.tools.checking.built_in_oracles.registering import oracle_of
from grape.tools.checking.findings import OracleAnswer


def _fits(graph: Any, v: Any, pattern: Any, p: Any, label: str) -> bool:
    return label not in pattern.nodes[p] or str(pattern.nodes[p][label]) == str(graph.nodes[v].get(label))


@oracle_of("subgraph")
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


@oracle_of("simulation")
def simulation(graph: Any, answer: OracleAnswer, pattern: Any, label: str) -> Any:
    pairs = {(p, v) for p in pattern for v in graph if _fits(graph, v, pattern, p, label)}
    while fallen := {(p, v) for p, v in pairs for q in pattern[p] if not any((q, w) in pairs for w in graph[v])}:
        pairs -= fallen
    pairs = pairs if {p for p, _ in pairs} == set(pattern) else set()
    assert Counter(answer.listing) == Counter(pairs)
    return len(pairs)
