"""NetworkX's bridges, articulation points, topological orders and bounded cycles, by the built-ins of those names.

Bridges come in NetworkX's order. The order of the others follows from NetworkX's own search, so here they come in the
order of the nodes, and only to a call that names the backend.
"""

from collections.abc import Iterator
from itertools import chain

import networkx as nx
import numpy as np

from grape.arrays import Array
from grape.frontends.networkx_backend.components import is_connected
from grape.frontends.networkx_backend.graph import Graph, Node


def bridges(G: Graph, root: Node) -> Iterator[tuple[Node, Node]]:
    _decline_if_root_leaves_some_out(G, root)
    found, (sources, targets) = G.run("bridges"), G.ends
    is_bridge = np.isin(sources * len(G) + targets, found["source"] * len(G) + found["target"])
    return G.edges_at(sources[is_bridge], targets[is_bridge])


def has_bridges(G: Graph, root: Node) -> bool:
    _decline_if_root_leaves_some_out(G, root)
    return len(G.run("bridges")["source"]) > 0


def articulation_points(G: Graph) -> Iterator[Node]:
    return iter(G.nodes_at(G.run("articulation")["vertex"]))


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
    return G.lists_at(order, np.diff(levels[order], prepend=-1) != 0)


def topological_sort(G: Graph) -> Iterator[Node]:
    return chain.from_iterable(topological_generations(G))


def dag_longest_path_length(G: Graph, weight: str | None) -> float:
    longest = _levels(G, weight).max(initial=0)
    return int(longest) if G.weights(weight).dtype.kind == "i" or not longest else float(longest)


def simple_cycles(G: Graph, length_bound: int | None) -> Iterator[list[Node]]:
    if not isinstance(length_bound, int):
        raise NotImplementedError("a length_bound is needed")
    if length_bound < 0:
        raise ValueError("length bound must be non-negative")
    if not length_bound:
        return iter(())
    rows = G.run("cycles", length=length_bound)
    order = np.argsort(rows["cycle"], kind="stable")
    return G.lists_at(rows["vertex"][order], rows["step"][order] == 0)


def _decline_if_root_leaves_some_out(G: Graph, root: Node) -> None:
    if root is not None and not (root in G.original and is_connected(G)):
        raise NotImplementedError("root is supported only in a connected graph")


def _levels(G: Graph, weight: str | None = None) -> Array:
    try:
        return G.run("toposort", weight, weighted=G.is_weighted(weight))["level"]
    except NotImplementedError as refusal:
        if "no topological order" not in str(refusal):
            raise
        raise nx.NetworkXUnfeasible("Graph contains a cycle or graph changed during iteration") from None


def _raising(error: Exception) -> Iterator[list[Node]]:
    yield from ()
    raise error
