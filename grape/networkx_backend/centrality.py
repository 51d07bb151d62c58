"""NetworkX's centralities, with its signatures, exceptions and return types."""

from typing import Any

import networkx as nx
import numpy as np

from grape.arrays import Array
from grape.errors import NoConvergence
from grape.networkx_backend.declining import decline_if_given
from grape.networkx_backend.graph import Graph, Node

Scores = dict[Node, float]


def degree_centrality(G: Graph) -> Scores:
    return _share_of_others(G, np.concatenate(G.ends))


def in_degree_centrality(G: Graph) -> Scores:
    return _share_of_others(G, G.ends[1])


def out_degree_centrality(G: Graph) -> Scores:
    return _share_of_others(G, G.ends[0])


def pagerank(
    G: Graph,
    alpha: float = 0.85,
    personalization: None = None,
    max_iter: int = 100,
    tol: float = 1e-6,
    nstart: None = None,
    weight: Any = "weight",
    dangling: None = None,
) -> Scores:
    decline_if_given(personalization=personalization, nstart=nstart, dangling=dangling)
    if not len(G):
        return {}
    if not (0 <= alpha <= 1 and len(G) * tol >= 1e-15):
        raise NotImplementedError("alpha must be from 0 to 1, and tol above the precision of floats")
    try:
        # One superstep comes before the iterations, and one more sees that they are done.
        settings = {"damping": alpha, "tolerance": len(G) * tol, "max_supersteps": max(max_iter, 0) + 2}
        return G.by_node(G.run("pagerank", weight, weighted=G.is_weighted(weight), **settings)["rank"])
    except NoConvergence:
        raise nx.PowerIterationFailedConvergence(max_iter) from None


def betweenness_centrality(
    G: Graph, k: None = None, normalized: bool = True, weight: None = None, endpoints: bool = False, seed: Any = None
) -> Scores:
    decline_if_given(k=k, weight=weight, endpoints=endpoints or None)
    if not len(G):
        return {}
    scale = 1 if normalized else (len(G) - 1) * (len(G) - 2) / (1 if G.is_directed() else 2)
    return G.by_node(G.run("betweenness")["betweenness"] * scale)


def _share_of_others(G: Graph, ends: Array) -> Scores:
    """How often each node is among the `ends`, over the number of other nodes. Counting needs no run."""
    if len(G) <= 1:
        return dict.fromkeys(G.nodes, 1)
    return G.by_node(np.bincount(ends, minlength=len(G)) * (1 / (len(G) - 1)))
