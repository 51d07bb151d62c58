"""From what a user names as the graph to its edges, or to its fragments."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from grape.errors import GrapeError
from grape.fragments.facts import Facts
from grape.fragments.graph import Graph, load_graph
from grape.fragments.store import is_store, open_store
from grape.fragments.views import graph_of_fragments
from grape.jobs.request import GraphRequest
from grape.jobs.resident import ResidentGraph
from grape.jobs.sources import source_of
from grape.options import PartitionOptions, declared_options
from grape.reading.formats import vertices_beside
from grape.runtime.partitioning import find_partitioner, partitioned
from grape.runtime.timeline import Timeline
from grape.transport.communicator import Communicator

_PARTITIONING = declared_options(PartitionOptions).keys() - {"seed"}


def input_files(request: GraphRequest) -> list[Any]:
    """All that loading may read, with the graph first. No output may replace one of these."""
    vertices = request.reading.vertices
    if vertices is None and isinstance(request.source, str | os.PathLike):
        vertices = vertices_beside(Path(request.source))
    return [request.source, vertices, request.partitioning.partitioner]


def is_partitioned(source: Any) -> bool:
    """Whether the graph is fragments already, in memory or in a store."""
    return isinstance(source, ResidentGraph) or (isinstance(source, str | os.PathLike) and is_store(Path(source)))


def read_graph(request: GraphRequest, timeline: Timeline) -> Graph:
    """The graph before it is partitioned. Fragments, if it has them already, are joined again."""
    comm = timeline.comm
    with timeline.stage("load"):
        if is_partitioned(request.source):
            return graph_of_fragments(_opened(request, comm).partition, comm)
        return load_graph(source_of(request.source, request.reading, comm), request.reading, comm)


def load_fragments(request: GraphRequest, timeline: Timeline) -> ResidentGraph:
    """Stored or resident fragments are used as they are, unless the request asks for another partition."""
    comm, options = timeline.comm, request.partitioning
    find_partitioner(options.partitioner)  # a misspelt name is refused before the graph is read
    if is_partitioned(request.source):
        with timeline.stage("load"):
            resident = _opened(request, comm)
        if _is_cut_as_asked(resident, request):
            return resident
        request = replace(request, source=resident)
        options = replace(options, fragments=options.fragments or resident.fragments)
    graph = read_graph(request, timeline)
    with timeline.stage("partition"):
        return ResidentGraph(partitioned(graph, options, comm), comm, request.reading.unweighted)


def _opened(request: GraphRequest, comm: Communicator) -> ResidentGraph:
    resident = request.source
    if not isinstance(resident, ResidentGraph):
        resident = ResidentGraph(open_store(Path(request.source), comm), comm)
        facts = resident.facts
        facts.name, facts.format = os.fspath(request.source), f"store of {facts.name}"
    _check_reading_is_unchanged(request, resident.facts)
    return resident


def _check_reading_is_unchanged(request: GraphRequest, facts: Facts) -> None:
    changed = request.given - _PARTITIONING - {"seed", "edge_columns"}
    if request.reading.directed == facts.directed:
        changed -= {"directed"}
    if changed:
        raise GrapeError(
            f"{facts.name} is loaded already, so {min(changed)!r} cannot change. Give it when the graph is read"
        )


def _is_cut_as_asked(resident: ResidentGraph, request: GraphRequest) -> bool:
    """Of how the fragments were cut, only their number and the partitioner's name are known."""
    asked, given = request.partitioning, _PARTITIONING & request.given
    used = resident.partition.partitioner.partition(" (")[0]  # as in "auto (labelprop)"
    if "partitioner" in given and asked.partitioner != used:
        return False
    if "fragments" in given and asked.fragments != resident.fragments:
        return False
    return given <= {"partitioner", "fragments"}
