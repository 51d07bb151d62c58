"""Making a subgraph of a loaded graph."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from grape.arrays import Array
from grape.engine.observers.timeline import Timeline
from grape.graph.partition import Partition
from grape.jobs.loading import cut_as_asked, edge_rules
from grape.jobs.resident import ResidentGraph
from grape.loading.building.selection import Condition, largest_group, vertices_listed, vertices_meeting
from grape.loading.building.subgraphs import subgraph
from grape.mpi.communicator import Communicator
from grape.request import GraphRequest


@dataclass(frozen=True)
class Selection:
    """What stays. None leaves all."""

    vertices: Condition | Sequence[Any] | None = None
    edges: Condition | None = None
    largest: str | None = None  # a vertex column


def subgraph_job(request: GraphRequest, selection: Selection, timeline: Timeline) -> tuple[ResidentGraph, Array]:
    """The subgraph of the request's resident graph, and which vertices of this rank's share it has kept."""
    comm, partition = timeline.comm, request.source.partition
    rules = edge_rules(request, partition.facts)
    with timeline.stage("load"):
        kept = _kept_vertices(selection, partition, comm)
        smaller = subgraph(partition, rules, comm, kept, selection.edges)
    smaller.facts = replace(smaller.facts, name=f"a subgraph of {partition.facts.name.removeprefix('a subgraph of ')}")
    graph = request.source.with_fragments(smaller)
    graph.ignores_weights |= request.reading.unweighted
    return cut_as_asked(graph, request, timeline), kept


def _kept_vertices(selection: Selection, partition: Partition, comm: Communicator) -> Array:
    if selection.vertices is None:
        kept = np.ones(len(partition.vertex_map.ranges.of(comm.rank)), np.bool_)
    elif callable(selection.vertices):
        kept = vertices_meeting(selection.vertices, partition, comm)
    else:
        kept = vertices_listed(selection.vertices, partition, comm)
    return kept if selection.largest is None else largest_group(selection.largest, kept, partition, comm)
