"""Oracles for communities."""

from collections import Counter
from typing import Any

import networkx as nx

from grape.tools.checking.built_in_oracles.readings import is_close, named_by_smallest, simple_graph, summed_graph
from grape.tools.checking.findings import OracleAnswer


def cdlp(graph: Any, iterations: int) -> Any:
    label = {v: v for v in graph}
    for _ in range(iterations):
        votes = {v: Counter(label[u] for u in nx.all_neighbors(graph, v)) for v in graph}
        label = {v: min(votes[v], key=lambda x: (-votes[v][x], x), default=label[v]) for v in graph}
    return label


def louvain(graph: Any, answer: OracleAnswer, resolution: float) -> None:
    """No answer is the right one. Its figures must be true, and it must come near NetworkX's."""
    graph, groups = summed_graph(graph), list(nx.utils.groups(answer.table).values())
    assert answer.table == named_by_smallest(groups) and answer.table.keys() == set(graph)
    assert answer.value["communities"] == len(groups)
    if graph.size("weight"):
        peers = nx.community.louvain_communities(graph, resolution=resolution, seed=0)
        found, reached = (nx.community.modularity(graph, some, resolution=resolution) for some in (groups, peers))
        assert is_close(answer.value["modularity"], found) and found > reached - 0.1


def leiden(graph: Any, answer: OracleAnswer, resolution: float) -> None:
    louvain(graph, answer, resolution)
    simple = simple_graph(graph)
    assert all(nx.is_connected(simple.subgraph(group)) for group in nx.utils.groups(answer.table).values())
