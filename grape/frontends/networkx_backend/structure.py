"""NetworkX's bridges, articulation points, topological orders and bounded cycles, by the built-ins of those names.

Bridges come in NetworkX's order. The order of the others follows from NetworkX's own search, so here they come in the
order of the nodes, and only to a call that names the backend.
"""

from collections.abc import Iterator
from itertools import chain, pairwise

import networkx as nx
import numpy as np

from grape.arrays import Array
from grape.frontends.networkx_backend.components import is_connected, is_directed_acyclic_graph
from grape.frontends.networkx_backend.declining import decline_if_given
from grape.frontends.networkx_backend.graph import Graph, Node


def bridges(G: Graph, root: Node = None) -> Iterator[tuple[Node, Node]]:
    _decline_if_root_leaves_some_out(G, root)
    if not len(G):
        return iter(())
    found, (sources, targets) = G.run("bridges"), G.ends
    is_bridge = np.isin(sources * len(G) + targets, found["source"] * len(G) + found["target"])
    return zip(G.nodes_at(sources[is_bridge]), G.nodes_at(targets[is_bridge]), strict=True)


def has_bridges(G: Graph, root: Node = None) -> bool:
    _decline_if_root_leaves_some_out(G, root)
    return len(G) > 0 and len(G.run("bridges")["source"]) > 0


def articulation_points(G: Graph) -> Iterator[Node]:
    return iter(G.nodes_at(G.run("articulation")["vertex"]) if len(G) else ())


def is_biconnected(G: Graph) -> bool:
    return len(G) > 1 and not len(G.run("articulation")["vertex"]) and is_connected(G)


def topological_generations(G: Graph) -> Iterator[list[Node]]:
    """As NetworkX's, it raises only once it is read. A decline must come at once."""
    if not G.is_directed():
        return _raising(nx.NetworkXError("Topological sort not defined on undirected graphs."))
    try:
        levels = _levels(G)
    except nx.NetworkXUnfeasible as cycle:
        return _raising(cycle)
    order = np.argsort(levels, kind="stable")
    return _cut(G.nodes_at(order), np.flatnonzero(np.diff(levels[order], prepend=-1)))


def topological_sort(G: Graph) -> Iterator[Node]:
    return chain.from_iterable(topological_generations(G))


def dag_longest_path_length(G: Graph, weight: str | None = "weight", default_weight: float = 1) -> float:
    if default_weight != 1 or type(default_weight) is not int:
        raise NotImplementedError("default_weight is not supported")
    longest = _levels(G, weight).max(initial=0)
    return int(longest) if G.weights(weight).dtype.kind == "i" or not longest else float(longest)


def simple_cycles(G: Graph, length_bound: int | None = None) -> Iterator[list[Node]]:
    if not isinstance(length_bound, int):
        raise NotImplementedError("a length_bound is needed")
    if length_bound < 0:
        raise ValueError("length bound must be non-negative")
    if not length_bound or not len(G):
        return iter(())
    rows = G.run("cycles", length=length_bound)
    order = np.argsort(rows["cycle"], kind="stable")
    return _cut(G.nodes_at(rows["vertex"][order]), np.flatnonzero(rows["step"][order] == 0))


def _decline_if_root_leaves_some_out(G: Graph, root: Node) -> None:
    if root is not None and not (root in G.original and is_connected(G)):
        decline_if_given(root=root)


def _levels(G: Graph, weight: str | None = None) -> Array:
    try:
        return G.run("toposort", weight, weighted=G.is_weighted(weight))["level"] if len(G) else np.empty(0, np.int64)
    except NotImplementedError:
        if is_directed_acyclic_graph(G):
            raise
        raise nx.NetworkXUnfeasible("Graph contains a cycle or graph changed during iteration") from None


def _raising(error: Exception) -> Iterator[list[Node]]:
    yield from ()
    raise error


def _cut(nodes: list[Node], starts: Array) -> Iterator[list[Node]]:
    return (nodes[begin:end] for begin, end in pairwise([*starts.tolist(), len(nodes)]))
