"""NetworkX's centralities, with its exceptions and return types."""

import copy
import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import networkx as nx
import numpy as np

import grape
from grape.arrays import Array
from grape.frontends.networkx_backend.graph import Columns, Graph, Node
from grape.frontends.networkx_backend.iteration import Iteration

Scores = dict[Node, float]

STEPS_IN_A_RESTART = 10


def degree_centrality(G: Graph) -> Scores:
    return _share_of_others(G, np.concatenate(G.ends))


def in_degree_centrality(G: Graph) -> Scores:
    return _share_of_others(G, G.ends[1])


def out_degree_centrality(G: Graph) -> Scores:
    return _share_of_others(G, G.ends[0])


def pagerank(
    G: Graph, alpha: float, personalization: dict[Node, float] | None, max_iter: int, tol: float, weight: Any
) -> Scores:
    if not len(G):
        return {}
    if not 0 <= alpha <= 1:
        raise NotImplementedError("alpha must be from 0 to 1")
    weights = G.weights(weight)
    if np.any((weights > 0) & (weights < 1e-300)):
        raise NotImplementedError("NetworkX's reciprocals of such small weights overflow")
    with _converging(max_iter, len(G) * tol) as settings:
        settings |= {"damping": alpha, "weighted": G.is_weighted(weight)}
        if personalization is None:
            return G.by_node(G.run("pagerank", weight, **settings)["rank"])
        jumps = np.array([personalization.get(node, 0) for node in G.nodes], np.float64)
        if not np.isfinite(jumps).all() or jumps.min() < 0:
            raise NotImplementedError("the personalization must be finite, and zero or more")
        if not jumps.any():
            raise ZeroDivisionError("the personalization is zero for every node")
        if np.all(jumps[jumps > 0] == jumps.max()):
            columns = G.run("pagerank", weight, personalize=np.flatnonzero(jumps).tolist(), **settings)
        else:
            columns = G.run_once(
                "pagerank", G.nonnegative_weights(weight), {"jumps": jumps}, personalize_by="jumps", **settings
            )
        return G.by_node(columns["rank"])


def katz_centrality(
    G: Graph, alpha: float, beta: Any, max_iter: int, tol: float, normalized: bool, weight: Any
) -> Scores:
    if not isinstance(beta, int | float):
        raise NotImplementedError("a beta for each node is not supported")
    if not len(G):
        return {}
    scores = _iterated(G, weight, max_iter, tol, start=0.0, keep=0.0, factor=alpha, base=beta, normalises=False)
    return G.by_node(scores * (1 / (math.hypot(*scores.tolist()) or 1)) if normalized else scores)


def eigenvector_centrality(G: Graph, max_iter: int, tol: float, weight: Any) -> Scores:
    if not len(G):
        raise nx.NetworkXPointlessConcept("cannot compute centrality for the null graph")
    if G.weights(weight).max(initial=0) > 1e100:
        raise NotImplementedError("the squares of such weights do not fit a float")
    return G.by_node(
        _iterated(G, weight, max_iter, tol, start=1 / len(G), keep=1.0, factor=1.0, base=0.0, normalises=True)
    )


def hits(G: Graph, max_iter: int, tol: float) -> tuple[Scores, Scores]:
    if not len(G):
        return {}, {}
    if not (G.weights("weight").any() and len(G) > 1):
        raise NotImplementedError("the graph must have two nodes and an edge")
    # NetworkX's max_iter counts ARPACK's restarts, each of which is worth many steps of a power iteration.
    with _converging(max_iter * STEPS_IN_A_RESTART, tol) as settings:
        try:
            columns = G.run("hits", "weight", weighted=G.is_weighted("weight"), **settings)
        except grape.NoConvergence:
            raise NotImplementedError("the largest singular values are too close for a power iteration") from None
    return G.by_node(columns["hub"]), G.by_node(columns["authority"])


def closeness_centrality(G: Graph, distance: Any) -> Scores:
    return G.by_node(_run_on_lengths(G, "closeness", distance)["closeness"])


def harmonic_centrality(G: Graph, nbunch: Any, distance: Any) -> Scores:
    scores = G.by_node(_run_on_lengths(G, "harmonic", distance)["harmonic"])
    return {node: scores[node] or 0 for node in G.original.nbunch_iter(nbunch)}  # NetworkX's zero is an int


def betweenness_centrality(G: Graph, k: int | None, normalized: bool, weight: Any, seed: Any) -> Scores:
    if k is not None and k < 2:
        raise NotImplementedError("k below 2 is not supported")
    if not len(G):
        return {}
    scores = _betweenness(G, weight, k, seed)["betweenness"]
    return G.by_node(scores if normalized else scores * _pairs(G, len(G) - 1))


def edge_betweenness_centrality(
    G: Graph, k: int | None, normalized: bool, weight: Any, seed: Any
) -> dict[tuple[Node, Node], float]:
    if k is not None and k < 1:
        raise NotImplementedError("k below 1 is not supported")
    found = dict.fromkeys(G.edges_at(*G.ends), 0.0)
    if not found and k is not None:
        raise NotImplementedError("a sample of a graph without edges is not supported")
    if found:
        rows = _betweenness(G, weight, k, seed, edges=True)
        scores = rows["betweenness"] if normalized else rows["betweenness"] * _pairs(G, len(G))
        found.update(zip(G.edges_at(rows["source"], rows["target"]), scores.tolist(), strict=True))
    return found


@contextmanager
def _converging(max_iter: int, tolerance: float) -> Iterator[dict[str, Any]]:
    """The parameters of a power iteration, whose failure becomes NetworkX's."""
    if tolerance < 1e-15:
        raise NotImplementedError("tol must be above the precision of floats")
    if max_iter < 1:
        raise nx.PowerIterationFailedConvergence(max_iter)
    try:
        yield {"tolerance": tolerance, "max_iterations": max_iter}
    except grape.NoConvergence:
        raise nx.PowerIterationFailedConvergence(max_iter) from None


def _run_on_lengths(G: Graph, algorithm: str, weight: Any, **parameters: Any) -> Columns:
    if not G.weights(weight).all():
        raise NotImplementedError("weights of zero are not supported")
    return G.run(algorithm, weight, weighted=G.is_weighted(weight), **parameters)


def _betweenness(G: Graph, weight: Any, k: int | None, seed: Any, edges: bool = False) -> Columns:
    """From the sources that NetworkX would draw. A call that is declined must leave `seed` as it was."""
    lengths = G.weights(weight)
    if len(lengths) and lengths.sum() + lengths.min() / 2 == lengths.sum():
        raise NotImplementedError("a weight that is too small to change a distance is not supported")
    if k is None or k == len(G):
        return _run_on_lengths(G, "betweenness", weight, edges=edges)
    trial = type(seed)(copy.deepcopy(seed._rng)) if hasattr(seed, "_rng") else copy.copy(seed)  # NumPy's, or Python's
    columns = _run_on_lengths(G, "betweenness", weight, edges=edges, sources=G.numbers_of(trial.sample(G.nodes, k)))
    seed.sample(G.nodes, k)
    return columns


def _iterated(G: Graph, weight: Any, max_iter: int, tol: float, **rule: Any) -> Array:
    with _converging(max_iter, len(G) * tol) as settings:
        return G.run(Iteration, weight, **rule, **settings)["score"]


def _pairs(G: Graph, nodes: int) -> float:
    return nodes * (nodes - 1) / (1 if G.is_directed() else 2)


def _share_of_others(G: Graph, ends: Array) -> Scores:
    """How often each node is among the `ends`, over the number of other nodes. Counting needs no run."""
    if len(G) <= 1:
        return dict.fromkeys(G.nodes, 1)
    return G.by_node(np.bincount(ends, minlength=len(G)) * (1 / (len(G) - 1)))
