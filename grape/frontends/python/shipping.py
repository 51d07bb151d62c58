"""Sending a graph in memory to ranks in other processes. A NetworkX graph goes as arrays, and its nodes stay behind."""

import sys
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from grape.errors import GrapeError
from grape.graph.ids import NodeNumber, VertexIds
from grape.jobs.binding import spelt_out
from grape.loading.columnar import as_arrow, is_table
from grape.loading.inputs import source_of
from grape.loading.options import ReadOptions
from grape.loading.shipment import Shipment
from grape.mpi.communicator import Communicator
from grape.plugin.parameters import parameters_of
from grape.plugin.traits import Plugin


def shipped(graph: Any, options: ReadOptions) -> tuple[Any, Any, list[Any] | None]:
    """What to send in place of the graph and of `vertices=`, and the nodes if they must stay here."""
    vertices = _picklable(options.vertices)
    if "networkx" not in sys.modules or not isinstance(graph, sys.modules["networkx"].Graph):
        return _picklable(graph), vertices, None
    source = source_of(graph, replace(options, vertices=None), Communicator())
    batches = list(source.batches)
    names = source.nodes and [str(node) for node in source.nodes]
    return Shipment(replace(source, batches=iter(()), nodes=names), batches), vertices, source.nodes


def _picklable(value: Any) -> Any:
    """A table such as DuckDB's is only a handle in this process."""
    return as_arrow(value) if is_table(value) else value


def numbered_vertices(plugin: type[Plugin], parameters: Mapping[str, Any], nodes: list[Any] | None) -> dict[str, Any]:
    """The parameters, with each node that stayed behind replaced by its number."""
    ids, numbered = VertexIds(range(len(nodes or ())), nodes), dict(parameters)
    for name, parameter in parameters_of(plugin).items():
        if not parameter.names_vertices or parameters.get(name) is None:
            continue
        given = parameter.vertices(parameter.parsed(parameters[name]))
        if nodes is None:
            numbered[name] = parameter.with_vertices(list(map(_picklable, given)))
            continue
        given = spelt_out(given, parameter.flag, ids.find) if parameter.is_vertex_list else given
        numbered[name] = parameter.with_vertices([_numbered(node, ids, parameter.flag) for node in given])
    return numbered


def listed_vertices(vertices: Iterable[Any], nodes: list[Any] | None) -> list[Any]:
    """A collection of ids as a list, with each node that stayed behind replaced by its number."""
    if isinstance(vertices, str | bytes) or not isinstance(vertices, Iterable):
        raise GrapeError(f"vertices= takes a collection of ids or a function of the columns, not {vertices!r}")
    listed = vertices.tolist() if isinstance(vertices, np.ndarray) else list(vertices)
    if listed and all(isinstance(vertex, bool | np.bool_) for vertex in listed):
        raise GrapeError("vertices= takes ids, and not a boolean for each vertex. Pass ids[mask], or a function")
    if nodes is None:
        return listed
    ids = VertexIds(range(len(nodes)), nodes)
    return [_numbered(node, ids, "the id") for node in listed]


def _numbered(node: Any, ids: VertexIds, role: str) -> NodeNumber:
    index = ids.find(node)
    if index is None:
        raise GrapeError(f"{role} {node!r} is not a vertex of the graph")
    return NodeNumber(index)
