"""NetworkX's spanning trees, by `msf`, with its exceptions and return types."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import networkx as nx
import numpy as np

from grape.frontends.networkx_backend.graph import Graph


def _spanning_edges(sign: int, G: Graph, weight: Any, keys: bool, data: bool, ignore_nan: bool) -> Iterator[Any]:
    """The edges that NetworkX's Kruskal takes, in its order. Their ranks serve as weights, so ties break as there.

    `keys` concerns multigraphs and `ignore_nan` weights that are NaN, and both are declined.
    """
    if G.is_directed():
        raise nx.NetworkXNotImplemented("not implemented for directed type")
    order = np.argsort(sign * G.weights(weight), kind="stable")
    if not len(order):
        return iter(())
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order))
    taken = order[np.sort(G.run_once("msf", ranks, {})["weight"]).astype(np.int64)]
    edges = G.edges_at(*(ends[taken] for ends in G.ends))
    return iter([(u, v, G.original._adj[u][v]) for u, v in edges]) if data else edges


def _spanning_tree(sign: int, G: Graph, weight: Any, ignore_nan: bool) -> Any:
    edges = _spanning_edges(sign, G, weight, keys=True, data=True, ignore_nan=ignore_nan)
    tree = type(G.original)()
    tree.graph.update(G.original.graph)
    tree.add_nodes_from(G.original.nodes.items())
    tree.add_edges_from(edges)
    return tree


minimum_spanning_edges = partial(_spanning_edges, 1)
maximum_spanning_edges = partial(_spanning_edges, -1)
minimum_spanning_tree = partial(_spanning_tree, 1)
maximum_spanning_tree = partial(_spanning_tree, -1)
