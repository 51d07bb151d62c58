"""NetworkX's components, by `wcc` and `scc`, with its exceptions and return types."""

from collections.abc import Iterator
from itertools import compress

import networkx as nx
import numpy as np

from grape.arrays import Array
from grape.frontends.networkx_backend.graph import Graph, Node
from grape.frontends.networkx_backend.ordering import finishing_times


def connected_components(G: Graph) -> Iterator[set[Node]]:
    return iter(G.groups(_labels(G, "wcc")))


def number_connected_components(G: Graph) -> int:
    return _count(_labels(G, "wcc"))


def is_connected(G: Graph) -> bool:
    _refuse_null_graph(G)
    return number_connected_components(G) == 1


def node_connected_component(G: Graph, n: Node) -> set[Node]:
    labels = _labels(G, "wcc")
    return set(G.nodes_at(np.flatnonzero(labels == labels[G.numbers[n]])))


weakly_connected_components = connected_components
number_weakly_connected_components = number_connected_components
is_weakly_connected = is_connected


def strongly_connected_components(G: Graph) -> Iterator[set[Node]]:
    return iter(G.groups(_strong_labels_in_order(G)))


def number_strongly_connected_components(G: Graph) -> int:
    return _count(_labels(G, "scc"))


def is_strongly_connected(G: Graph) -> bool:
    _refuse_null_graph(G)
    return number_strongly_connected_components(G) == 1


def attracting_components(G: Graph) -> Iterator[set[Node]]:
    labels = _strong_labels_in_order(G)
    sources, targets = (labels[ends] for ends in G.ends)
    is_left = np.isin(np.unique(labels), sources[sources != targets])
    return compress(G.groups(labels), ~is_left)


def number_attracting_components(G: Graph) -> int:
    return len(list(attracting_components(G)))


def is_attracting_component(G: Graph) -> bool:
    return number_strongly_connected_components(G) == 1


def is_directed_acyclic_graph(G: Graph) -> bool:
    return G.is_directed() and not G.has_loops and number_strongly_connected_components(G) == len(G)


def is_forest(G: Graph) -> bool:
    _refuse_null_graph(G, "G has no nodes.")
    return len(G.ends[0]) == len(G) - number_connected_components(G)


def is_tree(G: Graph) -> bool:
    _refuse_null_graph(G, "G has no nodes.")
    return len(G.ends[0]) == len(G) - 1 and is_connected(G)


def _labels(G: Graph, algorithm: str) -> Array:
    """The first node of each node's component."""
    return G.run(algorithm)["component"]


def _strong_labels_in_order(G: Graph) -> Array:
    """They rise in the order in which NetworkX gives the components."""
    firsts, last_done = _labels(G, "scc"), np.zeros(len(G), np.int64)
    np.maximum.at(last_done, firsts, finishing_times(*G.rows()))
    return last_done[firsts]


def _count(labels: Array) -> int:
    return int(np.count_nonzero(labels == np.arange(len(labels))))


def _refuse_null_graph(G: Graph, message: str = "Connectivity is undefined for the null graph.") -> None:
    if not len(G):
        raise nx.NetworkXPointlessConcept(message)
