"""Oracles for summaries."""

from collections import Counter
from typing import Any

from grape.tools.checking.findings import OracleAnswer


def span(graph: Any) -> Any:
    weights = [weight for _, _, weight in graph.edges(data="weight", default=1)]
    return max(weights) - min(weights) if weights else None


def degrees(graph: Any) -> Any:
    return Counter(degree for _, degree in graph.degree)


def sample(graph: Any, answer: OracleAnswer, size: int, over: str) -> None:
    """Any distinct items are right. Their odds are not judged."""
    same = tuple if graph.is_directed() else frozenset
    items = set(graph) if over == "vertices" else set(map(same, graph.edges()))
    drawn = [item if over == "vertices" else same(item) for item in answer.value or []]
    assert len(drawn) == len(set(drawn)) == min(size, len(items)) and items.issuperset(drawn)
