"""Oracles for cohesion."""

import itertools
import math
from collections import Counter
from typing import Any

import networkx as nx
import numpy as np

from grape.tools.checking.built_in_oracles.readings import simple_graph
from grape.tools.checking.findings import OracleAnswer


def triangles(graph: Any, answer: OracleAnswer) -> Any:
    return kclique(graph, answer, 3)


def triangles_wedges(graph: Any) -> Any:
    return sum(nx.triangles(simple_graph(graph)).values()) // 3


def triangles_spectral(graph: Any, answer: OracleAnswer, method: str, eigenvalues: int) -> Any:
    if method == "sketch":
        assert abs(answer.value["estimate"] - triangles_wedges(graph)) <= 5 * answer.value["standard_error"] + 1e-6
        return None
    if len(graph) > 2 * eigenvalues + 40:  # Lanczos's method has then not seen the whole space
        return NotImplemented
    spectrum = sorted(np.linalg.eigvalsh(nx.to_numpy_array(simple_graph(graph))), key=lambda x: (-abs(round(x, 8)), -x))
    assert math.isclose(answer.value, sum(x**3 for x in spectrum[:eigenvalues]) / 6, rel_tol=1e-4, abs_tol=1e-4)
    return None


def kclique(graph: Any, answer: OracleAnswer, k: int) -> Any:
    up_to_k = itertools.takewhile(lambda clique: len(clique) <= k, nx.enumerate_all_cliques(simple_graph(graph)))
    cliques = [clique for clique in up_to_k if len(clique) == k]
    assert answer.value == len(cliques)
    return dict.fromkeys(graph, 0) | Counter(itertools.chain(*cliques))


def lcc(graph: Any) -> Any:
    simple = simple_graph(graph)
    joined = {v: [graph.has_edge(*pair) for pair in itertools.permutations(simple[v], 2)] for v in graph}
    return {v: sum(joined[v]) / max(len(joined[v]), 1) for v in graph}


def core(graph: Any) -> Any:
    return nx.core_number(simple_graph(graph))


def truss(graph: Any, answer: OracleAnswer) -> Any:
    left, numbers, k = simple_graph(graph), dict[Any, int](), 2
    while left.edges:
        numbers |= {(min(ends), max(ends)): k for ends in left.edges}
        k += 1
        left = nx.k_truss(left, k)
    assert answer.value == max(numbers.values(), default=0)
    return numbers


def coloring(graph: Any, answer: OracleAnswer) -> Any:
    simple = simple_graph(graph)
    colors = nx.greedy_color(simple, lambda *_: sorted(simple, key=lambda v: (-simple.degree[v], v)))
    assert answer.value == len(set(colors.values()))
    return colors
