"""NetworkX's functions, with its signatures, exceptions and return types."""

from collections.abc import Iterator
from typing import Any

import networkx as nx
import numpy as np

from grape.api.result import Result
from grape.arrays import Array
from grape.networkx_backend.graph import Graph
from grape.runtime.limit import NoConvergence

Node = Any


def single_source_dijkstra_path_length(G: Graph, source: Node, cutoff: Any = None, weight: Any = "weight") -> Any:
    if source not in G:
        raise nx.NodeNotFound(f"Node {source} not found in graph")
    dtype = _weights(G, weight).dtype
    distances = _column(G.run("sssp", weight, source=G.numbers[source]))
    return _nearest_first(G, source, distances, np.inf if cutoff is None else cutoff, dtype)


def single_source_shortest_path_length(G: Graph, source: Node, cutoff: Any = None) -> Any:
    if source not in G:
        raise nx.NodeNotFound(f"Source {source} is not in G")
    hops = _column(G.run("bfs", source=G.numbers[source]))
    # NetworkX starts another level while the last is below the cutoff.
    return _nearest_first(G, source, hops, len(G) if cutoff is None else min(np.ceil(cutoff), len(G)), np.int64)


def connected_components(G: Graph) -> Iterator[set[Node]]:
    if len(G):
        labels = _column(G.run("wcc"))
        order = np.argsort(labels, kind="stable")
        cuts = [0, *(np.flatnonzero(np.diff(labels[order])) + 1).tolist(), len(G)]
        nodes = _nodes(G, order)
        yield from (set(nodes[begin:end]) for begin, end in zip(cuts, cuts[1:], strict=False))


def number_connected_components(G: Graph) -> int:
    return int(np.count_nonzero(_column(G.run("wcc")) == np.arange(len(G)))) if len(G) else 0


weakly_connected_components = connected_components
number_weakly_connected_components = number_connected_components


def pagerank(
    G: Graph,
    alpha: float = 0.85,
    personalization: None = None,
    max_iter: int = 100,
    tol: float = 1e-6,
    nstart: None = None,
    weight: Any = "weight",
    dangling: None = None,
) -> dict[Node, float]:
    if not len(G):
        return {}
    weighted = not _weights(G, weight).min(initial=1) == 1 == _weights(G, weight).max(initial=1)
    try:
        # One superstep comes before the iterations, and one more sees that they are done.
        settings = {"damping": alpha, "tolerance": len(G) * tol, "max_supersteps": max(max_iter, 0) + 2}
        result = G.run("pagerank", weight if weighted else None, weighted=weighted, **settings)
    except NoConvergence:
        raise nx.PowerIterationFailedConvergence(max_iter) from None
    return dict(zip(G.nodes, _column(result).tolist(), strict=True))


def triangles(G: Graph, nodes: Any = None) -> Any:
    return _for_nodes(G, nodes, _column(G.run("triangles")).tolist() if len(G) else [])


def clustering(G: Graph, nodes: Any = None, weight: None = None) -> Any:
    return _for_nodes(G, nodes, [value or 0 for value in _column(G.run("lcc")).tolist()] if len(G) else [])


def core_number(G: Graph) -> dict[Node, int]:
    if G.has_loops:
        raise nx.NetworkXNotImplemented(
            "Input graph has self loops which is not permitted; "
            "Consider using G.remove_edges_from(nx.selfloop_edges(G))."
        )
    return dict(zip(G.nodes, _column(G.run("core")).tolist(), strict=True)) if len(G) else {}


def betweenness_centrality(
    G: Graph, k: None = None, normalized: bool = True, weight: None = None, endpoints: bool = False, seed: Any = None
) -> dict[Node, float]:
    """`seed` only chooses the `k` samples, and those are declined."""
    if not len(G):
        return {}
    scale = 1 if normalized else (len(G) - 1) * (len(G) - 2) / (1 if G.is_directed() else 2)
    return dict(zip(G.nodes, (_column(G.run("betweenness")) * scale).tolist(), strict=True))


def _column(result: Result) -> Array:
    assert result._answer.table is not None
    return list(result._answer.table.values())[1].values


def _weights(G: Graph, weight: Any) -> Array:
    weights = G.weights(weight)
    if weights is None:
        raise NotImplementedError("weights must be finite ints or floats, and zero or more")
    return weights


def _nodes(G: Graph, numbers: Array) -> list[Node]:
    return list(map(G.nodes.__getitem__, numbers.tolist()))


def _nearest_first(G: Graph, source: Node, lengths: Array, cutoff: Any, dtype: Any) -> dict[Node, Any]:
    reached = np.flatnonzero(np.isfinite(lengths) & (lengths <= cutoff))
    reached = reached[reached != G.numbers[source]]
    reached = reached[np.argsort(lengths[reached], kind="stable")]
    found = {source: 0}
    found.update(zip(_nodes(G, reached), lengths[reached].astype(dtype).tolist(), strict=True))
    return found


def _for_nodes(G: Graph, nodes: Any, values: list[Any]) -> Any:
    if nodes is None:
        return dict(zip(G.nodes, values, strict=True))
    if nodes in G:
        return values[G.numbers[nodes]]
    try:
        return {node: values[G.numbers[node]] for node in nodes if node in G.numbers}
    except TypeError:
        raise nx.NetworkXError(f"Node {nodes} is not in the graph, nor is it a sequence of nodes.") from None
