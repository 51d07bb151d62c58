"""Oracles for centrality."""

from typing import Any

import networkx as nx
import numpy as np

from grape.tools.checking.built_in_oracles.readings import is_close, weight_key
from grape.tools.checking.findings import OracleAnswer


def pagerank(graph: Any, damping: float, weighted: bool, personalize: Any, personalize_by: Any, iterations: Any) -> Any:
    if iterations is not None:
        return NotImplemented
    jumps = dict(graph.nodes(personalize_by, 0)) if personalize_by else dict.fromkeys(personalize or graph, 1)
    return nx.pagerank(graph, damping, jumps, max_iter=100_000, tol=1e-14, weight=weight_key(weighted))


def katz(graph: Any, alpha: float, weighted: bool, iterations: int | None) -> Any:
    if iterations is not None:
        return NotImplemented
    return nx.katz_centrality_numpy(graph, alpha, weight=weight_key(weighted))


def eigenvector(graph: Any, answer: OracleAnswer, weighted: bool, iterations: int | None) -> Any:
    """The largest eigenvalue may be repeated, so the answer need only be an eigenvector of it."""
    if iterations is not None:
        return NotImplemented
    matrix = nx.to_numpy_array(graph, weight=weight_key(weighted))
    scores, largest = np.array([answer.table[v] for v in graph]), np.abs(np.linalg.eigvals(matrix)).max()
    assert scores.min() >= 0 and is_close(scores @ scores, 1)
    assert np.allclose(scores @ matrix, largest * scores, atol=1e-4 * max(largest, 1))
    return None


def hits(graph: Any, answer: OracleAnswer, weighted: bool, iterations: int | None) -> Any:
    if iterations is not None:
        return NotImplemented
    matrix = nx.to_numpy_array(graph, weight=weight_key(weighted))
    matrix = matrix if matrix.any() else np.eye(len(graph))
    values, vectors = np.linalg.eigh(matrix @ matrix.T)
    dominant = vectors[:, np.isclose(values, values[-1], rtol=1e-10)]
    scores = dominant @ dominant.sum(axis=0)  # the part of equal scores that lasts
    hub, authority = scores / scores.sum(), scores @ matrix / (scores @ matrix).sum()
    assert np.allclose([answer.table[v]["hub"] for v in graph], hub, atol=1e-5)
    assert np.allclose([answer.table[v]["authority"] for v in graph], authority, atol=1e-5)
    return None


def closeness(graph: Any, weighted: bool, samples: int | None, sources: Any) -> Any:
    return NotImplemented if samples or sources else nx.closeness_centrality(graph, distance=weight_key(weighted))


def harmonic(graph: Any, weighted: bool, samples: int | None, sources: Any) -> Any:
    return NotImplemented if samples or sources else nx.harmonic_centrality(graph, distance=weight_key(weighted))


def betweenness(graph: Any, weighted: bool, samples: int | None, sources: Any, edges: bool) -> Any:
    centrality = nx.edge_betweenness_centrality if edges else nx.betweenness_centrality
    return NotImplemented if samples or sources else centrality(graph, weight=weight_key(weighted))


def degree(graph: Any) -> Any:
    views = {"": graph.degree} | ({"in_": graph.in_degree, "out_": graph.out_degree} if graph.is_directed() else {})
    weights = {"degree": None, "strength": "weight"}
    return {
        v: {side + name: view(v, weight) for side, view in views.items() for name, weight in weights.items()}
        for v in graph
    }
