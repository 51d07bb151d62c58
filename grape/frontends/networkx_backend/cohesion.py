"""NetworkX's triangles, clustering, cores, trusses and colours, with its signatures, exceptions and return types."""

from typing import Any

import networkx as nx
import numpy as np

from grape.arrays import Array
from grape.frontends.networkx_backend.declining import decline_if_directed, decline_if_given
from grape.frontends.networkx_backend.graph import Graph, Node


def triangles(G: Graph, nodes: Any = None) -> Any:
    return _for_nodes(G, nodes, G.run("triangles")["triangles"].tolist() if len(G) else [])


def clustering(G: Graph, nodes: Any = None, weight: None = None) -> Any:
    decline_if_directed(G)
    decline_if_given(weight=weight)
    coefficients = G.run("lcc")["clustering"].tolist() if len(G) else []
    return _for_nodes(G, nodes, [value or 0 for value in coefficients])  # NetworkX's zero is an int


def average_clustering(G: Graph, nodes: Any = None, weight: None = None, count_zeros: bool = True) -> float:
    coefficients = [value for value in clustering(G, nodes, weight).values() if value or count_zeros]
    return sum(coefficients) / len(coefficients)


def transitivity(G: Graph) -> float:
    decline_if_directed(G)
    corners = int(G.run("triangles")["triangles"].sum()) if len(G) else 0
    if not corners:
        return 0
    sources, targets = G.ends
    degrees = np.bincount(np.concatenate((sources[sources != targets], targets[sources != targets])))
    return 2 * corners / int(degrees @ (degrees - 1))


def core_number(G: Graph) -> dict[Node, int]:
    return G.by_node(_cores(G))


def k_core(G: Graph, k: int | None = None, core_number: None = None) -> Any:
    cores = _cores(G, core_number)
    return _subgraph(G, cores >= (cores.max() if k is None else k))


def k_shell(G: Graph, k: int | None = None, core_number: None = None) -> Any:
    cores = _cores(G, core_number)
    return _subgraph(G, cores == (cores.max() if k is None else k))


def k_crust(G: Graph, k: int | None = None, core_number: None = None) -> Any:
    cores = _cores(G, core_number)
    return _subgraph(G, cores <= (cores.max() - 1 if k is None else k))


def k_corona(G: Graph, k: int | None, core_number: None = None) -> Any:
    cores = _cores(G, core_number)
    k = cores.max() if k is None else k
    sources, targets = G.ends
    in_core = (cores[sources] >= k) & (cores[targets] >= k)
    degrees = np.bincount(np.concatenate((sources[in_core], targets[in_core])), minlength=len(G))
    return _subgraph(G, (cores == k) & (degrees == k))


def k_truss(G: Graph, k: int) -> Any:
    _refuse_loops(G)
    truss = G.original.copy()
    if len(G):
        edges = G.run("truss")
        is_weak = edges["truss"] < k
        truss.remove_edges_from(
            zip(G.nodes_at(edges["source"][is_weak]), G.nodes_at(edges["target"][is_weak]), strict=True)
        )
        truss.remove_nodes_from([node for node, degree in truss.degree if not degree])
    return truss


def greedy_color(G: Graph, strategy: Any = "largest_first", interchange: bool = False) -> dict[Node, int]:
    decline_if_directed(G)
    if strategy != "largest_first" or interchange or G.has_loops:
        raise NotImplementedError("only largest_first is supported, without interchange or loops")
    if not len(G):
        return {}
    largest_first = np.argsort(-np.diff(G.rows().offsets), kind="stable")
    return dict(zip(G.nodes_at(largest_first), G.run("coloring")["color"][largest_first].tolist(), strict=True))


def _cores(G: Graph, core_number: None = None) -> Array:
    decline_if_directed(G)
    decline_if_given(core_number=core_number)
    _refuse_loops(G)
    return G.run("core")["core"] if len(G) else np.empty(0, np.int64)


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
