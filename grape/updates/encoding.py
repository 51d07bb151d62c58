"""A batch in a graph's own terms: its ids looked up, its values as the graph holds them, and what each row does."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from grape.arrays import Array, spans
from grape.graph.directory import pack
from grape.graph.facts import Facts
from grape.graph.partition import Partition
from grape.graph.routing import grouped
from grape.kernels.kernel import compiled
from grape.mpi.communicator import Communicator
from grape.updates.batch import ADD, ADD_VERTEX, APPEND, REMOVE, SET, UpdateBatch
from grape.updates.columns import Words, encoded_columns
from grape.updates.vertex_map import GrowingVertexMap, NamedVertices

# These follow from a row's values. ADD is left only where it does as SET does, and both then have a weight.
REMOVE_ONE = -1  # the edge that has the row's values, and not all between its ends
AMEND = -2  # SET without a weight: parallel edges stay, and the last of them gets the row's columns
SHORTEST_RUN = 4096  # of new vertices that go to one fragment


class SearchedGraph(NamedTuple):
    """The form of a graph in which a batch's ids and words are looked up."""

    partition: Partition
    vertex_map: GrowingVertexMap  # the partition's own, if that has room
    words: Words  # those past the ends of its dictionaries


@dataclass
class EncodedBatch:
    """It is the same on every rank."""

    given: UpdateBatch
    vertices: NamedVertices  # all that it names. The new ones have their addresses, but no indices yet
    arrivals: Array  # the new ones among them
    inserted: Array  # for each of those, how many of the graph's vertices have a smaller id
    sources: Array  # of each row, as numbers among the vertices
    targets: Array
    actions: Array
    data: Array  # with the columns of `facts.data_columns`, and NaN where a row gives none
    blank: Array  # the data of a new edge that is given none
    words: Words
    facts: Facts  # with the new vertices, and with weights if it brings the first. Its edges are not counted yet


def encoded(batch: UpdateBatch, graph: SearchedGraph, adds_up: bool, comm: Communicator) -> EncodedBatch:
    """`adds_up` says whether a standing query adds up the weights of repeats."""
    (partition, vertex_map, newer_words), facts = graph, graph.partition.facts
    ids, (sources, targets) = batch.numbered_ends()
    vertices = vertex_map.look_up(ids, comm)
    if partition.vertex_map is not vertex_map:  # the fragments have no room, and so have plain indices
        vertices = vertices._replace(indices=vertices.loaded_before.copy())
    arrivals = inserted = (vertices.addresses < 0).nonzero()[0]
    if len(arrivals):
        vertices.indices[arrivals] = -1
        _place(vertices.addresses, arrivals, sources, targets, partition)
        inserted = vertex_map.positions_among(vertices.at(arrivals))

    columns, words = encoded_columns(batch, partition.edge_columns, newer_words, comm)
    has_weight = ~np.isnan(batch.weights)
    actions = _settled(batch, facts, has_weight, ~np.isnan(columns).all(axis=1), adds_up)
    weighted = facts.weighted or np.any(has_weight & (batch.weights != 1) & ~np.isin(actions, (REMOVE, ADD_VERTEX)))
    weight = batch.default_weight if facts.weighted and not facts.weights_are_counts else 1.0
    blank = np.array([weight] * int(weighted) + [kind.missing for kind in partition.edge_columns.values()], np.float64)
    data = np.column_stack([batch.weights, columns]) if weighted else columns
    facts = replace(facts, vertices=facts.vertices + len(arrivals), weighted=bool(weighted))
    return EncodedBatch(batch, vertices, arrivals, inserted, sources, targets, actions, data, blank, words, facts)


def _settled(batch: UpdateBatch, facts: Facts, has_weight: Array, has_columns: Any, adds_up: bool) -> Array:
    """What each row does to this graph. docs/updates.md has the table."""
    actions, appends = batch.actions.astype(np.int8), facts.repeats_rule in ("sum", "keep")
    if facts.repeats_rule is None:
        appends = has_columns | (adds_up and (facts.multigraph or batch.is_table))
    actions[(actions == ADD) & appends] = APPEND
    actions[((actions == ADD) | (actions == SET)) & ~has_weight] = AMEND
    if facts.multigraph:
        actions[(actions == REMOVE) & (has_columns | (has_weight & (facts.repeats_rule == "keep")))] = REMOVE_ONE
    return actions


def _place(addresses: Array, arrivals: Array, sources: Array, targets: Array, partition: Partition) -> None:
    """Give the new vertices their addresses. One goes to the fragment of a neighbour.

    Those that have only new neighbours are dealt to the lightest fragments in long runs, in the order of the ids.
    """
    owners = _neighbors_owners(addresses, sources, targets)[arrivals]
    alone = np.flatnonzero(owners < 0)
    runs = np.arange(len(alone)) // max(len(alone) // partition.count + 1, SHORTEST_RUN)
    owners[alone] = np.sort(np.argsort(partition.weights, kind="stable")[: runs.max(initial=0) + 1])[runs]
    order, counts = grouped(owners, partition.count)
    numbers = np.empty(len(arrivals), np.int64)
    numbers[order] = spans(partition.sizes, counts)
    addresses[arrivals] = pack(owners, numbers)


@compiled
def _neighbors_owners(addresses: Array, sources: Array, targets: Array) -> Array:
    """For each new vertex, the fragment of the last neighbour that the graph has, or -1."""
    owners = np.full(len(addresses), -1, np.int32)
    for row in range(len(sources)):
        near, far = addresses[sources[row]], addresses[targets[row]]
        if (near < 0) != (far < 0):
            owners[sources[row] if near < 0 else targets[row]] = max(near, far) >> 32
    return owners
