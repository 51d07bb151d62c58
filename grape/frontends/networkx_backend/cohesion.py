"""NetworkX's triangles, clustering, cores, trusses and colours, with its exceptions and return types."""

from typing import Any

import networkx as nx
import numpy as np

from grape.arrays import Array
from grape.frontends.networkx_backend.graph import Graph, Node


def triangles(G: Graph, nodes: Any) -> Any:
    return _for_nodes(G, nodes, G.run("triangles")["triangles"].tolist())


def clustering(G: Graph, nodes: Any) -> Any:
    G.decline_if_directed()
    coefficients = G.run("lcc")["clustering"].tolist()
    return _for_nodes(G, nodes, [value or 0 for value in coefficients])  # NetworkX's zero is an int


def average_clustering(G: Graph, nodes: Any, count_zeros: bool) -> float:
    coefficients = [value for value in clustering(G, nodes).values() if value or count_zeros]
    return sum(coefficients) / len(coefficients)


def transitivity(G: Graph) -> float:
    G.decline_if_directed()
    corners = int(G.run("triangles")["triangles"].sum())
    if not corners:
        return 0
    sources, targets = G.ends
    degrees = np.bincount(np.concatenate((sources[sources != targets], targets[sources != targets])))
    return 2 * corners / int(degrees @ (degrees - 1))


def core_number(G: Graph) -> dict[Node, int]:
    return G.by_node(_cores(G))


def k_core(G: Graph, k: int | None) -> Any:
    cores = _cores(G)
    return _subgraph(G, cores >= (cores.max() if k is None else k))


def k_shell(G: Graph, k: int | None) -> Any:
    cores = _cores(G)
    return _subgraph(G, cores == (cores.max() if k is None else k))


def k_crust(G: Graph, k: int | None) -> Any:
    cores = _cores(G)
    return _subgraph(G, cores <= (cores.max() - 1 if k is None else k))


def k_corona(G: Graph, k: int | None) -> Any:
    cores = _cores(G)
    k = cores.max() if k is None else k
    sources, targets = G.ends
    in_core = (cores[sources] >= k) & (cores[targets] >= k)
    degrees = np.bincount(np.concatenate((sources[in_core], targets[in_core])), minlength=len(G))
    return _subgraph(G, (cores == k) & (degrees == k))


def k_truss(G: Graph, k: int) -> Any:
    _refuse_loops(G)
    truss, edges = G.original.copy(), G.run("truss")
    is_weak = edges["truss"] < k
    truss.remove_edges_from(G.edges_at(edges["source"][is_weak], edges["target"][is_weak]))
    truss.remove_nodes_from([node for node, degree in truss.degree if not degree])
    return truss


def greedy_color(G: Graph) -> dict[Node, int]:
    G.decline_if_directed()
    if G.has_loops:
        raise NotImplementedError("self-loops are not supported")
    largest_first = np.argsort(-np.diff(G.rows().offsets), kind="stable")
    return dict(zip(G.nodes_at(largest_first), G.run("coloring")["color"][largest_first].tolist(), strict=True))


def _cores(G: Graph) -> Array:
    G.decline_if_directed()
    _refuse_loops(G)
    return G.run("core")["core"]


def _refuse_loops(G: Graph) -> None:
    if G.has_loops:
        raise nx.NetworkXNotImplemented(
            "Input graph has self loops which is not permitted; "
            "Consider using G.remove_edges_from(nx.selfloop_edges(G))."
        )


def _subgraph(G: Graph, is_kept: Array) -> Any:
    return G.original.subgraph(G.nodes_at(np.flatnonzero(is_kept))).copy()


def _for_nodes(G: Graph, nodes: Any, values: list[Any]) -> Any:
    if nodes is None:
        return dict(zip(G.nodes, values, strict=True))
    if nodes in G:
        return values[G.numbers[nodes]]
    return {node: values[G.numbers[node]] for node in G.original.nbunch_iter(nodes)}
