"""Multilevel label propagation, for graphs that no single rank can hold.

Labels gather the vertices into small clusters, which are contracted, level after level (`coarsening`). The coarsest
graph, whose size is set by the number of fragments, is cut by METIS on one rank. On the way back up, labels move
vertices across the borders at each level (`refinement`). Every level is spread over all ranks (`level`), and no
decision depends on which rank holds which vertex, so any number of ranks gives the same partition.
"""

import numpy as np
from numpy.typing import NDArray

import grape

from .balancing import within_capacity
from .coarsening import clusters, contracted
from .level import Array, Level, finest_level, starts_of
from .metis import cut_by_metis, is_trivial, require_metis
from .range import Range
from .refinement import Refinement

GROWTH = 6  # a cluster may weigh so many times the mean vertex of its level
STALLED = 0.9  # if a level keeps this share of the vertices, clusters may grow twice as heavy from then on
METIS_ARCS = 400_000  # METIS gets as many tries as go through so many arcs in all, up to MOST_TRIES
MOST_TRIES = 8


class LabelPropagation(grape.Partitioner):
    """Multilevel label propagation, distributed: small cuts on graphs that no single rank can hold."""

    distributed = True
    rounds: int = grape.parameter(40, "the most rounds of moves at each level", low=0)
    coarsest: int = grape.parameter(200, "vertices for each fragment in the graph that one rank cuts", low=8)

    def assign(self, g: grape.Unpartitioned) -> NDArray[np.int32]:
        require_metis()
        if is_trivial(g):
            return Range().assign(g)
        level, finer, growth = finest_level(g), list[tuple[Level, Array]](), GROWTH
        while level.vertices > self.coarsest * g.fragments:
            seed = g.seed + len(finer)
            limit = growth * g.total_weight // level.vertices
            coarse_level, coarse = contracted(level, clusters(level, limit, seed), seed)
            if coarse_level.vertices > STALLED * level.vertices:
                growth *= 2
            finer.append((level, coarse))
            level = coarse_level
        owner = Refinement(level, cut_on_one_rank(level)).run(self.rounds)
        while finer:
            level, coarse = finer.pop()
            owner = Refinement(level, g.fetch(owner, coarse)).run(self.rounds)
        return within_capacity(owner, g)


def cut_on_one_rank(level: Level) -> Array:
    """The fragments of the own vertices of the coarsest level."""
    g, indices = level.g, level.indices()

    def gathered(array: Array) -> Array:
        return g.route(np.zeros(len(array), np.int32)).send(array)

    offsets = starts_of(gathered(np.diff(level.rows.offsets)))
    targets = gathered(np.concatenate([indices, level.outer])[level.rows.targets])
    weights, edge_weights = gathered(level.weights), gathered(level.rows.edge_weights)
    if not len(targets) or len(weights) < 2 * g.fragments:  # nothing to cut, or not the rank that has the graph
        owner = (starts_of(weights)[:-1] * g.fragments // g.total_weight).astype(np.int32)
    else:
        tries = min(max(METIS_ARCS // len(targets), 1), MOST_TRIES)
        owner = cut_by_metis(g, offsets, targets, weights, edge_weights if len(edge_weights) else None, tries)
    return g.fetch(owner, indices)
