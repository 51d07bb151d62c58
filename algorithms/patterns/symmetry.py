"""Conditions that exactly one of the matches meets which differ only by a symmetry of the pattern.

The method is that of "Network Motif Discovery Using Subgraph Enumeration and Symmetry-Breaking". Each of the pattern's
vertices in turn must have a smaller image than those that a symmetry can put in its place, and is then held fixed.
"""

from typing import Any

import networkx as nx
import numpy as np


def symmetry_conditions(arcs: np.ndarray, labels: list[Any]) -> tuple[np.ndarray, int]:
    """For each p and q, whether p's image must be less than q's. And the number of symmetries that keep the labels."""
    pattern, size = nx.DiGraph(arcs), len(arcs)
    kinds: list[Any] = [(*labels[p : p + 1], pattern.in_degree[p], pattern.out_degree[p]) for p in range(size)]
    is_less, symmetries = np.zeros((size, size), np.bool_), 1
    for p in range(size):
        for q in range(p + 1, size):
            is_less[p, q] = kinds[p] == kinds[q] and nx.vf2pp_is_isomorphic(
                marked(pattern, kinds, p), marked(pattern, kinds, q), node_label="kind"
            )
        symmetries *= 1 + int(is_less[p].sum())
        hops = nx.single_source_shortest_path_length(pattern, p)  # only p has 0, so this fixes it
        kinds = [(*kind, hops.get(q)) for q, kind in enumerate(kinds)]
    return is_less, symmetries


def marked(pattern: Any, kinds: list[Any], chosen: int) -> Any:
    copy = pattern.copy()
    nx.set_node_attributes(copy, {p: (kind, p == chosen) for p, kind in enumerate(kinds)}, "kind")
    return copy
