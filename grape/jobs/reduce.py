"""A reducer's run, on the loaded graph or as a stream."""

from types import SimpleNamespace
from typing import Any

import numpy as np

from grape.compiling.kernel import Mode, running
from grape.errors import GrapeError
from grape.fragments.graph import Facts, direction_note
from grape.fragments.ids import VertexIds
from grape.jobs.binding import found_vertices, reading_needs, validated
from grape.jobs.loading import graph_of, is_ready, source_of
from grape.jobs.outcome import Outcome
from grape.options import Request, RunOptions, picked
from grape.plugin.faults import blamed_on_plugin
from grape.plugin.parameters import REQUIRED, Parameter, Vertex, instance_of, parameters_of
from grape.plugin.reducer import Reducer
from grape.reading.options import ReadOptions
from grape.reading.source import text_of
from grape.reducers.hashes import as_read
from grape.reducers.items import GraphItems
from grape.reducers.reduction import Reduction
from grape.reducers.stream import Stream
from grape.runtime.answer import Answer
from grape.runtime.evaluation import Evaluation
from grape.runtime.timeline import Timeline


def run_reducer(plugin: type[Reducer], values: dict[str, Any], request: Request, timeline: Timeline) -> Outcome:
    options, comm, notes = picked(RunOptions, request.options), timeline.comm, list[str]()
    _check_options(plugin, request, options)
    if request.options.keys() & {"partitioner", "fragments"}:
        notes.append("a reducer needs no fragments, so the partitioning flags have no effect")
    if options.stream:
        reading = picked(ReadOptions, request.options | reading_needs(plugin))
        source = source_of(request.graph, reading, comm)
        directed = bool(source.directed if reading.directed is None else reading.directed)
        said = [direction_note(source, reading), *source.notes]
        facts = Facts(source.name, source.format, 0, 0, directed, source.weighted, 0, 0, np.nan, np.nan, notes=said)
        catalog = SimpleNamespace(facts=facts, ids=VertexIds(np.empty(0, np.int64)))
        named = _named_vertices(plugin, values)
        values = values | {parameter.name: vertex for parameter, vertex in named}
    else:
        graph = graph_of(request.graph, request.options, timeline, reading_needs(plugin))
        catalog = graph.catalog
        values = found_vertices(plugin, values, catalog, notes)
    with blamed_on_plugin("starting"):
        reducer = instance_of(plugin, validated(plugin, values, catalog.facts))
    if reducer.over not in ("edges", "vertices"):
        raise GrapeError(f"a reducer's `over` must be 'edges' or 'vertices', not {reducer.over!r}")
    reduction = Reduction(reducer, options, comm)
    with timeline.stage("evaluate"), running(Mode.INTERPRETED if options.debug else Mode.COMPILED):
        if options.stream:
            stream = Stream(source, directed, reducer.over, options.seed, [vertex for _, vertex in named], comm)
            reduction.of_stream(stream)
            facts.edges = comm.sum(stream.lines)
            if not comm.sum(stream.listed):
                raise GrapeError(f"{source.name}: the graph has no vertices. The file is empty, or has no edge in it")
            for (parameter, vertex), seen in zip(named, stream.seen, strict=True):
                if not comm.any(seen):
                    raise GrapeError(f"{parameter.flag} {vertex} is not a vertex of {source.name}")
        else:
            reduction.of_graph(GraphItems(graph, reducer.over, plugin._shape.neighbors, options.seed, comm))
    with timeline.stage("assemble"):
        answer = Answer(catalog.ids, True, reduction.result())
    stats: dict[str, Any] = {"fragments": comm.size}
    if options.stream:
        stats |= dict.fromkeys(("vertices", "loops", "repeats"))  # a stream does not count these
    if reduction.schedule:
        stats["computations"] = comm.sum(reduction.computations) // reduction.passes
        cluster = reduction.schedule.cluster
        notes.append(
            f"{cluster.files} files on {cluster.replicas} ranks each, {stats['computations']} computations a pass"
        )
    evaluation = Evaluation(answer, reduction.passes, *reduction.traffic.totals(comm))
    return Outcome(catalog.facts, evaluation, stats, notes)


def _named_vertices(plugin: type[Reducer], values: dict[str, Any]) -> list[tuple[Parameter, Any]]:
    """The vertex parameters, with their ids as a stream reads them."""
    named = [p for p in parameters_of(plugin).values() if p.kind is Vertex and values[p.name] is not None]
    for parameter in named:
        if values[parameter.name] is REQUIRED:
            raise GrapeError(f"{parameter.flag} is needed with --stream, where the smallest id is not known in time")
    return [(parameter, as_read(text_of([str(values[parameter.name])]))[0]) for parameter in named]


def _check_options(plugin: type[Reducer], request: Request, options: RunOptions) -> None:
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
    if options.shuffle != "plain" or "repeats" in request.options or is_ready(request.graph):
        raise GrapeError("--stream reads a file once, as it is. It cannot go with a store, --repeats or --shuffle")
