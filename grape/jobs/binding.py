"""Giving a plugin's parameters their final values, once the graph is known."""

import os
from collections.abc import Callable
from typing import Any

import numpy as np

from grape.errors import GrapeError
from grape.graph.facts import Facts
from grape.graph.ids import NodeNumber
from grape.graph.partition import Partition
from grape.loading.building.graph import Graph, load_graph
from grape.loading.columnar import is_table
from grape.loading.inputs import source_of
from grape.loading.options import ReadOptions
from grape.mpi.communicator import Communicator
from grape.plugin.faults import blamed_on_plugin
from grape.plugin.needs import Needs
from grape.plugin.parameters import REQUIRED, IdOrFile, Pattern, Vertex, parameters_of, uninitialised
from grape.plugin.traits import Plugin

MAX_PATTERN_VERTICES = 1000


def bind_parameters(
    plugin: type[Plugin], values: dict[str, Any], graph: Graph | Partition, comm: Communicator, notes: list[str]
) -> dict[str, Any]:
    """The values as the plugin gets them. What was chosen by default is added to `notes`. Collective."""
    return validated(plugin, _with_vertices_found(plugin, values, graph, comm, notes), graph.facts)


def validated(plugin: type[Plugin], values: dict[str, Any], facts: Facts) -> dict[str, Any]:
    """The values with their patterns read, once the plugin has accepted the graph."""
    bound = dict(values)
    for name, parameter in parameters_of(plugin).items():
        if parameter.is_vertex_list and parameter.low and values[name] == []:
            raise GrapeError(f"{parameter.flag} needs at least one vertex")
        if parameter.kind is Pattern and values[name] is not None:
            bound[name] = read_pattern(values[name], facts.directed)
    Needs.of(plugin, bound).check(facts)
    with blamed_on_plugin("in validate"):
        uninitialised(plugin, bound).validate(facts)
    return bound


def read_pattern(given: Any, directed: bool) -> Any:
    """A small graph as NetworkX has it, with the big graph's direction and the vertex columns as attributes."""
    alone = Communicator()
    options = ReadOptions(directed=directed, unweighted=True, literal_ids=True, edge_columns=(), repeats="min")
    graph = load_graph(source_of(given, options, alone), options, alone)
    facts = graph.facts
    if facts.vertices > MAX_PATTERN_VERTICES:
        raise GrapeError(f"{facts.name}: a pattern can have {MAX_PATTERN_VERTICES:,} vertices, not {facts.vertices:,}")
    return as_networkx(graph)


def as_networkx(graph: Graph) -> Any:
    """A graph that one process has read, with its columns as attributes and its nodes in the order of the ids."""
    import networkx as nx

    alone, facts, everyone = Communicator(), graph.facts, np.arange(graph.facts.vertices)
    kinds = (nx.MultiGraph, nx.MultiDiGraph) if facts.multigraph else (nx.Graph, nx.DiGraph)
    converted, ids = kinds[facts.directed](name=facts.name), graph.vertex_map.ids_of(everyone, alone)
    columns = {name: graph.vertex_map.column(name, everyone, alone).tolist() for name in facts.vertex_columns}
    converted.add_nodes_from((ids[v], {name: column[v] for name, column in columns.items()}) for v in everyone)
    for sources, targets, data in graph.block.arcs():
        columns = {"weight": data[:, 0].astype(np.float64).tolist()} if facts.weighted else {}
        for at, (name, kind) in enumerate(graph.edge_columns.items(), facts.weighted):
            columns[name] = kind.decoder(data[:, at], alone).decoded(data[:, at]).tolist()
        for at in np.flatnonzero(facts.directed | (sources <= targets)).tolist():
            converted.add_edges_from([(ids[sources[at]], ids[targets[at]], {n: c[at] for n, c in columns.items()})])
    return converted


def _with_vertices_found(
    plugin: type[Plugin], values: dict[str, Any], graph: Graph | Partition, comm: Communicator, notes: list[str]
) -> dict[str, Any]:
    """The values, with each vertex as the graph spells its id."""
    bound = dict(values)
    for name, parameter in parameters_of(plugin).items():
        if parameter.kind is Vertex and values[name] is REQUIRED:
            [bound[name]] = graph.vertex_map.ids_of(np.array([0]), comm)
            notes.append(f"{parameter.flag} was not given, so it is the smallest id, {bound[name]!r}")
        elif given := parameter.vertices(values[name]):
            if parameter.is_vertex_list:
                given = spelt_out(given, parameter.flag, lambda vertex: graph.vertex_map.find([vertex], comm)[0])
            bound[name] = parameter.with_vertices(_found(given, parameter.flag, graph, comm))
    return bound


def spelt_out(given: list[Any], flag: str, index_of: Callable[[Any], int | None]) -> list[Any]:
    """The ids that a lone table or file lists. Text is a file's name only if no vertex has it as its id."""
    if len(given) != 1:
        return given
    [only] = given
    is_file = isinstance(only, IdOrFile) and os.path.exists(only) and index_of(only) is None
    if not (is_file or isinstance(only, os.PathLike) or is_table(only)):
        return given
    from grape.loading.readers.vertices import listed_ids

    ids, may_be_headed = listed_ids(only)
    if not ids:
        raise GrapeError(f"{flag} needs at least one vertex, and what it names lists none")
    return ids[1:] if may_be_headed and index_of(ids[0]) is None else ids


def _found(vertices: list[Any], flag: str, graph: Graph | Partition, comm: Communicator) -> list[Any]:
    indices = graph.vertex_map.find(vertices, comm)
    if None in indices:
        first_ids = graph.vertex_map.ids_of(np.arange(min(3, graph.facts.vertices)), comm)
        raise GrapeError(
            f"{flag} {vertices[indices.index(None)]} is not a vertex of {graph.facts.name}. "
            f"Its ids start {', '.join(map(repr, first_ids))}"
        )
    ids = graph.vertex_map.ids_of(np.array(indices), comm)
    return [given if isinstance(given, NodeNumber) else found for given, found in zip(vertices, ids, strict=True)]
