"""Hops from a source: a small plugin to edit. Try it with `grape run`, and test it with `grape check`."""

from typing import Any

import numpy as np

import grape


@grape.kernel  # compiled by Numba. Take this line away, or run with --debug, to use print and pdb.
def spread(g: grape.Fragment, hops: np.ndarray, seeds: np.ndarray) -> None:
    """The sequential algorithm. It sees one fragment, whose vertices are 0 up to g.size."""
    queue = list(seeds)
    for u in queue:  # it grows as it is read
        for v in g.neighbors(u):
            if hops[u] + 1 < hops[v]:
                hops[v] = hops[u] + 1
                queue.append(v)


class Hops(grape.Algorithm):
    """The fewest edges on a path from the source."""

    source: grape.Vertex  # an annotated attribute is a parameter: --source

    # A value for each vertex. Where fragments share a vertex, the engine keeps the least of their values.
    hops = grape.Variable(np.float64, initial=np.inf, merge=grape.MIN)

    def peval(self, g: grape.Fragment) -> None:
        """Solve this fragment."""
        seeds = g.find(self.source)  # empty unless the source is here
        self.hops[seeds] = 0
        spread(g, self.hops, seeds)

    def inceval(self, g: grape.Fragment, changed: np.ndarray) -> None:
        """Repair it: other fragments have lowered the values of the vertices in `changed`."""
        spread(g, self.hops, changed)

    def oracle(self, graph: Any) -> dict[Any, float]:
        """The right answer for a small NetworkX graph, which `grape check` compares with. Change it, or delete it."""
        import networkx as nx

        reached = nx.single_source_shortest_path_length(graph, self.source)
        return {vertex: reached.get(vertex, np.inf) for vertex in graph}
