"""An author's own graph as NetworkX has it, so that it can be given to an oracle, and shrunk."""

from typing import Any

import networkx as nx
import numpy as np

from grape.engine.observers.timeline import Timeline
from grape.errors import GrapeError
from grape.jobs.loading import read_graph
from grape.mpi.communicator import Communicator
from grape.request import GraphRequest

MOST_EDGES = 100_000  # or vertices


def read_own_graph(request: GraphRequest) -> Any:
    """Its nodes are in the order of the ids."""
    alone = Communicator()
    read = read_graph(request, Timeline(alone))
    facts, everyone = read.facts, np.arange(read.facts.vertices)
    if max(facts.vertices, facts.edges) > MOST_EDGES:
        raise GrapeError(
            f"{facts.name}: a check takes up to {MOST_EDGES:,} vertices and edges, and this has {facts.vertices:,} and "
            f"{facts.edges:,}. `grape compare --algorithm` compares the answers on a graph of any size"
        )
    kinds = (nx.MultiGraph, nx.MultiDiGraph) if facts.multigraph else (nx.Graph, nx.DiGraph)
    graph, ids = kinds[facts.directed](name=facts.name), read.vertex_map.ids_of(everyone, alone)
    columns = {name: read.vertex_map.column(name, everyone, alone).tolist() for name in facts.vertex_columns}
    graph.add_nodes_from((ids[v], {name: column[v] for name, column in columns.items()}) for v in everyone)
    for sources, targets, data in read.block.arcs():
        columns = {"weight": data[:, 0].astype(np.float64).tolist()} if facts.weighted else {}
        for at, (name, kind) in enumerate(read.edge_columns.items(), facts.weighted):
            columns[name] = kind.decoder(data[:, at], alone).decoded(data[:, at]).tolist()
        for at in np.flatnonzero(facts.directed | (sources <= targets)).tolist():
            graph.add_edges_from([(ids[sources[at]], ids[targets[at]], {n: c[at] for n, c in columns.items()})])
    return graph
