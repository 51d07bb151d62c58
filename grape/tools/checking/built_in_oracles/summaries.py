"""Oracles for summaries."""

from collections import Counter
from typing import Any

from grape.tools.checking.built_in_oracles.registering import oracle_of
from grape.tools.checking.findings import OracleAnswer


@oracle_of("span")
def span(graph: Any) -> Any:
    weights = [weight for _, _, weight in graph.edges(data="weight", default=1)]
    return max(weights) - min(weights) if weights else None


@oracle_of("degrees")
def degrees(graph: Any) -> Any:
    return Counter(degree for _, degree in graph.degree)


@oracle_of("sample")
def sample(graph: Any, answer: OracleAnswer, size: int, over: str) -> None:
    """Any distinct items are right. Their odds are not judged."""
    same = tuple if graph.is_directed() else frozenset
    items = set(graph) if over == "vertices" else set(map(same, graph.edges()))
    drawn = [item if over == "vertices" else same(item) for item in answer.value or []]
    assert len(drawn) == len(set(drawn)) == min(size, len(items)) and items.issuperset(drawn)


@oracle_of("degree")
def degree(graph: Any) -> Any:
    views = {"": graph.degree} | ({"in_": graph.in_degree, "out_": graph.out_degree} if graph.is_directed() else {})
    weights = {"degree": None, "strength": "weight"}
    return {
        v: {side + name: view(v, weight) for side, view in views.items() for name, weight in weights.items()}
        for v in graph
    }
