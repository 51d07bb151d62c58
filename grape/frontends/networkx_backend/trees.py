"""NetworkX's spanning trees, by `msf`, with its signatures, exceptions and return types."""

from collections.abc import Iterator
from typing import Any

import networkx as nx
import numpy as np

from grape.frontends.networkx_backend.graph import Graph, Node


def minimum_spanning_edges(
    G: Graph,
    algorithm: str = "kruskal",
    weight: Any = "weight",
    keys: bool = True,
    data: bool = True,
    ignore_nan: bool = False,
) -> Iterator[tuple[Any, ...]]:
    """`keys` concerns multigraphs and `ignore_nan` weights that are NaN, and both are declined."""
    return iter(_forest(G, algorithm, weight, data, sign=1))


def maximum_spanning_edges(
    G: Graph,
    algorithm: str = "kruskal",
    weight: Any = "weight",
    keys: bool = True,
    data: bool = True,
    ignore_nan: bool = False,
) -> Iterator[tuple[Any, ...]]:
    return iter(_forest(G, algorithm, weight, data, sign=-1))


def minimum_spanning_tree(
    G: Graph, weight: Any = "weight", algorithm: str = "kruskal", ignore_nan: bool = False
) -> Any:
    return _with_edges(G, _forest(G, algorithm, weight, data=True, sign=1))


def maximum_spanning_tree(
    G: Graph, weight: Any = "weight", algorithm: str = "kruskal", ignore_nan: bool = False
) -> Any:
    return _with_edges(G, _forest(G, algorithm, weight, data=True, sign=-1))


def _forest(G: Graph, algorithm: str, weight: Any, data: bool, sign: int) -> list[tuple[Any, ...]]:
    """The edges that NetworkX's Kruskal takes, in its order. Their ranks serve as weights, so ties break as there."""
    if G.is_directed():
        raise nx.NetworkXNotImplemented("not implemented for directed type")
    if algorithm != "kruskal":
        raise NotImplementedError("only the forest of algorithm='kruskal' is supported")
    order = np.argsort(sign * G.weights(weight), kind="stable")
    if not len(order):
        return []
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order))
    taken = order[np.sort(G.run_once("msf", ranks, {})["weight"]).astype(np.int64)]
    edges: list[tuple[Node, Node]] = list(zip(*(G.nodes_at(ends[taken]) for ends in G.ends), strict=True))
    return [(u, v, G.original._adj[u][v]) for u, v in edges] if data else list(edges)


def _with_edges(G: Graph, edges: list[tuple[Any, ...]]) -> Any:
    tree = type(G.original)()
    tree.graph.update(G.original.graph)
    tree.add_nodes_from(G.original.nodes.items())
    tree.add_edges_from(edges)
    return tree
