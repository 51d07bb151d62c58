"""Oracles for learning."""

import ast
import itertools
import math
from typing import Any

import networkx as nx
import numpy as np

from grape.random import mix, uniform
from grape.tools.checking.built_in_oracles.readings import simple_graph, summed_graph
from grape.tools.checking.findings import OracleAnswer


def walks(graph: Any, answer: OracleAnswer, length: int, walks: int) -> Any:
    """Any walk is right that follows edges of positive weight as far as it may. Their odds are not judged."""
    paths: dict[int, list[Any]] = {}
    for walk, step, vertex in sorted(answer.listing):
        assert step == len(paths.setdefault(walk, []))
        paths[walk].append(vertex)
    arcs = {(u, v) for u, v, weight in graph.to_directed().edges(data="weight", default=1) if weight > 0}
    sinks = set(graph) - {u for u, _ in arcs}
    assert [path[0] for path in paths.values()] == sorted([*graph] * walks)
    for path in paths.values():
        assert arcs.issuperset(itertools.pairwise(path))
        assert len(path) == length + 1 or (len(path) <= length and path[-1] in sinks)
    return {"walks": len(paths), "steps": len(answer.listing) - len(paths)}


def cf(graph: Any, answer: OracleAnswer) -> None:
    """The error of the factors on all ratings must lie between those that it reports for its two parts of them."""
    squares = []
    for u, v, rating in graph.to_directed().edges(data="weight"):
        user, item = answer.table[u], answer.table[v]
        predicted = answer.value["mean"] + user["user_bias"] + item["item_bias"] + np.dot(user["user"], item["item"])
        squares.append((predicted - rating) ** 2)
    reported = [error for error in (answer.value["train_rmse"], answer.value["test_rmse"]) if error is not None]
    assert not squares or min(reported) - 1e-6 <= math.sqrt(np.mean(squares)) <= max(reported) + 1e-6


def similarity(graph: Any, answer: OracleAnswer, measure: str, top: int, sources: Any) -> None:
    """Sums of logarithms that are equal may round apart, so a tie among those may go either way."""
    graph = simple_graph(graph)

    def score(u: Any, w: Any) -> float:
        common = graph[u].keys() & graph[w].keys()
        if measure == "adamic-adar":
            return math.fsum(1 / math.log(len(graph[v])) for v in common)
        union, fewer = len(graph[u].keys() | graph[w].keys()), min(len(graph[u]), len(graph[w]))
        return len(common) / {"jaccard": union, "overlap": fewer, "common": 1}[measure]

    rows = dict(answer.table)
    for u in set(sources or graph):
        scores = {w: score(u, w) for w in {w for v in graph[u] for w in graph[v]} - {u}}
        best = sorted(scores, key=lambda w: (-scores[w], w))[:top]
        found = {w: rows.pop((u, w)) for w in scores if (u, w) in rows}
        assert len(found) == len(best) and (measure == "adamic-adar" or found.keys() == set(best))
        assert all(math.isclose(value, scores[w]) and value > scores[best[-1]] - 1e-9 for w, value in found.items())
        assert all(w in found for w in best if scores[w] > scores[best[-1]] + 1e-9)
    assert not rows


def fastrp(
    graph: Any, answer: OracleAnswer, dimensions: int, weighted: bool, iteration_weights: str, normalization: float,
    seed: int = 0,
) -> Any:  # fmt: skip
    """The paper's products of matrices, in float64. The draws are those that `g.uniform` gives integer ids."""
    if not all(isinstance(v, int) for v in graph):
        return NotImplemented
    graph = summed_graph(graph) if weighted else simple_graph(graph)
    graph.remove_edges_from(list(nx.selfloop_edges(graph)))
    draws = [(uniform(mix(seed, j // 16), np.array(graph)) * 6**16).astype(np.int64) for j in range(dimensions)]
    digits = np.column_stack([draw // 6 ** (j % 16) % 6 for j, draw in enumerate(draws)])
    degrees = np.array([[max(degree, 1)] for _, degree in graph.degree])
    vectors, expected = np.select([digits == 0, digits == 1], [1, -1]) * degrees**normalization, np.zeros(digits.shape)
    matrix = nx.to_scipy_sparse_array(graph, dtype=float)
    strengths = matrix.sum(axis=1)[:, None]
    weights = np.atleast_1d(ast.literal_eval(iteration_weights))
    for weight in weights:
        vectors = matrix @ vectors / np.where(strengths, strengths, 1)
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        expected += weight * vectors / np.where(lengths, lengths, 1)
    assert np.allclose([answer.table[v] for v in graph], expected, atol=1e-4 * np.abs(weights).max())
    return None
