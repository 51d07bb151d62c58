"""A graph made from the fragments of another: some of its vertices and edges, perhaps without direction or weights."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from grape.arrays import Array
from grape.errors import GrapeError
from grape.graph.facts import Facts
from grape.graph.partition import Partition
from grape.graph.ranges import Ranges, index_type
from grape.graph.rows import Arcs
from grape.graph.sorting import SortedKeys
from grape.graph.values import take
from grape.graph.vertex_map import VertexMap
from grape.loading.building.adjacency import ArcList
from grape.loading.building.cutting import cut
from grape.loading.building.graph import graph_of
from grape.loading.building.selection import Condition, edges_meeting
from grape.mpi.communicator import Communicator


class EdgeRules(NamedTuple):
    """How the new graph takes the edges."""

    directed: bool
    weighted: bool
    repeats: str | None  # None keeps them, for each algorithm to take as it declares

    @classmethod
    def of(cls, facts: Facts) -> "EdgeRules":
        """The rules that leave this graph's edges as they are."""
        return cls(facts.directed, facts.weighted, facts.repeats_rule)


def subgraph(
    partition: Partition,
    rules: EdgeRules,
    comm: Communicator,
    kept: Array | None = None,
    edges: Condition | None = None,
) -> Partition:
    """`kept` says which vertices of this rank's share of the vertex map stay. Each stays in its fragment.

    If the partitioner stated the local order, they also stay in that.
    """
    old = partition.facts
    if kept is None:
        kept = np.ones(len(partition.vertex_map.ranges.of(comm.rank)), np.bool_)
    vertex_map = _kept_vertex_map(partition.vertex_map, kept, comm)
    if not len(vertex_map):
        raise GrapeError(f"{old.name}: no vertex was chosen, and a graph needs at least one")
    homes = vertex_map.ranges
    owners, numbers = (some[kept] for some in partition.directory.locate_share(slice(0, len(kept)), comm.rank))

    arcs = _kept_arcs(partition, _new_indices(kept, homes, comm.rank), edges, rules, homes.total, comm)
    facts = replace(old, directed=rules.directed, weighted=rules.weighted, repeats_rule=rules.repeats, notes=[])
    if rules.directed != old.directed:
        facts.notes.append("undirected, as asked")
    facts.weights_were_named &= rules.weighted
    facts.weights_are_counts |= rules.weighted and not old.weighted
    graph = graph_of(arcs, vertex_map, partition.edge_columns, facts, not rules.directed, "keep", comm)
    del arcs
    owners = homes.moved(owners, graph.vertex_map.ranges, comm)
    order = homes.moved(numbers, graph.vertex_map.ranges, comm) if partition.order_is_stated else None
    return cut(graph, owners, partition.count, partition.partitioner, comm, order)


def _kept_vertex_map(vertex_map: VertexMap, kept: Array, comm: Communicator) -> VertexMap:
    places = np.flatnonzero(kept)
    homes = Ranges.of_shares(len(places), comm)
    ids, nodes = take(vertex_map.share(comm.rank), places), vertex_map.nodes
    if nodes is not None:  # the ids only number the nodes, so they start from 0 again
        nodes = [nodes[number] for number in comm.allgatherv(ids).tolist()]
        ids = homes.of(comm.rank).start + np.arange(len(places))
    smaller = VertexMap.of(SortedKeys(homes, ids), nodes, comm)
    smaller.columns = {name: (kind, share[places]) for name, (kind, share) in vertex_map.columns.items()}
    return smaller


def _new_indices(kept: Array, homes: Ranges, rank: int) -> Array:
    """For each vertex of the old share its index in the new graph, or -1."""
    return np.where(kept, homes.of(rank).start + np.cumsum(kept) - 1, -1)


def _kept_arcs(
    partition: Partition,
    new_indices: Array,
    edges: Condition | None,
    rules: EdgeRules,
    vertices: int,
    comm: Communicator,
) -> ArcList:
    """One arc for each edge that stays, also where the old graph has no direction and so holds two."""
    facts = partition.facts
    local = np.concatenate([np.empty(0, np.int64), *(fragment.indices for fragment in partition.fragments)])
    indices = partition.vertex_map.ranges.fetch(new_indices, local, comm)
    stays = indices >= 0
    codes = np.cumsum(stays, dtype=np.int32) - 1
    pieces, base = [], 0
    for fragment in partition.fragments:
        for arcs in fragment.rows.arcs(range(len(fragment.indices))):
            wanted = stays[base + arcs.sources] & stays[base + arcs.targets]
            if not facts.directed:
                wanted &= fragment.indices[arcs.sources] <= fragment.indices[arcs.targets]
            arcs = arcs.without(~wanted)
            if edges is not None:
                arcs = arcs.without(~edges_meeting(edges, arcs, fragment, facts.weighted))
            data = _data_by_rules(arcs.data, facts.weighted, rules)
            pieces.append(Arcs(codes[base + arcs.sources], codes[base + arcs.targets], data))
        base += len(fragment.indices)
    indices = indices[stays].astype(index_type(vertices))
    return ArcList(pieces, indices, indices, _data_by_rules(partition.empty, facts.weighted, rules))


def _data_by_rules(data: Array, has_weights: bool, rules: EdgeRules) -> Array:
    """Drop the weights, or add weights of 1, whose sums then count the repeats."""
    if has_weights == rules.weighted:
        return data
    return data[:, 1:] if has_weights else np.insert(data, 0, 1, axis=1)
