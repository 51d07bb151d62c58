"""From what a user names as the graph to its edges, or to its fragments."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from grape.engine.observers.timeline import Timeline
from grape.errors import GrapeError
from grape.graph.facts import Facts
from grape.graph.partition import Partition
from grape.jobs.resident import ResidentGraph
from grape.loading.building.graph import Graph, load_graph
from grape.loading.building.partitioning import find_partitioner, partitioned
from grape.loading.building.subgraphs import EdgeRules, subgraph
from grape.loading.building.views import graph_of_fragments
from grape.loading.formats import vertices_beside
from grape.loading.inputs import source_of
from grape.loading.schema import Schema
from grape.mpi.communicator import Communicator
from grape.options import PartitionOptions, declared_options
from grape.places import path_of
from grape.plugin.parameters import bound
from grape.plugin.traits import Plugin
from grape.request import CompareRequest, GraphRequest, RunRequest
from grape.storage.store import facts_of_store, is_store, open_store, schema_of_store

_PARTITIONING = declared_options(PartitionOptions).keys() - {"seed"}


def input_files(request: GraphRequest) -> list[Any]:
    """All that loading may read, with the graph first. No output may replace one of these."""
    vertices = request.reading.vertices
    if vertices is None and isinstance(request.source, str | os.PathLike):
        vertices = vertices_beside(path_of(request.source))
    return [request.source, vertices, request.partitioning.partitioner]


def is_partitioned(source: Any) -> bool:
    """Whether the graph is fragments already, in memory or in a store."""
    return isinstance(source, ResidentGraph) or (isinstance(source, str | os.PathLike) and is_store(Path(source)))


def parameter_values(plugin: type[Plugin], request: RunRequest | CompareRequest) -> dict[str, Any]:
    """The plugin's parameters. A weight column that the user has named is used, so it switches `weighted` on."""
    values, source, reading = bound(plugin, request.parameters), request.graph.source, request.graph.reading
    if values.get("weighted") is not False or "weighted" in request.parameters or reading.unweighted:
        return values
    is_named = reading.weight_column is not None
    if is_partitioned(source):
        is_named = (
            source.facts if isinstance(source, ResidentGraph) else facts_of_store(Path(source))
        ).weights_were_named
    return values | {"weighted": is_named}


def read_graph(request: GraphRequest, timeline: Timeline) -> Graph:
    """The graph before it is partitioned. Fragments, if it has them already, are joined again."""
    return _read(request, timeline)[0]


def read_and_cut(request: GraphRequest, timeline: Timeline) -> ResidentGraph:
    find_partitioner(request.partitioning.partitioner)  # a misspelt name is refused before the graph is read
    graph, schema = _read(request, timeline)
    partition = _cut(graph, request.partitioning, timeline)
    return ResidentGraph(partition, timeline.comm, schema, request.reading.unweighted)


def load_fragments(request: GraphRequest, timeline: Timeline) -> ResidentGraph:
    """Stored or resident fragments are used as they are, unless the request asks for other edges or another cut."""
    if not is_partitioned(request.source):
        return read_and_cut(request, timeline)
    with timeline.stage("load"):
        resident = _opened(request, timeline.comm)
    return cut_as_asked(resident, request, timeline)


def cut_as_asked(resident: ResidentGraph, request: GraphRequest, timeline: Timeline) -> ResidentGraph:
    """The same graph, cut anew if the request names another partition."""
    if _is_cut_as_asked(resident, request):
        return resident
    with timeline.stage("load"):
        graph = graph_of_fragments(resident.partition, timeline.comm)
    options = replace(request.partitioning, fragments=request.partitioning.fragments or resident.fragments)
    return resident.with_fragments(_cut(graph, options, timeline))


def edge_rules(request: GraphRequest, facts: Facts) -> EdgeRules:
    """How the request takes the edges of a graph that is loaded. Direction, weights and repeats can only be lost."""
    reading = request.reading
    directed = facts.directed and reading.directed is not False
    fixed = request.given - _PARTITIONING - {"seed", "edge_columns", "unweighted"}
    if not reading.directed or facts.directed:
        fixed -= {"directed"}
    has_lost_repeats = facts.repeats and not facts.multigraph
    if not has_lost_repeats or directed != facts.directed or reading.repeats == (facts.repeats_rule or "min"):
        fixed -= {"repeats"}
    if fixed:
        raise GrapeError(
            f"{facts.name} is loaded already, so {min(fixed)!r} cannot change. Give it when the graph is read"
        )
    # `reading.unweighted` is also set for a plugin that ignores weights, which needs no other graph for that.
    weighted = (facts.weighted or reading.repeats == "sum") and not (
        reading.unweighted and "unweighted" in request.given
    )
    return EdgeRules(directed, weighted, reading.repeats or facts.repeats_rule)


def _read(request: GraphRequest, timeline: Timeline) -> tuple[Graph, Schema]:
    comm = timeline.comm
    with timeline.stage("load"):
        if is_partitioned(request.source):
            resident = _opened(request, comm)
            return graph_of_fragments(resident.partition, comm), resident.schema
        source = source_of(request.source, request.reading, comm)
        return load_graph(source, request.reading, comm), source.schema


def _cut(graph: Graph, options: PartitionOptions, timeline: Timeline) -> Partition:
    with timeline.stage("partition"):
        return partitioned(graph, options, timeline.comm)


def _opened(request: GraphRequest, comm: Communicator) -> ResidentGraph:
    """The fragments with the edges that are asked for. A resident graph keeps those for later runs."""
    resident = request.source
    if not isinstance(resident, ResidentGraph):
        partition = open_store(Path(request.source), comm)
        facts = partition.facts
        facts.name, facts.format = os.fspath(request.source), f"store of {facts.name}"
        ignores_weights = request.reading.unweighted and not edge_rules(request, facts).weighted
        resident = ResidentGraph(partition, comm, schema_of_store(Path(request.source)), ignores_weights)
    rules = edge_rules(request, resident.facts)
    if request.reading.directed is False and not resident.facts.direction_is_known:
        facts = replace(resident.facts, direction_is_known=True)
        resident = resident.with_fragments(replace(resident.partition, facts=facts))
    if rules == EdgeRules.of(resident.facts):
        return resident
    derived = resident.partition.derived
    if rules not in derived:
        derived[rules] = subgraph(resident.partition, rules, comm)
    return resident.with_fragments(derived[rules])


def _is_cut_as_asked(resident: ResidentGraph, request: GraphRequest) -> bool:
    """Of how the fragments were cut, only their number and the partitioner's name are known."""
    asked, given = request.partitioning, _PARTITIONING & request.given
    used = resident.partition.partitioner.partition(" (")[0]  # as in "auto (regions)"
    if "partitioner" in given and asked.partitioner != used:
        return False
    if "fragments" in given and asked.fragments != resident.fragments:
        return False
    return given <= {"partitioner", "fragments"}
