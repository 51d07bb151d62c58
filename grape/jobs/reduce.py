"""A reducer's run, on the loaded graph or as a stream."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from grape.engine.observers.timeline import Timeline
from grape.errors import GrapeError, UnclearWeights
from grape.extensions.reducers.items import GraphItems
from grape.extensions.reducers.reduction import Reduction
from grape.extensions.reducers.stream import Stream, stream_ids
from grape.graph.cells import text_of
from grape.graph.facts import Facts
from grape.graph.vertex_map import VertexMap
from grape.jobs.binding import bind_parameters, validated
from grape.jobs.loading import is_partitioned, read_graph
from grape.kernels.kernel import Mode, running
from grape.loading.building.graph import facts_of_source, with_repeats_merged
from grape.loading.inputs import source_of
from grape.loading.source import Source
from grape.options import RunOptions
from grape.plugin.faults import blamed_on_plugin
from grape.plugin.needs import Needs
from grape.plugin.parameters import REQUIRED, instance_of, parameters_of
from grape.plugin.reducer import Reducer
from grape.request import RunRequest
from grape.results.answer import Answer


def run_reducer(plugin: type[Reducer], values: dict[str, Any], request: RunRequest, timeline: Timeline) -> Answer:
    comm, notes = timeline.comm, list[str]()
    _check_options(plugin, request)
    if request.graph.given & {"partitioner", "fragments"}:
        notes.append("a reducer needs no fragments, so the partitioning flags have no effect")
    stats: dict[str, Any] = {"fragments": comm.size}
    if request.running.stream:
        reduction, facts, vertex_map = _reduce_stream(plugin, values, request, timeline)
        stats |= dict.fromkeys(("vertices", "loops", "repeats"))  # a stream does not count these
    else:
        reduction, facts, vertex_map = _reduce_graph(plugin, values, request, timeline, notes)
    with timeline.stage("assemble"):
        answer = Answer.of(facts, vertex_map, comm, reduction.result())
    if reduction.schedule:
        stats["computations"] = comm.sum(reduction.computations) // reduction.passes
        cluster = reduction.schedule.cluster
        notes.append(
            f"{cluster.files} files on {cluster.replicas} ranks each, {stats['computations']} computations a pass"
        )
    stats["bytes_sent"], stats["bytes_delivered"] = reduction.traffic.totals(comm)
    return replace(answer, stats=stats | {"supersteps": reduction.passes}, notes=notes)


def _reduce_graph(
    plugin: type[Reducer], values: dict[str, Any], request: RunRequest, timeline: Timeline, notes: list[str]
) -> tuple[Reduction, Facts, VertexMap]:
    comm, options = timeline.comm, request.running
    graph = read_graph(request.graph.for_plugin(plugin, values), timeline)
    needs = Needs.of(plugin, values)
    graph = with_repeats_merged(graph, needs.view(graph.facts).repeats, comm)
    reducer = _started(plugin, bind_parameters(plugin, values, graph, comm, notes))
    if reducer.over == "edges" and needs.are_unclear("weight", graph.facts):
        raise UnclearWeights(graph.facts.name)
    reduction = Reduction(reducer, options, comm)
    with _evaluating(options, timeline):
        reduction.of_graph(GraphItems(graph, reducer.over, plugin._shape.neighbors, options.seed, comm))
    return reduction, graph.facts, graph.vertex_map


def _reduce_stream(
    plugin: type[Reducer], values: dict[str, Any], request: RunRequest, timeline: Timeline
) -> tuple[Reduction, Facts, VertexMap]:
    comm, options, reading = timeline.comm, request.running, request.graph.for_plugin(plugin, values).reading
    source = source_of(request.graph.source, reading, comm)
    facts = replace(facts_of_source(source, reading), lightest=np.nan, heaviest=np.nan)
    values, named = _with_stream_ids(plugin, values, source)
    reducer = _started(plugin, validated(plugin, values, facts))
    reduction = Reduction(reducer, options, comm)
    with _evaluating(options, timeline):
        stream = Stream(source, facts.directed, reducer.over, options.seed, [vertex for _, vertex in named], comm)
        reduction.of_stream(stream)
        facts.edges, facts.notes = comm.sum(stream.edges), facts_of_source(source, reading).notes
        if not comm.any(not stream.is_empty):
            raise GrapeError(f"{source.name}: the graph has no vertices. The file is empty, or has no edge in it")
        for (flag, vertex), seen in zip(named, stream.seen.tolist(), strict=True):
            if not comm.any(seen):
                raise GrapeError(f"{flag} {vertex} is not a vertex of {source.name}")
    return reduction, facts, VertexMap.empty(comm)


def _started(plugin: type[Reducer], values: dict[str, Any]) -> Reducer:
    with blamed_on_plugin("starting"):
        reducer = instance_of(plugin, values)
    if reducer.over not in ("edges", "vertices"):
        raise GrapeError(f"a reducer's `over` must be 'edges' or 'vertices', not {reducer.over!r}")
    return reducer


@contextmanager
def _evaluating(options: RunOptions, timeline: Timeline) -> Iterator[None]:
    with timeline.stage("evaluate"), running(Mode.INTERPRETED if options.debug else Mode.COMPILED):
        yield


def _with_stream_ids(
    plugin: type[Reducer], values: dict[str, Any], source: Source
) -> tuple[dict[str, Any], list[tuple[str, Any]]]:
    """The values with their vertices as a stream reads ids, and each of those vertices with its flag."""
    values, named = dict(values), []
    for name, parameter in parameters_of(plugin).items():
        if parameter.names_vertices and values[name] is REQUIRED:
            raise GrapeError(f"{parameter.flag} is needed with --stream, where the smallest id is not known in time")
        if given := parameter.vertices(values[name]):
            vertices = stream_ids(text_of([str(vertex) for vertex in given]), source).tolist()
            values[name] = parameter.with_vertices(vertices)
            named += [(parameter.flag, vertex) for vertex in vertices]
    return values, named


def _check_options(plugin: type[Reducer], request: RunRequest) -> None:
    options = request.running
    if options.checkpoint:
        raise GrapeError("a reducer has no supersteps to save between. Leave out --checkpoint")
    if options.shuffle != "plain" and not plugin._shape.keyed:
        raise GrapeError(
            "a reducer without keys sends one message a rank, so there is nothing to code. Use --shuffle plain"
        )
    if not options.stream:
        return
    if plugin._shape.neighbors:
        raise GrapeError("this reducer takes each vertex's neighbours, which are the graph. Leave out --stream")
    if options.shuffle != "plain" or "repeats" in request.graph.given or is_partitioned(request.graph.source):
        raise GrapeError("--stream reads a file once, as it is. It cannot go with a store, --repeats or --shuffle")
