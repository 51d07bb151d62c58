"""BRIDGE between the old request and the typed one. It goes once all callers have moved."""

from dataclasses import replace
from typing import Any

from grape.jobs.request import GRAPH_OPTIONS, GraphRequest, RunRequest
from grape.options import Request


def typed_graph(graph: Any, given: dict[str, Any], needs: dict[str, Any] | None = None) -> GraphRequest:
    request = GraphRequest.of(graph, **{name: value for name, value in given.items() if name in GRAPH_OPTIONS})
    return replace(request, reading=replace(request.reading, **(needs or {})))


def given_of(graph: GraphRequest) -> dict[str, Any]:
    return {name: (vars(graph.reading) | vars(graph.partitioning))[name] for name in graph.given}


def either(request: RunRequest, function: Any) -> Any:
    """The request in the form that the function's annotations ask for."""
    if "RunRequest" in str(function.__annotations__):
        return request
    options = given_of(request.graph) | vars(request.running)
    return Request(request.algorithm, request.graph.source, options, dict(request.parameters))


def new_answer(outcome: Any, comm: Any) -> Any:
    from grape.fragments.vertex_map import VertexMap
    from grape.results.answer import Answer
    from grape.results.tables import vertex_table
    from grape.runtime.answer import resolved

    old = outcome.evaluation.answer
    if isinstance(old, Answer):
        new = old
    elif outcome.partition is None:
        new = Answer.of(VertexMap.empty(comm), comm, resolved(old.value, old.ids))
    else:
        table = old.table and vertex_table([(old.table._indices, old.table._columns)], len(old.ids), comm)
        new = Answer.of(outcome.partition.vertex_map, comm, old.value, table, old.listing)
    small = len(new.vertex_map) < 1000
    new.has_value, new.ids = new.value is not None, new.vertex_map.gathered(comm) if small else None
    return new
