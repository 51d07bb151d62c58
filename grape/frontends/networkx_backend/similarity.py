"""NetworkX's scores for pairs of nodes, by `similarity`, with its exceptions and return types."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import networkx as nx
import numpy as np

from grape.arrays import Array, starts_of
from grape.frontends.networkx_backend.graph import Graph, Node

PAIRS_AT_ONCE = 1 << 20
ROWS_OF_A_RUN = 1 << 22


def jaccard_coefficient(G: Graph, ebunch: Any) -> Iterator[tuple[Node, Node, float]]:
    return _scored(G, "jaccard", _pairs(G, ebunch))


def adamic_adar_index(G: Graph, ebunch: Any) -> Iterator[tuple[Node, Node, float]]:
    return _scored(G, "adamic-adar", _pairs(G, ebunch))


def _pairs(G: Graph, ebunch: Any) -> Iterator[tuple[Node, Node]]:
    """Raises or declines at once, and not when the first score is asked for."""
    if G.has_loops:
        raise NotImplementedError("self-loops are not supported")
    if ebunch is None:
        return iter(nx.non_edges(G.original))
    if isinstance(ebunch, Iterator):  # NetworkX uses it up in checking it, and then scores nothing
        raise NotImplementedError("an iterator of pairs is not supported: pass a list")
    for u, v in ebunch:
        for node in (u, v):
            if node not in G:
                raise nx.NodeNotFound(f"Node {node} not in G.")
        if u == v:
            raise NotImplementedError("a pair of a node with itself is not supported")
    return iter(ebunch)


def _scored(G: Graph, measure: str, pairs: Iterator[tuple[Node, Node]]) -> Iterator[tuple[Node, Node, float]]:
    offsets, targets = G.rows()
    paths = np.diff(starts_of(np.diff(offsets)[targets])[offsets])  # of two edges, from each node
    while some := list(islice(pairs, PAIRS_AT_ONCE)):
        ends = np.array(G.numbers_of(node for pair in some for node in pair)).reshape(-1, 2)
        for (u, v), score in zip(some, _scores(G, measure, ends, paths).tolist(), strict=True):
            yield u, v, score


def _scores(G: Graph, measure: str, ends: Array, paths: Array) -> Array:
    """Each pair is looked up among the rows of its end with fewer paths. Those are made a bounded number at a time."""
    near, far = np.where(paths[ends[:, 0]] <= paths[ends[:, 1]], ends.T, ends.T[::-1])
    sources, source_of_pair = np.unique(near, return_inverse=True)
    run_of_source = np.minimum(paths[sources], len(G)).cumsum() // ROWS_OF_A_RUN
    scores = np.zeros(len(ends))
    for run in np.unique(run_of_source):
        rows = G.run("similarity", measure=measure, top=len(G), sources=sources[run_of_source == run].tolist())
        keys = np.append(rows["source"] * len(G) + rows["target"], len(G) ** 2)
        pairs = np.flatnonzero(run_of_source[source_of_pair] == run)
        wanted = near[pairs] * len(G) + far[pairs]
        places = keys.searchsorted(wanted)
        is_found = keys[places] == wanted
        scores[pairs[is_found]] = rows["similarity"][places[is_found]]
    return scores
