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
