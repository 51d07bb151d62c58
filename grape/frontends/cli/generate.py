"""`grape generate`."""

import argparse
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from grape.engine.observers.timeline import Timeline
from grape.errors import unknown
from grape.frontends.cli import flags, text
from grape.jobs.loading import read_graph
from grape.loading.building.graph import Graph
from grape.loading.inputs import is_dataset
from grape.mpi.communicator import Communicator
from grape.places import path_of
from grape.plugin import registry
from grape.results.output import edge_rows, write_rows
from grape.results.rows import ResultRows
from grape.results.tables import every_vertex
from grape.results.writing.destinations import check_writable
from grape.results.writing.tables import checked_suffix

_TABLE_FORMAT_OF = {".csv": ".csv", ".parquet": ".parquet", ".txt": ".txt", ".e": ".txt"}


def generate_command(arguments: argparse.Namespace, timeline: Timeline) -> list[str]:
    request, comm, path = flags.graph_request(arguments), timeline.comm, path_of(arguments.output)
    if not is_dataset(arguments.graph):
        raise unknown("dataset", arguments.graph.partition(":")[0], registry.names("dataset"))
    suffix = checked_suffix(path, tuple(_TABLE_FORMAT_OF))
    vertex_file = path.with_suffix(".v") if suffix == ".e" else None
    check_writable([path, vertex_file], [], comm)

    graph = read_graph(replace(request, reading=replace(request.reading, edge_columns=())), timeline)
    with timeline.stage("write"):
        if vertex_file:
            vertices = every_vertex(graph.vertex_map, comm).ordered_batches(comm)
            write_rows(vertex_file, vertices, graph.vertex_map, comm, suffix=".txt")
        edges = _edges(graph, comm)
        write_rows(path, edges, graph.vertex_map, comm, exact_ids=True, suffix=_TABLE_FORMAT_OF[suffix])

    written = [f"{path} and {vertex_file}" if vertex_file else str(path)]
    isolated = comm.sum(int(np.count_nonzero(graph.block_degrees == 0)))
    if isolated and not vertex_file:
        written.append(f"it lacks the {isolated:,} isolated vertices: NAME.e with NAME.v keeps them")
    return [*text.described(graph.facts), *text.section("written", written)]


def _edges(graph: Graph, comm: Communicator) -> Iterator[ResultRows]:
    """The ranks take turns, so that the file is the same for any number of them."""
    rounds = comm.allgather(len(graph.block.rows.rounds()))
    for _ in range(sum(rounds[: comm.rank])):
        yield {}
    for arcs in graph.block.arcs():
        yield edge_rows(*arcs, graph.facts)
