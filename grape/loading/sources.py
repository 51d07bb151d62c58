"""From what a user names as a graph, be it a file, a dataset or an object, to its reader."""

import inspect
import os
import re
from pathlib import Path
from typing import Any

from grape.errors import GrapeError, unknown
from grape.graph.ranges import share_of
from grape.limits import check_share
from grape.loading.formats import read
from grape.loading.objects import read_networkx
from grape.loading.options import ReadOptions
from grape.loading.source import Batches, EdgeBatch, Source, VertexBatch, numbered
from grape.mpi.communicator import Communicator
from grape.options import DEFAULT_GRAPH
from grape.plugin import registry
from grape.plugin.dataset import Generated


def source_of(graph: Any, options: ReadOptions, comm: Communicator) -> Source:
    if graph is None:
        source = read_dataset(DEFAULT_GRAPH, options, comm)
        source.name = "Les Misérables"
        source.notes.append("no graph was named, so this is NetworkX's graph of the novel's characters")
        return read(source, options, comm)
    if isinstance(graph, str) and not Path(graph).exists():
        if is_dataset(graph):
            return read(read_dataset(graph, options, comm), options, comm)
        if ":" in graph and not Path(graph).suffix and os.sep not in graph:
            raise unknown("dataset", graph.partition(":")[0], registry.names("dataset"))
    return read(graph, options, comm)


def is_dataset(name: str) -> bool:
    return name.partition(":")[0].lower() in registry.names("dataset")


def read_dataset(name: str, options: ReadOptions, comm: Communicator) -> Source:
    """`name` is as in `karate` or `kron:20`. A generator takes that size, and the seed."""
    family, colon, size = name.lower().partition(":")
    make = registry.registered("dataset", family)
    if inspect.signature(make).parameters:
        if not re.fullmatch("[1-9][0-9]{0,11}", size):
            raise GrapeError(f"{name}: give a size above 0, as in {usage(family, make)}")
        graph = make(int(size), options.seed)
    elif colon:
        raise GrapeError(f"{name}: this dataset has one size. Write {family}")
    else:
        graph = make()
    if not isinstance(graph, Generated):
        return read_networkx(graph, name, options, comm)
    check_share(name, graph.vertices, graph.edges, comm.size)

    def batches() -> Batches:
        yield VertexBatch(numbered(graph.vertices, comm, first=0))
        for number in range(graph.blocks)[share_of(graph.blocks, comm)]:
            sources, targets, weights = graph.block(number)
            yield EdgeBatch(sources, targets, None if options.unweighted else weights)

    described = f"generated with seed {options.seed}"
    return Source(name, described, batches(), weighted=not options.unweighted, directed=False, repeats="min")


def usage(family: str, make: Any) -> str:
    return ":".join([family, *(name.upper() for name in list(inspect.signature(make).parameters)[:1])])
