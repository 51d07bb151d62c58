"""Giving a plugin's parameters their final values, once the graph is known."""

from typing import Any

import numpy as np

from grape.errors import GrapeError, unknown
from grape.fragments.graph import Catalog, Facts, load_graph
from grape.fragments.ids import NodeNumber
from grape.jobs.loading import source_of
from grape.plugin.algorithm import Plugin
from grape.plugin.faults import blamed_on_plugin
from grape.plugin.parameters import REQUIRED, Pattern, Vertex, parameters_of, uninitialised
from grape.reading.options import ReadOptions
from grape.transport.communicator import Communicator

MAX_PATTERN_VERTICES = 1000


def reading_needs(plugin: type[Plugin]) -> dict[str, Any]:  # BRIDGE
    traits = plugin._traits
    needs = {"negative_weights": traits.negative_weights, "edge_columns": tuple(traits.edge_columns)}
    return needs | ({"unweighted": True} if traits.weights == "ignored" else {})


def bind(plugin: type[Plugin], values: dict[str, Any], catalog: Catalog, notes: list[str]) -> dict[str, Any]:
    return validated(plugin, found_vertices(plugin, values, catalog, notes), catalog.facts)


def found_vertices(plugin: type[Plugin], values: dict[str, Any], catalog: Catalog, notes: list[str]) -> dict[str, Any]:
    """The values, with each vertex as the graph spells its id."""
    bound = dict(values)
    for name, parameter in parameters_of(plugin).items():
        if parameter.kind is Vertex and values[name] is REQUIRED:
            bound[name] = catalog.ids[0]
            notes.append(f"{parameter.flag} was not given, so it is the smallest id, {bound[name]!r}")
        elif given := parameter.vertices(values[name]):
            bound[name] = parameter.with_vertices([_found(vertex, parameter.flag, catalog) for vertex in given])
    return bound


def _found(vertex: Any, flag: str, catalog: Catalog) -> Any:
    index, facts = catalog.ids.find(vertex), catalog.facts
    if index is None:
        examples = ", ".join(map(repr, catalog.ids.objects(np.arange(min(3, facts.vertices)))))
        raise GrapeError(f"{flag} {vertex} is not a vertex of {facts.name}. Its ids start {examples}")
    return vertex if isinstance(vertex, NodeNumber) else catalog.ids[index]


def validated(plugin: type[Plugin], values: dict[str, Any], facts: Facts) -> dict[str, Any]:
    """The values with their patterns read, once the plugin has accepted the graph."""
    traits, bound = plugin._traits, dict(values)
    for name, parameter in parameters_of(plugin).items():
        if parameter.kind is Pattern and values[name] is not None:
            bound[name] = read_pattern(values[name], facts.directed)
    if facts.lightest < 0 and not traits.negative_weights:
        raise GrapeError(f"{facts.name} has the negative weight {facts.lightest:g}, which this algorithm refuses")
    for column in traits.edge_columns:
        if column not in facts.edge_columns and facts.edges:
            raise unknown("edge column", column, facts.edge_columns)
    with blamed_on_plugin("in validate"):
        uninitialised(plugin, bound).validate(facts)
    return bound


def read_pattern(given: Any, directed: bool) -> Any:
    """A small graph as NetworkX has it, with the big graph's direction and the vertex columns as attributes."""
    import networkx as nx

    alone, options = Communicator(), ReadOptions(directed=directed, unweighted=True, edge_columns=())
    graph = load_graph(source_of(given, options, alone), options, alone)
    facts, everyone = graph.catalog.facts, graph.block.vertices
    if facts.vertices > MAX_PATTERN_VERTICES:
        raise GrapeError(f"{facts.name}: a pattern can have {MAX_PATTERN_VERTICES:,} vertices, not {facts.vertices:,}")
    ids, pattern = graph.catalog.ids.objects(everyone), nx.DiGraph() if directed else nx.Graph()
    pattern.add_nodes_from(ids)
    for name, (kind, held) in graph.catalog.vertex_columns.items():
        nx.set_node_attributes(pattern, dict(zip(ids, kind.decoded(held).tolist(), strict=True)), name)
    for sources, targets, _ in graph.block.rows.arcs(everyone):
        pattern.add_edges_from((ids[a], ids[b]) for a, b in zip(sources, targets, strict=True))
    return pattern
