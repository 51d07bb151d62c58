"""What a batch comes to, once it has been compared with the graph."""

from dataclasses import dataclass, replace

import numpy as np

from grape.arrays import Array
from grape.compiling.kernel import compiled
from grape.fragments.facts import Facts
from grape.updates.batch import Batch
from grape.updates.vertex_map import Vertices


@dataclass
class Plan:
    """The same on every rank. It is made with the graph's facts and loads, and `count_up` brings those forward."""

    batch: Batch
    vertices: Vertices  # all that it names. The new ones have their addresses, and their indices if the plan `fits`
    arrivals: Array  # the new ones among them
    ends: Array  # of each edge that it names, as numbers among the vertices
    former: Array  # its weight before the batch, or ABSENT
    weights: Array  # and after it
    renewed: Array  # whether it was removed, even if it came back
    links: Array  # for each new copy, the fragment that gets it and the vertex
    facts: Facts  # the extreme weights are only bounds
    loads: Array  # each fragment's vertices, and the sum of their degrees
    more_cut_edges: int = 0
    fits: bool = False  # whether the fragments can take it as edits

    def count_up(self) -> None:
        facts, self.loads = self.facts, self.loads.copy()
        edges, loops, self.more_cut_edges, lightest, heaviest = _count_up(
            self.vertices.addresses, self.arrivals, self.ends, self.former, self.weights, self.loads
        )
        lightest, heaviest = min(lightest, facts.lightest), max(heaviest, facts.heaviest)
        self.facts = replace(
            facts,
            vertices=facts.vertices + len(self.arrivals),
            edges=facts.edges + edges,
            loops=facts.loops + loops,
            weighted=facts.weighted or not lightest == heaviest == 1,
            lightest=lightest,
            heaviest=heaviest,
        )


@compiled
def _count_up(
    addresses: Array, arrivals: Array, ends: Array, former: Array, weights: Array, loads: Array
) -> tuple[int, int, int, float, float]:
    """Gives how many more edges, loops and cut edges there are, and the extremes of the new weights."""
    edges = loops = cut_edges = 0
    lightest, heaviest = np.inf, -np.inf
    for vertex in arrivals:
        loads[addresses[vertex] >> 32] += 1
    for edge in range(len(ends)):
        growth = int(np.isnan(former[edge])) - int(np.isnan(weights[edge]))
        near, far = addresses[ends[edge, 0]], addresses[ends[edge, 1]]
        loads[near >> 32] += growth
        loads[far >> 32] += growth
        edges += growth
        loops += growth if near == far else 0
        cut_edges += growth if near >> 32 != far >> 32 else 0
        if not np.isnan(weights[edge]):
            lightest, heaviest = min(lightest, weights[edge]), max(heaviest, weights[edge])
    return edges, loops, cut_edges, lightest, heaviest
