"""Sending a NetworkX graph to ranks in other processes: as arrays, with the node objects staying behind."""

import sys
from dataclasses import dataclass, replace
from typing import Any

from grape.errors import GrapeError
from grape.fragments.ids import NodeNumber, VertexIds
from grape.plugin import registry
from grape.plugin.algorithm import Plugin
from grape.plugin.parameters import parameters_of
from grape.reading.objects import read_networkx
from grape.reading.options import ReadOptions
from grape.reading.source import EdgeBatch, Source, VertexBatch, share_of
from grape.transport.communicator import Communicator


@dataclass
class Shipment:
    source: Source
    batches: list[EdgeBatch | VertexBatch]


def shipped(graph: Any, options: ReadOptions) -> tuple[Any, list[Any] | None]:
    """What to send in place of the graph, and the nodes if they must stay here."""
    if "networkx" not in sys.modules or not isinstance(graph, sys.modules["networkx"].Graph):
        return graph, None
    name = str(graph.name or "the NetworkX graph")
    source = read_networkx(graph, name, options, Communicator())
    names = source.nodes and [str(node) for node in source.nodes]
    return Shipment(replace(source, batches=iter(()), nodes=names), list(source.batches)), source.nodes


def unpacked(graph: Any, comm: Communicator) -> Any:
    """This rank's share of a shipment. Any other graph is left as it is."""
    if not isinstance(graph, Shipment):
        return graph

    def share(batch: Any) -> Any:
        arrays = {name: cells for name, cells in vars(batch).items() if name != "columns" and cells is not None}
        rows = share_of(len(next(iter(arrays.values()))), comm)
        columns = {name: cells[rows] for name, cells in batch.columns.items()}
        return replace(batch, columns=columns, **{name: cells[rows] for name, cells in arrays.items()})

    return replace(graph.source, batches=map(share, graph.batches))


def numbered_vertices(algorithm: Any, parameters: dict[str, Any], nodes: list[Any] | None) -> dict[str, Any]:
    """The parameters, with each node that stayed behind replaced by its number."""
    if nodes is None or algorithm is None:
        return parameters
    ids, numbered = VertexIds(range(len(nodes)), nodes), dict(parameters)
    for name, parameter in parameters_of(registry.find("algorithm", algorithm, Plugin)).items():
        if not parameter.names_vertices or parameters.get(name) is None:
            continue
        numbers = []
        for node in parameter.vertices(parameter.parsed(parameters[name])):
            index = ids.find(node)
            if index is None:
                raise GrapeError(f"{parameter.flag} {node!r} is not a vertex of the graph")
            numbers.append(NodeNumber(index))
        numbered[name] = parameter.with_vertices(numbers)
    return numbered
